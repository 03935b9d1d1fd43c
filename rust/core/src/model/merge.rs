//! One model's rounds followed by another's.

use super::{Footprint, Model};
use crate::{Result, ensure, memory};

impl Model {
    /// A copy that has the rounds of `earlier` before its own, as LightGBM merges boosters. Unlike
    /// in a [`blend`](Model::blend), the link and all else are this model's.
    pub fn preceded_by(&self, earlier: &Model) -> Result<Model> {
        let layout = |model: &Model| {
            let flags = (model.average_output, model.absent_is_missing);
            (model.trees_per_iteration, model.num_parallel_tree, flags)
        };
        ensure!(
            self.linear.is_none() && earlier.linear.is_none() && earlier.base_scores.is_empty(),
            Model,
            "a gblinear model, or one with XGBoost's base score, cannot be merged into another"
        );
        ensure!(
            layout(self) == layout(earlier),
            Model,
            "the models to merge differ in their outputs, trees a round or kind of boosting"
        );
        ensure!(
            self.num_features() == earlier.num_features()
                && self.schema.labelled_features() == earlier.schema.labelled_features()
                && self.derived == earlier.derived,
            Model,
            "the models to merge differ in their features or category labels"
        );
        self.expect_memory(earlier.trees.iter().chain(&self.trees), Footprint::COPY)?;
        let mut merged = self.with_trees(memory::joined(&[&earlier.trees, &self.trees])?);
        merged.resume.clear();
        if earlier.may_have_vector_leaves() {
            merged.allow_vector_leaves();
        }
        Ok(merged)
    }
}
