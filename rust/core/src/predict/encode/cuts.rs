//! Finds how many of a feature's thresholds lie below each of many values.
//!
//! AVX-512 and NEON read a table that is held in registers. AVX2 has no permute wide enough to
//! beat a [`Grid`], so it shares the portable form.

use std::hint::select_unpredictable;

use super::grid::Grid;
use crate::simd::Level;

/// Searches that run side by side, so that their loads overlap.
const INTERLEAVED: usize = 8;

/// Ascending numbers, none of them NaN, among which values are ranked.
#[derive(Clone, Debug)]
pub struct Cuts {
    sorted: Vec<f64>,
    grid: Option<Grid>,
    /// The cuts in single precision, as a search tree. Level `l` starts at `1 << l`.
    #[cfg(target_arch = "x86_64")]
    tree: Vec<f32>,
    #[cfg(target_arch = "aarch64")]
    tree: Option<crate::simd::PlanarTree>,
}

/// The nodes of a search tree, and zeros after them up to `least`.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn search_tree(sorted: &[f64], least: usize) -> Vec<f32> {
    let size = (sorted.len() + 1).next_power_of_two();
    let mut nodes = vec![0.0; size.max(least)];
    crate::simd::fill_search_tree(&mut nodes[..size], sorted.iter().map(|&cut| cut as f32));
    nodes
}

