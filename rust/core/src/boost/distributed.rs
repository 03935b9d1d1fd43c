//! A round on one of several workers, each of which holds some of the rows.
//!
//! Every worker keeps all the labels and weights, so start scores and bags come out as on one
//! machine with no messages. The few steps that look across rows, such as percentiles and GOSS,
//! collect one value for each row and then run the one-machine code.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::gradients::Gradients;
use super::leaves::{LeafLoss, LeafRows, Partition};
use super::{Sampler, TreeBooster};
use crate::backend::Bag;
use crate::collective::{Collective, OUT_OF_STEP};
use crate::dataset::{Compact, Metadata};
use crate::model::Tree;
use crate::objective::{LogTotals, Objective};
use crate::params::TreeLearner;
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, memory};

fn num_rows(spans: &[Range<usize>]) -> usize {
    spans.iter().map(Range::len).sum()
}

/// Which rows of the whole each worker holds.
struct RowOwners {
    link: Arc<dyn Collective>,
    /// For each worker, in the order of its own rows.
    spans: Vec<Vec<Range<usize>>>,
    num_rows: usize,
}

impl RowOwners {
    fn new(link: Arc<dyn Collective>, own: &[Range<usize>]) -> Result<Self> {
        let ends = Vec::from_iter(own.iter().map(|span| [span.start as u64, span.end as u64]));
        let spans_of =
            |ends: Vec<[u64; 2]>| ends.iter().map(|&[a, b]| a as usize..b as usize).collect();
        let spans: Vec<Vec<Range<usize>>> = link.gather(&ends)?.into_iter().map(spans_of).collect();
        let mut sorted = Vec::from_iter(spans.iter().flatten().filter(|span| !span.is_empty()));
        sorted.sort_by_key(|span| span.start);
        let mut num_rows = 0;
        for span in sorted {
            ensure!(
                span.start == num_rows,
                Data,
                "the workers' rows overlap or leave a gap"
            );
            num_rows = span.end;
        }
        Ok(RowOwners {
            link,
            spans,
            num_rows,
        })
    }

    fn own_spans(&self) -> &[Range<usize>] {
        &self.spans[self.link.rank()]
    }

    /// The numbers that this worker's rows have in the whole.
    fn own_rows(&self) -> impl Iterator<Item = usize> {
        self.own_spans().iter().cloned().flatten()
    }

    /// Puts together columns of one value a row. A worker that has none adds `absent` ones, unless
    /// no worker has any.
    fn gather<T: Pod>(&self, own: &[T], absent: T) -> Result<Vec<T>> {
        let parts = self.link.gather(own)?;
        let parts = || parts.iter().zip(&self.spans);
        let widths = parts().map(|(part, spans)| part.len() / num_rows(spans).max(1));
        let columns = widths.max().unwrap_or(0);
        let mut whole = memory::filled(absent, columns * self.num_rows)?;
        for (part, spans) in parts().filter(|(part, _)| !part.is_empty()) {
            ensure!(
                part.len() == columns * num_rows(spans),
                Data,
                "{OUT_OF_STEP}"
            );
            let mut rest = part.as_slice();
            for column in whole.chunks_mut(self.num_rows) {
                for span in spans {
                    column[span.clone()]
                        .copy_from_slice(rest.split_off(..span.len()).unwrap_or_default());
                }
            }
        }
        Ok(whole)
    }

    fn gather_optional<T: Pod>(&self, own: &Option<Vec<T>>, absent: T) -> Result<Option<Vec<T>>> {
        let whole = self.gather(own.as_deref().unwrap_or_default(), absent)?;
        Ok(Some(whole).filter(|whole| !whole.is_empty()))
    }

    /// This worker's part of a column of the whole.
    fn own_part<'a, T: Copy>(&'a self, column: &'a [T]) -> impl Iterator<Item = T> + 'a {
        self.own_rows().map(|row| column[row])
    }

    fn gather_metadata(&self, own: &Metadata) -> Result<Metadata> {
        // Queries travel as a column that marks the first row of each.
        let mut is_first = Vec::new();
        if let Some([firsts @ .., _]) = own.query_boundaries.as_deref() {
            is_first = memory::zeroed(own.num_rows + 1)?;
            firsts.iter().for_each(|&row| is_first[row as usize] = 1u8);
            is_first.pop();
        }
        let boundaries = |is_first: Vec<u8>| {
            let firsts = (0..self.num_rows as u32).filter(|&row| is_first[row as usize] == 1);
            memory::gathered(firsts.chain([self.num_rows as u32]))
        };
        Ok(Metadata {
            num_rows: self.num_rows,
            label: Compact::new(self.gather(&own.label.doubles()?, 0.0)?)?,
            num_targets: own.num_targets,
            weight: self.gather_optional(&own.weight, 1.0)?,
            init_score: None,
            query_boundaries: (self.gather_optional(&Some(is_first), 0)?.map(boundaries))
                .transpose()?,
            position: self.gather_optional(&own.position, 0)?,
            label_lower_bound: self.gather_optional(&own.label_lower_bound, 0.0)?,
            label_upper_bound: self.gather_optional(&own.label_upper_bound, 0.0)?,
        })
    }
}

/// What one worker keeps of all workers' rows.
pub struct Distributed {
    owners: RowOwners,
    /// Of all rows, as is the objective.
    pub metadata: Metadata,
    pub objective: Objective,
    /// Whether a row's gradient depends on other workers' rows.
    pub needs_all_scores: bool,
    gradients: Gradients,
    /// This worker's part of the sampler's bag.
    pub bag: Option<Bag>,
}

