//! What the search knows of a leaf, and the gain of splitting it.

use crate::backend::RoundedGradients;
use crate::backend::cpu::histogram::{FeatureHistogram, Histogram, Pairs};
use crate::simd::Real;
use crate::tree::{EPSILON, Layer, LeafQuery, LeafStats, Regulariser, Settings, Side, Sums};

/// One column's sums over a leaf, and the output that they call for.
#[derive(Clone, Copy)]
pub struct ColumnTotals {
    pub sums: Sums,
    pub output: f64,
}

impl ColumnTotals {
    /// `parent` is the output of the leaf's parent, if it has one.
    pub fn new(settings: &Settings, stats: LeafStats, parent: Option<f64>) -> Self {
        let (sums, output) = (stats.sums, settings.vector_output(stats, parent));
        ColumnTotals { sums, output }
    }
}

pub struct Column {
    pub totals: ColumnTotals,
    pub layers: &'static [Layer],
    pub histogram: Histogram,
}

/// Where a feature is in a histogram. That is the same in every leaf and column of a tree.
#[derive(Clone, Copy)]
pub struct Place {
    pub part: usize,
    pub index: usize,
}

impl Column {
    /// The feature at `place`, and its running sums.
    #[inline(always)]
    pub fn at(&self, place: Place) -> (u32, FeatureHistogram<'_>) {
        self.histogram.parts[place.part].single(place.index, self.layers)
    }
}

pub struct VectorLeaf<'a> {
    pub query: LeafQuery<'a>,
    pub columns: Vec<Column>,
    /// The hessian of all columns together, from which rows are estimated.
    pub hessian: f64,
    rows_per_hessian: f64,
    /// What the two children's gains must exceed together.
    gain_to_beat: f64,
}

impl<'a> VectorLeaf<'a> {
    /// A leaf whose histograms are still empty.
    pub fn new(query: LeafQuery<'a>, totals: &[ColumnTotals], all: &[RoundedGradients]) -> Self {
        let (settings, rows) = (&query.config.settings, query.stats.rows);
        let column = |(&totals, gradients): (_, &RoundedGradients)| Column {
            totals,
            layers: gradients.layers(),
            histogram: Histogram::default(),
        };
        let own_gain = |column: &ColumnTotals| {
            let whole = Side::padded(LeafStats::new(column.sums, rows), 0.0);
            settings.vector_gain(&settings.regulariser, whole, column.output)
        };
        let hessian: f64 = totals.iter().map(|column| column.sums.hessian()).sum();
        VectorLeaf {
            columns: totals.iter().zip(all).map(column).collect(),
            hessian,
            rows_per_hessian: rows as f64 / (hessian + EPSILON),
            gain_to_beat: totals.iter().map(own_gain).sum::<f64>() + settings.min_gain,
            query,
        }
    }

    #[inline(always)]
    pub fn settings(&self) -> &'a Settings {
        &self.query.config.settings
    }

    /// Whether the first column's histogram counts rows.
    #[inline(always)]
    pub fn counts_rows(&self) -> bool {
        self.columns[0].layers.last() == Some(&Layer::Rows)
    }

    /// The rows that this much hessian, of all columns together, stands for.
    #[inline(always)]
    pub fn estimate_rows<R: Real>(&self, hessian: R) -> R {
        (hessian * R::splat(self.rows_per_hessian)).rounded()
    }

    /// The hessian and the rows of some bins, given each column's sums over them.
    pub fn size_of(&self, sums: &[Sums]) -> (f64, f64) {
        let hessian = sums.iter().map(Sums::hessian).sum();
        match self.counts_rows() {
            true => (hessian, sums[0].layer(Layer::Rows).hessian),
            false => (hessian, self.estimate_rows(hessian)),
        }
    }

    /// One column's gain on both sides of a split.
    #[inline(always)]
    pub fn column_gain<R: Real>(
        &self,
        regulariser: &Regulariser,
        column: &Column,
        [left, right]: [Pairs<R>; 2],
        left_rows: R,
    ) -> R {
        let settings = self.settings();
        if !regulariser.is_newton() {
            let right_rows = R::splat(self.query.stats.rows as f64) - left_rows;
            let (left, right) = (Side::new(left, left_rows), Side::new(right, right_rows));
            return settings.vector_gain(regulariser, left, column.totals.output)
                + settings.vector_gain(regulariser, right, column.totals.output);
        }
        // Over a common denominator, both sides take one division.
        let a = settings.if_heavy(left.hessian, regulariser.shrunk(left.gradient));
        let b = settings.if_heavy(right.hessian, regulariser.shrunk(right.gradient));
        let l2 = R::splat(regulariser.l2 + EPSILON);
        let (a_hessian, b_hessian) = (left.hessian + l2, right.hessian + l2);
        (a * a * b_hessian + b * b * a_hessian) / (a_hessian * b_hessian)
    }

    /// What a split gains over the leaf, given the sum of its columns' gains and the size of its
    /// left side. It is zero if either side is too small.
    #[inline(always)]
    pub fn excess<R: Real>(&self, gain: R, hessian: R, rows: R) -> R {
        let (settings, zero) = (self.settings(), R::splat(0.0));
        let fewer = rows.at_most(R::splat(self.query.stats.rows as f64) - rows);
        let lighter = hessian.at_most(R::splat(self.hessian) - hessian);
        let is_valid = R::splat(settings.min_rows).less_or_equal(fewer)
            & R::splat(settings.min_vector_hessian).less_or_equal(lighter);
        let excess = (gain - R::splat(self.gain_to_beat)).at_least(zero);
        R::select(is_valid, excess, zero)
    }

    /// The same for the split that sends these sums of each column left.
    pub fn gain(&self, regulariser: &Regulariser, left: &[Sums]) -> f64 {
        let (hessian, rows) = self.size_of(left);
        let pair = |sums: Sums| Pairs::new(sums.gradient(), sums.hessian());
        let gain = |(column, &left): (&Column, &Sums)| {
            let sides = [pair(left), pair(column.totals.sums - left)];
            self.column_gain(regulariser, column, sides, rows)
        };
        self.excess(self.columns.iter().zip(left).map(gain).sum(), hessian, rows)
    }
}
