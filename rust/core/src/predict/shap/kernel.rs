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

use crate::predict::buffers::AlignedBuffer;
use crate::predict::compiled::paths::{Edge, Paths};
use crate::predict::compiled::quadrature::Point;
use crate::simd::{F64Array, F64x8, InstructionSet, Kernel, Real, U8s, WIDTH};
use crate::{Result, memory};

/// The most rows at once. Their values along a path then fit the first-level cache.
pub const MAX_ROWS: usize = 128;
/// The most points in one pass over a tree. Their tables stay in registers.
const MAX_POINTS: usize = 4;

// A row's state at an edge, by which tables are indexed.
/// It failed an edge above with the same feature.
const FAILED: u8 = 0;
/// This is the first edge with its feature that it fails.
const FAILS: u8 = 1;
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

    #[inline(always)]
    fn of(self, edge: &Edge) -> usize {
        self.of_feature[edge.feature as usize] as usize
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
    values: AlignedBuffer,
}

impl Scratch {
    fn reserve(&mut self, depth: usize) -> Result<()> {
        if self.frames.len() <= depth {
            let root = Frame {
                states: [PASSES; MAX_ROWS],
                credits: [[0.0; 4]; MAX_POINTS],
                edge: 0,
            };
            self.frames = memory::filled(root, depth + 1)?;
            self.latest = memory::zeroed(depth)?;
        }
        Ok(())
    }
}

/// The points that a pass over the tree takes. It decides the order of the sums.
pub fn points_per_pass(points: &[Point]) -> usize {
    match points.len() % MAX_POINTS {
        0 => MAX_POINTS,
        _ => 3,
    }
}

/// The values of scratch space that a tree needs for each row.
pub fn values_per_row(paths: &Paths, has_pairs: bool) -> usize {
    (paths.depth + 1) * MAX_POINTS * (2 + usize::from(has_pairs))
}

/// Adds one tree's values to `sums`.
pub struct TreeShap<'a> {
    pub paths: &'a Paths,
    /// The encoded rows: `bytes[column * height + row]`.
    pub bytes: &'a [u8],
    pub height: usize,
    /// The rows, padded to a multiple of [`WIDTH`].
    pub width: usize,
    pub cells: Cells<'a>,
    /// Aligned as an [`F64Array`] is.
    pub sums: &'a mut [f64],
    pub scratch: &'a mut Scratch,
}

impl Kernel for TreeShap<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: InstructionSet>(mut self) -> Result<()> {
        self.scratch.reserve(self.paths.depth)?;
        match points_per_pass(&self.paths.points) {
            MAX_POINTS => self.make_passes::<S, MAX_POINTS>(),
            _ => self.make_passes::<S, 3>(),
        }
    }
}

impl TreeShap<'_> {
    #[inline(always)]
    fn make_passes<S: InstructionSet, const P: usize>(&mut self) -> Result<()> {
        let (paths, vectors) = (self.paths, self.width / WIDTH);
        let len = values_per_row(paths, self.cells.has_pairs) * vectors;
        let values = self.scratch.values.take(len)?.as_chunks_mut::<P>().0;
        let (products, rest) = values.split_at_mut((paths.depth + 1) * vectors);
        let (totals, slopes) = rest.split_at_mut((paths.depth + 1) * vectors);
        products[..vectors].fill([F64Array::splat(1.0); P]);
        for points in paths.points.as_chunks::<P>().0 {
            let mut pass = Pass {
                edges: &paths.edges,
                at: points.map(|point| point.at),
                weights: points.map(|point| point.weight),
                a_fails: points.map(|point| -1.0 / (1.0 - point.at)),
                vectors,
                cells: self.cells,
                sums: bytemuck::cast_slice_mut(self.sums),
                frames: &mut self.scratch.frames,
                latest: &mut self.scratch.latest,
                products,
                totals,
                slopes,
            };
            for (index, edge) in paths.edges.iter().enumerate() {
                pass.enter::<S::U8s, S::F64x8>(
                    index,
                    &self.bytes[edge.rule.column as usize * self.height..],
                );
                let next_depth = paths.edges.get(index + 1).map_or(1, |next| next.depth);
                for depth in (next_depth..edge.depth + 1).rev() {
                    pass.leave::<S::F64x8>(depth as usize);
                }
            }
        }
        Ok(())
    }
}

/// One pass over a tree, for `P` of its points. The stacks of values are indexed by depth, then by
/// vector of rows, then by point.
struct Pass<'a, const P: usize> {
    edges: &'a [Edge],
    at: [f64; P],
    weights: [f64; P],
    /// The `a` of any feature that the row fails.
    a_fails: [f64; P],
    /// The vectors that the rows fill.
    vectors: usize,
    cells: Cells<'a>,
    sums: &'a mut [F64Array],
    frames: &'a mut [Frame],
    /// For each distinct feature on the path, the depth of its last edge.
    latest: &'a mut [u32],
    /// The product of every `f` on the path.
    products: &'a mut [[F64Array; P]],
    /// The sum over the leaves below of their value times their product.
    totals: &'a mut [[F64Array; P]],
    /// The `a` of each edge's feature. Only pairs need it.
    slopes: &'a mut [[F64Array; P]],
}

