//! Hands uneven tasks to whichever thread is free.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::Result;
use crate::threads::{Crew, Threads};

/// Work on fewer values than this is over before a second thread wakes.
const LEAST_SHARED_WORK: usize = 40_000;

/// A crew for work on about `values` values.
pub(crate) fn crew_for(values: usize, num_threads: i32) -> Crew {
    Crew::new(if values < LEAST_SHARED_WORK {
        Threads::ONE
    } else {
        Threads::new(num_threads)
    })
}

/// The results of `work` on each task, in order, or the error of the earliest task that fails.
pub(crate) fn share<T, R: Send>(
    crew: &Crew,
    tasks: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    share_with(crew, &mut vec![(); crew.size()], tasks, |(), task| {
        work(task)
    })
}

/// As [`share`], giving each thread one item of `scratch`.
pub(crate) fn share_with<S: Send, T, R: Send>(
    crew: &Crew,
    scratch: &mut [S],
    tasks: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut S, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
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
    crew.for_each(&mut members, |_, (scratch, results)| {
        while !failed.load(Ordering::Relaxed)
            && let Some((position, task)) = next()
        {
            let result = work(scratch, task);
            if result.is_err() {
                failed.store(true, Ordering::Relaxed);
            }
            results.push((position, result));
        }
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
