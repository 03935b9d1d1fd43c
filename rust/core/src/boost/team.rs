//! A round on one of several workers, each of which holds some of the rows.
//!
//! Every worker keeps all the labels and weights, so start scores and bags come out as on one
//! machine with no messages. The few steps that look across rows, such as percentiles and GOSS,
//! collect one value for each row and then run the one-machine code.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::gradients::Gradients;
use super::leaves::LeafRows;
use super::{Sampler, TreeBooster};
use crate::backend::Bag;
use crate::collective::{Collective, OUT_OF_STEP};
use crate::dataset::{Compact, Metadata};
use crate::objective::Objective;
use crate::params::TreeLearner;
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, memory};

/// Which rows of the whole each worker holds.
struct Shares {
    link: Arc<dyn Collective>,
    /// For each worker, in the order of its own rows.
    spans: Vec<Vec<Range<usize>>>,
    num_rows: usize,
}

impl Shares {
    fn new(link: Arc<dyn Collective>, own: &[Range<usize>]) -> Result<Self> {
        let ends: Vec<[u64; 2]> = own
            .iter()
            .map(|span| [span.start as u64, span.end as u64])
            .collect();
        let spans_of =
            |ends: Vec<[u64; 2]>| ends.iter().map(|&[a, b]| a as usize..b as usize).collect();
        let spans: Vec<Vec<Range<usize>>> = link.gather(&ends)?.into_iter().map(spans_of).collect();
        let mut sorted: Vec<_> = spans
            .iter()
            .flatten()
            .filter(|span| !span.is_empty())
            .collect();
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
        Ok(Shares {
            link,
            spans,
            num_rows,
        })
    }

    fn own_spans(&self) -> &[Range<usize>] {
        &self.spans[self.link.rank()]
    }

