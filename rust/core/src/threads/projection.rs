//! An instrument for `benchmarks/scaling.py`, which projects the time that many cores would take.
//!
//! The workers of each step take turns on the calling thread, each with a clock of its own. The one
//! whose clock is furthest behind goes next, so they share the work as they would on real cores.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::{ForkJoinPool, Threads, throttle};

/// What the steps of some work would come to, given a core for each worker.
#[derive(Clone, Copy, Debug, Default)]
pub struct Projection {
    /// The time of all workers, less that of each step's slowest.
    pub saved: Duration,
    /// The steps that had several workers.
    pub steps: usize,
    /// The workers besides the caller, summed over those steps.
    pub helpers: usize,
}

thread_local! {
    static CURRENT: Cell<Option<Projection>> = const { Cell::new(None) };
}

impl Projection {
    /// Runs `work` with no help from other threads.
    pub fn of<R>(work: impl FnOnce() -> R) -> (R, Projection) {
        CURRENT.set(Some(Projection::default()));
        (work(), CURRENT.take().unwrap_or_default())
    }

    /// What it takes to hand a real helper an empty task and to wait for it.
    pub fn meeting_time() -> Duration {
        let pool = ForkJoinPool::new(Threads::new(2));
        let mut times = Vec::from_iter((0..201).map(|_| throttle::meeting_time(&pool, 32)));
        // The median leaves out the times when the helper had no core.
        *times.select_nth_unstable(100).1
    }
}

pub(super) fn is_running() -> bool {
    CURRENT.get().is_some()
}

/// Calls `task` for each worker until it returns false.
#[cold]
pub(super) fn take_turns(workers: usize, task: &dyn Fn(usize) -> bool) {
    let mut clocks = Vec::from_iter((0..workers).map(|worker| (Duration::ZERO, worker)));
    let (start, mut slowest) = (Instant::now(), Duration::ZERO);
    while let Some(next) = (0..clocks.len()).min_by_key(|&index| clocks[index]) {
        let turn = Instant::now();
        let goes_on = task(clocks[next].1);
        clocks[next].0 += turn.elapsed();
        if !goes_on {
            slowest = slowest.max(clocks.swap_remove(next).0);
        }
    }
    CURRENT.set(CURRENT.get().map(|before| Projection {
        saved: before.saved + start.elapsed().saturating_sub(slowest),
        steps: before.steps + 1,
        helpers: before.helpers + workers - 1,
    }));
}

#[test]
fn workers_take_turns_on_the_calling_thread() {
    let (pool, caller) = (
        ForkJoinPool::new(Threads::new(4)),
        std::thread::current().id(),
    );
    let (threads, projection) = Projection::of(|| pool.map(3, |_| std::thread::current().id()));
    assert_eq!(threads, [caller; 3]);
    assert_eq!((projection.steps, projection.helpers), (1, 2));
    assert!(!is_running());
}
