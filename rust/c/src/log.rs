//! Where warnings go: to standard error, or to the caller's function.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::io::Write;
use std::sync::Mutex;

use leafwise_core::{Params, Value};

use crate::args::{c_string, required};
use crate::handles::lock;
use crate::status::call;

static CALLBACK: Mutex<Option<unsafe extern "C" fn(*const c_char)>> = Mutex::new(None);

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// As in LightGBM, a thread keeps the last `verbosity` that it was given.
pub(crate) fn follow_verbosity(params: &Params) {
    if params.was_given("verbosity") {
        IS_QUIET.set(matches!(params.get("verbosity"), Some(Value::Int(..0))));
    }
}

pub(crate) fn warn(messages: impl IntoIterator<Item = String>) {
    for message in messages.into_iter().filter(|_| !IS_QUIET.get()) {
        let line = format!("[LightGBM] [Warning] {message}");
        match lock(&CALLBACK).ok().and_then(|callback| *callback) {
            // SAFETY: the caller registered a function that takes a string.
            Some(callback) => unsafe {
                callback(c_string(&line).as_ptr());
                callback(c"\n".as_ptr());
            },
            None => drop(writeln!(std::io::stderr(), "{line}")),
        }
    }
}

/// Sends the warnings of all threads to `callback`, in place of standard error. It gets each
/// message and then a line break, on the thread whose call caused it, and must not call this
/// library. `verbosity=-1` in any parameters silences the calling thread.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_RegisterLogCallback(
    callback: Option<unsafe extern "C" fn(*const c_char)>,
) -> c_int {
    call(|| {
        required!(callback);
        *lock(&CALLBACK)? = Some(callback);
        Ok(())
    })
}
