//! Boosting with dropout: a round leaves out some earlier rounds, and then shrinks them.
//!
//! Trees go in and out of the scores all the time, which would leave rounding errors behind. So
//! leaf values are kept on a grid coarse enough for any sum of them to be exact. Scores then
//! equal the model's predictions, and those of a resumed fit, to the bit. Initial scores, an
//! initial model and linear leaves lie off the grid; `grid_sums.rs` deals with those.

use super::grid_sums::Grid;
use super::scores::Scores;
use crate::model::{Model, Tree};
use crate::params::{NormalizeType, Params};
use crate::random::Random;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// What must be saved to go on with a fit.
#[derive(Clone, Debug, PartialEq)]
pub struct DartState {
    pub random: Random,
    /// Rounds before this one are an initial model's, and are never dropped.
    pub first_round: usize,
    /// The factor that each later round's trees now carry.
    pub weights: Vec<f64>,
    /// LightGBM's `sum_weight_`, by which weights become chances of being dropped.
    pub total: f64,
    /// No sum of a base score and leaf values, one from each tree, is larger.
    pub bound: f64,
}

/// What one round does to the earlier ones.
#[derive(Clone, Debug)]
struct Dropout {
    /// Counting from the state's first round.
    dropped: Vec<usize>,
    /// The factor on the dropped rounds.
    factor: f64,
    /// The share of their weight that leaves the total.
    lost: f64,
    /// The factor on the new trees.
    rate: f64,
    /// The state's fields once the round is over.
    random: Random,
    bound: f64,
}

pub struct Dart {
    state: DartState,
    /// The round under way.
    pending: Option<Dropout>,
    /// Whether its dropped trees are out of the training scores.
    is_dropped: bool,
    has_linear_trees: bool,
    /// An earlier state, each droppable tree as it was then or when it was grown, and all rounds
    /// since. Replaying them gives the model as it was after any round.
    start: DartState,
    originals: Vec<Tree>,
    original_bases: Vec<f64>,
    history: Vec<Dropout>,
}

impl Dart {
    pub fn new(params: &Params, model: &Model, saved: Option<DartState>) -> Self {
        let state = saved.unwrap_or_else(|| DartState {
            random: Random::new(params.drop_seed),
            first_round: model.num_iterations(),
            weights: Vec::new(),
            total: 0.0,
            bound: 0.0,
        });
        Self {
            originals: model.trees[state.first_round * model.trees_per_round()..].to_vec(),
            original_bases: model.base_scores.clone(),
            start: state.clone(),
            state,
            pending: None,
            is_dropped: false,
            has_linear_trees: model.trees.iter().any(|tree| tree.linear.is_some()),
            history: Vec::new(),
        }
    }

    pub fn state(&self) -> &DartState {
        &self.state
    }

    /// Tells some scores whether they must sum the droppable trees apart from the rest.
    pub fn set_grid(&self, model: &Model, scores: &mut Scores) {
        let state = &self.state;
        let is_off_grid = state.first_round > 0
            || self.has_linear_trees
            || scores.data().metadata().init_score.is_some();
        scores.set_grid((is_off_grid && !state.weights.is_empty()).then(|| Grid {
            first_tree: state.first_round * model.trees_per_round(),
            step: grid_step(state.bound),
        }));
    }

    /// Takes the round's dropped trees out of the scores, and gives the rate for its new ones.
    pub fn drop_trees(
        &mut self,
        params: &Params,
        model: &Model,
        train: &mut Scores,
        pool: &ForkJoinPool,
    ) -> Result<f64> {
        let draw = || self.state.draw(params, model);
        let dropout = self.pending.get_or_insert_with(draw);
        if !self.is_dropped {
            for tree in self.state.trees_of(dropout, model) {
                train.add_tree(model, tree, -1.0, pool)?;
            }
            train.combine(pool);
            self.is_dropped = true;
        }
        Ok(dropout.rate)
    }

