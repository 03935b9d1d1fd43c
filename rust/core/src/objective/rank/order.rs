//! The rows of one query, from the highest score down.

use crate::objective::percentile::sortable;
use crate::simd::{Level, level};

/// Keys that are counted against the others together.
const LANES: usize = 16;

/// The low bits of a key, which hold a position in a query of `len` rows.
#[inline(always)]
fn position_bits(len: usize) -> i64 {
    len.next_power_of_two() as i64 - 1
}

/// An integer that grows as the score falls. Rows of a query of `len` with equal keys are tied.
#[inline(always)]
pub(crate) fn rank_key(score: f64, len: usize) -> i64 {
    sortable((0.0 - score).to_bits() as i64) & !position_bits(len)
}

#[derive(Default)]
pub(crate) struct Ranker {
    keys: Vec<i64>,
    order: Vec<u32>,
}

impl Ranker {
    /// With room for a query of this many rows.
    pub fn with_capacity(rows: usize) -> crate::Result<Self> {
        Ok(Self {
            keys: crate::memory::with_capacity(rows.next_multiple_of(LANES))?,
            order: crate::memory::with_capacity(rows)?,
        })
    }

    /// The positions of the `wanted` highest scores, best first. The earlier row wins a tie, and
    /// scores that differ only in as many last bits as a position needs are tied.
    pub fn top(&mut self, scores: &[f64], wanted: usize) -> &[u32] {
        let level = level();
        level.vectorised(
            #[inline(always)]
            || self.rank(scores, wanted.min(scores.len()), level),
        );
        &self.order
    }

    #[inline(always)]
    fn rank(&mut self, scores: &[f64], wanted: usize, level: Level) {
        let (keys, order, len) = (&mut self.keys, &mut self.order, scores.len());
        // With its position in the low bits each key is distinct, so every method agrees.
        let position_bits = position_bits(len);
        keys.clear();
        keys.resize(len.next_multiple_of(LANES), i64::MAX);
        for (position, (key, score)) in keys.iter_mut().zip(scores).enumerate() {
            *key = rank_key(*score, len) | position as i64;
        }
        order.clear();
        // Vectors make quadratic methods with no branches faster than sorting, up to a size.
        let longest_to_count = match level {
            Level::Avx512 => 256,
            Level::Avx2 => 128,
            Level::Neon => 48,
            Level::Portable => 0,
        };
        if wanted * 8 <= len && wanted * 16 <= longest_to_count {
            let mut floor = i64::MIN;
            for _ in 0..wanted {
                let mut least = i64::MAX;
                for &key in keys.iter() {
                    least = least.min(if key >= floor { key } else { i64::MAX });
                }
                order.push((least & position_bits) as u32);
                floor = least.wrapping_add(1);
            }
        } else if len <= longest_to_count {
            order.resize(len, 0);
            for (block, own) in keys.as_chunks::<LANES>().0.iter().enumerate() {
                let mut ranks = [0usize; LANES];
                for &other in &keys[..len] {
                    for lane in 0..LANES {
                        ranks[lane] += usize::from(other < own[lane]);
                    }
                    // Keeps the compiler from vectorising across `other` as well.
                    std::hint::black_box(());
                }
                for (position, rank) in (block * LANES..len).zip(ranks) {
                    order[rank] = position as u32;
                }
            }
            order.truncate(wanted);
        } else {
            if wanted < len {
                keys[..len].select_nth_unstable(wanted);
            }
            keys[..wanted].sort_unstable();
            order.extend(
                keys[..wanted]
                    .iter()
                    .map(|key| (key & position_bits) as u32),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_method_equals_a_stable_sort(
            scores in prop::collection::vec((-40..40).prop_map(|score| f64::from(score) / 7.0), 1..300),
            wanted in prop::sample::select(vec![1, 5, 30, 999]),
        ) {
            let mut expected = Vec::from_iter(0..scores.len() as u32);
            expected.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
            expected.truncate(wanted);
            let mut ranker = Ranker::default();
            for level in [Level::Portable, Level::Neon, Level::Avx2, Level::Avx512] {
                ranker.rank(&scores, expected.len(), level);
                prop_assert_eq!(&ranker.order, &expected);
            }
        }
    }
}
