//! Adds a block of rows' listed values into a scratch histogram.

use super::codes::MAX_BLOCK_ROWS;
use super::layout::{List, QUAD, Quads, SHORT_ROW_QUADS};
use super::prefetch::{CACHE_LINE, prefetch};
use super::sums::Cell;
use crate::vectorised;

const QUEUE_QUADS: usize = 256;
/// Rows are asked for this many quads before they are added, within [`AHEAD_ROWS`].
const AHEAD_QUADS: usize = 128;
const AHEAD_ROWS: (usize, usize) = (8, 48);
/// With fewer quads than this to a row, nearly every row has one.
const REGULAR_QUADS: f32 = 1.3;
/// The processor fetches the rest of a long row by itself.
const MOST_LINES_ASKED: usize = 4;

/// One thread's buffers.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Room {
    /// Where each row's quads start and end.
    spans: [[u32; 2]; MAX_BLOCK_ROWS],
    /// Quads that wait to be added, and the place in the block of the row that each is from.
    queue: [[u32; QUAD]; QUEUE_QUADS + SHORT_ROW_QUADS],
    owners: [u16; QUEUE_QUADS + SHORT_ROW_QUADS],
}

/// # Safety
/// `cells` must hold every cell that the list names.
pub unsafe fn add(list: &List, rows: &[u32], values: &[Cell], cells: &mut [Cell], room: &mut Room) {
    // With nothing else in this loop, its cache misses overlap.
    for (span, &row) in room.spans.iter_mut().zip(rows) {
        *span =
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(&list.starts[row as usize..][..2]));
    }
    let mean = list.quads.len() as f32 / list.starts.len() as f32;
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match &list.quads {
            Quads::Narrow(quads) => vectorised!(add_spans(quads, mean, values, cells, room)),
            Quads::Wide(quads) => vectorised!(add_spans(quads, mean, values, cells, room)),
        }
    }
}

/// # Safety
/// `cells` must hold every cell that the quads name.
#[inline(always)]
unsafe fn add_spans<Place: bytemuck::Pod + Into<u32>>(
    quads: &[[Place; QUAD]],
    mean_quads: f32,
    values: &[Cell],
    cells: &mut [Cell],
    room: &mut Room,
) {
    let mut add = |quad: &[Place; QUAD], value: Cell| {
        for &cell in quad {
            // SAFETY: promised by the caller.
            unsafe { *cells.get_unchecked_mut(cell.into() as usize) += value };
        }
    };
    let spans = &room.spans[..values.len()];
    let ahead = ((AHEAD_QUADS as f32 / mean_quads) as usize).clamp(AHEAD_ROWS.0, AHEAD_ROWS.1);
    let ask = |index: usize, lines: usize| {
        if let Some(&[start, _]) = spans.get(index) {
            let first = quads.as_ptr().wrapping_add(start as usize);
            (0..lines).for_each(|line| prefetch(first.wrapping_byte_add(line * CACHE_LINE)));
        }
    };
    if mean_quads < REGULAR_QUADS {
        for (index, (&[start, end], &value)) in spans.iter().zip(values).enumerate() {
            ask(index + ahead, 1);
            (quads[start as usize..end as usize].iter()).for_each(|quad| add(quad, value));
        }
        return;
    }
    // A loop over rows of uneven lengths would end in a mispredicted branch, so rows are copied into a
    // queue a fixed length at a time, and added from there.
    let row_bytes = mean_quads.max(SHORT_ROW_QUADS as f32) as usize * size_of::<[Place; QUAD]>();
    let lines = (1 + row_bytes.div_ceil(CACHE_LINE)).min(MOST_LINES_ASKED);
    let queue: &mut [[Place; QUAD]] = bytemuck::cast_slice_mut(&mut room.queue);
    let mut drain = |queue: &[[Place; QUAD]], owners: &[u16]| {
        for (quad, &owner) in queue.iter().zip(owners) {
            add(quad, values[usize::from(owner)]);
        }
    };
    (0..ahead).for_each(|index| ask(index, lines));
    let mut queued = 0;
    for (index, &[start, end]) in spans.iter().enumerate() {
        ask(index + ahead, lines);
        let (mut next, end) = (start as usize, end as usize);
        loop {
            queue[queued..][..SHORT_ROW_QUADS].copy_from_slice(&quads[next..][..SHORT_ROW_QUADS]);
            room.owners[queued..][..SHORT_ROW_QUADS].fill(index as u16);
            queued += SHORT_ROW_QUADS.min(end - next);
            if queued >= QUEUE_QUADS {
                drain(&queue[..queued], &room.owners);
                queued = 0;
            }
            next += SHORT_ROW_QUADS;
            if next >= end {
                break;
            }
        }
    }
    drain(&queue[..queued], &room.owners);
}
