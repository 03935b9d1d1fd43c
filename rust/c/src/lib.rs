//! `lib_lightgbm`: converts between the arguments of LightGBM's C API and the core's types.
//!
//! The comments on the exported items become those of the header. Its opening comment, in
//! `cbindgen.toml`, has the rules that every caller promises to keep.

mod constants;
mod status;

mod args;
mod booster;
mod dataset;
mod handles;
mod log;
mod params;
mod predict;
mod process;
mod rows;
mod tables;
