//! XGBoost's `gblinear`: a linear model, boosted by coordinate descent.
//!
//! XGBoost's `shotgun` updater lets threads race. Here both updaters take the weights in turn and
//! share out the rows, so the model is that of XGBoost on one thread, whatever the thread count.

mod columns;
mod descent;
mod sparse;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use columns::Columns;
use descent::{Coefficients, Descent};

use super::gradients::Gradients;
use super::{Booster, CustomGradients, Set, TrainingData, init_model};
use crate::data::{Schema, Table};
use crate::dataset::Metadata;
use crate::model::{FeatureInfo, LinearModel, Model};
use crate::objective::{Objective, Weights};
use crate::params::{FeatureSelector, Params};
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, ensure, fail, memory};

/// Unbinned features with their labels, for `booster=gblinear`. Clones share the features.
#[derive(Clone)]
pub struct LinearData {
    columns: Arc<Columns>,
    schema: Schema,
    pub(crate) metadata: Arc<Metadata>,
}

impl LinearData {
    /// Copies a table's features. For a validation set, `schema` is that of the model in training.
    pub fn new(
        table: &Table,
        schema: Option<&Schema>,
        metadata: Metadata,
        num_threads: i32,
    ) -> Result<Self> {
        let schema = schema.map_or_else(|| Schema::of(table), |schema| Ok(schema.clone()))?;
        if let Some((feature, _)) = schema.labelled_features().first() {
            fail!(
                Data,
                "gblinear cannot use the categorical feature '{}'; one-hot encode it",
                schema.name(*feature)
            );
        }
        let rows = table.num_rows();
        ensure!(rows > 0, Data, "the data has no rows");
        ensure!(
            rows == metadata.num_rows,
            Data,
            "the data has {rows} rows, but its labels have {}",
            metadata.num_rows
        );
        let columns = Columns::read(
            &schema.bind(table)?,
            &ForkJoinPool::new(Threads::new(num_threads)),
        )?;
        Ok(Self {
            columns: Arc::new(columns),
            schema,
            metadata: Arc::new(metadata),
        })
    }

    pub(crate) fn num_cells(&self) -> usize {
        self.columns.rows.saturating_mul(self.columns.features)
    }
}

/// A dataset in a fit.
struct Scored {
    data: LinearData,
    /// Empty when the model has changed since they were computed.
    scores: Vec<f64>,
}

/// A linear model in training.
pub struct LinearBooster {
    params: Params,
    objective: Objective,
    model: Model,
    outputs: Vec<Coefficients>,
    /// The coefficients of the latest earlier rounds, as far back as early stopping can go.
    earlier: VecDeque<Vec<Coefficients>>,
    /// The training set, and then each validation set.
    sets: Vec<Scored>,
    total_weight: f64,
    gradients: Gradients,
    has_converged: bool,
    pool: ForkJoinPool,
    warnings: Vec<String>,
}

impl LinearBooster {
    pub fn new(data: LinearData, params: Params, init: Option<Model>) -> Result<Self> {
        let objective = Objective::new(&params, &data.metadata)?;
        let (features, count) = (data.columns.features, objective.num_outputs());
        memory::expect(features, size_of::<FeatureInfo>())?;
        let mut model = Model::new(data.schema.clone(), objective.link().clone(), count);
        let mut warnings = Vec::new();
        if let Some(mut init) = init {
            warnings = init_model::warnings(&init, &model, &params, &data.metadata);
            init.link = model.link;
            model = init;
        } else {
            // XGBoost adds the first output's base score to all, when it reads our files too.
            model.base_scores = vec![objective.start_score(0); count];
            model.linear = Some(LinearModel {
                weights: memory::zeroed(features.saturating_mul(count))?,
                bias: vec![0.0; count],
                rounds: 0,
            });
            model.absent_is_missing = true;
        }
        let Some(linear) = model.linear.as_ref().filter(|_| model.trees.is_empty()) else {
            fail!(
                Parameter,
                "booster=gblinear cannot continue a model of trees"
            );
        };
        ensure!(
            linear.bias.len() == count && linear.weights.len() == features * count,
            Data,
            "the initial model does not have the {features} features and {count} outputs of this fit"
        );
        let coefficients = |output| {
            let weights = linear.weights.iter().skip(output).step_by(count);
            Ok(Coefficients {
                weights: memory::collected(weights.copied())?,
                bias: linear.bias[output],
            })
        };
        let outputs = (0..count).map(coefficients).collect::<Result<_>>()?;
        model.parameters = params.listing(&[]);
        model.has_init_score = data.metadata.init_score.is_some();
        let mut booster = Self {
            objective,
            model,
            outputs,
            earlier: VecDeque::new(),
            sets: Vec::new(),
            total_weight: Weights::of(&data.metadata)?.total,
            gradients: Gradients::new(data.columns.rows, count)?,
            has_converged: false,
            warnings,
            pool: ForkJoinPool::new(Threads::new(params.num_threads)),
            params,
        };
        booster.add(data)?;
        Ok(booster)
    }

