//! The state that a model carries so that continuing it equals never having stopped.
//!
//! It is a list of sections, each a length and that many words. Files are untrusted and models
//! can be cut, so a state that does not fit is ignored: the fit then goes on with fresh draws.

use super::dart::Ledger;
use super::sampling::{Position, Sampler};
use super::{OUTPUT_BYTES, TreeBooster};
use crate::backend::BinTree;
use crate::random::Random;
use crate::{Result, memory};

const VERSION: u64 = 1;
/// The most copies of a state that exist while it is recorded.
const STATE_COPIES: usize = 8;

struct State<'a> {
    rounds: u64,
    seeds: [u64; 4],
    /// The fields of the sampler's [`Position`].
    position: [u64; 2],
    learner: &'a [u64],
    objective: &'a [u64],
    ledger: &'a [u64],
    /// A round that finds no split is discarded, but uses up bags. Where the bags must be drawn
    /// again, these pairs hold the next round that was kept and the count of bags before it.
    /// The section is left out when it is empty.
    detours: &'a [u64],
}

impl<'a> State<'a> {
    fn words(&self) -> Vec<u64> {
        let sections: [&[u64]; 6] = [
            &[VERSION, self.rounds],
            &self.seeds,
            &self.position,
            self.learner,
            self.objective,
            self.ledger,
        ];
        let detours = Some(self.detours).filter(|pairs| !pairs.is_empty());
        let mut words = Vec::new();
        for section in sections.into_iter().chain(detours) {
            words.push(section.len() as u64);
            words.extend_from_slice(section);
        }
        words
    }

    fn read(mut words: &'a [u64]) -> Option<Self> {
        let mut section = || {
            let len = usize::try_from(*words.split_off_first()?).ok()?;
            words.split_off(..len)
        };
        let &[VERSION, rounds] = section()? else {
            return None;
        };
        Some(Self {
            rounds,
            seeds: section()?.try_into().ok()?,
            position: section()?.try_into().ok()?,
            learner: section()?,
            objective: section()?,
            ledger: section()?,
            detours: section().unwrap_or_default(),
        })
    }
}

impl TreeBooster {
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

    /// Fails unless a round's records for each output, and copies of its state, would fit.
    pub(super) fn expect_memory_for_round(&self) -> Result<()> {
        memory::expect(self.model.trees_per_round(), OUTPUT_BYTES)?;
        memory::expect(
            self.model.resume.last.len(),
            STATE_COPIES * size_of::<u64>(),
        )
    }

    pub(super) fn record_state(&mut self) {
        let rounds = self.model.num_iterations();
        let Position {
            first_round,
            bags_drawn,
        } = self.sampler.position;
        let objective = self.objective.state();
        let objective: Vec<u64> = objective.into_iter().map(f64::to_bits).collect();
        let learner = self.learner_state();
        let has_bags = bags_drawn > 0 || self.sampler.reweights();
        if !has_bags && learner.is_empty() && objective.is_empty() && self.dart.is_none() {
            self.model.resume.last.clear();
            return self.model.resume.keep(rounds, &[]);
        }
        let mut state = State {
            rounds: rounds as u64,
            seeds: self.seeds(),
            position: [first_round, bags_drawn],
            learner: &learner,
            objective: &objective,
            ledger: &[],
            detours: &self.detours(),
        };
        // DART's later rounds rescale these trees, so no ledger fits a model that is cut here.
        self.model.resume.keep(rounds, &state.words());
        let ledger = self.dart.as_ref().map(|dart| write_ledger(dart.ledger()));
        state.ledger = ledger.as_deref().unwrap_or_default();
        self.model.resume.last = state.words();
    }

    fn learner_state(&self) -> Vec<u64> {
        let params = &self.params;
        let shares = [
            params.feature_fraction,
            params.feature_fraction_bylevel,
            params.feature_fraction_bynode,
        ];
        match shares != [1.0; 3] || params.extra_trees || self.learner.has_costs() {
            true => self.learner.state().into_iter().map(u64::from).collect(),
            false => Vec::new(),
        }
    }

    /// The detours so far, with another if bags were drawn since the last state for no new round.
    fn detours(&self) -> Vec<u64> {
        let before = State::read(&self.model.resume.last);
        let Some(before) = before.filter(|_| self.pays_by_bag()) else {
            return Vec::new();
        };
        let rounds = self.model.num_iterations() as u64;
        let bags_drawn = self.sampler.position.bags_drawn;
        if rounds > before.rounds || bags_drawn == before.position[1] {
            return before.detours.to_vec();
        }
        let earlier = before.detours.chunks_exact(2).filter(|at| at[0] < rounds);
        let earlier = earlier.flatten().copied();
        earlier.chain([rounds, bags_drawn]).collect()
    }

