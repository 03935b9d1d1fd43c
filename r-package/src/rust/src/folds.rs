//! Dividing rows into folds, and boosting folds side by side.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use extendr_api::prelude::*;
use leafwise_core::Result;
use leafwise_core::threads::{ForkJoinPool, Threads};
use leafwise_core::train::{self, Grouping};

use crate::booster::booster;
use crate::reply::{reply, strings};
use crate::values::{count, handle, items, new_handle, number, numbers, optional};

/// The validation rows of `share` folds, or of one hold-out if `share` is a fraction. Queries
/// stay whole; otherwise each of the `classes`, if given, is shared out evenly.
#[extendr]
fn split_rows(num_rows: Robj, classes: Robj, group: Robj, share: Robj, seed: Robj) -> Robj {
    reply(|| {
        let classes = optional(&classes, numbers)?;
        let boundaries = optional(&group, numbers)?.map(|sizes| {
            let ends = sizes.iter().scan(0, |end, &size| {
                *end += size as u32;
                Some(*end)
            });
            leafwise_core::memory::gathered(std::iter::once(0).chain(ends))
        });
        let boundaries = boundaries.transpose()?;
        let grouping = match (&boundaries, &classes) {
            (Some(boundaries), _) => Grouping::Queries(boundaries),
            (None, Some(classes)) => Grouping::Classes(classes),
            (None, None) => Grouping::Rows(count(&num_rows)?),
        };
        let (share, seed) = (number(&share)?, number(&seed)? as i32);
        let folds = match share < 1.0 {
            true => vec![train::hold_out(grouping, share, seed)?],
            false => train::folds(grouping, share as usize, Some(seed))?,
        };
        let rows = |fold: &train::Fold| fold.valid.iter().map(|&row| row as i32 + 1).collect_robj();
        Ok(List::from_values(folds.iter().map(rows)))
    })
}

/// The threads that a call gets when it asks for `num_threads`.
#[extendr]
fn threads_granted(num_threads: Robj) -> Robj {
    reply(|| Ok(Threads::new(number(&num_threads)? as i32).count() as i32))
}

#[extendr]
fn pool_new(num_threads: Robj) -> Robj {
    reply(|| {
        Ok(new_handle(ForkJoinPool::new(Threads::new(
            number(&num_threads)? as i32,
        ))))
    })
}

/// Boosts each of some distinct models by a round, a model to a thread. Gives their warnings.
#[extendr]
fn pool_step(pool: Robj, models: Robj) -> Robj {
    reply(|| {
        let pool = handle::<ForkJoinPool>(&pool)?;
        let mut boosters: Vec<_> = items(&models)?.iter().map(booster).collect::<Result<_>>()?;
        let trainers = boosters
            .iter_mut()
            .map(|booster| booster.trainer().map(Mutex::new));
        let trainers: Vec<_> = trainers.collect::<Result<_>>()?;
        let next = AtomicUsize::new(0);
        let outcomes = pool.map(pool.size(), |_| {
            let mut warnings = Vec::new();
            while let Some(trainer) = trainers.get(next.fetch_add(1, Ordering::Relaxed)) {
                let mut trainer = trainer.lock().expect("each fold is taken once");
                warnings.extend(trainer.step()?.warnings);
            }
            Ok(warnings)
        });
        Ok(strings(
            outcomes.into_iter().collect::<Result<Vec<_>>>()?.concat(),
        ))
    })
}

extendr_module! {
    mod folds;
    fn split_rows;
    fn threads_granted;
    fn pool_new;
    fn pool_step;
}
