//! What the files under test import from the rest of the core.

pub mod sync {
    use std::time::Duration;

    pub use loom::cell::UnsafeCell;
    pub use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
    // loom needs a thread that waits in a loop to give way.
    pub use loom::thread::yield_now;

    /// Enough for one helper to serve two steps.
    pub const SPINS: u32 = 2;

    pub fn spin_loop() {
        yield_now();
    }

    pub fn sleep(_: Duration) {
        yield_now();
    }

    /// A clock by which every wait has timed out, so that helpers leave and are woken again.
    pub struct Instant;

    impl Instant {
        pub fn now() -> Self {
            Instant
        }

        pub fn elapsed(&self) -> Duration {
            Duration::MAX
        }
    }
}

pub struct Threads(pub usize);

impl Threads {
    pub fn count(&self) -> usize {
        self.0
    }
}

pub struct RayonPool;

impl RayonPool {
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        loom::thread::spawn(work);
    }
}

pub fn rayon_pool(_threads: usize) -> Result<RayonPool, ()> {
    Ok(RayonPool)
}

pub mod projection {
    pub fn is_running() -> bool {
        false
    }

    pub fn take_turns(_workers: usize, _task: &dyn Fn(usize) -> bool) {
        unreachable!("no projection is running");
    }
}
