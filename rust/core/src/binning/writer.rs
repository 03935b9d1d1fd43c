//! Fills the columns of bins, from one table or from batches of rows.

use std::iter::Zip;
use std::ops::Range;
use std::path::Path;
use std::slice::{Iter, IterMut};
use std::sync::Arc;

use super::encode::Encoder;
use super::{Arena, Bin, BinColumn, Buffer, COLUMN_BYTES, FeatureBins, PADDING, with_bin_type};
use crate::data::workers::{ranges, share, share_with};
use crate::data::{Dense, Float, Floats, Reader};
use crate::threads::ForkJoinPool;
use crate::{Result, memory, simd};

/// Rows and features in one task.
const TASK_ROWS: usize = 16_384;
const TASK_FEATURES: usize = 32;
/// Rows converted at a time, few enough to stay in the L1 cache.
const TILE_ROWS: usize = 256;
const TILE_STRIDE: usize = TILE_ROWS + 16;

/// A feature's position in the table, and its bins.
type Feature<'f> = (usize, &'f FeatureBins);

pub(crate) enum BinWriter {
    /// All columns in one block, each with its padding.
    Dense(Arena),
    Sparse(Vec<SparseColumnWriter>),
}

fn bin_size(bins: &FeatureBins) -> usize {
    with_bin_type!(bins.num_bins(), B => size_of::<B>())
}

fn column_size(bins: &FeatureBins, num_rows: usize) -> usize {
    (num_rows * bin_size(bins)).next_multiple_of(64) + PADDING
}

impl BinWriter {
    /// The first batch decides whether columns are dense or sparse.
    pub fn new(
        features: &[Feature],
        num_rows: usize,
        first: &Reader,
        cache: Option<&Path>,
    ) -> Result<Self> {
        memory::expect(features.len(), COLUMN_BYTES)?;
        if first.is_sparse() {
            let column = |(_, bins): &Feature| SparseColumnWriter {
                default_bin: bins.bin_of(first.absent_value()),
                ..SparseColumnWriter::default()
            };
            return Ok(Self::Sparse(features.iter().map(column).collect()));
        }
        let sizes = features.iter().map(|(_, bins)| column_size(bins, num_rows));
        Arena::new(sizes.sum(), cache).map(Self::Dense)
    }

    /// Bins the reader's rows as those from `first_row` on, of `num_rows` in all.
    pub fn write(
        &mut self,
        features: &[Feature],
        reader: &Reader,
        first_row: usize,
        num_rows: usize,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        match self {
            Self::Dense(arena) => {
                let mut rest = &mut **arena;
                let columns = features.iter().filter_map(|(_, bins)| {
                    let column = rest.split_off_mut(..column_size(bins, num_rows))?;
                    let size = bin_size(bins);
                    Some(&mut column[first_row * size..][..reader.num_rows() * size])
                });
                write_dense(features, reader, columns.collect(), pool)
            }
            Self::Sparse(columns) => write_sparse(features, reader, columns, first_row, pool),
        }
    }

    pub fn finish(
        self,
        features: &[Feature],
        num_rows: usize,
        pool: &ForkJoinPool,
    ) -> Result<Vec<BinColumn>> {
        match self {
            Self::Dense(arena) => {
                let (arena, mut end) = (Arc::new(arena), 0);
                let column = |(_, bins): &Feature| {
                    let offset = end;
                    end += column_size(bins, num_rows);
                    BinColumn::Dense(
                        with_bin_type!(bins.num_bins(), B => B::wrap(Buffer::within(&arena, offset, num_rows))),
                    )
                };
                Ok(features.iter().map(column).collect())
            }
            Self::Sparse(mut columns) => {
                let parts = for_groups(pool, &mut columns, features, |group| {
                    let finish = |(column, (_, bins)): (&mut SparseColumnWriter, &Feature)| {
                        std::mem::take(column).finish(bins, num_rows)
                    };
                    group.map(finish).collect::<Result<Vec<_>>>()
                })?;
                Ok(parts.into_iter().flatten().collect())
            }
        }
    }
}

