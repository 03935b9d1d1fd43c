//! State that a forked child does not take over. The child has none of its parent's threads and
//! may have inherited a held lock, so it leaks what it finds and starts afresh.

use std::sync::atomic::Ordering;

use super::sync::AtomicPtr;

/// The latest value to be made, with the ID of the process that made it.
pub struct PerProcess<T>(AtomicPtr<(u32, T)>);

impl<T: Default + Sync + 'static> PerProcess<T> {
    /// # Safety
    /// `latest` must be null.
    pub const unsafe fn new(latest: AtomicPtr<(u32, T)>) -> Self {
        Self(latest)
    }

    /// This process's value. Threads that race to be first may each get one of their own.
    pub fn get(&self) -> &'static T {
        let process = std::process::id();
        // SAFETY: the pointer is null or comes from `Box::leak` below, so it is never freed.
        match unsafe { self.0.load(Ordering::Acquire).as_ref() } {
            Some((owner, value)) if *owner == process => value,
            _ => {
                let fresh = &*Box::leak(Box::new((process, T::default())));
                self.0
                    .store(std::ptr::from_ref(fresh).cast_mut(), Ordering::Release);
                &fresh.1
            }
        }
    }
}
