//! Merging eight features at once.

use std::ops::Range;

use super::{Pair, splat};
use crate::backend::bunch::{Bunch, places};
use crate::backend::histogram::Step;
use crate::backend::sums::Cell;
use crate::simd::{F64x8, WIDTH};

/// A bunch's cells in each scratch.
pub struct BunchCells<'a> {
    pub bunch: &'a Bunch,
    pub own: &'a [Cell],
    pub others: &'a [&'a [Cell]],
    /// The cell at which the scratches start.
    pub first_cell: usize,
}

impl BunchCells<'_> {
    #[inline(always)]
    pub fn merge<V: F64x8>(
        &self,
        total: Pair<V>,
        steps: &mut [Step],
        mut parent: Option<&mut [Step]>,
    ) {
        let (bunch, zero) = (self.bunch, V::splat(0.0));
        if let Some(parent) = parent.as_deref_mut().filter(|_| !bunch.omits) {
            self.running_sums::<V, true>(steps, parent);
            return;
        }
        let counted = self.running_sums::<V, false>(steps, &mut []);
        if !bunch.omits {
            return;
        }
        let mut rest = (total.0 - counted.0, total.1 - counted.1);
        if bunch.with_missing != 0 {
            let mut missing = Step::default();
            for place in places(bunch.with_missing) {
                let cell = bunch.first_cells[place] - self.first_cell + bunch.ends[place] as usize;
                let others = self.others.iter().map(|other| other[cell]);
                missing.set(place, others.fold(self.own[cell], |sum, cell| sum + cell));
            }
            rest = (
                rest.0 - V::load(&missing.gradients),
                rest.1 - V::load(&missing.hessians),
            );
        }
        let (omitted, mut bin) = (V::load(&bunch.omitted), zero);
        for (index, step) in steps.iter_mut().enumerate() {
            let reached = omitted.less_or_equal(bin);
            let sums = (
                V::load(&step.gradients) + V::select(reached, rest.0, zero),
                V::load(&step.hessians) + V::select(reached, rest.1, zero),
            );
            (step.gradients, step.hessians) = (sums.0.to_array(), sums.1.to_array());
            if let Some(parent) = &mut parent {
                parent[index].subtract(sums);
            }
            bin = bin + V::splat(1.0);
        }
    }

    /// Each feature's cells for `bins`. Places from `live` on have no such bins, and repeat the first.
    #[inline(always)]
    fn runs<'a>(
        &self,
        scratch: &'a [Cell],
        live: usize,
        bins: &Range<usize>,
    ) -> [&'a [Cell]; WIDTH] {
        let mut runs = [&scratch[..0]; WIDTH];
        for (place, run) in runs.iter_mut().enumerate() {
            let first = self.bunch.first_cells[if place < live { place } else { 0 }];
            *run = &scratch[first - self.first_cell + bins.start..][..bins.len()];
        }
        runs
    }

    /// Fills `steps`, takes them off `parent` if asked, and returns the last sums.
    #[inline(always)]
    fn running_sums<V: F64x8, const SUBTRACT: bool>(
        &self,
        steps: &mut [Step],
        parent: &mut [Step],
    ) -> Pair<V> {
        let (mut sums, mut start) = (splat::<V>(Cell::default()), 0);
        let mut live = WIDTH;
        // Each stretch of bins is one in which no feature ends.
        while start < steps.len() {
            while self.bunch.ends[live - 1] as usize <= start {
                live -= 1;
            }
            let bins = start..self.bunch.ends[live - 1] as usize;
            let (len, is_live) = (bins.len(), V::mask(u8::MAX >> (WIDTH - live)));
            let steps = &mut steps[start..][..len];
            let parent = if SUBTRACT {
                &mut parent[start..][..len]
            } else {
                &mut []
            };
            // The steps hold the other scratches' cells until the running sums replace them.
            for (count, other) in self.others.iter().enumerate() {
                let runs = self.runs(other, live, &bins);
                for (bin, step) in steps.iter_mut().enumerate() {
                    let mut cells = at::<V>(&runs, bin);
                    if count > 0 {
                        cells = plus(cells, step);
                    }
                    (step.gradients, step.hessians) = (cells.0.to_array(), cells.1.to_array());
                }
            }
            let runs = self.runs(self.own, live, &bins);
            for bin in 0..len {
                let (mut cells, step) = (at::<V>(&runs, bin), &mut steps[bin]);
                if !self.others.is_empty() {
                    cells = plus(cells, step);
                }
                sums = (
                    V::select(is_live, sums.0 + cells.0, sums.0),
                    V::select(is_live, sums.1 + cells.1, sums.1),
                );
                (step.gradients, step.hessians) = (sums.0.to_array(), sums.1.to_array());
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
fn at<V: F64x8>([a, b, c, d, e, f, g, h]: &[&[Cell]; WIDTH], bin: usize) -> Pair<V> {
    V::gather([
        &a[bin], &b[bin], &c[bin], &d[bin], &e[bin], &f[bin], &g[bin], &h[bin],
    ])
}

#[inline(always)]
fn plus<V: F64x8>(sums: Pair<V>, step: &Step) -> Pair<V> {
    (
        sums.0 + V::load(&step.gradients),
        sums.1 + V::load(&step.hessians),
    )
}
