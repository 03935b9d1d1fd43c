//! Tries the candidates side by side.

use super::budget::Budget;
use super::candidates::Candidate;
use super::clock::Clock;
use super::encoding::{Encoding, Features};
use super::members::Member;
use super::schedule;
use super::trial::Trial;
use crate::params::Params;
use crate::threads::Threads;
use crate::{Error, Result};

/// The trials' share of the work, for the progress bar, and of the time limit.
pub const SHARE: f64 = 0.45;

/// Tries the first list that has a candidate which goes with the user's parameters. It starts as
/// many as there is time for, but always one.
pub fn run<'a>(
    params: &Params,
    lists: &[&[Candidate]],
    encodings: &'a [Encoding<'a>],
    budget: &Budget,
    clock: &mut Clock,
) -> Result<Vec<Member<'a>>> {
    let (threads, candidates) = (Threads::new(params.num_threads), lists[0]);
    let threads_each = schedule::threads_each(threads, candidates.len());
    let (mut trials, mut started, mut refusal) = (Vec::new(), Vec::new(), None);
    for candidate in candidates {
        if !trials.is_empty() && !clock.has_time(SHARE / 2.0) {
            break;
        }
        let serves = |encoding: &&Encoding| encoding.serves.contains(&candidate.features);
        let encoding = encodings.iter().find(serves).unwrap_or(&encodings[0]);
        // With no crosses of its own, it would only repeat a plain candidate.
        if candidate.features == Features::Crosses && encoding.serves.contains(&Features::Plain) {
            continue;
        }
        let folds = encoding.folds()?;
        let words = candidate.words(params, &folds[0].0);
        let words = Vec::from_iter(params.not_given(&words)).join(" ");
        let start = |own: Params| Ok((Trial::start(&own, folds, budget, threads_each)?, own));
        match params.with_defaults(&words).and_then(start) {
            Ok((trial, own)) => {
                trials.push(trial);
                started.push((own, words, encoding));
            }
            Err(error @ Error::Parameter(_)) => refusal = Some(error),
            Err(error) => return Err(error),
        }
    }
    match (refusal.filter(|_| trials.is_empty()), &lists[1..]) {
        (None, _) => {}
        (Some(error), []) => return Err(error),
        (Some(_), others) => return run(params, others, encodings, budget, clock),
    }
    clock.begin(format!("trying {} kinds of tree", trials.len()), SHARE);
    schedule::run(&mut trials, threads, clock, SHARE)?;
    let mut members = Vec::new();
    for (trial, (params, words, encoding)) in trials.into_iter().zip(started) {
        members.push(Member {
            number: members.len(),
            params,
            words,
            encoding,
            trial: trial.finish()?,
            weight: 0.0,
            model: None,
        });
    }
    Ok(members)
}
