//! Boosting with dropout: a round leaves out some earlier rounds, and then shrinks them.
//!
//! Trees go in and out of the scores all the time, which would leave rounding errors behind. So
//! leaf values are kept on a grid coarse enough for any sum of them to be exact. Scores then
//! equal the model's predictions, and a resumed fit, to the bit. Initial scores, an initial model
//! and linear leaves lie off the grid. With those, rounds work on a [`Tally`], and scores that are
//! looked at are summed afresh, as only prediction's order of adding gives its last bits.

use super::scores::Scores;
use super::tally::Tally;
use crate::Result;
use crate::model::{Model, Tree};
use crate::params::{NormalizeType, Params};
use crate::random::Random;
use crate::threads::ForkJoinPool;

/// What must be saved to go on with a fit.
#[derive(Clone, Debug, PartialEq)]
pub struct Ledger {
    pub random: Random,
    /// Rounds before this one came from elsewhere, and are never dropped.
    pub first_round: usize,
    /// The factor that each later round's trees now carry.
    pub weights: Vec<f64>,
    /// What the weights are measured against when rounds are drawn.
    pub total: f64,
    /// No sum of a base score and leaf values, one from each tree, is larger.
    pub bound: f64,
}

/// What one round does to the earlier ones.
#[derive(Clone, Debug)]
struct Dropout {
    /// Counting from the ledger's first round.
    dropped: Vec<usize>,
    /// The factor on the dropped rounds.
    factor: f64,
    /// The share of their weight that leaves the total.
    lost: f64,
    /// The factor on the new trees.
    rate: f64,
    /// The ledger's fields once the round is over.
    random: Random,
    bound: f64,
}

pub struct Dart {
    ledger: Ledger,
    /// The round under way.
    pending: Option<Dropout>,
    /// Whether its dropped trees are out of the training scores.
    is_dropped: bool,
    /// Stands in for the training scores, if they cannot be added to exactly.
    tally: Option<Tally>,
    /// An earlier ledger, each droppable tree as it was then or when it was grown, and all rounds
    /// since. Replaying them gives the model as it was after any round.
    start: Ledger,
    originals: Vec<Tree>,
    original_bases: Vec<f64>,
    history: Vec<Dropout>,
}

/// The training scores that the round under way corrects.
pub fn round_scores<'a>(dart: &'a Option<Dart>, train: &'a Scores) -> &'a [f64] {
    let tally = dart.as_ref().and_then(|dart| dart.tally.as_ref());
    tally.map_or(train.sums(), Tally::scores)
}