    /// Whether what a tree pays for depends on its bag.
    fn pays_by_bag(&self) -> bool {
        !self.params.cegb_penalty_feature_lazy.is_empty() && !self.sampler.reweights()
    }

    /// Takes up the state in the initial model.
    pub(super) fn resume(&mut self) -> Result<()> {
        let words = self.model.resume.last.clone();
        let rounds = self.model.num_iterations();
        let Some(state) = State::read(&words).filter(|state| state.rounds == rounds as u64) else {
            self.model.resume.last.clear();
            if self.pays_by_bag() {
                // The very first round can be a detour.
                self.record_state();
            }
            return Ok(());
        };
        self.take_up(&state)?;
        let mut ledger = read_ledger(state.ledger, rounds);
        if let (Some(ledger), true) = (&mut ledger, state.seeds[3] != self.seeds()[3]) {
            ledger.random = Random::new(self.params.drop_seed);
        }
        self.renew_dart(ledger);
        self.record_state();
        Ok(())
    }

    /// Like [`TreeBooster::truncate`], but the draws of the undone rounds will be made again.
    pub fn rewind(&mut self, rounds: usize) -> Result<()> {
        let rounds = rounds.max(self.given_rounds);
        let words = self.model.resume.kept(rounds).unwrap_or_default().to_vec();
        self.truncate(rounds)?;
        if let Some(state) = State::read(&words) {
            let metadata = match &self.team {
                Some(team) => &team.metadata,
                None => self.train.data().metadata(),
            };
            // The bag in hand belongs to a later round.
            self.sampler = Sampler::new(&self.params, metadata, self.sampler.position);
            self.take_up(&state)?;
            self.record_state();
        }
        Ok(())
    }

    /// Goes on from the state of the model's last round. The next state must then be recorded.
    fn take_up(&mut self, state: &State<'_>) -> Result<()> {
        let position = [state.position[0], self.repay_costs(state)?];
        // If other parameters drew the earlier bags, their count differs, which makes a detour.
        self.model.resume.last = State { position, ..*state }.words();
        self.restore_draws(state);
        Ok(())
    }

    fn restore_draws(&mut self, state: &State<'_>) {
        let (seeds, [first_round, bags_drawn]) = (self.seeds(), state.position);
        let has_same_bags = state.seeds[0] == seeds[0];
        self.sampler.position = Position {
            first_round,
            bags_drawn: if has_same_bags { bags_drawn } else { 0 },
        };
        if state.seeds[1..3] == seeds[1..3] {
            let words: Vec<u32> = state.learner.iter().map(|&word| word as u32).collect();
            self.learner.restore(&words).ok();
        }
        if let Some(reals) = reals(state.objective).filter(|_| !self.keeps_first_gradients()) {
            self.objective.restore(&reals);
        }
    }

    /// Whether every round grows on the first one's gradients, which a resumed fit must find again.
    pub(super) fn keeps_first_gradients(&self) -> bool {
        self.model.average_output && !self.sampler.reweights()
    }

    /// Shows the learner which features the model's trees have paid for, and on which rows, by
    /// drawing their bags again. Gives the count of bags.
    fn repay_costs(&mut self, state: &State<'_>) -> Result<u64> {
        if !self.learner.has_costs() {
            return Ok(0);
        }
        self.learner.clear_used_features();
        let (data, width) = (self.train.data(), self.model.trees_per_round());
        let first_round = state.position[0];
        let sampler_after = |bags_drawn| {
            let position = Position {
                first_round,
                bags_drawn,
            };
            Sampler::new(&self.params, data.metadata(), position)
        };
        let (mut sampler, draws_bags) = (sampler_after(0), self.pays_by_bag());
        let mut detours = state.detours.chunks_exact(2).peekable();
        let skipped = (first_round as usize).saturating_mul(width);
        for (index, tree) in self.model.trees.iter().enumerate().skip(skipped) {
            let (round, place) = (index / width, index % width);
            if let Some(detour) = detours.next_if(|at| at[0] <= round as u64) {
                sampler = sampler_after(detour[1]);
            }
            if draws_bags {
                let gradients = &mut self.gradients;
                sampler.advance(round, place, data.metadata(), gradients, &self.pool)?;
            }
            if let Some(routes) = BinTree::from_tree(tree, data) {
                self.learner.replay(&routes, sampler.paying_rows())?;
            }
        }
        Ok(sampler.position.bags_drawn)
    }
}

fn write_ledger(ledger: &Ledger) -> Vec<u64> {
    let reals = [&ledger.total, &ledger.bound]
        .into_iter()
        .chain(&ledger.weights);
    [ledger.random.state.into()]
        .into_iter()
        .chain(reals.map(|real| real.to_bits()))
        .collect()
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
