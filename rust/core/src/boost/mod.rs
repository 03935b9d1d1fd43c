//! Boosting: everything around the growing of a tree. `round.rs` is the algorithm.

mod booster;
mod dart;
mod distributed;
pub mod draws;
mod gblinear;
mod gpu;
mod gradients;
mod grid_sums;
mod init_model;
mod leaves;
mod linear;
mod refit;
mod resume;
mod round;
mod row_leaves;
mod sampling;
mod scores;
mod sketch;
mod start;
mod update;
mod vector;

use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) use booster::Booster;
pub use booster::{CustomGradients, Set, TrainingData};
use dart::{Dart, DartState};
pub use gblinear::LinearData;
pub(crate) use gpu::BoundMetric;
use gpu::Gpu;
#[cfg(test)]
pub(crate) use gpu::compare_with_cpu;
use gradients::Gradients;
pub use refit::Refit;
use sampling::{Position, Sampler};
use scores::Scores;
use vector::VectorTree;

use crate::binning::FeatureBins;
use crate::dataset::Dataset;
use crate::learner::Learner;
use crate::model::{FeatureInfo, Footprint, Model, Tree};
use crate::objective::{LogTotals, Objective};
use crate::params::{self, Boosting, Params, ProcessType, TABLE};
use crate::threads::{ForkJoinPool, Threads, Throttle};
use crate::{Result, ensure, fail, memory};

/// About what the model and its parameters take for each feature, and a round for each output.
const FEATURE_BYTES: usize = 128;
const OUTPUT_BYTES: usize = 512;

/// A growing model, and all that the next round needs.
pub struct TreeBooster {
    params: Params,
    model: Model,
    pool: Arc<ForkJoinPool>,
    throttle: Throttle,
    objective: Objective,
    learner: Learner,
    sampler: Sampler,
    dart: Option<Dart>,
    gradients: Gradients,
    train_scores: Scores,
    valid: Vec<Scores>,
    /// Rounds that came with the initial model.
    initial_rounds: usize,
    /// Under `process_type=update`, the initial model's trees that no round has taken yet.
    trees_to_update: VecDeque<Tree>,
    /// Each output's start score while the first round is under way, and otherwise empty.
    start_scores: Vec<f64>,
    /// The constant scores that all of a forest's trees start from.
    forest_scores: Vec<f64>,
    /// Whether `gradients` are those of `forest_scores`.
    has_forest_gradients: bool,
    log_totals: LogTotals,
    vector_tree: VectorTree,
    /// Whether the learner has joined other workers.
    is_worker: bool,
    /// Set once the scores are on a GPU.
    gpu: Option<Gpu>,
    /// Those that the host has not taken yet.
    warnings: Vec<String>,
}

impl TreeBooster {
    /// Starts a fit, or continues `init`, whose objective it keeps unless `params` name another.
    pub fn new(data: Dataset, params: Params, init: Option<Model>) -> Result<Self> {
        let params = match &init {
            Some(init) => init.complete_params(params)?,
            None => params,
        };
        check_training_data(&data, &params)?;
        let labels = data.metadata();
        let outputs = (params.num_class.max(params.alpha.len())).max(labels.num_targets);
        memory::expect(outputs, OUTPUT_BYTES)?;
        memory::expect(data.num_features(), FEATURE_BYTES)?;
        if let Some(init) = init.as_ref().filter(|_| params.boosting == Boosting::Dart) {
            init.expect_memory(&init.trees, Footprint::COPY)?;
        }
        let objective = Objective::new(&params, data.metadata())?;
        let mut model = blank_model(&data, &params, &objective);
        model.counts = match params.process_type {
            ProcessType::Default => Some(data.training_counts(params.num_threads)?),
            // The splits stay, and this data has no bins.
            ProcessType::Update => init.as_ref().and_then(|init| init.counts.clone()),
        };
        let mut warnings = Vec::new();
        if let Some(init) = init {
            warnings = init_model::warnings(&init, &model, &params, data.metadata());
            init_model::adopt(&mut model, init)?;
        }
        let trees_to_update = match params.process_type {
            ProcessType::Default => VecDeque::new(),
            ProcessType::Update => update::take_trees(&mut model)?,
        };
        let pool = Arc::new(ForkJoinPool::new(Threads::new(params.num_threads)));
        let initial_rounds = model.num_iterations();
        let position = Position {
            first_round: initial_rounds as u64,
            bags_drawn: 0,
        };
        let mut booster = Self {
            learner: Learner::new(&data, &params, Arc::clone(&pool))?,
            sampler: Sampler::new(&params, data.metadata(), position),
            dart: (params.boosting == Boosting::Dart).then(|| Dart::new(&params, &model, None)),
            gradients: Gradients::new(data.num_rows(), model.trees_per_iteration)?,
            train_scores: Scores::new(
                data.clone(),
                &model,
                init_model::count_raw_data_trees(&model, &data),
            )?,
            valid: Vec::new(),
            initial_rounds,
            trees_to_update,
            start_scores: Vec::new(),
            forest_scores: Vec::new(),
            has_forest_gradients: false,
            log_totals: LogTotals::default(),
            vector_tree: VectorTree::default(),
            is_worker: false,
            gpu: None,
            warnings,
            params,
            model,
            pool,
            throttle: Throttle::default(),
            objective,
        };
        booster.resume()?;
        Ok(booster)
    }