impl Cuts {
    pub fn new(sorted: Vec<f64>) -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            tree: search_tree(&sorted, 32),
            #[cfg(target_arch = "aarch64")]
            tree: crate::simd::PlanarTree::new(&search_tree(&sorted, 1)),
            grid: Grid::new(&sorted),
            sorted,
        }
    }

    /// How many cuts lie below `value`; none do if it is NaN.
    #[inline(always)]
    pub fn rank(&self, value: f64) -> u32 {
        self.sorted.partition_point(|&cut| cut < value) as u32
    }

    /// The rank of each value.
    pub fn ranks(&self, level: Level, values: &[f64], out: &mut [u32]) {
        let out = &mut out[..values.len()];
        let mut done = 0;
        #[cfg(target_arch = "x86_64")]
        if level.min(crate::simd::best()) == Level::Avx512 {
            // SAFETY: the processor has AVX-512.
            done = unsafe { avx512::ranks(self, values, out) };
        }
        #[cfg(target_arch = "aarch64")]
        if let (Level::Neon, Some(tree)) = (level, &self.tree) {
            for (values, out) in values.as_chunks::<16>().0.iter().zip(out.as_chunks_mut().0) {
                // SAFETY: every 64-bit ARM processor has NEON.
                let (ranks, has_tie) = unsafe { tree.ranks::<true>(values.map(|v| v as f32), 0) };
                *out = ranks.map(u32::from);
                if has_tie {
                    self.settle_ties(values, out);
                }
            }
            done = values.len() / 16 * 16;
        }
        let _ = (level, &mut done);
        if done < values.len() {
            self.search(level, &values[done..], &mut out[done..]);
        }
    }

    fn search(&self, level: Level, values: &[f64], out: &mut [u32]) {
        if let Some(grid) = &self.grid {
            level.vectorised(
                #[inline(always)]
                || (out.iter_mut().zip(values)).for_each(|(cell, &value)| *cell = grid.cell(value)),
            );
        }
        let (groups, rest) = values.as_chunks::<INTERLEAVED>();
        let (out_groups, out_rest) = out.as_chunks_mut::<INTERLEAVED>();
        for (values, out) in groups.iter().zip(out_groups) {
            let (mut ranks, mut choices) = match &self.grid {
                Some(grid) => (out.map(|cell| grid.first_rank(cell) as usize), grid.choices),
                None => ([0; INTERLEAVED], self.sorted.len() + 1),
            };
            while choices > 1 {
                let half = choices / 2;
                for (rank, &value) in ranks.iter_mut().zip(values) {
                    // SAFETY: `rank + choices <= len + 1` holds throughout, and `half < choices`.
                    let cut = unsafe { *self.sorted.get_unchecked(*rank + half - 1) };
                    *rank = select_unpredictable(cut < value, *rank + half, *rank);
                }
                choices -= half;
            }
            *out = ranks.map(|rank| rank as u32);
        }
        for (&value, rank) in rest.iter().zip(out_rest) {
            *rank = self.rank(value);
        }
    }

    /// Raises the ranks that single precision made too low.
    #[cfg(target_arch = "aarch64")]
    #[cold]
    fn settle_ties(&self, values: &[f64], ranks: &mut [u32]) {
        for (&value, rank) in values.iter().zip(ranks) {
            if (self.sorted.get(*rank as usize)).is_some_and(|&cut| cut < value) {
                *rank = self.rank(value);
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    use super::Cuts;

    /// Vectors that are searched side by side.
    const GROUP: usize = 4;

    /// Searches in single precision. Rounding keeps the order of any two numbers that it keeps
    /// apart, so only a value that ties with a cut needs a second, exact search. Returns how many
    /// values it has done.
    #[target_feature(enable = "avx512f,avx512dq")]
    pub fn ranks(cuts: &Cuts, values: &[f64], out: &mut [u32]) -> usize {
        let size = (cuts.sorted.len() + 1).next_power_of_two();
        let tree = cuts.tree.as_chunks::<16>().0;
        let pair = |pair: usize, nodes| {
            let [low, high] = [tree[2 * pair], tree[2 * pair + 1]];
            _mm512_permutex2var_ps(bytemuck::cast(low), nodes, bytemuck::cast(high))
        };
        let either = |bit, nodes, low, high| {
            _mm512_mask_blend_ps(
                _mm512_test_epi32_mask(nodes, _mm512_set1_epi32(bit)),
                low,
                high,
            )
        };
        let quad = |first, nodes| either(32, nodes, pair(first, nodes), pair(first + 1, nodes));
        let groups = values.as_chunks::<{ 16 * GROUP }>().0;
        for (values, out) in groups.iter().zip(out.as_chunks_mut::<{ 16 * GROUP }>().0) {
            let mut singles = [_mm512_setzero_ps(); GROUP];
            for (singles, values) in singles.iter_mut().zip(values.as_chunks::<16>().0) {
                let [low, high]: [__m512d; 2] = bytemuck::cast(*values);
                let low = _mm512_castps256_ps512(_mm512_cvtpd_ps(low));
                *singles = _mm512_insertf32x8::<1>(low, _mm512_cvtpd_ps(high));
            }
            let one = _mm512_set1_epi32(1);
            let mut nodes = [one; GROUP];
            let mut least_above = [_mm512_set1_ps(f32::INFINITY); GROUP];
            macro_rules! descend {
                (|$node:ident| $cut:expr) => {
                    for vector in 0..GROUP {
                        let $node = nodes[vector];
                        let cut = $cut;
                        let below = _mm512_cmp_ps_mask::<_CMP_LT_OQ>(cut, singles[vector]);
                        let left = _mm512_add_epi32($node, $node);
                        nodes[vector] = _mm512_mask_add_epi32(left, below, left, one);
                        least_above[vector] = _mm512_mask_blend_ps(below, cut, least_above[vector]);
                    }
                };
            }
            for level in 0..size.ilog2() {
                match level {
                    ..=4 => descend!(|node| pair(0, node)),
                    5 => descend!(|node| pair(1, node)),
                    6 => descend!(|node| quad(2, node)),
                    7 => descend!(|node| either(64, node, quad(4, node), quad(6, node))),
                    // SAFETY: a node of this level is below `2 << level`, which is at most `size`.
                    _ => descend!(|node| unsafe {
                        _mm512_i32gather_ps::<4>(node, cuts.tree.as_ptr())
                    }),
                }
            }
            let mut tied = 0u64;
            for (vector, out) in out.as_chunks_mut::<16>().0.iter_mut().enumerate() {
                *out = bytemuck::cast(_mm512_sub_epi32(
                    nodes[vector],
                    _mm512_set1_epi32(size as i32),
                ));
                let ties = _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(least_above[vector], singles[vector]);
                tied |= u64::from(ties) << (16 * vector);
            }
            while tied != 0 {
                let lane = tied.trailing_zeros() as usize;
                out[lane] = cuts.rank(values[lane]);
                tied &= tied - 1;
            }
        }
        groups.len() * 16 * GROUP
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Includes numbers that single precision cannot tell apart, or cannot hold.
    fn number() -> impl Strategy<Value = f64> {
        prop_oneof![
            8 => -4.0..4.0,
            2 => (0..50).prop_map(|step| 1.0 + f64::from(step) * 1e-9),
            1 => prop::sample::select(vec![0.0, 1e-300, 1e300, 2e300, -1e300, f64::INFINITY, f64::NEG_INFINITY]),
        ]
    }

    #[test]
    fn a_grid_keeps_the_ranks_of_values_at_and_beside_the_cuts() {
        for spread in [
            |at| at - 50.0,
            |at| 1e9 + at / 3.0,
            |at: f64| (at / 30.0).exp(),
        ] {
            let cuts = Cuts::new(Vec::from_iter((0..100).map(f64::from).map(spread)));
            assert!(cuts.grid.is_some());
            let near = cuts
                .sorted
                .iter()
                .flat_map(|&cut| [cut.next_down(), cut, cut.next_up()]);
            let far = [f64::NAN, f64::NEG_INFINITY, f64::INFINITY, f64::MAX];
            let (values, mut ranks) = (Vec::from_iter(near.chain(far)), [0; 304]);
            cuts.ranks(Level::Portable, &values, &mut ranks);
            assert!(values.iter().map(|&value| cuts.rank(value)).eq(ranks));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, failure_persistence: None, ..Default::default() })]

        #[test]
        fn ranks_count_the_cuts_below(
            mut sorted in (0..11).prop_flat_map(|bits| prop::collection::vec(number(), 0..1usize << bits)),
            values in prop::collection::vec(prop_oneof![20 => number(), 1 => Just(f64::NAN)], 0..200),
        ) {
            sorted.sort_by(f64::total_cmp);
            let below = |value: &f64| sorted.iter().filter(|&cut| cut < value).count() as u32;
            let expected: Vec<u32> = values.iter().map(below).collect();
            let cuts = Cuts::new(sorted);
            for level in Level::supported() {
                let mut ranks = vec![u32::MAX; values.len()];
                cuts.ranks(level, &values, &mut ranks);
                prop_assert_eq!(&ranks, &expected);
            }
        }
    }
}
