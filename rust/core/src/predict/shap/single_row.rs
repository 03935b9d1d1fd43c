//! SHAP values of one tree for one row, with a point of the integral in each lane.
//!
//! The arithmetic and the order of the sums are those of [`super::kernel`], which explains them.

use bytemuck::{Pod, Zeroable};

use super::kernel::points_per_pass;
use crate::Result;
use crate::predict::buffers::AlignedBuffer;
use crate::predict::compiled::path_nodes::{PathNode, PathNodes};
use crate::predict::compiled::quadrature::Point;
use crate::simd::{F64Array, F64x8, InstructionSet, Kernel, Real};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct EdgeValues {
    /// On the way down, the product of every `f` on the path. On the way up, the sum over the
    /// leaves below of their value times their product.
    total: F64Array,
    /// The point's weight times the edge's change to `a`, and then also times the total.
    credit: F64Array,
}

/// Adds one tree's values to `sums`.
pub struct RowShap<'a> {
    pub tree: &'a PathNodes,
    pub points: &'a [Point],
    /// The encoded row.
    pub bytes: &'a [u8],
    /// Each feature's place in `sums`.
    pub cell_of_feature: &'a [u32],
    pub sums: &'a mut [f64],
    pub scratch: &'a mut [AlignedBuffer; 2],
}

impl Kernel for RowShap<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: InstructionSet>(self) -> Result<()> {
        let (nodes, [edges, passed]) = (&self.tree.nodes[..], self.scratch);
        let edges = edges.take::<EdgeValues>(2 * nodes.len() + 1)?;
        let passed = passed.take::<u8>(edges.len())?;
        let per_pass = points_per_pass(self.points);
        for points in self.points.chunks(2 * per_pass) {
            descend::<S::F64x8>(nodes, points, self.bytes, edges, passed);
            ascend::<S::F64x8>(nodes, edges);
            for first in (0..points.len()).step_by(per_pass) {
                let (order, cells) = (&self.tree.postorder[..], self.cell_of_feature);
                match per_pass {
                    3 => add_credits::<3>(order, edges, first, cells, self.sums),
                    _ => add_credits::<4>(order, edges, first, cells, self.sums),
                }
            }
        }
        Ok(())
    }
}

/// `passed` gets all bits set for each edge that the row passes, along with those above that have
/// its feature.
#[inline(always)]
fn descend<V: F64x8>(
    nodes: &[PathNode],
    points: &[Point],
    bytes: &[u8],
    edges: &mut [EdgeValues],
    passed: &mut [u8],
) {
    let [mut at, mut weight] = [F64Array::splat(0.5); 2];
    for (lane, point) in points.iter().enumerate() {
        (at.0[lane], weight.0[lane]) = (point.at, point.weight);
    }
    let (zero, one) = (V::splat(0.0), V::splat(1.0));
    let (at, weight) = (V::load(&at), V::load(&weight));
    let (rest, a_fails) = (one - at, V::splat(-1.0) / (one - at));
    edges[2 * nodes.len()].total = F64Array::splat(1.0);
    passed[2 * nodes.len()] = u8::MAX;

    for (index, node) in nodes.iter().enumerate() {
        let taken = usize::from(node.rule.goes_right(bytes[node.rule.column as usize]));
        let has_passed = passed[node.previous as usize];
        let is_right = (taken as u8).wrapping_neg();
        passed[2 * index..][..2].copy_from_slice(&[has_passed & !is_right, has_passed & is_right]);

        let (product, has_passed) = (
            V::load(&edges[node.parent as usize].total),
            V::mask(has_passed),
        );
        let z_above = V::splat(node.share_above);
        let per_f_above = one / (z_above * rest + at);
        let a_above = (one - z_above) * per_f_above;
        let z_passes = z_above * V::splat(node.shares[taken]);
        let f_passes = z_passes * rest + at;
        let f_fails = z_above * V::splat(node.shares[1 - taken]) * rest;
        let own = &mut edges[2 * index..][..2];
        macro_rules! set {
            ($side:expr, $f:expr, $a:expr) => {
                let (value, share) = (V::splat(node.values[$side]), V::splat(node.shares[$side]));
                let ratio = V::select(has_passed, value * per_f_above * $f, value * share);
                own[$side] = EdgeValues {
                    total: (product * ratio).to_array(),
                    credit: V::select(has_passed, weight * ($a - a_above), zero).to_array(),
                };
            };
        }
        set!(taken, f_passes, (one - z_passes) / f_passes);
        set!(1 - taken, f_fails, a_fails);
    }
}

#[inline(always)]
fn ascend<V: F64x8>(nodes: &[PathNode], edges: &mut [EdgeValues]) {
    for (index, node) in nodes.iter().enumerate().rev() {
        let own = &mut edges[2 * index..][..2];
        let both = V::load(&own[0].total) + V::load(&own[1].total);
        for edge in own {
            edge.credit = (V::load(&edge.total) * V::load(&edge.credit)).to_array();
        }
        edges[node.parent as usize].total = both.to_array();
    }
}

/// Adds the credits of the `P` points from `first` on.
#[inline(always)]
fn add_credits<const P: usize>(
    postorder: &[(u32, u32)],
    edges: &[EdgeValues],
    first: usize,
    cell_of_feature: &[u32],
    sums: &mut [f64],
) {
    for &(edge, feature) in postorder {
        let sum = &mut sums[cell_of_feature[feature as usize] as usize];
        let credits = &edges[edge as usize].credit.0[first..first + P];
        *sum = credits.iter().fold(*sum, |sum, credit| sum + credit);
    }
}
