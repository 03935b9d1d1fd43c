//! Raw feature values by column, and the passes over them that coordinate descent makes.

use std::ops::Range;

use super::sparse::SparseColumns;
use crate::data::Reader;
use crate::math::sum_of;
use crate::threads::ForkJoinPool;
use crate::{Result, fail, memory, vectorised};

/// Dense rows are stored, shared among threads and summed in blocks of this many.
const BLOCK: usize = 4096;
/// Rows that are read for all features at once, so that a row-major source stays in cache.
const READ_ROWS: usize = 256;
/// With fewer blocks than this, a pass is too short to share.
const LEAST_SHARED_BLOCKS: usize = 4;

/// Values in single precision, as XGBoost holds them. A missing value is zero.
pub(super) struct Columns {
    pub rows: usize,
    pub features: usize,
    layout: Layout,
}

enum Layout {
    /// Block by block, and within a block feature by feature.
    Dense(Vec<f32>),
    Sparse(SparseColumns),
}

/// The loss's first and second derivatives along one weight.
#[derive(Clone, Copy, Default)]
pub(super) struct Slope {
    pub gradient: f64,
    pub hessian: f64,
}

impl Columns {
    pub fn read(reader: &Reader, pool: &ForkJoinPool) -> Result<Columns> {
        let (rows, features) = (reader.num_rows(), reader.num_features());
        let layout = if reader.is_sparse() {
            Layout::Sparse(SparseColumns::read(reader, pool)?)
        } else {
            read_dense(reader, pool)?
        };
        let columns = Columns {
            rows,
            features,
            layout,
        };
        let infinite = match &columns.layout {
            Layout::Dense(values) => {
                let any = vectorised! { values.iter().fold(false, |any, value| any | value.is_infinite()) };
                any.then(|| values.iter().position(|value| value.is_infinite()))
                    .flatten()
                    .map(|at| {
                        let first = at / (BLOCK * features) * BLOCK;
                        (at - first * features) / BLOCK.min(rows - first)
                    })
            }
            Layout::Sparse(columns) => columns.infinite,
        };
        if let Some(feature) = infinite {
            fail!(
                Data,
                "feature {feature} has a value that is infinite or above 3.4e38, which gblinear cannot use"
            );
        }
        Ok(columns)
    }

