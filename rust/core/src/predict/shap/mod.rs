//! SHAP values: exact path-dependent TreeSHAP with its interaction values, and an approximation.

mod approximate;
mod derived;
mod exact;
mod factors;
mod kernel;
mod largest;
mod plan;
mod single_row;

pub(super) use approximate::explain_approximately;
pub use exact::SparseRows;
pub(super) use exact::{explain, explain_sparsely};
pub use largest::Explanation;
pub(super) use largest::explain_largest;
