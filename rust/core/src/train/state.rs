//! A model as a host's booster holds it: in training, or finished.

use std::sync::Arc;

use super::Trainer;
use crate::Result;
use crate::model::Model;
use crate::predict::{PredictOptions, Predictor};

/// A model that can be read, edited and predicted from, whether or not it is still in training.
pub enum ModelState {
    /// With its datasets.
    Training(Box<Trainer>),
    /// Loaded, or freed of its datasets.
    Finished(Arc<Predictor>),
}

impl From<Trainer> for ModelState {
    fn from(trainer: Trainer) -> Self {
        Self::Training(Box::new(trainer))
    }
}

impl From<Model> for ModelState {
    fn from(model: Model) -> Self {
        Self::Finished(Arc::new(Predictor::new(model)))
    }
}

impl ModelState {
    /// The model as it stands.
    pub fn model(&self) -> &Model {
        match self {
            Self::Training(trainer) => trainer.model(),
            Self::Finished(predictor) => predictor.model(),
        }
    }

    /// A predictor that has the rounds in `options`, and the options to give it. Later training
    /// and edits do not change it.
    pub fn predictor_for<'a>(
        &mut self,
        options: PredictOptions<'a>,
    ) -> Result<(Arc<Predictor>, PredictOptions<'a>)> {
        let (predictor, rounds) = match self {
            Self::Training(trainer) => trainer.snapshot(options.rounds)?,
            Self::Finished(predictor) => (Arc::clone(predictor), options.rounds),
        };
        Ok((predictor, PredictOptions { rounds, ..options }))
    }

    /// As [`Trainer::edit_model`].
    pub fn edit<R>(
        &mut self,
        first: usize,
        edit: impl FnOnce(&mut Model) -> Result<R>,
    ) -> Result<R> {
        match self {
            Self::Training(trainer) => trainer.edit_model(first, edit),
            Self::Finished(predictor) => edit(Predictor::unshared_model(predictor)?),
        }
    }
}

impl Predictor {
    /// A shared predictor's model, to edit. Its other owners keep the model as it was.
    pub fn unshared_model(shared: &mut Arc<Self>) -> Result<&mut Model> {
        if Arc::get_mut(shared).is_none() {
            *shared = Arc::new(Self::new(shared.model().copied()?));
        }
        let own = Arc::get_mut(shared).expect("it was just made unique");
        Ok(own.model_mut())
    }
}
