//! Exclusive feature bundling: features that are never both outside their default bin share one
//! code. Every row is checked, so no value is lost.

use crate::backend::for_each_other_bin;
use crate::binning::{BinColumn, Bins};
use crate::dataset::{BinnedFeature, Dataset};
use crate::{Result, memory, vectorised};

/// A feature tries to join this many recent bundles: one for each bit of a byte.
const OPEN_BUNDLES: usize = 8;
const MAX_CODES: usize = 256;
/// Rarer features cost next to nothing in a sparse group, and denser ones seldom find a partner.
const DENSITIES: std::ops::Range<f64> = 0.001..0.7;

/// One feature, whose code is its bin; or several, where 0 means that each is in its default bin
/// and the other codes run through their other bins in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    pub features: Vec<u32>,
    pub num_codes: usize,
}

impl Bundle {
    pub fn single(data: &Dataset, feature: u32) -> Self {
        let num_codes = data.features()[feature as usize].bins.num_bins();
        Bundle {
            features: vec![feature],
            num_codes,
        }
    }
}

/// The bin that most rows are in.
pub fn default_bin(feature: &BinnedFeature) -> u32 {
    match feature.column {
        BinColumn::Dense(_) => feature.bins.most_frequent_bin(),
        BinColumn::Sparse { default_bin, .. } => default_bin,
    }
}

/// About what share of the rows lie outside the default bin.
pub fn density(feature: &BinnedFeature, num_rows: usize) -> f64 {
    match &feature.column {
        BinColumn::Dense(_) => 1.0 - feature.bins.most_frequent_share(),
        BinColumn::Sparse { rows, .. } => rows.len() as f64 / num_rows as f64,
    }
}

/// The codes of a field that holds these bundles.
pub fn num_codes(field: &[Bundle]) -> usize {
    field.iter().map(|bundle| bundle.num_codes).product()
}

/// Puts every feature in a bundle, most of them alone.
pub fn find(data: &Dataset) -> Result<Vec<Bundle>> {
    let rows = data.num_rows();
    let is_candidate = |&position: &u32| {
        let feature = &data.features()[position as usize];
        feature.bins.num_bins() <= MAX_CODES / 2 && DENSITIES.contains(&density(feature, rows))
    };
    let (candidates, others): (Vec<u32>, Vec<u32>) =
        (0..data.features().len() as u32).partition(is_candidate);
    let mut closed: Vec<Bundle> = others.iter().map(|&f| Bundle::single(data, f)).collect();
    if candidates.is_empty() {
        return Ok(closed);
    }
    let mut taken = Taken(memory::zeroed(rows)?);
    // Each open bundle with its bit, the most recently joined first.
    let mut open: Vec<(u8, Bundle)> = Vec::new();
    for position in candidates {
        let feature = &data.features()[position as usize];
        let added = feature.bins.num_bins() - 1;
        let with_room = open
            .iter()
            .filter(|(_, bundle)| bundle.num_codes + added <= MAX_CODES);
        let free = taken.free_for(feature, with_room.map(|(bit, _)| bit).sum());
        let (bit, bundle) = match open.iter().position(|(bit, _)| free & bit != 0) {
            Some(index) => {
                let (bit, mut bundle) = open.remove(index);
                bundle.features.push(position);
                bundle.num_codes += added;
                (bit, bundle)
            }
            None if open.len() < OPEN_BUNDLES => (1 << open.len(), Bundle::single(data, position)),
            None => {
                let (bit, oldest) = open.remove(OPEN_BUNDLES - 1);
                taken.release(data, &oldest, bit);
                closed.push(oldest);
                (bit, Bundle::single(data, position))
            }
        };
        taken.claim(feature, bit);
        open.insert(0, (bit, bundle));
    }
    closed.extend(open.into_iter().map(|(_, bundle)| bundle));

    Ok(closed)
}

/// For each row, the open bundles that already have a value there.
struct Taken(Vec<u8>);

/// A dense column's bytes and its default bin, for the loops that work on whole vectors.
fn bytes_of(feature: &BinnedFeature) -> Option<(&[u8], u8)> {
    match &feature.column {
        BinColumn::Dense(Bins::U8(bins)) => Some((bins, default_bin(feature) as u8)),
        _ => None,
    }
}

impl Taken {
    /// Which of the `wanted` bundles have no value in any of the feature's rows.
    fn free_for(&mut self, feature: &BinnedFeature, mut wanted: u8) -> u8 {
        const RUN: usize = 4096;
        let Some((bins, default)) = bytes_of(feature) else {
            self.visit(feature, |taken| wanted &= !*taken);
            return wanted;
        };
        for (bins, taken) in bins.chunks(RUN).zip(self.0.chunks(RUN)) {
            let clash = |(&bin, &taken): (&u8, &u8)| if bin == default { 0 } else { taken };
            wanted &= !vectorised!(bins.iter().zip(taken).map(clash).fold(0, |a, b| a | b));
            if wanted == 0 {
                break;
            }
        }
        wanted
    }

    fn claim(&mut self, feature: &BinnedFeature, bit: u8) {
        let Some((bins, default)) = bytes_of(feature) else {
            return self.visit(feature, |taken| *taken |= bit);
        };
        let rows = self.0.iter_mut().zip(bins);
        vectorised!(rows.for_each(|(taken, &bin)| *taken |= if bin == default { 0 } else { bit }));
    }

    fn release(&mut self, data: &Dataset, bundle: &Bundle, bit: u8) {
        let features = bundle
            .features
            .iter()
            .map(|&feature| &data.features()[feature as usize]);
        if features.clone().any(|feature| bytes_of(feature).is_some()) {
            return vectorised!(self.0.iter_mut().for_each(|taken| *taken &= !bit));
        }
        features.for_each(|feature| self.visit(feature, |taken| *taken &= !bit));
    }

    fn visit(&mut self, feature: &BinnedFeature, mut visit: impl FnMut(&mut u8)) {
        let (rows, default) = (0..self.0.len(), default_bin(feature));
        for_each_other_bin(&feature.column, rows, default, |row, _| {
            visit(&mut self.0[row])
        });
    }
}
