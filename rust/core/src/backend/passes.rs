//! Which lanes of a panel are summed together.
//!
//! Rows that follow each other often add to the same cell, and each such add waits for the one
//! before. A pass of many lanes hides that wait, so passes are kept as full as possible.

use super::layout::{Lane, Panel};
use crate::simd::Level;

/// The most lanes in a direct pass, whose cells' addresses must fit the registers.
pub const DIRECT_LANES: usize = 8;
/// The most lanes in a shuffled pass, which is two windows' worth.
pub const SHUFFLED_LANES: usize = 16;
/// The bytes of a record that one shuffle can pick from.
const WINDOW: usize = 16;
/// A shuffled code is twice its cell, which an instruction can scale to an address, in 16 bits.
const SHUFFLED_CELLS: usize = 1 << 15;

/// A lane, and its first cell.
pub type Placed = (Lane, usize);

#[derive(Clone, Debug)]
pub enum Pass {
    /// Lanes of one width that lie side by side in the record.
    Direct {
        lanes: usize,
        offset: usize,
        wide: bool,
        cells: [usize; DIRECT_LANES],
    },
    /// Any lanes, once a shuffle has made their codes count from one `first_cell`.
    Shuffled {
        lanes: usize,
        first_cell: usize,
        shuffle: Shuffle,
    },
}

impl Pass {
    pub fn lanes(&self) -> usize {
        match *self {
            Pass::Direct { lanes, .. } | Pass::Shuffled { lanes, .. } => lanes,
        }
    }
}

/// The passes for the lanes in use in one panel.
pub fn plan(mut lanes: &[Placed], level: Level) -> Vec<Pass> {
    let adjoin = |(a, _): &Placed, (b, _): &Placed| {
        a.bytes() == b.bytes() && a.offset + a.bytes() == b.offset
    };
    let even_share = |left: usize, most: usize| left.div_ceil(left.div_ceil(most));
    // A short run is one pass as it is, and a long one gives full passes.
    let is_one_run = lanes.chunk_by(adjoin).count() == 1;
    let is_direct = level == Level::Portable
        || is_one_run && !(DIRECT_LANES + 1..=SHUFFLED_LANES).contains(&lanes.len());
    let mut passes = Vec::new();
    while let Some(&(first, first_cell)) = lanes.first() {
        let shuffled = Shuffle::of(&lanes[..even_share(lanes.len(), SHUFFLED_LANES)]);
        let pass = match shuffled {
            (lanes @ 1.., shuffle) if !is_direct => Pass::Shuffled {
                lanes,
                first_cell,
                shuffle,
            },
            _ => {
                let run = lanes.chunk_by(adjoin).next().unwrap_or_default();
                let run = &run[..even_share(run.len(), DIRECT_LANES)];
                let cells = std::array::from_fn(|lane| run.get(lane).map_or(0, |&(_, cell)| cell));
                Pass::Direct {
                    lanes: run.len(),
                    offset: first.offset,
                    wide: first.bytes() == 2,
                    cells,
                }
            }
        };
        lanes = &lanes[pass.lanes()..];
        passes.push(pass);
    }
    passes
}

/// Turns a record into up to sixteen codes. The first eight come from one window, and the rest
/// from another.
#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    windows: [usize; 2],
    /// For each code's two bytes, their places in its window, or [`Shuffle::ZERO`].
    places: [[u8; 2]; SHUFFLED_LANES],
    /// Each lane's first cell.
    cells: [u16; SHUFFLED_LANES],
}

impl Shuffle {
    const ZERO: u8 = 0x80;

    /// How many of the leading `lanes` one shuffle can take, and that shuffle.
    fn of(lanes: &[Placed]) -> (usize, Self) {
        let window = |first: usize| lanes.get(first).map_or(0, |(lane, _)| lane.offset);
        let mut shuffle = Shuffle {
            windows: [window(0), window(SHUFFLED_LANES / 2)],
            places: [[Self::ZERO; 2]; SHUFFLED_LANES],
            cells: [0; SHUFFLED_LANES],
        };
        for (index, &(lane, cell)) in lanes.iter().enumerate() {
            let place = lane.offset - shuffle.windows[2 * index / SHUFFLED_LANES];
            let cell = cell - lanes[0].1;
            if place + lane.bytes() > WINDOW || cell + lane.num_codes > SHUFFLED_CELLS {
                return (index, shuffle);
            }
            let high = if lane.bytes() == 2 {
                place as u8 + 1
            } else {
                Self::ZERO
            };
            (shuffle.places[index], shuffle.cells[index]) = ([place as u8, high], cell as u16);
        }
        (lanes.len(), shuffle)
    }

    /// Writes twice the cell of each of the rows' codes.
    pub fn apply(&self, panel: &Panel, rows: &[u32], out: &mut [[u16; SHUFFLED_LANES]]) {
        assert!(
            crate::simd::best() > Level::Portable,
            "portable code plans no shuffle"
        );
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every level above the portable one includes AVX2.
        unsafe {
            self.apply_avx2(panel.records(), panel.stride, rows, out)
        };
        #[cfg(not(target_arch = "x86_64"))]
        let _ = (panel, rows, out);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn apply_avx2(
        &self,
        records: &[u8],
        stride: usize,
        rows: &[u32],
        out: &mut [[u16; SHUFFLED_LANES]],
    ) {
        use std::arch::x86_64::*;

        use bytemuck::cast;

        let (places, cells) = (cast(self.places), cast(self.cells));
        let last = records.len() - WINDOW - self.windows[0].max(self.windows[1]);
        let [low, high] = self.windows.map(|window| records[window..].as_ptr());
        for (&row, out) in rows.iter().zip(out) {
            let at = row as usize * stride;
            assert!(at <= last);
            // SAFETY: the assertion keeps both windows within the records.
            let windows = unsafe { _mm256_loadu2_m128i(high.add(at).cast(), low.add(at).cast()) };
            let codes = _mm256_add_epi16(_mm256_shuffle_epi8(windows, places), cells);
            *out = cast(_mm256_add_epi16(codes, codes));
        }
    }
}
