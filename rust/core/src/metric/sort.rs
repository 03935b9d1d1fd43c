//! Rows from the highest score down, in groups of equal score.
//!
//! A radix sort orders the scores rounded to single precision, and the few that this leaves tied
//! are then compared exactly. Each thread takes one range of scores.

use crate::sort::{Keyed, sort_by_prefix};
use crate::threads::ForkJoinPool;
use crate::{Result, memory, vectorised};

/// Fewer rows than this are not worth a second thread.
const LEAST_PART: usize = 4096;

/// A row, under a key that grows as its score falls.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Entry(u64);

impl Entry {
    fn row(self) -> usize {
        self.0 as u32 as usize
    }

    fn key(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

#[inline(always)]
fn key(score: f64) -> u32 {
    (0.0 - score as f32).key()
}

/// A row's weight as a positive and as a negative.
pub(super) type Masses = [f32; 2];

/// Calls `visit(positive, negative, rows)` with the totals of each group of equal scores, the
/// highest first. `masses` gives a row's share, which must not be negative.
#[inline(always)]
pub(super) fn for_each_tie(
    scores: &[f64],
    pool: &ForkJoinPool,
    masses: impl Fn(usize) -> Masses + Sync,
    visit: impl FnMut(f64, f64, usize),
) -> Result<()> {
    for_each_sorted_tie(&sorted_masses(scores, pool, masses)?, visit);
    Ok(())
}

/// [`for_each_tie`], for what [`sorted_masses`] gave.
#[inline(always)]
pub(super) fn for_each_sorted_tie(parts: &[Vec<Masses>], mut visit: impl FnMut(f64, f64, usize)) {
    let mut group = (0.0, 0.0, 0);
    for part in parts {
        for &[positive, negative] in part {
            group.0 += f64::from(positive.abs());
            group.1 += f64::from(negative);
            group.2 += 1;
            if positive.is_sign_positive() {
                visit(group.0, group.1, group.2);
                group = (0.0, 0.0, 0);
            }
        }
    }
}

/// The masses in order, in one list for each thread. A minus sign on the first of the two says
/// that the next row has the same score. Tied rows keep their order.
pub(super) fn sorted_masses(
    scores: &[f64],
    pool: &ForkJoinPool,
    masses: impl Fn(usize) -> Masses + Sync,
) -> Result<Vec<Vec<Masses>>> {
    let parts = (scores.len() / LEAST_PART).clamp(1, pool.size());
    let mut sample = Vec::new();
    if parts > 1 {
        let stride = scores.len() / (64 * parts);
        sample.extend(scores.iter().step_by(stride).map(|&score| key(score)));
        sample.sort_unstable();
    }
    let first_key = |part: usize| match part {
        0 => 0,
        _ => sample
            .get(part * sample.len() / parts)
            .map_or(1 << 32, |&key| u64::from(key)),
    };
    let exact = |entry: &Entry| (0.0 - scores[entry.row()]).key();
    let sorted = pool.map(parts, |part| {
        let mut entries = collect(scores, first_key(part)..first_key(part + 1), parts)?;
        let mut spare = memory::filled(Entry(0), entries.len())?;
        let entries = sort_by_prefix(&mut entries, &mut spare, |entry| entry.key().into());
        // Adding zero turns a negative zero, which would read as a tie, into a positive one.
        let masses = |row| masses(row).map(|mass| mass + 0.0);
        let mut sorted = memory::collected(entries.iter().map(|entry| masses(entry.row())))?;
        let mut first = 0;
        for run in entries.chunk_by_mut(|a, b| a.key() == b.key()) {
            let sorted = &mut sorted[first..first + run.len()];
            first += run.len();
            if run.len() == 1 {
                continue;
            }
            let is_one_group = run.iter().all(|entry| exact(entry) == exact(&run[0]));
            if !is_one_group {
                run.sort_unstable_by_key(|entry| (exact(entry), entry.row()));
                run.iter()
                    .zip(&mut *sorted)
                    .for_each(|(entry, sorted)| *sorted = masses(entry.row()));
            }
            for (two, [positive, _]) in run.windows(2).zip(sorted) {
                if is_one_group || exact(&two[0]) == exact(&two[1]) {
                    *positive = -*positive;
                }
            }
        }
        Ok(sorted)
    });
    sorted.into_iter().collect()
}

/// The rows whose keys lie in `range`, which is one of `parts`.
fn collect(scores: &[f64], range: std::ops::Range<u64>, parts: usize) -> Result<Vec<Entry>> {
    const BATCH: usize = 256;
    let mut entries = memory::with_capacity(scores.len() / parts * 9 / 8)?;
    let (mut all, mut kept) = ([Entry(0); BATCH], [Entry(0); BATCH]);
    for (batch, scores) in scores.chunks(BATCH).enumerate() {
        vectorised! {
            for (index, (entry, &score)) in all.iter_mut().zip(scores).enumerate() {
                *entry = Entry(u64::from(key(score)) << 32 | (batch * BATCH + index) as u64);
            }
        }
        let mut len = 0;
        for &entry in &all[..scores.len()] {
            kept[len % BATCH] = entry;
            len += usize::from(
                u64::from(entry.key()).wrapping_sub(range.start) < range.end - range.start,
            );
        }
        memory::reserve(&mut entries, len)?;
        entries.extend_from_slice(&kept[..len]);
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::objective::tests::pool;
    use crate::random::Random;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(40))]
        #[test]
        fn groups_equal_those_of_a_stable_sort(seed: i32, rows in 1..14_000, values in 1..3000u32, threads in 1..4) {
            let mut random = Random::new(seed);
            let mut score = |_| f64::from(random.short() % values) / 7.0 - 9.0 + f64::from(random.short() % 2) * 1e-12;
            let scores: Vec<_> = (0..rows).map(&mut score).collect();
            let mut order = Vec::from_iter(0..scores.len());
            order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            let mut groups = Vec::new();
            for_each_tie(&scores, &pool(threads), |row| [row as f32, 1.0], |sum, _, rows| groups.push((sum, rows))).unwrap();
            let expected = order.chunk_by(|&a, &b| scores[a] == scores[b]);
            prop_assert!(groups.into_iter().eq(expected.map(|rows| (rows.iter().sum::<usize>() as f64, rows.len()))));
        }
    }
}
