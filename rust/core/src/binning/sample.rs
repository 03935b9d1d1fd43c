//! Gathers the sampled rows of each feature, a few features at a time.

use std::ops::Range;

use super::value_counts::ValueCounter;
use super::{BinFinder, DEFINITION_BYTES, FoundBins};
use crate::data::workers::{ranges, share, share_with};
use crate::data::{Dense, Floats, Reader, Transposed};
use crate::params::Params;
use crate::random::Random;
use crate::sort::Keyed;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// Rows in one tile of a row-major sample.
const TILE_ROWS: usize = 2048;
/// Padding after each column of a tile, so that the columns fall in different cache sets.
const TILE_GAP: usize = 16;

/// The rows, ascending, that bins are chosen from. They depend on nothing but the row count and
/// the parameters, however the data is cut up.
pub fn sample_rows(total_rows: usize, params: &Params) -> Result<Vec<u32>> {
    let wanted = params.bin_construct_sample_cnt.min(total_rows);
    memory::expect(wanted + (total_rows / 32).min(4 * wanted), size_of::<u32>())?;
    Ok(Random::new(params.data_random_seed).choose(wanted, total_rows))
}

#[derive(Default)]
pub(super) struct Scratch {
    pub counter: ValueCounter,
    pub values: Vec<f64>,
}

pub(super) fn scratch_for(pool: &ForkJoinPool) -> Vec<Scratch> {
    (0..pool.size()).map(|_| Scratch::default()).collect()
}

/// Calls `find` on every feature, in parallel, and joins the results in order.
pub(super) fn find_each(
    pool: &ForkJoinPool,
    scratch: &mut [Scratch],
    features: Range<usize>,
    find: impl Fn(usize, &mut Scratch, &mut FoundBins) -> Result<()> + Sync,
) -> Result<FoundBins> {
    let num_tasks = if pool.size() == 1 {
        1
    } else {
        32 * pool.size()
    };
    let tasks = ranges(features.len(), (features.len() / num_tasks).max(1));
    let results = share_with(pool, scratch, tasks, |scratch, mut task| {
        let mut found = FoundBins::default();
        task.try_for_each(|offset| find(features.start + offset, scratch, &mut found))?;
        Ok(found)
    })?;
    let mut joined = FoundBins::default();
    results.into_iter().for_each(|later| joined.append(later));
    Ok(joined)
}

impl BinFinder<'_> {
    /// Finds the bins of a table's features from the given rows.
    pub fn find_in_rows(
        &self,
        reader: &Reader,
        rows: &[u32],
        pool: &ForkJoinPool,
    ) -> Result<FoundBins> {
        let count = reader.num_features();
        memory::expect(count.min(reader.num_stored()), DEFINITION_BYTES)?;
        if let Some(dense) = reader.row_major() {
            return match dense.element().fits_f32() {
                true => self.find_in_tiles::<f32>(dense, count, rows, pool),
                false => self.find_in_tiles::<f64>(dense, count, rows, pool),
            };
        }
        let (source, scratch) = (
            SampledValues::new(reader, rows, pool)?,
            &mut scratch_for(pool),
        );
        find_each(
            pool,
            scratch,
            0..count,
            |feature, scratch, found| match source.values(feature, &mut scratch.values)? {
                Floats::F32(values) => self.find(feature, &[values], &mut scratch.counter, found),
                Floats::F64(values) => self.find(feature, &[values], &mut scratch.counter, found),
            },
        )
    }

    /// Finds the bins from each feature's sampled values, which leave out absent cells.
    pub fn find_in_values(&self, values: &[Vec<f64>], pool: &ForkJoinPool) -> Result<FoundBins> {
        let sampled = values.iter().filter(|values| !values.is_empty());
        memory::expect(sampled.count(), DEFINITION_BYTES)?;
        let (features, scratch) = (0..values.len(), &mut scratch_for(pool));
        find_each(pool, scratch, features, |feature, scratch, found| {
            self.find(feature, &[&values[feature]], &mut scratch.counter, found)
        })
    }

    /// Transposes the sampled rows of a row-major matrix, a few of its `count` features at a time.
    fn find_in_tiles<T: Keyed>(
        &self,
        dense: &Dense,
        count: usize,
        rows: &[u32],
        pool: &ForkJoinPool,
    ) -> Result<FoundBins> {
        // A cache line of each row, or enough features to keep every thread busy.
        let per_line = (64 / size_of::<T>()).next_multiple_of(pool.size());
        let passes = count.div_ceil(per_line.max((1 << 16) / rows.len().max(1)));
        let width = count.div_ceil(passes.max(1)).next_multiple_of(pool.size());
        let width = width.clamp(1, count.max(1));
        let stride = TILE_ROWS.min(rows.len()) + TILE_GAP;
        let mut tiles = memory::zeroed::<T>(rows.len().div_ceil(TILE_ROWS) * width * stride)?;
        let (scratch, mut all) = (&mut scratch_for(pool), FoundBins::default());
        for features in ranges(count, width) {
            let (first, columns) = (features.start, Vec::from_iter(features.clone()));
            let tasks = tiles.chunks_mut(width * stride).zip(rows.chunks(TILE_ROWS));
            share(pool, tasks, |(tile, rows)| {
                let row_at = |position: usize| rows.get(position).map_or(0, |&row| row as usize);
                dense.fill_tile(row_at, rows.len(), &columns, tile, stride);
                Ok(())
            })?;
            let more = find_each(pool, scratch, features, |feature, scratch, found| {
                let tiles = tiles.chunks(width * stride).zip(rows.chunks(TILE_ROWS));
                let parts =
                    tiles.map(|(tile, rows)| &tile[(feature - first) * stride..][..rows.len()]);
                self.find(feature, &Vec::from_iter(parts), &mut scratch.counter, found)
            });
            all.append(more?);
        }
        Ok(all)
    }
}

