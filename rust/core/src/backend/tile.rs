//! Adds a block of rows to a few lanes: the loop where training spends most of its time.
//!
//! A core retires about one store a cycle, so a cell is a single 128-bit add, and each loop is a
//! function of its own with few enough values to keep in registers.

use super::codes::{Codes, Column, GROUP_LANES};
use super::passes::Pass;
use super::prefetch::Fetch;
use super::sums::Cell;

/// The most rows summed between two prefetches. A long burst of them would stall the adds behind it.
const RUN_ROWS: usize = 4;

/// One block of rows, for one panel.
pub struct Tile<'a, 'b> {
    values: &'a [Cell],
    ahead: Fetch<'b>,
    /// Rows to prefetch for each [`RUN_ROWS`] that are summed.
    burst: usize,
}

impl<'a, 'b> Tile<'a, 'b> {
    /// The rows `ahead` are prefetched over the course of this many passes.
    pub fn new(values: &'a [Cell], ahead: Fetch<'b>, passes: usize) -> Self {
        let runs = (passes * (values.len() / RUN_ROWS)).max(1);
        Tile {
            values,
            ahead,
            burst: ahead.rows.len().div_ceil(runs),
        }
    }

    /// Prefetches any rows that the passes had no time for.
    pub fn finish(self) {
        self.ahead.ask_for_rest();
    }

    /// # Safety
    /// `pass` must have been planned for `cells`, and its `codes` read for each value's row.
    pub unsafe fn add(&mut self, pass: &Pass, codes: &[Column], cells: &mut [Cell]) {
        let (codes, cells) = (&codes[pass.group..], &mut cells[pass.first_cell..]);
        macro_rules! by_count {
            ($($lanes:literal)+) => {
                match pass.lanes {
                    // SAFETY: the caller's promise is passed on.
                    $($lanes => unsafe { self.add_lanes::<$lanes>(codes, cells) },)+
                    _ => unreachable!("no pass has this many lanes"),
                }
            };
        }
        by_count!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    }

    /// # Safety
    /// For each value, the first `LANES` codes must each be twice a place in `cells`.
    unsafe fn add_lanes<const LANES: usize>(&mut self, codes: &[Column], cells: &mut [Cell]) {
        let len = self.values.len();
        let codes = [0, (LANES - 1) / GROUP_LANES].map(|group| &codes[group][..len]);
        let run = match self.burst {
            0 | 1 => RUN_ROWS,
            2 => RUN_ROWS / 2,
            _ => 1,
        };
        let coming = self.ahead.take(len / run);
        let (values, fetch, done) = (self.values, &self.ahead, coming.len() * run);
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match run {
                1 => add_while_fetching::<LANES, 1>(values, codes, cells, fetch, coming),
                RUN_ROWS => {
                    add_while_fetching::<LANES, RUN_ROWS>(values, codes, cells, fetch, coming)
                }
                _ => add_while_fetching::<LANES, { RUN_ROWS / 2 }>(
                    values, codes, cells, fetch, coming,
                ),
            }
            add_rows::<LANES>(&values[done..], codes.map(|codes| &codes[done..]), cells);
        }
    }
}

/// Adds `RUN` rows for each of those `coming`.
///
/// # Safety
/// As for [`add_row`].
#[inline(never)]
unsafe fn add_while_fetching<const LANES: usize, const RUN: usize>(
    values: &[Cell],
    codes: [&[Codes]; 2],
    cells: &mut [Cell],
    fetch: &Fetch<'_>,
    coming: &[u32],
) {
    let (fetch, values) = (*fetch, values.as_chunks::<RUN>().0);
    let [first, second] = codes.map(|codes| codes.as_chunks::<RUN>().0);
    let second = if LANES > GROUP_LANES { second } else { first };
    for ((&row, values), (first, second)) in coming.iter().zip(values).zip(first.iter().zip(second))
    {
        fetch.ask(row);
        for row in 0..RUN {
            // SAFETY: the caller's promise is passed on.
            unsafe { add_row::<LANES>(values[row], [&first[row], &second[row]], cells) };
        }
    }
}

/// # Safety
/// As for [`add_row`].
#[inline(never)]
unsafe fn add_rows<const LANES: usize>(
    values: &[Cell],
    [first, second]: [&[Codes]; 2],
    cells: &mut [Cell],
) {
    for (&value, (first, second)) in values.iter().zip(first.iter().zip(second)) {
        // SAFETY: the caller's promise is passed on.
        unsafe { add_row::<LANES>(value, [first, second], cells) };
    }
}

/// # Safety
/// The first `LANES` codes must each be twice a place in `cells`.
#[inline(always)]
unsafe fn add_row<const LANES: usize>(
    value: Cell,
    [first, second]: [&Codes; 2],
    cells: &mut [Cell],
) {
    let halves = cells.as_mut_ptr().cast::<f64>();
    // Taking codes from words leaves the load ports to the cells.
    let words = [first[0], first[1], second[0], second[1]].map(u64::from_le);
    for lane in 0..LANES {
        let code = (words[lane / 4] >> (lane % 4 * 16)) as u16;
        // SAFETY: promised by the caller; a cell is two doubles.
        unsafe { *halves.add(code.into()).cast::<Cell>() += value };
    }
}