    /// Puts together columns of one value a row. A worker that has none adds `absent` ones, unless
    /// no worker has any.
    fn whole<T: Pod>(&self, own: &[T], absent: T) -> Result<Vec<T>> {
        let rows = |spans: &Vec<Range<usize>>| spans.iter().map(Range::len).sum::<usize>();
        let parts = self.link.gather(own)?;
        let columns = parts
            .iter()
            .zip(&self.spans)
            .map(|(part, spans)| part.len() / rows(spans).max(1))
            .max()
            .unwrap_or(0);
        let mut whole = memory::filled(absent, columns * self.num_rows)?;
        for (part, spans) in parts
            .iter()
            .zip(&self.spans)
            .filter(|(part, _)| !part.is_empty())
        {
            ensure!(part.len() == columns * rows(spans), Data, "{OUT_OF_STEP}");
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

    fn optional<T: Pod>(&self, own: &Option<Vec<T>>, absent: T) -> Result<Option<Vec<T>>> {
        let whole = self.whole(own.as_deref().unwrap_or_default(), absent)?;
        Ok(Some(whole).filter(|whole| !whole.is_empty()))
    }

    /// This worker's part of a column of the whole.
    fn own<'a, T: Copy>(&'a self, column: &'a [T]) -> impl Iterator<Item = T> + 'a {
        self.own_spans()
            .iter()
            .flat_map(|span| &column[span.clone()])
            .copied()
    }

    fn metadata(&self, own: &Metadata) -> Result<Metadata> {
        let starts_query = own
            .query_boundaries
            .as_ref()
            .map(|boundaries| -> Result<_> {
                let mut starts = memory::zeroed::<u8>(own.num_rows + 1)?;
                boundaries.iter().for_each(|&row| starts[row as usize] = 1);
                starts.truncate(own.num_rows);
                Ok(starts)
            });
        let boundaries = |starts: Vec<u8>| {
            let firsts = (0..)
                .zip(starts)
                .filter(|&(_, starts)| starts == 1)
                .map(|(row, _)| row);
            memory::gathered(firsts.chain([self.num_rows as u32]))
        };
        Ok(Metadata {
            num_rows: self.num_rows,
            label: Compact::new(self.whole(&own.label.doubles()?, 0.0)?)?,
            num_targets: own.num_targets,
            weight: self.optional(&own.weight, 1.0)?,
            init_score: None,
            query_boundaries: self
                .optional(&starts_query.transpose()?, 0)?
                .map(boundaries)
                .transpose()?,
            position: self.optional(&own.position, 0)?,
            label_lower_bound: self.optional(&own.label_lower_bound, 0.0)?,
            label_upper_bound: self.optional(&own.label_upper_bound, 0.0)?,
        })
    }
}

pub struct Team {
    shares: Shares,
    /// Of all rows, as is the objective.
    pub metadata: Metadata,
    pub objective: Objective,
    /// Whether a row's gradient depends on other workers' rows.
    pub needs_all_scores: bool,
    gradients: Gradients,
    pub bag: Option<Bag>,
}

/// Every worker's rows in each leaf.
pub struct PooledRows(Vec<Vec<u32>>);

impl LeafRows for PooledRows {
    fn rows(&self, leaf: usize) -> impl Iterator<Item = &[u32]> {
        std::iter::once(self.0[leaf].as_slice())
    }
}

impl Team {
    pub fn all_scores(&self, own: &[f64]) -> Result<Vec<f64>> {
        self.shares.whole(own, 0.0)
    }

    pub fn pool_rows(&self, own: &impl LeafRows, num_leaves: usize) -> Result<PooledRows> {
        let own_rows = self.shares.own_spans().iter().map(Range::len).sum();
        let mut leaves = memory::filled(u32::MAX, own_rows)?;
        for leaf in 0..num_leaves {
            own.rows(leaf)
                .flatten()
                .for_each(|&row| leaves[row as usize] = leaf as u32);
        }
        let mut pooled = vec![Vec::new(); num_leaves];
        for (row, leaf) in (0..).zip(self.shares.whole(&leaves, u32::MAX)?) {
            if let Some(rows) = pooled.get_mut(leaf as usize) {
                memory::push(rows, row)?;
            }
        }
        Ok(PooledRows(pooled))
    }

    /// Computes all rows' gradients, and keeps this worker's.
    pub fn compute(
        &mut self,
        own: &mut Gradients,
        scores: &[f64],
        round: usize,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let scores = self.all_scores(scores)?;
        self.gradients
            .compute(&mut self.objective, &scores, round, pool)?;
        self.keep_own(own, pool)
    }

    fn keep_own(&mut self, own: &mut Gradients, pool: &ForkJoinPool) -> Result<()> {
        self.gradients.store_hessians(pool)?;
        let outputs = (0..own.num_outputs()).map(|output| self.gradients.of(output));
        let gradients = outputs.clone().flat_map(|(g, _)| self.shares.own(g));
        let hessians = outputs.flat_map(|(_, h)| self.shares.own(h.unwrap_or_default()));
        own.copy(&memory::gathered(gradients)?, &memory::gathered(hessians)?)
    }

    /// Like [`Sampler::advance`], with a sampler of all rows.
    pub fn sample(
        &mut self,
        sampler: &mut Sampler,
        (round, tree): (usize, usize),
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
                &self.shares.whole(&gradients, 0.0)?,
                &self.shares.whole(&hessians, 0.0)?,
            )?;
        }
        sampler.advance(round, tree, &self.metadata, &mut self.gradients, pool)?;
        if reweights {
            self.keep_own(own, pool)?;
        }
        self.bag = None;
        if let Some(whole) = sampler.bag() {
            let words = &mut self.bag.insert(Bag::empty(own.num_rows())?).words;
            for (place, row) in self
                .shares
                .own_spans()
                .iter()
                .cloned()
                .flatten()
                .enumerate()
            {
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
        let mut data = self.train.data().clone();
        let held: usize = rows.iter().map(Range::len).sum();
        ensure!(
            held == data.num_rows(),
            Data,
            "a worker has {} rows, not {held}",
            data.num_rows()
        );
        let shares = Shares::new(Arc::clone(&link), rows)?;
        let metadata = shares.metadata(data.metadata())?;
        if let (Some(weights), None) = (&metadata.weight, &data.metadata().weight) {
            data.unshared_metadata()?.weight = Some(memory::gathered(shares.own(weights))?);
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
        self.team = Some(Team {
            shares,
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
