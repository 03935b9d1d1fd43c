//! A fit in progress, and early stopping. Sets are numbered from 0, the training set.

use extendr_api::prelude::*;
use leafwise_core::train::{EarlyStopping, Evaluation, Progress, Set, Trainer};
use leafwise_core::{Result, memory};

use crate::booster::{Booster, booster};
use crate::dataset::dataset;
use crate::params::{pairs, parsed};
use crate::reply::{or_null, reply, strings};
use crate::values::{
    count, flag, handle, mapped, new_handle, numbers, optional, parts, text, texts,
};

fn with_trainer<T: Into<Robj>>(model: &Robj, work: impl FnOnce(&mut Trainer) -> Result<T>) -> Robj {
    reply(|| work(booster(model)?.trainer()?))
}

fn set_of(number: &Robj) -> Result<Set> {
    Ok(count(number)?.checked_sub(1).map_or(Set::Train, Set::Valid))
}

/// The round's warnings, which are `NULL` on most rounds.
fn warnings(progress: Progress) -> Robj {
    or_null((!progress.warnings.is_empty()).then(|| strings(progress.warnings)))
}

#[extendr]
fn trainer_new(data: Robj, params: Robj, init: Robj) -> Robj {
    reply(|| {
        let init = optional(&init, booster)?
            .map(|init| init.model().copied())
            .transpose()?;
        let trainer = Trainer::new((*dataset(&data)?).clone(), parsed(&params)?, init)?;
        Ok(new_handle(Booster::Training {
            trainer: Box::new(trainer),
            snapshot: None,
        }))
    })
}

#[extendr]
fn trainer_add_valid(model: Robj, name: Robj, data: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        trainer
            .add_valid(&text(&name)?, (*dataset(&data)?).clone())
            .map(drop)
    })
}

#[extendr]
fn trainer_set_data(model: Robj, data: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        trainer.set_train_data((*dataset(&data)?).clone())
    })
}

#[extendr]
fn trainer_unscored_rounds(model: Robj, set: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        Ok(trainer.unscored_rounds(set_of(&set)?) as i32)
    })
}

#[extendr]
fn trainer_set_scores(model: Robj, set: Robj, scores: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        trainer.set_model_scores(set_of(&set)?, memory::copied(&numbers(&scores)?)?)
    })
}

#[extendr]
fn trainer_step(model: Robj) -> Robj {
    with_trainer(&model, |trainer| trainer.step().map(warnings))
}

#[extendr]
fn trainer_step_with(model: Robj, gradients: Robj, hessians: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        let singles = |values| mapped(&numbers(values)?, |value| value as f32);
        trainer
            .step_with(&singles(&gradients)?, &singles(&hessians)?)
            .map(warnings)
    })
}

#[extendr]
fn trainer_objective_scores(model: Robj) -> Robj {
    with_trainer(&model, |trainer| trainer.objective_scores().map(Robj::from))
}

#[extendr]
fn trainer_responses(model: Robj, set: Robj) -> Robj {
    with_trainer(&model, |trainer| trainer.responses(set_of(&set)?))
}

/// The built-in metrics on one set.
#[extendr]
fn trainer_evaluate(model: Robj, set: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        let scores = trainer.evaluate(set_of(&set)?)?;
        Ok(List::from_values([
            strings(scores.iter().map(|score| &score.metric)),
            scores.iter().map(|score| score.value).collect_robj(),
            scores
                .iter()
                .map(|score| score.higher_is_better)
                .collect_robj(),
        ]))
    })
}

#[extendr]
fn trainer_rollback(model: Robj) -> Robj {
    with_trainer(&model, Trainer::rollback)
}

#[extendr]
fn trainer_rounds_after(model: Robj, iteration: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        Ok(trainer.rounds_after(count(&iteration)?) as i32)
    })
}

#[extendr]
fn trainer_restore_best(model: Robj, rounds: Robj) -> Robj {
    with_trainer(&model, |trainer| trainer.restore_best(count(&rounds)?))
}

#[extendr]
fn trainer_update_params(model: Robj, changes: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        let (params, warnings) = trainer.params().updated(&pairs(&changes)?)?;
        trainer.set_params(params).map(|()| strings(warnings))
    })
}

/// Early stopping, with what each round's values mean.
struct Stopper {
    rule: EarlyStopping,
    evaluations: Vec<Evaluation>,
}

/// `layout` holds each value's dataset, metric and direction.
#[extendr]
fn stopper_new(params: Robj, layout: Robj, training_set: Robj) -> Robj {
    reply(|| {
        let params = parsed(&params)?;
        let rule = EarlyStopping::new(
            params.early_stopping_round.max(0) as usize,
            params.first_metric_only,
            vec![params.early_stopping_min_delta],
            optional(&training_set, text)?,
        )?;
        let [datasets, metrics, higher] = parts(&layout)?;
        let names = texts(&datasets)?.into_iter().zip(texts(&metrics)?);
        let evaluation = |((dataset, metric), &higher): (_, &f64)| Evaluation {
            dataset,
            metric,
            value: f64::NAN,
            higher_is_better: higher != 0.0,
        };
        let evaluations = names
            .zip(numbers(&higher)?.iter())
            .map(evaluation)
            .collect();
        Ok(new_handle(Stopper { rule, evaluations }))
    })
}

/// `NULL` while the fit goes on.
#[extendr]
fn stopper_observe(stopper: Robj, round: Robj, values: Robj, last: Robj) -> Robj {
    reply(|| {
        let mut stopper = handle::<Stopper>(&stopper)?;
        let Stopper { rule, evaluations } = &mut *stopper;
        for (evaluation, &value) in evaluations.iter_mut().zip(numbers(&values)?.iter()) {
            evaluation.value = value;
        }
        let stop = rule.observe(count(&round)?, evaluations, flag(&last)?)?;
        Ok(or_null(stop.map(|stop| {
            list!(
                round = stop.best_iteration as i32,
                deciding = stop.deciding as i32 + 1,
                early = stop.early
            )
        })))
    })
}

extendr_module! {
    mod training;
    fn trainer_new;
    fn trainer_add_valid;
    fn trainer_set_data;
    fn trainer_unscored_rounds;
    fn trainer_set_scores;
    fn trainer_step;
    fn trainer_step_with;
    fn trainer_objective_scores;
    fn trainer_responses;
    fn trainer_evaluate;
    fn trainer_rollback;
    fn trainer_rounds_after;
    fn trainer_restore_best;
    fn trainer_update_params;
    fn stopper_new;
    fn stopper_observe;
}
