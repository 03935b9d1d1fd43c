//! Frames given through Arrow's C stream interface.

use std::ffi::c_void;

use super::Table;
use crate::Result;
use crate::threads::Threads;

/// Takes over an `ArrowArrayStream` and reads it to the end. A stream of structs gives a named
/// frame; any other gives one unnamed column.
///
/// # Safety
/// `stream` must point to a valid `ArrowArrayStream`. It is left marked as released.
pub unsafe fn read_stream(_stream: *mut c_void, _threads: Threads) -> Result<Table<'static>> {
    todo!()
}
