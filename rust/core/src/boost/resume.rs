//! The state that a model carries so that continuing it equals never having stopped.
//!
//! It is a list of sections, each a length and that many words. Files are untrusted and models
//! can be cut, so a state that does not fit is ignored: the fit then goes on with fresh draws.

use super::dart::DartState;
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
    dart: &'a [u64],
    /// A round that finds no split is discarded, but uses up bags. To draw the kept rounds' bags
    /// again, CEGB needs these pairs: the next round that was kept, and the count of bags before
    /// it. The section is left out when it is empty.
    skipped_bags: &'a [u64],
}

impl<'a> State<'a> {
    fn words(&self) -> Vec<u64> {
        let sections: [&[u64]; 6] = [
            &[VERSION, self.rounds],
            &self.seeds,
            &self.position,
            self.learner,
            self.objective,
            self.dart,
        ];
        let skipped_bags = Some(self.skipped_bags).filter(|pairs| !pairs.is_empty());
        let mut words = Vec::new();
        for section in sections.into_iter().chain(skipped_bags) {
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
            dart: section()?,
            skipped_bags: section().unwrap_or_default(),
        })
    }
}

impl TreeBooster {
    /// A part of the state is reused only if its seed is still the same.
    fn seeds(&self) -> [u64; 4] {
        let params = &self.params;
        let (features, extra) = (params.feature_fraction_seed, params.extra_seed);
        [params.bagging_seed, features, extra, params.drop_seed].map(|seed| u64::from(seed as u32))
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
        let position = self.sampler.position;
        let objective = self.objective.state();
        let objective: Vec<u64> = objective.into_iter().map(f64::to_bits).collect();
        let learner = self.learner_state();
        let has_bags = position.bags_drawn > 0 || self.sampler.reweights();
        if !has_bags && learner.is_empty() && objective.is_empty() && self.dart.is_none() {
            self.model.resume.last.clear();
            return self.model.resume.keep(rounds, &[]);
        }
        let mut state = State {
            rounds: rounds as u64,
            seeds: self.seeds(),
            position: [position.first_round, position.bags_drawn],
            learner: &learner,
            objective: &objective,
            dart: &[],
            skipped_bags: &self.skipped_bags(),
        };
        // DART's later rounds rescale these trees, so a model that is cut here has no DART state.
        self.model.resume.keep(rounds, &state.words());
        let dart = self.dart.as_ref().map(|dart| dart_words(dart.state()));
        state.dart = dart.as_deref().unwrap_or_default();
        self.model.resume.last = state.words();
    }

    fn learner_state(&self) -> Vec<u64> {
        let params = &self.params;
        let shares = [
            params.feature_fraction,
            params.feature_fraction_bylevel,
            params.feature_fraction_bynode,
        ];
        let draws = shares != [1.0; 3] || params.extra_trees || params.draws_from_tree_seed();
        match draws || self.learner.has_costs() {
            true => self.learner.state().into_iter().map(u64::from).collect(),
            false => Vec::new(),
        }
    }

    /// The pairs recorded so far, and another if the last round drew bags but was discarded.
    fn skipped_bags(&self) -> Vec<u64> {
        let before = State::read(&self.model.resume.last);
        let Some(before) = before.filter(|_| self.cegb_needs_bags()) else {
            return Vec::new();
        };
        let rounds = self.model.num_iterations() as u64;
        let bags_drawn = self.sampler.position.bags_drawn;
        if rounds > before.rounds || bags_drawn == before.position[1] {
            return before.skipped_bags.to_vec();
        }
        let earlier = before
            .skipped_bags
            .chunks_exact(2)
            .filter(|at| at[0] < rounds);
        let earlier = earlier.flatten().copied();
        earlier.chain([rounds, bags_drawn]).collect()
    }

    /// Whether CEGB's lazy costs, which go by row, depend on each tree's bag.
    fn cegb_needs_bags(&self) -> bool {
        !self.params.cegb_penalty_feature_lazy.is_empty() && !self.sampler.reweights()
    }

