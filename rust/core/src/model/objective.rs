//! What later work on a model keeps of its objective and its initial scores.

use super::{Footprint, Model};
use crate::data::Table;
use crate::dataset::Metadata;
use crate::objective::Link;
use crate::params::{self, ObjectiveKind, Params, TABLE, Value};
use crate::{Result, ensure, fail, memory};

/// Only one of these may be set, so giving either replaces both.
const CLASS_WEIGHTS: [&str; 2] = ["is_unbalance", "scale_pos_weight"];

impl Model {
    /// The parameters that the model was trained with, as far as it records them.
    pub(crate) fn training_params(&self) -> Params {
        let (mut params, link) = (Params::from_listing(&self.parameters), &self.link);
        // Every file has the link, but not every file lists its parameters.
        params.objective = link.objective;
        params.num_parallel_tree = self.num_parallel_tree;
        params.reg_sqrt = link.squares;
        if link.objective.is_multiclass() {
            params.num_class = link.outputs;
        }
        if link.sigmoid != 1.0 {
            params.sigmoid = link.sigmoid;
        }
        if !link.levels.is_empty() {
            params.alpha.clone_from(&link.levels);
        }
        params
    }

    /// The parameters to add to `given` for a refit or a continued fit: the model's objective and
    /// those of its settings that `given` leaves out. A fit with another objective inherits none.
    pub fn inherited_params(&self, given: &[(String, Value)]) -> Vec<(String, Value)> {
        let find = |wanted: &str| {
            let is_wanted = |name| params::find(name).is_some_and(|info| info.name == wanted);
            let values = given.iter().filter(|(name, _)| is_wanted(name.trim()));
            let mut words = values.map(|(_, value)| value.to_string().trim().to_lowercase());
            words.find(|word| !word.is_empty())
        };
        let (own, defaults) = (self.training_params(), Params::default());
        let keeps_objective = match find("objective") {
            Some(name) => ObjectiveKind::from_name(&name) == Some(own.objective),
            None => own.objective != ObjectiveKind::Custom,
        };
        let weighs_classes = CLASS_WEIGHTS.iter().any(|name| find(name).is_some());
        let inherited = TABLE.iter().filter(|info| match info.name {
            "num_parallel_tree" => true,
            "dialect" | "objective_seed" => false,
            name if CLASS_WEIGHTS.contains(&name) && weighs_classes => false,
            "objective" => keeps_objective,
            _ => keeps_objective && matches!(info.section, "Objectives" | "Ranking"),
        });
        inherited
            .filter(|info| info.name == "objective" || info.value(&own) != info.value(&defaults))
            .filter(|info| find(info.name).is_none())
            .map(|info| (info.name.to_owned(), info.value(&own)))
            .collect()
    }

    /// `params` with [`Model::inherited_params`] added. XGBoost's interface adds its own.
    pub(crate) fn complete_params(&self, params: Params) -> Result<Params> {
        let given = TABLE.iter().filter(|info| params.was_given(info.name));
        let given = given.map(|info| (info.name.to_owned(), info.value(&params)));
        match self.inherited_params(&Vec::from_iter(given)) {
            inherited if inherited.is_empty() || !params.conventions().inherits_objective => {
                Ok(params)
            }
            inherited => Ok(params.updated(&inherited)?.0),
        }
    }

    /// Whether raw scores mean under `link` what they mean under the model's own.
    pub(crate) fn has_scale_of(&self, link: &Link) -> bool {
        let own = &self.link;
        (own.transform(), own.sigmoid, &own.levels)
            == (link.transform(), link.sigmoid, &link.levels)
            && own.objective.likelihood() == link.objective.likelihood()
    }

    /// For a distribution, a regression model of the mean's trees alone. It predicts, explains and
    /// exports in the whole model's place.
    pub(crate) fn mean_model(&self) -> Result<Option<Model>> {
        let Some(link) = self.link.of_mean() else {
            return Ok(None);
        };
        let trees = self.trees.iter().step_by(self.trees_per_iteration);
        self.expect_memory(trees.clone(), Footprint::COPY)?;
        let mut mean = self.with_trees(memory::collected(trees.cloned())?);
        (mean.link, mean.trees_per_iteration, mean.num_class) = (link, 1, 1);
        mean.base_scores.truncate(1);
        Ok(Some(mean))
    }

    /// Fails unless there is one finite score for each row and output.
    pub fn check_init_score(&self, scores: &[f64], rows: usize) -> Result<()> {
        let outputs = self.num_outputs();
        ensure!(
            rows.checked_mul(outputs) == Some(scores.len()),
            Data,
            "the length of init_score ({}) is not the number of rows ({rows}) times the number of \
             classes or outputs ({outputs})",
            scores.len()
        );
        match scores.iter().position(|score| !score.is_finite()) {
            None => Ok(()),
            Some(at) => fail!(
                Data,
                "init_score is missing (NaN) or infinite in row {} (counting from 0)",
                at % rows
            ),
        }
    }

    /// The warnings for intervals or distributions of these rows, with or without initial scores.
    pub(crate) fn new_data_warnings(
        &self,
        table: &Table,
        init_score: Option<&[f64]>,
    ) -> Result<Vec<String>> {
        let lacking = self.init_score_warning(&Metadata::new(table.num_rows()), "new data");
        let mut warnings = Vec::from_iter(lacking.filter(|_| init_score.is_none()));
        warnings.extend(self.schema.label_warnings(table)?);
        Ok(warnings)
    }

    /// A warning, if the model was trained on top of initial scores and `role`'s rows have none.
    pub(crate) fn init_score_warning(&self, rows: &Metadata, role: &str) -> Option<String> {
        (self.has_init_score && rows.init_score.is_none()).then(|| {
            format!(
                "the model was trained with an init_score (base_margin), but the {role} has none, \
                 so its scores lack that offset; give it one too"
            )
        })
    }
}
