//! The model behind a booster, and its files.

use extendr_api::prelude::*;
use leafwise_core::model::{Importance, Model, SaveOptions};
use leafwise_core::predict::Predictor;
use leafwise_core::train::Trainer;
use leafwise_core::{Result, fail};

use crate::reply::{reply, strings};
use crate::values::{self, bytes, handle, new_handle, number, path};

pub enum Booster {
    Training {
        trainer: Box<Trainer>,
        /// A copy of the model with its prediction engines, and the revision that it copies.
        snapshot: Option<(u64, Predictor)>,
    },
    Finished(Predictor),
}

pub fn booster(value: &Robj) -> Result<ExternalPtr<Booster>> {
    handle(value)
}

impl Booster {
    pub fn model(&self) -> &Model {
        match self {
            Self::Training { trainer, .. } => trainer.model(),
            Self::Finished(predictor) => predictor.model(),
        }
    }

    pub fn trainer(&mut self) -> Result<&mut Trainer> {
        match self {
            Self::Training { trainer, .. } => Ok(trainer),
            Self::Finished(_) => fail!(
                Model,
                "this model holds no training data; pass it to lgb.train() as init_model"
            ),
        }
    }

    pub fn predictor(&mut self) -> Result<&Predictor> {
        match self {
            Self::Training { trainer, snapshot } => {
                let revision = trainer.revision();
                let current = match snapshot.take().filter(|(copied, _)| *copied == revision) {
                    Some(current) => current,
                    None => (revision, Predictor::new(trainer.model().copied()?)),
                };
                Ok(&snapshot.insert(current).1)
            }
            Self::Finished(predictor) => Ok(predictor),
        }
    }

    pub fn edit_model(&mut self, edit: impl FnOnce(&mut Model)) -> Result<()> {
        match self {
            Self::Training { trainer, .. } => trainer.edit_model(|model| {
                edit(model);
                Ok(())
            }),
            Self::Finished(predictor) => {
                edit(predictor.model_mut());
                Ok(())
            }
        }
    }
}

fn finished(model: Model) -> Robj {
    new_handle(Booster::Finished(Predictor::new(model)))
}

fn save_options(rounds: &Robj, by_gain: &Robj) -> Result<SaveOptions> {
    Ok(SaveOptions {
        rounds: values::rounds(rounds)?,
        importance: match number(by_gain)? {
            0.0 => Importance::Split,
            1.0 => Importance::Gain,
            other => fail!(
                Parameter,
                "feature_importance_type must be 0 (splits) or 1 (gain), not {other}"
            ),
        },
    })
}

#[extendr]
fn booster_load(file: Robj) -> Robj {
    reply(|| Ok(finished(Model::load(&path(&file)?)?)))
}

#[extendr]
fn booster_from_bytes(stored: Robj) -> Robj {
    reply(|| Ok(finished(Model::from_bytes(bytes(&stored)?)?)))
}

#[extendr]
fn booster_to_bytes(model: Robj, rounds: Robj, by_gain: Robj) -> Robj {
    reply(|| {
        let text = booster(&model)?
            .model()
            .to_text(save_options(&rounds, &by_gain)?)?;
        Ok(Raw::from_bytes(text.as_bytes()))
    })
}

#[extendr]
fn booster_save(model: Robj, file: Robj, rounds: Robj, by_gain: Robj) -> Robj {
    reply(|| {
        booster(&model)?
            .model()
            .save(&path(&file)?, save_options(&rounds, &by_gain)?)
    })
}

#[extendr]
fn booster_to_json(model: Robj, rounds: Robj, by_gain: Robj) -> Robj {
    reply(|| {
        let options = save_options(&rounds, &by_gain)?;
        Ok(strings([booster(&model)?.model().to_json(options)?]))
    })
}

/// Frees the training data and keeps the model.
#[extendr]
fn booster_finish(model: Robj) -> Robj {
    reply(|| {
        let mut booster = booster(&model)?;
        *booster = Booster::Finished(Predictor::new(booster.model().copied()?));
        Ok(())
    })
}

extendr_module! {
    mod booster;
    fn booster_load;
    fn booster_from_bytes;
    fn booster_to_bytes;
    fn booster_save;
    fn booster_to_json;
    fn booster_finish;
}
