//! Grows one tree: take the best leaf, part its rows, sum the smaller child's histogram, subtract
//! it to get the larger's, and search both.

use super::cluster::Cluster;
use super::frontier::Frontier;
use super::gain::{Bounds, Regulariser, Side};
use super::monotone::Monotone;
use super::rules::Rules;
use super::sampling::FeatureSampler;
use super::sapling::{Choices, Sapling};
use super::search::{Findings, search_both};
use super::split::Split;
use super::{costs::Costs, exact, forced::ForcedSplit};
use crate::Result;
use crate::backend::{Backend, Build, Gradients, Histogram, SortedLeaves, Sums};

pub struct Grower<'a> {
    pub rules: &'a Rules,
    pub gradients: &'a Gradients<'a>,
    pub backend: &'a mut Backend,
    pub frontier: &'a mut Frontier,
    pub sampler: &'a mut FeatureSampler,
    pub costs: Option<&'a mut Costs>,
    /// Set under the `exact` tree method, which sums no histograms.
    pub sorted: Option<&'a mut SortedLeaves>,
    pub cluster: Option<&'a mut Cluster>,
    /// Names the features that this machine searches.
    pub outline: Histogram,
    pub tree: Sapling,
}

/// A leaf's histogram, and what was found in it.
type Searched = (usize, Histogram, Findings);

