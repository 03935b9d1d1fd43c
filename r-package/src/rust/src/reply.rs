//! Errors and panics as values, which R turns into conditions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use extendr_api::prelude::*;
use leafwise_core::{Error, Result};

/// Returns early with an error of some kind: `fail!(Data, "row {row} has no label")`.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err(leafwise_core::Error::$kind(format!($($message)+)))
    };
}
pub(crate) use fail;

/// The result of `work`, or a `leafwise_failure`: the kind of error and its message.
pub fn reply<T: Into<Robj>>(work: impl FnOnce() -> Result<T>) -> Robj {
    let (kind, message) = match catch_unwind(AssertUnwindSafe(|| work().map(Into::into))) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => (kind_of(&error), error.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            let cause = text.unwrap_or("no cause given");
            ("internal", format!("internal error in leafwise: {cause}"))
        }
    };
    let mut failure = strings([kind, &message]);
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
        Error::OutOfMemory { .. } => "memory",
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
