//! The dense groups: a record of fields for each row. A record takes at most a cache line, so wide
//! data has several tables of them.

use std::ops::Range;

use super::bundles::{Bundle, default_bin, num_codes};
use crate::backend::read_bins;
use crate::binning::Arena;
use crate::dataset::Dataset;
use crate::threads::ForkJoinPool;
use crate::{Result, vectorised};

pub const CACHE_LINE: usize = 64;
const MAX_RECORD_BYTES: usize = CACHE_LINE;
/// Rows that are transposed at a time.
const TILE_ROWS: usize = 512;

/// One record for each row.
pub struct RecordTable {
    bytes: Arena,
    /// The bytes in a record.
    pub stride: usize,
}

impl RecordTable {
    /// The records, and then twice [`MAX_RECORD_BYTES`] of zeros for vector loads to run into.
    pub fn records(&self) -> &[u8] {
        &self.bytes
    }

    /// How far from a record's start its loads go. They take 8 or 16 bytes.
    pub fn reach(&self) -> usize {
        self.stride.max(if self.stride <= 8 { 8 } else { 16 })
    }
}

/// Where a dense group's code lies in the records. Each code is below `num_codes`. With several
/// bundles, the first is the least significant digit.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub table: usize,
    pub offset: usize,
    pub num_codes: usize,
}

impl Field {
    pub fn bytes(&self) -> usize {
        if self.num_codes > 256 { 2 } else { 1 }
    }
}

pub fn build(
    data: &Dataset,
    plan: &[Vec<Bundle>],
    pool: &ForkJoinPool,
) -> Result<(Vec<RecordTable>, Vec<Field>)> {
    let mut fields = Vec::with_capacity(plan.len());
    let (mut table, mut offset) = (0, 0);
    for bundles in plan {
        let mut field = Field {
            table,
            offset,
            num_codes: num_codes(bundles),
        };
        if offset + field.bytes() > MAX_RECORD_BYTES {
            (field.table, field.offset) = (table + 1, 0);
        }
        (table, offset) = (field.table, field.offset + field.bytes());
        fields.push(field);
    }
    let mut tables = Vec::new();
    let mut plan = plan;
    for fields in fields.chunk_by(|a, b| a.table == b.table) {
        let bundles;
        (bundles, plan) = plan.split_at(fields.len());
        tables.push(fill(data, fields, bundles, pool)?);
    }
    Ok((tables, fields))
}

fn fill(
    data: &Dataset,
    fields: &[Field],
    bundles: &[Vec<Bundle>],
    pool: &ForkJoinPool,
) -> Result<RecordTable> {
    let stride: usize = fields.iter().map(Field::bytes).sum();
    let len = data.num_rows() * stride;
    let mut bytes = Arena::new(len + 2 * MAX_RECORD_BYTES, data.cache_folder())?;
    pool.for_each_chunk(&mut bytes[..len], 8 * TILE_ROWS * stride, |at, records| {
        for (tile, records) in records.chunks_mut(TILE_ROWS * stride).enumerate() {
            let first = at / stride + tile * TILE_ROWS;
            let rows = first..first + records.len() / stride;
            for (field, bundles) in fields.iter().zip(bundles) {
                let codes = vectorised!(joint_codes(data, bundles, rows.clone()));
                let coded = records.chunks_exact_mut(stride).zip(codes);
                match field.bytes() {
                    1 => coded.for_each(|(record, code)| record[field.offset] = code as u8),
                    _ => coded.for_each(|(record, code)| {
                        record[field.offset..][..2].copy_from_slice(&code.to_ne_bytes());
                    }),
                }
            }
        }
    });
    Ok(RecordTable { bytes, stride })
}

#[inline(always)]
fn joint_codes(data: &Dataset, bundles: &[Bundle], rows: Range<usize>) -> [u16; TILE_ROWS] {
    let (mut codes, mut bins) = ([0u16; TILE_ROWS], [0u16; TILE_ROWS]);
    for bundle in bundles.iter().rev() {
        codes
            .iter_mut()
            .for_each(|code| *code *= bundle.num_codes as u16);
        let mut before = 0;
        for &feature in &bundle.features {
            let feature = &data.features()[feature as usize];
            let bins = &mut bins[..rows.len()];
            read_bins(&feature.column, rows.start, bins, |bin| bin as u16);
            if bundle.features.len() > 1 {
                let default = default_bin(feature) as u16;
                let code = |bin: u16| {
                    u16::from(bin != default) * (before + bin + u16::from(bin < default))
                };
                bins.iter_mut().for_each(|bin| *bin = code(*bin));
                before += feature.bins.num_bins() as u16 - 1;
            }
            for (code, bin) in codes.iter_mut().zip(bins) {
                *code += *bin;
            }
        }
    }
    codes
}
