//! CSV, TSV and LibSVM files, gzipped or not.
//!
//! Opening a file settles its layout, and the role and type of each column. Its rows are then parsed
//! in parallel, all at once or in batches. A setting that was given is obeyed. Where the file has two
//! readings, the error gives the line and names the setting that decides.

mod cells;
mod contents;
mod dates;
mod delimited;
mod layout;
mod libsvm;
mod records;
mod roles;
mod side;
mod source;
mod spellings;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cells::Notation;
pub use contents::FileContents;
use layout::Layout;
use roles::Role;
pub use side::{read_side_file, side_file};
use source::{Chunks, TextChunk};

use super::workers::{pool_for, share};
use super::{ColumnChoice, MAX_FEATURES, Schema, Table};
use crate::params::Params;
use crate::threads::ForkJoinPool;
use crate::{Error, Result, ensure, memory};

const NOT_UTF8: &str = "the text is not in the UTF-8 encoding; save the file as UTF-8";

/// Names a file in an error about what it holds.
pub fn blame(path: &Path, cause: Error) -> Error {
    match cause {
        Error::Data(cause) => Error::Data(format!("{}: {cause}", path.display())),
        other => other,
    }
}

/// What rows hold besides features. A list is empty if the file lacks it.
#[derive(Clone, Debug, Default)]
pub struct Extras {
    pub label: Vec<f64>,
    pub weight: Vec<f32>,
    pub query_ids: Vec<i64>,
    /// How many of the rows had only empty cells.
    pub empty_rows: usize,
    /// Names two labels that are probably meant as one.
    pub label_warning: Option<String>,
}

impl Extras {
    /// With room for `rows` of each role that the file has.
    fn with_capacity(rows: usize, has: impl Fn(Role) -> bool) -> Result<Self> {
        let room = |role| if has(role) { rows } else { 0 };
        Ok(Self {
            label: memory::with_capacity(room(Role::Label))?,
            weight: memory::with_capacity(room(Role::Weight))?,
            query_ids: memory::with_capacity(room(Role::Query))?,
            ..Self::default()
        })
    }

    fn push_label(&mut self, label: f64) -> Result<(), &'static str> {
        self.label.push(label);
        (label.is_finite().then_some(())).ok_or("the label is missing or infinite")
    }

    fn push_weight(&mut self, weight: f64) -> Result<(), &'static str> {
        self.weight.push(weight as f32);
        let is_valid = (0.0..=f64::from(f32::MAX)).contains(&weight);
        (is_valid.then_some(())).ok_or("the weight is missing, negative or infinite")
    }

    pub fn append(&mut self, later: Extras) -> Result<()> {
        self.empty_rows += later.empty_rows;
        self.label_warning = self.label_warning.take().or(later.label_warning);
        memory::extend(&mut self.label, later.label.into_iter())?;
        memory::extend(&mut self.weight, later.weight.into_iter())?;
        memory::extend(&mut self.query_ids, later.query_ids.into_iter())
    }
}

/// A query's identifier as a number.
fn query_id(text: &[u8]) -> i64 {
    let whole = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
    whole.unwrap_or_else(|| BuildHasherDefault::<DefaultHasher>::default().hash_one(text) as i64)
}

/// Some or all rows of a file.
pub struct Rows {
    pub table: Table<'static>,
    pub extras: Extras,
}

pub struct TextFile {
    path: PathBuf,
    num_threads: i32,
    layout: Layout,
    notation: Notation,
    has_labels: bool,
    /// One for each column of a delimited file.
    roles: Vec<Role>,
    feature_names: Option<Arc<[String]>>,
    /// With no label to show that a row is real, a row of empty cells is all missing values.
    keeps_empty_rows: bool,
    /// Whether the training file had decimal commas, so that `1.200` may well be 1200.
    doubts_points: bool,
    /// The columns of a LibSVM file that are not features.
    set_aside: BTreeMap<usize, Role>,
    least_width: usize,
    /// For the host to show.
    pub warnings: Vec<String>,
}

impl TextFile {
    fn open(
        path: &Path,
        params: &Params,
        schema: Option<&Schema>,
        has_labels: bool,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        let mut layout = Layout::find(path, params, schema, has_labels, &mut warnings)?;
        ensure!(
            layout.width <= MAX_FEATURES,
            Data,
            "{} has {} columns; the limit is {MAX_FEATURES}",
            path.display(),
            layout.width
        );
        if let (Some(names), Some(schema)) = (
            &mut layout.header,
            schema.filter(|schema| schema.is_named()),
        ) {
            roles::respell(names, schema);
        }
        Ok(Self {
            path: path.to_owned(),
            num_threads: params.num_threads,
            roles: memory::filled(Role::Number, layout.width)?,
            layout,
            notation: Notation::new(params),
            has_labels,
            feature_names: None,
            keeps_empty_rows: false,
            doubts_points: false,
            set_aside: BTreeMap::new(),
            least_width: 1,
            warnings,
        })
    }