    pub fn add_valid(&mut self, data: Dataset) -> Result<Set> {
        let mut scores = self.scores_for(data, "validation")?;
        scores.move_to(self.gpu_queue(), &self.pool)?;
        self.valid.push(scores);
        Ok(Set::Valid(self.valid.len() - 1))
    }

    fn scores_for(&self, data: Dataset, role: &str) -> Result<Scores> {
        ensure!(
            data.shares_bins_with(self.train_scores.data()),
            Data,
            "the {role} data is binned differently from the training data; build it with the \
             training dataset as its reference"
        );
        Scores::new(data, &self.model, self.train_scores.raw_data_trees())
    }

    fn scores(&self, set: Set) -> Result<&Scores> {
        match set {
            Set::Train => Ok(&self.train_scores),
            Set::Valid(index) if index < self.valid.len() => Ok(&self.valid[index]),
            Set::Valid(index) => fail!(Parameter, "there is no validation set number {index}"),
        }
    }

    /// One set's scores, with the model and threads that they need to catch up.
    fn scores_mut(&mut self, set: Set) -> Result<(&mut Scores, &Model, &ForkJoinPool)> {
        self.scores(set)?;
        let scores = match set {
            Set::Valid(index) => &mut self.valid[index],
            Set::Train => {
                self.restore_scores()?;
                &mut self.train_scores
            }
        };
        if let Some(dart) = &self.dart {
            dart.set_grid(&self.model, scores);
        }
        Ok((scores, &self.model, &self.pool))
    }

    fn all_scores(&mut self) -> impl Iterator<Item = &mut Scores> {
        self.valid.iter_mut().chain([&mut self.train_scores])
    }

    pub fn dataset(&self, set: Set) -> Result<&Dataset> {
        Ok(self.scores(set)?.data())
    }

    /// The leading rounds that need raw data, because some of their thresholds fall inside bins.
    fn raw_data_rounds(&self) -> usize {
        self.train_scores.raw_data_trees() / self.model.trees_per_round()
    }

    /// How many leading rounds the host must still score on this set's raw data.
    pub fn unscored_rounds(&self, set: Set) -> usize {
        match self.scores(set).is_ok_and(Scores::lacks_raw_data_scores) {
            true => self.raw_data_rounds(),
            false => 0,
        }
    }

    pub fn set_model_scores(&mut self, set: Set, values: Vec<f64>) -> Result<()> {
        self.scores_mut(set)?.0.set_raw_data_scores(values)
    }

    /// One set's raw scores, with the model and the threads to evaluate them by.
    pub fn raw_scores(&mut self, set: Set) -> Result<(&[f64], &Model, &ForkJoinPool)> {
        let (scores, model, pool) = self.scores_mut(set)?;
        Ok((scores.current(model, pool)?, model, pool))
    }

