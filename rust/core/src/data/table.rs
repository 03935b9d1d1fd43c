//! Rows and columns in whatever layout the host holds them.

use std::sync::Arc;

use super::{Column, Element, MAX_FEATURES, Sparse, Values};
use crate::{Result, ensure};

/// A matrix of one element type, with any strides.
#[derive(Clone)]
pub struct Dense<'a> {
    /// Gives the first cell, the element type and the owner; its length means nothing.
    pub(super) origin: Values<'a>,
    pub(super) shape: [usize; 2],
    pub(super) strides: [isize; 2],
}

impl Dense<'_> {
    pub fn element(&self) -> Element {
        self.origin.element()
    }

    #[inline]
    pub fn row(&self, row: usize) -> Values<'_> {
        self.line(0, row)
    }

    #[inline]
    pub fn column(&self, column: usize) -> Values<'_> {
        self.line(1, column)
    }

    #[inline(always)]
    fn line(&self, axis: usize, index: usize) -> Values<'_> {
        assert!(index < self.shape[axis]);
        let (offset, along) = (index as isize * self.strides[axis], 1 - axis);
        // SAFETY: the row or column is one of the matrix's.
        unsafe { (self.origin).moved(offset, self.shape[along], self.strides[along]) }
    }

    /// Whether the cells of a row lie closer together than those of a column.
    pub fn is_row_major(&self) -> bool {
        self.shape[0] <= 1 || self.shape[1] > 1 && self.strides[1].abs() <= self.strides[0].abs()
    }

    /// Every cell in storage order, if there are no gaps between them.
    pub(super) fn cells(&self) -> Option<Values<'_>> {
        let size = self.element().size() as isize;
        let (outer, inner) = if self.is_row_major() { (0, 1) } else { (1, 0) };
        let packed = (self.shape[inner] <= 1 || self.strides[inner] == size)
            && (self.shape[outer] <= 1 || self.strides[outer] == size * self.shape[inner] as isize);
        // SAFETY: these are exactly the matrix's cells.
        packed.then(|| unsafe { self.origin.moved(0, self.shape[0] * self.shape[1], size) })
    }
}

