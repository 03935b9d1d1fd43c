//! Gathers the sampled rows of each feature, a few features at a time.

use std::ops::Range;

use super::tally::Tallier;
use super::{DEFINITION_BYTES, Outcome, Rules};
use crate::data::workers::{ranges, share, share_with};
use crate::data::{Dense, Floats, Reader, Transposed};
use crate::params::Params;
use crate::random::Random;
use crate::sort::Keyed;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

/// Rows in one tile of a row-major sample.
const TILE_ROWS: usize = 2048;
/// Keeps a tile's columns from sharing cache sets.
const TILE_GAP: usize = 16;

/// The rows, ascending, that bins are chosen from. They depend on nothing but the row count and
/// the parameters, however the data is cut up.
pub fn sample_rows(total_rows: usize, params: &Params) -> Result<Vec<u32>> {
    let wanted = params.bin_construct_sample_cnt.min(total_rows);
    memory::expect(wanted + total_rows / 32, size_of::<u32>())?;
    Ok(Random::new(params.data_random_seed).choose(wanted, total_rows))
}

#[derive(Default)]
pub(super) struct Scratch {
    pub tallier: Tallier,
    pub values: Vec<f64>,
}

/// Calls `define` on every feature, in parallel, and joins the outcomes in order.
pub(super) fn define_each(
    pool: &ForkJoinPool,
    scratch: &mut [Scratch],
    features: Range<usize>,
    define: impl Fn(usize, &mut Scratch, &mut Outcome) -> Result<()> + Sync,
) -> Result<Outcome> {
    let step = if pool.size() == 1 {
        features.len()
    } else {
        features.len() / (32 * pool.size())
    };
    let outcomes = share_with(
        pool,
        scratch,
        ranges(features.len(), step.max(1)),
        |scratch, part| {
            let mut outcome = Outcome::default();
            part.into_iter()
                .try_for_each(|offset| define(features.start + offset, scratch, &mut outcome))?;
            Ok(outcome)
        },
    )?;
    let mut joined = Outcome::default();
    outcomes
        .into_iter()
        .for_each(|outcome| joined.append(outcome));
    Ok(joined)
}

pub(super) fn scratch_for(pool: &ForkJoinPool) -> Vec<Scratch> {
    (0..pool.size()).map(|_| Scratch::default()).collect()
}

/// Defines the features from the given rows of a table.
pub(crate) fn define_features(
    reader: &Reader,
    rows: &[u32],
    rules: &Rules,
    pool: &ForkJoinPool,
) -> Result<Outcome> {
    memory::expect(
        reader.num_features().min(reader.num_stored()),
        DEFINITION_BYTES,
    )?;
    match reader.row_major() {
        Some(dense) if dense.element().fits_f32() => {
            return define_from_tiles::<f32>(dense, reader, rows, rules, pool);
        }
        Some(dense) => return define_from_tiles::<f64>(dense, reader, rows, rules, pool),
        None => {}
    }
    let source = Source::new(reader, rows, pool)?;
    define_each(
        pool,
        &mut scratch_for(pool),
        0..reader.num_features(),
        |feature, scratch, outcome| match source.values(feature, &mut scratch.values)? {
            Floats::F32(values) => rules.define(feature, &[values], &mut scratch.tallier, outcome),
            Floats::F64(values) => rules.define(feature, &[values], &mut scratch.tallier, outcome),
        },
    )
}

/// Defines the features from their sampled values, absent cells aside.
pub(crate) fn define_from_values(
    values: &[Vec<f64>],
    rules: &Rules,
    pool: &ForkJoinPool,
) -> Result<Outcome> {
    let sampled = values.iter().filter(|values| !values.is_empty());
    memory::expect(sampled.count(), DEFINITION_BYTES)?;
    define_each(
        pool,
        &mut scratch_for(pool),
        0..values.len(),
        |feature, scratch, outcome| {
            rules.define(feature, &[&values[feature]], &mut scratch.tallier, outcome)
        },
    )
}

/// Calls `visit` with each feature's values in the given rows. Absent cells are left out.
pub(crate) fn for_each_sampled(
    reader: &Reader,
    rows: &[u32],
    pool: &ForkJoinPool,
    mut visit: impl FnMut(usize, Floats) -> Result<()>,
) -> Result<()> {
    let (source, mut buffer) = (Source::new(reader, rows, pool)?, Vec::new());
    (0..reader.num_features())
        .try_for_each(|feature| visit(feature, source.values(feature, &mut buffer)?))
}

fn define_from_tiles<T: Keyed>(
    dense: &Dense,
    reader: &Reader,
    rows: &[u32],
    rules: &Rules,
    pool: &ForkJoinPool,
) -> Result<Outcome> {
    // A cache line of each row, or enough features to keep every thread busy.
    let most = (64 / size_of::<T>())
        .next_multiple_of(pool.size())
        .max((1 << 16) / rows.len().max(1));
    let passes = reader.num_features().div_ceil(most).max(1);
    let width = reader
        .num_features()
        .div_ceil(passes)
        .next_multiple_of(pool.size())
        .clamp(1, reader.num_features().max(1));
    let pitch = TILE_ROWS.min(rows.len()) + TILE_GAP;
    let mut tiles = memory::zeroed::<T>(rows.len().div_ceil(TILE_ROWS) * width * pitch)?;
    let (mut scratch, mut outcome) = (scratch_for(pool), Outcome::default());
    for features in ranges(reader.num_features(), width) {
        let columns = Vec::from_iter(features.clone());
        share(
            pool,
            tiles.chunks_mut(width * pitch).zip(rows.chunks(TILE_ROWS)),
            |(tile, rows)| {
                let row_at = |position: usize| rows.get(position).map_or(0, |&row| row as usize);
                dense.fill_tile(row_at, rows.len(), &columns, tile, pitch);
                Ok(())
            },
        )?;
        outcome.append(define_each(
            pool,
            &mut scratch,
            features.clone(),
            |feature, scratch, outcome| {
                let pieces = tiles.chunks(width * pitch).zip(rows.chunks(TILE_ROWS));
                let pieces = pieces
                    .map(|(tile, rows)| &tile[(feature - features.start) * pitch..][..rows.len()]);
                rules.define(
                    feature,
                    &Vec::from_iter(pieces),
                    &mut scratch.tallier,
                    outcome,
                )
            },
        )?);
    }
    Ok(outcome)
}

/// Gives the sampled values of one feature at a time.
enum Source<'s> {
    Columns(&'s Reader<'s>, &'s [u32]),
    Csr(Vec<Transposed>),
    /// With a bit for each row, set if it is sampled.
    Csc(&'s Reader<'s>, Vec<u64>),
}

impl<'s> Source<'s> {
    fn new(reader: &'s Reader, rows: &'s [u32], pool: &ForkJoinPool) -> Result<Self> {
        if reader.is_csc() {
            let mut bits = memory::zeroed::<u64>(reader.num_rows().div_ceil(64))?;
            rows.iter()
                .for_each(|&row| bits[row as usize / 64] |= 1 << (row % 64));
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
                if let Some(whole) = reader
                    .feature_slice(feature)
                    .filter(|_| rows.len() == reader.num_rows())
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
            Self::Csr(pieces) => {
                buffer.clear();
                for piece in pieces {
                    memory::extend(buffer, piece.get(feature).1.iter().copied())?;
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
