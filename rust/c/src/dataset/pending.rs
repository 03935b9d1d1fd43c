//! A dataset whose rows, and perhaps their labels, are still being pushed.

use leafwise_core::{
    Dataset, DatasetBuilder, Error, Metadata, Params, Result, Table, ensure, memory,
};

/// The fields that a batch of rows has brought. Initial scores lie class after class.
#[derive(Default)]
pub(super) struct BatchFields<'a> {
    pub label: Option<&'a [f32]>,
    pub weight: Option<&'a [f32]>,
    pub init_score: Option<&'a [f64]>,
    pub query: Option<&'a [i32]>,
}

/// One field's values so far, column after column.
#[derive(Default)]
struct PushedField {
    values: Vec<f64>,
    rows: usize,
}

impl PushedField {
    /// `batch` has `rows` rows, from `first_row` on of `total`.
    fn put<T: Copy + Into<f64>>(
        &mut self,
        batch: Option<&[T]>,
        [first_row, rows, total]: [usize; 3],
    ) -> Result<()> {
        let Some(batch) = batch.filter(|_| rows > 0) else {
            return Ok(());
        };
        if self.values.is_empty() {
            self.values = memory::zeroed(total.saturating_mul(batch.len() / rows))?;
        }
        for (column, given) in self.values.chunks_mut(total).zip(batch.chunks(rows)) {
            for (value, &given) in column[first_row..].iter_mut().zip(given) {
                *value = given.into();
            }
        }
        self.rows += rows;
        Ok(())
    }
}

const FIELDS: [&str; 4] = ["label", "weight", "init_score", "group"];

pub(super) struct Pending {
    /// Gone only if finishing ran out of memory.
    builder: Option<DatasetBuilder>,
    num_rows: usize,
    /// The fields that were set whole.
    pub metadata: Metadata,
    /// One for each of [`FIELDS`].
    pushed: [PushedField; 4],
    /// The initial scores that each pushed row has.
    pub num_classes: usize,
    /// Whether the last row leaves the dataset unfinished.
    pub waits: bool,
}

fn lost() -> Error {
    Error::Data("the dataset's rows were lost in an earlier failure".into())
}

impl Pending {
    pub fn new(reference: &Dataset, num_rows: usize, params: &Params) -> Result<Self> {
        ensure!(num_rows > 0, Data, "a dataset needs at least one row");
        Ok(Self {
            builder: Some(DatasetBuilder::new(reference, num_rows, params, None)?),
            num_rows,
            metadata: Metadata::new(num_rows),
            pushed: Default::default(),
            num_classes: 1,
            waits: false,
        })
    }

    pub fn num_rows(&self) -> usize {
        self.num_rows
    }

    /// Returns whether it is time to finish.
    pub fn push(&mut self, table: &Table, first_row: usize, fields: BatchFields) -> Result<bool> {
        let builder = self.builder.as_mut().ok_or_else(lost)?;
        builder.push_at(table, first_row)?;
        let span = [first_row, table.num_rows(), self.num_rows];
        let [label, weight, init_score, query] = &mut self.pushed;
        label.put(fields.label, span)?;
        weight.put(fields.weight, span)?;
        init_score.put(fields.init_score, span)?;
        query.put(fields.query, span)?;
        Ok(builder.missing_rows() == 0 && !self.waits)
    }

    /// The names of the fields that came with rows.
    pub fn pushed_fields(&self) -> impl Iterator<Item = &'static str> {
        let all = FIELDS.into_iter().zip(&self.pushed);
        all.filter_map(|(name, field)| (field.rows > 0).then_some(name))
    }

    /// Drops what rows have brought of a field, as it has been set whole.
    pub fn forget(&mut self, name: &str) {
        if let Some(position) = FIELDS.iter().position(|&field| field == name) {
            self.pushed[position] = PushedField::default();
        }
    }

    /// The dataset, under the feature names that `reference` now has. If rows are missing or a
    /// field is unusable, nothing is lost.
    pub fn finish(&mut self, reference: &Dataset) -> Result<Dataset> {
        let total = self.num_rows;
        let missing = self.builder.as_ref().ok_or_else(lost)?.missing_rows();
        ensure!(
            missing == 0,
            Data,
            "{missing} of the dataset's {total} rows have not been pushed"
        );
        for (name, PushedField { values, rows }) in FIELDS.into_iter().zip(&self.pushed) {
            ensure!(
                [0, total].contains(rows),
                Data,
                "only {rows} of the dataset's {total} rows were pushed with their {name}"
            );
            if name == "group" && *rows > 0 {
                let sizes = values.chunk_by(|a, b| a == b).map(|run| run.len() as f64);
                (self.metadata).set_field(name, Some(&memory::gathered(sizes)?), 1)?;
            } else if *rows > 0 {
                self.metadata.set_field(name, Some(values), 1)?;
            }
        }
        let mut dataset = self.builder.take().ok_or_else(lost)?.finish()?;
        dataset.set_metadata(std::mem::take(&mut self.metadata))?;
        if dataset.schema() != reference.schema() {
            dataset.set_feature_names(reference.schema().names().to_vec())?;
        }
        Ok(dataset)
    }
}
