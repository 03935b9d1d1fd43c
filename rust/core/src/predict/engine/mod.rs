//! Sends the rows of one call through the trees.

mod block;
mod derived;
mod job;
mod linear;
mod plan;
mod run;

pub use block::Block;
pub use derived::SourceColumns;
pub use job::{Engine, Job};
pub use plan::Plan;
pub use run::Check;