fn write_dense<'f>(
    features: &[Feature<'f>],
    reader: &Reader,
    mut columns: Vec<&mut [u8]>,
    pool: &ForkJoinPool,
) -> Result<()> {
    let (num_rows, level) = (reader.num_rows(), simd::level());
    let encoder = |&(index, bins): &Feature<'f>| match reader.fits_f32(index) {
        true => Encoder::new::<f32>(bins, num_rows, level),
        false => Encoder::new::<f64>(bins, num_rows, level),
    };
    let encoders: Vec<_> = features.iter().map(encoder).collect();
    let indices: Vec<_> = features.iter().map(|feature| feature.0).collect();
    let per_thread = num_rows.div_ceil(pool.size()).max(1);
    let task_rows = TASK_ROWS.min(per_thread.next_multiple_of(TILE_ROWS));
    let tasks = ranges(num_rows, task_rows).flat_map(|rows| {
        ranges(features.len(), TASK_FEATURES).map(move |group| (rows.clone(), group))
    });
    let tasks = tasks.map(|(rows, group)| {
        let next_bytes =
            |at: usize| columns[at].split_off_mut(..rows.len() * bin_size(features[at].1));
        BinningTask {
            columns: group.clone().filter_map(next_bytes).collect(),
            encoders: &encoders[group.clone()],
            features: &indices[group],
            rows,
        }
    });
    let tiles = &mut vec![Vec::new(); pool.size()];
    share_with(pool, tiles, tasks, |tile, mut task| {
        tile.resize(TASK_FEATURES.min(features.len()) * TILE_STRIDE, 0.0);
        match reader.row_major() {
            Some(dense) if dense.element().fits_f32() => {
                task.by_tiles::<f32>(dense, bytemuck::cast_slice_mut(tile))
            }
            Some(dense) => task.by_tiles::<f64>(dense, tile),
            None => task.by_columns(reader, tile),
        }
        Ok(())
    })?;
    Ok(())
}

/// Some rows of some features, and where their bins go.
struct BinningTask<'s> {
    rows: Range<usize>,
    features: &'s [usize],
    encoders: &'s [Encoder<'s>],
    columns: Vec<&'s mut [u8]>,
}

impl BinningTask<'_> {
    fn by_tiles<T: Float>(&mut self, dense: &Dense, tile: &mut [T]) {
        for part in ranges(self.rows.len(), TILE_ROWS) {
            let first = self.rows.start + part.start;
            dense.fill_tile(
                |at| first + at,
                part.len(),
                self.features,
                tile,
                TILE_STRIDE,
            );
            let outputs = self.encoders.iter().zip(&mut self.columns);
            for ((encoder, column), values) in outputs.zip(tile.chunks(TILE_STRIDE)) {
                encoder.encode(&values[..part.len()], column, part.start);
            }
        }
    }

    fn by_columns(&mut self, reader: &Reader, buffer: &mut [f64]) {
        let step = TILE_ROWS * if buffer.len() >= 4 * TILE_ROWS { 4 } else { 1 };
        let outputs = self.encoders.iter().zip(&mut self.columns);
        for ((encoder, column), &feature) in outputs.zip(self.features) {
            let whole = reader.feature_slice(feature);
            for part in ranges(self.rows.len(), step) {
                let first = self.rows.start + part.start;
                let rows = first..first + part.len();
                match whole {
                    Some(Floats::F32(values)) => encoder.encode(&values[rows], column, part.start),
                    Some(Floats::F64(values)) => encoder.encode(&values[rows], column, part.start),
                    None if encoder.takes_f32() => {
                        let values = &mut bytemuck::cast_slice_mut(buffer)[..part.len()];
                        reader.fill_feature_f32(feature, first, values);
                        encoder.encode(values, column, part.start);
                    }
                    None => {
                        reader.fill_feature(feature, first, &mut buffer[..part.len()]);
                        encoder.encode(&buffer[..part.len()], column, part.start);
                    }
                }
            }
        }
    }
}

/// The rows of one feature that are not in its default bin.
#[derive(Default)]
pub(crate) struct SparseColumnWriter {
    rows: Vec<u32>,
    /// Their bins, as bytes.
    bins: Vec<u8>,
    default_bin: u32,
}

impl SparseColumnWriter {
    /// Makes room for more rows, and for the padding that finishing adds.
    #[inline]
    fn reserve(&mut self, bins: &FeatureBins, more: usize) -> Result<()> {
        memory::reserve(&mut self.rows, more + PADDING / size_of::<u32>())?;
        memory::reserve(&mut self.bins, more * bin_size(bins) + PADDING)
    }

