//! Turns the threads' scratch histograms into a leaf's running sums, and its sibling's.

use super::merge_block::BlockCells;
use super::pairs::{PairX8, Pairs};
use super::storage::HistogramPart;
use crate::backend::cpu::layout::Slot;
use crate::simd::{F64x8, InstructionSet, Kernel, WIDTH};
use crate::tree::GradientPair;

/// Merges threads' scratch histograms into one layer of `built`, and subtracts that from `parent`.
pub struct Merge<'a> {
    pub scratches: &'a [&'a [GradientPair]],
    /// The cell at which the scratches start.
    pub first_cell: usize,
    pub slots: &'a [Slot],
    /// The layer's position among those in use.
    pub layer: usize,
    pub total: GradientPair,
    pub built: &'a mut HistogramPart,
    /// It has the same features as `built`.
    pub parent: Option<&'a mut HistogramPart>,
}

impl Kernel for Merge<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(self) {
        // Small leaves have one scratch histogram, and for them merging is much of the work.
        match *self.scratches {
            [only] => self.merge::<S::F64x8>(only, &[]),
            [first, ref others @ ..] => self.merge::<S::F64x8>(first, others),
            [] => {}
        }
    }
}

impl Merge<'_> {
    #[inline(always)]
    fn merge<V: F64x8>(mut self, scratch: &[GradientPair], others: &[&[GradientPair]]) {
        let total = Pairs::<V>::splat(self.total);
        for index in 0..self.built.num_blocks() {
            let (block, vectors) = self.built.block_vectors(index);
            let parent = (self.parent.as_mut()).map(|parent| parent.block_vectors(index).1);
            let cells = BlockCells {
                block,
                own: scratch,
                others,
                first_cell: self.first_cell,
            };
            cells.merge::<V>(total, vectors, parent);
        }
        for index in 0..self.built.num_singles() {
            let (feature, vectors) = self.built.vectors_of(index, self.layer);
            let slot = &self.slots[feature as usize];
            let first = slot.first_cell - self.first_cell;
            let cells = Cells {
                own: &scratch[first..],
                others,
                first,
            };
            let mut parent = (self.parent.as_mut()).map(|p| p.vectors_of(index, self.layer).1);
            let (end, gap, omitted) = (slot.end(), slot.gap(), slot.omitted_present_bin());
            if omitted.is_none()
                && gap.is_none()
                && let Some(parent) = &mut parent
            {
                let parent = &mut parent[..vectors.len()];
                cells.running_sums::<V>(
                    end,
                    vectors,
                    #[inline(always)]
                    |index, sums| parent[index].subtract(sums),
                );
                continue;
            }
            let mut counted = cells.running_sums::<V>(
                end,
                vectors,
                #[inline(always)]
                |_, _| (),
            );
            // Running sums leave out the missing bin, and the omitted bin is what remains of the
            // total.
            if let Some(bin) = gap {
                let negated = Pairs::<V>::splat(GradientPair::ZERO - cells.get(bin));
                add_from(bin, negated, vectors);
            } else if end < slot.num_bins {
                counted = counted + Pairs::splat(cells.get(end));
            }
            if let Some(bin) = omitted {
                add_from(bin, total - counted, vectors);
            }
            for (parent, built) in parent.unwrap_or_default().iter_mut().zip(vectors) {
                parent.subtract(built.load::<V>());
            }
        }
    }
}

/// One feature's cells in each scratch.
struct Cells<'a> {
    own: &'a [GradientPair],
    others: &'a [&'a [GradientPair]],
    /// Where they start in the others.
    first: usize,
}

impl Cells<'_> {
    #[inline(always)]
    fn get(&self, bin: u32) -> GradientPair {
        let cell = self.first + bin as usize;
        let others = self.others.iter().map(|other| other[cell]);
        others.fold(self.own[bin as usize], |sum, cell| sum + cell)
    }

    /// The sums at one vector's bins, given its own cells.
    #[inline(always)]
    fn at<V: F64x8>(&self, vector: usize, own: &[GradientPair; WIDTH]) -> Pairs<V> {
        let mut sums = Pairs::of(V::unzip(own));
        for other in self.others {
            sums = sums + Pairs::of(V::unzip(&other[self.first..].as_chunks().0[vector]));
        }
        sums
    }

    /// Fills `vectors` from the bins below `end`, which lies in the last vector or just past it.
    /// Shows each vector's sums to `visit`, and returns the last sums in every lane.
    #[inline(always)]
    fn running_sums<V: F64x8>(
        &self,
        end: u32,
        vectors: &mut [PairX8],
        mut visit: impl FnMut(usize, Pairs<V>),
    ) -> Pairs<V> {
        let mut before = Pairs::<V>::splat(GradientPair::ZERO);
        let (chunks, last) = (&self.own.as_chunks().0[..vectors.len()], vectors.len() - 1);
        macro_rules! advance {
            ($index:expr, $bins:expr) => {
                let bins: Pairs<V> = $bins;
                let within = Pairs::new(bins.gradient.running_sums(), bins.hessian.running_sums());
                let sums = before + within;
                vectors[$index].store(sums);
                visit($index, sums);
                before = before + Pairs::new(within.gradient.last(), within.hessian.last());
            };
        }
        for (index, chunk) in chunks[..last].iter().enumerate() {
            advance!(index, self.at::<V>(index, chunk));
        }
        let is_own = V::lane_indices().less_than(V::splat((end - (last * WIDTH) as u32).into()));
        advance!(last, self.at::<V>(last, &chunks[last]).masked(is_own));
        before
    }
}

/// Adds `pairs`, which is the same in every lane, to the running sums from `bin` on.
#[inline(always)]
fn add_from<V: F64x8>(bin: u32, pairs: Pairs<V>, vectors: &mut [PairX8]) {
    let reached = V::splat((bin % WIDTH as u32).into()).less_or_equal(V::lane_indices());
    let mut added = pairs.masked(reached);
    for vector in &mut vectors[bin as usize / WIDTH..] {
        vector.store(vector.load() + added);
        added = pairs;
    }
}
