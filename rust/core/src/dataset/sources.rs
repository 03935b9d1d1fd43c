//! The raw values that derived features are computed from.

use std::ops::Range;
use std::sync::Arc;

use super::{BinnedFeature, Dataset};
use crate::binning::{Bin, Bins, Buffer, with_bin_type, with_bins};
use crate::data::Reader;
use crate::data::workers::{ranges, share};
use crate::derived::{Operand, category_of};
use crate::threads::ForkJoinPool;
use crate::{Result, fail, memory};

/// A feature with this share of its rows in one bin is not kept for arithmetic. That keeps sparse
/// data small.
const MOSTLY_CONSTANT: f64 = 0.9;
/// Rows that are read at a time, few enough for a row-major matrix to stay in the cache.
const STRIPE_ROWS: usize = 2048;

/// A column whose values are kept.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Categorical(usize),
    Numerical(Operand),
}

impl Source {
    pub fn column(self) -> usize {
        match self {
            Self::Categorical(column) | Self::Numerical(Operand { column, .. }) => column,
        }
    }
}

/// One column's values, in the narrowest type that holds them.
fn narrowed(values: &[u32]) -> Result<Bins> {
    let largest = values.iter().copied().max().unwrap_or(0);
    with_bin_type!(u64::from(largest) + 1, B => {
        let mut narrow = Buffer::zeroed_vec(values.len())?;
        (narrow.iter_mut().zip(values)).for_each(|(narrow, &value)| *narrow = B::narrow(value));
        Ok(B::wrap(Buffer::from_vec(narrow)))
    })
}

fn pick<B: Bin>(values: &[B], rows: impl ExactSizeIterator<Item = usize>) -> Result<Vec<u32>> {
    memory::collected(rows.map(|row| values[row].into()))
}

/// Each row's value of each [`Source`]: its [`category_of`], or the bits of its
/// [`Operand::round`]. Subsets share them, so the folds of a cross-validation copy none.
#[derive(Clone, Debug, Default)]
pub(super) struct SourceValues {
    columns: Arc<Vec<(usize, Bins)>>,
    /// A subset's rows.
    rows: Option<Arc<Vec<u32>>>,
}

impl SourceValues {
    pub fn new(columns: Vec<(usize, Vec<u32>)>) -> Result<Self> {
        let columns = columns
            .into_iter()
            .map(|(column, values)| Ok((column, narrowed(&values)?)));
        Ok(Self {
            columns: Arc::new(columns.collect::<Result<_>>()?),
            rows: None,
        })
    }

    pub fn subset(&self, rows: &[u32]) -> Result<Self> {
        let rows = match &self.rows {
            _ if self.columns.is_empty() => return Ok(Self::default()),
            Some(own) => memory::collected(rows.iter().map(|&row| own[row as usize]))?,
            None => memory::copied(rows)?,
        };
        Ok(Self {
            columns: Arc::clone(&self.columns),
            rows: Some(Arc::new(rows)),
        })
    }
}

/// Fills the kept columns from `first_row` on with the reader's rows.
pub(super) fn read_sources(
    sources: &[Source],
    reader: &Reader,
    columns: &mut [(usize, Vec<u32>)],
    first_row: usize,
    pool: &ForkJoinPool,
) -> Result<()> {
    if sources.is_empty() {
        return Ok(());
    }
    let mut rests = Vec::from_iter(columns.iter_mut().map(|each| &mut each.1[first_row..]));
    let stripes = ranges(reader.num_rows(), STRIPE_ROWS).map(|rows| {
        let parts = rests.iter_mut();
        let parts = parts.filter_map(|rest| rest.split_off_mut(..rows.len()));
        (Vec::from_iter(parts), rows)
    });
    share(pool, stripes, |(parts, rows)| {
        let values = &mut [0.0; STRIPE_ROWS][..rows.len()];
        for (source, part) in sources.iter().zip(parts) {
            reader.fill_feature(source.column(), rows.start, values);
            for (kept, &value) in part.iter_mut().zip(&*values) {
                *kept = match source {
                    Source::Categorical(_) => category_of(value),
                    Source::Numerical(operand) => operand.round(value).to_bits(),
                };
            }
        }
        Ok(())
    })
    .map(drop)
}

impl Dataset {
    /// The columns whose values this dataset keeps. They follow from its bins and settings, so a
    /// validation set keeps the same.
    pub(super) fn sources(&self) -> Vec<Source> {
        let categorical = self.categorical.iter();
        let categorical = categorical.filter(|_| self.settings.keeps_categories());
        let categorical = categorical.map(|&column| Source::Categorical(column));
        categorical
            .chain(self.operands().map(Source::Numerical))
            .collect()
    }

    /// The columns that are kept for arithmetic, ascending.
    pub(crate) fn operands(&self) -> impl Iterator<Item = Operand> {
        let is_operand = |feature: &&BinnedFeature| {
            feature.bins.upper_bounds().len() > 2
                && feature.bins.most_frequent_share() < MOSTLY_CONSTANT
                && self.schema.labels(feature.index).is_none()
        };
        let features = match self.settings.keeps_operands() {
            true => self.column_features(),
            false => &[],
        };
        (features.iter().filter(is_operand))
            .map(|feature| Operand::new(feature.index, feature.bins.range()))
    }

    /// The rows in runs that are short enough to stay in the cache.
    pub(crate) fn stripes(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        ranges(self.num_rows(), STRIPE_ROWS)
    }

    /// Some rows' kept values in a column: categories, or the bits of rounded operands.
    pub(crate) fn source_values(&self, column: usize, wanted: Range<usize>) -> Result<Vec<u32>> {
        let SourceValues { columns, rows } = &self.source_values;
        match (columns.iter().find(|each| each.0 == column), rows) {
            (Some((_, values)), Some(rows)) => {
                with_bins!(values, values => pick(values, rows[wanted].iter().map(|&row| row as usize)))
            }
            (Some((_, values)), None) => with_bins!(values, values => pick(values, wanted)),
            (None, _) => fail!(
                Data,
                "the dataset kept no raw values of '{}' to derive features from; construct it \
                 with the training parameters, or with the training dataset as its reference",
                self.schema.name(column)
            ),
        }
    }
}
