#![doc = include_str!("../README.md")]
#![deny(missing_docs, unnameable_types)]

// docs/architecture.md in the repository says what each module does.
mod backend;
mod binning;
mod boost;
mod collective;
mod data;
mod dataset;
mod derived;
mod error;
mod export;
mod files;
mod interrupt;
mod learner;
mod math;
pub mod memory;
mod metric;
mod model;
mod objective;
mod params;
mod plot;
mod predict;
mod random;
mod router;
mod simd;
mod sort;
mod threads;
mod train;
mod tree;

pub use binning::sample_rows;
use binning::with_bins;
pub use boost::{CustomGradients, LinearData, Refit, Set, TrainingData};
pub use collective::Collective;
pub use data::text::FileContents;
pub use data::time::Frequency;
pub use data::{
    Cells, Column, ColumnChoice, ColumnKind, Element, Interner, Label, LabelOrder, Labels, Number,
    Owner, Scale, Schema, Table, Values,
};
pub use dataset::{BinSampler, Dataset, DatasetBuilder, DatasetOptions, Metadata};
pub use error::{Error, Result, catch_panic};
pub use export::{ExportKind, ExportOptions, SqlDialect};
pub use files::write_file;
pub use interrupt::interruptible;
pub use model::xgboost::{DumpFormat, GraphStyle, NodeRow, XgboostModel};
pub use model::{
    FeatureShare, Importance, Model, Place, Rounds, SaveOptions, Score, TreeRow, TreeSplit,
};
pub use objective::to_probabilities;
pub use params::{ObjectiveKind, ParamInfo, Params, Value};
pub use plot::{
    Band, BandOptions, Bands, BandsOf, Waterfall, WaterfallStep, best_round, short_number,
    short_text,
};
pub use predict::{
    Axis, Explanation, FeatureDrift, Order, Output, PredictEarlyStop, PredictKind, PredictOptions,
    Predictor, RowPredictor, SparseRows,
};
use simd::vectorised;
pub use simd::{force_simd_from_environment, simd_level};
#[doc(hidden)]
pub use threads::Projection;
pub use threads::{set_thread_limit, thread_count, thread_limit};
pub use train::{
    AutoMember, AutoOptions, AutoProgress, AutoSummary, Best, Calibration, EarlyStopping, Effort,
    Evaluation, Fold, ModelState, Progress, Session, SessionOptions, Step, StopReason, Trainer,
    TrainerHandle, Validation, auto,
};
