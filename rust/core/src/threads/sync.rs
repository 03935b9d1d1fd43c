//! What threads wait on and publish data with. `rust/loom` compiles the files that use these
//! against loom's models of them, to check their orderings for a weak memory model such as ARM's.

pub use std::hint::spin_loop;
pub use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
pub use std::thread::{sleep, yield_now};
pub use std::time::Instant;

/// Spins between offers of the core to other threads.
pub const SPINS: u32 = 1024;

/// A cell with loom's interface, which shows where each access starts and ends.
pub struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub fn new(value: T) -> Self {
        Self(value.into())
    }

    pub fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    pub fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}
