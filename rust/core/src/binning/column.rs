//! One feature's bins for every row.

use super::Buffer;

/// Bin numbers, in the narrowest type that holds `num_bins - 1`. Each is below `num_bins`.
#[derive(Clone, Debug, PartialEq)]
pub enum Bins {
    U8(Buffer<u8>),
    U16(Buffer<u16>),
    U32(Buffer<u32>),
}

/// Runs `$body` with `$buffer` bound to the `&Buffer<_>` inside a `&Bins`.
#[macro_export]
macro_rules! with_bins {
    ($bins:expr, $buffer:ident => $body:expr) => {
        match $bins {
            $crate::binning::Bins::U8($buffer) => $body,
            $crate::binning::Bins::U16($buffer) => $body,
            $crate::binning::Bins::U32($buffer) => $body,
        }
    };
}

impl Bins {
    pub fn len(&self) -> usize {
        with_bins!(self, bins => bins.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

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
    /// which is the feature's zero bin and never occurs in `bins`.
    Sparse {
        rows: Buffer<u32>,
        bins: Bins,
        default_bin: u32,
    },
}

impl BinColumn {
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
