//! SHAP values of one tree for many rows, one in each lane.
//!
//! For a leaf of value `v`, let `z` be the share of training data that passes the splits on one
//! of its path's features, and `o` be 1 if the row passes them and 0 if not. With
//! `f(t) = z (1 - t) + o t` for each feature, the leaf gives feature `i` the Shapley value
//!
//! ```text
//! integral over [0, 1] of  v * (product of all f) * a_i,    where a = (o - z) / f,
//! ```
//!
//! and a pair its interaction value by the same integral with `a_i a_j / 2`. The integrand is a
//! polynomial, so a few points give it exactly. One pass down the tree builds the products, and
//! the way back sums them over each subtree. An edge then credits its feature with that sum times
//! the change that the edge makes to `a`, and those changes add up to the `a` of every leaf.

use super::paths::{Edge, Paths};
use super::quadrature::Point;
use crate::lanes::{Kernel, Lanes};
use crate::predict::block::{Aligned, LANE_ROWS};
use crate::{Result, memory};

/// The most rows at once. Their values along a path then fit the first-level cache.
pub const MAX_ROWS: usize = 128;
/// Rows are padded to a multiple of this, the widest vector of reals.
pub const ROW_STEP: usize = 8;
/// The most points in one pass over a tree, which bounds the memory that a deep one needs.
const MAX_POINTS: usize = 16;

/// The state of a row that passes an edge and all above it with the same feature. It is 1 if the
/// row fails only this edge, and 0 if it has failed an earlier one. Tables are indexed by state.
const PASSES: u8 = 2;
type Table = [f64; 4];

/// An edge of the current path.
#[derive(Clone)]
#[repr(align(64))]
struct Frame {
    states: [u8; MAX_ROWS],
    /// For each point, its weight times the edge's change to `a`.
    credits: [Table; MAX_POINTS],
    edge: usize,
}

/// Where each value of one output is summed: `sums[cell * width + row]`.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    /// The cell of each feature that the trees use.
    pub of_feature: &'a [u32],
    pub num_features: usize,
    pub has_pairs: bool,
}

impl Cells<'_> {
    pub fn count(self) -> usize {
        match self.has_pairs {
            true => self.num_features * (self.num_features + 1) / 2,
            false => self.num_features,
        }
    }

    /// The cell that holds twice the interaction value of two different features' cells.
    #[inline(always)]
    pub fn of_pair(self, a: usize, b: usize) -> usize {
        self.num_features + a.max(b) * (a.max(b) - 1) / 2 + a.min(b)
    }
}

#[derive(Default)]
pub struct Scratch {
    frames: Vec<Frame>,
    latest: Vec<u32>,
    reals: Aligned,
}

/// The reals of scratch space that a tree needs for each row.
pub fn reals_per_row(paths: &Paths, has_pairs: bool) -> usize {
    (paths.depth + 1) * paths.points.len().min(MAX_POINTS) * (2 + usize::from(has_pairs))
}

/// Adds one tree's values to `sums`.
pub struct Explaining<'a> {
    pub paths: &'a Paths,
    /// The encoded rows: `bytes[column * height + row]`.
    pub bytes: &'a [u8],
    pub height: usize,
    /// The rows, padded to a multiple of [`ROW_STEP`].
    pub width: usize,
    pub cells: Cells<'a>,
    pub sums: &'a mut [f64],
    pub scratch: &'a mut Scratch,
}

impl Kernel for Explaining<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> Result<()> {
        let Self { paths, scratch, .. } = self;
        if scratch.frames.len() <= paths.depth {
            let root = Frame {
                states: [PASSES; MAX_ROWS],
                credits: [[0.0; 4]; MAX_POINTS],
                edge: 0,
            };
            scratch.frames = memory::filled(root, paths.depth + 1)?;
            scratch.latest = memory::zeroed(paths.depth)?;
        }
        let reals = scratch
            .reals
            .take(reals_per_row(paths, self.cells.has_pairs) * self.width)?;
        for points in paths.points.chunks(MAX_POINTS) {
            let size = points.len() * self.width;
            let (products, rest) = reals.split_at_mut((paths.depth + 1) * size);
            let (totals, slopes) = rest.split_at_mut((paths.depth + 1) * size);
            products[..size].fill(1.0);
            let mut pass = Pass {
                lanes,
                edges: &paths.edges,
                points,
                width: self.width,
                cells: self.cells,
                sums: self.sums,
                frames: &mut scratch.frames,
                latest: &mut scratch.latest,
                products,
                totals,
                slopes,
            };
            for (index, edge) in paths.edges.iter().enumerate() {
                pass.enter(
                    index,
                    &self.bytes[edge.rule.column as usize * self.height..][..self.height],
                );
                let next_depth = paths.edges.get(index + 1).map_or(1, |next| next.depth);
                for depth in (next_depth..edge.depth + 1).rev() {
                    pass.leave(depth as usize);
                }
            }
        }
        Ok(())
    }
}