impl Dart {
    pub fn new(params: &Params, model: &Model, saved: Option<Ledger>) -> Self {
        let ledger = saved.unwrap_or_else(|| Ledger {
            random: Random::new(params.drop_seed),
            first_round: model.num_iterations(),
            weights: Vec::new(),
            total: 0.0,
            bound: 0.0,
        });
        Self {
            originals: model.trees[ledger.first_round * model.trees_per_round()..].to_vec(),
            original_bases: model.base_scores.clone(),
            start: ledger.clone(),
            ledger,
            pending: None,
            is_dropped: false,
            tally: None,
            history: Vec::new(),
        }
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Whether the next round works on a tally, and so needs no other scores.
    pub fn needs_tally(&self, model: &Model, train: &Scores) -> bool {
        !self.ledger.weights.is_empty() && !self.ledger.adds_exactly(model, train)
    }

    /// Says that the training rows have changed.
    pub fn forget_tally(&mut self) {
        self.tally = None;
    }

    /// Takes the round's dropped trees out of the scores, and gives the rate for its new ones.
    pub fn drop_out(
        &mut self,
        params: &Params,
        model: &Model,
        train: &mut Scores,
        pool: &ForkJoinPool,
    ) -> Result<f64> {
        let dropout = self
            .pending
            .get_or_insert_with(|| self.ledger.draw(params, model));
        let (rate, dropped) = (dropout.rate, self.ledger.trees_of(dropout, model));
        if self.is_dropped {
            return Ok(rate);
        }
        let first = self.ledger.first_round * model.trees_per_round();
        if self.tally.is_none() && self.needs_tally(model, train) {
            self.tally = Some(Tally::new(train.data(), model, grid(self.ledger.bound))?);
            self.add(first..model.trees.len(), 1.0, model, train, pool)?;
        }
        self.add(dropped, -1.0, model, train, pool)?;
        if let Some(mut tally) = self.tally.take() {
            tally.add_up(train.settled(model, first, pool)?, pool);
            self.tally = Some(tally);
        }
        self.is_dropped = true;
        Ok(rate)
    }

    /// Adds `sign` times some trees to the scores that rounds work on. An error discards a tally.
    fn add(
        &mut self,
        trees: impl IntoIterator<Item = usize>,
        sign: f64,
        model: &Model,
        train: &mut Scores,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let mut tally = self.tally.take();
        for tree in trees {
            match &mut tally {
                Some(tally) => tally.add_tree(model, tree, sign, pool)?,
                None => train.add_tree(model, tree, sign, pool)?,
            }
        }
        self.tally = tally;
        Ok(())
    }

    /// Puts them back unchanged. The same trees will be dropped again unless `redraw` is set.
    pub fn put_back(
        &mut self,
        redraw: bool,
        model: &Model,
        train: &mut Scores,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let Some(dropout) = &self.pending else {
            return Ok(());
        };
        let dropped = self.ledger.trees_of(dropout, model);
        if redraw {
            self.ledger.random = dropout.random;
            self.pending = None;
        }
        match std::mem::take(&mut self.is_dropped) {
            true => self.add(dropped, 1.0, model, train, pool),
            false => Ok(()),
        }
    }

    /// Moves a new tree onto the grid.
    pub fn admit(&mut self, tree: &mut Tree) {
        if let Some(dropout) = &mut self.pending {
            let sizes = tree.leaves.iter().map(|leaf| leaf.value.abs());
            dropout.bound += sizes.fold(0.0, f64::max);
            snap(tree, grid(dropout.bound));
        }
    }

    /// Ends a round whose trees are the model's last: shrinks the dropped trees, and puts them
    /// back in the scores.
    pub fn finish(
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
        let (outputs, width) = (model.trees_per_iteration, model.trees_per_round());
        let grown = model.trees.len() - width..model.trees.len();
        self.originals
            .extend_from_slice(&model.trees[grown.clone()]);
        let mut dropped = self.ledger.trees_of(&dropout, model);
        let onlooker = self.tally.is_some().then_some(&mut *train);
        for scores in valid.iter_mut().chain(onlooker) {
            if !dropped.is_empty() && !self.ledger.adds_exactly(model, scores) {
                scores.rewind(model, self.ledger.first_round * width, pool)?;
            }
        }
        let is_watched = |index: usize| valid.iter().any(|scores| scores.holds(index));
        let watched = dropped.iter().filter(|&&index| is_watched(index));
        let before: Vec<_> = watched.map(|&i| (i, model.trees[i].clone())).collect();
        let same_grid = grid(dropout.bound) == grid(self.ledger.bound);
        let bases = &mut model.base_scores;
        self.ledger.enter(&dropout, &mut model.trees, bases, width);
        self.history.push(dropout);
        if !same_grid {
            valid.iter_mut().chain([train]).for_each(Scores::invalidate);
            self.tally = None;
            return Ok(());
        }
        if self.tally.is_some() {
            dropped.extend(grown);
        }
        self.add(dropped, 1.0, model, train, pool)?;
        for (index, old) in before {
            let (new, output) = (&model.trees[index], index % outputs);
            let pairs = new.leaves.iter().zip(&old.leaves);
            let changes: Vec<f64> = pairs.map(|(new, old)| new.value - old.value).collect();
            for scores in valid.iter_mut().filter(|scores| scores.holds(index)) {
                scores.add_values(new, output, &changes, pool)?;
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
        self.ledger = self.start.clone();
        for dropout in &self.history {
            let end = (first + self.ledger.weights.len() + 1) * width;
            let (trees, bases) = (&mut model.trees[..end], &mut model.base_scores);
            self.ledger.enter(dropout, trees, bases, width);
        }
        (self.pending, self.is_dropped, self.tally) = (None, false, None);
    }
}

impl Ledger {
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
        let limit = usize::try_from(params.max_drop)
            .ok()
            .filter(|&most| most > 0);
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
            let weight = |round: usize| {
                if params.uniform_drop {
                    1.0
                } else {
                    self.weights[round]
                }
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

    /// Whether all that goes into these scores lies on the grid.
    fn adds_exactly(&self, model: &Model, scores: &Scores) -> bool {
        self.first_round == 0
            && scores.data().metadata().init_score.is_none()
            && model.trees.iter().all(|tree| tree.linear.is_none())
    }

    /// Books a round whose `width` trees are the last of `trees`.
    fn enter(&mut self, dropout: &Dropout, trees: &mut [Tree], bases: &mut [f64], width: usize) {
        let (trees, step) = (&mut trees[self.first_round * width..], grid(dropout.bound));
        for &round in &dropout.dropped {
            for tree in &mut trees[round * width..][..width] {
                tree.shrink(dropout.factor);
                snap(tree, step);
            }
            self.total -= self.weights[round] * dropout.lost;
            self.weights[round] *= dropout.factor;
        }
        if step != grid(self.bound) {
            trees.iter_mut().for_each(|tree| snap(tree, step));
            if self.first_round == 0 {
                bases
                    .iter_mut()
                    .for_each(|base| *base = snapped(*base, step));
            }
        }
        self.weights.push(dropout.rate);
        self.total += dropout.rate;
        (self.random, self.bound) = (dropout.random, dropout.bound);
    }
}

/// A power of two whose multiples add exactly up to twice `bound`. It grows sixteenfold at a
/// time, as each change means rebuilding the scores.
fn grid(bound: f64) -> f64 {
    let exponent = (bound.to_bits() >> 52).clamp(64, 2044) | 3;
    f64::from_bits((exponent - 51) << 52)
}

fn snapped(value: f64, grid: f64) -> f64 {
    (value / grid).round() * grid + 0.0
}

fn snap(tree: &mut Tree, grid: f64) {
    if tree.linear.is_none() {
        for leaf in &mut tree.leaves {
            leaf.value = snapped(leaf.value, grid);
        }
    }
}