    /// A file with labels, laid out as `header`, `label_column` and the like say. `categorical`
    /// adds to `categorical_feature`. A validation file is given the training set's schema.
    pub fn for_training(
        path: &Path,
        params: &Params,
        categorical: &[ColumnChoice],
        schema: Option<&Schema>,
    ) -> Result<Self> {
        let mut file = Self::open(path, params, schema, true)?;
        if let Some(delimiter) = file.layout.delimiter {
            let expected = file.assign_for_training(params, categorical, schema)?;
            file.settle_types(delimiter, &expected)?;
        } else {
            let label = roles::one_choice("label_column", &params.label_column)?;
            ensure!(
                label.is_none_or(|label| label == ColumnChoice::Index(0)),
                Parameter,
                "label_column must be 0 for a LibSVM file"
            );
            file.set_aside
                .extend(roles::set_aside(params, None, MAX_FEATURES)?);
        }
        Ok(file)
    }

    /// A file with or without labels. The parameters that set columns aside do not count, as the
    /// schema knows which were used.
    pub fn for_prediction(
        path: &Path,
        params: &Params,
        schema: &Schema,
        doubts_points: bool,
    ) -> Result<Self> {
        let mut file = Self::open(path, params, Some(schema), false)?;
        file.doubts_points = doubts_points;
        if let Some(delimiter) = file.layout.delimiter {
            let expected = file.assign_for_prediction(params, schema)?;
            file.settle_types(delimiter, &expected)?;
        }
        Ok(file)
    }

    fn column_name(&self, column: usize) -> String {
        match &self.layout.header {
            Some(names) => format!("column {}", cells::shown(names[column].as_bytes())),
            None => format!("column {column} (counting from 0)"),
        }
    }

    fn chunks(&self, chunk_bytes: usize) -> Result<Chunks<'_>> {
        Chunks::open(&self.path, self.layout.delimiter, chunk_bytes)?
            .starting_at(self.layout.offset, self.layout.first_line)
    }

    /// The label's place among the file's columns.
    pub fn label_index(&self) -> usize {
        (self.roles.iter().position(|role| !role.is_feature())).unwrap_or(0)
    }

    /// Gives each batch of a LibSVM file at least this many columns.
    pub fn widen_to(&mut self, num_columns: usize) {
        self.least_width = self.least_width.max(num_columns);
    }

    /// Every row.
    pub fn read(&self) -> Result<Rows> {
        self.parse(self.chunks(self.chunk_bytes())?, &self.pool())
    }

    /// Calls `visit` with the rows in about `batch_bytes` of text at a time.
    pub fn for_each_batch(
        &self,
        batch_bytes: usize,
        mut visit: impl FnMut(Rows) -> Result<()>,
    ) -> Result<()> {
        let (mut chunks, pool) = (self.chunks(self.chunk_bytes())?.peekable(), self.pool());
        let per_batch = batch_bytes.div_ceil(self.chunk_bytes()).max(1);
        while chunks.peek().is_some() {
            visit(self.parse(chunks.by_ref().take(per_batch), &pool)?)?;
        }
        Ok(())
    }

    /// Enough for a few hundred rows, so that a column's values come in long runs.
    fn chunk_bytes(&self) -> usize {
        (self.roles.len() << 12).clamp(1 << 19, 1 << 26)
    }

    fn pool(&self) -> ForkJoinPool {
        let size = self.path.metadata().map_or(0, |metadata| metadata.len());
        pool_for(size as usize / 4, self.num_threads)
    }

    fn parse<'p>(
        &self,
        chunks: impl Iterator<Item = Result<TextChunk<'p>>> + Send,
        pool: &ForkJoinPool,
    ) -> Result<Rows> {
        fn gather<B>(parsed: Vec<(B, Extras)>, extras: &mut Extras) -> Result<Vec<B>> {
            let keep_block = |(block, more)| extras.append(more).map(|()| block);
            parsed.into_iter().map(keep_block).collect()
        }
        let mut extras = Extras::default();
        let table = if let Some(delimiter) = self.layout.delimiter {
            let parsed = share(pool, chunks, |chunk| {
                self.parse_delimited(&chunk?, delimiter)
            })?;
            self.join_blocks(gather(parsed, &mut extras)?, pool)?
        } else {
            let parsed = share(pool, chunks, |chunk| self.parse_libsvm(&chunk?))?;
            self.join_sparse(gather(parsed, &mut extras)?)?
        };
        extras.label_warning = self.label_warning(&table)?;
        Ok(Rows { table, extras })
    }
}
