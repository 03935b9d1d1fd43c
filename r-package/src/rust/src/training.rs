//! One model in training. Sets are numbered from 0, the training set.

use extendr_api::prelude::*;
use leafwise_core::{Evaluation, Result, Set, Trainer};

use crate::booster::{Booster, booster};
use crate::dataset::dataset;
use crate::params::{pairs, parsed};
use crate::reply::{reply, strings};
use crate::table::Source;
use crate::values::{self, count, mapped, new_handle, numbers, optional, parts, text};

fn with_trainer<T: Into<Robj>>(model: &Robj, work: impl FnOnce(&mut Trainer) -> Result<T>) -> Robj {
    reply(|| work(booster(model)?.trainer()?))
}

fn set_of(number: &Robj) -> Result<Set> {
    count(number).map(Set::numbered)
}

/// A list of gradients and hessians.
pub fn gradients(both: &Robj) -> Result<[Vec<f32>; 2]> {
    let [gradients, hessians] = parts(both)?;
    let singles = |values| mapped(&numbers(values)?, |value| value as f32);
    Ok([singles(&gradients)?, singles(&hessians)?])
}

/// Evaluations by field. `errors` is empty unless they are means over folds.
pub fn scores(evaluations: &[Evaluation]) -> List {
    let all = || evaluations.iter();
    list!(
        data_names = strings(all().map(|each| &each.dataset)),
        names = strings(all().map(|each| &each.metric)),
        values = Vec::from_iter(all().map(|each| each.value)),
        higher_better = Vec::from_iter(all().map(|each| each.higher_is_better)),
        errors = Vec::from_iter(all().filter_map(|each| each.std_dev))
    )
}

/// With `num_folds`, it is one of that many folds.
#[extendr]
fn trainer_new(data: Robj, params: Robj, init: Robj, num_folds: Robj) -> Robj {
    reply(|| {
        let init = optional(&init, booster)?
            .map(|init| init.model().copied())
            .transpose()?;
        let (data, params) = ((*dataset(&data)?).clone(), parsed(&params)?);
        let trainer = match optional(&num_folds, count)? {
            Some(count) => Trainer::for_fold(data, params, init, count)?,
            None => Trainer::new(data, params, init)?,
        };
        Ok(new_handle(Booster(trainer.into())))
    })
}

/// Returns warnings.
#[extendr]
fn trainer_add_valid(model: Robj, name: Robj, data: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        trainer.add_valid(&text(&name)?, (*dataset(&data)?).clone())?;
        Ok(strings(trainer.take_warnings()))
    })
}

#[extendr]
fn trainer_set_data(model: Robj, data: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        trainer.set_train_data((*dataset(&data)?).clone())
    })
}

#[extendr]
fn trainer_needs_raw_data(model: Robj, set: Robj) -> Robj {
    with_trainer(&model, |trainer| Ok(trainer.needs_raw_data(set_of(&set)?)))
}

#[extendr]
fn trainer_score_raw_data(model: Robj, set: Robj, table: Robj, rows: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        let (source, rows) = (Source::new(&table)?, optional(&rows, values::rows)?);
        trainer.score_raw_data(set_of(&set)?, rows.as_deref(), |score| {
            score(&source.table()?)
        })
    })
}

/// `custom` is `NULL` for the built-in objective. Returns warnings.
#[extendr]
fn trainer_step(model: Robj, custom: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        match optional(&custom, gradients)? {
            Some([gradients, hessians]) => trainer.step_with(&gradients, &hessians)?,
            None => trainer.step()?,
        };
        Ok(strings(trainer.take_warnings()))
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
        Ok(scores(&trainer.evaluate(set_of(&set)?)?))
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
fn trainer_update_params(model: Robj, changes: Robj) -> Robj {
    with_trainer(&model, |trainer| {
        let (params, warnings) = trainer.params().updated(&pairs(&changes)?)?;
        trainer.set_params(params).map(|()| strings(warnings))
    })
}

extendr_module! {
    mod training;
    fn trainer_new;
    fn trainer_add_valid;
    fn trainer_set_data;
    fn trainer_needs_raw_data;
    fn trainer_score_raw_data;
    fn trainer_step;
    fn trainer_objective_scores;
    fn trainer_responses;
    fn trainer_evaluate;
    fn trainer_rollback;
    fn trainer_rounds_after;
    fn trainer_update_params;
}
