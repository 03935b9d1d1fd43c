//! The one error type. Each message names its cause in the user's terms.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

/// The result of this crate's calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message names the cause in the user's terms.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A parameter or argument that is malformed, out of range or at odds with another.
    #[error("{0}")]
    Parameter(String),
    /// Features, labels, weights or a data file that cannot be used.
    #[error("{0}")]
    Data(String),
    /// A column whose type cannot be a feature, or is not what the feature held in training.
    #[error("{0}")]
    ColumnType(String),
    /// A model that is damaged, or that a format cannot express.
    #[error("{0}")]
    Model(String),
    /// A file that cannot be read or written.
    #[error("cannot {action} {}: {source}", path.display())]
    File {
        /// What was tried, such as `read`.
        action: &'static str,
        /// The file's path.
        path: PathBuf,
        /// The operating system's error.
        source: std::io::Error,
    },
    /// A GPU that is missing, unfit or failing.
    #[error("{0}")]
    Device(String),
    /// A fit that is too large for its GPU.
    #[error("out of GPU memory: {0}; use fewer rows, bins or leaves, or train with device=cpu")]
    DeviceMemory(String),
    /// An allocation that was refused.
    #[error("out of memory: cannot allocate {bytes} bytes")]
    OutOfMemory {
        /// Its size.
        bytes: usize,
    },
    /// A panic that [`catch_panic`] has stopped, with its message.
    #[error("leafwise has a bug; please report this panic: {0}")]
    Panic(String),
}

/// Runs `work`, and turns a panic into an error, so that it cannot unwind into another language.
#[inline]
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let cause = text.or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Error::Panic(cause.unwrap_or("no message").to_owned()))
    })
}

/// Returns early with an error: `fail!(Data, "row {row} has no label")`.
#[macro_export]
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::$kind(format!($($message)+)))
    };
}

/// Returns early with an error unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let true = ($condition) else {
            $crate::fail!($kind, $($message)+);
        };
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let row = std::hint::black_box(7);
        let message = |work: &dyn Fn() -> Result<()>| catch_panic(work).unwrap_err().to_string();
        assert!(message(&|| panic!("no row {row}")).ends_with("this panic: no row 7"));
        assert!(message(&|| panic!("no rows")).ends_with("this panic: no rows"));
    }
}
