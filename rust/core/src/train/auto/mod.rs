//! The automatic mode: a model with no tuning.
//!
//! Several kinds of tree are cross-validated at a high learning rate, which is quick, and their
//! held-out scores decide a blend. Its members are then fitted to all rows at a lower rate.

mod blend;
mod clock;
mod encoding;
mod folds;
mod members;
mod options;
mod recipe;
mod summary;
#[cfg(test)]
mod tests;
mod trial;

use std::ops::ControlFlow;

pub use options::{AutoOptions, AutoProgress, Effort, Validation};
pub use summary::{AutoMember, AutoSummary};

use self::blend::Scorer;
use self::clock::Clock;
use self::encoding::Encoding;
use self::members::Member;
use self::recipe::Budget;
use self::trial::Trial;
use super::Trainer;
use crate::dataset::Dataset;
use crate::model::Model;
use crate::params::Params;
use crate::{Error, Result, ensure};

/// The trials' share of the work, for the progress bar, and of the time limit.
const TRIALS: f64 = 0.45;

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
    let clock = &mut Clock::new(options.time_limit, report);
    let (user, budget) = (params, &Budget::of(options.effort, data.num_rows()));
    let params = &recipe::complete(user, data.metadata(), options, budget)?;
    let folds = &folds::datasets(data, params, &options.validation, budget)?;
    let scorer = Scorer::new(params, folds.iter().map(|fold| &fold.1))?;

    let encodings = Encoding::choose(data, folds, params, user.was_given("arithmetic_features"))?;
    let mut members = try_candidates(params, &encodings, budget, clock)?;
    let mut warnings = std::mem::take(&mut members[0].trial.warnings);
    warnings.dedup();
    // Its advice is about parameters that the user did not choose.
    warnings.retain(|warning| warning != Trainer::NO_SPLIT);

    let scores = Vec::from_iter(members.iter().map(|member| &member.trial.scores));
    let shares = scorer.choose_shares(&scores, budget.shares)?;
    let score = scorer.score(&scores, &shares)?;
    (members.iter_mut().zip(shares)).for_each(|(member, shares)| member.shares = shares);
    members.retain(|member| member.shares > 0);
    members.sort_by_key(|member| std::cmp::Reverse(member.shares));

    let more_rows = data.num_rows() as f64 / folds[0].0.num_rows() as f64;
    let seconds_each = 0.8 * clock.seconds_left() / members.len() as f64;
    (members.iter_mut()).for_each(|member| member.plan(budget, more_rows, seconds_each));
    let fitted = match clock.is_stopped() {
        true => Vec::new(),
        false => members::fit(&members, clock, 1.0 - TRIALS)?,
    };

    let (mut model, members) = assemble(members, fitted, &scorer)?;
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

/// Tries the budget's candidates, or as many as there is time for, but always one.
fn try_candidates<'a>(
    params: &Params,
    encodings: &'a [Encoding<'a>],
    budget: &Budget,
    clock: &mut Clock,
) -> Result<Vec<Member<'a>>> {
    let (count, mut members, mut refusal) = (budget.candidates.len(), Vec::new(), None);
    for (number, candidate) in (1..).zip(budget.candidates) {
        if !members.is_empty() && !clock.has_time(TRIALS) {
            break;
        }
        clock.begin(
            format!("trying model {number} of {count}"),
            TRIALS / count as f64,
        );
        let encoding = &encodings[if candidate.has_arithmetic {
            0
        } else {
            encodings.len() - 1
        }];
        let words = candidate.words(params, encoding.folds()?[0].0.metadata());
        let mut words = Vec::from_iter(params.not_given(&words)).join(" ");
        let tried = params.with_defaults(&words).and_then(|params| {
            Ok((
                Trial::run(&params, encoding.folds()?, budget, clock)?,
                params,
            ))
        });
        let (trial, params) = match tried {
            // This kind of tree may not go with the user's parameters, though another will.
            Err(error @ Error::Parameter(_)) => {
                refusal = Some(error);
                continue;
            }
            tried => tried?,
        };
        if let added @ 1.. = encoding.definitions.arithmetic.len() {
            words += &format!(" arithmetic_features={added}");
        }
        members.push(Member {
            params,
            words,
            encoding,
            trial,
            shares: 0,
        });
    }
    refusal
        .filter(|_| members.is_empty())
        .map_or(Ok(members), Err)
}

/// The blend, and its description. `fitted` has the models of the first members. A member that was
/// not fitted in time is the mean of its folds' models.
fn assemble(
    members: Vec<Member>,
    fitted: Vec<Model>,
    scorer: &Scorer,
) -> Result<(Model, Vec<AutoMember>)> {
    let total: usize = members.iter().map(|member| member.shares).sum();
    let (mut parts, mut listed, mut fitted) = (Vec::new(), Vec::new(), fitted.into_iter());
    for member in members {
        let (params, trial) = (member.params, member.trial);
        let (models, rounds, learning_rate) = match fitted.next() {
            Some(model) => (vec![model], params.num_iterations, params.learning_rate),
            None => (trial.models, trial.rounds, trial.learning_rate),
        };
        let (weight, count) = (member.shares as f64 / total as f64, models.len() as f64);
        parts.extend(models.into_iter().map(|model| (model, weight / count)));
        listed.push(AutoMember {
            weight,
            score: finite(scorer.score(&[&trial.scores], &[1])?),
            rounds,
            learning_rate,
            parameters: member.words,
        });
    }
    Ok((Model::blend(&parts)?, listed))
}

/// JSON has no other numbers.
fn finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}
