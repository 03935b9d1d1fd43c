//! A whole fit or cross-validation.

use std::ops::DerefMut;

use extendr_api::prelude::*;
use leafwise_core::{
    Evaluation, Result, Session, SessionOptions, Step, StopReason, Trainer, TrainerHandle,
};

use crate::booster::{Booster, booster};
use crate::params::parsed;
use crate::reply::{or_null, reply, strings};
use crate::training::{gradients, scores};
use crate::values::{count, flag, handle, items, new_handle, numbers, parts, rows, text, texts};

struct BoosterHandle(ExternalPtr<Booster>);

impl TrainerHandle for BoosterHandle {
    fn trainer(&mut self) -> Result<impl DerefMut<Target = Trainer>> {
        self.0.trainer()
    }
}

fn with_session<T: Into<Robj>>(
    session: &Robj,
    work: impl FnOnce(&mut Session<BoosterHandle>) -> Result<T>,
) -> Robj {
    reply(|| work(&mut *handle(session)?))
}

/// `is_early` is `NULL` until the last round.
fn outcome(step: Step) -> List {
    list!(
        scores = scores(&step.evaluations),
        warnings = strings(step.warnings),
        is_early = or_null(step.stop.map(|stop| stop == StopReason::EarlyStopping))
    )
}

/// `models` must be distinct.
#[extendr]
fn session_new(params: Robj, models: Robj, training: Robj, is_cv: Robj) -> Robj {
    reply(|| {
        let [name, is_scored] = parts(&training)?;
        let options = SessionOptions {
            is_cross_validation: flag(&is_cv)?,
            evaluates_training_set: flag(&is_scored)?,
            training_name: text(&name)?,
        };
        let models = items(&models)?;
        let handles = models.iter().map(|model| booster(model).map(BoosterHandle));
        let handles = handles.collect::<Result<_>>()?;
        Session::with_trainers(handles, &parsed(&params)?, options).map(new_handle)
    })
}

/// Lets go of the boosters, which would otherwise outlive the next garbage collection.
#[extendr]
fn session_close(session: Robj) -> Robj {
    with_session(&session, |session| session.set_trainers(Vec::new()))
}

#[extendr]
fn session_step(session: Robj) -> Robj {
    with_session(&session, |session| session.step().map(outcome))
}

/// `custom` is empty, or has each booster's gradients and hessians.
#[extendr]
fn session_boost(session: Robj, custom: Robj) -> Robj {
    with_session(&session, |session| {
        let folds: Vec<_> = items(&custom)?
            .iter()
            .map(gradients)
            .collect::<Result<_>>()?;
        session.boost(&Vec::from_iter(folds.iter().map(|[g, h]| (&g[..], &h[..]))))
    })
}

/// `folds` has, for each booster, what R's `evaluate_set()` gives for each of its sets.
#[extendr]
fn session_record(session: Robj, folds: Robj) -> Robj {
    let read = |fold: &Robj| {
        let mut evaluations = Vec::new();
        for set in items(fold)? {
            let [datasets, metrics, values, higher] = parts(&set)?;
            let names = texts(&datasets)?.into_iter().zip(texts(&metrics)?);
            let (values, higher) = (numbers(&values)?, numbers(&higher)?);
            for ((dataset, metric), (&value, &higher)) in names.zip(values.iter().zip(&*higher)) {
                evaluations.push(Evaluation {
                    dataset,
                    metric,
                    value,
                    higher_is_better: higher != 0.0,
                    std_dev: None,
                });
            }
        }
        Ok(evaluations)
    };
    with_session(&session, |session| {
        let folds = items(&folds)?.iter().map(read).collect::<Result<_>>()?;
        session.record(folds).map(outcome)
    })
}

/// The best round by early stopping, or else by the first metric; `NULL` if there is none.
#[extendr]
fn session_best(session: Robj, by_early_stopping: Robj) -> Robj {
    with_session(&session, |session| {
        let best = match flag(&by_early_stopping)? {
            true => session.best(),
            false => session.best_by_first_metric(),
        };
        Ok(or_null(best.map(|best| {
            list!(
                round = best.iteration as i32,
                scores = scores(&best.evaluations),
                deciding = best.deciding as i32 + 1
            )
        })))
    })
}

#[extendr]
fn session_finish(session: Robj, round: Robj) -> Robj {
    with_session(&session, |session| {
        session.finish(Some(count(&round)?)).map(drop)
    })
}

#[extendr]
fn session_out_of_fold(session: Robj, held_out: Robj, num_rows: Robj) -> Robj {
    with_session(&session, |session| {
        let folds: Vec<_> = items(&held_out)?.iter().map(rows).collect::<Result<_>>()?;
        session.out_of_fold_predictions(folds.iter().map(Vec::as_slice), count(&num_rows)?)
    })
}

extendr_module! {
    mod session;
    fn session_new;
    fn session_close;
    fn session_step;
    fn session_boost;
    fn session_record;
    fn session_best;
    fn session_finish;
    fn session_out_of_fold;
}
