//! SHAP values of one tree for one row, with a point of the integral in each lane.
//!
//! The arithmetic and the order of the sums are those of [`super::kernel`], which explains them.

use bytemuck::{Pod, Zeroable};

use super::kernel::{Cells, points_per_pass};
use crate::Result;
use crate::predict::buffers::AlignedBuffer;
use crate::predict::compiled::path_nodes::PathNodes;
use crate::predict::compiled::quadrature::Point;
use crate::simd::{F64Array, F64x8, InstructionSet, Kernel, Level, Real, dispatch};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct EdgeValues {
    /// On the way down, the product of every `f` on the path. On the way up, the sum over the
    /// leaves below of their value times their product.
    total: F64Array,
    /// The point's weight times the edge's change to `a`, and then also times the total.
    credit: F64Array,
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
    pub fn add_to(mut self, level: Level, points: &[Point], sums: &mut [f64]) {
        let per_pass = points_per_pass(points);
        for points in points.chunks(2 * per_pass) {
            match self.cells.has_pairs {
                true => dispatch(level, Sweep::<true>(&mut self, points)),
                false => dispatch(level, Sweep::<false>(&mut self, points)),
            }
            for first in (0..points.len()).step_by(per_pass) {
                match (first, per_pass) {
                    (0, 3) => self.add_credits::<0, 3>(sums),
                    (0, _) => self.add_credits::<0, 4>(sums),
                    (_, 3) => self.add_credits::<3, 6>(sums),
                    _ => self.add_credits::<4, 8>(sums),
                }
            }
        }
    }

    /// Adds the credits in the lanes from `FIRST` to `END`.
    #[inline(never)]
    fn add_credits<const FIRST: usize, const END: usize>(&self, sums: &mut [f64]) {
        let (values, states, cells) =
            (&*self.values, &self.states[..self.values.len()], self.cells);
        for &edge in self.tree.postorder() {
            let credits = &values[edge as usize].credit.0[FIRST..END];
            let sum = &mut sums[states[edge as usize].cell as usize];
            *sum = credits.iter().fold(*sum, |sum, credit| sum + credit);
        }
        for &pair in self.tree.pairs() {
            let [edge, other] = pair.map(usize::from);
            let factors = values[edge].credit.0[FIRST..END].iter();
            let factors = factors.zip(&self.slopes[other].0[FIRST..END]);
            let cell = cells.of_pair(states[edge].cell as usize, states[other].cell as usize);
            sums[cell] = factors.fold(sums[cell], |sum, (credit, slope)| sum + credit * slope);
        }
    }
}

/// Down the tree and up again, for as many points as there are lanes.
struct Sweep<'s, 'a, const HAS_PAIRS: bool>(&'s mut RowShap<'a>, &'s [Point]);

impl<const HAS_PAIRS: bool> Kernel for Sweep<'_, '_, HAS_PAIRS> {
    type Output = ();

    #[inline(always)]
    fn run<S: InstructionSet>(mut self) {
        self.descend::<S::F64x8>();
        self.ascend::<S::F64x8>();
    }
}

impl<const HAS_PAIRS: bool> Sweep<'_, '_, HAS_PAIRS> {
    #[inline(always)]
    fn descend<V: F64x8>(&mut self) {
        let [mut at, mut weight] = [F64Array::splat(0.5); 2];
        for (lane, point) in self.1.iter().enumerate() {
            (at.0[lane], weight.0[lane]) = (point.at, point.weight);
        }
        let (zero, one) = (V::splat(0.0), V::splat(1.0));
        let (at, weight) = (V::load(&at), V::load(&weight));
        let (rest, a_fails) = (one - at, V::splat(-1.0) / (one - at));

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

            let z_above = V::splat(node.share_above);
            let per_f_above = one / (z_above * rest + at);
            let a_above = (one - z_above) * per_f_above;
            let z_passes = z_above * V::splat(node.shares[taken]);
            let f_passes = z_passes * rest + at;
            let a_passes = (one - z_passes) / f_passes;
            let f_fails = z_above * V::splat(node.shares[taken ^ 1]) * rest;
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
            let own = &mut values.as_chunks_mut::<2>().0[index];
            let both = V::load(&own[0].total) + V::load(&own[1].total);
            for edge in own {
                edge.credit = (V::load(&edge.total) * V::load(&edge.credit)).to_array();
            }
            values[nodes[index].parent as usize].total = both.to_array();
        }
    }
}
