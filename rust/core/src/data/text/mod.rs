//! CSV, TSV and LibSVM files, gzipped or not.
//!
//! Opening a file settles its format and the type of each column. Its rows are then parsed in
//! parallel, all at once or in batches. What cannot be read safely is an error that gives the line.

mod cells;
mod dates;
mod delimited;
mod detect;
mod libsvm;
mod records;
mod roles;
mod side;
mod source;
#[cfg(test)]
mod tests;
mod units;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use detect::{Format, detect};
use roles::{Expectation, Role};
use rustc_hash::FxHashMap;
pub use side::SideFile;
pub use source::MAX_LINE;
use source::{Chunks, TextChunk};

use super::workers::{pool_for, share};
use super::{ColumnChoice, MAX_FEATURES, Schema, Table};
use crate::params::Params;
use crate::threads::ForkJoinPool;
use crate::{Error, Result, ensure, memory};

const NOT_UTF8: &str = "the text is not in the UTF-8 encoding; save the file as UTF-8";

/// A fault at an offset into a chunk, which becomes a line number only if it is reported.
struct Fault {
    offset: usize,
    cause: String,
}

impl Fault {
    #[cold]
    fn new(offset: usize, cause: impl Into<String>) -> Self {
        Self {
            offset,
            cause: cause.into(),
        }
    }
}

fn at_line(path: &Path, line: usize, cause: impl std::fmt::Display) -> Error {
    Error::Data(format!("{}, line {line}: {cause}", path.display()))
}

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
}

impl Extras {
    fn push_label(&mut self, label: f64) -> Result<(), &'static str> {
        self.label.push(label);
        label
            .is_finite()
            .then_some(())
            .ok_or("the label is missing or infinite")
    }

    fn push_weight(&mut self, weight: f64) -> Result<(), &'static str> {
        self.weight.push(weight as f32);
        (0.0..=f64::from(f32::MAX))
            .contains(&weight)
            .then_some(())
            .ok_or("the weight is missing, negative or infinite")
    }

    /// With room for `rows` of the labels, weights and queries, for those that are wanted.
    fn with_capacity(rows: usize, wanted: [bool; 3]) -> Result<Self> {
        let [labels, weights, queries] = wanted.map(|is_wanted| rows * usize::from(is_wanted));
        Ok(Self {
            label: memory::with_capacity(labels)?,
            weight: memory::with_capacity(weights)?,
            query_ids: memory::with_capacity(queries)?,
        })
    }

    pub fn append(&mut self, later: Extras) -> Result<()> {
        memory::extend(&mut self.label, later.label.into_iter())?;
        memory::extend(&mut self.weight, later.weight.into_iter())?;
        memory::extend(&mut self.query_ids, later.query_ids.into_iter())
    }
}

/// Some or all rows of a file.
pub struct Rows {
    pub table: Table<'static>,
    pub extras: Extras,
}

pub struct TextFile {
    path: PathBuf,
    params: Params,
    format: Format,
    is_for_training: bool,
    /// One for each column of a delimited file.
    roles: Vec<Role>,
    feature_names: Option<Arc<[String]>>,
    decimal_comma: bool,
    /// With no label to show that a row is real, a row of empty cells is all missing values.
    keeps_empty_rows: bool,
    /// The columns of a LibSVM file that are not features, and whether its rows have queries.
    set_aside: BTreeMap<usize, Role>,
    has_queries: bool,
    least_width: usize,
    /// For the host to show.
    pub warnings: Vec<String>,
}

