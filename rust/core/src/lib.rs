//! The leafwise engine. It knows nothing of Python or R.
//!
//! Data flows one way: columns ([`data`]), bins ([`binning`], [`dataset`]), gradients
//! ([`objective`]), trees ([`tree`], [`backend`], [`learner`]), rounds ([`boost`],
//! [`train`]), and the resulting [`model`] to [`predict`].

pub mod backend;
pub mod binning;
pub mod boost;
pub mod collective;
pub mod data;
pub mod dataset;
pub mod error;
pub mod files;
pub mod learner;
pub mod math;
pub mod memory;
pub mod metric;
pub mod model;
pub mod objective;
pub mod params;
pub mod predict;
pub mod random;
pub mod router;
pub mod simd;
mod sort;
pub mod threads;
pub mod train;
pub mod tree;

pub use error::{Error, Result};
