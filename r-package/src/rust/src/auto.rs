//! The automatic mode.

use std::ops::ControlFlow;

use extendr_api::prelude::*;
use leafwise_core::{AutoOptions, AutoProgress, Fold, Result, Validation};

use crate::booster::{booster, finished};
use crate::dataset::dataset;
use crate::params::{parsed, to_r};
use crate::reply::{or_null, reply, strings};
use crate::values::{items, mapped, number, numbers, optional, parts, rows, text, texts};

/// `held_out` lists the groups, the times and the folds. At most one is not `NULL`.
fn validation(held_out: &Robj) -> Result<Validation> {
    let [groups, times, folds] = parts(held_out)?;
    let copied = |values: &Robj| mapped(&numbers(values)?, |value| value);
    let fold = |pair: &Robj| {
        let [train, valid] = parts(pair)?;
        let (train, valid) = (rows(&train)?, rows(&valid)?);
        Ok(Fold { train, valid })
    };
    Ok(if !groups.is_null() {
        Validation::Groups(copied(&groups)?)
    } else if !times.is_null() {
        Validation::Times(copied(&times)?)
    } else if !folds.is_null() {
        Validation::Folds(items(&folds)?.iter().map(fold).collect::<Result<_>>()?)
    } else {
        Validation::Random
    })
}

/// `settings` lists the effort, the time limit and the classes. The R function `report` takes the
/// fraction done and the task, and ends the fit unless it returns `TRUE`.
#[extendr]
fn auto_fit(data: Robj, params: Robj, settings: Robj, held_out: Robj, report: Robj) -> Robj {
    reply(|| {
        let [effort, time_limit, classes] = parts(&settings)?;
        let options = AutoOptions {
            effort: text(&effort)?.parse()?,
            time_limit: optional(&time_limit, number)?,
            validation: validation(&held_out)?,
            classes: texts(&classes)?,
        };
        let mut is_interrupted = false;
        let mut report = |progress: &AutoProgress| {
            // extendr calls through R_tryEval, so neither Ctrl-C nor an error jumps over this frame.
            let answer = report.call(pairlist!(progress.fraction, progress.task.as_str()));
            is_interrupted |= !answer.is_ok_and(|answer| answer.as_bool() == Some(true));
            match is_interrupted {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        };
        let (data, params) = (dataset(&data)?, parsed(&params)?);
        let (model, warnings) = leafwise_core::auto(&data, &params, &options, &mut report)?;
        // A Ctrl-C after the last report must not lose the model either.
        let task = "finishing".into();
        let is_interrupted = report(&AutoProgress {
            fraction: 1.0,
            task,
        })
        .is_break();
        Ok(list!(
            handle = finished(model),
            warnings = strings(warnings),
            is_interrupted = is_interrupted
        ))
    })
}

/// The parameters that the automatic mode adds to `params` to build its dataset.
#[extendr]
fn auto_dataset_params(params: Robj) -> Robj {
    reply(|| {
        let added = parsed(&params)?.added_for_auto()?;
        let pairs = added.into_iter().map(|(name, value)| (name, to_r(value)));
        Ok(List::from_pairs(Vec::from_iter(pairs)))
    })
}

/// The objective for the dataset's labels, if they are not classes and none is given.
#[extendr]
fn auto_objective(data: Robj) -> Robj {
    reply(|| Ok(dataset(&data)?.metadata().auto_objective()))
}

/// The report and the classes, or `NULL` if the automatic mode did not make the model.
#[extendr]
fn auto_summary(model: Robj) -> Robj {
    reply(|| {
        let summary = booster(&model)?.model().auto_summary();
        Ok(or_null(summary.map(|summary| {
            list!(
                text = strings([summary.to_string()]),
                classes = strings(summary.classes),
                score = summary.score
            )
        })))
    })
}

extendr_module! {
    mod auto;
    fn auto_fit;
    fn auto_dataset_params;
    fn auto_objective;
    fn auto_summary;
}
