//! Hands uneven tasks to whichever thread is free.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, interrupt};

/// Work on fewer values than this is over before a second thread wakes.
const LEAST_SHARED_WORK: usize = 40_000;

/// A pool for work on about `values` values.
pub(crate) fn pool_for(values: usize, num_threads: i32) -> ForkJoinPool {
    ForkJoinPool::new(if values < LEAST_SHARED_WORK {
        Threads::ONE
    } else {
        Threads::new(num_threads)
    })
}

/// The results of `work` on each task, in order, or the error of the earliest task that fails.
/// Ctrl-C can end it between two tasks.
pub(crate) fn share<T, R: Send>(
    pool: &ForkJoinPool,
    tasks: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    share_with(pool, &mut vec![(); pool.size()], tasks, |(), task| {
        work(task)
    })
}

/// As [`share`], giving each thread one item of `scratch`.
pub(crate) fn share_with<S: Send, T, R: Send>(
    pool: &ForkJoinPool,
    scratch: &mut [S],
    tasks: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut S, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let work = |scratch: &mut S, task| interrupt::check().and_then(|()| work(scratch, task));
    if scratch.len() == 1 || tasks.size_hint().1.is_some_and(|count| count <= 1) {
        return tasks.map(|task| work(&mut scratch[0], task)).collect();
    }
    let queue = Mutex::new(tasks.enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let failed = AtomicBool::new(false);
    let mut members: Vec<_> = scratch
        .iter_mut()
        .map(|scratch| (scratch, Vec::new()))
        .collect();
    pool.repeat(&mut members, |_, (scratch, results)| {
        let Some((position, task)) = next().filter(|_| !failed.load(Ordering::Relaxed)) else {
            return false;
        };
        let result = work(scratch, task);
        if result.is_err() {
            failed.store(true, Ordering::Relaxed);
        }
        results.push((position, result));
        true
    });
    let mut results: Vec<_> = members
        .into_iter()
        .flat_map(|(_, results)| results)
        .collect();
    results.sort_by_key(|&(position, _)| position);
    results.into_iter().map(|(_, result)| result).collect()
}

/// `0..len` in steps.
pub(crate) fn ranges(
    len: usize,
    step: usize,
) -> impl Iterator<Item = std::ops::Range<usize>> + Send + Clone {
    (0..len)
        .step_by(step)
        .map(move |start| start..len.min(start + step))
}
