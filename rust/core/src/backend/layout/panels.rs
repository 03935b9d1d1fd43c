//! Row-major records of lane codes, a cache line or less to a row.

use std::ops::Range;

use super::bundles::Bundle;
use super::plan::{commonest_bin, num_codes};
use crate::backend::columns::read_bins;
use crate::backend::prefetch::CACHE_LINE;
use crate::binning::Arena;
use crate::dataset::Dataset;
use crate::threads::ForkJoinPool;
use crate::{Result, vectorised};

const MAX_RECORD_BYTES: usize = CACHE_LINE;
/// Rows that are transposed at a time.
const TILE_ROWS: usize = 512;

/// One record for each row.
pub struct Panel {
    bytes: Arena,
    pub stride: usize,
}

impl Panel {
    /// The records, and then twice [`MAX_RECORD_BYTES`] of zeros for vector loads to run into.
    pub fn records(&self) -> &[u8] {
        &self.bytes
    }

    /// How far from a record's start its loads go. They take 8 or 16 bytes.
    pub fn reach(&self) -> usize {
        if self.stride <= 8 {
            8
        } else {
            self.stride.max(16)
        }
    }
}

/// A code's place in the records. Each code is below `num_codes`. With several bundles, the
/// first is the least significant digit.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    pub panel: usize,
    pub offset: usize,
    pub num_codes: usize,
}

impl Lane {
    pub fn bytes(&self) -> usize {
        if self.num_codes > 256 { 2 } else { 1 }
    }
}

pub fn build(
    data: &Dataset,
    plan: &[Vec<Bundle>],
    pool: &ForkJoinPool,
) -> Result<(Vec<Panel>, Vec<Lane>)> {
    let mut lanes = Vec::with_capacity(plan.len());
    let (mut panel, mut offset) = (0, 0);
    for bundles in plan {
        let mut lane = Lane {
            panel,
            offset,
            num_codes: num_codes(bundles),
        };
        if offset + lane.bytes() > MAX_RECORD_BYTES {
            (lane.panel, lane.offset) = (panel + 1, 0);
        }
        (panel, offset) = (lane.panel, lane.offset + lane.bytes());
        lanes.push(lane);
    }
    let mut panels = Vec::new();
    let mut plan = plan;
    for lanes in lanes.chunk_by(|a, b| a.panel == b.panel) {
        let bundles;
        (bundles, plan) = plan.split_at(lanes.len());
        panels.push(fill(data, lanes, bundles, pool)?);
    }
    Ok((panels, lanes))
}

fn fill(
    data: &Dataset,
    lanes: &[Lane],
    bundles: &[Vec<Bundle>],
    pool: &ForkJoinPool,
) -> Result<Panel> {
    let stride: usize = lanes.iter().map(Lane::bytes).sum();
    let len = data.num_rows() * stride;
    let mut bytes = Arena::new(len + 2 * MAX_RECORD_BYTES, data.cache_folder())?;
    pool.for_each_chunk(&mut bytes[..len], 8 * TILE_ROWS * stride, |at, records| {
        for (tile, records) in records.chunks_mut(TILE_ROWS * stride).enumerate() {
            let first = at / stride + tile * TILE_ROWS;
            let rows = first..first + records.len() / stride;
            for (lane, bundles) in lanes.iter().zip(bundles) {
                let codes = vectorised!(joint_codes(data, bundles, rows.clone()));
                let places = records.chunks_exact_mut(stride).zip(codes);
                match lane.bytes() {
                    1 => places.for_each(|(record, code)| record[lane.offset] = code as u8),
                    _ => places.for_each(|(record, code)| {
                        record[lane.offset..][..2].copy_from_slice(&code.to_ne_bytes());
                    }),
                }
            }
        }
    });
    Ok(Panel { bytes, stride })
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
            read_bins(
                &feature.column,
                rows.start,
                &mut bins[..rows.len()],
                |bin| bin as u16,
            );
            if bundle.features.len() > 1 {
                let commonest = commonest_bin(feature) as u16;
                let code = |bin: u16| {
                    u16::from(bin != commonest) * (before + bin + u16::from(bin < commonest))
                };
                bins[..rows.len()]
                    .iter_mut()
                    .for_each(|bin| *bin = code(*bin));
                before += feature.bins.num_bins() as u16 - 1;
            }
            codes[..rows.len()]
                .iter_mut()
                .zip(&bins)
                .for_each(|(code, bin)| *code += bin);
        }
    }
    codes
}
