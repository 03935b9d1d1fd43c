//! XGBoost's `exact` tree method: every distinct value in a leaf is a candidate threshold.
//!
//! Each leaf's rows are kept sorted by every feature. One feature at a time, they are turned into a
//! histogram with a bin for each value, which goes through the usual search.

use super::histogram::HistogramPart;
use super::search::{LeafSearch, search_features};
use super::sorted::SortedLeaves;
use crate::data::MissingType;
use crate::model::Rule;
use crate::threads::ForkJoinPool;
use crate::tree::{Condition, Feature, SearchResult};
use crate::{Result, memory};

/// Finds a leaf's best split among the features in use.
pub fn search(
    sorted: &SortedLeaves,
    leaf: &LeafSearch<'_>,
    in_use: &[bool],
    pool: &ForkJoinPool,
) -> Result<SearchResult> {
    let is_wanted = |&feature: &u32| in_use[feature as usize] && leaf.query.allows(feature);
    let features = Vec::from_iter((0..in_use.len() as u32).filter(is_wanted));
    let shares = Vec::from_iter(features.chunks(features.len().div_ceil(pool.size()).max(1)));
    let mut result = SearchResult::default();
    for found in pool.map(shares.len(), |i| search_share(sorted, leaf, shares[i])) {
        result.merge(found?);
    }
    if let Some(split) = &mut result.best
        && let Condition::Threshold { bin, missing_left } = split.condition
    {
        split.condition = Condition::Value(Rule::Numerical {
            threshold: sorted.threshold(leaf.query.leaf, split.feature, bin as usize),
            default_left: missing_left,
            missing: MissingType::NaN,
        });
    }
    Ok(result)
}

fn search_share(sorted: &SortedLeaves, leaf: &LeafSearch, share: &[u32]) -> Result<SearchResult> {
    let (mut part, mut result) = (HistogramPart::default(), SearchResult::default());
    for &position in share {
        let distinct = sorted.histogram(leaf.query.leaf, position, &mut part)? as u32;
        // The search may keep a row count for each value.
        memory::expect(distinct as usize, size_of::<f64>())?;
        let feature = Feature {
            num_bins: distinct + 2,
            missing_bin: Some(distinct + 1),
            prefers_missing_right: sorted.all.is_varied_and_incomplete(position),
            random: None,
            infers_first_bin: false,
            ..leaf.query.config.features[position as usize]
        };
        search_features(leaf, &[feature], &mut part, &mut result);
    }
    Ok(result)
}
