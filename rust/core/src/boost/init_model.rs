//! The model that a fit continues, which may have been trained on other columns, categories or bins.

use rustc_hash::FxHashMap;

use super::{Set, TreeBooster};
use crate::backend::BinTree;
use crate::data::{Renumbering, Schema};
use crate::dataset::{Dataset, Metadata};
use crate::model::{FeatureInfo, Model, Rule, Tree};
use crate::params::{ObjectiveKind, Params};
use crate::{Result, ensure, fail};

pub fn check_outputs(of_model: usize, of_objective: usize) -> Result<()> {
    ensure!(
        of_model == of_objective,
        Parameter,
        "the model has {of_model} output(s) (classes, targets, quantile levels or a distribution's \
         parameters), but the objective, num_class and labels call for {of_objective}"
    );
    Ok(())
}

/// The warnings for continuing `init` as `model` on these rows.
pub fn warnings(init: &Model, model: &Model, params: &Params, rows: &Metadata) -> Vec<String> {
    if init.num_iterations() == 0 {
        return Vec::new();
    }
    let mut warnings = Vec::from_iter(init.init_score_warning(rows, "training data"));
    let (old, new) = (init.link.objective, model.link.objective);
    let is_suspect = match (old, new) {
        (_, ObjectiveKind::Custom) => false,
        (ObjectiveKind::Custom, _) => !params.was_given("objective"),
        _ => !init.has_scale_of(&model.link),
    };
    if is_suspect {
        warnings.push(format!(
            "the initial model's raw scores are those of objective {}, and may mean something else \
             to this fit's {}; give the objective and settings that it was trained with",
            old.name(),
            new.name()
        ));
    }
    warnings
}

/// Moves the trees of `init` into `model`, a blank one that describes the new data.
pub fn adopt(model: &mut Model, mut init: Model) -> Result<()> {
    ensure!(
        init.linear.is_none(),
        Parameter,
        "trees cannot continue a gblinear model"
    );
    check_outputs(init.trees_per_iteration, model.trees_per_iteration)?;
    ensure!(
        init.num_parallel_tree == model.num_parallel_tree,
        Parameter,
        "num_parallel_tree is {}, but the initial model was trained with {}",
        model.num_parallel_tree,
        init.num_parallel_tree
    );
    let rounds = init.num_iterations();
    if rounds == 0 {
        return Ok(());
    }
    ensure!(
        init.average_output || !model.average_output,
        Parameter,
        "boosting=rf can only continue another random forest"
    );
    if init.average_output && !model.average_output {
        for tree in &mut init.trees {
            tree.shrink(1.0 / rounds as f64);
        }
    }
    let is_unused = |column| model.feature_infos[column] == FeatureInfo::Unused;
    let Renumbering { columns, codes } = model.schema.continue_from(&init.schema, is_unused)?;
    for tree in &mut init.trees {
        translate(tree, &columns, &codes, &model.schema)?;
    }
    for (old, info) in init.feature_infos.into_iter().enumerate() {
        let own = &mut model.feature_infos[columns[old] as usize];
        if *own == FeatureInfo::Unused && !codes.contains_key(&columns[old]) {
            *own = info;
        }
    }
    model.absent_is_missing = init.absent_is_missing;
    (model.trees, model.base_scores, model.resume) = (init.trees, init.base_scores, init.resume);
    Ok(())
}

fn translate(
    tree: &mut Tree,
    columns: &[u32],
    codes: &FxHashMap<u32, Vec<u32>>,
    schema: &Schema,
) -> Result<()> {
    // Derived features keep their numbers.
    let renumbered = |feature: u32| columns.get(feature as usize).copied().unwrap_or(feature);
    let linear = tree.linear.iter_mut().flatten();
    for feature in linear.flat_map(|leaf| &mut leaf.features) {
        *feature = renumbered(*feature);
    }
    for node in &mut tree.nodes {
        node.feature = renumbered(node.feature);
        match (&mut node.rule, codes.get(&node.feature)) {
            (_, None) => {}
            (Rule::Categorical { categories, .. }, Some(codes)) => {
                let known = categories.iter().filter_map(|&old| codes.get(old as usize));
                *categories = known.copied().collect();
                categories.sort_unstable();
                categories.dedup();
            }
            (Rule::Numerical { .. }, Some(_)) => fail!(
                Data,
                "the ordered categories of '{}' differ from those of the initial model",
                schema.name(node.feature as usize)
            ),
        }
    }
    Ok(())
}

/// How many of the model's trees it takes, in whole rounds, to include all that need raw data:
/// those with a threshold inside a bin, or a linear term whose values the dataset did not keep.
pub fn count_raw_data_trees(model: &Model, data: &Dataset) -> usize {
    let runs_on_bins = |tree: &Tree| {
        let mut inputs = tree.linear.iter().flatten().flat_map(|leaf| &leaf.features);
        BinTree::from_tree(tree, data).is_some()
            && inputs.all(|&feature| super::linear::raw_column(data, feature).is_ok())
    };
    let last = model.trees.iter().rposition(|tree| !runs_on_bins(tree));
    last.map_or(0, |last| {
        (last + 1).next_multiple_of(model.trees_per_round())
    })
}

impl TreeBooster {
    /// Takes `given` as the initial model's raw scores on a set. The bins' own are kept if they are
    /// the same, so that DART can go on dropping the initial trees.
    pub fn set_initial_scores(&mut self, set: Set, given: Vec<f64>) -> Result<()> {
        /// DART's sums lie on a grid, and so differ a little from its predictions.
        const TOLERANCE: f64 = 1e-9;
        let initial_trees = self.initial_rounds * self.model.trees_per_round();
        let runs_on_bins = self.train_scores.raw_data_trees() == 0;
        let (scores, model, pool) = self.scores_mut(set)?;
        let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= TOLERANCE * (1.0 + a.abs());
        // Once there are later trees, nothing is left to compare: the set follows the training set.
        if runs_on_bins
            && (model.trees.len() > initial_trees
                || scores
                    .current(model, pool)?
                    .iter()
                    .zip(&given)
                    .all(is_close))
        {
            return Ok(());
        }
        scores.forget_raw_data_scores(initial_trees);
        scores.set_raw_data_scores(given)?;
        self.restart_dart(self.dart.as_ref().map(|dart| dart.state().clone()));
        Ok(())
    }
}
