//! The host's result array, which threads fill a block of rows at a time.

use std::marker::PhantomData;
use std::ops::Range;

use super::options::Order;
use crate::{Result, ensure};

/// The array to fill. Integers suit only leaves.
pub enum Output<'a> {
    /// Double precision.
    F64(&'a mut [f64]),
    /// Single precision.
    F32(&'a mut [f32]),
    /// Integers, for leaves only.
    I32(&'a mut [i32]),
}

macro_rules! outputs {
    ($($variant:ident: $number:ty),+) => {$(
        impl<'a> From<&'a mut [$number]> for Output<'a> {
            fn from(cells: &'a mut [$number]) -> Self {
                Output::$variant(cells)
            }
        }

        impl<'a> From<&'a mut Vec<$number>> for Output<'a> {
            fn from(cells: &'a mut Vec<$number>) -> Self {
                Output::$variant(cells)
            }
        }
    )+};
}
outputs!(F64: f64, F32: f32, I32: i32);

#[derive(Clone, Copy)]
enum Cells {
    F64(*mut f64),
    F32(*mut f32),
    I32(*mut i32),
}

/// Exclusive access to some consecutive rows of the result.
pub(super) struct OutputRows<'a> {
    cells: Cells,
    rows: Range<usize>,
    /// Of the whole result.
    shape: [usize; 2],
    order: Order,
    borrow: PhantomData<Output<'a>>,
}

// SAFETY: it stands for an exclusive borrow of its rows.
unsafe impl Send for OutputRows<'_> {}

impl<'a> OutputRows<'a> {
    pub fn new(out: Output<'a>, [rows, columns]: [usize; 2], order: Order) -> Result<Self> {
        let (cells, len) = match out {
            Output::F64(cells) => (Cells::F64(cells.as_mut_ptr()), cells.len()),
            Output::F32(cells) => (Cells::F32(cells.as_mut_ptr()), cells.len()),
            Output::I32(cells) => (Cells::I32(cells.as_mut_ptr()), cells.len()),
        };
        ensure!(
            rows.checked_mul(columns) == Some(len),
            Parameter,
            "the result needs {rows} rows of {columns} values, but its array holds {len}"
        );
        Ok(Self {
            cells,
            rows: 0..rows,
            shape: [rows, columns],
            order: match columns {
                1 => Order::ColumnMajor,
                _ => order,
            },
            borrow: PhantomData,
        })
    }

    /// Rows for work that keeps its results elsewhere.
    pub fn without_columns(rows: usize) -> Self {
        Self {
            cells: Cells::F64(std::ptr::dangling_mut()),
            rows: 0..rows,
            shape: [rows, 0],
            order: Order::RowMajor,
            borrow: PhantomData,
        }
    }

    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// Takes up to `count` rows off the front, if any are left.
    pub fn split_off(&mut self, count: usize) -> Option<Self> {
        let taken = self.rows.start..self.rows.start + count.min(self.rows.len());
        self.rows.start = taken.end;
        (!taken.is_empty()).then_some(Self {
            rows: taken,
            ..*self
        })
    }

    /// Fills the `i`th of `columns` with `value(i, row)`, where rows count from the first of these.
    #[inline]
    pub fn write(
        &mut self,
        columns: impl Iterator<Item = usize> + Clone,
        value: impl Fn(usize, usize) -> f64,
    ) {
        match self.cells {
            Cells::F64(cells) => self.fill(cells, columns, value),
            Cells::F32(cells) => self.fill(cells, columns, |i, row| value(i, row) as f32),
            Cells::I32(cells) => self.fill(cells, columns, |i, row| value(i, row) as i32),
        }
    }

    pub fn clear(&mut self) {
        self.write(0..self.shape[1], |_, _| 0.0);
    }

    #[inline]
    fn fill<T>(
        &mut self,
        cells: *mut T,
        columns: impl Iterator<Item = usize> + Clone,
        value: impl Fn(usize, usize) -> T,
    ) {
        let ([height, width], first, rows) = (self.shape, self.rows.start, self.rows.len());
        let columns = columns.inspect(|&at| assert!(at < width)).enumerate();
        // SAFETY: both loops pass the position of a checked column in one of these rows.
        let put = |position: usize, value: T| unsafe { cells.add(position).write(value) };
        match self.order {
            Order::RowMajor => {
                for row in 0..rows {
                    for (item, column) in columns.clone() {
                        put((first + row) * width + column, value(item, row));
                    }
                }
            }
            Order::ColumnMajor => {
                for (item, column) in columns {
                    for row in 0..rows {
                        put(column * height + first + row, value(item, row));
                    }
                }
            }
        }
    }
}
