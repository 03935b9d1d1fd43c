//! Reads a table as the features of a schema: missing is NaN, and a category is its code.

use super::labels::try_collected;
use super::matching::{ABSENT, match_columns};
use super::recode::{Binding, Recode, wrong_kind};
use super::sparse::{Lines, Transposed};
use super::{Column, ColumnKind, Dense, Float, Layout, Schema, Sparse, Storage, Table, Values};
use crate::{Result, ensure, memory};

/// A table's own memory, where it holds floats side by side.
#[derive(Clone, Copy)]
pub enum Floats<'t> {
    F32(&'t [f32]),
    F64(&'t [f64]),
}

impl<'t> Floats<'t> {
    fn of(values: &Values<'t>) -> Option<Self> {
        values
            .borrowed_slice()
            .map(Self::F32)
            .or_else(|| values.borrowed_slice().map(Self::F64))
    }
}

/// All the features, in order and with no gaps.
#[derive(Clone, Copy)]
pub struct Matrix<'t> {
    pub values: Floats<'t>,
    pub row_major: bool,
}

/// A table whose columns have been matched to the features of a schema. Threads can share it.
/// Its methods panic on a row or feature out of range.
pub struct Reader<'t> {
    table: &'t Table<'t>,
    num_features: usize,
    /// Each feature's column, unless they match by position.
    columns: Option<Vec<u32>>,
    /// The reverse of `columns`, for a sparse table.
    features: Option<Vec<u32>>,
    /// One for each feature of a frame.
    recodes: Vec<Recode<'t>>,
    /// A CSC table's cells by row.
    rows: Option<Sparse<'static>>,
}

impl<'t> Reader<'t> {
    /// A reader that is slow at the rows of a CSC table, until [`Reader::with_rows`].
    pub(crate) fn new(schema: &Schema, table: &'t Table<'t>, any_width: bool) -> Result<Self> {
        Self::of_first_rows(schema, table, any_width, table.num_rows())
    }

    /// A reader of no more than the first `num_rows` rows.
    pub(super) fn of_first_rows(
        schema: &Schema,
        table: &'t Table<'t>,
        any_width: bool,
        num_rows: usize,
    ) -> Result<Self> {
        let mut reader = Self {
            table,
            num_features: schema.num_features(),
            columns: match_columns(schema, table, any_width)?,
            features: None,
            recodes: Vec::new(),
            rows: None,
        };
        if let Some(columns) = reader.columns.as_ref().filter(|_| table.is_sparse()) {
            let mut features = memory::filled(ABSENT, table.num_columns())?;
            for (feature, &column) in (0..).zip(columns).filter(|(_, column)| **column != ABSENT) {
                features[column as usize] = feature;
            }
            reader.features = Some(features);
        }
        match table.layout() {
            Layout::Frame(columns) => reader.recodes = reader.recodes(schema, columns, num_rows)?,
            _ => reader.check_matrix(schema)?,
        }
        Ok(reader)
    }

