//! Walks many rows, or one row in many trees, from below the tops to the leaves.
//!
//! Each pass takes every unfinished walk one step down. The steps overlap in the processor, as none
//! waits for another and none is a branch.

use super::BLOCK_ROWS;
use crate::simd::Level;

/// Replaces each of up to [`BLOCK_ROWS`] children by the leaf that it leads to. `step(position,
/// node)` gives the next child.
#[inline(always)]
pub fn descend(level: Level, children: &mut [i32], step: impl Fn(usize, usize) -> i32) {
    match level.min(crate::simd::best()) {
        // SAFETY: the processor has AVX-512.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { by_list(children, step) },
        _ => by_bitmap(children, step),
    }
}

/// Keeps a bit for each unfinished child.
#[inline(always)]
fn by_bitmap(children: &mut [i32], step: impl Fn(usize, usize) -> i32) {
    const BITS: usize = u64::BITS as usize;
    let open = &mut [0u64; BLOCK_ROWS / BITS][..children.len().div_ceil(BITS)];
    for (open, children) in open.iter_mut().zip(children.chunks(BITS)) {
        *open = (children.iter().rev()).fold(0, |bits, &child| bits << 1 | u64::from(child >= 0));
    }
    while open.iter().any(|&bits| bits != 0) {
        for (word, open) in open.iter_mut().enumerate() {
            let (mut rest, mut finished) = (*open, 0);
            while rest != 0 {
                let position = word * BITS + rest.trailing_zeros() as usize;
                // SAFETY: only the children's positions have bits.
                let child = unsafe { children.get_unchecked_mut(position) };
                *child = step(position, *child as u32 as usize);
                let later = rest & (rest - 1);
                finished |= (rest ^ later) & i64::from(*child >> 31) as u64;
                rest = later;
            }
            *open ^= finished;
        }
    }
}

/// Keeps a list of the unfinished children, which is faster only if vectors can compress it.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,popcnt")]
fn by_list(children: &mut [i32], step: impl Fn(usize, usize) -> i32) {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, cast_slice_mut, pod_read_unaligned};

    const LANES: usize = 16;
    static POSITIONS: [i32; BLOCK_ROWS] = {
        let (mut all, mut position) = ([0; BLOCK_ROWS], 0);
        while position < BLOCK_ROWS {
            all[position] = position as i32;
            position += 1;
        }
        all
    };
    let (mut positions, mut nodes, mut open) = (POSITIONS, [0; BLOCK_ROWS], children.len());
    nodes[..open].copy_from_slice(children);
    while open > 0 {
        let mut kept = 0;
        for first in (0..open).step_by(LANES) {
            let load = |list: &[i32]| pod_read_unaligned(cast_slice(&list[first..][..LANES]));
            let present = ((1u32 << (open - first).min(LANES)) - 1) as u16;
            let is_node =
                _mm512_mask_cmpge_epi32_mask(present, load(&nodes), _mm512_setzero_si512());
            for list in [&mut nodes, &mut positions] {
                let packed: [u8; 64] = cast(_mm512_maskz_compress_epi32(is_node, load(list)));
                cast_slice_mut(&mut list[kept..][..LANES]).copy_from_slice(&packed);
            }
            kept += is_node.count_ones() as usize;
        }
        open = kept;
        for (node, &position) in nodes[..open].iter_mut().zip(&positions) {
            let position = position as u32 as usize;
            *node = step(position, *node as u32 as usize);
            // SAFETY: the list holds only the children's positions.
            unsafe { *children.get_unchecked_mut(position) = *node };
        }
    }
}