    fn add(&mut self, data: LinearData) -> Result<()> {
        let (features, expected) = (data.columns.features, self.model.num_features());
        ensure!(
            features == expected,
            Data,
            "the data has {features} features, but the model has {expected}"
        );
        let (given, known) = (&data.schema, &self.model.schema);
        ensure!(
            !(given.is_named() && known.is_named()) || given.names() == known.names(),
            Data,
            "the data's features do not have the names and order of the model's"
        );
        if let Some(margins) = &data.metadata.init_score {
            self.model.check_init_score(margins, data.columns.rows)?;
        }
        let scores = Vec::new();
        self.sets.push(Scored { data, scores });
        Ok(())
    }

    fn descend(&mut self) -> Result<()> {
        let descent = Descent {
            columns: &self.sets[0].data.columns,
            params: &self.params,
            total_weight: self.total_weight,
            round: self.model.num_iterations(),
            pool: &self.pool,
        };
        let rows = descent.columns.rows;
        let copies = self.outputs.iter().map(Coefficients::copied);
        let mut updated: Vec<_> = copies.collect::<Result<_>>()?;
        if self.params.feature_selector != FeatureSelector::Cyclic {
            descent.columns.prepare_for_any_order(&self.pool)?;
        }
        if !self.has_converged {
            let tasks = updated
                .iter_mut()
                .zip(self.gradients.blocks(rows).remove(0));
            let mut tasks = Vec::from_iter(tasks.map(|task| (task, Ok(()))));
            self.pool
                .for_each(&mut tasks, |_, ((new, values), outcome)| {
                    *outcome = descent.run(new, values.0, values.1)
                });
            tasks.into_iter().try_for_each(|(_, outcome)| outcome)?;
        }
        let mut largest_change = 0f64;
        for (new, old) in updated.iter().zip(&self.outputs) {
            let weights = new.weights.iter().zip(&old.weights);
            for (new, old) in weights.chain([(&new.bias, &old.bias)]) {
                ensure!(
                    new.is_finite(),
                    Data,
                    "gblinear diverged; lower eta, raise lambda or rescale the data"
                );
                largest_change = largest_change.max((new - old).abs());
            }
        }
        self.has_converged =
            self.params.linear_tolerance > 0.0 && largest_change <= self.params.linear_tolerance;
        let round = self.model.num_iterations() + 1;
        self.earlier
            .push_back(std::mem::replace(&mut self.outputs, updated));
        if self.earlier.len() as i64 > i64::from(self.params.early_stopping_round) {
            self.earlier.pop_front();
        }
        self.update_model(round);
        Ok(())
    }

    /// Copies the coefficients into the model, which then has this many rounds.
    fn update_model(&mut self, rounds: usize) {
        self.sets.iter_mut().for_each(|set| set.scores.clear());
        let linear = self.model.linear.get_or_insert_default();
        linear.rounds = rounds;
        for (output, coefficients) in self.outputs.iter().enumerate() {
            linear.bias[output] = coefficients.bias;
            for (feature, &weight) in coefficients.weights.iter().enumerate() {
                linear.weights[feature * self.outputs.len() + output] = weight;
            }
        }
    }

