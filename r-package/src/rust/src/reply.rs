//! Errors and panics as values, which R turns into conditions.

use std::ffi::c_int;

use extendr_api::prelude::*;
pub(crate) use leafwise_core::fail;
use leafwise_core::{Error, Result, catch_panic};

unsafe extern "C" {
    safe fn leafwise_interrupt_pending() -> c_int;
}

/// Whether Ctrl-C has been pressed. R raises the interrupt once the call has failed.
pub fn is_interrupt_pending() -> bool {
    leafwise_interrupt_pending() != 0
}

/// The result of `work`, or a `leafwise_failure`: the kind of error and its message.
pub fn reply<T: Into<Robj>>(work: impl FnOnce() -> Result<T>) -> Robj {
    let error = match catch_panic(|| work().map(Into::into)) {
        Ok(value) => return value,
        Err(error) => error,
    };
    let mut failure = strings([kind_of(&error), &error.to_string()]);
    failure
        .set_class(["leafwise_failure"])
        .expect("a character vector takes a class");
    failure
}

fn kind_of(error: &Error) -> &'static str {
    match error {
        Error::Parameter(_) => "parameter",
        Error::Data(_) | Error::ColumnType(_) => "data",
        Error::Model(_) => "model",
        Error::File { .. } => "file",
        Error::Device(_) => "device",
        Error::OutOfMemory { .. } | Error::DeviceMemory(_) => "memory",
        Error::Panic(_) => "internal",
    }
}

/// A character vector. R's strings cannot hold a NUL, so it is spelt out.
pub fn strings(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Robj {
    let texts = texts.into_iter();
    let texts: Vec<String> = texts
        .map(|text| text.as_ref().replace('\0', "\\0"))
        .collect();
    texts.into()
}

pub fn or_null(value: Option<impl Into<Robj>>) -> Robj {
    value.map_or_else(|| ().into(), Into::into)
}
