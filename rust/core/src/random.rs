//! The random sequence that LightGBM draws, so that a seed picks the same rows and features.

const MULTIPLIER: u32 = 214_013;
const INCREMENT: u32 = 2_531_011;

/// A 32-bit linear congruential generator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Random {
    pub state: u32,
}

impl Random {
    pub const fn new(seed: i32) -> Self {
        Self { state: seed as u32 }
    }

    #[inline(always)]
    fn advance(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT);
        self.state
    }

    /// The multiplier and increment that move a state `draws` draws ahead.
    pub const fn jump(mut draws: u64) -> (u32, u32) {
        let (mut total, mut step) = ((1u32, 0u32), (MULTIPLIER, INCREMENT));
        while draws > 0 {
            if draws & 1 == 1 {
                total.0 = total.0.wrapping_mul(step.0);
                total.1 = total.1.wrapping_mul(step.0).wrapping_add(step.1);
            }
            step = (
                step.0.wrapping_mul(step.0),
                step.1.wrapping_mul(step.0).wrapping_add(step.1),
            );
            draws >>= 1;
        }
        total
    }

    /// Discards `draws` draws in logarithmic time.
    pub fn skip(&mut self, draws: u64) {
        let (multiplier, increment) = Self::jump(draws);
        self.state = self.state.wrapping_mul(multiplier).wrapping_add(increment);
    }

    /// A draw in `0..32768`.
    #[inline(always)]
    pub fn short(&mut self) -> u32 {
        (self.advance() >> 16) & 0x7fff
    }

    /// A draw in `0..bound`, which must not be empty.
    #[inline(always)]
    pub fn below(&mut self, bound: u32) -> u32 {
        (self.advance() & 0x7fff_ffff) % bound
    }

    /// A draw in `[0, 1)`.
    #[inline(always)]
    pub fn float(&mut self) -> f32 {
        self.short() as f32 / 32768.0
    }

    /// `wanted` distinct indices below `total`, ascending.
    pub fn choose(&mut self, wanted: usize, total: usize) -> Vec<u32> {
        if wanted >= total {
            return (0..total as u32).collect();
        }
        if wanted > 1 && wanted as f64 > total as f64 / (wanted as f64).log2() {
            // An index is kept if a float draw is below needed / available, here in integers.
            let (mut chosen, mut kept) = (vec![0; wanted + 1], 0);
            for index in 0..total {
                let draw = u64::from(self.short()) * (total - index) as u64;
                chosen[kept] = index as u32;
                kept += usize::from(draw >> 15 < (wanted - kept) as u64);
            }
            chosen.truncate(kept);
            return chosen;
        }
        // Floyd's algorithm, with a bit for each index unless a set of those taken is smaller.
        if total / 128 > wanted {
            let mut taken = rustc_hash::FxHashSet::default();
            for last in (total - wanted) as u32..total as u32 {
                if !taken.insert(self.below(last + 1)) {
                    taken.insert(last);
                }
            }
            let mut chosen = Vec::from_iter(taken);
            chosen.sort_unstable();
            return chosen;
        }
        let mut taken = vec![0u64; total.div_ceil(64)];
        for last in total - wanted..total {
            let drawn = self.below(last as u32 + 1) as usize;
            let is_taken = taken[drawn / 64] >> (drawn % 64) & 1 == 1;
            let index = if is_taken { last } else { drawn };
            taken[index / 64] |= 1 << (index % 64);
        }
        let mut chosen = Vec::with_capacity(wanted);
        for (word, mut bits) in (0u32..).zip(taken) {
            while bits != 0 {
                chosen.push(word * 64 + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
        chosen
    }
}

/// One step of SplitMix64: a hash, for draws that must need no state.
pub fn mix64(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn skipping_equals_drawing(seed: i32, draws in 0u64..3000) {
            let (mut drawn, mut skipped) = (Random::new(seed), Random::new(seed));
            for _ in 0..draws {
                drawn.short();
            }
            skipped.skip(draws);
            prop_assert_eq!(drawn, skipped);
        }

        #[test]
        fn a_few_of_many_are_chosen_by_floyds_rule(seed: i32, total in 200u32..3000) {
            let (mut random, mut expected) = (Random::new(seed), Vec::new());
            for last in total - 10..total {
                let drawn = random.below(last + 1);
                expected.push(if expected.contains(&drawn) { last } else { drawn });
            }
            expected.sort_unstable();
            prop_assert_eq!(Random::new(seed).choose(10, total as usize), expected);
        }

        #[test]
        fn choices_are_distinct_and_ascending(seed: i32, total in 1usize..400, share in 0.0..=1.0) {
            let wanted = (total as f64 * share) as usize;
            let chosen = Random::new(seed).choose(wanted, total);
            prop_assert_eq!(chosen.len(), wanted);
            prop_assert!(chosen.is_sorted_by(|a, b| a < b));
            prop_assert!(chosen.iter().all(|&index| (index as usize) < total));
        }
    }
}
