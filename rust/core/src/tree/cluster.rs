//! Searching for splits together with other workers.
//!
//! - `data`: each worker has some rows, and is sent the sums of the features that it searches.
//! - `feature`: each worker has all rows, and searches some features.
//! - `voting`: each worker has some rows, and only the features that do best on them are summed.
//!
//! Sums are exact, so the first two grow the tree that one machine would.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::rules::Rules;
use super::search::{Cost, Findings, LeafSearch, Settings, search_both};
use super::split::{Cut, Split};
use crate::backend::{Backend, Build, Gradients, Histogram, Step, Sums};
use crate::collective::{Collective, OUT_OF_STEP, combined};
use crate::params::{Params, TreeLearner, TreeMethod};
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, fail};

pub struct Cluster {
    link: Arc<dyn Collective>,
    learner: TreeLearner,
    top_k: usize,
    /// The tree's features, ascending.
    features: Vec<u32>,
    /// Under `data`, names the tree's features, and holds this worker's sums for them.
    outline: Histogram,
    local: Histogram,
}

/// The leaf that is summed, and its sibling.
pub type Pair<'a> = [Option<(usize, LeafSearch<'a>)>; 2];

impl Cluster {
    pub fn new(link: Arc<dyn Collective>, params: &Params) -> Result<Self> {
        Self::check(params)?;
        let (learner, top_k) = (params.tree_learner, params.top_k);
        let (outline, local) = Default::default();
        Ok(Cluster {
            link,
            learner,
            top_k,
            features: Vec::new(),
            outline,
            local,
        })
    }

    pub fn check(params: &Params) -> Result<()> {
        let has_costs = params.cegb_penalty_split > 0.0
            || !params.cegb_penalty_feature_lazy.is_empty()
            || !params.cegb_penalty_feature_coupled.is_empty();
        for (is_used, name) in [
            (has_costs, "the cegb_penalty parameters"),
            (
                params.tree_method != TreeMethod::Hist,
                "a tree_method other than hist",
            ),
            (
                params.extra_trees && params.tree_learner == TreeLearner::Voting,
                "extra_trees with voting",
            ),
        ] {
            ensure!(
                !is_used,
                Parameter,
                "training on several workers does not support {name}"
            );
        }
        Ok(())
    }

    /// The link over which sums of rows must be added, unless every worker has all the rows.
    pub fn rows_link(&self) -> Option<&dyn Collective> {
        (self.learner != TreeLearner::Feature).then_some(&*self.link)
    }

    /// Some of this machine's rows' sums and count, added over all workers.
    pub fn add_up(
        cluster: Option<&Cluster>,
        (mut sums, rows): (Sums, usize),
    ) -> Result<(Sums, usize)> {
        let Some(link) = cluster.and_then(Cluster::rows_link) else {
            return Ok((sums, rows));
        };
        link.reduce(&mut sums.0, |a, b| a + b)?;
        Ok((sums, link.sum(rows)?))
    }

    fn owner(&self, feature: u32) -> usize {
        feature as usize % self.link.size()
    }

    fn owned_by(&self, worker: usize) -> Vec<u32> {
        self.features
            .iter()
            .copied()
            .filter(|&feature| self.owner(feature) == worker)
            .collect()
    }

    /// Like [`Backend::use_features`]. The result names those that this worker keeps sums for.
    pub fn use_features(&mut self, backend: &mut Backend, in_use: &[bool]) -> Histogram {
        self.features = (0..)
            .zip(in_use)
            .filter(|(_, used)| **used)
            .map(|(f, _)| f)
            .collect();
        let is_own =
            |(feature, &used): (u32, &bool)| used && self.owner(feature) == self.link.rank();
        match self.learner {
            TreeLearner::Feature => {
                backend.use_features(&(0..).zip(in_use).map(is_own).collect::<Vec<_>>(), false)
            }
            TreeLearner::Voting => backend.use_features(in_use, false),
            _ => {
                self.outline = backend.use_features(in_use, false);
                backend.outline_of(&self.owned_by(self.link.rank()))
            }
        }
    }

    /// Gives every worker the generators that the features' owners have drawn from.
    pub fn share_generators(&self, rules: &Rules) -> Result<()> {
        if rules.draws_thresholds {
            let own: Vec<u32> = rules
                .generators()
                .map(|s| s.load(Ordering::Relaxed))
                .collect();
            let all = self.link.gather(&own)?;
            ensure!(
                all.iter().all(|states| states.len() == own.len()),
                Data,
                "{OUT_OF_STEP}"
            );
            for (feature, generator) in (0..).zip(rules.generators()) {
                generator.store(
                    all[self.owner(feature)][feature as usize],
                    Ordering::Relaxed,
                );
            }
        }
        Ok(())
    }

