//! Ranks one value among a feature's thresholds, comparing it with eight at a time.

use crate::simd::{F64Array, F64x8, WIDTH};

/// A search tree whose nodes hold the greatest cut below each of their children.
pub struct WideSearch {
    /// Level after level, padded with infinity. Only the last level may be incomplete.
    nodes: Vec<F64Array>,
    levels: u32,
}

impl WideSearch {
    /// The cuts ascend, and none is NaN.
    pub fn new(cuts: &[f64]) -> Self {
        // At least one infinity follows the cuts, so no search runs off a node.
        let levels = cuts.len().max(1).ilog(WIDTH) + 1;
        let mut nodes = Vec::new();
        for level in 0..levels {
            let span = WIDTH.pow(levels - 1 - level);
            let cut = |key: usize| *cuts.get((key + 1) * span - 1).unwrap_or(&f64::INFINITY);
            let node = |node| F64Array(std::array::from_fn(|lane| cut(node * WIDTH + lane)));
            nodes.extend((0..WIDTH.pow(level).min(cuts.len() / WIDTH + 1)).map(node));
        }
        Self { nodes, levels }
    }

    /// How many cuts lie below `value`; none do if it is NaN.
    #[inline(always)]
    pub fn rank<V: F64x8>(&self, value: f64) -> u32 {
        let (value, mut first, mut rank) = (V::splat(value), 0, 0);
        for _ in 0..self.levels {
            let below = V::bits(V::load(&self.nodes[first + rank]).less_than(value));
            rank = rank * WIDTH + u32::from(below).count_ones() as usize;
            first = first * WIDTH + 1;
        }
        rank as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_counts_the_cuts_below() {
        for count in (0..70).chain([511, 512, 513]) {
            let search = WideSearch::new(&Vec::from_iter((0..count).map(f64::from)));
            let rank = |value| search.rank::<F64Array>(value);
            for cut in 0..count {
                assert_eq!(
                    [cut, cut + 1],
                    [0.0, 0.5].map(|past| rank(f64::from(cut) + past))
                );
            }
            assert_eq!([f64::NAN, f64::INFINITY].map(rank), [0, count]);
        }
    }
}