    /// Puts them back unchanged. The next round will drop the same trees.
    pub fn restore_dropped(
        &mut self,
        model: &Model,
        train: &mut Scores,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let was_dropped = std::mem::take(&mut self.is_dropped);
        let dropouts = self.pending.iter().filter(|_| was_dropped);
        let mut trees = dropouts.flat_map(|dropout| self.state.trees_of(dropout, model));
        trees.try_for_each(|tree| train.add_tree(model, tree, 1.0, pool))
    }

    /// Moves on from a round that found no split, so that the next drops other trees.
    pub fn skip_round(&mut self) {
        if let Some(dropout) = self.pending.take() {
            self.state.random = dropout.random;
        }
    }

    /// Rounds a new tree's leaf values to the grid.
    pub fn round_new_tree(&mut self, tree: &mut Tree) {
        self.has_linear_trees |= tree.linear.is_some();
        if let Some(dropout) = &mut self.pending {
            let sizes = tree.leaves.iter().map(|leaf| leaf.value.abs());
            dropout.bound += sizes.fold(0.0, f64::max);
            round_leaves(tree, grid_step(dropout.bound));
        }
    }

    /// LightGBM's `Normalize`, once the round's trees are in the model: shrinks the dropped trees,
    /// and puts them back in the scores.
    pub fn normalize(
        &mut self,
        model: &mut Model,
        train: &mut Scores,
        valid: &mut [Scores],
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let Some(dropout) = self.pending.take() else {
            return Ok(());
        };
        self.is_dropped = false;
        let width = model.trees_per_round();
        let grown = model.trees[model.trees.len() - width..].iter();
        memory::extend(&mut self.originals, grown.cloned())?;
        let dropped = self.state.trees_of(&dropout, model);
        let is_held = |index: usize| valid.iter().any(|scores| scores.holds(index));
        let held = dropped.iter().filter(|&&index| is_held(index));
        let before: Vec<_> = held.map(|&i| (i, model.trees[i].clone())).collect();
        let same_grid = grid_step(dropout.bound) == grid_step(self.state.bound);
        let bases = &mut model.base_scores;
        self.state.apply(&dropout, &mut model.trees, bases, width);
        self.history.push(dropout);
        if !same_grid {
            valid.iter_mut().chain([train]).for_each(Scores::invalidate);
            return Ok(());
        }
        for tree in dropped {
            train.add_tree(model, tree, 1.0, pool)?;
        }
        for (index, old) in before {
            for scores in valid.iter_mut().filter(|scores| scores.holds(index)) {
                scores.update_tree(model, index, &old, pool)?;
            }
        }
        Ok(())
    }

    /// Returns the model to what it was after `rounds` rounds. All scores must then be rebuilt.
    pub fn rewind(&mut self, model: &mut Model, rounds: usize) {
        let (first, width) = (self.start.first_round, model.trees_per_round());
        let kept = rounds.saturating_sub(first);
        self.history
            .truncate(kept.saturating_sub(self.start.weights.len()));
        self.start.weights.truncate(kept);
        self.originals.truncate(kept * width);
        model.trees.truncate(first * width);
        model.trees.extend_from_slice(&self.originals);
        model.base_scores.clone_from(&self.original_bases);
        self.state = self.start.clone();
        for dropout in &self.history {
            let end = (first + self.state.weights.len() + 1) * width;
            let (trees, bases) = (&mut model.trees[..end], &mut model.base_scores);
            self.state.apply(dropout, trees, bases, width);
        }
        (self.pending, self.is_dropped) = (None, false);
        self.has_linear_trees = model.trees.iter().any(|tree| tree.linear.is_some());
    }
}