    /// Like [`search_both`], over all workers.
    pub fn search(
        &mut self,
        backend: &mut Backend,
        gradients: &Gradients<'_>,
        build: Build<'_>,
        leaves: &Pair<'_>,
    ) -> Result<[Findings; 2]> {
        let found = match self.learner {
            TreeLearner::Voting => return self.vote(backend, gradients, build, leaves),
            TreeLearner::Feature => search_both(backend, gradients, build, leaves)?,
            _ => self.search_own_features(backend, gradients, build, leaves)?,
        };
        let mut message = Vec::new();
        found
            .iter()
            .for_each(|findings| encode(findings.best.as_ref(), &mut message));
        let mut all = [Findings::default(), Findings::default()];
        for message in self.link.gather(&message)? {
            let mut message = message.as_slice();
            for findings in &mut all {
                findings.merge(Findings {
                    best: decode(&mut message)?,
                    deferred: Vec::new(),
                });
            }
        }
        Ok(all)
    }

    fn search_own_features(
        &mut self,
        backend: &mut Backend,
        gradients: &Gradients<'_>,
        build: Build<'_>,
        leaves: &Pair<'_>,
    ) -> Result<[Findings; 2]> {
        let Build {
            leaf,
            totals,
            into,
            parent,
            subtract,
            ..
        } = build;
        // Omitted bins are what remains of the totals, so those must be counted once.
        let totals = if self.link.rank() == 0 {
            totals
        } else {
            &Sums::default()
        };
        let local = Build {
            leaf,
            totals,
            into: &mut self.local,
            parent: &mut self.outline,
            subtract: false,
            keeps_sums: true,
        };
        backend.build(gradients, local, |_, _| ())?;

        let layers = gradients.layers().len();
        let sums = self.local.by_feature(layers);
        let share = |worker| {
            self.owned_by(worker)
                .iter()
                .flat_map(|f| sums[f])
                .copied()
                .collect()
        };
        let shares: Vec<Vec<Step>> = (0..self.link.size()).map(share).collect();
        let incoming = self
            .link
            .scatter(&shares.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let steps = combined(incoming, shares[self.link.rank()].len(), Step::plus)?;
        let owned = backend
            .outline_of(&self.owned_by(self.link.rank()))
            .with_sums(steps, layers);

        into.copy_from(&owned, parent, layers)?;
        if subtract {
            parent.subtract(into, layers);
        }
        Ok(search_each(leaves, [into, parent], backend.pool()))
    }

    fn vote(
        &mut self,
        backend: &mut Backend,
        gradients: &Gradients<'_>,
        build: Build<'_>,
        leaves: &Pair<'_>,
    ) -> Result<[Findings; 2]> {
        let Build {
            leaf,
            into,
            parent,
            subtract,
            ..
        } = build;
        let totals = &backend.total(gradients, leaf);
        backend.build(
            gradients,
            Build {
                leaf,
                totals,
                into,
                parent,
                subtract,
                keeps_sums: true,
            },
            |_, _| (),
        )?;

        let layers = gradients.layers().len();
        let mut histograms = [into, parent];
        let mut ballot = Vec::new();
        for (side, (leaf, histogram)) in leaves.iter().zip(&mut histograms).enumerate() {
            let Some((leaf, search)) = leaf else { continue };
            let choices = self.local_choices(backend, gradients, *leaf, search, histogram);
            ballot.extend(
                choices
                    .into_iter()
                    .map(|(feature, gain)| [side as f64, feature.into(), gain]),
            );
        }
        let votes = self.link.gather(&ballot)?.concat();
        let elected =
            [0.0, 1.0].map(|side| self.elect(votes.iter().filter(|vote| vote[0] == side)));

        let mut steps = Vec::new();
        for (features, histogram) in elected
            .iter()
            .zip(histograms)
            .filter(|(f, _)| !f.is_empty())
        {
            let sums = histogram.by_feature(layers);
            steps.extend(features.iter().flat_map(|feature| sums[feature]));
        }
        self.link.reduce(&mut steps, Step::plus)?;
        let first = backend.outline_of(&elected[0]);
        let second = steps.split_off(first.steps_needed(layers));
        let first = &mut first.with_sums(steps, layers);
        let second = &mut backend.outline_of(&elected[1]).with_sums(second, layers);
        Ok(search_each(leaves, [first, second], backend.pool()))
    }

    /// The `top_k` features on this worker's rows, with their gains.
    fn local_choices(
        &self,
        backend: &Backend,
        gradients: &Gradients<'_>,
        leaf: usize,
        search: &LeafSearch<'_>,
        histogram: &mut Histogram,
    ) -> Vec<(u32, f64)> {
        let (rows, workers) = (backend.count(leaf), self.link.size() as f64);
        let mut settings: Settings = search.settings.clone();
        settings.min_rows = (settings.min_rows / workers).floor();
        settings.min_hessian /= workers;
        settings.min_gain /= workers;
        let mut local = search.on_other_rows(&settings, backend.total(gradients, leaf), rows);
        // Deferring every split is what lists them all.
        local.costs = Some(vec![
            Cost {
                amount: 0.0,
                may_fall: true
            };
            search.features.len()
        ]);
        let mut splits = Vec::new();
        for part in &mut histogram.parts {
            splits.extend(part.keeping_features(|part| local.search(part)).deferred);
        }
        splits.sort_by(|a, b| b.gain.total_cmp(&a.gain).then(a.feature.cmp(&b.feature)));
        splits
            .iter()
            .take(self.top_k)
            .map(|split| (split.feature, split.gain))
            .collect()
    }

    /// The `2 * top_k` features with the most gain over all ballots, ascending.
    fn elect<'a>(&self, votes: impl Iterator<Item = &'a [f64; 3]>) -> Vec<u32> {
        let mut tally = std::collections::BTreeMap::<u32, f64>::new();
        votes.for_each(|&[_, feature, gain]| *tally.entry(feature as u32).or_default() += gain);
        let mut ranked: Vec<_> = tally
            .into_iter()
            .filter(|(f, _)| self.features.binary_search(f).is_ok())
            .collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut elected: Vec<u32> = ranked
            .iter()
            .take(2 * self.top_k)
            .map(|vote| vote.0)
            .collect();
        elected.sort_unstable();
        elected
    }
}

