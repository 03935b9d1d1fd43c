//! The scores that a round's gradients come from: LightGBM's `boost_from_average` in the first
//! round, a constant in a random forest, and under DART the scores less the dropped trees.

use super::TreeBooster;
use crate::{Result, ensure, memory};

impl TreeBooster {
    /// The scores that a custom objective's next gradients must come from.
    pub fn objective_scores(&mut self) -> Result<&[f64]> {
        self.prepare_scores(true)?;
        self.train_scores.download()?;
        Ok(self.train_scores.sums())
    }

    /// Brings the training scores to those that the next round corrects, and gives its learning
    /// rate. A second call changes nothing.
    pub(super) fn prepare_scores(&mut self, is_custom: bool) -> Result<f64> {
        ensure!(
            !(is_custom && self.model.average_output),
            Parameter,
            "boosting=rf needs a built-in objective"
        );
        let from_average = self.boosts_from_average(is_custom);
        if !from_average && !self.start_scores.is_empty() {
            self.restore_scores()?;
        }
        if let Some(dart) = &self.dart {
            dart.set_grid(&self.model, &mut self.train_scores);
        }
        self.train_scores.catch_up(&self.model, &self.pool)?;
        let (rows, outputs) = (self.gradients.num_rows(), self.model.trees_per_iteration);
        let averages = (0..outputs).map(|output| self.objective.start_score(output));
        let averages = averages.filter(|_| from_average);
        if self.model.average_output {
            if self.forest_scores.is_empty() {
                self.forest_scores = memory::zeroed(rows * outputs)?;
                self.has_forest_gradients = false;
                for (scores, average) in self.forest_scores.chunks_mut(rows).zip(averages) {
                    scores.fill(average);
                }
            }
            return Ok(1.0);
        }
        self.start_scores = averages.collect();
        for (output, &score) in self.start_scores.iter().enumerate() {
            self.train_scores.fill(output, score, &self.pool)?;
        }
        match &mut self.dart {
            Some(dart) => dart.drop_trees(
                &self.params,
                &self.model,
                &mut self.train_scores,
                &self.pool,
            ),
            None => Ok(self.params.learning_rate),
        }
    }

    /// Undoes [`TreeBooster::prepare_scores`], so that the training scores are the model's again.
    pub(super) fn restore_scores(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.start_scores).is_empty() {
            self.train_scores.invalidate();
        }
        match &mut self.dart {
            Some(dart) => dart.restore_dropped(&self.model, &mut self.train_scores, &self.pool),
            None => Ok(()),
        }
    }

    /// What to add to the leaves of an output's first tree in this round. A tree that `is_constant`
    /// takes the labels' average even without `boost_from_average`, as in LightGBM.
    pub(super) fn start_score_for_tree(&self, output: usize, is_constant: bool) -> f64 {
        if is_constant && self.needs_start_score() {
            self.objective.start_score(output)
        } else if self.model.average_output {
            self.forest_scores[output * self.gradients.num_rows()]
        } else {
            self.start_scores.get(output).copied().unwrap_or(0.0)
        }
    }

    /// Whether no earlier tree, base score or `init_score` sets the level of the scores. Under a
    /// distribution, an `init_score` is an offset that leaves the level to be fitted.
    fn needs_start_score(&self) -> bool {
        let has_init_score = self.train_scores.data().metadata().init_score.is_some();
        (self.model.trees.is_empty() || self.model.average_output)
            && self.model.base_scores.is_empty()
            && (!has_init_score || self.objective.distribution().is_some())
    }

    fn boosts_from_average(&self, is_custom: bool) -> bool {
        let is_asked =
            self.params.boost_from_average || self.train_scores.data().features().is_empty();
        self.needs_start_score() && (is_asked && !is_custom || !self.params.base_score.is_empty())
    }

    /// Whether this is a random forest, all of whose rounds use the first one's gradients. GOSS
    /// overwrites them, so then they are computed again.
    pub(super) fn reuses_gradients(&self) -> bool {
        self.model.average_output && !self.sampler.reweights()
    }
}
