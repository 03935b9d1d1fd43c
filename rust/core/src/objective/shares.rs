//! Cutting the gradient buffers by rows, so that threads can fill them at once.

use std::ops::Range;

use crate::threads::ForkJoinPool;

/// Rows that a kernel takes at a time, so that its several passes stay in the first-level cache.
pub(super) const TILE: usize = 512;
/// Fewer gradients than this are not worth a second thread.
const LEAST_SHARE: usize = 4096;

/// A run of rows, and their place in each output's gradients and hessians.
pub(super) struct Share<'a> {
    pub rows: Range<usize>,
    pub gradients: Vec<&'a mut [f32]>,
    /// Empty if there is no buffer for hessians.
    pub hessians: Vec<&'a mut [f32]>,
}

/// One share between each two neighbouring `cuts`, which run from zero to the number of rows.
pub(super) fn cut<'a>(
    cuts: &[usize],
    gradients: &'a mut [f32],
    hessians: &'a mut [f32],
) -> Vec<Share<'a>> {
    let rows = cuts.last().map_or(1, |&rows| rows.max(1));
    let mut gradients: Vec<_> = gradients.chunks_mut(rows).collect();
    let mut hessians: Vec<_> = hessians.chunks_mut(rows).collect();
    let take = |columns: &mut [&'a mut [f32]], len: usize| {
        columns
            .iter_mut()
            .filter_map(|rest| rest.split_off_mut(..len))
            .collect()
    };
    let share = |pair: &[usize]| Share {
        rows: pair[0]..pair[1],
        gradients: take(&mut gradients, pair[1] - pair[0]),
        hessians: take(&mut hessians, pair[1] - pair[0]),
    };
    cuts.windows(2).map(share).collect()
}

/// Runs `task` on equal shares. Each row's result must not depend on where the cuts fall.
pub(super) fn for_each(
    rows: usize,
    gradients: &mut [f32],
    hessians: &mut [f32],
    pool: &ForkJoinPool,
    task: impl Fn(&mut Share<'_>) + Sync,
) {
    let count = (gradients.len() / LEAST_SHARE).clamp(1, pool.size());
    let cuts: Vec<_> = (0..=count)
        .map(|share| (rows * share / count).next_multiple_of(16).min(rows))
        .collect();
    pool.for_each(&mut cut(&cuts, gradients, hessians), |_, share| task(share));
}

/// `rows` in runs of at most `len`.
pub(crate) fn tiles(rows: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    rows.clone()
        .step_by(len)
        .map(move |start| start..rows.end.min(start + len))
}