    /// Undoes the rounds after the first `rounds`, but none of the initial model's.
    pub fn truncate(&mut self, rounds: usize) -> Result<()> {
        let rounds = rounds.max(self.initial_rounds);
        if rounds < self.model.num_iterations() {
            self.restore_scores()?;
            let trees = rounds * self.model.trees_per_round();
            match &mut self.dart {
                Some(dart) => dart.rewind(&mut self.model, rounds),
                None => self.model.trees.truncate(trees),
            }
            // Subtracting the trees would leave rounding errors behind.
            self.invalidate_from(trees);
            self.record_state();
        }
        Ok(())
    }

    /// Tells all scores that the trees from number `first` on have changed.
    fn invalidate_from(&mut self, first: usize) {
        match self.dart {
            // Its rounds rescale earlier trees too.
            Some(_) => self.all_scores().for_each(Scores::invalidate),
            None => (self.all_scores()).for_each(|scores| scores.invalidate_from(first)),
        }
    }

    /// Lets `edit` change the model, but none of the trees before number `first`.
    pub fn edit_model<R>(
        &mut self,
        first: usize,
        edit: impl FnOnce(&mut Model) -> Result<R>,
    ) -> Result<R> {
        self.restore_scores()?;
        let result = edit(&mut self.model);
        if result.is_err() || first >= self.model.trees.len() {
            return result;
        }
        self.invalidate_from(first);
        if first < self.train_scores.raw_data_trees() {
            let count = init_model::count_raw_data_trees(&self.model, self.train_scores.data());
            self.all_scores()
                .for_each(|scores| scores.forget_raw_data_scores(count));
        }
        self.restart_dart(self.dart.as_ref().map(|dart| dart.state().clone()));
        result
    }

    /// Starts DART again from a saved state, unless that could drop trees which need raw data.
    fn restart_dart(&mut self, state: Option<DartState>) {
        let state = state.filter(|state| state.first_round >= self.raw_data_rounds());
        if let Some(dart) = &mut self.dart {
            *dart = Dart::new(&self.params, &self.model, state);
        }
    }

    pub fn set_params(&mut self, params: Params) -> Result<()> {
        let old = &self.params;
        let fixed = "boosting dialect multi_strategy num_class num_parallel_tree process_type";
        for info in fixed.split(' ').filter_map(params::find) {
            let (name, is_same) = (info.name, info.value(&params) == info.value(old));
            ensure!(is_same, Parameter, "cannot change {name} during training");
        }
        let data = self.train_scores.data().clone();
        if let Some(reason) = data.needs_rebinning(&params)
            && data.needs_rebinning(old).as_ref() != Some(&reason)
        {
            fail!(Parameter, "{reason}");
        }
        self.check_device_for(&params)?;
        check_training_data(&data, &params)?;
        let objective = match params.objective == old.objective
            && agree(&params, old, &["Objectives", "Ranking"])
        {
            true => None,
            false => Some(self.objective_for(&params, &data)?),
        };
        ensure!(
            objective.is_none() || !self.is_worker,
            Parameter,
            "on several workers, the objective cannot change during training"
        );
        let threads =
            (params.num_threads != old.num_threads).then(|| Threads::new(params.num_threads));
        let threads = threads.filter(|threads| threads.count() != self.pool.size());
        ensure!(
            threads.is_none() || !self.is_worker,
            Parameter,
            "on several workers, num_threads cannot change during training"
        );
        // First, so that the random draws do not depend on whether the threads change too.
        self.learner.set_params(&params)?;
        if let Some(threads) = threads {
            let old = self.replace_learner(&data, &params, Arc::new(ForkJoinPool::new(threads)))?;
            self.learner.inherit_used_features(old);
        }
        self.restore_scores()?;
        if let Some(mut objective) = objective {
            objective.restore(&self.objective.state());
            self.model.link = objective.link().clone();
            self.objective = objective;
            self.forget_gpu_training();
            self.forest_scores.clear();
        }
        self.sampler.set_params(&params, data.metadata());
        self.model.parameters = params.listing(data.categorical_features());
        self.model
            .set_monotone_constraints(&params.monotone_constraints);
        self.params = params;
        Ok(())
    }

