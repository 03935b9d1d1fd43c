//! Fits the blend's members to all rows.

use super::budget::{Budget, Rates};
use super::clock::Clock;
use super::encoding::Encoding;
use super::schedule::{self, Job};
use super::trial::Outcome;
use crate::model::Model;
use crate::params::Params;
use crate::threads::Threads;
use crate::train::Trainer;
use crate::{Result, math};

/// With more cells than this, members are fitted one at a time, which takes less memory.
const SMALL: usize = 2_000_000;

/// A candidate that has been tried.
pub struct Member<'a> {
    /// Its place among the candidates.
    pub number: usize,
    pub params: Params,
    /// The parameters that the automatic mode chose for it.
    pub words: String,
    pub encoding: &'a Encoding<'a>,
    pub trial: Outcome,
    pub weight: f64,
    /// Its model of all rows.
    pub model: Option<Model>,
}

impl Member<'_> {
    /// Sets the rounds and the rate, unless the user has. Their product is the trial's, and grows
    /// with `more_rows`, the ratio of all rows to a fold's. It may use `seconds` of one thread.
    pub fn plan(&mut self, budget: &Budget, more_rows: f64, seconds: f64) {
        let (params, trial) = (&mut self.params, &self.trial);
        // A lower rate goes further before it overfits, and so does a member of a blend.
        let allowance = if trial.was_cut_short { 2.3 } else { 1.3 };
        let length = trial.length() * allowance * math::pow(more_rows, 0.4);
        let has_rate = params.was_given("learning_rate");
        if !params.was_given("num_iterations") {
            let Rates {
                slowest, fastest, ..
            } = budget.rates(params);
            let rounds = match has_rate {
                true => length / params.learning_rate,
                false => (budget.rounds as f64)
                    .clamp(length / fastest, length / slowest)
                    .min(budget.most_rounds as f64),
            };
            let affordable = seconds / (trial.seconds_per_round * more_rows);
            params.num_iterations = rounds.min(affordable).ceil().max(1.0) as usize;
        }
        if !has_rate {
            params.learning_rate = (length / params.num_iterations as f64).min(trial.learning_rate);
        }
    }
}

impl Outcome {
    /// The sum of its rounds' learning rates.
    fn length(&self) -> f64 {
        self.learning_rate * self.rounds as f64
    }
}

/// A member's fit. A round with no split adds no trees, so rounds are counted here.
struct Fit {
    trainer: Trainer,
    rounds: usize,
}

impl Job for Fit {
    fn step(&mut self) -> Result<()> {
        self.rounds += 1;
        self.trainer.step().map(drop)
    }

    fn progress(&self) -> f64 {
        self.rounds as f64 / self.trainer.params().num_iterations as f64
    }
}

/// Gives each member its model, unless the clock stops it before it has gone as far as its trial.
pub fn fit(members: &mut [Member], clock: &mut Clock, share_of_work: f64) -> Result<()> {
    let (count, threads) = (members.len(), Threads::new(members[0].params.num_threads));
    let is_small = members[0].encoding.num_cells() <= SMALL;
    for group in members.chunks_mut(if is_small { count } else { 1 }) {
        if !clock.tick(1.0) {
            break;
        }
        let part = group.len() as f64 / count as f64;
        clock.begin("fitting to all rows".into(), share_of_work * part);
        let start = |member: &Member| {
            let mut params = member.params.clone();
            params.snapshot_freq = -1;
            params.num_threads = schedule::threads_each(threads, group.len());
            let trainer = Trainer::new(member.encoding.all_rows(member.number)?, params, None)?;
            Ok(Fit { trainer, rounds: 0 })
        };
        let mut fits = group.iter().map(start).collect::<Result<Vec<_>>>()?;
        schedule::run(&mut fits, threads, clock, 1.0)?;
        for (member, fit) in group.iter_mut().zip(fits) {
            let length = member.params.learning_rate * fit.rounds as f64;
            if fit.progress() == 1.0 || length >= member.trial.length() {
                member.params.num_iterations = fit.rounds;
                member.model = Some(fit.trainer.into_model());
            }
        }
    }
    Ok(())
}
