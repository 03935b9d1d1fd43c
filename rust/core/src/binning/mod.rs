//! Turning values into bins: a sample gives each feature's bounds, and a search gives each row's
//! bin.

mod buffer;
mod column;
mod feature;

pub use buffer::{Buffer, PADDING};
pub use column::{BinColumn, Bins};
pub use feature::FeatureBins;
