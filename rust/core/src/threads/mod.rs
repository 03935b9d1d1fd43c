//! The thread pools, and how many threads a call gets.

mod cores;
mod fork_join;
mod kept_pool;
mod per_process;
mod projection;
mod sync;
#[cfg(test)]
mod tests;
mod throttle;

use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

pub use fork_join::ForkJoinPool;
pub use kept_pool::KeptPool;
use per_process::PerProcess;
pub use projection::Projection;
pub use throttle::Throttle;

/// Requests for more threads than this get this many.
pub const MAX_THREADS: usize = 1024;
/// Pools of different sizes that stay alive between calls.
const KEPT_POOLS: usize = 4;

static PROCESS_LIMIT: AtomicUsize = AtomicUsize::new(0);

/// Caps the threads of every later call in this process. `None` lifts the cap.
pub fn set_thread_limit(limit: Option<usize>) {
    PROCESS_LIMIT.store(limit.unwrap_or(0), Ordering::Relaxed);
}

/// The cap that [`set_thread_limit`] has set.
pub fn thread_limit() -> Option<usize> {
    Some(PROCESS_LIMIT.load(Ordering::Relaxed)).filter(|&limit| limit > 0)
}

/// The threads that a call gets when it asks for `num_threads`. If that is not positive, it is the
/// least of the CPU quota, the affinity mask and `OMP_NUM_THREADS`.
pub fn thread_count(num_threads: i32) -> usize {
    Threads::new(num_threads).count()
}

/// The least of the CPU quota, the affinity mask and `OMP_NUM_THREADS`.
pub fn default_count() -> usize {
    let cores = cores::usable();
    let asked = std::env::var("OMP_NUM_THREADS")
        .ok()
        .and_then(|list| list.split(',').next()?.trim().parse().ok())
        .filter(|&count: &usize| count > 0);
    asked.map_or(cores, |asked| asked.min(cores))
}

/// A thread count, and the way to run work on that many threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threads {
    count: usize,
}

impl Threads {
    pub const ONE: Threads = Threads { count: 1 };

    /// `requested` threads, or the default if it is not positive. Finding the default reads
    /// files, so a call that takes microseconds should use [`Threads::ONE`].
    pub fn new(requested: i32) -> Self {
        let count = if requested > 0 {
            requested as usize
        } else {
            default_count()
        };
        Self {
            count: count
                .min(thread_limit().unwrap_or(MAX_THREADS))
                .min(MAX_THREADS),
        }
    }

    pub fn count(self) -> usize {
        self.count
    }

    /// Runs `work` so that the Rayon iterators inside it use these threads. Outside such a call
    /// they would use Rayon's global pool, which hangs after a fork.
    pub fn install<R: Send>(self, work: impl FnOnce() -> R + Send) -> crate::Result<R> {
        Ok(rayon_pool(self.count)?.install(work))
    }
}

fn rayon_pool(threads: usize) -> crate::Result<Arc<ThreadPool>> {
    static RECENT: PerProcess<Mutex<Vec<Arc<ThreadPool>>>> =
        // SAFETY: the pointer is null.
        unsafe { PerProcess::new(AtomicPtr::new(std::ptr::null_mut())) };
    let mut recent = RECENT.get().lock().unwrap_or_else(PoisonError::into_inner);
    let pool = match recent
        .iter()
        .position(|pool| pool.current_num_threads() == threads)
    {
        Some(position) => recent.remove(position),
        None => ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("leafwise-{index}"))
            .build()
            .map(Arc::new)
            .map_err(|cause| {
                crate::Error::Parameter(format!(
                    "cannot start {threads} threads ({cause}); lower num_threads"
                ))
            })?,
    };
    recent.insert(0, Arc::clone(&pool));
    recent.truncate(KEPT_POOLS);
    Ok(pool)
}
