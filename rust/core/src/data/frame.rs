//! Tables made of columns: reaching, dropping and stacking them.

use super::{Chunk, Column, Label, Layout, Scale, Storage, Table, Values};
use crate::{Error, Result, ensure, fail, memory};

impl<'a> Table<'a> {
    /// Matrices, one below another. Each is given as its columns.
    pub fn stacked<M>(matrices: impl IntoIterator<Item = M>) -> Result<Self>
    where
        M: ExactSizeIterator<Item = Values<'a>>,
    {
        let mut chunks: Vec<Vec<Chunk<'a>>> = Vec::new();
        for (position, columns) in matrices.into_iter().enumerate() {
            if position == 0 {
                chunks = memory::filled(Vec::new(), columns.len())?;
            }
            ensure!(
                columns.len() == chunks.len(),
                Data,
                "the arrays must have the same number of columns, but have {} and {}",
                chunks.len(),
                columns.len()
            );
            for (column, values) in chunks.iter_mut().zip(columns) {
                column.push(Chunk::of(values));
            }
        }
        let column = |chunks| Column::new(Storage::Numbers(Scale::One), chunks);
        Self::frame(chunks.into_iter().map(column).collect())
    }

    /// The columns of a frame. A dense or sparse matrix has none.
    pub fn columns(&self) -> &[Column<'a>] {
        match self.layout() {
            Layout::Frame(columns) => columns,
            _ => &[],
        }
    }

    fn named_column(&self, name: &str) -> Result<&Column<'_>> {
        let mut named = self.names().into_iter().flatten().zip(self.columns());
        let Some((_, column)) = named.find(|(other, _)| *other == name) else {
            fail!(Data, "the data has no column '{name}'");
        };
        Ok(column)
    }

    /// One named column of a frame, as numbers.
    pub fn column_numbers(&self, name: &str) -> Result<Vec<f64>> {
        let numbers = self.named_column(name)?.to_numbers();
        numbers.map_err(|cause| Error::Data(format!("column '{name}': {cause}")))
    }

    /// As [`Table::column_numbers`], but with a code in place of each label.
    pub fn column_codes(&self, name: &str) -> Result<Vec<f64>> {
        let column = self.named_column(name)?;
        let Storage::Categories(dictionary) = column.storage() else {
            return self.column_numbers(name);
        };
        let mut codes = memory::zeroed(column.len())?;
        column.fill(0, &mut codes);
        for code in &mut codes {
            *code = dictionary.position(*code).map_or(f64::NAN, |at| at as f64);
        }
        Ok(codes)
    }

    /// A named column as numbers that are equal where its values are. None may be missing.
    pub(crate) fn column_identifiers(&self, name: &str) -> Result<Vec<i64>> {
        let (column, codes) = (self.named_column(name)?, self.column_codes(name)?);
        if let Some(row) = codes.iter().position(|code| code.is_nan()) {
            fail!(
                Data,
                "column '{name}' is missing in row {row} (counting from 0)"
            );
        }
        let has_numbers = matches!(column.storage(), Storage::Numbers(_));
        // Doubles cannot tell large integers apart.
        let exact = |row, code| has_numbers.then(|| column.number_label(row, code));
        memory::collected(
            codes
                .iter()
                .enumerate()
                .map(|(row, &code)| match exact(row, code) {
                    Some(Label::Int(whole)) => whole,
                    _ => code.to_bits() as i64,
                }),
        )
    }

    /// A frame less the named columns.
    pub fn without_columns(&self, dropped: &[String]) -> Result<Self> {
        let (Some(names), [_, ..], [_, ..]) = (self.names(), self.columns(), dropped) else {
            return Ok(self.clone());
        };
        let all = names.iter().cloned().zip(self.columns().iter().cloned());
        let (names, columns): (Vec<_>, _) = all.filter(|(name, _)| !dropped.contains(name)).unzip();
        Table::frame(columns)?.with_names(names)
    }
}
