//! Which lanes of a panel are summed together.
//!
//! Rows that follow each other often add to the same cell, and each such add waits for the one
//! before. A pass of many lanes hides that wait, so passes are kept as full as possible.

use super::layout::Lane;
use crate::simd::Level;

/// The most lanes in a pass. Their addresses fit the registers, and their cells the first-level
/// cache.
pub const PASS_LANES: usize = 8;
/// The bytes of a record that one shuffle can pick from, and the bytes that it gives.
pub const WINDOW: usize = 16;

#[derive(Clone, Debug)]
pub struct Pass {
    pub lanes: usize,
    /// The first lane's place in the record.
    pub offset: usize,
    pub codes: Codes,
    /// Each lane's first cell.
    pub cells: [usize; PASS_LANES],
}

#[derive(Clone, Copy, Debug)]
pub enum Codes {
    /// Side by side, of one byte each.
    Narrow,
    /// Side by side, of two bytes each.
    Wide,
    /// With gaps, or of both widths. The shuffle makes them wide and side by side.
    Scattered(Shuffle),
}

/// The passes for one panel's lanes in use, each given with its first cell.
pub fn plan(mut lanes: &[(Lane, usize)], level: Level) -> Vec<Pass> {
    let adjoin = |(a, _): &(Lane, usize), (b, _): &(Lane, usize)| {
        a.bytes() == b.bytes() && a.offset + a.bytes() == b.offset
    };
    let mut passes = Vec::new();
    while let Some(&(first, _)) = lanes.first() {
        let even_share = lanes.len().div_ceil(lanes.len().div_ceil(PASS_LANES));
        let adjoining = lanes
            .chunk_by(adjoin)
            .next()
            .map_or(1, <[_]>::len)
            .min(even_share);
        let in_window =
            |(lane, _): &(Lane, usize)| lane.offset + lane.bytes() <= first.offset + WINDOW;
        let reachable = lanes.partition_point(in_window).min(even_share);
        let shuffles = level > Level::Portable && reachable > adjoining;
        let own;
        (own, lanes) = lanes.split_at(if shuffles { reachable } else { adjoining });
        passes.push(Pass {
            lanes: own.len(),
            offset: first.offset,
            codes: match first.bytes() {
                _ if shuffles => Codes::Scattered(Shuffle::of(own)),
                1 => Codes::Narrow,
                _ => Codes::Wide,
            },
            cells: std::array::from_fn(|lane| own.get(lane).map_or(0, |&(_, cell)| cell)),
        });
    }
    passes
}

/// For each byte of the result, its place in the window, or [`Shuffle::ZERO`].
#[derive(Clone, Copy, Debug)]
pub struct Shuffle([u8; WINDOW]);

impl Shuffle {
    const ZERO: u8 = 0x80;

    fn of(lanes: &[(Lane, usize)]) -> Self {
        let mut places = [Self::ZERO; WINDOW];
        for ((lane, _), places) in lanes.iter().zip(places.chunks_mut(2)) {
            for (byte, place) in places[..lane.bytes()].iter_mut().enumerate() {
                *place = (lane.offset - lanes[0].0.offset + byte) as u8;
            }
        }
        Shuffle(places)
    }

    /// Shuffles the window at the start of each record into `out`.
    pub fn apply(self, records: &[u8], stride: usize, out: &mut [[u8; WINDOW]]) {
        #[cfg(target_arch = "x86_64")]
        if crate::simd::best() > Level::Portable {
            // SAFETY: every level above the portable one includes SSSE3.
            return unsafe { self.apply_ssse3(records, stride, out) };
        }
        for (row, out) in out.iter_mut().enumerate() {
            let window = &records[row * stride..][..WINDOW];
            *out = self
                .0
                .map(|place| window.get(usize::from(place)).copied().unwrap_or(0));
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "ssse3")]
    fn apply_ssse3(self, records: &[u8], stride: usize, out: &mut [[u8; WINDOW]]) {
        use bytemuck::{cast, pod_read_unaligned};
        for (row, out) in out.iter_mut().enumerate() {
            let window = pod_read_unaligned(&records[row * stride..][..WINDOW]);
            *out = cast(std::arch::x86_64::_mm_shuffle_epi8(window, cast(self.0)));
        }
    }
}
