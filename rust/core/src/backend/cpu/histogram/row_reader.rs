//! Hands a leaf's rows to the threads that add them up, a block at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A leaf's rows, numbered by their positions among themselves.
pub struct LeafRows<'a> {
    /// Runs of rows, each with the position of its first.
    runs: Vec<(usize, &'a [u32])>,
    pub len: usize,
}

impl<'a> LeafRows<'a> {
    pub fn new(slices: impl Iterator<Item = &'a [u32]>) -> Self {
        let (mut runs, mut len) = (Vec::new(), 0);
        for slice in slices.filter(|slice| !slice.is_empty()) {
            runs.push((len, slice));
            len += slice.len();
        }
        LeafRows { runs, len }
    }

    /// Fills `out` with the rows from `position` on.
    fn copy(&self, mut position: usize, mut out: &mut [u32]) {
        let first = self.runs.partition_point(|&(start, _)| start <= position) - 1;
        for &(start, run) in &self.runs[first..] {
            let run = &run[position - start..];
            let (now, rest) = out.split_at_mut(run.len().min(out.len()));
            now.copy_from_slice(&run[..now.len()]);
            if rest.is_empty() {
                break;
            }
            (position, out) = (position + now.len(), rest);
        }
    }
}

/// The positions that are left of one thread's share.
#[repr(align(128))]
pub struct RowShare {
    next: AtomicUsize,
    end: usize,
}

impl RowShare {
    /// Share number `index` of `count` equal ones.
    pub fn new(rows: &LeafRows<'_>, index: usize, count: usize) -> Self {
        RowShare {
            next: AtomicUsize::new(rows.len * index / count),
            end: rows.len * (index + 1) / count,
        }
    }

    pub fn len(&self) -> usize {
        self.end.saturating_sub(self.next.load(Ordering::Relaxed))
    }

    fn claim(&self, most: usize) -> Option<Range<usize>> {
        let advance = |next: usize| (next < self.end).then_some(next + most);
        let start = (self.next).fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance);
        start.ok().map(|start| start..self.end.min(start + most))
    }
}

/// One thread's source of rows. It works through its own share and then helps with the next ones.
/// Sums are exact, so who takes which rows changes nothing.
pub struct RowReader<'a> {
    rows: &'a LeafRows<'a>,
    shares: &'a [RowShare],
    own: usize,
}

impl<'a> RowReader<'a> {
    pub fn new(rows: &'a LeafRows<'a>, shares: &'a [RowShare], own: usize) -> Self {
        RowReader { rows, shares, own }
    }

    fn shares(&self) -> impl Iterator<Item = &RowShare> {
        let (before, from_own) = self.shares.split_at(self.own);
        from_own.iter().chain(before)
    }

    /// The rows that are left in the share that it has come to.
    pub fn rows_at_hand(&self) -> usize {
        let mut rows = self.shares().map(RowShare::len);
        rows.find(|&rows| rows > 0).unwrap_or(0)
    }

    /// Copies some more rows, ascending, to the start of `out`, and counts them. Zero is the end.
    pub fn next(&self, out: &mut [u32]) -> usize {
        let Some(positions) = self.shares().find_map(|share| share.claim(out.len())) else {
            return 0;
        };
        self.rows.copy(positions.start, &mut out[..positions.len()]);
        positions.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_handed_out_once() {
        let all: Vec<u32> = (0..1000).collect();
        let rows = LeafRows::new([&all[..3], &[], &all[3..500], &all[500..]].into_iter());
        let shares = Vec::from_iter((0..6).map(|index| RowShare::new(&rows, index, 6)));
        let (mut seen, mut block) = (Vec::new(), [0; 70]);
        for own in [4, 0, 1, 2, 3, 5] {
            while let count @ 1.. = RowReader::new(&rows, &shares, own).next(&mut block) {
                assert!(block[..count].is_sorted());
                seen.extend_from_slice(&block[..count]);
            }
        }
        seen.sort_unstable();
        assert_eq!(seen, all);
    }
}
