//! SHAP values of one tree for one row, with a point of the integral in each lane.
//!
//! The arithmetic and the order of the sums are those of [`super::kernel`], which explains them.

use bytemuck::{Pod, Zeroable};

use super::factors::{Factors, sum_by_halves};
use super::kernel::Cells;
use crate::Result;
use crate::predict::buffers::AlignedBuffer;
use crate::predict::compiled::path_nodes::PathNodes;
use crate::predict::compiled::paths::Paths;
use crate::predict::compiled::quadrature::Point;
use crate::simd::{F64Array, F64x8, InstructionSet, Kernel, Level, Real, dispatch};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct EdgeValues {
    /// On the way down, the product of every `f` on the path. On the way up, the sum over the
    /// leaves below of their value times their product.
    total: F64Array,
    /// The point's weight times the edge's change to `a`.
    credit: F64Array,
}

impl EdgeValues {
    /// What each point gives the edge's feature, once the total has come up.
    #[inline(always)]
    fn credits<V: F64x8>(&self) -> V {
        V::load(&self.total) * V::load(&self.credit)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct EdgeState {
    /// All bits are set if the row passes the edge, and those above that have its feature.
    passes: u32,
    cell: u32,
}

#[derive(Default)]
pub struct RowScratch([AlignedBuffer; 3]);

/// The work on one tree. `values`, `states` and, if there are pairs, `slopes` have a place for each
/// edge that the tree names.
pub struct RowShap<'a> {
    tree: &'a PathNodes,
    /// The encoded row.
    bytes: &'a [u8],
    cells: Cells<'a>,
    values: &'a mut [EdgeValues],
    states: &'a mut [EdgeState],
    /// The `a` of each edge's feature.
    slopes: &'a mut [F64Array],
}

impl<'a> RowShap<'a> {
    pub fn new(
        tree: &'a PathNodes,
        bytes: &'a [u8],
        cells: Cells<'a>,
        RowScratch([values, states, slopes]): &'a mut RowScratch,
    ) -> Result<Self> {
        let edges = 2 * tree.nodes().len() + 1;
        Ok(Self {
            tree,
            bytes,
            cells,
            values: values.take(edges)?,
            states: states.take(edges)?,
            slopes: slopes.take(if cells.has_pairs { edges } else { 0 })?,
        })
    }

    /// Adds the tree's values to each cell's sum.
    pub fn add_to(mut self, level: Level, paths: &Paths, sums: &mut [f64]) {
        for points in paths.points.chunks(paths.points_per_pass()) {
            match self.cells.has_pairs {
                true => dispatch(level, Sweep::<true>(&mut self, points, sums)),
                false => dispatch(level, Sweep::<false>(&mut self, points, sums)),
            }
        }
    }
}

/// Down the tree and up again, for the points of one pass, and then into these sums.
struct Sweep<'s, 'a, const HAS_PAIRS: bool>(&'s mut RowShap<'a>, &'s [Point], &'s mut [f64]);

impl<const HAS_PAIRS: bool> Kernel for Sweep<'_, '_, HAS_PAIRS> {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(mut self) {
        self.descend::<S::F64x8>();
        self.ascend::<S::F64x8>();
        self.add_credits::<S::F64x8>();
    }
}

impl<const HAS_PAIRS: bool> Sweep<'_, '_, HAS_PAIRS> {
    #[inline(always)]
    fn descend<V: F64x8>(&mut self) {
        let factors = Factors::<V>::new(self.1);
        let (zero, weight, a_fails) = (V::splat(0.0), factors.weight, factors.a_fails);
        let work = &mut *self.0;
        let (nodes, bytes, cell_of) = (work.tree.nodes(), work.bytes, work.cells.of_feature);
        let (values, states, slopes) = (&mut *work.values, &mut *work.states, &mut *work.slopes);
        values[2 * nodes.len()].total = F64Array::splat(1.0);
        states[2 * nodes.len()].passes = u32::MAX;
        macro_rules! edge {
            ($places:ident[$edge:expr]) => {
                // SAFETY: there is a place for each edge that the tree names.
                *unsafe { $places.get_unchecked_mut($edge as usize) }
            };
        }
        for (index, node) in nodes.iter().enumerate() {
            let taken = usize::from(node.rule.goes_right(bytes[node.rule.column as usize]));
            let (passes, cell) = (
                edge!(states[node.previous]).passes,
                cell_of[node.feature as usize],
            );
            let product = V::load(&edge!(values[node.parent]).total);
            let has_passed = V::mask(passes as u8);

            let (per_f_above, a_above) = factors.above(node.share_above);
            let (f_passes, a_passes) = factors.passes(node.share_above * node.shares[taken]);
            let f_fails = factors.f_fails(node.share_above * node.shares[taken ^ 1]);
            for (side, passes, f, a) in [
                (taken, passes, f_passes, a_passes),
                (taken ^ 1, 0, f_fails, a_fails),
            ] {
                let (value, share) = (V::splat(node.values[side]), V::splat(node.shares[side]));
                let ratio = V::select(has_passed, value * per_f_above * f, value * share);
                edge!(states[2 * index + side]) = EdgeState { passes, cell };
                edge!(values[2 * index + side]) = EdgeValues {
                    total: (product * ratio).to_array(),
                    credit: V::select(has_passed, weight * (a - a_above), zero).to_array(),
                };
                if HAS_PAIRS {
                    slopes[2 * index + side] = V::select(has_passed, a, a_fails).to_array();
                }
            }
        }
    }

    #[inline(always)]
    fn ascend<V: F64x8>(&mut self) {
        let (nodes, values) = (self.0.tree.nodes(), &mut *self.0.values);
        for index in (0..nodes.len()).rev() {
            let [left, right] = &values.as_chunks().0[index];
            let both = V::load(&left.total) + V::load(&right.total);
            values[nodes[index].parent as usize].total = both.to_array();
        }
    }

    #[inline(always)]
    fn add_credits<V: F64x8>(&mut self) {
        let (work, sums) = (&*self.0, &mut *self.2);
        let (values, states) = (&*work.values, &work.states[..work.values.len()]);
        for &edge in work.tree.postorder() {
            let credits = values[edge as usize].credits::<V>();
            sums[states[edge as usize].cell as usize] += sum_by_halves(credits.to_array().0);
        }
        for &pair in work.tree.pairs() {
            let [edge, other] = pair.map(usize::from);
            let credits = values[edge].credits::<V>() * V::load(&work.slopes[other]);
            let cell =
                (work.cells).of_pair(states[edge].cell as usize, states[other].cell as usize);
            sums[cell] += sum_by_halves(credits.to_array().0);
        }
    }
}
