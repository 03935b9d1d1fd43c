//! XGBoost's `gblinear`: a linear model, boosted by coordinate descent.
//!
//! XGBoost's `shotgun` updater lets threads race. Here both updaters take the weights in turn and
//! share out the rows, so the model is that of XGBoost on one thread, whatever the thread count.

mod columns;
mod descent;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use columns::Columns;
use descent::{Coefficients, Descent};

use crate::data::{Schema, Table};
use crate::dataset::Metadata;
use crate::metric::Metric;
use crate::model::{LinearModel, Model};
use crate::objective::{Objective, Weights};
use crate::params::Params;
use crate::threads::{ForkJoinPool, Threads};
use crate::train::{Evaluation, Set};
use crate::{Result, ensure, fail, memory};

/// Unbinned values with their labels. Clones share the values.
#[derive(Clone)]
pub struct LinearData {
    columns: Arc<Columns>,
    schema: Schema,
    pub metadata: Metadata,
}

impl LinearData {
    /// Reads `table` through `schema`, which is the training set's or the initial model's.
    pub fn new(
        table: &Table,
        schema: &Schema,
        metadata: Metadata,
        threads: Threads,
    ) -> Result<Self> {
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
        let columns = Columns::read(&schema.bind(table)?, &ForkJoinPool::new(threads))?;
        Ok(Self {
            columns: Arc::new(columns),
            schema: schema.clone(),
            metadata,
        })
    }
}

/// A dataset in a fit.
struct Scored {
    name: String,
    data: LinearData,
    /// Empty when the model has changed since they were computed.
    scores: Vec<f64>,
    /// Bound to the labels when first needed.
    metrics: Option<Vec<Metric>>,
}

/// A linear model in training. Its methods mean what those of [`crate::train::Trainer`] do.
pub struct LinearTrainer {
    params: Params,
    objective: Objective,
    model: Model,
    outputs: Vec<Coefficients>,
    /// The training set, and then each validation set.
    sets: Vec<Scored>,
    total_weight: f64,
    gradients: Vec<f32>,
    hessians: Vec<f32>,
    has_converged: bool,
    pool: ForkJoinPool,
}

impl LinearTrainer {
    pub fn new(data: LinearData, params: Params, init: Option<Model>) -> Result<Self> {
        let objective = Objective::new(&params, &data.metadata)?;
        let (features, count) = (data.columns.features, objective.num_outputs());
        let mut model = match init {
            Some(model) => model,
            None => Model {
                // XGBoost adds the first output's base score to all, when it reads our files too.
                base_scores: vec![objective.start_score(0); count],
                linear: Some(LinearModel {
                    weights: memory::zeroed(features.saturating_mul(count))?,
                    bias: vec![0.0; count],
                    rounds: 0,
                }),
                absent_is_missing: true,
                ..Model::new(data.schema.clone(), objective.link().clone(), count)
            },
        };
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
        let len = data.columns.rows.saturating_mul(count);
        let mut trainer = Self {
            objective,
            model,
            outputs,
            sets: Vec::new(),
            total_weight: Weights::of(&data.metadata)?.total,
            gradients: memory::zeroed(len)?,
            hessians: memory::zeroed(len)?,
            has_converged: false,
            pool: ForkJoinPool::new(Threads::new(params.num_threads)),
            params,
        };
        trainer.add("training", data)?;
        Ok(trainer)
    }

    pub fn add_valid(&mut self, name: &str, data: LinearData) -> Result<Set> {
        self.add(name, data)?;
        Ok(Set::Valid(self.sets.len() - 2))
    }

    fn add(&mut self, name: &str, data: LinearData) -> Result<()> {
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
        let len = data.columns.rows * self.outputs.len();
        ensure!(
            data.metadata
                .init_score
                .as_ref()
                .is_none_or(|scores| scores.len() == len),
            Data,
            "the length of base_margin is not the rows times the outputs ({len})"
        );
        self.sets.push(Scored {
            name: name.to_owned(),
            data,
            scores: Vec::new(),
            metrics: None,
        });
        Ok(())
    }

    pub fn step(&mut self) -> Result<()> {
        self.raw_scores(Set::Train)?;
        if self.objective.has_constant_hessian() {
            self.hessians.fill(1.0);
        }
        let round = self.rounds();
        self.objective.gradients(
            &self.sets[0].scores,
            round,
            &mut self.gradients,
            &mut self.hessians,
            &self.pool,
        )?;
        self.descend()
    }