    fn recodes(
        &self,
        schema: &Schema,
        columns: &'t [Column<'t>],
        num_rows: usize,
    ) -> Result<Vec<Recode<'t>>> {
        // Numbers with no names are codes, as in a matrix, unless other columns hold raw values.
        let is_raw = |column: &Column| column.kind() != ColumnKind::Number;
        let holds_codes = match (self.table.names(), schema.has_kinds()) {
            (None, true) => self.table.holds_codes || !columns.iter().any(is_raw),
            (Some(_), true) => false,
            (names, false) => self.table.holds_codes || names.is_none(),
        };
        let (mut unplaced, mut num_categories) = (schema.unplaced_labels().iter(), 0);
        let recodes = try_collected((0..self.num_features).map(|feature| {
            let Some(column) = self.column_of(feature).map(|column| &columns[column]) else {
                return Ok(Recode::Keep);
            };
            let mut labels = schema.labels(feature);
            if labels.is_none() && matches!(column.storage(), Storage::Categories(_)) {
                labels = unplaced.next();
                num_categories += 1;
            }
            let binding = Binding {
                schema,
                feature,
                labels,
                column,
                num_rows,
                holds_codes,
            };
            binding.recode()
        }))?;
        let expected = schema.unplaced_labels().len();
        ensure!(
            expected == 0 || num_categories == expected || num_categories == 0 && holds_codes,
            Data,
            "the data has {num_categories} categorical columns, but the model was trained with {expected}"
        );
        Ok(recodes)
    }

    /// A matrix does not say in which unit its numbers count time. If it has names, as R's
    /// `data.matrix()` does, neither does it say how they stand for categories.
    fn check_matrix(&self, schema: &Schema) -> Result<()> {
        let has_names =
            self.table.names().is_some() && !self.table.holds_codes && schema.has_kinds();
        let special = schema.special_kinds().iter().map(|entry| entry.0);
        let labelled = schema.labelled_features().iter().map(|entry| entry.0);
        for feature in special.chain(labelled.take_while(|_| has_names)) {
            let is_unclear =
                (schema.labels(feature)).is_none_or(|labels| has_names && !labels.is_empty());
            if is_unclear && (0..self.num_rows()).any(|row| !self.get(row, feature).is_nan()) {
                return Err(wrong_kind(schema, feature, "a matrix's numbers"));
            }
        }
        Ok(())
    }

    pub(super) fn with_rows(mut self) -> Result<Self> {
        if let Layout::Csc(cells) = self.table.layout() {
            self.rows = Some(cells.transposed()?);
        }
        Ok(self)
    }

    pub(super) fn table(&self) -> &Table<'t> {
        self.table
    }

    pub fn num_rows(&self) -> usize {
        self.table.num_rows()
    }

    pub fn num_features(&self) -> usize {
        self.num_features
    }

    pub fn is_sparse(&self) -> bool {
        self.table.is_sparse()
    }

    /// The value of a cell that is not stored: zero, or NaN after [`Table::with_absent_missing`].
    #[inline]
    pub fn absent_value(&self) -> f64 {
        self.table.absent_value()
    }

    #[inline]
    pub(super) fn column_of(&self, feature: usize) -> Option<usize> {
        assert!(feature < self.num_features);
        let column = self
            .columns
            .as_ref()
            .map_or(feature, |columns| columns[feature] as usize);
        (column < self.table.num_columns()).then_some(column)
    }

    /// Whether a feature's values are the numbers that its column holds.
    #[inline]
    pub(super) fn is_as_stored(&self, feature: usize) -> bool {
        matches!(self.recodes.get(feature), None | Some(Recode::Keep))
    }

    /// Fills `out` with one feature of the rows from `first_row` on.
    pub fn fill_feature(&self, feature: usize, first_row: usize, out: &mut [f64]) {
        let Some(column) = self.column_of(feature) else {
            return out.fill(self.absent_value());
        };
        match self.table.layout() {
            Layout::Dense(dense) => dense.column(column).fill(first_row, out),
            Layout::Frame(columns) => {
                columns[column].fill(first_row, out);
                self.recodes[feature].apply(&columns[column], first_row, out);
            }
            Layout::Csr(cells) => cells.fill_across(column, first_row, out),
            Layout::Csc(cells) => cells.fill_line(column, first_row, out),
        }
    }

    /// Whether single precision holds every value of this feature.
    pub fn fits_f32(&self, feature: usize) -> bool {
        self.column_of(feature)
            .is_none_or(|column| match self.table.layout() {
                Layout::Dense(dense) => dense.element().fits_f32(),
                Layout::Frame(columns) => self.is_as_stored(feature) && columns[column].fits_f32(),
                Layout::Csr(cells) | Layout::Csc(cells) => cells.fits_f32(),
            })
    }

    /// As [`Reader::fill_feature`]. Exact if [`Reader::fits_f32`].
    pub fn fill_feature_f32(&self, feature: usize, first_row: usize, out: &mut [f32]) {
        if let Some(values) = self.plain(feature) {
            return values.fill_f32(first_row, out);
        }
        const STEP: usize = 256;
        let mut wide = [0.0; STEP];
        for (step, out) in out.chunks_mut(STEP).enumerate() {
            let (start, wide) = (first_row + step * STEP, &mut wide[..out.len()]);
            self.fill_feature(feature, start, wide);
            Values::from(&*wide).fill_f32(0, out);
        }
    }

    /// Fills `out`, which has a place for each feature, with one row.
    pub fn fill_row(&self, row: usize, out: &mut [f64]) {
        let out = &mut out[..self.num_features];
        match self.table.layout() {
            Layout::Dense(dense) if self.columns.is_none() => {
                let (present, absent) =
                    out.split_at_mut(self.num_features.min(self.table.num_columns()));
                dense.row(row).fill(0, present);
                absent.fill(0.0);
            }
            Layout::Dense(_) | Layout::Frame(_) => {
                for (feature, out) in out.iter_mut().enumerate() {
                    *out = self.get(row, feature);
                }
            }
            Layout::Csr(_) | Layout::Csc(_) => {
                out.fill(self.absent_value());
                self.for_each_in_row(row, |feature, value| out[feature] = value);
            }
        }
    }

    /// One value. Reading many at once is much faster.
    #[inline]
    pub fn get(&self, row: usize, feature: usize) -> f64 {
        if let Some(values) = self.plain(feature) {
            return values.get(row);
        }
        let mut value = [0.0];
        self.fill_feature(feature, row, &mut value);
        value[0]
    }

    /// Calls `visit(feature, value)` for each stored cell of a row; the others have the
    /// [`Reader::absent_value`].
    #[inline]
    pub fn for_each_in_row(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let ((Layout::Csr(cells), _) | (_, Some(cells))) = (self.table.layout(), &self.rows) else {
            return (0..self.num_features)
                .for_each(|feature| visit(feature, self.get(row, feature)));
        };
        cells.for_each_in(
            row,
            #[inline(always)]
            |column, value| {
                let feature = self
                    .features
                    .as_ref()
                    .map_or(column, |features| features[column] as usize);
                if feature < self.num_features {
                    visit(feature, value);
                }
            },
        );
    }

    /// The table's own memory, if it is a packed matrix of floats that needs no translation.
    pub fn matrix(&self) -> Option<Matrix<'_>> {
        let dense = self
            .dense()
            .filter(|_| self.num_features == self.table.num_columns())?;
        Some(Matrix {
            values: Floats::of(&dense.cells()?)?,
            row_major: dense.is_row_major(),
        })
    }

    /// One feature's own memory, if it is a packed run of floats that needs no translation.
    pub fn feature_slice(&self, feature: usize) -> Option<Floats<'_>> {
        Floats::of(&self.plain(feature)?)
    }

    /// One feature's stored numbers, if they need no translation.
    #[inline]
    fn plain(&self, feature: usize) -> Option<Values<'_>> {
        let column = self.column_of(feature)?;
        match self.table.layout() {
            Layout::Dense(dense) => Some(dense.column(column)),
            Layout::Frame(columns) if self.is_as_stored(feature) => {
                columns[column].plain().map(Values::view)
            }
            _ => None,
        }
    }

    /// The table, if it is a matrix whose first columns are the features.
    fn dense(&self) -> Option<&Dense<'t>> {
        match self.table.layout() {
            Layout::Dense(dense)
                if self.columns.is_none() && self.num_features <= self.table.num_columns() =>
            {
                Some(dense)
            }
            _ => None,
        }
    }

    /// The table, if reading several features of a row at once beats reading them in turn.
    pub(crate) fn row_major(&self) -> Option<&Dense<'t>> {
        self.dense().filter(|dense| dense.is_row_major())
    }

    /// Fills `out` with one feature of `rows`, which ascend.
    pub(crate) fn gather<T: Float>(&self, feature: usize, rows: &[u32], out: &mut [T]) {
        if let Some(values) = self.plain(feature) {
            return values.gather(rows, out);
        }
        let (mut window, mut done) = ([0.0; 512], 0);
        while let Some(&first) = rows.get(done) {
            let ahead = &rows[done..rows.len().min(done + window.len())];
            let near =
                &ahead[..ahead.partition_point(|&row| ((row - first) as usize) < window.len())];
            let span = (near[near.len() - 1] - first) as usize + 1;
            self.fill_feature(feature, first as usize, &mut window[..span]);
            for (out, row) in out[done..].iter_mut().zip(near) {
                *out = T::from_number(window[(row - first) as usize]);
            }
            done += near.len();
        }
    }

    /// How many values there are to read.
    pub(crate) fn num_stored(&self) -> usize {
        match self.table.layout() {
            Layout::Csr(cells) | Layout::Csc(cells) => cells.num_stored(),
            _ => self.num_rows().saturating_mul(self.num_features),
        }
    }

    pub(crate) fn is_csc(&self) -> bool {
        matches!(self.table.layout(), Layout::Csc(_))
    }

    /// Calls `visit(row, value)` for each stored cell of a feature of a CSC table.
    #[inline]
    pub(crate) fn for_each_in_feature(&self, feature: usize, visit: impl FnMut(usize, f64)) {
        if let (Layout::Csc(cells), Some(column)) = (self.table.layout(), self.column_of(feature)) {
            cells.for_each_in(column, visit);
        }
    }

    /// The stored cells of `rows`, by feature.
    pub(crate) fn transposed(
        &self,
        rows: impl Iterator<Item = usize> + Clone,
    ) -> Result<Transposed> {
        Transposed::new(rows, self.num_features, self)
    }

    /// How many rows to transpose at a time: few enough for the cache, but enough that the work
    /// for each feature does not outweigh that for each value.
    pub(crate) fn rows_per_piece(&self) -> usize {
        let per_row = self.num_stored().div_ceil(self.num_rows().max(1)).max(1);
        (1usize << 19).max(8 * self.num_features).div_ceil(per_row)
    }
}

impl Lines for Reader<'_> {
    #[inline]
    fn for_each_cell(&self, row: usize, visit: impl FnMut(usize, f64)) {
        self.for_each_in_row(row, visit);
    }
}
