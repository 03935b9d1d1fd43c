//! The `exact` tree method: every distinct value in a leaf is a candidate threshold.

use super::search::{Feature, Findings, LeafSearch};
use super::split::Cut;
use crate::backend::{HistogramPart, SortedLeaves};
use crate::data::MissingType;
use crate::model::Rule;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

pub fn search(
    sorted: &SortedLeaves,
    leaf: usize,
    search: &LeafSearch,
    features: &[u32],
    pool: &ForkJoinPool,
) -> Result<Findings> {
    let shares: Vec<&[u32]> = features
        .chunks(features.len().div_ceil(pool.size()).max(1))
        .collect();
    let mut findings = Findings::default();
    for found in pool.map(shares.len(), |share| {
        search_share(sorted, leaf, search, shares[share])
    }) {
        findings.merge(found?);
    }
    if let Some(split) = &mut findings.best
        && let Cut::Threshold { bin, missing_left } = split.cut
    {
        split.cut = Cut::Value(Rule::Numerical {
            threshold: sorted.threshold(leaf, split.feature, bin as usize),
            default_left: missing_left,
            missing: MissingType::NaN,
        });
    }
    Ok(findings)
}

fn search_share(
    sorted: &SortedLeaves,
    leaf: usize,
    search: &LeafSearch,
    features: &[u32],
) -> Result<Findings> {
    let (mut part, mut findings) = (HistogramPart::default(), Findings::default());
    let is_allowed = |&&f: &&u32| {
        search
            .allowed
            .as_ref()
            .is_none_or(|allowed| allowed[f as usize])
    };
    for &position in features.iter().filter(is_allowed) {
        let distinct = sorted.histogram(leaf, position, &mut part)? as u32;
        // The search may keep a row count for each value.
        memory::expect(distinct as usize, size_of::<f64>())?;
        let feature = Feature {
            num_bins: distinct + 2,
            missing_bin: Some(distinct + 1),
            prefers_missing_right: sorted.all.is_varied_and_incomplete(position),
            random: None,
            infers_first_bin: false,
            ..search.features[position as usize]
        };
        search.search_into(&[feature], &mut part, &mut findings);
    }
    Ok(findings)
}