impl Grower<'_> {
    pub fn grow(&mut self) -> Result<()> {
        self.frontier.truncate(0);
        if self.can_split(0) {
            self.search_from_rows(0, &mut self.outline.outline())?;
        }
        let mut forced = self.rules.forced.iter();
        while self.splits_left() > 0 {
            let next = forced
                .next()
                .map_or(Ok(None), |forced| self.force(forced))?;
            if next.is_none() {
                // Later forced splits name leaves that the failed one would have made.
                forced = [].iter();
            }
            let Some((leaf, split, histogram)) = next.or_else(|| self.take_best()) else {
                break;
            };
            let (right, disturbed) = self.split(leaf, split)?;
            self.search_children(leaf, right, histogram)?;
            for leaf in disturbed {
                self.search_again(leaf)?;
            }
            if self.costs.is_none()
                && !self
                    .tree
                    .monotone
                    .as_ref()
                    .is_some_and(Monotone::revisits_leaves)
            {
                self.frontier.truncate(self.splits_left());
            }
        }
        Ok(())
    }

    /// Starts the tree again from `root`, with just these splits. The rows must be in leaf 0.
    pub fn regrow(&mut self, root: Sapling, splits: Vec<(usize, Split)>) -> Result<()> {
        self.tree = root;
        splits
            .into_iter()
            .try_for_each(|(leaf, split)| self.split(leaf, split).map(drop))
    }

    fn splits_left(&self) -> usize {
        self.rules.max_leaves - self.tree.leaves.len()
    }

    fn can_split(&self, leaf: usize) -> bool {
        let leaf = &self.tree.leaves[leaf];
        self.splits_left() > 0
            && leaf.depth < self.rules.max_depth
            && leaf.rows as f64 >= 2.0 * self.rules.settings.min_rows
    }

    fn take_best(&mut self) -> Option<(usize, Split, Histogram)> {
        let leaf = self.frontier.best()?;
        self.frontier
            .remove(leaf)
            .map(|(split, histogram)| (leaf, split, histogram))
    }

    /// Makes a split. Returns the new leaf, and the others whose constraints have changed.
    fn split(&mut self, leaf: usize, split: Split) -> Result<(usize, Vec<usize>)> {
        let (rules, right) = (self.rules, self.tree.leaves.len());
        if let Some(costs) = &mut self.costs {
            let refund = costs.pay(split.feature, self.backend.rows(leaf).flatten().copied())?;
            self.reconsider(split.feature, refund);
        }
        let feature = &rules.features[split.feature as usize];
        let disturbed = self
            .tree
            .monotone
            .as_mut()
            .map(|tree| tree.split(leaf, feature, &split));
        let fork = split.cut.fork(rules.bins(split.feature));
        self.backend.split(leaf, split.feature, &fork);
        let left_rows = match self.cluster.as_deref().and_then(Cluster::rows_link) {
            Some(_) if self.gradients.has_unit_hessians() => split.left.hessian() as usize,
            Some(link) => link.sum(self.backend.count(leaf))?,
            None => self.backend.count(leaf),
        };
        let tracks_paths = self.sampler.constrains_interactions();
        self.tree
            .split(rules, leaf, split, fork, left_rows, tracks_paths);
        Ok((right, disturbed.unwrap_or_default()))
    }

    fn search_children(&mut self, left: usize, right: usize, mut parent: Histogram) -> Result<()> {
        let is_left_smaller = self.tree.leaves[left].rows < self.tree.leaves[right].rows;
        let (smaller, larger) = if is_left_smaller {
            (left, right)
        } else {
            (right, left)
        };
        if !self.can_split(larger) {
            self.frontier.recycle(parent);
        } else if parent.has_sums() {
            self.search(smaller, &mut parent, Some(larger))?;
        } else {
            if let Some(sorted) = &mut self.sorted {
                sorted.split([left, right], self.backend.rows(right), self.backend.pool())?;
            }
            self.search_from_rows(smaller, &mut parent)?;
            self.search_from_rows(larger, &mut parent)?;
        }
        Ok(())
    }

    fn search_from_rows(&mut self, leaf: usize, features: &mut Histogram) -> Result<()> {
        if self.sorted.is_none() {
            return self.search(leaf, features, None);
        }
        let choices = self.choices(leaf);
        let search = self.tree.search(self.rules, self.gradients, choices);
        let listed: Vec<_> = features.features().collect();
        if let Some(sorted) = &self.sorted {
            let findings = exact::search(sorted, leaf, &search, &listed, self.backend.pool())?;
            self.record((leaf, features.outline(), findings));
        }
        Ok(())
    }

    /// Sums and searches `leaf`. With a `sibling`, the parent's histogram becomes the sibling's and
    /// is searched too.
    fn search(
        &mut self,
        leaf: usize,
        parent: &mut Histogram,
        sibling: Option<usize>,
    ) -> Result<()> {
        let keeps_sums = self.cluster.is_some() || self.backend.is_worth_keeping(leaf);
        let mut built = match keeps_sums {
            true => self.frontier.blank(),
            false => Histogram::default(),
        };
        // A leaf too small to split still takes its turn at the random draws, as in LightGBM.
        let is_wanted = self.can_split(leaf) || self.rules.draws_thresholds;
        let choices = [Some(leaf), sibling].map(|leaf| leaf.map(|leaf| self.choices(leaf)));
        let search = |choices: Choices| {
            (
                choices.leaf,
                self.tree.search(self.rules, self.gradients, choices),
            )
        };
        let mut leaves = choices.map(|choices| choices.map(search));
        leaves[0].take_if(|_| !is_wanted);
        let totals = &self.tree.leaves[leaf].totals;
        let build = Build {
            leaf,
            totals,
            into: &mut built,
            parent,
            subtract: sibling.is_some(),
            keeps_sums,
        };
        let [own, other] = match &mut self.cluster {
            Some(cluster) => cluster.search(self.backend, self.gradients, build, &leaves)?,
            None => search_both(self.backend, self.gradients, build, &leaves)?,
        };
        self.record((leaf, built, own));
        if let Some(sibling) = sibling {
            self.record((sibling, std::mem::take(parent), other));
        }
        Ok(())
    }

    /// Searches a leaf whose bounds have changed.
    fn search_again(&mut self, leaf: usize) -> Result<()> {
        let Some((_, mut histogram)) = self.frontier.remove(leaf) else {
            return Ok(());
        };
        if !histogram.has_sums() || self.cluster.is_some() {
            return self.search_from_rows(leaf, &mut histogram);
        }
        let choices = self.choices(leaf);
        let search = self.tree.search(self.rules, self.gradients, choices);
        let findings = search.search_all(&mut histogram, self.backend.pool());
        self.record((leaf, histogram, findings));
        Ok(())
    }

    fn choices(&mut self, leaf: usize) -> Choices {
        let state = &self.tree.leaves[leaf];
        Choices {
            leaf,
            has_many_parts: self.outline.parts.len() > self.backend.pool().size(),
            allowed: self.sampler.for_leaf(state.depth, &state.path),
            costs: self
                .costs
                .as_ref()
                .map(|costs| costs.for_leaf(self.backend.rows(leaf))),
        }
    }

    fn record(&mut self, (leaf, histogram, findings): Searched) {
        let state = &mut self.tree.leaves[leaf];
        state.deferred = findings.deferred;
        match findings.best {
            Some(split) => self.frontier.insert(leaf, state.depth, split, histogram),
            None => self.frontier.recycle(histogram),
        }
    }

    /// Offers each leaf its split on a feature that has just become cheaper.
    fn reconsider(&mut self, feature: u32, refund: f64) {
        for (leaf, state) in self
            .tree
            .leaves
            .iter()
            .enumerate()
            .filter(|_| refund != 0.0)
        {
            if let Some(offer) = state.deferred.iter().find(|split| split.feature == feature)
                && let Some((best, histogram)) = self.frontier.remove(leaf)
            {
                let offer = Split {
                    gain: offer.gain + refund,
                    ..offer.clone()
                };
                let best = if offer.beats(Some(&best)) {
                    offer
                } else {
                    best
                };
                self.frontier.insert(leaf, state.depth, best, histogram);
            }
        }
    }

    /// The forced split, unless it gains nothing or breaks a monotone constraint.
    fn force(&mut self, forced: &ForcedSplit) -> Result<Option<(usize, Split, Histogram)>> {
        let &ForcedSplit {
            leaf,
            feature,
            ref cut,
        } = forced;
        let (state, regulariser) = (&self.tree.leaves[leaf], &self.rules.settings.regulariser);
        let fork = cut.fork(self.rules.bins(feature));
        let own = self.backend.left_sums(self.gradients, leaf, feature, &fork);
        let (left, rows) = Cluster::add_up(self.cluster.as_deref(), own)?;
        let sides = [
            Side::padded(left, rows, 1.0),
            Side::padded(state.totals - left, state.rows - rows, 1.0),
        ];
        let bounds = self
            .tree
            .monotone
            .as_ref()
            .map_or(Bounds::OPEN, |tree| tree.bounds(leaf));
        let direction = self.rules.features[feature as usize].direction;
        let gain = regulariser.split_gain(sides, state.output, [bounds; 2], direction)
            - regulariser.gain_at(Side::padded(state.totals, state.rows, 2.0), state.output)
            - self.rules.settings.min_gain;
        let outputs = sides.map(|side| regulariser.bounded_output(side, state.output, bounds));
        Ok((gain > 0.0 && 0 < rows && rows < state.rows).then(|| {
            let histogram = self.frontier.remove(leaf).map(|(_, histogram)| histogram);
            let split = Split {
                feature,
                cut: cut.clone(),
                gain,
                left,
                outputs,
            };
            (
                leaf,
                split,
                histogram.unwrap_or_else(|| self.outline.outline()),
            )
        }))
    }
}

/// The output of a tree that has no split.
pub fn root_output(regulariser: &Regulariser, totals: Sums, rows: usize) -> f64 {
    let unsmoothed = Regulariser {
        smoothing: 0.0,
        ..*regulariser
    };
    if totals.hessian() > 0.0 {
        unsmoothed.output(Side::padded(totals, rows, 0.0), 0.0)
    } else {
        0.0
    }
}
