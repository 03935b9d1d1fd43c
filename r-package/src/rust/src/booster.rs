//! The model behind a booster, and its files.

use std::sync::Arc;

use extendr_api::prelude::*;
use leafwise_core::{
    Calibration, Importance, Model, PredictOptions, Predictor, Result, SaveOptions, Trainer,
};

use crate::reply::{fail, reply, strings};
use crate::values::{self, bytes, handle, new_handle, number, path};

pub enum Booster {
    Training(Box<Trainer>),
    Finished(Arc<Predictor>),
}

pub fn booster(value: &Robj) -> Result<ExternalPtr<Booster>> {
    handle(value)
}

impl Booster {
    pub fn model(&self) -> &Model {
        match self {
            Self::Training(trainer) => trainer.model(),
            Self::Finished(predictor) => predictor.model(),
        }
    }

    pub fn trainer(&mut self) -> Result<&mut Trainer> {
        match self {
            Self::Training(trainer) => Ok(trainer),
            Self::Finished(_) => fail!(
                Model,
                "this model holds no training data; pass it to lgb.train() as init_model"
            ),
        }
    }

    /// A predictor that has the rounds in `options`, and the options to give it.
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

    pub fn predictor(&mut self) -> Result<Arc<Predictor>> {
        Ok(self.predictor_for(PredictOptions::default())?.0)
    }

    pub fn store(&mut self, calibration: Calibration) -> Result<()> {
        let store = |model: &mut Model| {
            calibration.store(model);
            Ok(())
        };
        match self {
            Self::Training(trainer) => trainer.edit_model(usize::MAX, store),
            Self::Finished(predictor) => store(
                Arc::get_mut(predictor)
                    .expect("no call keeps it")
                    .model_mut(),
            ),
        }
    }
}

pub fn finished(model: Model) -> Robj {
    new_handle(Booster::Finished(Predictor::new(model).into()))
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
        *booster = Booster::Finished(booster.predictor()?);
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