    fn dense<'a>(&self, values: &'a [f32], feature: usize, rows: Range<usize>) -> &'a [f32] {
        &values[rows.start * self.features + feature * rows.len()..][..rows.len()]
    }

    /// Makes ready to visit the features in any order, which threads would otherwise each do.
    pub fn prepare_for_any_order(&self, pool: &ForkJoinPool) -> Result<()> {
        match &self.layout {
            Layout::Dense(_) => Ok(()),
            Layout::Sparse(columns) => columns.by_feature(pool).map(drop),
        }
    }

    /// Visits the features in `order`, or else all in turn. `step` turns each one's slope into a
    /// change of its weight, and the gradients follow.
    pub fn sweep(
        &self,
        order: Option<&[usize]>,
        gradients: &mut [f32],
        hessians: &[f32],
        pool: &ForkJoinPool,
        mut step: impl FnMut(usize, Slope) -> f32,
    ) -> Result<()> {
        match (&self.layout, order) {
            (Layout::Dense(values), _) => {
                let mut last = None;
                for turn in 0..order.map_or(self.features, <[_]>::len) {
                    let feature = order.map_or(turn, |order| order[turn]);
                    let slope =
                        self.advance(values, last, Some(feature), gradients, hessians, pool);
                    last = Some((feature, step(feature, slope))).filter(|last| last.1 != 0.0);
                }
                self.advance(values, last, None, gradients, hessians, pool);
                Ok(())
            }
            (Layout::Sparse(columns), None) => columns.sweep(gradients, hessians, pool, step),
            (Layout::Sparse(columns), Some(order)) => {
                (columns.by_feature(pool)?).sweep(order, gradients, hessians, step)
            }
        }
    }

    /// Applies the last step, `(feature, change)`, to the gradients, and then measures the slope
    /// along `next`. Both happen while a block is in cache.
    fn advance(
        &self,
        values: &[f32],
        last: Option<(usize, f32)>,
        next: Option<usize>,
        gradients: &mut [f32],
        hessians: &[f32],
        pool: &ForkJoinPool,
    ) -> Slope {
        let pass = |block: usize, gradients: &mut [f32]| {
            let rows = block * BLOCK..block * BLOCK + gradients.len();
            let hessians = &hessians[rows.clone()];
            if let Some((feature, change)) = last {
                let column = self.dense(values, feature, rows.clone());
                vectorised! {
                    for ((gradient, hessian), value) in gradients.iter_mut().zip(hessians).zip(column) {
                        *gradient += hessian * value * change;
                    }
                }
            }
            next.map_or_else(Slope::default, |next| {
                Slope::of(self.dense(values, next, rows), gradients, hessians)
            })
        };
        if self.rows < LEAST_SHARED_BLOCKS * BLOCK {
            return gradients
                .chunks_mut(BLOCK)
                .enumerate()
                .map(|(block, gradients)| pass(block, gradients))
                .sum();
        }
        let mut blocks: Vec<_> = gradients
            .chunks_mut(BLOCK)
            .map(|block| (block, Slope::default()))
            .collect();
        pool.for_each(&mut blocks, |block, (gradients, slope)| {
            *slope = pass(block, gradients)
        });
        blocks.into_iter().map(|(_, slope)| slope).sum()
    }

    /// `size(feature, slope)` for every feature.
    pub fn map_slopes(
        &self,
        gradients: &[f32],
        hessians: &[f32],
        pool: &ForkJoinPool,
        size: impl Fn(usize, Slope) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        let mut sizes = memory::zeroed(self.features)?;
        match &self.layout {
            Layout::Dense(values) => pool.for_each(&mut sizes, |feature, out| {
                let of_block = |first: usize| {
                    let rows = first..self.rows.min(first + BLOCK);
                    let column = self.dense(values, feature, rows.clone());
                    Slope::of(column, &gradients[rows.clone()], &hessians[rows])
                };
                *out = size(feature, (0..self.rows).step_by(BLOCK).map(of_block).sum());
            }),
            Layout::Sparse(columns) => {
                let columns = columns.by_feature(pool)?;
                pool.for_each(&mut sizes, |feature, out| {
                    *out = size(feature, columns.slope(feature, gradients, hessians));
                });
            }
        }
        Ok(sizes)
    }

    /// Adds each feature times its weight to one output's scores.
    pub fn add_products(&self, weights: &[f64], scores: &mut [f64], pool: &ForkJoinPool) {
        match &self.layout {
            Layout::Dense(values) => pool.for_each_chunk(scores, BLOCK, |first, scores| {
                for (feature, &weight) in weights.iter().enumerate().filter(|each| *each.1 != 0.0) {
                    let column = self.dense(values, feature, first..first + scores.len());
                    vectorised! {
                        for (score, &value) in scores.iter_mut().zip(column) {
                            *score += weight * f64::from(value);
                        }
                    }
                }
            }),
            Layout::Sparse(columns) => columns.add_products(weights, scores, pool),
        }
    }
}

impl Slope {
    #[inline(always)]
    pub fn of_cell(value: f32, gradient: f32, hessian: f32) -> Slope {
        let value = f64::from(value);
        Slope {
            gradient: f64::from(gradient) * value,
            hessian: f64::from(hessian) * value * value,
        }
    }

    fn of(values: &[f32], gradients: &[f32], hessians: &[f32]) -> Slope {
        vectorised! {
            Slope {
                gradient: sum_of(values, gradients, |value, gradient| f64::from(value) * f64::from(gradient)),
                hessian: sum_of(values, hessians, |value, hessian| f64::from(value) * f64::from(value) * f64::from(hessian)),
            }
        }
    }
}

impl std::ops::AddAssign for Slope {
    #[inline(always)]
    fn add_assign(&mut self, other: Slope) {
        self.gradient += other.gradient;
        self.hessian += other.hessian;
    }
}

impl std::iter::Sum for Slope {
    #[inline(always)]
    fn sum<I: Iterator<Item = Slope>>(slopes: I) -> Slope {
        let mut sum = Slope::default();
        slopes.for_each(|slope| sum += slope);
        sum
    }
}

fn read_dense(reader: &Reader, pool: &ForkJoinPool) -> Result<Layout> {
    let features = reader.num_features();
    let mut values: Vec<f32> = memory::zeroed(reader.num_rows().saturating_mul(features))?;
    pool.for_each_chunk(&mut values, BLOCK * features.max(1), |offset, block| {
        let (first, rows) = (offset / features, block.len() / features);
        for start in (0..rows).step_by(READ_ROWS) {
            for (feature, column) in block.chunks_exact_mut(rows).enumerate() {
                let column = &mut column[start..rows.min(start + READ_ROWS)];
                reader.fill_feature_f32(feature, first + start, column);
                for value in column {
                    *value = if value.is_nan() { 0.0 } else { *value };
                }
            }
        }
    });
    Ok(Layout::Dense(values))
}
