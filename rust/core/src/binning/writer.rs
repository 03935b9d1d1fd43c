//! Fills the columns of bins, from one table or from batches of rows.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::encode::Encoder;
use super::{Arena, Bin, BinColumn, Buffer, COLUMN_BYTES, FeatureBins, PADDING, with_bin_type};
use crate::data::workers::{ranges, share, share_with};
use crate::data::{Dense, Float, Floats, Reader};
use crate::threads::ForkJoinPool;
use crate::{Error, Result, memory, simd};

/// Rows and features in one task.
const STRIPE_ROWS: usize = 16_384;
const GROUP_FEATURES: usize = 32;
/// Rows converted at a time, few enough to stay in the first cache.
const TILE_ROWS: usize = 256;
const TILE_PITCH: usize = TILE_ROWS + 16;

/// A feature's position in the table, and its bins.
type Feature<'f> = (usize, &'f FeatureBins);

pub(crate) enum BinWriter {
    /// Each column follows the padding of the one before.
    Dense(Arena),
    Sparse(Vec<Stored>),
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
            let column = |(_, bins): &Feature| Stored {
                default_bin: bins.bin_of(first.absent_value()),
                ..Stored::default()
            };
            return Ok(Self::Sparse(features.iter().map(column).collect()));
        }
        let size = features
            .iter()
            .map(|(_, bins)| column_size(bins, num_rows))
            .sum();
        Arena::new(size, cache).map(Self::Dense)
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
                    Some(
                        &mut column[first_row * bin_size(bins)..]
                            [..reader.num_rows() * bin_size(bins)],
                    )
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
                let step = step_for(features, pool);
                let parts = share(
                    pool,
                    columns.chunks_mut(step).zip(features.chunks(step)),
                    |(columns, features)| {
                        let finish = |(column, (_, bins)): (&mut Stored, &Feature)| {
                            std::mem::take(column).finish(bins, num_rows)
                        };
                        columns
                            .iter_mut()
                            .zip(features)
                            .map(finish)
                            .collect::<Result<Vec<_>>>()
                    },
                )?;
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
    let stripe_rows = STRIPE_ROWS.min(
        num_rows
            .div_ceil(pool.size())
            .max(1)
            .next_multiple_of(TILE_ROWS),
    );
    let stripes = ranges(num_rows, stripe_rows);
    let tasks = stripes.flat_map(|rows| {
        ranges(features.len(), GROUP_FEATURES).map(move |group| (rows.clone(), group))
    });
    let tasks = tasks.map(|(rows, group)| {
        let parts = columns[group.clone()]
            .iter_mut()
            .zip(&features[group.clone()]);
        let parts = parts
            .filter_map(|(column, (_, bins))| column.split_off_mut(..rows.len() * bin_size(bins)));
        Stripe {
            columns: parts.collect(),
            encoders: &encoders[group.clone()],
            features: &indices[group],
            rows,
        }
    });
    share_with(
        pool,
        &mut vec![Vec::new(); pool.size()],
        tasks,
        |tile, mut stripe| {
            tile.resize(GROUP_FEATURES.min(features.len()) * TILE_PITCH, 0.0);
            match reader.row_major() {
                Some(dense) if dense.element().fits_f32() => {
                    stripe.by_tiles::<f32>(dense, bytemuck::cast_slice_mut(tile))
                }
                Some(dense) => stripe.by_tiles::<f64>(dense, tile),
                None => stripe.by_columns(reader, tile),
            }
            Ok(())
        },
    )
    .map(drop)
}

/// Some rows of some features, and where their bins go.
struct Stripe<'s> {
    rows: Range<usize>,
    features: &'s [usize],
    encoders: &'s [Encoder<'s>],
    columns: Vec<&'s mut [u8]>,
}

