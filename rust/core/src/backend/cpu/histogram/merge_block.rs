//! The merge for a [`FeatureBlock`]: eight features at once.

use std::ops::Range;

use super::feature_block::FeatureBlock;
use super::pairs::{PairX8, Pairs};
use crate::backend::set_bits;
use crate::simd::{F64x8, WIDTH};
use crate::tree::GradientPair;

/// A block's cells in each scratch.
pub struct BlockCells<'a> {
    pub block: &'a FeatureBlock,
    pub own: &'a [GradientPair],
    pub others: &'a [&'a [GradientPair]],
    /// The cell at which the scratches start.
    pub first_cell: usize,
}

impl BlockCells<'_> {
    #[inline(always)]
    pub fn merge<V: F64x8>(
        &self,
        total: Pairs<V>,
        vectors: &mut [PairX8],
        mut parent: Option<&mut [PairX8]>,
    ) {
        let (block, zero) = (self.block, V::splat(0.0));
        if let Some(parent) = parent.as_deref_mut().filter(|_| !block.omits) {
            self.running_sums::<V, true>(vectors, parent);
            return;
        }
        let counted = self.running_sums::<V, false>(vectors, &mut []);
        if !block.omits {
            return;
        }
        // Each feature's omitted bin is what remains of the total.
        let mut rest = total - counted;
        if block.with_missing != 0 {
            let mut missing = PairX8::default();
            for lane in set_bits(block.with_missing) {
                let cell = block.first_cells[lane] - self.first_cell + block.ends[lane] as usize;
                let others = self.others.iter().map(|other| other[cell]);
                missing.set(lane, others.fold(self.own[cell], |sum, cell| sum + cell));
            }
            rest = rest - missing.load();
        }
        let (omitted, mut bin) = (V::load(&block.omitted), zero);
        for (index, vector) in vectors.iter_mut().enumerate() {
            let sums = vector.load() + rest.masked(omitted.less_or_equal(bin));
            vector.store(sums);
            if let Some(parent) = &mut parent {
                parent[index].subtract(sums);
            }
            bin = bin + V::splat(1.0);
        }
    }

    /// Each feature's cells for `bins`. Lanes from `live` on have no such bins, and repeat the
    /// first.
    #[inline(always)]
    fn runs<'a>(
        &self,
        scratch: &'a [GradientPair],
        live: usize,
        bins: &Range<usize>,
    ) -> [&'a [GradientPair]; WIDTH] {
        let mut runs = [&scratch[..0]; WIDTH];
        for (lane, run) in runs.iter_mut().enumerate() {
            let first = self.block.first_cells[if lane < live { lane } else { 0 }];
            *run = &scratch[first - self.first_cell + bins.start..][..bins.len()];
        }
        runs
    }

    /// Fills `vectors`, subtracts them from `parent` if asked, and returns the last sums.
    #[inline(always)]
    fn running_sums<V: F64x8, const SUBTRACT: bool>(
        &self,
        vectors: &mut [PairX8],
        parent: &mut [PairX8],
    ) -> Pairs<V> {
        let (mut sums, mut start) = (Pairs::<V>::splat(GradientPair::ZERO), 0);
        let mut live = WIDTH;
        // Each turn takes the bins up to where the next feature ends.
        while start < vectors.len() {
            while self.block.ends[live - 1] as usize <= start {
                live -= 1;
            }
            let bins = start..self.block.ends[live - 1] as usize;
            let (len, is_live) = (bins.len(), V::mask(u8::MAX >> (WIDTH - live)));
            let vectors = &mut vectors[start..][..len];
            let parent = &mut parent[if SUBTRACT { bins.clone() } else { 0..0 }];
            // The vectors hold the other scratches' cells until the running sums replace them.
            for (count, other) in self.others.iter().enumerate() {
                let runs = self.runs(other, live, &bins);
                for (bin, vector) in vectors.iter_mut().enumerate() {
                    let mut cells = at::<V>(&runs, bin);
                    if count > 0 {
                        cells = cells + vector.load();
                    }
                    vector.store(cells);
                }
            }
            let runs = self.runs(self.own, live, &bins);
            for bin in 0..len {
                let (mut cells, vector) = (at::<V>(&runs, bin), &mut vectors[bin]);
                if !self.others.is_empty() {
                    cells = cells + vector.load();
                }
                sums = Pairs::select(is_live, sums + cells, sums);
                vector.store(sums);
                if SUBTRACT {
                    parent[bin].subtract(sums);
                }
            }
            start = bins.end;
        }
        sums
    }
}

#[inline(always)]
fn at<V: F64x8>([a, b, c, d, e, f, g, h]: &[&[GradientPair]; WIDTH], bin: usize) -> Pairs<V> {
    Pairs::of(V::gather([
        &a[bin], &b[bin], &c[bin], &d[bin], &e[bin], &f[bin], &g[bin], &h[bin],
    ]))
}
