//! LightGBM's text format and its JSON dump. `docs/formats.md` describes what we add.

mod additions;
mod dump;
mod fields;
mod names;
mod read;
mod tree;
mod write;

pub use dump::dump;
pub use read::read;
pub use write::write;

/// Leads the `objective` of a model that LightGBM would misread, so that it refuses the file.
const NEEDS_LEAFWISE: &str = "needs_leafwise";
const END_OF_TREES: &str = "end of trees";
const PARAMETERS: &str = "parameters:";
const END_OF_PARAMETERS: &str = "end of parameters";
const LABELS: &str = "pandas_categorical:";

#[cfg(test)]
mod tests;
