//! Decides which features share a lane and which are listed.

use std::collections::BTreeMap;

use super::LayoutOptions;
use crate::binning::BinColumn;
use crate::dataset::{BinnedFeature, Dataset};

/// The most codes that a lane can hold.
const LANE_CODES: usize = 1 << 16;
/// A larger joint histogram no longer stays in cache.
const MAX_JOINT_CELLS: usize = 2048;
/// The costs of a listed value and of finding a row's list, in adds to a lane.
const LISTED_VALUE_COST: f64 = 1.5;
const LISTED_ROW_COST: f64 = 8.0;
/// Lists are split among threads only while each keeps this many values a row.
const VALUES_PER_LIST: f64 = 12.0;

pub struct Plan {
    /// The features of each lane. Lanes with more codes come first.
    pub lanes: Vec<Vec<u32>>,
    pub lists: Vec<Vec<u32>>,
}

pub fn commonest_bin(feature: &BinnedFeature) -> u32 {
    match feature.column {
        BinColumn::Dense(_) => feature.bins.most_frequent_bin(),
        BinColumn::Sparse { default_bin, .. } => default_bin,
    }
}

/// About what share of the rows lie outside the commonest bin.
fn density(feature: &BinnedFeature, num_rows: usize) -> f64 {
    match &feature.column {
        BinColumn::Dense(_) => 1.0 - feature.bins.most_frequent_share(),
        BinColumn::Sparse { rows, .. } => rows.len() as f64 / num_rows as f64,
    }
}

impl Plan {
    pub fn new(data: &Dataset, options: &LayoutOptions, threads: usize) -> Self {
        let (features, rows) = (data.features(), data.num_rows());
        let joint_cells = match options.bundle {
            true => (rows / options.num_leaves.max(1) / 4).clamp(8, MAX_JOINT_CELLS),
            false => 1,
        };
        let saving = |feature: &BinnedFeature| {
            let bits = |cells: usize| f64::from(cells.next_power_of_two().ilog2());
            let lane_share = (bits(feature.bins.num_bins()) / bits(joint_cells)).min(1.0);
            let may_list = options.bundle || matches!(feature.column, BinColumn::Sparse { .. });
            match feature.bins.num_bins() > LANE_CODES {
                true => f64::INFINITY,
                false if may_list => lane_share - LISTED_VALUE_COST * density(feature, rows),
                false => 0.0,
            }
        };
        let lists_pay = features.iter().map(|f| saving(f).max(0.0)).sum::<f64>() > LISTED_ROW_COST;
        let (listed, laned): (Vec<u32>, Vec<u32>) = (0..features.len() as u32)
            .partition(|&position| lists_pay && saving(&features[position as usize]) > 0.0);

        let values = |&position: &u32| density(&features[position as usize], rows);
        let wanted = (listed.iter().map(values).sum::<f64>() / VALUES_PER_LIST) as usize;
        let weights: Vec<f64> = listed.iter().map(values).collect();
        let lists = crate::backend::balanced_runs(&weights, wanted.clamp(1, threads));
        Plan {
            lanes: pack(
                &laned,
                |position| features[position as usize].bins.num_bins(),
                joint_cells,
            ),
            lists: lists.into_iter().map(|run| listed[run].to_vec()).collect(),
        }
    }
}

/// Starts each lane with the largest feature left, and adds the largest that still fits.
fn pack(features: &[u32], num_bins: impl Fn(u32) -> usize, joint_cells: usize) -> Vec<Vec<u32>> {
    let mut by_size: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
    for &feature in features.iter().rev() {
        by_size.entry(num_bins(feature)).or_default().push(feature);
    }
    let mut take_largest = |at_most: usize| {
        let (&size, features) = by_size.range_mut(..=at_most).next_back()?;
        let feature = features.pop()?;
        if features.is_empty() {
            by_size.remove(&size);
        }
        Some((feature, size))
    };
    let mut lanes = Vec::new();
    while let Some((first, mut codes)) = take_largest(usize::MAX) {
        let mut lane = vec![first];
        while let Some((feature, size)) = take_largest(joint_cells / codes) {
            lane.push(feature);
            codes *= size;
        }
        lanes.push((codes, lane));
    }
    lanes.sort_by_key(|&(codes, _)| std::cmp::Reverse(codes));
    lanes.into_iter().map(|(_, lane)| lane).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_features_share_lanes() {
        let sizes = [255, 2, 2, 16, 2, 300, 2, 7];
        let lanes = pack(
            &[0, 1, 2, 3, 4, 5, 6, 7],
            |feature| sizes[feature as usize],
            256,
        );
        assert_eq!(lanes, [vec![5], vec![0], vec![3, 7, 1], vec![2, 4, 6]]);
    }
}
