//! Building and storing histograms.
//!
//! A leaf's histogram is made in two stages, which `piece.rs` runs for some of its features.
//! `tasks.rs` divides the features, `schedule.rs` plans a step, and `sharing.rs` spreads its pieces
//! over the threads.
//!
//! 1. Rows are added into a *scratch histogram*: a flat array with a *cell* for every bin of every
//!    feature. `accumulate.rs` does that a block of rows at a time, with the innermost loops in
//!    `dense_kernel.rs` and `sparse_kernel.rs`.
//! 2. `merge.rs` adds up the threads' scratch histograms, turns each feature's cells into running
//!    sums, and subtracts those from the parent's. The result is a [`Histogram`], which the search
//!    reads and the [`HistogramPool`] keeps.

mod accumulate;
mod builder;
mod dense_kernel;
mod feature_block;
mod merge;
mod merge_block;
mod offsets;
mod pairs;
mod passes;
mod piece;
mod pool;
mod prefetch;
mod row_reader;
mod schedule;
mod sharing;
mod sparse_kernel;
mod storage;
mod tasks;
mod views;

pub use builder::{Build, HistogramBuilder};
pub use pairs::{PairX8, Pairs};
pub use pool::HistogramPool;
pub use storage::{Histogram, HistogramPart};
pub use views::{BlockHistogram, FeatureHistogram, Visitor};
