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

use super::factors::{Factors, sum_by_halves};
use crate::predict::buffers::AlignedBuffer;
use crate::predict::compiled::paths::{Edge, Paths};
use crate::predict::compiled::quadrature::MAX_POINTS;
use crate::simd::{F64Array, F64x8, InstructionSet, Kernel, Real, U8s, WIDTH};
use crate::{Result, memory};

/// The most rows at once. Their values along a path then fit the first-level cache.
pub const MAX_ROWS: usize = 128;

// A row's state at an edge, by which tables are indexed.
/// It failed an edge above with the same feature.
const FAILED: u8 = 0;
/// This is the first edge with its feature that it fails.
const FAILS: u8 = 1;
const PASSES: u8 = 2;

/// A value for each state, at each point.
#[derive(Clone, Copy, Default)]
struct Tables([F64Array; MAX_POINTS / 2]);

impl Tables {
    /// Transposes the first `P` lanes of each state's values. `failed` is the same in every lane.
    #[inline(always)]
    fn new<V: F64x8, const P: usize>(failed: V, fails: V, passes: V) -> Self {
        let (mut tables, fails, passes) = (Self::default(), fails.to_array(), passes.to_array());
        for pair in 0..P.div_ceil(2) {
            let points =
                V::load_indices(&[[0, 0, 0, 0, 1, 1, 1, 1], [2, 2, 2, 2, 3, 3, 3, 3]][pair % 2]);
            let fails = V::look_up(&fails.0.as_chunks().0[pair / 2], points);
            let passes = V::look_up(&passes.0.as_chunks().0[pair / 2], points);
            let others = V::select(V::mask(0x11 << FAILS), fails, failed);
            tables.0[pair] = V::select(V::mask(0x11 << PASSES), passes, others).to_array();
        }
        tables
    }

    #[inline(always)]
    fn look_up<V: F64x8>(&self, point: usize, states: V::Indices) -> V {
        V::look_up(&self.0[point / 2].0.as_chunks().0[point % 2], states)
    }
}

/// An edge of the current path.
#[derive(Clone)]
#[repr(align(64))]
struct Frame {
    states: [u8; MAX_ROWS],
    /// For each point, its weight times the edge's change to `a`.
    credits: Tables,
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
                credits: Tables::default(),
                edge: 0,
            };
            self.frames = memory::filled(root, depth + 1)?;
            self.latest = memory::zeroed(depth)?;
        }
        Ok(())
    }
}

/// The values of scratch space that a tree needs for each row.
pub fn values_per_row(paths: &Paths, has_pairs: bool) -> usize {
    (paths.depth + 1) * paths.points_per_pass() * (2 + usize::from(has_pairs))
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
        match self.paths.points_per_pass() {
            3 => self.make_passes::<S, 3>(),
            4 => self.make_passes::<S, 4>(),
            5 => self.make_passes::<S, 5>(),
            6 => self.make_passes::<S, 6>(),
            7 => self.make_passes::<S, 7>(),
            _ => self.make_passes::<S, MAX_POINTS>(),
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
        for points in paths.points.chunks(P) {
            let mut pass = Pass {
                edges: &paths.edges,
                factors: Factors::<S::F64x8>::new(points),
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
                pass.enter::<S::U8s>(
                    index,
                    &self.bytes[edge.rule.column as usize * self.height..],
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

/// One pass over a tree, for `P` of its points. The stacks of values are indexed by depth, then by
/// vector of rows, then by point.
struct Pass<'a, V, const P: usize> {
    edges: &'a [Edge],
    factors: Factors<V>,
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

impl<V: F64x8, const P: usize> Pass<'_, V, P> {
    #[inline(always)]
    fn enter<B: U8s>(&mut self, index: usize, column: &[u8]) {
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

        let (factors, z) = (self.factors, edge.share_above * edge.share);
        let (per_f_above, a_above) = factors.above(edge.share_above);
        let ((f_passes, a_passes), a_fails) = (factors.passes(z), factors.a_fails);
        let (scale, weight) = (V::splat(edge.value) * per_f_above, factors.weight);
        let failed = V::splat(edge.value * edge.share);
        let ratios = Tables::new::<V, P>(failed, scale * factors.f_fails(z), scale * f_passes);
        let (fails, passes) = (weight * (a_fails - a_above), weight * (a_passes - a_above));
        frame.credits = Tables::new::<V, P>(V::splat(0.0), fails, passes);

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
                to[point] = (V::load(&from[point]) * ratios.look_up(point, states)).to_array();
            }
        }
        if self.cells.has_pairs && !edge.is_leaf {
            let (fails, passes) = (a_fails.to_array().0, a_passes.to_array().0);
            let to = &mut self.slopes[depth * vectors..][..vectors];
            for (to, states) in to.iter_mut().zip(states) {
                let states = V::load_indices(states);
                for point in 0..P {
                    let slopes = [fails[point], fails[point], passes[point], 0.0];
                    to[point] = V::look_up(&slopes, states).to_array();
                }
            }
        }
    }

    /// Credits the edge's feature, and passes its totals up; the left child's come first. For
    /// pairs, each point's credit then replaces its total.
    #[inline(always)]
    fn leave(&mut self, depth: usize) {
        let (frame, vectors) = (&self.frames[depth], self.vectors);
        let (edge, credits) = (&self.edges[frame.edge], frame.credits);
        let (is_right, has_pairs) = (edge.is_right, self.cells.has_pairs);
        let (parent, totals) = self.totals[(depth - 1) * vectors..].split_at_mut(vectors);
        let sums = &mut self.sums[self.cells.of(edge) * vectors..];
        let states = frame.states.as_chunks().0;
        for (((parent, totals), sums), states) in
            parent.iter_mut().zip(totals).zip(sums).zip(states)
        {
            let (states, mut terms) = (V::load_indices(states), [V::splat(0.0); P]);
            for point in 0..P {
                let total = V::load(&totals[point]);
                let both = if is_right {
                    V::load(&parent[point]) + total
                } else {
                    total
                };
                parent[point] = both.to_array();
                terms[point] = total * credits.look_up(point, states);
                if has_pairs {
                    totals[point] = terms[point].to_array();
                }
            }
            *sums = (V::load(sums) + sum_by_halves(terms)).to_array();
        }
        if has_pairs {
            for position in (0..edge.distinct).filter(|&position| position != edge.position) {
                self.credit_pair(edge, self.latest[position as usize] as usize);
            }
        }
        self.latest[edge.position as usize] = edge.previous;
    }

    /// Credits the pair of this edge's feature and that of the edge at depth `other`.
    #[inline(always)]
    fn credit_pair(&mut self, edge: &Edge, other: usize) {
        let (cells, vectors) = (self.cells, self.vectors);
        let other_edge = &self.edges[self.frames[other].edge];
        let cell = cells.of_pair(cells.of(edge), cells.of(other_edge));
        let credits = &self.totals[edge.depth as usize * vectors..][..vectors];
        let factors = credits.iter().zip(&self.slopes[other * vectors..]);
        for ((credits, slopes), sums) in factors.zip(&mut self.sums[cell * vectors..]) {
            let mut terms = [V::splat(0.0); P];
            for point in 0..P {
                terms[point] = V::load(&credits[point]) * V::load(&slopes[point]);
            }
            *sums = (V::load(sums) + sum_by_halves(terms)).to_array();
        }
    }
}