    /// Restores the state that the initial model holds.
    pub(super) fn resume(&mut self) -> Result<()> {
        let words = self.model.resume.last.clone();
        let rounds = self.model.num_iterations();
        let Some(state) = State::read(&words).filter(|state| state.rounds == rounds as u64) else {
            self.model.resume.last.clear();
            if self.cegb_needs_bags() {
                // The very first round may be discarded, and its bags must then be counted.
                self.record_state();
            }
            return Ok(());
        };
        self.restore_state(&state)?;
        let mut dart = read_dart(state.dart, rounds);
        if let (Some(dart), true) = (&mut dart, state.seeds[3] != self.seeds()[3]) {
            dart.random = Random::new(self.params.drop_seed);
        }
        self.restart_dart(dart);
        self.record_state();
        Ok(())
    }

    /// Like [`TreeBooster::truncate`], but the draws of the undone rounds will be made again.
    pub fn rewind(&mut self, rounds: usize) -> Result<()> {
        let rounds = rounds.max(self.initial_rounds);
        let words = self.model.resume.kept(rounds).unwrap_or_default().to_vec();
        self.truncate(rounds)?;
        if let Some(state) = State::read(&words) {
            // The current bag belongs to a later round.
            let labels = self.train_scores.data().metadata();
            self.sampler = Sampler::new(&self.params, labels, self.sampler.position);
            self.restore_state(&state)?;
            self.record_state();
        }
        Ok(())
    }

    /// Goes on from the state of the model's last round. The next state must then be recorded.
    fn restore_state(&mut self, state: &State<'_>) -> Result<()> {
        let position = [state.position[0], self.replay_for_cegb(state)?];
        // If other parameters drew the earlier bags, their count differs, which is recorded as a skip.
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
        if let Some(floats) = floats(state.objective).filter(|_| !self.reuses_gradients()) {
            self.objective.restore(&floats);
        }
    }

    /// Replays the model's trees on their bags, so that CEGB knows which features and rows have
    /// been paid for. Gives the count of bags.
    fn replay_for_cegb(&mut self, state: &State<'_>) -> Result<u64> {
        if !self.learner.has_costs() {
            return Ok(0);
        }
        self.learner.clear_used_features();
        let (data, width) = (self.train_scores.data(), self.model.trees_per_round());
        let first_round = state.position[0];
        let sampler_after = |bags_drawn| {
            let position = Position {
                first_round,
                bags_drawn,
            };
            Sampler::new(&self.params, data.metadata(), position)
        };
        let (mut sampler, draws_bags) = (sampler_after(0), self.cegb_needs_bags());
        let mut skipped_bags = state.skipped_bags.chunks_exact(2).peekable();
        let skipped = (first_round as usize).saturating_mul(width);
        for (index, tree) in self.model.trees.iter().enumerate().skip(skipped) {
            let (round, place) = (index / width, index % width);
            if let Some(skip) = skipped_bags.next_if(|at| at[0] <= round as u64) {
                sampler = sampler_after(skip[1]);
            }
            if draws_bags {
                let gradients = &mut self.gradients;
                sampler.advance(round, place, data.metadata(), gradients, &self.pool)?;
            }
            if let Some(bin_tree) = BinTree::from_tree(tree, data) {
                self.learner.replay(&bin_tree, sampler.cegb_rows())?;
            }
        }
        Ok(sampler.position.bags_drawn)
    }
}

fn dart_words(dart: &DartState) -> Vec<u64> {
    let (total, bound) = (dart.total.to_bits(), dart.bound.to_bits());
    let mut words = vec![dart.random.state.into(), total, bound];
    words.extend(dart.weights.iter().map(|weight| weight.to_bits()));
    words
}

fn floats(words: &[u64]) -> Option<Vec<f64>> {
    let float = |&word: &u64| Some(f64::from_bits(word)).filter(|float| float.is_finite());
    words.iter().map(float).collect()
}

fn read_dart(words: &[u64], rounds: usize) -> Option<DartState> {
    let (&state, words) = words.split_first()?;
    let floats = floats(words)?;
    let (&[total, bound], weights) = floats.split_first_chunk()?;
    Some(DartState {
        random: Random {
            state: state as u32,
        },
        first_round: rounds.checked_sub(weights.len())?,
        weights: weights.to_vec(),
        total,
        bound: bound.abs(),
    })
}
