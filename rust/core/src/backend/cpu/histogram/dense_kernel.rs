//! The histogram kernel for dense features, where training spends most of its time. [`add_row`] is
//! its heart: `histogram[bin] += (gradient, hessian)` for each of up to 16 fields. A field is a
//! row's bin in one group of features, and a cell is that bin's entry in the histogram.
//!
//! A core retires about one store a cycle, so a cell is a single 128-bit add, and each loop is a
//! function of its own with few enough values to keep in registers.

use super::offsets::{BatchOffsets, OffsetColumn, Offsets, SHUFFLE_FIELDS};
use super::passes::Pass;
use super::prefetch::Prefetcher;
use crate::tree::GradientPair;

/// The most rows added between two prefetches. A long burst of them would stall the adds behind it.
const RUN_ROWS: usize = 4;

/// A block of rows on its way through the passes over one table.
pub struct RowBlock<'a, 'b> {
    /// Each row's gradient and hessian.
    values: &'a [GradientPair],
    ahead: Prefetcher<'b>,
    /// Rows to prefetch for each [`RUN_ROWS`] that are added.
    burst: usize,
}

impl<'a, 'b> RowBlock<'a, 'b> {
    /// The rows `ahead` are prefetched over the course of this many passes.
    pub fn new(values: &'a [GradientPair], ahead: Prefetcher<'b>, passes: usize) -> Self {
        let runs = (passes * (values.len() / RUN_ROWS)).max(1);
        RowBlock {
            values,
            ahead,
            burst: ahead.rows.len().div_ceil(runs),
        }
    }

    /// Prefetches any rows that the passes had no time for.
    pub fn finish(self) {
        self.ahead.request_rest();
    }

    /// Adds every row to the cells of the pass's fields.
    ///
    /// # Safety
    /// `pass` must have been planned for `cells`, and its `offsets` read for each value's row.
    pub unsafe fn add(&mut self, pass: &Pass, offsets: BatchOffsets, cells: &mut [GradientPair]) {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match offsets {
                BatchOffsets::Short(offsets) => self.add_pass(pass, offsets, cells),
                #[cfg(target_arch = "aarch64")]
                BatchOffsets::Wide(offsets) => self.add_pass(pass, offsets, cells),
            }
        }
    }

    /// # Safety
    /// As for [`RowBlock::add`].
    unsafe fn add_pass<O: Offsets>(
        &mut self,
        pass: &Pass,
        offsets: &[OffsetColumn<O>],
        cells: &mut [GradientPair],
    ) {
        let (offsets, cells) = (&offsets[pass.shuffle..], &mut cells[pass.first_cell..]);
        macro_rules! by_count {
            ($($fields:literal)+) => {
                match pass.fields {
                    // SAFETY: the caller's promise is passed on.
                    $($fields => unsafe { self.add_fields::<O, $fields>(offsets, cells) },)+
                    _ => unreachable!("no pass has this many fields"),
                }
            };
        }
        by_count!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    }

    /// # Safety
    /// For each value, the first `FIELDS` offsets must each lead to one of `cells`.
    unsafe fn add_fields<O: Offsets, const FIELDS: usize>(
        &mut self,
        offsets: &[OffsetColumn<O>],
        cells: &mut [GradientPair],
    ) {
        let len = self.values.len();
        let offsets = [0, (FIELDS - 1) / SHUFFLE_FIELDS].map(|shuffle| &offsets[shuffle][..len]);
        let run = match self.burst {
            0 | 1 => RUN_ROWS,
            2 => RUN_ROWS / 2,
            _ => 1,
        };
        let coming = self.ahead.take(len / run);
        let (values, ahead, done) = (self.values, &self.ahead, coming.len() * run);
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match run {
                1 => add_prefetching::<O, FIELDS, 1>(values, offsets, cells, ahead, coming),
                RUN_ROWS => {
                    add_prefetching::<O, FIELDS, RUN_ROWS>(values, offsets, cells, ahead, coming)
                }
                _ => add_prefetching::<O, FIELDS, { RUN_ROWS / 2 }>(
                    values, offsets, cells, ahead, coming,
                ),
            }
            add_rows::<O, FIELDS>(
                &values[done..],
                offsets.map(|offsets| &offsets[done..]),
                cells,
            );
        }
    }
}

/// Prefetches each row in `coming`, and adds `RUN` rows after each.
///
/// # Safety
/// As for [`add_row`].
#[inline(never)]
unsafe fn add_prefetching<O: Offsets, const FIELDS: usize, const RUN: usize>(
    values: &[GradientPair],
    offsets: [&[O]; 2],
    cells: &mut [GradientPair],
    ahead: &Prefetcher<'_>,
    coming: &[u32],
) {
    let (ahead, values) = (*ahead, values.as_chunks::<RUN>().0);
    let [first, second] = offsets.map(|offsets| offsets.as_chunks::<RUN>().0);
    let second = if FIELDS > SHUFFLE_FIELDS {
        second
    } else {
        first
    };
    for ((&row, values), (first, second)) in coming.iter().zip(values).zip(first.iter().zip(second))
    {
        ahead.request(row);
        for row in 0..RUN {
            // SAFETY: the caller's promise is passed on.
            unsafe { add_row::<O, FIELDS>(values[row], [&first[row], &second[row]], cells) };
        }
    }
}

/// # Safety
/// As for [`add_row`].
#[inline(never)]
unsafe fn add_rows<O: Offsets, const FIELDS: usize>(
    values: &[GradientPair],
    [first, second]: [&[O]; 2],
    cells: &mut [GradientPair],
) {
    for (&value, (first, second)) in values.iter().zip(first.iter().zip(second)) {
        // SAFETY: the caller's promise is passed on.
        unsafe { add_row::<O, FIELDS>(value, [first, second], cells) };
    }
}

/// Adds one row to one cell of each field. `first` has the offsets of fields 0 to 7, and `second`
/// those of the rest.
///
/// # Safety
/// The first `FIELDS` offsets must each lead to one of `cells`.
#[inline(always)]
unsafe fn add_row<O: Offsets, const FIELDS: usize>(
    value: GradientPair,
    [first, second]: [&O; 2],
    cells: &mut [GradientPair],
) {
    let (cells, shuffles) = (cells.as_mut_ptr_range(), [*first, *second]);
    for field in 0..FIELDS {
        // SAFETY: promised by the caller.
        unsafe {
            let cell = shuffles[field / SHUFFLE_FIELDS].cell(field % SHUFFLE_FIELDS, cells.start);
            debug_assert!(cell.is_aligned() && cells.contains(&cell));
            *cell += value;
        }
    }
}