    fn extend(
        &mut self,
        bins: &FeatureBins,
        first_row: usize,
        rows: &[u32],
        values: &[f64],
    ) -> Result<()> {
        self.reserve(bins, rows.len())?;
        // Flags and counts repeat one value, whose bin is then found once.
        let (mut last_value, mut bin) = (0.0, bins.bin_of(0.0));
        with_bin_type!(bins.num_bins(), B => for (&row, &value) in rows.iter().zip(values) {
            if value != last_value {
                (last_value, bin) = (value, bins.bin_of(value));
            }
            if bin != self.default_bin {
                self.rows.push(first_row as u32 + row);
                self.bins.extend_from_slice(&B::narrow(bin).to_ne_bytes());
            }
        });
        Ok(())
    }

    fn finish(self, bins: &FeatureBins, num_rows: usize) -> Result<BinColumn> {
        with_bin_type!(bins.num_bins(), B => {
            let stored: Vec<B> = bytemuck::try_cast_vec(self.bins).unwrap_or_else(|(_, bytes)| bytemuck::pod_collect_to_vec(&bytes));
            let (rows, stored) = ascending(self.rows, stored)?;
            BinColumn::from_stored(rows, stored, self.default_bin, num_rows)
        })
    }
}

/// A column's cells with their rows strictly ascending. They already do, unless batches came out of
/// order or another thread changed the matrix.
fn ascending<B: Bin>(mut rows: Vec<u32>, mut bins: Vec<B>) -> Result<(Vec<u32>, Vec<B>)> {
    if !rows.is_sorted_by(|a, b| a < b) {
        let mut cells = memory::collected(rows.drain(..).zip(bins.drain(..)))?;
        cells.sort_unstable();
        cells.dedup_by_key(|cell| cell.0);
        for (row, bin) in cells {
            rows.push(row);
            bins.push(bin);
        }
    }
    Ok((rows, bins))
}

/// Calls `work` on groups of sparse columns with their features, in parallel.
fn for_groups<'f, T: Send>(
    pool: &ForkJoinPool,
    columns: &mut [SparseColumnWriter],
    features: &[Feature<'f>],
    work: impl Fn(Zip<IterMut<SparseColumnWriter>, Iter<Feature<'f>>>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let step = features.len().div_ceil(64 * pool.size()).max(1);
    let groups = columns.chunks_mut(step).zip(features.chunks(step));
    share(pool, groups, |(columns, features)| {
        work(columns.iter_mut().zip(features))
    })
}

fn write_sparse(
    features: &[Feature],
    reader: &Reader,
    columns: &mut [SparseColumnWriter],
    first_row: usize,
    pool: &ForkJoinPool,
) -> Result<()> {
    let num_rows = reader.num_rows();
    if reader.is_csc() {
        for_groups(pool, columns, features, |mut group| {
            let mut cells = (
                memory::with_capacity(num_rows)?,
                memory::with_capacity(num_rows)?,
            );
            group.try_for_each(|(column, &(index, bins))| {
                cells.0.clear();
                cells.1.clear();
                reader.for_each_in_feature(index, |row, value| cells.extend([(row as u32, value)]));
                column.extend(bins, first_row, &cells.0, &cells.1)
            })
        })?;
        return Ok(());
    }
    // Count first: columns that grew step by step would spend most of their time in the allocator.
    let tasks = ranges(num_rows, num_rows.div_ceil(pool.size().min(4)).max(1));
    let counts = share(pool, tasks, |rows| {
        let mut counts = memory::zeroed::<u32>(reader.num_features())?;
        rows.for_each(|row| reader.for_each_in_row(row, |feature, _| counts[feature] += 1));
        Ok(counts)
    })?;
    for (column, &(index, bins)) in columns.iter_mut().zip(features) {
        let stored = counts.iter().map(|counts| counts[index] as usize);
        column.reserve(bins, stored.sum())?;
    }
    // To save memory, only a few blocks of rows are transposed at a time.
    let all_blocks = Vec::from_iter(ranges(num_rows, reader.rows_per_piece()));
    for blocks in all_blocks.chunks(2 * pool.size()) {
        let blocks = share(pool, blocks.iter().cloned(), |rows| reader.transposed(rows))?;
        for_groups(pool, columns, features, |group| {
            for (column, &(index, bins)) in group {
                for (rows, values) in blocks.iter().map(|block| block.get(index)) {
                    column.extend(bins, first_row, rows, values)?;
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}
