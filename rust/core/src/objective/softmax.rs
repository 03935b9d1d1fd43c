//! Several classes, of which each row has one.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::labels::{Labels, Weights, with_spare_bits};
use super::loss::LARGEST_LOG_ODDS;
use super::row_blocks::{Round, RowBlock, tiles};
use crate::dataset::Compact;
use crate::math::{exp, exp_f32, ln, ln_1p};
use crate::params::{Domain, Params, Start};
use crate::simd::prefetch_next;
use crate::{Error, Result, memory, vectorised};

/// Rows that pass through all classes together.
const TILE: usize = 256;

pub struct Softmax {
    pub rows: usize,
    pub classes: usize,
    pub labels: Compact,
    pub weights: Weights,
    /// A factor on p (1 - p), which makes up for fitting each class as if the others stood still.
    pub hessian_factor: f32,
    pub spare_bits: u32,
}

/// The log of each row's summed odds, while a round's classes take their steps in order. A pass
/// over the classes for each step would make a round cost the classes squared.
#[derive(Default)]
pub struct LogTotals(FxHashMap<usize, BlockTotals>);

/// One value for each of some neighbouring rows: enough for several vectors at once.
type Lanes = [f64; LANES];
const LANES: usize = 32;
const STRIDE: usize = 32;
/// The log of an empty sum.
const NO_ODDS: Lanes = [f64::MIN; LANES];

/// Logs of summed odds. One row's scores lie far apart, so its neighbours' are read with them.
struct BlockTotals {
    class: usize,
    /// Over the classes before `class`, whose steps are in their scores.
    before: Lanes,
    /// Over a class and all later ones, last class first: for each in `class`'s stride, and for the
    /// first of each later stride. Keeping all would take as much memory as the scores.
    after: Vec<(usize, Lanes)>,
    total: Lanes,
}

#[inline(always)]
fn log_add_exp(sums: &mut Lanes, terms: &[f64]) {
    for (sum, &term) in sums.iter_mut().zip(terms) {
        *sum = sum.max(term) + ln_1p(exp(-(*sum - term).abs()));
    }
}

impl Softmax {
    pub fn new(params: &Params, labels: &Labels) -> Result<Self> {
        let classes = params.num_class;
        let factor = params.conventions().softmax_hessian_factor;
        Ok(Softmax {
            rows: labels.metadata.num_rows,
            classes,
            labels: labels.checked(Domain::Classes)?,
            weights: labels.weights()?,
            spare_bits: params.conventions().spare_gradient_bits,
            hessian_factor: factor.unwrap_or(classes as f32 / (classes as f32 - 1.0)),
        })
    }

    /// Each class's start score, and whether it has more to learn.
    pub fn starts(&self, start: Start) -> Result<(Vec<f64>, Vec<bool>)> {
        let mut shares = vec![0.0; self.classes];
        (self.weights.owners).in_order(self.rows, &mut shares, |shares, span| {
            for row in span.rows.clone() {
                shares[self.labels.get(row) as usize] += self.weights.get(row);
            }
        })?;
        let total = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let shares = shares.iter().map(|weight| weight / total);
        if matches!(start, Start::CentredLogShares) {
            let scores = shares.map(|share| ln(share + 1e-6));
            let centre = scores.clone().sum::<f64>() / self.classes as f64;
            return Ok(scores.map(|score| (score - centre, true)).unzip());
        }
        let start = |share: f64| (ln(share.max(1e-15)), share > 1e-15 && share < 1.0 - 1e-15);
        Ok(shares.map(start).unzip())
    }

    pub(super) fn gradients(&self, round: &mut Round) {
        let scores = round.scores;
        round.for_each_block(self.rows, |block| {
            let mut buffer = [0.0; TILE];
            for rows in tiles(block.rows.clone(), TILE) {
                let labels = self.labels.read(rows.clone(), &mut buffer);
                vectorised! { self.derivatives(scores, labels, rows, block) }
            }
        });
    }