impl Distributed {
    /// [`LeafLoss::adjust`] on every worker's rows, given this worker's loss and rows.
    pub fn adjust_leaves(
        &self,
        local: &LeafLoss,
        tree: &mut Tree,
        rate: f64,
        rows: &impl LeafRows,
        log_totals: &mut LogTotals,
    ) -> Result<Vec<usize>> {
        let scores = self.owners.gather(local.scores, 0.0)?;
        // Rows outside the bag go to one more leaf.
        let no_leaf = tree.num_leaves() as u32;
        let mut leaves = memory::filled(no_leaf, num_rows(self.owners.own_spans()))?;
        for leaf in 0..no_leaf {
            for &row in rows.rows(leaf as usize).flatten() {
                leaves[row as usize] = leaf;
            }
        }
        let leaves = self.owners.gather(&leaves, no_leaf)?;
        ensure!(
            leaves.iter().all(|&leaf| leaf <= no_leaf),
            Data,
            "{OUT_OF_STEP}"
        );
        let rows = Partition::new(&leaves, tree.num_leaves() + 1)?;
        let loss = LeafLoss::new(&self.objective, local.output, &scores, local.pool);
        loss.adjust(tree, rate, &rows, log_totals)
    }

    /// Computes all rows' gradients, and keeps this worker's.
    pub fn compute_gradients(
        &mut self,
        own: &mut Gradients,
        scores: &[f64],
        round: usize,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let scores = self.owners.gather(scores, 0.0)?;
        self.gradients
            .compute(&mut self.objective, &scores, round, pool)?;
        self.keep_own(own, pool)
    }

    fn keep_own(&mut self, own: &mut Gradients, pool: &ForkJoinPool) -> Result<()> {
        self.gradients.store_hessians(pool)?;
        let outputs = (0..own.num_outputs()).map(|output| self.gradients.of(output));
        let gradients = outputs.clone().flat_map(|(g, _)| self.owners.own_part(g));
        let hessians = outputs.flat_map(|(_, h)| self.owners.own_part(h.unwrap_or_default()));
        own.copy(&memory::gathered(gradients)?, &memory::gathered(hessians)?)
    }

    /// Like [`Sampler::advance`], with a sampler of all rows.
    pub fn draw_bag(
        &mut self,
        sampler: &mut Sampler,
        round: usize,
        tree: usize,
        own: &mut Gradients,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let reweights = tree == 0 && sampler.reweights_in(round);
        if reweights {
            own.store_hessians(pool)?;
            let outputs = (0..own.num_outputs()).map(|output| own.of(output));
            let gradients = memory::joined(&Vec::from_iter(outputs.clone().map(|(g, _)| g)))?;
            let hessians = Vec::from_iter(outputs.map(|(_, h)| h.unwrap_or_default()));
            let hessians = memory::joined(&hessians)?;
            self.gradients.copy(
                &self.owners.gather(&gradients, 0.0)?,
                &self.owners.gather(&hessians, 0.0)?,
            )?;
        }
        sampler.advance(round, tree, &self.metadata, &mut self.gradients, pool)?;
        if reweights {
            self.keep_own(own, pool)?;
        }
        self.bag = None;
        if let Some(whole) = sampler.bag() {
            let words = &mut self.bag.insert(Bag::empty(own.num_rows())?).words;
            for (place, row) in self.owners.own_rows().enumerate() {
                words[place / 64] |= u64::from(whole.contains(row)) << (place % 64);
            }
        }
        Ok(())
    }
}

impl TreeBooster {
    /// Makes this one of several workers. It holds the `rows` of the whole, in that order, or with
    /// `tree_learner=feature` all of them. Every worker calls this before its first round.
    pub fn join(&mut self, link: Arc<dyn Collective>, rows: &[Range<usize>]) -> Result<()> {
        let params = self.params.clone();
        self.is_worker = true;
        if params.tree_learner == TreeLearner::Feature {
            return self.learner.join(link);
        }
        ensure!(
            !params.linear_tree,
            Parameter,
            "on several workers, linear_tree needs tree_learner=feature"
        );
        ensure!(
            params.conventions().allows_workers,
            Parameter,
            "XGBoost's parameters cannot be used on several workers"
        );
        let mut data = self.train_scores.data().clone();
        let held = num_rows(rows);
        ensure!(
            held == data.num_rows(),
            Data,
            "a worker has {} rows, not {held}",
            data.num_rows()
        );
        let owners = RowOwners::new(Arc::clone(&link), rows)?;
        let metadata = owners.gather_metadata(data.metadata())?;
        if let (Some(weights), None) = (&metadata.weight, &data.metadata().weight) {
            data.unshared_metadata()?.weight = Some(memory::gathered(owners.own_part(weights))?);
            self.objective = self.objective_for(&params, &data)?;
        }
        let mut objective = Objective::new(&params, &metadata)?;
        self.objective.start_as(&objective);
        let needs_all_scores =
            params.is_unbalance || metadata.position.is_some() || objective.needs_all_rows();
        objective.restore(&self.objective.state());
        self.sampler = Sampler::new(&params, &metadata, self.sampler.position);
        self.learner.join(link)?;
        let gradients = Gradients::new(metadata.num_rows, self.model.trees_per_iteration)?;
        self.distributed = Some(Distributed {
            owners,
            metadata,
            objective,
            needs_all_scores,
            gradients,
            bag: None,
        });
        // Joining has reseeded the learner.
        self.resume()
    }
}
