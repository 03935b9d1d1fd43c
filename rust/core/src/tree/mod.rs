//! How a tree is grown, and the rules for a split.
//!
//! Start at `grower.rs`. It decides which leaves to split, and leaves all work on rows to a back
//! end, which it sees as a [`SplitFinder`].

mod builder;
mod config;
mod finder;
mod forced;
mod gain;
mod grower;
mod monotone;
mod query;
mod queue;
mod sampling;
mod settings;
mod speculation;
mod split;
mod sums;
mod symmetric;

pub use config::TreeConfig;
pub use finder::{LeafSplit, SplitFinder, SplitResults, StepSize};
pub use gain::{Bounds, ChildBounds, EPSILON, Regulariser, Side};
pub use grower::{Grown, grow};
pub use monotone::enforce_monotone;
pub use query::{Cost, LeafQuery, SearchResult, Totals};
pub use queue::Priority;
pub use sampling::FeatureSampler;
pub use settings::{Feature, Settings, missing_bin};
pub use speculation::Cutoff;
pub use split::{Condition, Split};
pub use sums::{GradientPair, Layer, LeafStats, MAX_LAYERS, Sums};
pub use symmetric::grow_symmetric;