impl DartState {
    fn draw(&self, params: &Params, model: &Model) -> Dropout {
        let mut random = self.random;
        let is_skipped = f64::from(random.float()) < params.skip_drop;
        let dropped = if is_skipped || self.weights.is_empty() {
            Vec::new()
        } else {
            self.choose(params, &mut random)
        };
        let (count, rate) = (dropped.len() as f64, params.learning_rate);
        // The shares of the dropped rounds and of the new one, in that order, over their sum.
        let (old, new) = match (params.xgboost_dart_mode, params.normalize_type) {
            _ if dropped.is_empty() => (0.0, 1.0),
            (false, _) => (count, 1.0),
            (true, NormalizeType::Tree) => (count, rate),
            (true, NormalizeType::Forest) => (1.0, rate),
        };
        let sum = old + new;
        Dropout {
            dropped,
            factor: old / sum,
            // In its XGBoost mode LightGBM's total drifts below the sum of the weights. Its draws
            // depend on that.
            lost: match params.normalize_type {
                NormalizeType::Tree if params.conventions().dart_total_drifts => 1.0 / sum,
                _ => new / sum,
            },
            rate: rate / sum,
            random,
            bound: (model.base_scores.iter()).fold(self.bound, |bound, base| bound.max(base.abs())),
        }
    }

    fn choose(&self, params: &Params, random: &mut Random) -> Vec<usize> {
        let rounds = self.weights.len();
        let limit = (params.max_drop > 0).then_some(params.max_drop as usize);
        let per_weight = rounds as f64 / self.total;
        let highest_rate = match limit {
            None => 1.0,
            Some(limit) if params.uniform_drop => limit as f64 / rounds as f64,
            Some(limit) => limit as f64 * per_weight / self.total,
        };
        let rate = params.drop_rate.min(highest_rate);
        let chance = |round: usize| match params.uniform_drop {
            true => rate,
            false => rate * self.weights[round] * per_weight,
        };
        let drawn = (0..rounds).filter(|&round| f64::from(random.float()) < chance(round));
        let mut dropped: Vec<usize> = drawn.take(limit.unwrap_or(rounds)).collect();
        if params.one_drop && dropped.is_empty() {
            let weight = |round: usize| match params.uniform_drop {
                true => 1.0,
                false => self.weights[round],
            };
            let mut rest = f64::from(random.float()) * (0..rounds).map(weight).sum::<f64>();
            let reached = (0..rounds).find(|&round| {
                rest -= weight(round);
                rest < 0.0
            });
            dropped.push(reached.unwrap_or(rounds - 1));
        }
        dropped
    }

    fn trees_of(&self, dropout: &Dropout, model: &Model) -> Vec<usize> {
        let (first, width) = (self.first_round, model.trees_per_round());
        let rounds = dropout.dropped.iter().map(|round| first + round);
        Vec::from_iter(rounds.flat_map(|round| round * width..(round + 1) * width))
    }

    /// Shrinks a round's dropped trees, and records its own `width` trees, the last of `trees`.
    fn apply(&mut self, dropout: &Dropout, trees: &mut [Tree], bases: &mut [f64], width: usize) {
        let (trees, step) = (
            &mut trees[self.first_round * width..],
            grid_step(dropout.bound),
        );
        for &round in &dropout.dropped {
            for tree in &mut trees[round * width..][..width] {
                tree.shrink(dropout.factor);
                round_leaves(tree, step);
            }
            self.total -= self.weights[round] * dropout.lost;
            self.weights[round] *= dropout.factor;
        }
        if step != grid_step(self.bound) {
            trees.iter_mut().for_each(|tree| round_leaves(tree, step));
            if self.first_round == 0 {
                for base in bases {
                    *base = rounded(*base, step);
                }
            }
        }
        self.weights.push(dropout.rate);
        self.total += dropout.rate;
        (self.random, self.bound) = (dropout.random, dropout.bound);
    }
}

/// The grid's step: a power of two whose multiples add exactly up to twice `bound`. It grows sixteenfold at a
/// time, as each change means rebuilding the scores.
fn grid_step(bound: f64) -> f64 {
    let exponent = (bound.to_bits() >> 52).clamp(64, 2044) | 3;
    f64::from_bits((exponent - 51) << 52)
}

fn rounded(value: f64, grid: f64) -> f64 {
    (value / grid).round() * grid + 0.0
}

fn round_leaves(tree: &mut Tree, grid: f64) {
    if tree.linear.is_none() {
        for leaf in &mut tree.leaves {
            leaf.value = rounded(leaf.value, grid);
        }
    }
}