impl TextFile {
    fn open(
        path: &Path,
        params: &Params,
        schema: Option<&Schema>,
        is_for_training: bool,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        // Some names are enough to recognise a header by.
        let known_names = schema
            .filter(|schema| schema.is_named())
            .map_or(&[][..], |schema| {
                &schema.names()[..schema.num_features().min(8)]
            });
        let header = (params.header || params.was_given("header")).then_some(params.header);
        let format = detect(path, header, known_names, &mut warnings)?;
        let width = format.width.unwrap_or(0);
        ensure!(
            width <= MAX_FEATURES,
            Data,
            "{} has {width} columns; the limit is {MAX_FEATURES}",
            path.display()
        );
        Ok(Self {
            path: path.to_owned(),
            params: params.clone(),
            roles: vec![Role::Number; width],
            format,
            is_for_training,
            feature_names: None,
            decimal_comma: false,
            keeps_empty_rows: false,
            set_aside: BTreeMap::new(),
            has_queries: false,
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
        if file.format.width.is_none() {
            let label = roles::one_choice("label_column", &params.label_column)?;
            ensure!(
                label.is_none_or(|label| label == ColumnChoice::Index(0)),
                Parameter,
                "label_column must be 0 for a LibSVM file"
            );
            file.set_aside = roles::set_aside(params, None, MAX_FEATURES)?
                .into_iter()
                .collect();
            let start = file.chunks(1 << 12)?.next().transpose()?;
            file.has_queries = !params.group_column.is_empty()
                || start.is_some_and(|chunk| {
                    libsvm::starts_with_query(&chunk.bytes, file.format.syntax.newline)
                });
            return Ok(file);
        }
        ensure!(
            file.roles.len() > 1,
            Data,
            "{} has one column, but needs a label and a feature separated by a comma, tab or semicolon",
            path.display()
        );
        let label = file.label_column()?;
        ensure!(
            !params.label_column.is_empty()
                || file
                    .format
                    .header
                    .as_ref()
                    .is_none_or(|names| !names[0].is_empty()),
            Data,
            "the first column of {} has no name, so it is probably a row index and not the label; set label_column",
            path.display()
        );
        file.roles[label] = Role::Label;
        file.name_features();
        let (names, count) = (file.feature_names.clone(), file.roles.len() - 1);
        let column_of = |feature: usize| feature + usize::from(feature >= label);
        for (feature, role) in roles::set_aside(params, names.as_deref(), count)? {
            file.roles[column_of(feature)] = role;
        }
        let mut expected = file.expect(schema);
        for choice in categorical
            .iter()
            .chain(&ColumnChoice::parse_list(&params.categorical_feature))
        {
            // A name that the file lacks may be one of the given feature names.
            if let Ok(feature) = roles::find(choice, "categorical_feature", names.as_deref(), count)
            {
                expected[column_of(feature)].is_categorical |= schema.is_none();
            }
        }
        file.settle_types(&expected)?;
        Ok(file)
    }

    /// A file with or without labels. Of `params`, only `header`, `label_column` and
    /// `num_threads` count.
    pub fn for_prediction(path: &Path, params: &Params, schema: &Schema) -> Result<Self> {
        let mut file = Self::open(path, params, Some(schema), false)?;
        let Some(width) = file.format.width else {
            return Ok(file);
        };
        let has_any_name = |names: &Vec<String>| {
            let known: rustc_hash::FxHashSet<_> = schema.names().iter().collect();
            names
                .iter()
                .any(|name| known.contains(name) || known.contains(&name.replace(' ', "_")))
        };
        let by_name = schema.is_named() && file.format.header.as_ref().is_some_and(has_any_name);
        if !by_name && width > schema.num_features() {
            let label = file.label_column()?;
            file.roles[label] = Role::UnusedLabel;
        }
        file.name_features();
        let expected = file.expect(Some(schema));
        file.keeps_empty_rows = width == schema.num_features();
        file.settle_types(&expected)?;
        Ok(file)
    }

    fn label_column(&self) -> Result<usize> {
        let choice = roles::one_choice("label_column", &self.params.label_column)?;
        choice.map_or(Ok(0), |choice| {
            roles::find(
                &choice,
                "label_column",
                self.format.header.as_deref(),
                self.roles.len(),
            )
        })
    }

    /// A column with no name in the header, such as pandas's index, is not used.
    fn name_features(&mut self) {
        let Some(header) = &self.format.header else {
            return;
        };
        let features = header
            .iter()
            .zip(&mut self.roles)
            .enumerate()
            .filter(|(_, (_, role))| role.is_feature());
        let names = features.map(|(column, (name, role))| {
            if !name.is_empty() {
                return name.clone();
            }
            *role = Role::Ignored;
            if self.is_for_training {
                self.warnings.push(format!(
                    "{}: column {column} has no name and is ignored",
                    self.path.display()
                ));
            }
            format!("Unnamed: {column}")
        });
        self.feature_names = Some(names.collect());
    }

    /// What training says of each column. Those that it did not use are set to be ignored.
    fn expect(&mut self, schema: Option<&Schema>) -> Vec<Expectation> {
        let mut expected = vec![Expectation::default(); self.roles.len()];
        let Some(schema) = schema else {
            return expected;
        };
        let mut features = Vec::from_iter(
            (0..self.roles.len())
                .map(|feature| (feature < schema.num_features()).then_some(feature)),
        );
        if let Some(names) = self.feature_names.as_ref().filter(|_| schema.is_named()) {
            let known: FxHashMap<_, _> = schema.names().iter().zip(0..).collect();
            let found = names.iter().map(|name| {
                known
                    .get(name)
                    .or_else(|| known.get(&name.replace(' ', "_")))
                    .copied()
            });
            let found = Vec::from_iter(found);
            // Otherwise binding goes by position, or fails.
            if found.len() != schema.num_features() || found.iter().all(Option::is_some) {
                features = found;
            }
        }
        let columns = self
            .roles
            .iter_mut()
            .zip(&mut expected)
            .filter(|(role, _)| role.is_feature());
        for ((role, expected), feature) in columns
            .zip(features)
            .filter(|((role, _), _)| **role == Role::Number)
        {
            match feature.filter(|&feature| {
                schema
                    .labels(feature)
                    .is_none_or(|labels| !labels.is_empty())
            }) {
                Some(feature) => *expected = Expectation::from_training(schema, feature),
                None => *role = Role::Ignored,
            }
        }
        expected
    }

    fn column_name(&self, column: usize) -> String {
        match &self.format.header {
            Some(names) => format!("column {}", cells::shown(names[column].as_bytes())),
            None => format!("column {column} (counting from 0)"),
        }
    }

    fn chunks(&self, chunk_bytes: usize) -> Result<Chunks<'_>> {
        Chunks::new(
            &self.path,
            self.format.skip,
            self.format.first_line,
            self.format.syntax,
            chunk_bytes,
        )
    }

    /// The label's place among the file's columns.
    pub fn label_index(&self) -> usize {
        self.roles
            .iter()
            .position(|role| !role.is_feature())
            .unwrap_or(0)
    }

    /// Gives each batch of a LibSVM file at least this many columns.
    pub fn widen_to(&mut self, num_columns: usize) {
        self.least_width = self.least_width.max(num_columns);
    }

    /// Every row.
    pub fn read(&self) -> Result<Rows> {
        let (mut chunks, pool) = self.start()?;
        self.parse(chunks.by_ref(), &pool)
    }

    /// Calls `visit` with the rows in about `batch_bytes` of text at a time.
    pub fn for_each_batch(
        &self,
        batch_bytes: usize,
        mut visit: impl FnMut(Rows) -> Result<()>,
    ) -> Result<()> {
        let (chunks, pool) = self.start()?;
        let per_batch = batch_bytes.div_ceil(self.chunk_bytes()).max(1);
        let mut chunks = chunks.peekable();
        while chunks.peek().is_some() {
            visit(self.parse(chunks.by_ref().take(per_batch), &pool)?)?;
        }
        Ok(())
    }

    /// Enough for a few hundred rows, so that a column's values come in long runs.
    fn chunk_bytes(&self) -> usize {
        (self.roles.len() << 12).clamp(1 << 19, 1 << 26)
    }

    fn start(&self) -> Result<(Chunks<'_>, ForkJoinPool)> {
        let size = self
            .path
            .metadata()
            .map_or(0, |metadata| metadata.len() as usize);
        Ok((
            self.chunks(self.chunk_bytes())?,
            pool_for(size / 4, self.params.num_threads),
        ))
    }

    fn parse(
        &self,
        chunks: impl Iterator<Item = Result<TextChunk>> + Send,
        pool: &ForkJoinPool,
    ) -> Result<Rows> {
        fn gather<B>(parsed: Vec<(B, Extras)>, extras: &mut Extras) -> Result<Vec<B>> {
            parsed
                .into_iter()
                .map(|(block, more)| extras.append(more).map(|()| block))
                .collect()
        }
        let mut extras = Extras::default();
        let table = if self.format.width.is_some() {
            self.join_blocks(
                gather(
                    share(pool, chunks, |chunk| self.parse_delimited(&chunk?))?,
                    &mut extras,
                )?,
                pool,
            )?
        } else {
            self.join_sparse(gather(
                share(pool, chunks, |chunk| self.parse_libsvm(&chunk?))?,
                &mut extras,
            )?)?
        };
        Ok(Rows { table, extras })
    }
}
