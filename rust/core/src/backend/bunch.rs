//! Eight features whose running sums lie side by side, a step for each bin.
//!
//! A feature on its own takes a step for each eight bins, and must sum across each vector. A bunch
//! only adds whole vectors, and wastes no places on features with few bins.

use std::cmp::Reverse;

use super::layout::Slot;
use crate::simd::{self, F64Array, Level, WIDTH};

#[derive(Clone, Debug)]
pub struct Bunch {
    /// The features, those with the most bins first. Places past the last repeat the first.
    pub features: [u32; WIDTH],
    /// A bit for each place that has a feature.
    pub members: u8,
    /// Bits for those whose last bin holds missing values.
    pub with_missing: u8,
    /// Whether any has an omitted bin.
    pub(super) omits: bool,
    /// How many bins each one's running sums cover.
    pub(super) ends: [u32; WIDTH],
    pub(super) first_cells: [usize; WIDTH],
    /// Each one's omitted bin, or infinity.
    pub(super) omitted: F64Array,
}

impl Bunch {
    fn new(features: &[u32], slots: &[Slot]) -> Self {
        let mut bunch = Bunch {
            features: [features[0]; WIDTH],
            members: 0,
            with_missing: 0,
            omits: false,
            ends: [0; WIDTH],
            first_cells: [slots[features[0] as usize].first_cell; WIDTH],
            omitted: F64Array([f64::INFINITY; WIDTH]),
        };
        for (place, &feature) in features.iter().enumerate() {
            let slot = &slots[feature as usize];
            bunch.features[place] = feature;
            bunch.members |= 1 << place;
            bunch.with_missing |= u8::from(slot.missing_bin.is_some()) << place;
            (bunch.ends[place], bunch.first_cells[place]) = (slot.end(), slot.first_cell);
            if let Some(bin) = slot.omitted_present_bin() {
                (bunch.omitted.0[place], bunch.omits) = (bin.into(), true);
            }
        }
        bunch
    }

    pub(super) fn steps(&self) -> usize {
        self.ends[0] as usize
    }
}

/// The places of the bits that are set.
#[inline(always)]
pub fn places(bits: u8) -> impl Iterator<Item = usize> {
    let nonzero = |bits: u8| (bits != 0).then_some(bits);
    std::iter::successors(nonzero(bits), move |bits| nonzero(bits & (bits - 1)))
        .map(|bits| bits.trailing_zeros() as usize)
}

/// What is merged and searched at once.
#[derive(Clone, Debug)]
pub enum Item {
    Single(u32),
    Bunch(Box<Bunch>),
}

impl Item {
    pub fn cost(&self, slots: &[Slot]) -> f64 {
        match self {
            Item::Single(feature) => single_cost(&slots[*feature as usize]),
            Item::Bunch(bunch) => bunch_cost(bunch.ends[0]),
        }
    }
}

/// The time to merge and search a feature on its own, in steps. Starting on one takes about four,
/// and categories are sorted.
pub fn single_cost(slot: &Slot) -> f64 {
    match slot.is_categorical {
        true => (4 + 2 * slot.steps() + 2 * slot.num_bins.min(128) as usize) as f64,
        false => (4 + slot.steps()) as f64,
    }
}

/// A bunch's steps have no sums across vectors, which saves more the wider the vectors are.
fn bunch_cost(steps: u32) -> f64 {
    let step = match simd::level() {
        Level::Avx512 => 0.55,
        Level::Avx2 => 0.75,
        Level::Portable => 1.25,
    };
    5.0 + step * f64::from(steps)
}

/// About a feature's share of the time, if it finds others like it to be bunched with.
pub fn bunched_cost(slot: &Slot) -> f64 {
    match can_bunch(slot) {
        true => single_cost(slot).min(bunch_cost(slot.end()) / WIDTH as f64),
        false => single_cost(slot),
    }
}

fn can_bunch(slot: &Slot) -> bool {
    !slot.is_categorical && slot.num_bins >= 2 && slot.gap().is_none()
}

/// Bunches the features in the way that costs least.
pub fn arrange(features: Vec<u32>, slots: &[Slot]) -> Vec<Item> {
    let slot = |feature: u32| &slots[feature as usize];
    let (mut open, others): (Vec<u32>, Vec<u32>) =
        features.into_iter().partition(|&f| can_bunch(slot(f)));
    open.sort_by_key(|&feature| Reverse(slot(feature).end()));
    // For the features from each on: their least cost, and whether that starts with a bunch.
    let mut best = vec![(0.0, false); open.len() + WIDTH];
    for (index, &feature) in open.iter().enumerate().rev() {
        let alone = single_cost(slot(feature)) + best[index + 1].0;
        let bunched = bunch_cost(slot(feature).end()) + best[index + WIDTH].0;
        best[index] = (alone.min(bunched), bunched < alone);
    }
    let (mut items, mut index) = (Vec::new(), 0);
    while index < open.len() {
        if best[index].1 {
            let members = &open[index..open.len().min(index + WIDTH)];
            items.push(Item::Bunch(Box::new(Bunch::new(members, slots))));
            index += WIDTH;
        } else {
            items.push(Item::Single(open[index]));
            index += 1;
        }
    }
    items.extend(others.into_iter().map(Item::Single));
    items
}
