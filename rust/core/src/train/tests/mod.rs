//! Whole fits on small synthetic problems.

mod continuing;
mod gpu;
mod properties;
mod resuming;
mod rounds;
mod sessions;
mod workers;

use super::{Set, Trainer};
use crate::boost::draws::Draws;
use crate::data::Table;
use crate::dataset::{Dataset, DatasetOptions};
use crate::model::{Model, SaveOptions};
use crate::params::{Params, Value};
use crate::predict::{Order, PredictKind, PredictOptions, Predictor};

const COLUMNS: usize = 4;

/// Row-major features in `[0, 1)`, with labels.
#[derive(Clone, Debug)]
struct Problem {
    values: Vec<f64>,
    labels: Vec<f64>,
}

impl Problem {
    fn new(rows: usize, seed: i32) -> Self {
        let (draws, noise) = (Draws::new(seed, 0), Draws::new(seed, 1));
        let values: Vec<f64> = (0..rows * COLUMNS)
            .map(|at| draws.float(at as u32).into())
            .collect();
        let label =
            |(x, row): (&[f64], u32)| 3.0 * x[0] + 2.0 * x[1] * x[2] + f64::from(noise.float(row));
        let labels = values.chunks(COLUMNS).zip(0..).map(label).collect();
        Self { values, labels }
    }

    fn relabelled(mut self, label: impl Fn(f64) -> f64) -> Self {
        self.labels
            .iter_mut()
            .for_each(|value| *value = label(*value));
        self
    }

    fn table(&self) -> Table<'_> {
        Table::row_major(&self.values[..], self.labels.len(), COLUMNS).unwrap()
    }

    fn dataset(&self, params: &Params, reference: Option<&Dataset>) -> Dataset {
        let options = DatasetOptions::default();
        let mut data = Dataset::build(&self.table(), options, params, reference).unwrap();
        data.metadata_mut().set_label(self.labels.clone()).unwrap();
        data
    }

    fn trainer(&self, settings: &str, init: Option<Model>) -> Trainer {
        let params = params(settings);
        Trainer::new(self.dataset(&params, None), params, init).unwrap()
    }

    fn fit(&self, settings: &str, rounds: usize) -> Trainer {
        let mut trainer = self.trainer(settings, None);
        run(&mut trainer, rounds);
        trainer
    }

    fn supply_scores(&self, trainer: &mut Trainer, set: Set) {
        (trainer.score_raw_data(set, None, |score| score(&self.table()))).unwrap();
    }

    /// Output-major, as a trainer's scores are.
    fn predict(&self, model: &Model, kind: PredictKind) -> Vec<f64> {
        let options = PredictOptions {
            kind,
            order: Order::ColumnMajor,
            num_threads: 1,
            ..PredictOptions::default()
        };
        Predictor::new(model)
            .predict_to_vec(&self.table(), &options)
            .unwrap()
    }
}

/// From `name=value` words.
fn pairs(settings: &str) -> Vec<(String, Value)> {
    let words = settings
        .split_whitespace()
        .filter_map(|word| word.split_once('='));
    words
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

fn params(settings: &str) -> Params {
    let base = Params::parse(&pairs("num_threads=1 num_leaves=8"))
        .unwrap()
        .0;
    base.updated(&pairs(settings)).unwrap().0
}

fn run(trainer: &mut Trainer, rounds: usize) {
    for _ in 0..rounds {
        trainer.step().unwrap();
    }
}

fn loss(trainer: &mut Trainer, set: Set) -> f64 {
    trainer.evaluate(set).unwrap()[0].value
}

fn text(model: &Model) -> String {
    model.to_text(SaveOptions::default()).unwrap()
}

fn reloaded(model: &Model) -> Model {
    Model::from_bytes(text(model).as_bytes()).unwrap()
}

/// One of each kind of round.
const VARIANTS: &[&str] = &[
    "",
    "bagging_fraction=0.6 bagging_freq=3 feature_fraction=0.7",
    "extra_trees=true feature_fraction_bynode=0.6",
    "data_sample_strategy=goss learning_rate=0.3",
    "sampling_method=gradient_based bagging_fraction=0.4 bagging_freq=1",
    "boosting=dart drop_rate=0.4 skip_drop=0.2",
    "boosting=dart uniform_drop=true one_drop=true xgboost_dart_mode=true objective=l1",
    "boosting=rf bagging_fraction=0.5 bagging_freq=1",
    "objective=quantile alpha=0.1,0.5,0.9 bagging_fraction=0.7 bagging_freq=1",
    "num_parallel_tree=3 bagging_fraction=0.5 bagging_freq=1",
    "linear_tree=true",
    "tree_method=exact boosting=dart skip_drop=0.2 bagging_fraction=0.7 bagging_freq=1",
    "tree_method=approx objective=fair bagging_fraction=0.7 bagging_freq=1",
    "cegb_penalty_feature_lazy=0.01,0.01,0.01,0.01 bagging_fraction=0.5 bagging_freq=2",
];
