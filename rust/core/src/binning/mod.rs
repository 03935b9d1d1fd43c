//! Turning values into bins: a sample gives each feature's bounds, and a search gives each row's
//! bin.

mod arena;
mod bounds;
mod buffer;
mod column;
mod encode;
mod feature;
mod finder;
mod sample;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod search;
mod value_counts;
mod weighted;
mod writer;

pub use arena::Arena;
pub(crate) use bounds::last_double_below;
pub use buffer::{Buffer, PADDING};
pub(crate) use column::with_bins;
pub(crate) use column::{Bin, Selection, with_bin_type};
pub use column::{BinColumn, Bins};
pub(crate) use feature::Definition;
pub use feature::FeatureBins;
pub(crate) use finder::{BinFinder, FoundBins};
pub(crate) use sample::for_each_sampled;
pub use sample::sample_rows;
pub(crate) use weighted::WeightedSample;
pub use weighted::weighted_rows;
pub(crate) use writer::BinWriter;

/// The bytes that a feature of few bins takes while its bins are found or copied, and those that its
/// column takes besides its rows. They let very wide data fail early for lack of memory.
pub(crate) const DEFINITION_BYTES: usize = 512;
pub(crate) const COLUMN_BYTES: usize = 640;
