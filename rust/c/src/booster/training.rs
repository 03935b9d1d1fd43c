//! What a booster trains on, from which its trainer is made again after a merge or a refit.

use std::sync::Arc;

use leafwise_core::{Dataset, Model, ModelState, Params, Result, Set, Trainer, fail, memory};

use crate::dataset::SharedDataset;
use crate::handles::{DatasetHandle, lock};
use crate::log;

/// Where the scores of the trees that a trainer starts with come from.
enum EarlierScores {
    /// From the datasets' bins.
    Bins,
    /// LightGBM does not score merged trees, so its callers put their raw predictions in each
    /// dataset's `init_score`. Those of a random forest are a sum over this many rounds.
    InitScore { divisor: f64 },
    /// A refit has found them for the training set.
    Refit(Vec<f64>),
}

pub(super) struct Training {
    pub params: Params,
    /// The training set, and then the validation sets.
    datasets: Vec<Dataset>,
    /// The training set's handle, and its version when it was last read.
    source: SharedDataset,
    version: u64,
    earlier_scores: EarlierScores,
}

fn read(source: &SharedDataset) -> Result<(Dataset, u64)> {
    let mut state = lock(source)?;
    Ok((state.finished()?.clone(), state.version))
}

impl Training {
    pub fn start(train_data: &DatasetHandle, params: Params) -> Result<(Self, Trainer)> {
        let source = Arc::clone(train_data.get()?);
        let (data, version) = read(&source)?;
        log::warn(data.needs_rebinning(&params));
        let trainer = Trainer::new(data.clone(), params.clone(), None)?;
        let training = Self {
            params,
            datasets: vec![data],
            source,
            version,
            earlier_scores: EarlierScores::Bins,
        };
        Ok((training, trainer))
    }

    /// A trainer that continues `model`.
    pub fn resume(&self, model: &Model) -> Result<Trainer> {
        let (data, mut scores) = self.split(&self.datasets[0], model)?;
        let mut trainer = Trainer::new(data, self.params.clone(), Some(model.copied()?))?;
        if let EarlierScores::Refit(of_refit) = &self.earlier_scores {
            scores = Some(memory::copied(of_refit)?);
        }
        set_scores(&mut trainer, Set::Train, scores)?;
        for data in &self.datasets[1..] {
            self.attach_valid(&mut trainer, data)?;
        }
        Ok(trainer)
    }

    /// The dataset for the trainer, and the scores of the merged trees if it held those.
    fn split(&self, data: &Dataset, model: &Model) -> Result<(Dataset, Option<Vec<f64>>)> {
        let mut data = data.clone();
        let EarlierScores::InitScore { divisor } = self.earlier_scores else {
            return Ok((data, None));
        };
        let mut scores = data.metadata().field("init_score")?;
        if let Some(scores) = &mut scores {
            model.check_init_score(scores, data.num_rows())?;
            scores.iter_mut().for_each(|score| *score /= divisor);
        }
        data.set_field("init_score", None, 1)?;
        Ok((data, scores))
    }

    fn attach_valid(&self, trainer: &mut Trainer, data: &Dataset) -> Result<()> {
        let (data, scores) = self.split(data, trainer.model())?;
        let set = trainer.add_valid(&format!("valid_{}", trainer.num_valid()), data)?;
        set_scores(trainer, set, scores)
    }

    pub fn add_valid(&mut self, trainer: &mut Trainer, data: Dataset) -> Result<()> {
        self.attach_valid(trainer, &data)?;
        self.datasets.push(data);
        Ok(())
    }

    pub fn set_train_data(&mut self, trainer: &mut Trainer, source: SharedDataset) -> Result<()> {
        let (given, version) = read(&source)?;
        let (data, scores) = self.split(&given, trainer.model())?;
        trainer.set_train_data(data)?;
        (self.datasets[0], self.source, self.version) = (given, source, version);
        set_scores(trainer, Set::Train, scores)
    }

    /// Takes in the labels or weights that have been set on the training set since it was read.
    pub fn follow_fields(&mut self, trainer: &mut Trainer) -> Result<()> {
        if lock(&self.source)?.version != self.version {
            self.set_train_data(trainer, Arc::clone(&self.source))?;
        }
        Ok(())
    }

    /// Puts `other`'s trees before those of `state`.
    pub fn merge(&mut self, state: &mut ModelState, other: Model) -> Result<()> {
        let divisor = match other.averages_trees() {
            true => other.num_iterations() as f64,
            false => 1.0,
        };
        let merged = match state.model() {
            own if own.num_trees() > 0 => own.preceded_by(&other)?,
            _ => other,
        };
        if let ModelState::Training(trainer) = state
            && trainer.model().num_trees() > 0
        {
            // Its own trees now count among the earlier ones.
            for (number, data) in self.datasets.iter_mut().enumerate() {
                if data.metadata().field("init_score")?.is_some() {
                    let scores = trainer.raw_scores(Set::numbered(number))?;
                    data.set_field("init_score", Some(scores), 1)?;
                }
            }
        }
        (*state, self.earlier_scores) = (merged.into(), EarlierScores::InitScore { divisor });
        Ok(())
    }

    /// Fits the leaves of `state` to the training set, given each row's leaf in each tree.
    pub fn refit(&mut self, state: &mut ModelState, leaves: &[i32]) -> Result<()> {
        let (data, version) = read(&self.source)?;
        let refit = state.model().refit_leaves(leaves, &data, &self.params)?;
        log::warn(refit.warnings);
        (self.datasets[0], self.version) = (data, version);
        self.earlier_scores = (refit.scores).map_or(EarlierScores::Bins, EarlierScores::Refit);
        *state = refit.model.into();
        Ok(())
    }

    pub fn num_rows(&self, number: usize) -> Result<usize> {
        match self.datasets.get(number) {
            Some(data) => Ok(data.num_rows()),
            None => fail!(
                Parameter,
                "data_idx {number} is out of range: the booster has {} datasets",
                self.datasets.len()
            ),
        }
    }
}

fn set_scores(trainer: &mut Trainer, set: Set, scores: Option<Vec<f64>>) -> Result<()> {
    scores.map_or(Ok(()), |scores| trainer.set_initial_scores(set, scores))
}
