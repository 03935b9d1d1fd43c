//! Turning values into bins: a sample gives each feature's bounds, and a search gives each row's
//! bin.

mod arena;
mod bounds;
mod buffer;
mod categories;
mod column;
mod encode;
mod feature;
mod rules;
mod sample;
#[cfg(target_arch = "x86_64")]
mod search;
mod tally;
mod weighted;
mod writer;

pub use arena::Arena;
pub(crate) use bounds::last_double_below;
pub use buffer::{Buffer, PADDING};
pub(crate) use column::{Bin, Selection, with_bin_type};
pub(crate) use column::with_bins;
pub use column::{BinColumn, Bins};
pub(crate) use feature::Definition;
pub use feature::FeatureBins;
pub(crate) use rules::{Outcome, Rules};
pub use sample::sample_rows;
pub(crate) use sample::{define_features, define_from_values, for_each_sampled};
pub(crate) use weighted::WeightedSample;
pub use weighted::weighted_rows;
pub(crate) use writer::BinWriter;

/// About what a feature of few bins takes while its bins are defined or copied, and what its
/// column takes besides the rows.
pub(crate) const DEFINITION_BYTES: usize = 512;
pub(crate) const COLUMN_BYTES: usize = 640;