impl<const P: usize> Pass<'_, P> {
    #[inline(always)]
    fn enter<B: U8s, V: F64x8>(&mut self, index: usize, column: &[u8]) {
        let edge = &self.edges[index];
        let (depth, vectors) = (edge.depth as usize, self.vectors);
        let (above, frame) = self.frames.split_at_mut(depth);
        let (before, frame) = (&above[edge.previous as usize], &mut frame[0]);
        frame.edge = index;
        self.latest[edge.position as usize] = edge.depth;

        let (mask, threshold) = (B::splat(edge.rule.mask), B::splat(edge.rule.threshold));
        let (left, right) = match edge.is_right {
            true => (FAILS, PASSES),
            false => (PASSES, FAILS),
        };
        for row in (0..vectors * WIDTH).step_by(B::LANES) {
            let goes_left = (B::load(&column[row..]) & mask).less_or_equal(threshold);
            let here = B::select(goes_left, B::splat(left), B::splat(right));
            let has_passed = B::load(&before.states[row..]).equal(B::splat(PASSES));
            B::select(has_passed, here, B::splat(FAILED)).store(&mut frame.states[row..]);
        }

        let (mut ratios, mut slopes) = ([[0.0; 4]; P], [[0.0; 4]; P]);
        let (z_above, z) = (edge.share_above, edge.share_above * edge.share);
        for point in 0..P {
            let (at, weight, a_fails) = (self.at[point], self.weights[point], self.a_fails[point]);
            let (f_passes, f_fails) = (z * (1.0 - at) + at, z * (1.0 - at));
            let per_f_above = 1.0 / (z_above * (1.0 - at) + at);
            let (a_above, a_passes) = ((1.0 - z_above) * per_f_above, (1.0 - z) / f_passes);
            let scale = edge.value * per_f_above;
            let (failed, credit) = (edge.value * edge.share, |a: f64| weight * (a - a_above));
            ratios[point] = [failed, scale * f_fails, scale * f_passes, 0.0];
            frame.credits[point] = [0.0, credit(a_fails), credit(a_passes), 0.0];
            slopes[point] = [a_fails, a_fails, a_passes, 0.0];
        }

        let (from, below) = self.products[(depth - 1) * vectors..].split_at_mut(vectors);
        let to = if edge.is_leaf {
            &mut self.totals[depth * vectors..]
        } else {
            below
        };
        let states = frame.states.as_chunks().0;
        for ((from, to), states) in from.iter().zip(to).zip(states) {
            let states = V::load_indices(states);
            for point in 0..P {
                to[point] = (V::load(&from[point]) * V::look_up(&ratios[point], states)).to_array();
            }
        }
        if self.cells.has_pairs && !edge.is_leaf {
            let to = &mut self.slopes[depth * vectors..][..vectors];
            for (to, states) in to.iter_mut().zip(states) {
                let states = V::load_indices(states);
                for point in 0..P {
                    to[point] = V::look_up(&slopes[point], states).to_array();
                }
            }
        }
    }

    /// Credits the edge's feature, and passes its totals up; the left child's come first. For
    /// pairs, each point's credit then replaces its total.
    #[inline(always)]
    fn leave<V: F64x8>(&mut self, depth: usize) {
        let (frame, vectors) = (&self.frames[depth], self.vectors);
        let (edge, credits) = (&self.edges[frame.edge], frame.credits);
        let (is_right, has_pairs) = (edge.is_right, self.cells.has_pairs);
        let (parent, totals) = self.totals[(depth - 1) * vectors..].split_at_mut(vectors);
        let sums = &mut self.sums[self.cells.of(edge) * vectors..];
        let states = frame.states.as_chunks().0;
        for (((parent, totals), sums), states) in
            parent.iter_mut().zip(totals).zip(sums).zip(states)
        {
            let (states, mut sum) = (V::load_indices(states), V::load(sums));
            for point in 0..P {
                let total = V::load(&totals[point]);
                let both = if is_right {
                    V::load(&parent[point]) + total
                } else {
                    total
                };
                parent[point] = both.to_array();
                let credit = total * V::look_up(&credits[point], states);
                if has_pairs {
                    totals[point] = credit.to_array();
                }
                sum = sum + credit;
            }
            *sums = sum.to_array();
        }
        if has_pairs {
            for position in (0..edge.distinct).filter(|&position| position != edge.position) {
                self.credit_pair::<V>(edge, self.latest[position as usize] as usize);
            }
        }
        self.latest[edge.position as usize] = edge.previous;
    }

    /// Credits the pair of this edge's feature and that of the edge at depth `other`.
    #[inline(always)]
    fn credit_pair<V: F64x8>(&mut self, edge: &Edge, other: usize) {
        let (cells, vectors) = (self.cells, self.vectors);
        let other_edge = &self.edges[self.frames[other].edge];
        let cell = cells.of_pair(cells.of(edge), cells.of(other_edge));
        let credits = &self.totals[edge.depth as usize * vectors..][..vectors];
        let factors = credits.iter().zip(&self.slopes[other * vectors..]);
        for ((credits, slopes), sums) in factors.zip(&mut self.sums[cell * vectors..]) {
            let mut sum = V::load(sums);
            for point in 0..P {
                sum = sum + V::load(&credits[point]) * V::load(&slopes[point]);
            }
            *sums = sum.to_array();
        }
    }
}
