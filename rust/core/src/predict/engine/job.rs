//! One call's model, rows and options.

use std::ops::Range;
use std::sync::OnceLock;

use crate::data::{Layout, Reader, Table};
use crate::model::Model;
use crate::predict::compiled::{CompiledModel, TreeGroup};
use crate::predict::options::PredictOptions;
use crate::simd::{self, Level};
use crate::threads::KeptPool;
use crate::{Result, ensure};

/// A way to find each row's leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// One row down one tree, on raw values.
    Plain,
    /// One encoded row down many trees at once.
    SingleRow,
    /// Many encoded rows down one tree at once, a row in each byte of a vector.
    Batch,
}

pub struct Job<'a> {
    pub model: &'a Model,
    pub compiled: &'a CompiledModel,
    /// Those that hold any of `trees`.
    pub groups: &'a [TreeGroup],
    pub trees: Range<usize>,
    pub reader: Reader<'a>,
    pub has_sparse_rows: bool,
    /// The user's columns and the derived features.
    pub row_width: usize,
    /// The value of an entry that a sparse row lacks.
    pub absent: f64,
    /// Rough nanoseconds to read every row whole.
    pub reading_work: f64,
    pub options: PredictOptions<'a>,
    pub level: Level,
    /// Taken only if the work may be worth sharing.
    pub(super) pool: OnceLock<KeptPool>,
    /// Set by tests.
    pub forced_engine: Option<Engine>,
}

impl<'a> Job<'a> {
    pub fn new(
        model: &'a Model,
        compiled: &'a CompiledModel,
        table: &'a Table<'a>,
        options: &PredictOptions<'a>,
    ) -> Result<Self> {
        options.validate()?;
        let reader = match options.any_width {
            true => model.schema.bind_any_width(table)?,
            false => model.schema.bind(table)?,
        };
        if let Some(scores) = options.init_score {
            model.check_init_score(scores, table.num_rows())?;
        }
        let trees = model.tree_range(options.rounds);
        let groups = compiled.groups(model, &trees);
        TreeGroup::expect_memory(groups, model, options.explains())?;
        let value_cost = match table.layout() {
            Layout::Csr(_) | Layout::Csc(_) => 3.0,
            Layout::Dense(_) => 0.5,
            Layout::Frame(_) => 10.0,
        };
        Ok(Self {
            model,
            compiled,
            groups,
            trees,
            reading_work: value_cost * reader.num_stored() as f64,
            reader,
            has_sparse_rows: table.is_sparse(),
            row_width: model.num_split_features(),
            absent: if model.absent_is_missing {
                f64::NAN
            } else {
                table.absent_value()
            },
            options: *options,
            level: simd::level(),
            pool: OnceLock::new(),
            forced_engine: None,
        })
    }

    pub fn num_outputs(&self) -> usize {
        self.model.trees_per_iteration
    }

    pub fn ensure_constant_leaves(&self) -> Result<()> {
        let refusal = "SHAP values are not defined for a model trained with linear_tree";
        ensure!(!self.has_linear_leaves(), Parameter, "{refusal}");
        Ok(())
    }

    fn has_linear_leaves(&self) -> bool {
        self.groups.iter().any(|group| group.has_linear_leaves)
    }

    /// Whether the model multiplies by raw values.
    pub fn needs_whole_rows(&self) -> bool {
        self.has_linear_leaves() || self.model.linear.is_some()
    }
}
