//! One feature's bins for every row.

use bytemuck::Pod;

use super::Buffer;
use crate::{Result, memory};

/// Bin numbers, in the narrowest type that holds `num_bins - 1`. Each is below `num_bins`.
#[derive(Clone, Debug, PartialEq)]
pub enum Bins {
    U8(Buffer<u8>),
    U16(Buffer<u16>),
    U32(Buffer<u32>),
}

/// Runs `$body` with `$buffer` bound to the `&Buffer<_>` inside a `&Bins`.
macro_rules! with_bins {
    ($bins:expr, $buffer:ident => $body:expr) => {
        match $bins {
            $crate::binning::Bins::U8($buffer) => $body,
            $crate::binning::Bins::U16($buffer) => $body,
            $crate::binning::Bins::U32($buffer) => $body,
        }
    };
}
pub(crate) use with_bins;

/// A type that holds bin numbers.
pub(crate) trait Bin: Pod + Send + Sync + Ord + Into<u32> {
    fn narrow(bin: u32) -> Self;
    fn wrap(buffer: Buffer<Self>) -> Bins;
}

macro_rules! bin_types {
    ($($type:ty: $variant:ident),+) => {$(
        impl Bin for $type {
            #[inline(always)]
            #[allow(clippy::unnecessary_cast)]
            fn narrow(bin: u32) -> Self { bin as $type }
            fn wrap(buffer: Buffer<Self>) -> Bins { Bins::$variant(buffer) }
        }
    )+};
}
bin_types!(u8: U8, u16: U16, u32: U32);

/// Runs `$body` with `$type` naming the narrowest [`Bin`] type for `$num_bins` bins.
macro_rules! with_bin_type {
    ($num_bins:expr, $type:ident => $body:expr) => {
        match $num_bins {
            0..=0x100 => {
                type $type = u8;
                $body
            }
            0x101..=0x1_0000 => {
                type $type = u16;
                $body
            }
            _ => {
                type $type = u32;
                $body
            }
        }
    };
}
pub(crate) use with_bin_type;

impl Bins {
    #[inline]
    pub fn get(&self, index: usize) -> u32 {
        match self {
            Self::U8(bins) => bins[index].into(),
            Self::U16(bins) => bins[index].into(),
            Self::U32(bins) => bins[index],
        }
    }
}

/// Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub enum BinColumn {
    Dense(Bins),
    /// `rows` strictly ascend and are below the row count. Every other row is in `default_bin`,
    /// which never occurs in `bins`. It is the bin of the input's absent value: zero or NaN.
    Sparse {
        rows: Buffer<u32>,
        bins: Bins,
        default_bin: u32,
    },
}

/// A column is sparse while fewer than one row in this many is stored.
const SPARSE_RATIO: usize = 8;

impl BinColumn {
    /// A column of `num_rows` rows from those that are not in the default bin.
    pub(crate) fn from_stored<B: Bin>(
        rows: Vec<u32>,
        bins: Vec<B>,
        default_bin: u32,
        num_rows: usize,
    ) -> Result<Self> {
        if rows.len() * SPARSE_RATIO < num_rows {
            return Ok(Self::Sparse {
                rows: Buffer::from_vec(rows),
                bins: B::wrap(Buffer::from_vec(bins)),
                default_bin,
            });
        }
        let mut dense = Buffer::zeroed_vec(num_rows)?;
        dense.fill(B::narrow(default_bin));
        for (row, bin) in rows.into_iter().zip(bins) {
            dense[row as usize] = bin;
        }
        Ok(Self::Dense(B::wrap(Buffer::from_vec(dense))))
    }

    /// The column of the selected rows.
    pub(crate) fn subset(&self, selection: &Selection) -> Result<Self> {
        match self {
            Self::Dense(bins) => {
                with_bins!(bins, bins => Ok(Self::Dense(Bin::wrap(bins.subset(selection.rows)?))))
            }
            Self::Sparse {
                rows,
                bins,
                default_bin,
            } => with_bins!(bins, bins => {
                let mut cells = Vec::new();
                for (&row, &bin) in rows.iter().zip(bins.iter()) {
                    cells.extend(selection.places(row).iter().map(|&place| (place, bin)));
                }
                if !cells.is_sorted() {
                    cells.sort_unstable();
                }
                let (rows, bins) = cells.into_iter().unzip();
                Self::from_stored(rows, bins, *default_bin, selection.rows.len())
            }),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> u32 {
        match self {
            Self::Dense(bins) => bins.get(row),
            Self::Sparse {
                rows,
                bins,
                default_bin,
            } => rows
                .binary_search(&(row as u32))
                .map_or(*default_bin, |position| bins.get(position)),
        }
    }
}

/// Rows to take, and for sparse columns, where each row of the source goes.
pub(crate) struct Selection<'r> {
    rows: &'r [u32],
    starts: Vec<u32>,
    places: Vec<u32>,
}

impl<'r> Selection<'r> {
    pub fn new(rows: &'r [u32], num_rows: usize, any_sparse: bool) -> Result<Self> {
        let (mut starts, mut places) = (Vec::new(), Vec::new());
        if any_sparse {
            (starts, places) = (memory::zeroed(num_rows + 1)?, memory::zeroed(rows.len())?);
            rows.iter().for_each(|&row| starts[row as usize] += 1);
            (1..=num_rows).for_each(|row| starts[row] += starts[row - 1]);
            for (place, &row) in rows.iter().enumerate().rev() {
                starts[row as usize] -= 1;
                places[starts[row as usize] as usize] = place as u32;
            }
        }
        Ok(Self {
            rows,
            starts,
            places,
        })
    }

    fn places(&self, row: u32) -> &[u32] {
        &self.places[self.starts[row as usize] as usize..self.starts[row as usize + 1] as usize]
    }
}
