//! The pointers by which the caller holds our objects.

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::thread::{self, Thread};

use leafwise_core::{Error, Result, ensure};

use crate::args::null_pointer;
use crate::booster::Booster;
use crate::dataset::SharedDataset;
use crate::predict::FastConfig;

/// Binned rows with their labels. Free it with LGBM_DatasetFree().
#[repr(transparent)]
pub struct DatasetHandle(*mut c_void);

/// A model, which may be in training. Free it with LGBM_BoosterFree().
#[repr(transparent)]
pub struct BoosterHandle(*mut c_void);

/// A model that is ready to predict one row at a time. Free it with LGBM_FastConfigFree().
#[repr(transparent)]
pub struct FastConfigHandle(*mut c_void);

/// Some bytes. Free it with LGBM_ByteBufferFree().
#[repr(transparent)]
pub struct ByteBufferHandle(*mut c_void);

/// What a handle points to. To C all handles are one type, so the tag catches a mix-up.
#[repr(C)]
struct Tagged<T: Send + Sync> {
    tag: [u8; 8],
    value: T,
}

/// Fails unless `pointer` is to a [`Tagged`] with this tag.
///
/// # Safety
/// It must be null, or a handle of any kind that has not been freed.
#[inline]
unsafe fn check(pointer: *mut c_void, tag: &[u8; 8], kind: &str) -> Result<()> {
    if pointer.is_null() {
        return Err(null_pointer(&format!("the {kind}")));
    }
    // SAFETY: every kind of handle points to its tag.
    let found = unsafe { pointer.cast::<[u8; 8]>().read() };
    ensure!(found == *tag, Parameter, "a handle is not a {kind}");
    Ok(())
}

/// Rust never frees its record of the main thread, and keeps only a pointer into it. Without one to
/// its start, a leak checker in the caller's program reports the record.
fn keep_thread_reachable() {
    static FIRST_CALLER: OnceLock<Thread> = OnceLock::new();
    FIRST_CALLER.get_or_init(thread::current);
}

macro_rules! handles {
    ($($handle:ident: $value:ty, $tag:literal;)+) => {$(
        impl $handle {
            pub(crate) fn new(value: $value) -> Self {
                keep_thread_reachable();
                Self(Box::into_raw(Box::new(Tagged { tag: *$tag, value })).cast())
            }

            #[inline]
            pub(crate) fn get(&self) -> Result<&$value> {
                // SAFETY: a handle comes from the caller, who has it from `new` and has not freed it.
                unsafe {
                    check(self.0, $tag, stringify!($handle))?;
                    Ok(&(*self.0.cast::<Tagged<$value>>()).value)
                }
            }

            /// As with C's `free`, a null handle is no error.
            pub(crate) fn free(self) -> Result<()> {
                if !self.0.is_null() {
                    self.get()?;
                    // SAFETY: it came from `new`, and the caller is done with it.
                    drop(unsafe { Box::from_raw(self.0.cast::<Tagged<$value>>()) });
                }
                Ok(())
            }
        }
    )+};
}

handles! {
    DatasetHandle: SharedDataset, b"dataset\0";
    BoosterHandle: Mutex<Booster>, b"booster\0";
    FastConfigHandle: FastConfig, b"fastrow\0";
    ByteBufferHandle: Vec<u8>, b"bytebuf\0";
}

impl DatasetHandle {
    pub(crate) fn is_null(&self) -> bool {
        self.0.is_null()
    }
}

/// Waits for the other threads that use a dataset or a booster.
pub(crate) fn lock<T>(value: &Mutex<T>) -> Result<MutexGuard<'_, T>> {
    let broken = |_| Error::Panic("an earlier panic left this handle unusable".into());
    value.lock().map_err(broken)
}