#[derive(Clone)]
pub enum Layout<'a> {
    Dense(Dense<'a>),
    Frame(Vec<Column<'a>>),
    /// Each line is a row.
    Csr(Sparse<'a>),
    /// Each line is a column.
    Csc(Sparse<'a>),
}

/// Features, with or without names. Parts made from a `Vec` are owned, so a table that borrows
/// nothing is a `Table<'static>`.
///
/// Another thread may change borrowed memory during a call, so no value read from a table is
/// trusted to be the same when read again.
///
/// ```
/// use leafwise_core::{Column, Table};
///
/// let prices = [9.5, f64::NAN, 12.0];
/// let cities = Column::strings([Some("Oslo"), Some("Lima"), None].into_iter())?;
/// let frame = Table::frame(vec![Column::numbers(&prices[..]), cities])?
///     .with_names(["price", "city"].map(String::from))?;
/// assert_eq!((frame.num_rows(), frame.num_columns()), (3, 2));
/// # Ok::<(), leafwise_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Table<'a> {
    layout: Layout<'a>,
    names: Option<Arc<[String]>>,
    num_rows: usize,
    num_columns: usize,
    /// Columns past the last are all zero, as in a LibSVM file.
    pub(super) open_ended: bool,
    /// Numbers are category codes rather than labels, as in a text file or an XGBoost matrix.
    pub(super) holds_codes: bool,
}

impl<'a> Table<'a> {
    fn new(layout: Layout<'a>, [num_rows, num_columns]: [usize; 2]) -> Result<Self> {
        ensure!(
            num_columns <= MAX_FEATURES,
            Data,
            "the data has {num_columns} columns; the limit is {MAX_FEATURES}"
        );
        Ok(Self {
            layout,
            names: None,
            num_rows,
            num_columns,
            open_ended: false,
            holds_codes: false,
        })
    }

    /// A matrix of `[rows, columns]`, with strides in bytes. `origin` gives its first cell, its
    /// element type and its owner.
    ///
    /// # Safety
    /// Every cell must stay readable for as long as `origin` is.
    pub unsafe fn strided(
        origin: Values<'a>,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Result<Self> {
        let dense = Dense {
            origin,
            shape,
            strides,
        };
        Self::new(Layout::Dense(dense), shape)
    }

    /// A matrix whose rows lie one after another.
    pub fn row_major(values: impl Into<Values<'a>>, rows: usize, columns: usize) -> Result<Self> {
        Self::packed(values.into(), [rows, columns], [columns, 1])
    }

    /// A matrix whose columns lie one after another.
    pub fn column_major(
        values: impl Into<Values<'a>>,
        rows: usize,
        columns: usize,
    ) -> Result<Self> {
        Self::packed(values.into(), [rows, columns], [1, rows])
    }

    fn packed(origin: Values<'a>, shape: [usize; 2], steps: [usize; 2]) -> Result<Self> {
        let [rows, columns] = shape;
        ensure!(
            rows.checked_mul(columns) == Some(origin.len()),
            Data,
            "{} values do not make {rows} rows of {columns} columns",
            origin.len()
        );
        let strides = steps.map(|step| (step as isize).wrapping_mul(origin.stride()));
        // SAFETY: the cells are exactly the values of `origin`.
        unsafe { Self::strided(origin, shape, strides) }
    }

    /// Columns of equal length. Name them with [`Table::with_names`].
    pub fn frame(columns: Vec<Column<'a>>) -> Result<Self> {
        let rows = columns.first().map_or(0, Column::len);
        for (position, column) in columns.iter().enumerate() {
            ensure!(
                column.len() == rows,
                Data,
                "column {position} has length {}, but the first column has length {rows}",
                column.len()
            );
            ensure!(
                column.masks_are_long_enough(),
                Data,
                "the missing-value mask of column {position} is shorter than the column"
            );
        }
        let shape = [rows, columns.len()];
        Self::new(Layout::Frame(columns), shape)
    }

    /// Compressed sparse rows of `[rows, columns]`. Unsorted or repeated indices cost a copy, in
    /// which repeats are summed.
    pub fn csr(
        starts: Values<'a>,
        indices: Values<'a>,
        values: Values<'a>,
        shape: [usize; 2],
    ) -> Result<Self> {
        let cells = Sparse::new(starts, indices, values, shape)?;
        Self::new(Layout::Csr(cells), shape)
    }

    /// Compressed sparse columns of `[rows, columns]`; see [`Table::csr`].
    pub fn csc(
        starts: Values<'a>,
        indices: Values<'a>,
        values: Values<'a>,
        shape: [usize; 2],
    ) -> Result<Self> {
        let cells = Sparse::new(starts, indices, values, [shape[1], shape[0]])?;
        Self::new(Layout::Csc(cells), shape)
    }

    /// Names the columns, so that they are matched by name.
    pub fn with_names(mut self, names: impl Into<Arc<[String]>>) -> Result<Self> {
        let names = names.into();
        ensure!(
            names.len() == self.num_columns,
            Data,
            "there are {} names for {} columns",
            names.len(),
            self.num_columns
        );
        self.names = Some(names);
        Ok(self)
    }

    /// Reads a matrix as XGBoost does: the cells that a sparse one does not store are missing rather
    /// than zero, and its numbers are category codes even if it has names.
    pub fn with_absent_missing(mut self) -> Self {
        self.holds_codes |= !matches!(self.layout, Layout::Frame(_));
        if let Layout::Csr(cells) | Layout::Csc(cells) = &mut self.layout {
            cells.absent = f64::NAN;
        }
        self
    }

    /// The value of a cell that is not stored: zero or NaN.
    pub(crate) fn absent_value(&self) -> f64 {
        match &self.layout {
            Layout::Csr(cells) | Layout::Csc(cells) => cells.absent,
            _ => 0.0,
        }
    }

    pub(crate) fn layout(&self) -> &Layout<'a> {
        &self.layout
    }

    /// The columns' names, if they have any.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// The number of rows.
    pub fn num_rows(&self) -> usize {
        self.num_rows
    }

    /// The number of columns.
    pub fn num_columns(&self) -> usize {
        self.num_columns
    }

    /// Whether it is a CSR or CSC matrix.
    pub fn is_sparse(&self) -> bool {
        matches!(self.layout, Layout::Csr(_) | Layout::Csc(_))
    }
}
