//! Eight features whose running sums lie side by side, a vector for each bin.
//!
//! A feature on its own takes a vector for each eight bins, and must sum across the lanes. A block
//! only adds whole vectors, and wastes no lanes on features with few bins.

use std::cmp::Reverse;

use crate::backend::cpu::layout::Slot;
use crate::simd::{self, F64Array, Level, WIDTH};

#[derive(Clone, Debug)]
pub struct FeatureBlock {
    /// The features, those with the most bins first. Lanes past the last repeat the first.
    pub features: [u32; WIDTH],
    /// A bit for each lane that has a feature.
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

impl FeatureBlock {
    fn new(features: &[u32], slots: &[Slot]) -> Self {
        let mut block = FeatureBlock {
            features: [features[0]; WIDTH],
            members: 0,
            with_missing: 0,
            omits: false,
            ends: [0; WIDTH],
            first_cells: [slots[features[0] as usize].first_cell; WIDTH],
            omitted: F64Array([f64::INFINITY; WIDTH]),
        };
        for (lane, &feature) in features.iter().enumerate() {
            let slot = &slots[feature as usize];
            block.features[lane] = feature;
            block.members |= 1 << lane;
            block.with_missing |= u8::from(slot.missing_bin.is_some()) << lane;
            (block.ends[lane], block.first_cells[lane]) = (slot.end(), slot.first_cell);
            if let Some(bin) = slot.omitted_present_bin() {
                (block.omitted.0[lane], block.omits) = (bin.into(), true);
            }
        }
        block
    }

    pub(super) fn vectors(&self) -> usize {
        self.ends[0] as usize
    }
}

/// What is merged and searched at once.
#[derive(Clone, Debug)]
pub enum Item {
    Single(u32),
    Block(Box<FeatureBlock>),
}

impl Item {
    pub fn cost(&self, slots: &[Slot]) -> f64 {
        match self {
            Item::Single(feature) => single_cost(&slots[*feature as usize]),
            Item::Block(block) => block_cost(block.ends[0]),
        }
    }
}

/// The time to merge and search a feature on its own, in vectors. Starting on one takes about four,
/// and categories are sorted.
pub fn single_cost(slot: &Slot) -> f64 {
    match slot.is_categorical {
        true => (4 + 2 * slot.vectors() + 2 * slot.num_bins.min(128) as usize) as f64,
        false => (4 + slot.vectors()) as f64,
    }
}

/// The same for a block. It never sums across lanes, which saves more the wider the registers are.
fn block_cost(vectors: u32) -> f64 {
    let per_vector = match simd::level() {
        Level::Avx512 => 0.55,
        Level::Avx2 => 0.75,
        Level::Neon => 0.8,
        Level::Portable => 1.25,
    };
    5.0 + per_vector * f64::from(vectors)
}

/// About a feature's share of the time, if it finds others like it to share a block with.
pub fn cost_in_block(slot: &Slot) -> f64 {
    match fits_block(slot) {
        true => single_cost(slot).min(block_cost(slot.end()) / WIDTH as f64),
        false => single_cost(slot),
    }
}

fn fits_block(slot: &Slot) -> bool {
    !slot.is_categorical && slot.num_bins >= 2 && slot.gap().is_none()
}

/// Puts the features in blocks, or leaves them single, in the way that costs least.
pub fn arrange(features: Vec<u32>, slots: &[Slot]) -> Vec<Item> {
    let slot = |feature: u32| &slots[feature as usize];
    let (mut open, others): (Vec<u32>, Vec<u32>) =
        features.into_iter().partition(|&f| fits_block(slot(f)));
    open.sort_by_key(|&feature| Reverse(slot(feature).end()));
    // For the features from each on: their least cost, and whether that starts with a block.
    let mut best = vec![(0.0, false); open.len() + WIDTH];
    for (index, &feature) in open.iter().enumerate().rev() {
        let alone = single_cost(slot(feature)) + best[index + 1].0;
        let together = block_cost(slot(feature).end()) + best[index + WIDTH].0;
        best[index] = (alone.min(together), together < alone);
    }
    let (mut items, mut index) = (Vec::new(), 0);
    while index < open.len() {
        if best[index].1 {
            let members = &open[index..open.len().min(index + WIDTH)];
            items.push(Item::Block(Box::new(FeatureBlock::new(members, slots))));
            index += WIDTH;
        } else {
            items.push(Item::Single(open[index]));
            index += 1;
        }
    }
    items.extend(others.into_iter().map(Item::Single));
    items
}