    fn place(&self, set: Set) -> Result<usize> {
        match set {
            Set::Train => Ok(0),
            Set::Valid(index) if index < self.sets.len() - 1 => Ok(index + 1),
            Set::Valid(index) => fail!(Parameter, "there is no validation set {index}"),
        }
    }
}

impl Booster for LinearBooster {
    fn add_valid(&mut self, data: TrainingData) -> Result<Set> {
        let TrainingData::Unbinned(data) = data else {
            fail!(Data, "gblinear needs a validation set that is not binned");
        };
        self.add(data)?;
        Ok(Set::numbered(self.sets.len() - 1))
    }

    fn metadata(&self, set: Set) -> Result<&Metadata> {
        Ok(&self.sets[self.place(set)?].data.metadata)
    }

    fn step(&mut self, custom: Option<CustomGradients<'_>>) -> Result<bool> {
        if let Some((gradients, hessians)) = custom {
            self.gradients.copy(gradients, hessians)?;
            self.gradients.clear_negative_hessians();
        } else {
            self.raw_scores(Set::Train)?;
            let (scores, round) = (&self.sets[0].scores, self.model.num_iterations());
            (self.gradients).compute(&mut self.objective, scores, round, &self.pool)?;
            self.gradients.store_hessians(&self.pool)?;
        }
        self.descend().map(|()| true)
    }

    fn objective_scores(&mut self) -> Result<&[f64]> {
        Ok(self.raw_scores(Set::Train)?.0)
    }

    /// A `base_margin` takes the place of the base score.
    fn raw_scores(&mut self, set: Set) -> Result<(&[f64], &Model, &ForkJoinPool)> {
        let place = self.place(set)?;
        let Scored { data, scores, .. } = &mut self.sets[place];
        if scores.is_empty() {
            let rows = data.columns.rows;
            memory::reserve(scores, rows * self.outputs.len())?;
            scores.resize(rows * self.outputs.len(), 0.0);
            let mut columns: Vec<_> = scores.chunks_mut(rows).collect();
            self.pool.for_each(&mut columns, |output, scores| {
                let Coefficients { weights, bias } = &self.outputs[output];
                match &data.metadata.init_score {
                    Some(margins) => scores
                        .iter_mut()
                        .zip(&margins[output * rows..])
                        .for_each(|(score, margin)| *score = margin + bias),
                    None => scores.fill(self.model.base_scores.get(output).unwrap_or(&0.0) + bias),
                }
                data.columns.add_products(weights, scores, &self.pool);
            });
        }
        Ok((scores, &self.model, &self.pool))
    }

    fn rewind(&mut self, rounds: usize) -> Result<()> {
        let undone = self.model.num_iterations().saturating_sub(rounds);
        let Some(kept) = self.earlier.len().checked_sub(undone) else {
            fail!(
                Parameter,
                "gblinear can undo only the last early_stopping_round rounds"
            );
        };
        if let Some(outputs) = self.earlier.split_off(kept).pop_front() {
            (self.outputs, self.has_converged) = (outputs, false);
            self.update_model(rounds);
        }
        Ok(())
    }

    fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    fn params(&self) -> &Params {
        &self.params
    }

    fn set_params(&mut self, params: Params) -> Result<()> {
        let objective = Objective::new(&params, &self.sets[0].data.metadata)?;
        init_model::check_outputs(self.outputs.len(), objective.num_outputs())?;
        (self.model.link, self.model.parameters) = (objective.link().clone(), params.listing(&[]));
        self.pool = ForkJoinPool::new(Threads::new(params.num_threads));
        (self.params, self.objective, self.has_converged) = (params, objective, false);
        Ok(())
    }

    fn model(&self) -> &Model {
        &self.model
    }

    fn into_model(self: Box<Self>) -> Model {
        self.model
    }
}
