//! The one error type. Each message names its cause in the user's terms.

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
    /// An allocation that was refused.
    #[error("out of memory: cannot allocate {bytes} bytes")]
    OutOfMemory {
        /// Its size.
        bytes: usize,
    },
}

/// Returns early with an error: `fail!(Data, "row {row} has no label")`.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::$kind(format!($($message)+)))
    };
}

/// Returns early with an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let true = ($condition) else {
            $crate::fail!($kind, $($message)+);
        };
    };
}
pub(crate) use {ensure, fail};
