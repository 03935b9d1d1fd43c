//! Decides which features share a lane and which are listed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::LayoutOptions;
use super::bundles::{self, Bundle};
use crate::Result;
use crate::binning::BinColumn;
use crate::dataset::{BinnedFeature, Dataset};

/// The most codes that a lane can hold. Twice each must fit 16 bits.
pub const LANE_CODES: usize = 1 << 15;
/// A larger joint histogram no longer stays in cache.
const MAX_JOINT_CELLS: usize = 2048;
/// The costs of a listed value and of finding a row's list, in adds to a lane.
const LISTED_VALUE_COST: f64 = 1.5;
const LISTED_ROW_COST: f64 = 8.0;
/// Each thread with a list of its own reads every row. That pays for this many values a row, or for
/// this many cells to search for each row of a leaf.
const VALUES_PER_LIST: f64 = 12.0;
const CELLS_PER_LIST_AND_ROW: usize = 3;

pub struct Plan {
    /// The bundles of each lane.
    pub lanes: Vec<Vec<Bundle>>,
    pub lists: Vec<Vec<u32>>,
}

pub fn commonest_bin(feature: &BinnedFeature) -> u32 {
    match feature.column {
        BinColumn::Dense(_) => feature.bins.most_frequent_bin(),
        BinColumn::Sparse { default_bin, .. } => default_bin,
    }
}

/// About what share of the rows lie outside the commonest bin.
pub fn density(feature: &BinnedFeature, num_rows: usize) -> f64 {
    match &feature.column {
        BinColumn::Dense(_) => 1.0 - feature.bins.most_frequent_share(),
        BinColumn::Sparse { rows, .. } => rows.len() as f64 / num_rows as f64,
    }
}

impl Plan {
    pub fn new(data: &Dataset, options: &LayoutOptions, threads: usize) -> Result<Self> {
        let (features, rows) = (data.features(), data.num_rows());
        let rows_per_leaf = rows / options.num_leaves.max(1);
        let (bundles, joint_cells) = match options.bundle {
            true => (
                bundles::find(data)?,
                (rows_per_leaf / 4).clamp(8, MAX_JOINT_CELLS),
            ),
            false => (
                (0..features.len() as u32)
                    .map(|f| Bundle::single(data, f))
                    .collect(),
                1,
            ),
        };
        let values = |&position: &u32| density(&features[position as usize], rows);
        let saving = |bundle: &Bundle| {
            let bits = |cells: usize| f64::from(cells.next_power_of_two().ilog2());
            let lane_share = (bits(bundle.num_codes) / bits(joint_cells)).min(1.0);
            let listed_cost = LISTED_VALUE_COST * bundle.features.iter().map(values).sum::<f64>();
            let column = &features[bundle.features[0] as usize].column;
            match bundle.num_codes > LANE_CODES {
                true => f64::INFINITY,
                false if options.bundle || matches!(column, BinColumn::Sparse { .. }) => {
                    lane_share - listed_cost
                }
                false => 0.0,
            }
        };
        let lists_pay = bundles.iter().map(|b| saving(b).max(0.0)).sum::<f64>() > LISTED_ROW_COST;
        let (listed, laned): (Vec<Bundle>, Vec<Bundle>) = bundles
            .into_iter()
            .partition(|bundle| lists_pay && saving(bundle) > 0.0);

        let mut listed: Vec<u32> = listed
            .into_iter()
            .flat_map(|bundle| bundle.features)
            .collect();
        // Like features are searched together, and the cells of common ones share cache lines.
        listed.sort_by_cached_key(|position| {
            let num_bins = features[*position as usize].bins.num_bins();
            Reverse((num_bins, values(position).to_bits()))
        });
        let cells = listed.iter().map(|&f| features[f as usize].bins.num_bins());
        let wanted = (listed.iter().map(values).sum::<f64>() / VALUES_PER_LIST) as usize
            + cells.sum::<usize>() / (CELLS_PER_LIST_AND_ROW * rows_per_leaf).max(1);
        // Dealing features out in turn gives each list its share of both common and rare ones.
        let count = wanted.clamp(1, threads).min(listed.len());
        let list = |first: usize| listed[first..].iter().copied().step_by(count).collect();
        Ok(Plan {
            lanes: deal(pack(laned, joint_cells), threads),
            lists: (0..count).map(list).collect(),
        })
    }
}

/// Starts each lane with the largest bundle left, and adds the largest that still fits.
fn pack(bundles: Vec<Bundle>, joint_cells: usize) -> Vec<Vec<Bundle>> {
    let mut by_size: BTreeMap<usize, Vec<Bundle>> = BTreeMap::new();
    for bundle in bundles.into_iter().rev() {
        by_size.entry(bundle.num_codes).or_default().push(bundle);
    }
    let mut take_largest = |at_most: usize| {
        let (&size, bundles) = by_size.range_mut(..=at_most).next_back()?;
        let bundle = bundles.pop()?;
        if bundles.is_empty() {
            by_size.remove(&size);
        }
        Some(bundle)
    };
    let mut lanes = Vec::new();
    while let Some(first) = take_largest(usize::MAX) {
        let mut lane = vec![first];
        while let Some(bundle) = take_largest(joint_cells / num_codes(&lane)) {
            lane.push(bundle);
        }
        lanes.push(lane);
    }
    lanes
}

/// Orders the lanes in `hands` runs that each have their share of large and small ones, since a
/// thread takes a run. Within each, the lanes of two bytes come first.
fn deal(lanes: Vec<Vec<Bundle>>, hands: usize) -> Vec<Vec<Bundle>> {
    let mut lanes: Vec<_> = lanes.into_iter().enumerate().collect();
    lanes.sort_by_key(|(index, lane)| {
        // Dealing back and forth gives no hand the larger of every round.
        let turn = index % (2 * hands);
        (turn.min(2 * hands - 1 - turn), num_codes(lane) <= 256)
    });
    lanes.into_iter().map(|(_, lane)| lane).collect()
}

pub fn num_codes(lane: &[Bundle]) -> usize {
    lane.iter().map(|bundle| bundle.num_codes).product()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_bundles_share_lanes() {
        let sizes = (0..).zip([255, 2, 2, 16, 2, 300, 2, 7]);
        let bundles = sizes.map(|(feature, num_codes)| Bundle {
            features: vec![feature],
            num_codes,
        });
        let features = |lane: Vec<Bundle>| lane.iter().map(|bundle| bundle.features[0]).collect();
        let lanes: Vec<Vec<u32>> = pack(bundles.collect(), 256)
            .into_iter()
            .map(features)
            .collect();
        assert_eq!(lanes, [vec![5], vec![0], vec![3, 7, 1], vec![2, 4, 6]]);
    }
}
