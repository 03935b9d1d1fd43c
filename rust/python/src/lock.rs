//! A mutex that a forked child cannot hang on.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use leafwise_core::{Error, Result};
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::errors::detached;

/// How many forks lie between the first process and this one. It is cheaper to read than the
/// process's ID.
static FORKS: AtomicU64 = AtomicU64::new(0);

#[pyfunction]
fn count_fork() {
    FORKS.fetch_add(1, Ordering::SeqCst);
}

/// Has Python report each fork, on systems that have them.
pub(crate) fn watch_forks(py: Python<'_>) -> PyResult<()> {
    if let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? {
        let hooks = [("after_in_child", wrap_pyfunction!(count_fork, py)?)];
        register.call((), Some(&hooks.into_py_dict(py)?))?;
    }
    Ok(())
}

/// For state that is used without the GIL. A child that is forked meanwhile inherits the state
/// half changed, and the lock held by a thread that the child does not have.
pub(crate) struct Lock<T> {
    value: Mutex<T>,
    /// A process's [`FORKS`] in the high half, and in the low half how many of its threads hold the mutex
    /// or wait for it.
    users: AtomicU64,
}

pub(crate) struct Guard<'a, T> {
    // Fields drop in order, so the mutex is free before the count falls.
    value: MutexGuard<'a, T>,
    _user: User<'a>,
}

struct User<'a>(&'a AtomicU64);

impl Drop for User<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl<T: Send> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            value: Mutex::new(value),
            users: AtomicU64::new(0),
        }
    }

    /// Call it without the GIL: the holder may be another Python thread's long round.
    pub(crate) fn lock(&self) -> Result<Guard<'_, T>> {
        let broken = |cause| Error::Model(format!("this object cannot be used any more: {cause}"));
        let process = FORKS.load(Ordering::Relaxed) << 32;
        let enter = |users: u64| {
            let count = users & u64::from(u32::MAX);
            (count == 0 || users - count == process).then_some(process + count + 1)
        };
        (self
            .users
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, enter))
        .map_err(|_| broken("the process was forked while another thread was using it"))?;
        let _user = User(&self.users);
        let value = self.value.lock().map_err(|_| broken("an internal error"))?;
        Ok(Guard { value, _user })
    }

    /// Runs `work` on the value while other Python threads go on.
    pub(crate) fn with<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut T) -> Result<R> + Send,
    ) -> PyResult<R> {
        detached(py, || work(&mut *self.lock()?))
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
