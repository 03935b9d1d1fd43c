//! The order of a feature's categories in one leaf.

use crate::simd::{self, F64Array, Level, WIDTH};

/// The categories that have at least `cat_smooth` rows.
///
/// Each is one integer, which sorts by smoothed gradient ratio and then by bin. The bin takes the
/// place of the ratio's last digits, which only a near-tie could depend on.
#[derive(Default)]
pub struct CategoryOrder {
    keys: Vec<u64>,
    pub len: usize,
    sorted: Vec<u64>,
    bin_mask: u64,
}

impl CategoryOrder {
    pub fn start(&mut self, vectors: usize) {
        let bins = vectors * WIDTH;
        self.keys.resize(self.keys.len().max(bins), 0);
        (self.len, self.bin_mask) = (0, bins.next_power_of_two() as u64 - 1);
    }

    /// Adds those of the eight bins from `first` on whose bits are set in `kept`.
    #[inline(always)]
    pub fn extend(&mut self, first: usize, ratios: F64Array, kept: u8) {
        let mut keys = [0; WIDTH];
        for (lane, key) in keys.iter_mut().enumerate() {
            // Adding zero turns -0 into +0.
            let bits = (ratios.0[lane] + 0.0).to_bits();
            let ordered = bits ^ (((bits as i64) >> 63) as u64 | 1 << 63);
            *key = ordered & !self.bin_mask | (first + lane) as u64;
        }
        let (out, mut added) = (&mut self.keys[self.len..][..WIDTH], 0);
        for (lane, key) in keys.into_iter().enumerate() {
            out[added] = key;
            added += usize::from(kept >> lane & 1);
        }
        self.len += added;
    }

    /// Puts the first and the last `count` where sorting would.
    #[inline(always)]
    pub fn sort_ends(&mut self, count: usize) {
        let most_counted = match simd::level() {
            Level::Avx512 => 96,
            Level::Avx2 => 48,
            Level::Neon => 32,
            Level::Portable => 0,
        };
        if self.len <= most_counted {
            return self.sort_by_counting();
        }
        let keys = &mut self.keys[..self.len];
        if keys.len() <= 4 * count {
            return keys.sort_unstable();
        }
        let (low, _, rest) = keys.select_nth_unstable(count);
        low.sort_unstable();
        rest.select_nth_unstable(rest.len() - count - 1)
            .2
            .sort_unstable();
    }

    /// A key's rank is the number of keys below it. Counting them takes no branch.
    #[inline(always)]
    fn sort_by_counting(&mut self) {
        const RUN: usize = 16;
        self.sorted.resize(self.keys.len(), 0);
        let keys = &self.keys[..self.len];
        for run in keys.chunks(RUN) {
            let (mut own, mut places) = ([0; RUN], [0; RUN]);
            own[..run.len()].copy_from_slice(run);
            for key in keys {
                for (place, own) in places.iter_mut().zip(&own) {
                    *place += usize::from(key < own);
                }
                // This keeps the compiler's vectors along the run.
                std::hint::black_box(());
            }
            for (&place, &key) in places.iter().zip(run) {
                self.sorted[place] = key;
            }
        }
        std::mem::swap(&mut self.keys, &mut self.sorted);
    }

    #[inline(always)]
    pub fn bin_at(&self, descending: bool, rank: usize) -> u32 {
        let place = if descending {
            self.len - 1 - rank
        } else {
            rank
        };
        (self.keys[place] & self.bin_mask) as u32
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_ends_are_those_of_a_stable_sort(
            vectors in prop::collection::vec((prop::array::uniform8(-9..9), any::<u8>()), 0..60),
        ) {
            let (mut order, mut expected) = (CategoryOrder::default(), Vec::new());
            order.start(vectors.len());
            for (first, (ratios, kept)) in (0..).step_by(WIDTH).zip(vectors) {
                order.extend(first, F64Array(ratios.map(f64::from)), kept);
                let kept = crate::backend::set_bits(kept);
                expected.extend(kept.map(|lane| (ratios[lane], (first + lane) as u32)));
            }
            expected.sort_unstable();
            let count = expected.len().div_ceil(2).min(32);
            order.sort_ends(count);
            for rank in 0..count {
                prop_assert_eq!(order.bin_at(false, rank), expected[rank].1);
                prop_assert_eq!(order.bin_at(true, rank), expected[expected.len() - 1 - rank].1);
            }
        }
    }
}