/// One pass over a tree, for some of its points. The stacks of reals are indexed by depth, then
/// by vector of rows, then by point.
struct Pass<'a, L> {
    lanes: L,
    edges: &'a [Edge],
    points: &'a [Point],
    width: usize,
    cells: Cells<'a>,
    sums: &'a mut [f64],
    frames: &'a mut [Frame],
    /// For each distinct feature on the path, the depth of its last edge.
    latest: &'a mut [u32],
    /// The product of every `f` on the path.
    products: &'a mut [f64],
    /// The sum over the leaves below of their value times their product.
    totals: &'a mut [f64],
    /// The `a` of each edge's feature. Only pairs need it.
    slopes: &'a mut [f64],
}

impl<L: Lanes> Pass<'_, L> {
    #[inline(always)]
    fn enter(&mut self, index: usize, column: &[u8]) {
        let (lanes, edge) = (self.lanes, &self.edges[index]);
        let depth = edge.depth as usize;
        let (above, frame) = self.frames.split_at_mut(depth);
        let (before, frame) = (&above[edge.previous as usize], &mut frame[0]);
        frame.edge = index;
        let (rule, is_right) = (edge.rule, edge.is_right);
        let states = frame.states.as_chunks_mut::<LANE_ROWS>().0.iter_mut();
        let inputs = before
            .states
            .as_chunks::<LANE_ROWS>()
            .0
            .iter()
            .zip(column.as_chunks::<LANE_ROWS>().0);
        for (states, (&before, &bytes)) in states.zip(inputs) {
            for row in 0..LANE_ROWS {
                let follows = rule.goes_right(bytes[row]) == is_right;
                states[row] = if follows {
                    before[row] & PASSES
                } else {
                    before[row] / PASSES
                };
            }
        }

        let (mut ratios, mut slopes) = ([[0.0; 4]; MAX_POINTS], [[0.0; 4]; MAX_POINTS]);
        let (z_above, z) = (edge.share_above, edge.share_above * edge.share);
        for (point, &Point { at, weight }) in self.points.iter().enumerate().take(MAX_POINTS) {
            let rest = 1.0 - at;
            let f = z * rest + at;
            let per_f_above = 1.0 / (z_above * rest + at);
            let (a_above, a_fails, a_passes) =
                ((1.0 - z_above) * per_f_above, -1.0 / rest, (1.0 - z) / f);
            let scale = edge.value * per_f_above;
            ratios[point] = [edge.value * edge.share, scale * z * rest, scale * f, 0.0];
            frame.credits[point] = [
                0.0,
                weight * (a_fails - a_above),
                weight * (a_passes - a_above),
                0.0,
            ];
            slopes[point] = [a_fails, a_fails, a_passes, 0.0];
        }

        let (count, size) = (self.points.len(), self.points.len() * self.width);
        let (from, below) = self.products[(depth - 1) * size..].split_at_mut(size);
        let to = if edge.is_leaf {
            &mut self.totals[depth * size..]
        } else {
            below
        };
        for vector in 0..self.width / L::REALS {
            let picks = lanes.load_picks(&frame.states[vector * L::REALS..]);
            let own = vector * count * L::REALS..(vector + 1) * count * L::REALS;
            let (from, to) = (
                from[own.clone()].chunks_exact(L::REALS),
                to[own.clone()].chunks_exact_mut(L::REALS),
            );
            for ((from, to), ratio) in from.zip(to).zip(&ratios) {
                lanes.store_reals(
                    lanes.multiply(lanes.load_reals(from), lanes.pick(picks, ratio)),
                    to,
                );
            }
            if self.cells.has_pairs && !edge.is_leaf {
                for (to, slope) in self.slopes[depth * size..][own]
                    .chunks_exact_mut(L::REALS)
                    .zip(&slopes)
                {
                    lanes.store_reals(lanes.pick(picks, slope), to);
                }
            }
        }
        self.latest[edge.position as usize] = edge.depth;
    }

    #[inline(always)]
    fn leave(&mut self, depth: usize) {
        let edge = &self.edges[self.frames[depth].edge];
        match (edge.is_right, self.cells.has_pairs) {
            (false, false) => self.credit::<false, false>(edge),
            (true, false) => self.credit::<true, false>(edge),
            (false, true) => self.credit::<false, true>(edge),
            (true, true) => self.credit::<true, true>(edge),
        }
        if self.cells.has_pairs {
            for position in (0..edge.distinct).filter(|&position| position != edge.position) {
                self.credit_pair(edge, self.latest[position as usize] as usize);
            }
        }
        self.latest[edge.position as usize] = edge.previous;
    }

    /// Credits the edge's feature, and passes its totals up; the left child's come first. With
    /// `KEEP`, each point's credit replaces its total.
    #[inline(always)]
    fn credit<const IS_RIGHT: bool, const KEEP: bool>(&mut self, edge: &Edge) {
        let (lanes, depth) = (self.lanes, edge.depth as usize);
        let (count, size) = (self.points.len(), self.points.len() * self.width);
        let frame = &self.frames[depth];
        let (parent, totals) = self.totals[(depth - 1) * size..].split_at_mut(size);
        let cell = self.cells.of_feature[edge.feature as usize] as usize;
        let sums = self.sums[cell * self.width..][..self.width].chunks_exact_mut(L::REALS);
        for (vector, sums) in sums.enumerate() {
            let picks = lanes.load_picks(&frame.states[vector * L::REALS..]);
            let own = vector * count * L::REALS..(vector + 1) * count * L::REALS;
            let (parent, totals) = (
                parent[own.clone()].chunks_exact_mut(L::REALS),
                totals[own].chunks_exact_mut(L::REALS),
            );
            let mut sum = lanes.splat_real(0.0);
            for ((parent, place), credits) in parent.zip(totals).zip(&frame.credits) {
                let total = lanes.load_reals(place);
                let both = if IS_RIGHT {
                    lanes.add(lanes.load_reals(parent), total)
                } else {
                    total
                };
                lanes.store_reals(both, parent);
                let credit = lanes.multiply(total, lanes.pick(picks, credits));
                if KEEP {
                    lanes.store_reals(credit, place);
                }
                sum = lanes.add(sum, credit);
            }
            lanes.store_reals(lanes.add(lanes.load_reals(sums), sum), sums);
        }
    }

    /// Credits the pair of this edge's feature and that of the edge at depth `other`.
    #[inline(always)]
    fn credit_pair(&mut self, edge: &Edge, other: usize) {
        let (lanes, count, size) = (
            self.lanes,
            self.points.len(),
            self.points.len() * self.width,
        );
        let cell_of = |edge: &Edge| self.cells.of_feature[edge.feature as usize] as usize;
        let cell = self
            .cells
            .of_pair(cell_of(edge), cell_of(&self.edges[self.frames[other].edge]));
        let (credits, slopes) = (
            &self.totals[edge.depth as usize * size..],
            &self.slopes[other * size..],
        );
        let sums = self.sums[cell * self.width..][..self.width].chunks_exact_mut(L::REALS);
        for (vector, sums) in sums.enumerate() {
            let own = vector * count * L::REALS..(vector + 1) * count * L::REALS;
            let mut sum = lanes.splat_real(0.0);
            for (credit, slope) in credits[own.clone()]
                .chunks_exact(L::REALS)
                .zip(slopes[own].chunks_exact(L::REALS))
            {
                sum = lanes.add(
                    sum,
                    lanes.multiply(lanes.load_reals(credit), lanes.load_reals(slope)),
                );
            }
            lanes.store_reals(lanes.add(lanes.load_reals(sums), sum), sums);
        }
    }
}
