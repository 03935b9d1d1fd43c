//! The state that a model carries so that continuing it equals never having stopped.
//!
//! It is a list of sections, each a length and that many words. Files are untrusted and models
//! can be cut, so a state that does not fit is ignored: the fit then goes on with fresh draws.

use super::Booster;
use super::dart::{Dart, Ledger};
use super::sampling::{Position, Sampler};
use crate::Result;
use crate::random::Random;
use crate::tree::BinTree;

const VERSION: u64 = 1;

impl Booster {
    /// Each part of the state belongs to the seeds that it grew from.
    fn seeds(&self) -> [u64; 4] {
        let params = &self.params;
        let learner = [params.feature_fraction_seed, params.extra_seed];
        [
            params.bagging_seed,
            learner[0],
            learner[1],
            params.drop_seed,
        ]
        .map(|seed| u64::from(seed as u32))
    }

    pub(super) fn record_state(&mut self) {
        let Position {
            first_round,
            bags_drawn,
        } = self.sampler.position;
        let (params, objective) = (&self.params, self.objective.state());
        let shares = [
            params.feature_fraction,
            params.feature_fraction_bylevel,
            params.feature_fraction_bynode,
        ];
        let has_state = shares != [1.0; 3] || params.extra_trees || self.learner.remembers_trees();
        let learner = if has_state {
            self.learner.state()
        } else {
            Vec::new()
        };
        let (seeds, rounds) = (self.seeds(), self.model.num_iterations() as u64);
        let words = &mut self.model.resume;
        words.clear();
        if bags_drawn == 0 && learner.is_empty() && objective.is_empty() && self.dart.is_none() {
            return;
        }
        let mut section = |content: &mut dyn Iterator<Item = u64>| {
            let start = words.len();
            words.push(0);
            words.extend(content);
            words[start] = (words.len() - start - 1) as u64;
        };
        section(&mut [VERSION, rounds].into_iter());
        section(&mut seeds.into_iter());
        section(&mut [first_round, bags_drawn].into_iter());
        section(&mut learner.into_iter().map(u64::from));
        section(&mut objective.into_iter().map(f64::to_bits));
        let ledger = self.dart.as_ref().map(Dart::ledger);
        section(&mut ledger.into_iter().flat_map(|ledger| {
            let reals = [&ledger.total, &ledger.bound]
                .into_iter()
                .chain(&ledger.weights);
            [ledger.random.state.into()]
                .into_iter()
                .chain(reals.map(|real| real.to_bits()))
        }));
    }

    /// Takes up the state in the initial model.
    pub(super) fn resume(&mut self) -> Result<()> {
        let words = std::mem::take(&mut self.model.resume);
        let rounds = self.model.num_iterations();
        let Some([header, seeds, position, learner, objective, ledger]) = sections(&words) else {
            return Ok(());
        };
        let own_seeds = self.seeds();
        if header != [VERSION, rounds as u64] || seeds.len() != own_seeds.len() {
            return Ok(());
        }
        if let &[first_round, bags_drawn] = position {
            let bags_drawn = if seeds[0] == own_seeds[0] {
                bags_drawn
            } else {
                0
            };
            self.sampler.position = Position {
                first_round,
                bags_drawn,
            };
        }
        if seeds[1..3] == own_seeds[1..3] {
            let state: Vec<u32> = learner.iter().map(|&word| word as u32).collect();
            self.learner.restore(&state).ok();
        }
        if let Some(state) = reals(objective) {
            self.objective.restore(&state);
        }
        // Trees that the bins cannot run cannot be dropped either.
        let foreign_rounds = self
            .train
            .foreign_trees()
            .div_ceil(self.model.trees_per_round());
        let ledger =
            read_ledger(ledger, rounds).filter(|saved| saved.first_round >= foreign_rounds);
        if let (Some(dart), Some(mut ledger)) = (&mut self.dart, ledger) {
            if seeds[3] != own_seeds[3] {
                ledger.random = Random::new(self.params.drop_seed);
            }
            *dart = Dart::new(&self.params, &self.model, Some(ledger));
        }
        self.record_state();
        if self.learner.remembers_trees() {
            self.repay_costs()?;
        }
        Ok(())
    }

    /// Shows the learner which features the earlier trees have already paid for, and on which
    /// rows. Bags that followed the gradients are gone, so they count as holding every row.
    fn repay_costs(&mut self) -> Result<()> {
        let (data, width) = (self.train.data(), self.model.trees_per_round());
        let start = Position {
            bags_drawn: 0,
            ..self.sampler.position
        };
        let mut sampler = Sampler::new(&self.params, data.metadata(), start);
        let skipped = (start.first_round as usize).saturating_mul(width);
        for (index, tree) in self.model.trees.iter().enumerate().skip(skipped) {
            if !sampler.reweights() {
                let (round, place) = (index / width, index % width);
                sampler.advance(
                    round,
                    place,
                    data.metadata(),
                    &mut self.gradients,
                    &self.crew,
                )?;
            }
            if let Some(routes) = BinTree::from_tree(tree, data) {
                self.learner.replay(&routes, sampler.bag())?;
            }
        }
        Ok(())
    }
}

fn sections<const N: usize>(mut words: &[u64]) -> Option<[&[u64]; N]> {
    let mut sections = [&words[..0]; N];
    for section in &mut sections {
        let len = usize::try_from(*words.split_off_first()?).ok()?;
        *section = words.split_off(..len)?;
    }
    Some(sections)
}

fn reals(words: &[u64]) -> Option<Vec<f64>> {
    let real = |&word: &u64| Some(f64::from_bits(word)).filter(|real| real.is_finite());
    words.iter().map(real).collect()
}

fn read_ledger(words: &[u64], rounds: usize) -> Option<Ledger> {
    let (&state, words) = words.split_first()?;
    let reals = reals(words)?;
    let (&[total, bound], weights) = reals.split_first_chunk()?;
    Some(Ledger {
        random: Random {
            state: state as u32,
        },
        first_round: rounds.checked_sub(weights.len())?,
        weights: weights.to_vec(),
        total,
        bound: bound.abs(),
    })
}
