//! Shares a job's rows among threads.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::block::Block;
use super::job::{Engine, Job};
use super::plan::Plan;
use crate::Result;
use crate::predict::compiled::batch::ROW_MULTIPLE;
use crate::predict::output::OutputRows;
use crate::simd::WIDTH;
use crate::threads::{ForkJoinPool, KeptPool};

/// Nanoseconds of work that are done before another thread would wake.
const PARALLEL_WORK: f64 = 150e3;
/// The least work for a thread that is awake.
const THREAD_WORK: f64 = 5e3;
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// Runs on the calling thread a few times a second. An error ends the call, as for Ctrl-C.
pub type Check<'a> = &'a mut dyn FnMut() -> Result<()>;

impl Job<'_> {
    /// The pool for this many nanoseconds of work, unless the caller should do it alone.
    ///
    /// Short work gets helpers only if the last call ended less than that time ago. Then they are
    /// still awake, and the caller does little else but predict.
    pub fn pool(&self, work: f64) -> Option<&ForkJoinPool> {
        let kept = || (self.pool).get_or_init(|| KeptPool::new(self.options.num_threads));
        let follows_closely = || {
            kept()
                .pause
                .is_some_and(|pause| (pause.as_nanos() as f64) < work)
        };
        let can_share = work >= 2.0 * THREAD_WORK && self.reader.num_rows() > 1;
        (work >= PARALLEL_WORK || can_share && follows_closely()).then(|| kept().get())
    }

    /// The threads that this many nanoseconds of work get.
    pub fn threads(&self, work: f64) -> usize {
        (self.pool(work)).map_or(1, |pool| pool.size().min((work / THREAD_WORK) as usize))
    }

    /// Calls `task` for each block of the out's rows, with scratch space that its thread keeps.
    pub fn run<S: Default + Send>(
        &self,
        plan: Plan,
        mut out: OutputRows,
        check: Check,
        task: impl Fn(&mut S, &mut Block, OutputRows) -> Result<()> + Sync,
    ) -> Result<()> {
        let work_on = |(scratch, block): &mut (S, Block), rows: OutputRows| {
            block.load(rows.rows())?;
            task(scratch, block, rows)
        };
        let worker = || (S::default(), Block::new(self, plan.engine));
        let Some(pool) = self.pool(plan.work) else {
            let mut worker = worker();
            while let Some(rows) = out.split_off(plan.block_rows) {
                work_on(&mut worker, rows)?;
            }
            return Ok(());
        };

        if plan.engine != Engine::Plain && plan.work >= PARALLEL_WORK {
            // Threads that met an unbuilt group together would each build it.
            pool.map(self.groups.len(), |group| {
                let (group, model) = (&self.groups[group], self.model);
                match (plan.engine, self.options.explains()) {
                    (Engine::Batch, false) => _ = group.batch_forest(model),
                    (Engine::Batch, true) => _ = group.paths(model),
                    (_, false) => _ = group.row_forest(model, self.level),
                    (_, true) => _ = group.path_nodes(model, self.options.has_pairs()),
                }
            });
        }
        let threads = self.threads(plan.work);
        let share = out.rows().len().div_ceil(threads);
        // A block of SHAP values has a high fixed cost, so small ones pay only if all threads get one.
        let vector_rows = match self.options.explains() && plan.work > 4.0 * PARALLEL_WORK {
            true => WIDTH,
            false => ROW_MULTIPLE,
        };
        let blocks = (out.rows().len()).div_ceil(share.next_multiple_of(vector_rows).max(1));
        let even = out.rows().len().div_ceil(blocks.max(1));
        let block_rows = (even.next_multiple_of(plan.row_multiple)).clamp(1, plan.block_rows);
        let claim_rows = match plan.engine {
            Engine::Batch => block_rows,
            Engine::Plain | Engine::SingleRow => share.clamp(1, 16),
        };
        let threads = threads.min(out.rows().len().div_ceil(claim_rows));
        let mut workers: Vec<_> = (0..threads).map(|_| (worker(), Ok(()))).collect();
        let rest = Mutex::new(out);
        let lock = || rest.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let due = Instant::now() + CHECK_INTERVAL;
            pool.for_each(&mut workers, |_, (worker, outcome)| {
                while outcome.is_ok() && Instant::now() < due {
                    let Some(mut claimed) = lock().split_off(claim_rows) else {
                        break;
                    };
                    *outcome = std::iter::from_fn(|| claimed.split_off(block_rows))
                        .try_for_each(|rows| work_on(worker, rows));
                }
            });
            for (_, outcome) in &mut workers {
                std::mem::replace(outcome, Ok(()))?;
            }
            if lock().rows().is_empty() {
                return Ok(());
            }
            check()?;
        }
    }
}
