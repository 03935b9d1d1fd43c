//! Errors and panics as a status and a message.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};

use leafwise_core::{Result, catch_panic};

use crate::args::{Text, c_string};

thread_local! {
    static LAST_ERROR: RefCell<Option<CString>> = const { RefCell::new(None) };
}

/// Runs the body of an exported function, and gives its status.
#[inline]
pub(crate) fn call(work: impl FnOnce() -> Result<()>) -> c_int {
    match catch_panic(work) {
        Ok(()) => 0,
        Err(error) => {
            set_last_error(&error.to_string());
            -1
        }
    }
}

#[cold]
fn set_last_error(message: &str) {
    // A thread that is ending has nowhere to keep it.
    (LAST_ERROR.try_with(|last| last.replace(Some(c_string(message))))).ok();
}

/// Why this thread's latest failed call failed. The text lasts until another fails.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_GetLastError() -> *const c_char {
    let message = LAST_ERROR.try_with(|last| last.borrow().as_deref().map(CStr::as_ptr));
    (message.ok().flatten()).unwrap_or(c"Everything is fine".as_ptr())
}

/// Sets what LGBM_GetLastError() gives on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_SetLastError(msg: Text) {
    set_last_error(&String::from_utf8_lossy(
        msg.bytes("msg").unwrap_or_default(),
    ));
}