    /// Takes a custom objective's output-major values. A row with a negative hessian is left out.
    pub fn step_with(&mut self, gradients: &[f32], hessians: &[f32]) -> Result<()> {
        let len = self.gradients.len();
        ensure!(
            gradients.len() == len && hessians.len() == len,
            Data,
            "the lengths of the gradients ({}) and hessians ({}) are not the rows times the outputs ({len})",
            gradients.len(),
            hessians.len()
        );
        for (at, (&gradient, &hessian)) in gradients.iter().zip(hessians).enumerate() {
            ensure!(
                gradient.is_finite() && hessian.is_finite(),
                Data,
                "gradient or hessian {at} is not finite"
            );
            (self.gradients[at], self.hessians[at]) = if hessian < 0.0 {
                (0.0, 0.0)
            } else {
                (gradient, hessian)
            };
        }
        self.descend()
    }

    fn descend(&mut self) -> Result<()> {
        let descent = Descent {
            columns: &self.sets[0].data.columns,
            params: &self.params,
            total_weight: self.total_weight,
            round: self.rounds(),
            pool: &self.pool,
        };
        let rows = descent.columns.rows;
        let copies = self.outputs.iter().map(Coefficients::copied);
        let mut updated: Vec<_> = copies.collect::<Result<_>>()?;
        if !self.has_converged {
            let derivatives = self
                .gradients
                .chunks_mut(rows)
                .zip(self.hessians.chunks(rows));
            let tasks = updated.iter_mut().zip(derivatives);
            let mut tasks = Vec::from_iter(tasks.map(|task| (task, Ok(()))));
            self.pool.for_each(
                &mut tasks,
                |_, ((model, (gradients, hessians)), outcome)| {
                    *outcome = descent.run(model, gradients, hessians)
                },
            );
            tasks.into_iter().try_for_each(|(_, outcome)| outcome)?;
        }
        let mut largest_change = 0f64;
        for (new, old) in updated.iter().zip(&self.outputs) {
            for (new, old) in new
                .weights
                .iter()
                .zip(&old.weights)
                .chain([(&new.bias, &old.bias)])
            {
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
        self.outputs = updated;
        self.sets.iter_mut().for_each(|set| set.scores.clear());
        let linear = self.model.linear.get_or_insert_default();
        linear.rounds += 1;
        for (output, coefficients) in self.outputs.iter().enumerate() {
            linear.bias[output] = coefficients.bias;
            let weights = linear
                .weights
                .iter_mut()
                .skip(output)
                .step_by(self.outputs.len());
            weights
                .zip(&coefficients.weights)
                .for_each(|(weight, &new)| *weight = new);
        }
        Ok(())
    }

    fn rounds(&self) -> usize {
        self.model.linear.as_ref().map_or(0, |linear| linear.rounds)
    }

    fn place(&self, set: Set) -> Result<usize> {
        match set {
            Set::Train => Ok(0),
            Set::Valid(index) if index < self.sets.len() - 1 => Ok(index + 1),
            Set::Valid(index) => fail!(Parameter, "there is no validation set {index}"),
        }
    }

    /// One dataset's raw scores, output-major. A `base_margin` takes the place of the base score.
    pub fn raw_scores(&mut self, set: Set) -> Result<&[f64]> {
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
        Ok(scores)
    }

    /// The same through the model's link.
    pub fn responses(&mut self, set: Set) -> Result<Vec<f64>> {
        let mut values = memory::copied(self.raw_scores(set)?)?;
        self.model.link.transform_columns(&mut values);
        Ok(values)
    }

    pub fn evaluate(&mut self, set: Set) -> Result<Vec<Evaluation>> {
        self.raw_scores(set)?;
        let place = self.place(set)?;
        let set = &mut self.sets[place];
        if set.metrics.is_none() {
            set.metrics = Some(Metric::all(&self.params, &set.data.metadata)?);
        }
        let mut evaluations = Vec::new();
        for metric in set.metrics.iter().flatten() {
            let values = metric.evaluate(&set.scores, &self.model.link, &self.pool)?;
            evaluations.extend(Evaluation::of(&set.name, metric, values));
        }
        Ok(evaluations)
    }

    pub fn params(&self) -> &Params {
        &self.params
    }

    pub fn set_params(&mut self, params: Params) -> Result<()> {
        let objective = Objective::new(&params, &self.sets[0].data.metadata)?;
        ensure!(
            objective.num_outputs() == self.outputs.len(),
            Parameter,
            "the number of outputs cannot change during a fit"
        );
        self.sets.iter_mut().for_each(|set| set.metrics = None);
        (self.model.link, self.model.parameters) = (objective.link().clone(), params.listing(&[]));
        self.pool = ForkJoinPool::new(Threads::new(params.num_threads));
        (self.params, self.objective, self.has_converged) = (params, objective, false);
        Ok(())
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn into_model(self) -> Model {
        self.model
    }
}