fn search_each(
    leaves: &Pair<'_>,
    histograms: [&mut Histogram; 2],
    pool: &ForkJoinPool,
) -> [Findings; 2] {
    let mut findings = [Findings::default(), Findings::default()];
    for ((leaf, histogram), findings) in leaves.iter().zip(histograms).zip(&mut findings) {
        if let Some((_, search)) = leaf {
            *findings = search.search_all(histogram, pool);
        }
    }
    findings
}

/// A count of the numbers that follow; then the feature, gain, outputs and left sums; then a
/// threshold as its negated direction and its bin, or else the categories.
fn encode(split: Option<&Split>, out: &mut Vec<f64>) {
    let mut numbers = Vec::new();
    if let Some(Split {
        feature,
        cut,
        gain,
        left,
        outputs,
    }) = split
    {
        numbers.extend([f64::from(*feature), *gain, outputs[0], outputs[1]]);
        numbers.extend(bytemuck::cast_slice::<_, f64>(&left.0));
        match cut {
            Cut::Threshold { bin, missing_left } => {
                numbers.extend([if *missing_left { -1.0 } else { -2.0 }, f64::from(*bin)])
            }
            Cut::Categories(bins) => numbers.extend(bins.iter().map(|&bin| f64::from(bin))),
            Cut::Value(_) => unreachable!("workers refuse the exact tree method"),
        }
    }
    out.push(numbers.len() as f64);
    out.extend(numbers);
}

fn decode(message: &mut &[f64]) -> Result<Option<Split>> {
    let len = message
        .split_off_first()
        .map_or(usize::MAX, |&len| len as usize);
    let Some(numbers) = message.split_off(..len) else {
        fail!(Data, "{OUT_OF_STEP}")
    };
    let Some((&[feature, gain, left_output, right_output, ref left @ ..], cut)) =
        numbers.split_first_chunk::<10>()
    else {
        return Ok(None);
    };
    let cut = match *cut {
        [direction @ ..0.0, bin] => Cut::Threshold {
            bin: bin as u32,
            missing_left: direction == -1.0,
        },
        _ => Cut::Categories(cut.iter().map(|&bin| bin as u32).collect()),
    };
    let (left, outputs) = (Sums(bytemuck::cast(*left)), [left_output, right_output]);
    Ok(Some(Split {
        feature: feature as u32,
        cut,
        gain,
        left,
        outputs,
    }))
}
