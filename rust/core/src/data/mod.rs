//! The user's data as it lies in memory or in a file, and the one way to read it.
//!
//! A host describes its arrays as a [`Table`], with no copy. A [`Schema`] remembers the names, kinds
//! and category labels seen in training, and binds any later table to them as a [`Reader`].

pub mod arrow;
mod cells;
mod choice;
mod column;
mod continued;
mod frame;
mod kind;
mod label_index;
mod labels;
mod matching;
mod reader;
mod recode;
mod schema;
mod single_precision;
mod sparse;
mod table;
#[cfg(test)]
mod tests;
pub mod text;
mod tiles;
pub mod time;
mod unknown_labels;
mod values;
pub(crate) mod workers;

pub use cells::Cells;
pub use choice::ColumnChoice;
pub use column::{Chunk, Column, Dictionary, LabelOrder, Nulls, Scale, Storage};
pub(crate) use continued::Renumbering;
pub use kind::ColumnKind;
pub(crate) use label_index::folded;
pub(crate) use labels::LabelUnion;
pub use labels::{Interner, Label, Labels};
pub use reader::{Floats, Reader};
pub(crate) use schema::ColumnRecord;
pub use schema::{NameOrigin, Schema};
pub use sparse::Sparse;
pub(crate) use sparse::Transposed;
pub use table::{Dense, Layout, Table};
pub(crate) use values::Float;
pub use values::{Element, Number, Owner, Values};

/// Magnitudes up to this count as zero. It is 1e-35 rounded to single precision.
pub const ZERO_THRESHOLD: f64 = 1e-35_f32 as f64;
/// What a label that training never saw is read as: NaN, in bits that target statistics can tell
/// from those of a missing value.
pub(crate) const UNKNOWN_LABEL: f64 = f64::from_bits(0x7ffc << 48);
/// The most rows in a dataset.
pub const MAX_ROWS: usize = i32::MAX as usize;
/// The most columns in a table.
pub const MAX_FEATURES: usize = 1 << 26;
/// The largest category code. Model files hold a bit for every code up to the largest in a split.
pub const MAX_CATEGORY: u32 = (1 << 24) - 1;

/// Which values of a feature are missing. The numbers are those of the model format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum MissingType {
    /// None are; NaN is read as zero.
    #[default]
    None = 0,
    /// Zero and NaN are.
    Zero = 1,
    /// NaN is.
    NaN = 2,
}

impl MissingType {
    pub fn from_code(code: u8) -> Option<Self> {
        [Self::None, Self::Zero, Self::NaN]
            .get(code as usize)
            .copied()
    }
}
