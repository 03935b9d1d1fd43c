//! The `voting` learner. Each worker votes for the `top_k` features that do best on its own rows,
//! and only the `2 * top_k` with the most gain over all votes have their histograms added up.

use std::ops::Add;

use super::message;
use crate::Result;
use crate::backend::cpu::histogram::{Build, Histogram, HistogramPart, PairX8};
use crate::backend::cpu::search::{LeafSearch, search_features};
use crate::backend::cpu::{BuildJob, CpuTree};
use crate::collective::Collective;
use crate::tree::{Cost, LeafQuery, LeafSplit, LeafStats, SearchResult, Split, SplitResults};

pub fn split_leaves(
    local: &mut CpuTree<'_>,
    link: &dyn Collective,
    splits: Vec<LeafSplit<'_>>,
) -> Result<SplitResults> {
    let (mut results, mut jobs) = (local.partition_rows(&splits)?, Vec::new());
    link.reduce(&mut results.left_rows, usize::saturating_add)?;
    for (split, &left_rows) in splits.into_iter().zip(&results.left_rows) {
        jobs.extend(local.jobs_for_children(split, left_rows)?);
    }
    if !jobs.is_empty() {
        results.children = search(local, link, jobs)?;
    }
    Ok(results)
}

pub fn search_leaves(
    local: &mut CpuTree<'_>,
    link: &dyn Collective,
    leaves: Vec<LeafQuery<'_>>,
) -> Result<Vec<SearchResult>> {
    let jobs = Vec::from_iter(leaves.into_iter().map(|leaf| local.job(leaf.leaf, leaf)));
    search(local, link, jobs)
}

/// Finds the best split of each job's leaves. The histograms that stay are of this worker's rows.
fn search(
    local: &mut CpuTree<'_>,
    link: &dyn Collective,
    jobs: Vec<BuildJob<'_>>,
) -> Result<Vec<SearchResult>> {
    let (top_k, layers) = (
        local.setup.config.params.top_k,
        local.gradients.layers().len(),
    );
    let mut leaves = Vec::new();
    for mut job in jobs {
        let (leaf, mut built) = (job.leaf.query.leaf, local.cpu.histograms.blank(true));
        let totals = own_stats(local, leaf).sums;
        let mut build = Build::new(local.cpu.partition.rows(leaf), &local.gradients, totals);
        build.subtracts = job.sibling.is_some();
        (local.cpu.builder).build(&build, &mut built, &mut job.parent, |_, _| ())?;
        leaves.push((job.leaf, built));
        leaves.extend(job.sibling.map(|sibling| (sibling, job.parent)));
    }
    // Searches drop features, so they are given copies.
    let (mut copy, mut ballot) = (Histogram::default(), Vec::new());
    for (leaf, histogram) in leaves.iter().filter(|(leaf, _)| leaf.query.needs_search()) {
        copy.set_sums(histogram.features(), &histogram.by_feature(layers), layers)?;
        let best = best_local_splits(local, link.size(), &leaf.query, &mut copy.parts[0]);
        let vote = |split: &Split| [leaf.query.leaf as f64, split.feature.into(), split.gain];
        ballot.extend(best.iter().take(top_k).map(vote));
    }
    let votes = link.gather(&ballot)?.concat();

    let (mut elected, mut summed) = (Vec::new(), Vec::new());
    for (leaf, histogram) in &leaves {
        let (leaf, sums) = (leaf.query.leaf as f64, histogram.by_feature(layers));
        let is_valid = |vote: &&[f64; 3]| vote[0] == leaf && sums.contains_key(&(vote[1] as u32));
        let features = elect(votes.iter().filter(is_valid), 2 * top_k);
        summed.extend(features.iter().flat_map(|feature| sums[feature]));
        elected.push(features);
    }
    link.reduce(&mut summed, PairX8::add)?;

    let (mut summed, mut results) = (summed.as_slice(), Vec::new());
    for ((leaf, histogram), features) in leaves.into_iter().zip(elected) {
        let sums = message::take_sums(&mut summed, &features, local);
        copy.set_sums(features.into_iter(), &sums, layers)?;
        let result = local.search(&leaf, &mut copy);
        results.push(local.store(&leaf.query, histogram, result));
    }
    Ok(results)
}

/// The sums over this worker's rows of a leaf.
fn own_stats(local: &CpuTree<'_>, leaf: usize) -> LeafStats {
    let (partition, gradients) = (&local.cpu.partition, &local.gradients);
    let sums = partition.rows(leaf).map(|rows| gradients.total(rows));
    LeafStats::new(sums.sum(), partition.count(leaf))
}

/// Each feature's best split on this worker's rows, best first.
fn best_local_splits(
    local: &CpuTree<'_>,
    workers: usize,
    query: &LeafQuery<'_>,
    sums: &mut HistogramPart,
) -> Vec<Split> {
    let (features, mut settings) = (&query.config.features, query.config.settings.clone());
    settings.min_rows = (settings.min_rows / workers as f64).floor();
    settings.min_hessian /= workers as f64;
    settings.min_gain /= workers as f64;
    let mut own = query.clone();
    (own.stats, own.neighbourhood) = (own_stats(local, query.leaf), None);
    let mut leaf = LeafSearch::new(own, &settings, &local.gradients);
    // A search lists every split whose cost may fall.
    let (amount, may_fall) = (0.0, true);
    leaf.costs = Some(vec![Cost { amount, may_fall }; features.len()]);
    let mut result = SearchResult::default();
    search_features(&leaf, features, sums, &mut result);
    (result.deferred).sort_by(|a, b| b.gain.total_cmp(&a.gain).then(a.feature.cmp(&b.feature)));
    result.deferred
}

/// The `count` features with the most gain over all votes, ascending.
fn elect<'a>(votes: impl Iterator<Item = &'a [f64; 3]>, count: usize) -> Vec<u32> {
    let mut gains = std::collections::BTreeMap::<u32, f64>::new();
    votes.for_each(|&[_, feature, gain]| *gains.entry(feature as u32).or_default() += gain);
    let mut elected = Vec::from_iter(gains.keys().copied());
    elected.sort_by(|a, b| gains[b].total_cmp(&gains[a]));
    elected.truncate(count);
    elected.sort_unstable();
    elected
}
