//! Boosts several models at once. On a small table, a model to a thread beats sharing out each tree.

use std::time::{Duration, Instant};

use super::clock::Clock;
use crate::Result;
use crate::data::workers::share;
use crate::threads::{ForkJoinPool, Threads};

/// How long threads keep their jobs before the clock is read and the jobs are dealt again.
const TIME_SLICE: Duration = Duration::from_millis(8);

/// A fit that is run a round at a time.
pub trait Job: Send {
    fn step(&mut self) -> Result<()>;

    /// The share of its rounds that is done: 0 before the first, and 1 after the last.
    fn progress(&self) -> f64;
}

/// The `num_threads` for each of `jobs` jobs that run together.
pub fn threads_each(threads: Threads, jobs: usize) -> i32 {
    (threads.count() / jobs).max(1) as i32
}

/// Runs the jobs until they end, or the clock stops them or passes this share of the time limit.
/// Each gets at least one round. Those furthest behind go first, so all threads finish together.
pub fn run(jobs: &mut [impl Job], threads: Threads, clock: &mut Clock, until: f64) -> Result<()> {
    let pool = ForkJoinPool::new(Threads::new(threads.count().min(jobs.len()) as i32));
    loop {
        let mut open = Vec::from_iter(jobs.iter_mut().filter(|job| job.progress() < 1.0));
        open.sort_by(|a, b| a.progress().total_cmp(&b.progress()));
        let end = Instant::now() + TIME_SLICE;
        share(&pool, open.into_iter(), |job| {
            while job.progress() == 0.0 || job.progress() < 1.0 && Instant::now() < end {
                job.step()?;
            }
            Ok(())
        })?;
        let done = jobs.iter().map(Job::progress).fold(1.0, f64::min);
        if done == 1.0 || !clock.tick(done) || !clock.has_time(until) {
            return Ok(());
        }
    }
}
