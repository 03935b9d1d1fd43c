//! What concerns the whole process: threads, sockets and the version.

use std::ffi::{c_char, c_int, c_void};

use leafwise_core::{Result, fail, set_thread_limit, thread_limit};

use crate::args::{Text, narrow, required};
use crate::status::call;

/// Caps the threads of every later call, whatever `num_threads` says. 0 or less lifts the cap.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_SetMaxThreads(num_threads: c_int) -> c_int {
    set_thread_limit(num_threads.try_into().ok());
    0
}

/// Gives that cap, or -1 if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_GetMaxThreads(out: Option<&mut c_int>) -> c_int {
    call(|| {
        required!(out);
        *out = thread_limit().map_or(Ok(-1), narrow)?;
        Ok(())
    })
}

fn refuse_network() -> Result<()> {
    fail!(
        Parameter,
        "this library is leafwise's, which does not train over LightGBM's sockets or collective \
         functions; train on one machine, or on several with leafwise.dask in Python"
    )
}

/// Always fails: leafwise does not train over LightGBM's sockets.
#[unsafe(no_mangle)]
#[expect(unused_variables)]
pub extern "C" fn LGBM_NetworkInit(
    machines: Text,
    local_listen_port: c_int,
    listen_time_out: c_int,
    num_machines: c_int,
) -> c_int {
    call(refuse_network)
}

/// Always fails, as LGBM_NetworkInit() does.
#[unsafe(no_mangle)]
#[expect(unused_variables)]
pub extern "C" fn LGBM_NetworkInitWithFunctions(
    num_machines: c_int,
    rank: c_int,
    reduce_scatter_ext_fun: *mut c_void,
    allgather_ext_fun: *mut c_void,
) -> c_int {
    call(refuse_network)
}

/// Always fails, as LGBM_NetworkInit() does.
#[unsafe(no_mangle)]
pub extern "C" fn LGBM_NetworkFree() -> c_int {
    call(refuse_network)
}

/// The release of leafwise, such as "0.1.0". LightGBM's own library lacks this symbol.
#[unsafe(no_mangle)]
pub extern "C" fn LEAFWISE_GetVersion() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
