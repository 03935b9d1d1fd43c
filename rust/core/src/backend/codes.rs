//! Turns a block's records into the places of their cells, laid out in the order that they are added.

use super::layout::{LANE_CODES, Panel};
use super::passes::Placed;
use crate::simd::Level;

pub const GROUP_LANES: usize = 8;
pub const SWEEP_GROUPS: usize = 4;
pub const MAX_BLOCK_ROWS: usize = 2048;
/// The bytes of a record that one group can pick from.
const WINDOW: usize = 16;

/// For each of a group's lanes, twice the place of one row's cell, which an instruction can scale to
/// an address. Each takes 16 bits, little-endian.
pub type Codes = [u64; 2];

/// One group's codes for a block. The padding keeps the groups in different sets of the cache.
pub type Column = [Codes; MAX_BLOCK_ROWS + 20];

/// Lanes whose codes one shuffle can take from a record.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub lanes: usize,
    window: usize,
    /// For each code's two bytes, their places in the window, or [`Group::ZERO`].
    places: [[u8; 2]; GROUP_LANES],
    /// Each lane's first cell.
    cells: [u16; GROUP_LANES],
    /// Whether the lanes have one width and lie side by side, as portable code needs.
    is_run: bool,
}

impl Group {
    const ZERO: u8 = 0x80;

    /// As many of the leading `lanes` as fit one group, counting their cells from `first_cell`.
    pub fn of(lanes: &[Placed], panel: &Panel, first_cell: usize, level: Level) -> Self {
        let offset = lanes.first().map_or(0, |(lane, _)| lane.offset);
        let mut group = Group {
            lanes: 0,
            // A window that ran past its record could miss the cache a second time.
            window: match level {
                Level::Portable => offset,
                _ => offset.min(panel.reach().saturating_sub(WINDOW)),
            },
            places: [[Self::ZERO; 2]; GROUP_LANES],
            cells: [0; GROUP_LANES],
            is_run: level == Level::Portable,
        };
        for (index, &(lane, cell)) in lanes.iter().take(GROUP_LANES).enumerate() {
            let (place, cell) = (lane.offset - group.window, cell - first_cell);
            let follows = lane.bytes() == lanes[0].0.bytes() && place == index * lane.bytes();
            let fits = place + lane.bytes() <= WINDOW && cell + lane.num_codes <= LANE_CODES;
            if !fits || group.is_run && !follows {
                break;
            }
            group.places[index][0] = place as u8;
            if lane.bytes() == 2 {
                group.places[index][1] = place as u8 + 1;
            }
            (group.cells[index], group.lanes) = (cell as u16, index + 1);
        }
        group
    }

    /// Codes past the last lane are arbitrary.
    fn read_run(&self, panel: &Panel, rows: &[u32], out: &mut Column) {
        let (records, stride) = (&panel.records()[self.window..], panel.stride);
        let rows = rows.iter().map(|&row| &records[row as usize * stride..]);
        let rows = rows.zip(bytemuck::cast_slice_mut::<_, [u16; GROUP_LANES]>(out));
        let cells = self.cells;
        let place = |code: u16, lane: usize| (code.wrapping_add(cells[lane]) << 1).to_le();
        if self.places[0][1] == Self::ZERO {
            for (record, out) in rows {
                let codes: [u8; GROUP_LANES] = bytemuck::pod_read_unaligned(&record[..GROUP_LANES]);
                for lane in 0..GROUP_LANES {
                    out[lane] = place(codes[lane].into(), lane);
                }
            }
        } else {
            for (record, out) in rows {
                let codes: [u16; GROUP_LANES] = bytemuck::pod_read_unaligned(&record[..WINDOW]);
                for lane in 0..GROUP_LANES {
                    out[lane] = place(codes[lane], lane);
                }
            }
        }
    }
}

/// Writes each group's codes for `rows`.
pub fn read(groups: &[Group], panel: &Panel, rows: &[u32], out: &mut [Column; SWEEP_GROUPS]) {
    assert!(rows.len() <= MAX_BLOCK_ROWS);
    #[cfg(target_arch = "x86_64")]
    if !groups[0].is_run {
        assert!(crate::simd::best() > Level::Portable);
        // SAFETY: every level above the portable one includes AVX2.
        return unsafe {
            match groups.len() {
                1 if panel.reach() < WINDOW => shuffle::<1, true>(groups, panel, rows, out),
                1 => shuffle::<1, false>(groups, panel, rows, out),
                2 => shuffle::<2, false>(groups, panel, rows, out),
                3 => shuffle::<3, false>(groups, panel, rows, out),
                _ => shuffle::<SWEEP_GROUPS, false>(groups, panel, rows, out),
            }
        };
    }
    for (group, out) in groups.iter().zip(out) {
        group.read_run(panel, rows, out);
    }
}

/// Takes two rows at a time. With `HALF`, it reads only the first half of each window.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn shuffle<const GROUPS: usize, const HALF: bool>(
    groups: &[Group],
    panel: &Panel,
    rows: &[u32],
    out: &mut [Column; SWEEP_GROUPS],
) {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    let (records, stride) = (panel.records(), panel.stride);
    let mut plans = [(records.as_ptr(), [_mm256_setzero_si256(); 2]); GROUPS];
    let mut last = usize::MAX;
    for (plan, group) in plans.iter_mut().zip(groups) {
        let from = &records[group.window..];
        last = last.min(from.len() - WINDOW);
        *plan = (
            from.as_ptr(),
            [cast([group.places; 2]), cast([group.cells; 2])],
        );
    }
    let mut read = |index: usize, [first, second]: [u32; 2]| {
        let (first, second) = (first as usize * stride, second as usize * stride);
        assert!(first.max(second) <= last);
        for ((from, [places, cells]), out) in plans.iter().zip(out.iter_mut()) {
            // SAFETY: the assertion keeps both windows within the records.
            let windows = unsafe {
                let [first, second] = [from.add(first).cast(), from.add(second).cast()];
                match HALF {
                    true => _mm256_set_m128i(_mm_loadl_epi64(second), _mm_loadl_epi64(first)),
                    false => _mm256_loadu2_m128i(second, first),
                }
            };
            let codes = _mm256_add_epi16(_mm256_shuffle_epi8(windows, *places), *cells);
            out.as_chunks_mut::<2>().0[index] = cast(_mm256_add_epi16(codes, codes));
        }
    };
    let (pairs, odd) = rows.as_chunks::<2>();
    for (index, &pair) in pairs.iter().enumerate() {
        read(index, pair);
    }
    if let [row] = *odd {
        read(pairs.len(), [row; 2]);
    }
}
