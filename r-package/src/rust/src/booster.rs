//! The model behind a booster, and its files.

use std::sync::Arc;

use extendr_api::prelude::*;
use leafwise_core::{
    ExportKind, ExportOptions, Importance, Model, ModelState, PredictOptions, Predictor, Result,
    SaveOptions, Score, SqlDialect, Trainer,
};

use crate::reply::{fail, reply, strings};
use crate::values::{self, bytes, handle, new_handle, number, optional, path, text, texts};

pub struct Booster(pub ModelState);

pub fn booster(value: &Robj) -> Result<ExternalPtr<Booster>> {
    handle(value)
}

impl Booster {
    pub fn model(&self) -> &Model {
        self.0.model()
    }

    pub fn trainer(&mut self) -> Result<&mut Trainer> {
        match &mut self.0 {
            ModelState::Training(trainer) => Ok(trainer),
            ModelState::Finished(_) => fail!(
                Model,
                "this model holds no training data; pass it to lgb.train() as init_model"
            ),
        }
    }

    pub fn predictor(&mut self) -> Result<Arc<Predictor>> {
        Ok(self.0.predictor_for(PredictOptions::default())?.0)
    }
}

pub fn finished(model: Model) -> Robj {
    new_handle(Booster(model.into()))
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

#[extendr]
fn booster_export(model: Robj, file: Robj, request: Robj, table: Robj, dialect: Robj) -> Robj {
    reply(|| {
        let [kind, rounds] = values::parts(&request)?;
        let options = ExportOptions {
            kind: ExportKind::named(&text(&kind)?)?,
            rounds: values::rounds(&rounds)?,
            missing: None,
            table: optional(&table, texts)?.unwrap_or_default(),
            dialect: optional(&dialect, |name| SqlDialect::named(&text(name)?))?,
        };
        booster(&model)?.model().export(&path(&file)?, &options)
    })
}

/// The value of the score that chose the best round, if the model records it.
#[extendr]
fn booster_best_score(model: Robj) -> Robj {
    reply(|| {
        let best = booster(&model)?.model().best_score();
        Ok(best.map(|(scores, deciding)| scores[deciding].value))
    })
}

/// `scores` holds the datasets, the metrics and the values. `deciding` counts from 1.
#[extendr]
fn booster_set_best_score(model: Robj, rounds: Robj, scores: Robj, deciding: Robj) -> Robj {
    reply(|| {
        let [datasets, metrics, values] = values::parts(&scores)?;
        let names = texts(&datasets)?.into_iter().zip(texts(&metrics)?);
        let score = |((dataset, metric), &value)| Score {
            dataset,
            metric,
            value,
        };
        let scores = names
            .zip(values::numbers(&values)?.iter())
            .map(score)
            .collect();
        let (rounds, deciding) = (values::rounds(&rounds)?, values::count(&deciding)?);
        booster(&model)?.0.edit(usize::MAX, |model| {
            model.set_best_score(rounds, scores, deciding.saturating_sub(1));
            Ok(())
        })
    })
}

/// Frees the training data and keeps the model.
#[extendr]
fn booster_finish(model: Robj) -> Robj {
    reply(|| {
        let booster = &mut *booster(&model)?;
        booster.0 = ModelState::Finished(booster.predictor()?);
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
    fn booster_export;
    fn booster_best_score;
    fn booster_set_best_score;
    fn booster_finish;
}
