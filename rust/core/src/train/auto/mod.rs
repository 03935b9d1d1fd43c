//! The automatic mode: a model with no tuning.
//!
//! Several kinds of tree are cross-validated at a high learning rate, which is quick, and their
//! held-out scores decide a blend. Its members are then fitted to all rows at a lower rate.

mod blend;
mod budget;
mod candidates;
mod clock;
mod defaults;
mod encoding;
mod folds;
mod members;
mod options;
mod schedule;
mod summary;
#[cfg(test)]
mod tests;
mod trial;
mod trials;

use std::ops::ControlFlow;

pub use options::{AutoOptions, AutoProgress, Effort, Validation};
pub use summary::{AutoMember, AutoSummary};

use self::blend::Scorer;
use self::budget::Budget;
use self::clock::Clock;
use self::encoding::Encoding;
use self::members::Member;
use super::Trainer;
use crate::dataset::Dataset;
use crate::model::Model;
use crate::params::Params;
use crate::threads::Threads;
use crate::{Result, ensure};

/// Fits a model with no tuning, and returns it with the warnings of the fit.
///
/// Build `data` with [`Params::for_auto`]. Whatever `params` sets stays set. `report` is called a few
/// times a second, and can end the fit, which then gives the best model so far.
/// [`Model::auto_summary`] says what was chosen.
pub fn auto(
    data: &Dataset,
    params: &Params,
    options: &AutoOptions,
    report: &mut dyn FnMut(&AutoProgress) -> ControlFlow<()>,
) -> Result<(Model, Vec<String>)> {
    ensure!(
        options.time_limit.is_none_or(|seconds| seconds > 0.0),
        Parameter,
        "time_limit must be a positive number of seconds"
    );
    ensure!(
        !params.uses_gpu(),
        Parameter,
        "the automatic mode is not supported on a GPU; train with device=cpu"
    );
    let params = &*data.schema().with_positions(params)?;
    let clock = &mut Clock::new(options.time_limit, report);
    let budget = &Budget::of(options.effort, data.num_rows());
    let (user, params) = (
        params,
        &defaults::complete(params, data.metadata(), options, budget)?,
    );
    let folds = &folds::datasets(data, params, &options.validation, budget)?;
    let scorer = Scorer::new(params, folds.iter().map(|fold| &fold.1))?;

    let lists = budget.candidates(params);
    let encodings = Encoding::choose((data, folds), (params, user), &lists)?;
    let mut members = trials::run(params, &lists, &encodings, budget, clock)?;
    let mut warnings = std::mem::take(&mut members[0].trial.warnings);
    warnings.dedup();
    // Its advice is about parameters that the user did not choose.
    warnings.retain(|warning| warning != Trainer::NO_SPLIT);

    let scores = Vec::from_iter(members.iter().map(|member| &member.trial.scores));
    let weights = scorer.choose_weights(&scores, budget.shares)?;
    let score = scorer.score(&scores, &weights)?;
    (members.iter_mut().zip(weights)).for_each(|(member, weight)| member.weight = weight);
    members.retain(|member| member.weight > 0.0);
    members.sort_by(|a, b| b.weight.total_cmp(&a.weight));

    let more_rows = data.num_rows() as f64 / folds[0].0.num_rows() as f64;
    let threads_each = Threads::new(params.num_threads).count() as f64 / members.len() as f64;
    let seconds_each = 0.7 * clock.seconds_left() * threads_each;
    (members.iter_mut()).for_each(|member| member.plan(budget, more_rows, seconds_each));
    members::fit(&mut members, clock, 1.0 - trials::SHARE)?;

    let (mut model, members) = assemble(members, &scorer)?;
    let summary = AutoSummary {
        effort: options.effort.name().into(),
        objective: params.objective.name().into(),
        classes: options.classes.clone(),
        metric: scorer.metric_name().into(),
        score: finite(score),
        folds: folds.len(),
        is_complete: !clock.has_cut_work(),
        members,
    };
    summary.store(&mut model);
    Ok((model, warnings))
}

/// The blend, and its description. A member that was not fitted in time is the mean of its folds'
/// models.
fn assemble(members: Vec<Member>, scorer: &Scorer) -> Result<(Model, Vec<AutoMember>)> {
    let (mut parts, mut listed) = (Vec::new(), Vec::new());
    for member in members {
        let (params, trial, mut words) = (member.params, member.trial, member.words);
        let (models, rounds, learning_rate) = match member.model {
            Some(model) => (vec![model], params.num_iterations, params.learning_rate),
            None => (trial.models, trial.rounds, trial.learning_rate),
        };
        let each = member.weight / models.len() as f64;
        parts.extend(models.into_iter().map(|model| (model, each)));
        if let added @ 1.. = member.encoding.for_all_rows.arithmetic.len() {
            words += &format!(" arithmetic_features={added}");
        }
        listed.push(AutoMember {
            weight: member.weight,
            score: finite(scorer.score(&[&trial.scores], &[1.0])?),
            rounds,
            learning_rate,
            parameters: words,
        });
    }
    Ok((Model::blend(&parts)?, listed))
}

/// JSON has no other numbers.
fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}