    pub fn set_train_data(&mut self, data: Dataset) -> Result<()> {
        check_training_data(&data, &self.params)?;
        let scores = self.scores_for(data.clone(), "new training")?;
        let objective = self.objective_for(&self.params, &data)?;
        let gradients = Gradients::new(data.num_rows(), self.model.trees_per_iteration)?;
        let counts = data.training_counts(self.params.num_threads)?;
        self.restore_scores()?;
        self.replace_learner(&data, &self.params.clone(), Arc::clone(&self.pool))?;
        self.model.counts = Some(counts);
        self.sampler = Sampler::new(&self.params, data.metadata(), self.sampler.position);
        (self.objective, self.gradients) = (objective, gradients);
        self.train_scores.replace_with(scores);
        self.forget_gpu_training();
        if !self.model.trees.is_empty() {
            let role = "new training data";
            (self.warnings).extend(self.model.init_score_warning(data.metadata(), role));
        }
        self.model.has_init_score = data.metadata().init_score.is_some();
        self.forest_scores.clear();
        Ok(())
    }

    fn objective_for(&self, params: &Params, data: &Dataset) -> Result<Objective> {
        let objective = Objective::new(params, data.metadata())?;
        init_model::check_outputs(self.model.trees_per_iteration, objective.num_outputs())?;
        Ok(objective)
    }

    /// Returns the old learner.
    fn replace_learner(
        &mut self,
        data: &Dataset,
        params: &Params,
        pool: Arc<ForkJoinPool>,
    ) -> Result<Learner> {
        ensure!(
            !self.is_worker,
            Parameter,
            "on several workers, the data cannot change during training"
        );
        let mut learner = Learner::new(data, params, Arc::clone(&pool))?;
        // If the old state does not fit the new parameters, the random draws start afresh.
        learner.restore(&self.learner.state()).ok();
        self.pool = pool;
        Ok(std::mem::replace(&mut self.learner, learner))
    }
}

/// Whether all the parameters in these sections of the table are the same.
pub fn agree(first: &Params, second: &Params, sections: &[&str]) -> bool {
    let mut infos = TABLE.iter().filter(|info| sections.contains(&info.section));
    infos.all(|info| info.value(first) == info.value(second))
}

fn check_training_data(data: &Dataset, params: &Params) -> Result<()> {
    ensure!(data.num_rows() > 0, Data, "the training data has no rows");
    ensure!(
        params.boosting != Boosting::Linear,
        Parameter,
        "boosting=gblinear grows no trees; train it through leafwise.xgboost"
    );
    ensure!(
        params.boosting != Boosting::RandomForest || data.metadata().init_score.is_none(),
        Parameter,
        "boosting=rf cannot start from an init_score"
    );
    if params.linear_tree {
        let mut numerical = data.features().iter().filter(|f| !f.bins.is_categorical());
        numerical
            .try_for_each(|feature| linear::raw_column(data, feature.index as u32).map(drop))?;
    }
    Ok(())
}

fn blank_model(data: &Dataset, params: &Params, objective: &Objective) -> Model {
    let outputs = objective.num_outputs();
    let mut model = Model::new(data.schema().clone(), objective.link().clone(), outputs);
    model.num_parallel_tree = params.num_parallel_tree;
    model.average_output = params.boosting == Boosting::RandomForest;
    model.set_monotone_constraints(&params.monotone_constraints);
    model.parameters = params.listing(data.categorical_features());
    model.has_init_score = data.metadata().init_score.is_some();
    model.label_index = data.label_index() as i32;
    model.derived = data.derived_features();
    for feature in data.column_features() {
        model.feature_infos[feature.index] = describe(&feature.bins);
    }
    model.absent_is_missing = params.conventions().absent_is_missing;
    if params.conventions().stores_base_scores {
        model.base_scores = (0..outputs)
            .map(|output| objective.start_score(output))
            .collect();
    }
    model
}

fn describe(bins: &FeatureBins) -> FeatureInfo {
    if bins.is_categorical() {
        let codes = bins.categories().iter().map(|&code| code as i32);
        return FeatureInfo::Categories([-1].into_iter().chain(codes).collect());
    }
    let (min, max) = bins.range();
    FeatureInfo::Range { min, max }
}