impl Stripe<'_> {
    fn by_tiles<T: Float>(&mut self, dense: &Dense, tile: &mut [T]) {
        for part in ranges(self.rows.len(), TILE_ROWS) {
            let first = self.rows.start + part.start;
            dense.fill_tile(
                |position| first + position,
                part.len(),
                self.features,
                tile,
                TILE_PITCH,
            );
            for ((encoder, column), values) in self
                .encoders
                .iter()
                .zip(&mut self.columns)
                .zip(tile.chunks(TILE_PITCH))
            {
                encoder.encode(&values[..part.len()], column, part.start);
            }
        }
    }

    fn by_columns(&mut self, reader: &Reader, buffer: &mut [f64]) {
        let step = if buffer.len() >= 4 * TILE_ROWS {
            4 * TILE_ROWS
        } else {
            TILE_ROWS
        };
        for ((encoder, column), &feature) in self
            .encoders
            .iter()
            .zip(&mut self.columns)
            .zip(self.features)
        {
            let whole = reader.feature_slice(feature);
            for part in ranges(self.rows.len(), step) {
                let first = self.rows.start + part.start;
                match whole {
                    Some(Floats::F32(values)) => {
                        encoder.encode(&values[first..][..part.len()], column, part.start)
                    }
                    Some(Floats::F64(values)) => {
                        encoder.encode(&values[first..][..part.len()], column, part.start)
                    }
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
pub(crate) struct Stored {
    rows: Vec<u32>,
    /// Their bins, as bytes.
    bins: Vec<u8>,
    default_bin: u32,
}

impl Stored {
    /// Makes room for more rows, and for the padding that finishing adds.
    #[inline]
    fn reserve(&mut self, bins: &FeatureBins, more: usize) -> Result<()> {
        let full = |_| Error::OutOfMemory {
            bytes: more * size_of::<u32>(),
        };
        self.rows
            .try_reserve(more + PADDING / size_of::<u32>())
            .map_err(full)?;
        self.bins
            .try_reserve(more * bin_size(bins) + PADDING)
            .map_err(full)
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
        let mut next_row = self.rows.last().map_or(0, |&last| last + 1);
        with_bin_type!(bins.num_bins(), B => for (&row, &value) in rows.iter().zip(values) {
            if value != last_value {
                (last_value, bin) = (value, bins.bin_of(value));
            }
            // Rows ascend unless another thread has changed the matrix.
            let row = first_row as u32 + row;
            if bin != self.default_bin && next_row <= row {
                self.rows.push(row);
                self.bins.extend_from_slice(&B::narrow(bin).to_ne_bytes());
                next_row = row + 1;
            }
        });
        Ok(())
    }

    fn finish(self, bins: &FeatureBins, num_rows: usize) -> Result<BinColumn> {
        with_bin_type!(bins.num_bins(), B => {
            let stored: Vec<B> = bytemuck::try_cast_vec(self.bins).unwrap_or_else(|(_, bytes)| bytemuck::pod_collect_to_vec(&bytes));
            BinColumn::from_stored(self.rows, stored, self.default_bin, num_rows)
        })
    }
}

fn step_for(features: &[Feature], pool: &ForkJoinPool) -> usize {
    features.len().div_ceil(64 * pool.size()).max(1)
}

fn write_sparse(
    features: &[Feature],
    reader: &Reader,
    columns: &mut [Stored],
    first_row: usize,
    pool: &ForkJoinPool,
) -> Result<()> {
    let step = step_for(features, pool);
    if reader.is_csc() {
        return share(
            pool,
            columns.chunks_mut(step).zip(features.chunks(step)),
            |(columns, features)| {
                let mut cells = (Vec::new(), Vec::new());
                columns
                    .iter_mut()
                    .zip(features)
                    .try_for_each(|(column, &(index, bins))| {
                        cells.0.clear();
                        cells.1.clear();
                        memory::reserve(&mut cells.0, reader.num_rows())?;
                        memory::reserve(&mut cells.1, reader.num_rows())?;
                        reader.for_each_in_feature(index, |row, value| {
                            cells.extend([(row as u32, value)])
                        });
                        column.extend(bins, first_row, &cells.0, &cells.1)
                    })
            },
        )
        .map(drop);
    }
    // Columns that grew piece by piece would spend most of their time in the allocator.
    let counts = share(
        pool,
        ranges(
            reader.num_rows(),
            reader.num_rows().div_ceil(pool.size().min(4)).max(1),
        ),
        |rows| {
            let mut counts = memory::zeroed::<u32>(reader.num_features())?;
            rows.for_each(|row| reader.for_each_in_row(row, |feature, _| counts[feature] += 1));
            Ok(counts)
        },
    )?;
    for (column, &(index, bins)) in columns.iter_mut().zip(features) {
        column.reserve(
            bins,
            counts.iter().map(|counts| counts[index] as usize).sum(),
        )?;
    }
    // Only a few pieces of the matrix are held by feature at a time.
    let all_pieces = Vec::from_iter(ranges(reader.num_rows(), reader.rows_per_piece()));
    for pieces in all_pieces.chunks(2 * pool.size()) {
        let pieces = share(pool, pieces.iter().cloned(), |rows| reader.transposed(rows))?;
        share(
            pool,
            columns.chunks_mut(step).zip(features.chunks(step)),
            |(columns, features)| {
                for (column, &(index, bins)) in columns.iter_mut().zip(features) {
                    for (rows, values) in pieces.iter().map(|piece| piece.get(index)) {
                        column.extend(bins, first_row, rows, values)?;
                    }
                }
                Ok(())
            },
        )?;
    }
    Ok(())
}
