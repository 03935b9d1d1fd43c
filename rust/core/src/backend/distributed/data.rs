//! The `data` learner. Each worker builds histograms of its own rows, and adds up all workers' for
//! the features that it searches.

use std::ops::Add;

use super::WorkerTree;
use super::message::{FeatureSums, take_sums};
use crate::Result;
use crate::backend::cpu::BuildJob;
use crate::backend::cpu::histogram::{Build, Histogram, PairX8};
use crate::collective::combined;
use crate::tree::{GradientPair, LeafQuery, LeafSplit, SearchResult, SplitResults};

impl WorkerTree<'_> {
    /// Splits the leaves, and searches their children on this worker's features.
    pub(super) fn split_own_rows(&mut self, splits: Vec<LeafSplit<'_>>) -> Result<SplitResults> {
        let mut results = self.local.partition_rows(&splits)?;
        let built = Vec::from_iter(splits.iter().map(|split| self.children_to_build(split)));
        let summed = self.sum_histograms(&built.concat(), &mut results.left_rows)?;
        let built = Vec::from_iter(
            built
                .iter()
                .map(|sides| Vec::from_iter(sides.iter().map(|child| child.leaf))),
        );
        let mut summed = summed.as_slice();
        for ((split, built), &left_rows) in splits.into_iter().zip(built).zip(&results.left_rows) {
            let own = &self.owned[self.link.rank()];
            let take = |leaf| (leaf, take_sums(&mut summed, own, &self.local));
            let sums = Vec::from_iter(built.into_iter().map(take));
            self.note_sums(split.leaf, false);
            for job in self.local.jobs_for_children(split, left_rows)? {
                let own = sums.iter().find(|(leaf, _)| *leaf == job.leaf.query.leaf);
                self.search(job, own.unwrap_or(&sums[0]), &mut results.children)?;
            }
        }
        Ok(results)
    }

    /// Searches leaves on this worker's features.
    pub(super) fn search_own_features(
        &mut self,
        leaves: Vec<LeafQuery<'_>>,
    ) -> Result<Vec<SearchResult>> {
        let summed = self.sum_histograms(&Vec::from_iter(&leaves), &mut [])?;
        let (mut summed, mut results) = (summed.as_slice(), Vec::new());
        for query in leaves {
            let sums = take_sums(&mut summed, &self.owned[self.link.rank()], &self.local);
            let (leaf, job) = (query.leaf, self.local.job(query.leaf, query));
            self.search(job, &(leaf, sums), &mut results)?;
        }
        Ok(results)
    }

    pub(super) fn note_sums(&mut self, leaf: usize, has_sums: bool) {
        self.has_sums
            .resize(self.has_sums.len().max(leaf + 1), false);
        self.has_sums[leaf] = has_sums;
    }

    /// One child if subtraction can give the other's histogram. It is the one with less hessian,
    /// since counting their rows first would take an exchange of its own.
    fn children_to_build<'s, 'q>(&self, split: &'s LeafSplit<'q>) -> Vec<&'s LeafQuery<'q>> {
        let Some([left, right]) = &split.children else {
            return Vec::new();
        };
        match self.has_sums.get(split.leaf) {
            Some(true) if left.stats.sums.hessian() < right.stats.sums.hessian() => vec![left],
            Some(true) => vec![right],
            _ => vec![left, right],
        }
    }

    /// In one exchange, adds up all workers' `counts`, and their histograms of these leaves for
    /// this worker's features.
    fn sum_histograms(
        &mut self,
        leaves: &[&LeafQuery<'_>],
        counts: &mut [usize],
    ) -> Result<Vec<PairX8>> {
        let (local, link) = (&mut self.local, self.link);
        let layers = local.gradients.layers().len();
        let mut features = local.cpu.builder.all_features().without_sums();
        let messages = if self.searches_all { 1 } else { link.size() };
        let (mut built, mut outgoing) = (Histogram::default(), vec![Vec::new(); messages]);
        for query in leaves {
            // Omitted bins are what remains of the totals, so only one worker may count those.
            let totals = (link.rank() == 0).then_some(query.stats.sums);
            let rows = local.cpu.partition.rows(query.leaf);
            let build = Build::new(rows, &local.gradients, totals.unwrap_or_default());
            (local.cpu.builder).build(&build, &mut built, &mut features, |_, _| ())?;
            let sums = built.by_feature(layers);
            for (owned, out) in self.owned.iter().zip(&mut outgoing) {
                (owned.iter()).for_each(|feature| out.extend_from_slice(sums[feature]));
            }
        }
        for &count in &*counts {
            let mut cell = PairX8::default();
            cell.set(0, GradientPair::new(0.0, count as f64));
            outgoing.iter_mut().for_each(|out| out.push(cell));
        }
        let outgoing = Vec::from_iter(outgoing.iter().map(Vec::as_slice).cycle().take(link.size()));
        let len = outgoing[link.rank()].len();
        let mut summed = combined(link.scatter(&outgoing)?, len, PairX8::add)?;
        for (cell, count) in summed.drain(len - counts.len()..).zip(counts) {
            *count = cell.get(0).hessian as usize;
        }
        Ok(summed)
    }

    /// Searches a job's leaves, given one of them and its sums.
    fn search(
        &mut self,
        mut job: BuildJob<'_>,
        (leaf, sums): &(usize, FeatureSums<'_>),
        results: &mut Vec<SearchResult>,
    ) -> Result<()> {
        let layers = self.local.gradients.layers().len();
        let mut built = self.local.cpu.histograms.blank(true);
        built.set_sums(job.parent.features(), sums, layers)?;
        if job.sibling.is_some() {
            job.parent.subtract(&built, layers);
        }
        if *leaf != job.leaf.query.leaf {
            std::mem::swap(&mut built, &mut job.parent);
        }
        let sibling = job.sibling.map(|sibling| (sibling, job.parent));
        for (leaf, mut histogram) in [(job.leaf, built)].into_iter().chain(sibling) {
            let result = self.local.search(&leaf, &mut histogram);
            results.push(self.local.store(&leaf.query, histogram, result));
            self.note_sums(leaf.query.leaf, true);
        }
        Ok(())
    }
}
