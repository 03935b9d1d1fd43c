//! From the cells that threads have summed to a leaf's running sums, and its sibling's.

mod bunched;

use bunched::BunchCells;

use super::histogram::{HistogramPart, Step};
use super::layout::Slot;
use super::sums::Cell;
use crate::simd::{F64x8, InstructionSet, Kernel, WIDTH};

/// Merges threads' scratch histograms into one layer of `built`, and takes it off `parent`.
pub struct Merge<'a> {
    pub scratches: &'a [&'a [Cell]],
    /// The cell at which the scratches start.
    pub first_cell: usize,
    pub slots: &'a [Slot],
    /// The layer's position among those in use.
    pub layer: usize,
    pub total: Cell,
    pub built: &'a mut HistogramPart,
    /// It has the same features as `built`.
    pub parent: Option<&'a mut HistogramPart>,
}

impl Kernel for Merge<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(self) {
        // One scratch is the rule for small leaves, where merging is much of the work.
        match *self.scratches {
            [only] => self.merge::<S::F64x8>(only, &[]),
            [first, ref others @ ..] => self.merge::<S::F64x8>(first, others),
            [] => {}
        }
    }
}

/// Gradients and hessians at eight bins.
type Pair<V> = (V, V);

impl Merge<'_> {
    #[inline(always)]
    fn merge<V: F64x8>(mut self, scratch: &[Cell], others: &[&[Cell]]) {
        let total = splat::<V>(self.total);
        for index in 0..self.built.num_bunches() {
            let (bunch, steps) = self.built.bunch_steps(index);
            let parent = (self.parent.as_mut()).map(|parent| parent.bunch_steps(index).1);
            let cells = BunchCells {
                bunch,
                own: scratch,
                others,
                first_cell: self.first_cell,
            };
            cells.merge::<V>(total, steps, parent);
        }
        for index in 0..self.built.num_singles() {
            let (feature, steps) = self.built.steps_of(index, self.layer);
            let slot = &self.slots[feature as usize];
            let first = slot.first_cell - self.first_cell;
            let cells = Cells {
                own: &scratch[first..],
                others,
                first,
            };
            let mut parent = match &mut self.parent {
                Some(parent) => Some(parent.steps_of(index, self.layer).1),
                None => None,
            };
            let (end, gap, omitted) = (slot.end(), slot.gap(), slot.omitted_present_bin());
            if omitted.is_none()
                && gap.is_none()
                && let Some(parent) = &mut parent
            {
                let parent = &mut parent[..steps.len()];
                cells.running_sums::<V>(
                    end,
                    steps,
                    #[inline(always)]
                    |index, sums| parent[index].subtract(sums),
                );
                continue;
            }
            let mut counted = cells.running_sums::<V>(
                end,
                steps,
                #[inline(always)]
                |_, _| (),
            );
            if let Some(bin) = gap {
                add_from(bin, splat::<V>(Cell::default() - cells.get(bin)), steps);
            } else if end < slot.num_bins {
                let missing = splat::<V>(cells.get(end));
                counted = (counted.0 + missing.0, counted.1 + missing.1);
            }
            if let Some(bin) = omitted {
                add_from(bin, (total.0 - counted.0, total.1 - counted.1), steps);
            }
            if let Some(parent) = parent {
                subtract::<V>(parent, steps);
            }
        }
    }
}

#[inline(always)]
fn splat<V: F64x8>(cell: Cell) -> Pair<V> {
    (V::splat(cell.gradient), V::splat(cell.hessian))
}

/// One feature's cells in each scratch.
struct Cells<'a> {
    own: &'a [Cell],
    others: &'a [&'a [Cell]],
    /// Where they start in the others.
    first: usize,
}

impl Cells<'_> {
    #[inline(always)]
    fn get(&self, bin: u32) -> Cell {
        let others = self
            .others
            .iter()
            .map(|other| other[self.first + bin as usize]);
        others.fold(self.own[bin as usize], |sum, cell| sum + cell)
    }

    /// The sums at one step's bins, given its own cells.
    #[inline(always)]
    fn at<V: F64x8>(&self, step: usize, own: &[Cell; WIDTH]) -> Pair<V> {
        let mut sums = V::unzip(own);
        for other in self.others {
            let more = V::unzip(&other[self.first..].as_chunks().0[step]);
            sums = (sums.0 + more.0, sums.1 + more.1);
        }
        sums
    }

    /// Fills `steps` from the bins below `end`, which lies in the last step or just past it. Shows
    /// each step's sums to `visit`, and returns the last sums in every place.
    #[inline(always)]
    fn running_sums<V: F64x8>(
        &self,
        end: u32,
        steps: &mut [Step],
        mut visit: impl FnMut(usize, Pair<V>),
    ) -> Pair<V> {
        let zero = V::splat(0.0);
        let mut before = (zero, zero);
        let (blocks, last) = (&self.own.as_chunks().0[..steps.len()], steps.len() - 1);
        macro_rules! advance {
            ($index:expr, $bins:expr) => {
                let bins: Pair<V> = $bins;
                let within = (bins.0.running_sums(), bins.1.running_sums());
                let sums = (before.0 + within.0, before.1 + within.1);
                (steps[$index].gradients, steps[$index].hessians) =
                    (sums.0.to_array(), sums.1.to_array());
                visit($index, sums);
                before = (before.0 + within.0.last(), before.1 + within.1.last());
            };
        }
        for (index, block) in blocks[..last].iter().enumerate() {
            advance!(index, self.at::<V>(index, block));
        }
        let is_own = V::lane_indices().less_than(V::splat((end - (last * WIDTH) as u32).into()));
        let (gradients, hessians) = self.at::<V>(last, &blocks[last]);
        advance!(
            last,
            (
                V::select(is_own, gradients, zero),
                V::select(is_own, hessians, zero)
            )
        );
        before
    }
}

#[inline(always)]
pub fn subtract<V: F64x8>(whole: &mut [Step], part: &[Step]) {
    for (whole, part) in whole.iter_mut().zip(part) {
        whole.subtract((V::load(&part.gradients), V::load(&part.hessians)));
    }
}

/// Adds a gradient and a hessian to the running sums from `bin` on.
#[inline(always)]
fn add_from<V: F64x8>(bin: u32, (gradient, hessian): Pair<V>, steps: &mut [Step]) {
    let reached = V::splat((bin % WIDTH as u32).into()).less_or_equal(V::lane_indices());
    let zero = V::splat(0.0);
    let mut added = (
        V::select(reached, gradient, zero),
        V::select(reached, hessian, zero),
    );
    for step in &mut steps[bin as usize / WIDTH..] {
        step.gradients = (V::load(&step.gradients) + added.0).to_array();
        step.hessians = (V::load(&step.hessians) + added.1).to_array();
        added = (gradient, hessian);
    }
}
