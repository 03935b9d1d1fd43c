//! Decides which features are stored densely, which sparsely, and in which groups.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::bundles::{self, Bundle, density, num_codes};
use crate::Result;
use crate::binning::BinColumn;
use crate::tree::TreeConfig;

/// The most codes that a field can hold. Twice each must fit 16 bits.
pub const MAX_FIELD_CODES: usize = 1 << 15;
/// A larger joint histogram no longer stays in cache.
const MAX_JOINT_CELLS: usize = 2048;
/// The costs of a sparse value and of finding a row's sparse values, in dense adds.
const SPARSE_VALUE_COST: f64 = 1.5;
const SPARSE_ROW_COST: f64 = 8.0;
/// Each thread with a sparse group of its own reads every row. That pays for this many values a
/// row, or for this many cells to search for each row of a leaf.
const VALUES_PER_GROUP: f64 = 12.0;
const CELLS_PER_GROUP_AND_ROW: usize = 3;

pub struct Plan {
    /// The bundles of each dense group.
    pub dense: Vec<Vec<Bundle>>,
    /// The features of each sparse group.
    pub sparse: Vec<Vec<u32>>,
}

impl Plan {
    pub fn new(config: &TreeConfig, threads: usize) -> Result<Self> {
        let (data, may_bundle) = (&config.data, config.params.enable_bundle);
        let (features, rows) = (data.features(), data.num_rows());
        let rows_per_leaf = rows / config.max_leaves.min(1 << config.max_depth.min(30));
        // Each leaf pays for clearing and unpacking a joint histogram, so small leaves need small
        // ones.
        let joint_cells = (rows_per_leaf / 4).clamp(8, MAX_JOINT_CELLS);
        let singles = (0..features.len() as u32).map(|feature| Bundle::single(data, feature));
        let (bundles, joint_cells) = match may_bundle {
            true => (bundles::find(data)?, joint_cells),
            false => (singles.collect(), 1),
        };
        let values = |&position: &u32| density(&features[position as usize], rows);
        // The adds a row that storing a bundle sparsely would save.
        let saving = |bundle: &Bundle| {
            let bits = |cells: usize| f64::from(cells.next_power_of_two().ilog2());
            let field_share = (bits(bundle.num_codes) / bits(joint_cells)).min(1.0);
            let sparse_cost = SPARSE_VALUE_COST * bundle.features.iter().map(values).sum::<f64>();
            let column = &features[bundle.features[0] as usize].column;
            match bundle.num_codes > MAX_FIELD_CODES {
                true => f64::INFINITY,
                false if may_bundle || matches!(column, BinColumn::Sparse { .. }) => {
                    field_share - sparse_cost
                }
                false => 0.0,
            }
        };
        let sparse_pays = bundles.iter().map(|b| saving(b).max(0.0)).sum::<f64>() > SPARSE_ROW_COST;
        let (sparse, dense): (Vec<Bundle>, Vec<Bundle>) = bundles
            .into_iter()
            .partition(|bundle| sparse_pays && saving(bundle) > 0.0);

        let mut sparse: Vec<u32> = sparse
            .into_iter()
            .flat_map(|bundle| bundle.features)
            .collect();
        // Similar features are searched together, and the cells of common ones share cache lines.
        sparse.sort_by_cached_key(|position| {
            let num_bins = features[*position as usize].bins.num_bins();
            Reverse((num_bins, values(position).to_bits()))
        });
        let cells = sparse.iter().map(|&f| features[f as usize].bins.num_bins());
        let wanted = (sparse.iter().map(values).sum::<f64>() / VALUES_PER_GROUP) as usize
            + cells.sum::<usize>() / (CELLS_PER_GROUP_AND_ROW * rows_per_leaf).max(1);
        // Taking features in turn gives each group its share of both common and rare ones.
        let count = wanted.clamp(1, threads).min(sparse.len());
        let group = |first: usize| sparse[first..].iter().copied().step_by(count).collect();
        Ok(Plan {
            dense: interleave(pack(dense, joint_cells), threads),
            sparse: (0..count).map(group).collect(),
        })
    }
}

/// Starts each field with the largest bundle left, and adds the largest that still fits.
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
    let mut fields = Vec::new();
    while let Some(first) = take_largest(usize::MAX) {
        let mut field = vec![first];
        while let Some(bundle) = take_largest(joint_cells / num_codes(&field)) {
            field.push(bundle);
        }
        fields.push(field);
    }
    fields
}

/// Orders the fields in `threads` runs that each have their share of large and small ones, since a
/// thread takes a run. Within each, the fields of two bytes come first.
fn interleave(fields: Vec<Vec<Bundle>>, threads: usize) -> Vec<Vec<Bundle>> {
    let mut fields: Vec<_> = fields.into_iter().enumerate().collect();
    fields.sort_by_key(|(index, field)| {
        // Going back and forth keeps one thread from always getting the larger.
        let turn = index % (2 * threads);
        (turn.min(2 * threads - 1 - turn), num_codes(field) <= 256)
    });
    fields.into_iter().map(|(_, field)| field).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_bundles_share_fields() {
        let sizes = (0..).zip([255, 2, 2, 16, 2, 300, 2, 7]);
        let bundles = sizes.map(|(feature, num_codes)| Bundle {
            features: vec![feature],
            num_codes,
        });
        let features = |field: Vec<Bundle>| field.iter().map(|bundle| bundle.features[0]).collect();
        let fields: Vec<Vec<u32>> = pack(bundles.collect(), 256)
            .into_iter()
            .map(features)
            .collect();
        assert_eq!(fields, [vec![5], vec![0], vec![3, 7, 1], vec![2, 4, 6]]);
    }
}
