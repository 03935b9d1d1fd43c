//! A pool that passes from one call to the next, so that a call finds its helpers still awake.

use std::sync::atomic::AtomicPtr;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::per_process::PerProcess;
use super::{ForkJoinPool, Threads, thread_limit};

/// After this long the threads are counted again, as the CPU quota or the affinity may change.
const LIFETIME: Duration = Duration::from_millis(100);

/// A call's `num_threads`, and the process's cap.
type Request = (i32, Option<usize>);

#[derive(Default)]
struct Shelf {
    /// With the request that it was made for, and when.
    pool: Option<(ForkJoinPool, Request, Instant)>,
    last_return: Option<Instant>,
    /// The calls in progress.
    calls: usize,
}

fn lock(shelf: &Mutex<Shelf>) -> MutexGuard<'_, Shelf> {
    shelf.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One call's use of the pool. A call that overlaps another makes a pool of its own.
pub struct KeptPool {
    shelf: &'static Mutex<Shelf>,
    request: Request,
    pool: OnceLock<(ForkJoinPool, Instant)>,
    /// The time since the last call ended, unless another is in progress or there has been none.
    pub pause: Option<Duration>,
}

impl KeptPool {
    pub fn new(num_threads: i32) -> Self {
        static SHELF: PerProcess<Mutex<Shelf>> =
            // SAFETY: the pointer is null.
            unsafe { PerProcess::new(AtomicPtr::new(std::ptr::null_mut())) };
        Self::take(SHELF.get(), num_threads, Instant::now())
    }

    fn take(shelf: &'static Mutex<Shelf>, num_threads: i32, now: Instant) -> Self {
        let (mut locked, request) = (lock(shelf), (num_threads, thread_limit()));
        locked.calls += 1;
        let pool = match locked.pool.take() {
            Some((pool, made_for, made)) if made_for == request && now < made + LIFETIME => {
                OnceLock::from((pool, made))
            }
            _ => OnceLock::new(),
        };
        let last_return = locked.last_return.filter(|_| locked.calls == 1);
        Self {
            shelf,
            request,
            pool,
            pause: last_return.map(|last| now - last),
        }
    }

    /// Counts the threads only when it must, as that reads files.
    pub fn get(&self) -> &ForkJoinPool {
        let threads = || Threads::new(self.request.0);
        let make = || (ForkJoinPool::new(threads()), Instant::now());
        &self.pool.get_or_init(make).0
    }
}

impl Drop for KeptPool {
    fn drop(&mut self) {
        let mut shelf = lock(self.shelf);
        (shelf.calls, shelf.last_return) = (shelf.calls - 1, Some(Instant::now()));
        if let Some((pool, made)) = self.pool.take() {
            shelf.pool = Some((pool, self.request, made));
        }
    }
}

#[test]
fn a_pool_passes_only_to_a_like_call_that_follows_soon() {
    let (shelf, start) = (&*Box::leak(Box::default()), Instant::now());
    let call = |threads, now| KeptPool::take(shelf, threads, now);
    let first = call(3, start);
    assert_eq!((first.get().size(), first.pause), (3, None));
    drop(first);
    let (second, overlapping) = (call(3, start), call(3, start));
    assert!(second.pool.get().is_some() && second.pause.is_some());
    assert!(overlapping.pool.get().is_none() && overlapping.pause.is_none());
    drop((second, overlapping));
    assert_eq!(call(2, start).get().size(), 2);
    assert!(call(2, Instant::now() + LIFETIME).pool.get().is_none());
}