    #[inline(always)]
    fn derivatives(
        &self,
        scores: &[f64],
        labels: &[f64],
        rows: Range<usize>,
        block: &mut RowBlock,
    ) {
        let (first, len) = (rows.start - block.rows.start, rows.len().min(TILE));
        let columns = scores.chunks_exact(self.rows).map(|all| &all[rows.clone()]);
        let weights = self.weights.slice(rows.clone()).unwrap_or(&[1.0; TILE]);
        let mut highest = [f64::NEG_INFINITY; TILE];
        for column in columns.clone() {
            for (highest, &score) in highest.iter_mut().zip(column) {
                *highest = if score > *highest { score } else { *highest };
            }
        }
        // The highest scores' terms, of exactly 1, are summed apart so that 1 - p keeps its digits.
        let [mut ones, mut rest, mut inverse, mut classes] = [[0f32; TILE]; 4];
        for (column, odds) in columns.zip(&mut block.gradients) {
            let (column, odds) = (&column[..len], &mut odds[first..][..len]);
            // The classes make more streams than the processor prefetches by itself.
            prefetch_next(column);
            prefetch_next(odds);
            for row in 0..len {
                odds[row] = (column[row] - highest[row]) as f32;
            }
            for value in odds.iter_mut() {
                *value = exp_f32(*value, LARGEST_LOG_ODDS);
            }
            for row in 0..len {
                let value = odds[row];
                ones[row] += if value == 1.0 { value } else { 0.0 };
                rest[row] += if value == 1.0 { 0.0 } else { value };
            }
        }
        let (labels, weights) = (&labels[..len], &weights[..len]);
        for row in 0..len {
            inverse[row] = 1.0 / (ones[row] + rest[row]);
            classes[row] = labels[row] as f32;
        }
        let (factor, bits) = (self.hessian_factor, self.spare_bits);
        for class in 0..self.classes {
            let (gradients, hessians) = block.of(class, &rows);
            let (gradients, hessians) = (&mut gradients[..len], &mut hessians[..len]);
            prefetch_next(hessians);
            for row in 0..len {
                let yes = gradients[row] * inverse[row];
                let no = (ones[row] - gradients[row] + rest[row]) * inverse[row];
                let is_own = classes[row] == class as f32;
                gradients[row] =
                    weights[row] * with_spare_bits(if is_own { -no } else { yes }, bits);
                hessians[row] = weights[row] * with_spare_bits(factor * yes * no, bits);
            }
        }
    }

    /// Brings `totals` up to date for `rows`, before `class` takes its step.
    pub fn fill(
        &self,
        scores: &[f64],
        class: usize,
        rows: &[u32],
        totals: &mut LogTotals,
    ) -> Result<()> {
        for &row in rows {
            let block = row as usize / LANES;
            let bytes = 2 * totals.0.len() * size_of::<BlockTotals>();
            (totals.0.try_reserve(1)).map_err(|_| Error::OutOfMemory { bytes })?;
            let totals = match totals.0.entry(block) {
                Entry::Occupied(entry) if entry.get().class == class => continue,
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(BlockTotals {
                    class: 0,
                    before: NO_ODDS,
                    after: memory::with_capacity(self.classes / STRIDE + self.classes.min(STRIDE))?,
                    total: NO_ODDS,
                }),
            };
            vectorised! { self.advance(totals, scores, block, class) }
        }
        Ok(())
    }

    #[inline(always)]
    fn advance(&self, totals: &mut BlockTotals, scores: &[f64], block: usize, class: usize) {
        let rows = block * LANES..self.rows.min((block + 1) * LANES);
        let scores_of = |class: usize| &scores[class * self.rows..][rows.clone()];
        let after = &mut totals.after;
        after.truncate(after.partition_point(|&(first, _)| first >= class));
        let (end, mut sums) = after.last().copied().unwrap_or((self.classes, NO_ODDS));
        for first in (class..end).rev() {
            log_add_exp(&mut sums, scores_of(first));
            if first % STRIDE == 0 || first / STRIDE == class / STRIDE {
                after.push((first, sums));
            }
        }
        for earlier in totals.class..class {
            log_add_exp(&mut totals.before, scores_of(earlier));
        }
        (totals.class, totals.total) = (class, totals.before);
        log_add_exp(&mut totals.total, &sums);
    }

    /// The change in a row's weighted loss when `step` is added to its `score` for the class `moved`.
    pub fn loss(&self, row: usize, moved: usize, score: f64, totals: &LogTotals, step: f64) -> f64 {
        let log_probability = score - totals.0[&(row / LANES)].total[row % LANES];
        let is_label = self.labels.get(row) as usize == moved;
        let growth = ln_1p(exp(log_probability.min(0.0)) * (exp(step) - 1.0));
        self.weights.get(row) * (growth - f64::from(is_label) * step)
    }
}
