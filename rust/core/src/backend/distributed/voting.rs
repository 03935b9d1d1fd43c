//! The `voting` learner. Each worker votes for the `top_k` features that do best on its own rows,
//! and only the `2 * top_k` with the most gain over all votes have their histograms added up.

use super::message;
use crate::Result;
use crate::backend::cpu::histogram::{Histogram, PairX8};
use crate::backend::cpu::search::{LeafSearch, search_features, search_histogram};
use crate::backend::cpu::{BuildJob, CpuTree};
use crate::collective::Collective;
use crate::tree::{Cost, LeafQuery, LeafStats, SearchResult, Split};

/// Finds the best split of each job's leaves. The histograms that stay are of this worker's rows.
pub fn search(
    local: &mut CpuTree<'_>,
    link: &dyn Collective,
    jobs: Vec<BuildJob<'_>>,
) -> Result<Vec<SearchResult>> {
    let (rules, layers) = (local.rows.rules, local.rows.gradients.layers().len());
    let (mut leaves, mut ballot) = (Vec::new(), Vec::new());
    for mut job in jobs {
        let (leaf, mut built) = (job.leaf.query.leaf, local.histograms.blank(true));
        let mut build = local.rows.histogram_of(leaf, own_stats(local, leaf).sums);
        build.subtracts = job.sibling.is_some();
        (local.builder).build(&build, &mut built, &mut job.parent, |_, _| ())?;
        for (leaf, mut histogram) in job.into_leaves(built) {
            let votes = best_local_splits(local, link.size(), &leaf.query, &mut histogram);
            let vote = |split: &Split| [leaves.len() as f64, split.feature.into(), split.gain];
            ballot.extend(votes.iter().take(rules.params.top_k).map(vote));
            leaves.push((leaf, histogram));
        }
    }
    let votes = link.gather(&ballot)?.concat();

    let (mut elected, mut summed) = (Vec::new(), Vec::new());
    for (index, (_, histogram)) in leaves.iter().enumerate() {
        let sums = histogram.by_feature(layers);
        let is_valid =
            |vote: &&[f64; 3]| vote[0] == index as f64 && sums.contains_key(&(vote[1] as u32));
        elected.push(elect(votes.iter().filter(is_valid), 2 * rules.params.top_k));
        message::pack(&sums, &elected[index], &mut summed);
    }
    link.reduce(&mut summed, PairX8::plus)?;

    let (mut summed, mut global, mut results) = (&summed[..], Histogram::default(), Vec::new());
    for ((leaf, histogram), features) in leaves.into_iter().zip(elected) {
        global.set_sums(
            message::unpack(&mut summed, &features, rules, layers),
            layers,
        )?;
        let result = search_histogram(&leaf, &mut global, &local.rows.partition.pool);
        results.push(local.store(&leaf, histogram, result));
    }
    Ok(results)
}

/// The sums over this worker's rows of a leaf.
fn own_stats(local: &CpuTree<'_>, leaf: usize) -> LeafStats {
    let (partition, gradients) = (&local.rows.partition, &local.rows.gradients);
    let sums = partition.rows(leaf).map(|rows| gradients.total(rows));
    LeafStats::new(sums.sum(), partition.count(leaf))
}

/// Each feature's best split on this worker's rows, best first.
fn best_local_splits(
    local: &CpuTree<'_>,
    workers: usize,
    query: &LeafQuery<'_>,
    histogram: &mut Histogram,
) -> Vec<Split> {
    let (features, mut settings) = (&query.rules.features, query.rules.settings.clone());
    settings.min_rows = (settings.min_rows / workers as f64).floor();
    settings.min_hessian /= workers as f64;
    settings.min_gain /= workers as f64;
    let mut own = query.clone();
    (own.stats, own.neighbourhood) = (own_stats(local, query.leaf), None);
    let mut leaf = LeafSearch::new(own, &settings, &local.rows.gradients);
    // A search lists every split whose cost may fall.
    let (amount, may_fall) = (0.0, true);
    leaf.costs = Some(vec![Cost { amount, may_fall }; features.len()]);
    let mut result = SearchResult::default();
    for part in histogram.parts.iter_mut().filter(|_| query.needs_search()) {
        part.keeping_features(|part| search_features(&leaf, features, part, &mut result));
    }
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
