//! A model as an ONNX graph, a SQL query or a C file.
//!
//! `features`, `labels`, `trees` and `outputs` turn the model into a `Program`: simple steps from
//! raw columns to predictions. Every rule of prediction is settled there, so that `onnx`, `sql` and
//! `c` only have to spell each kind of step.

mod c;
mod features;
mod labels;
mod onnx;
mod outputs;
mod program;
mod sql;
mod trees;

use std::path::Path;

pub use sql::SqlDialect;

use crate::model::{Footprint, Model, Rounds};
use crate::{Result, ensure, fail, files, memory};

/// The memory that exporting takes for an output, a `gblinear` weight or four numbers of a table of
/// target statistics, none of which a [`Footprint`] counts in full.
const BYTES_PER_TERM: usize = 2048;

/// What an exported model gives for each row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExportKind {
    /// A value for each output, after the link.
    #[default]
    Response,
    /// A value for each output, before the link.
    Raw,
    /// The response as a probability; see [`to_probabilities`](crate::to_probabilities).
    Probability,
    /// The number of the output with the highest response, as XGBoost's `multi:softmax` gives.
    Class,
}

impl ExportKind {
    /// The kind called `response`, `raw`, `probability` or `class`.
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "response" => Self::Response,
            "raw" => Self::Raw,
            "probability" => Self::Probability,
            "class" => Self::Class,
            _ => fail!(Parameter, "no export is of kind {name}"),
        })
    }
}

/// What to export. The default is the response of all rounds.
#[derive(Clone, Debug, Default)]
pub struct ExportOptions {
    /// What each row of the result holds.
    pub kind: ExportKind,
    /// The rounds to use.
    pub rounds: Rounds,
    /// A number that stands for a missing value, compared in single precision as in XGBoost.
    pub missing: Option<f32>,
    /// For SQL, the name of the table to read, after that of its schema if it needs one.
    pub table: Vec<String>,
    /// For SQL, the database that will run the query.
    pub dialect: Option<SqlDialect>,
}

impl Model {
    /// Writes the model in the format that the file's name ends in: `.onnx`, `.sql`, or `.c`, which
    /// may also be `.cpp`. The file takes raw columns and gives what [`Model::predict`] gives. It
    /// is written whole or not at all, and what a format cannot hold is an error that names it.
    pub fn export(&self, path: &Path, options: &ExportOptions) -> Result<()> {
        if let Some(mean) = self.mean_model()? {
            return mean.export(path, options);
        }
        let program = || {
            self.expect_memory(self.trees_of(options.rounds), Footprint::EXPORT)?;
            let weights = self
                .linear
                .as_ref()
                .map_or(0, |linear| linear.weights.len());
            let statistics: usize = self.derived.tables.iter().map(|table| table.size()).sum();
            memory::expect(
                weights + statistics / 4 + self.num_outputs(),
                BYTES_PER_TERM,
            )?;
            outputs::program_of(self, options)
        };
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let bytes = match (extension.to_str(), &options.table[..], options.dialect) {
            (Some("onnx"), [], None) => onnx::write(&program()?)?,
            (Some("c" | "cpp"), [], None) => c::write(&program()?)?.into_bytes(),
            (Some("onnx" | "c" | "cpp"), ..) => {
                fail!(Parameter, "table and dialect are only for a .sql file")
            }
            (Some("sql"), table, Some(dialect)) if !table.is_empty() => {
                sql::write(&program()?, table, dialect)?.into_bytes()
            }
            (Some("sql"), ..) => fail!(
                Parameter,
                "a .sql file needs table, the name of the table to read, and dialect: sqlite, \
                 duckdb or postgres"
            ),
            _ => fail!(
                Parameter,
                "cannot export to {}: the name must end in .onnx, .sql or .c",
                path.display()
            ),
        };
        files::write_file(path, &bytes)
    }
}

/// Fails if a name or label has the character that ends a text in C and in databases.
fn refuse_nul(text: &str, format: &str) -> Result<()> {
    ensure!(
        !text.contains('\0'),
        Model,
        "{format} cannot hold {text:?}, which has a NUL character"
    );
    Ok(())
}
