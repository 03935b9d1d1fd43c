//! The histogram kernel for sparse features: adds each row's gradient pair to the cells it lists.

use super::offsets::MAX_BLOCK_ROWS;
use super::prefetch::prefetch;
use crate::backend::cpu::layout::{CACHE_LINE, QUAD, Quads, SHORT_ROW_QUADS, SparseRows};
use crate::tree::GradientPair;
use crate::vectorised;

const QUEUE_QUADS: usize = 256;
/// Rows are prefetched this many quads before they are added, within [`AHEAD_ROWS`].
const AHEAD_QUADS: usize = 128;
const AHEAD_ROWS: (usize, usize) = (8, 48);
/// With fewer quads than this to a row, nearly every row has one.
const REGULAR_QUADS: f32 = 1.3;
/// The processor fetches the rest of a long row by itself.
const MAX_PREFETCHED_LINES: usize = 4;

/// One thread's buffers.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct SparseBuffers {
    /// Where each row's quads start and end.
    spans: [[u32; 2]; MAX_BLOCK_ROWS],
    /// Quads that wait to be added, and the index in the block of the row that each is from.
    queue: [[u32; QUAD]; QUEUE_QUADS + SHORT_ROW_QUADS],
    owners: [u16; QUEUE_QUADS + SHORT_ROW_QUADS],
}

/// # Safety
/// `cells` must hold every cell that the group lists.
pub unsafe fn add(
    group: &SparseRows,
    rows: &[u32],
    values: &[GradientPair],
    cells: &mut [GradientPair],
    buffers: &mut SparseBuffers,
) {
    // With nothing else in this loop, its cache misses overlap.
    for (span, &row) in buffers.spans.iter_mut().zip(rows) {
        *span =
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(&group.starts[row as usize..][..2]));
    }
    let mean = group.quads.len() as f32 / group.starts.len() as f32;
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match &group.quads {
            Quads::Narrow(quads) => vectorised!(add_spans(quads, mean, values, cells, buffers)),
            Quads::Wide(quads) => vectorised!(add_spans(quads, mean, values, cells, buffers)),
        }
    }
}

/// # Safety
/// `cells` must hold every cell that the quads name.
#[inline(always)]
unsafe fn add_spans<Index: bytemuck::Pod + Into<u32>>(
    quads: &[[Index; QUAD]],
    mean_quads: f32,
    values: &[GradientPair],
    cells: &mut [GradientPair],
    buffers: &mut SparseBuffers,
) {
    let mut add = |quad: &[Index; QUAD], value: GradientPair| {
        for &cell in quad {
            debug_assert!((cell.into() as usize) < cells.len());
            // SAFETY: promised by the caller.
            unsafe { *cells.get_unchecked_mut(cell.into() as usize) += value };
        }
    };
    let spans = &buffers.spans[..values.len()];
    let ahead = ((AHEAD_QUADS as f32 / mean_quads) as usize).clamp(AHEAD_ROWS.0, AHEAD_ROWS.1);
    let request = |index: usize, lines: usize| {
        if let Some(&[start, _]) = spans.get(index) {
            let first = quads.as_ptr().wrapping_add(start as usize);
            (0..lines).for_each(|line| prefetch(first.wrapping_byte_add(line * CACHE_LINE)));
        }
    };
    if mean_quads < REGULAR_QUADS {
        for (index, (&[start, end], &value)) in spans.iter().zip(values).enumerate() {
            request(index + ahead, 1);
            (quads[start as usize..end as usize].iter()).for_each(|quad| add(quad, value));
        }
        return;
    }
    // A loop over rows of uneven lengths would end in a mispredicted branch, so rows are copied
    // into a queue a fixed length at a time, and added from there.
    let row_bytes = mean_quads.max(SHORT_ROW_QUADS as f32) as usize * size_of::<[Index; QUAD]>();
    let lines = (1 + row_bytes.div_ceil(CACHE_LINE)).min(MAX_PREFETCHED_LINES);
    let queue: &mut [[Index; QUAD]] = bytemuck::cast_slice_mut(&mut buffers.queue);
    let mut drain = |queue: &[[Index; QUAD]], owners: &[u16]| {
        for (quad, &owner) in queue.iter().zip(owners) {
            add(quad, values[usize::from(owner)]);
        }
    };
    (0..ahead).for_each(|index| request(index, lines));
    let mut queued = 0;
    for (index, &[start, end]) in spans.iter().enumerate() {
        request(index + ahead, lines);
        let (mut next, end) = (start as usize, end as usize);
        loop {
            queue[queued..][..SHORT_ROW_QUADS].copy_from_slice(&quads[next..][..SHORT_ROW_QUADS]);
            buffers.owners[queued..][..SHORT_ROW_QUADS].fill(index as u16);
            queued += SHORT_ROW_QUADS.min(end - next);
            if queued >= QUEUE_QUADS {
                drain(&queue[..queued], &buffers.owners);
                queued = 0;
            }
            next += SHORT_ROW_QUADS;
            if next >= end {
                break;
            }
        }
    }
    drain(&queue[..queued], &buffers.owners);
}
