//! Hands a leaf's rows to the threads that sum them, a block at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A leaf's rows, numbered by their places among themselves.
pub struct Listing<'a> {
    /// Runs of rows, each with the place of its first.
    runs: Vec<(usize, &'a [u32])>,
    pub len: usize,
}

impl<'a> Listing<'a> {
    pub fn new(slices: impl Iterator<Item = &'a [u32]>) -> Self {
        let (mut runs, mut len) = (Vec::new(), 0);
        for slice in slices.filter(|slice| !slice.is_empty()) {
            runs.push((len, slice));
            len += slice.len();
        }
        Listing { runs, len }
    }

    /// Fills `out` with the rows from `place` on.
    fn copy(&self, mut place: usize, mut out: &mut [u32]) {
        let first = self.runs.partition_point(|&(start, _)| start <= place) - 1;
        for &(start, run) in &self.runs[first..] {
            let run = &run[place - start..];
            let (now, rest) = out.split_at_mut(run.len().min(out.len()));
            now.copy_from_slice(&run[..now.len()]);
            if rest.is_empty() {
                break;
            }
            (place, out) = (place + now.len(), rest);
        }
    }
}

/// The places that are left of one thread's share.
#[repr(align(128))]
pub struct Stretch {
    next: AtomicUsize,
    end: usize,
}

impl Stretch {
    /// Share number `index` of `count` equal ones.
    pub fn new(rows: &Listing<'_>, index: usize, count: usize) -> Self {
        Stretch {
            next: AtomicUsize::new(rows.len * index / count),
            end: rows.len * (index + 1) / count,
        }
    }

    fn claim(&self, most: usize) -> Option<Range<usize>> {
        let advance = |next: usize| (next < self.end).then_some(next + most);
        let start = (self.next).fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance);
        start.ok().map(|start| start..self.end.min(start + most))
    }
}

/// One thread's view. It works through its own stretch and then helps with the next ones. Sums are
/// exact, so who takes which rows changes nothing.
pub struct Feed<'a> {
    pub rows: &'a Listing<'a>,
    pub stretches: &'a [Stretch],
    pub own: usize,
}

impl Feed<'_> {
    /// The most stretches that a thread looks at. Each look can miss the cache.
    const REACH: usize = 4;

    /// Copies some more rows, ascending, to the start of `out`, and counts them. Zero is the end.
    pub fn next(&self, out: &mut [u32]) -> usize {
        let count = self.stretches.len();
        let mut stretches =
            (0..count.min(Self::REACH)).map(|i| &self.stretches[(self.own + i) % count]);
        let Some(places) = stretches.find_map(|stretch| stretch.claim(out.len())) else {
            return 0;
        };
        self.rows.copy(places.start, &mut out[..places.len()]);
        places.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_handed_out_once() {
        let all: Vec<u32> = (0..1000).collect();
        let rows = Listing::new([&all[..3], &[], &all[3..500], &all[500..]].into_iter());
        let stretches = Vec::from_iter((0..6).map(|index| Stretch::new(&rows, index, 6)));
        let (mut seen, mut block) = (Vec::new(), [0; 70]);
        for own in [4, 0, 1, 2, 3, 5] {
            let (rows, stretches) = (&rows, stretches.as_slice());
            while let count @ 1.. = (Feed {
                rows,
                stretches,
                own,
            })
            .next(&mut block)
            {
                assert!(block[..count].is_sorted());
                seen.extend_from_slice(&block[..count]);
            }
        }
        seen.sort_unstable();
        assert_eq!(seen, all);
    }
}