/// Calls `visit` with each feature's values in the given rows. Absent cells are left out.
pub(crate) fn for_each_sampled(
    reader: &Reader,
    rows: &[u32],
    pool: &ForkJoinPool,
    mut visit: impl FnMut(usize, Floats) -> Result<()>,
) -> Result<()> {
    let (source, mut buffer) = (SampledValues::new(reader, rows, pool)?, Vec::new());
    (0..reader.num_features())
        .try_for_each(|feature| visit(feature, source.values(feature, &mut buffer)?))
}

/// Gives the sampled values of one feature at a time.
enum SampledValues<'s> {
    Columns(&'s Reader<'s>, &'s [u32]),
    Csr(Vec<Transposed>),
    /// With a bit for each row, set if it is sampled.
    Csc(&'s Reader<'s>, Vec<u64>),
}

impl<'s> SampledValues<'s> {
    fn new(reader: &'s Reader, rows: &'s [u32], pool: &ForkJoinPool) -> Result<Self> {
        if reader.is_csc() {
            let mut bits = memory::zeroed::<u64>(reader.num_rows().div_ceil(64))?;
            for &row in rows {
                bits[row as usize / 64] |= 1 << (row % 64);
            }
            return Ok(Self::Csc(reader, bits));
        }
        if reader.is_sparse() {
            let transpose = |rows: &[u32]| reader.transposed(rows.iter().map(|&row| row as usize));
            return share(pool, rows.chunks(reader.rows_per_piece()), transpose).map(Self::Csr);
        }
        Ok(Self::Columns(reader, rows))
    }

    fn values<'b>(&'b self, feature: usize, buffer: &'b mut Vec<f64>) -> Result<Floats<'b>> {
        match self {
            Self::Columns(reader, rows) => {
                if rows.len() == reader.num_rows()
                    && let Some(whole) = reader.feature_slice(feature)
                {
                    return Ok(whole);
                }
                if buffer.len() != rows.len() {
                    *buffer = memory::zeroed(rows.len())?;
                }
                if reader.fits_f32(feature) {
                    let narrow = &mut bytemuck::cast_slice_mut(buffer)[..rows.len()];
                    reader.gather(feature, rows, narrow);
                    return Ok(Floats::F32(narrow));
                }
                reader.gather(feature, rows, buffer);
            }
            Self::Csr(parts) => {
                buffer.clear();
                for part in parts {
                    memory::extend(buffer, part.get(feature).1.iter().copied())?;
                }
            }
            Self::Csc(reader, bits) => {
                buffer.clear();
                memory::reserve(buffer, reader.num_rows())?;
                reader.for_each_in_feature(feature, |row, value| {
                    if bits[row / 64] >> (row % 64) & 1 == 1 {
                        buffer.push(value);
                    }
                });
            }
        }
        Ok(Floats::F64(buffer))
    }
}
