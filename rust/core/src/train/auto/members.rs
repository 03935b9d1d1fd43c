//! Fits the blend's members to all rows.

use super::clock::Clock;
use super::encoding::Encoding;
use super::recipe::Budget;
use super::trial::Trial;
use crate::data::workers::share;
use crate::model::Model;
use crate::params::Params;
use crate::threads::{ForkJoinPool, Threads};
use crate::train::Trainer;
use crate::{Result, math};

/// With at most this many cells, a member to a thread beats sharing out each tree.
const SMALL: usize = 1_000_000;
/// The clock is read after each of this many parts of a member's rounds.
const SLICES: usize = 100;

/// A candidate that has been tried.
pub struct Member<'a> {
    pub params: Params,
    /// The parameters that the automatic mode chose for it.
    pub words: String,
    pub encoding: &'a Encoding<'a>,
    pub trial: Trial,
    /// Its number of the blend's equal shares.
    pub shares: usize,
}

impl Member<'_> {
    /// Sets the rounds and the rate, unless the user has. Their product is the trial's, and grows
    /// with `more_rows`, the ratio of all rows to a fold's.
    pub fn plan(&mut self, budget: &Budget, more_rows: f64, seconds: f64) {
        let (params, trial) = (&mut self.params, &self.trial);
        // A lower rate goes further before it overfits, and so does a member of a blend.
        let allowance = if trial.was_cut_short { 2.3 } else { 1.4 };
        let length =
            trial.learning_rate * trial.rounds as f64 * allowance * math::pow(more_rows, 0.4);
        let has_rate = params.was_given("learning_rate");
        if !params.was_given("num_iterations") {
            let (slowest, fastest) = match has_rate {
                true => (params.learning_rate, params.learning_rate),
                false => budget.rates,
            };
            let wanted = budget.rounds as f64;
            let affordable = seconds / (trial.seconds_per_round * more_rows);
            let rounds = wanted
                .clamp(length / fastest, length / slowest)
                .min(affordable);
            let rounds = if has_rate {
                rounds
            } else {
                rounds.min(budget.most_rounds as f64)
            };
            params.num_iterations = rounds.ceil().max(1.0) as usize;
        }
        if !has_rate {
            params.learning_rate = (length / params.num_iterations as f64).min(trial.learning_rate);
        }
    }
}

/// The models of the first members: all of them, unless the clock stops the fit.
pub fn fit(members: &[Member], clock: &mut Clock, share_of_work: f64) -> Result<Vec<Model>> {
    let (first, mut models) = (&members[0], Vec::new());
    let (data, threads) = (
        first.encoding.all_rows()?,
        Threads::new(first.params.num_threads),
    );
    let is_small = data.num_rows() * data.features().len() <= SMALL;
    for group in members.chunks(if is_small { members.len() } else { 1 }) {
        let part = group.len() as f64 / members.len() as f64;
        clock.begin("fitting to all rows".into(), share_of_work * part);
        let start = |member: &Member| {
            let mut params = member.params.clone();
            params.snapshot_freq = -1;
            if group.len() > 1 {
                params.num_threads = 1;
            }
            Trainer::new(member.encoding.all_rows()?.clone(), params, None)
        };
        let mut trainers = group.iter().map(start).collect::<Result<Vec<_>>>()?;
        let pool = ForkJoinPool::new(Threads::new(threads.count().min(group.len()) as i32));
        for slice in 1..=SLICES {
            if !clock.tick((slice - 1) as f64 / SLICES as f64) {
                return Ok(models);
            }
            share(&pool, trainers.iter_mut(), |trainer| {
                let end = trainer.params().num_iterations * slice / SLICES;
                (trainer.iteration()..end).try_for_each(|_| trainer.step().map(drop))
            })?;
        }
        models.extend(trainers.into_iter().map(Trainer::into_model));
    }
    Ok(models)
}
