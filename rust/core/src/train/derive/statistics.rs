//! Counts and cross-fitted target statistics.
//!
//! A category's statistic is the Newton step that its rows ask for from the start score, shrunk
//! toward zero. For squared error or log loss that is its smoothed mean label, less the prior and
//! times a constant. Gradients make it work for other objectives, and for weights and offsets.

use rustc_hash::FxHashMap;

use crate::dataset::Dataset;
use crate::derived::Key;
use crate::objective::Objective;
use crate::params::{ObjectiveKind, Params};
use crate::threads::{ForkJoinPool, Threads};
use crate::{Result, ensure, memory};

/// A training row's statistic comes from the other folds.
const FOLDS: usize = 10;
/// Bounds on the smoothing, in rows.
const SMOOTHING: (f64, f64) = (1.0, 100.0);
/// The standard errors by which categories must differ. Below it, a statistic is only noise.
pub(super) const MIN_EVIDENCE: f64 = 2.0;

/// The distinct keys of a dataset's rows, in order of appearance.
pub(super) struct Groups {
    pub keys: Vec<u64>,
    of_rows: Vec<u32>,
}

impl Groups {
    pub fn new(data: &Dataset, key: &Key) -> Result<Self> {
        let (mut keys, mut groups) = (Vec::new(), FxHashMap::default());
        let range = key.range().unwrap_or(u64::MAX);
        memory::expect(range.min(data.num_rows() as u64) as usize, 64)?;
        let mut of_rows = memory::with_capacity(data.num_rows())?;
        for rows in data.stripes() {
            of_rows.extend(data.category_keys(key, rows)?.into_iter().map(|key| {
                *groups.entry(key).or_insert_with(|| {
                    keys.push(key);
                    keys.len() as u32 - 1
                })
            }));
        }
        Ok(Self { keys, of_rows })
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    fn of(&self, row: u32) -> usize {
        self.of_rows[row as usize] as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Statistic {
    pub output: usize,
    /// The rows' worth of prior that each category gets.
    smoothing: f64,
}

/// Each row's gradients and hessians at the start score, and its fold.
pub(super) struct Targets {
    num_rows: usize,
    /// Negated, and moved so that each output's sum to zero.
    residuals: Vec<f32>,
    /// Scaled so that each output's have a mean of 1 over the rows that have weight.
    hessians: Vec<f32>,
    /// The mean that each output's hessians had.
    scales: Vec<f64>,
    folds: [Vec<u32>; FOLDS],
    has_weight: Vec<bool>,
}

/// The parameters with a built-in objective. A custom one is not known before its first round.
pub(super) fn with_objective(params: &Params) -> Result<Params> {
    let name = match (params.objective, params.num_class) {
        (ObjectiveKind::Custom, 1) => "regression",
        (ObjectiveKind::Custom, _) => "multiclass",
        _ => return Ok(params.clone()),
    };
    let change = [("objective", name), ("metric", "None")];
    let change = change.map(|(name, value)| (name.to_owned(), value.into()));
    Ok(params.updated(&change)?.0)
}

/// SplitMix64's finaliser, scaled to the folds.
fn fold_of(unit: usize, seed: i32) -> usize {
    let mut bits = (unit as u64 | u64::from(seed as u32) << 32).wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ bits >> 31) % FOLDS as u64) as usize
}

impl Targets {
    pub fn new(data: &Dataset, params: &Params) -> Result<Self> {
        let (metadata, num_rows) = (data.metadata(), data.num_rows());
        let mut objective = Objective::new(&with_objective(params)?, metadata)?;
        let len = num_rows.saturating_mul(objective.num_outputs());
        let scores = objective.first_scores(metadata.init_score.as_deref())?;
        ensure!(
            scores.len() == len,
            Data,
            "the length of init_score ({}) is not the number of rows times that of outputs ({len})",
            scores.len()
        );
        let (mut residuals, mut hessians) = (memory::zeroed(len)?, memory::filled(1.0, len)?);
        let pool = ForkJoinPool::new(Threads::ONE);
        objective.gradients(&scores, 0, &mut residuals, &mut hessians, &pool)?;
        drop(scores);

        let weights = metadata.weight.as_deref();
        let has_weight = (0..num_rows).map(|row| weights.is_none_or(|all| all[row] > 0.0));
        let has_weight = memory::collected(has_weight)?;
        let weighted_rows = has_weight.iter().filter(|&&has| has).count();
        let outputs = residuals.chunks_mut(num_rows);
        let outputs = outputs.zip(hessians.chunks_mut(num_rows));
        let scales =
            outputs.map(|(gradients, hessians)| centre(gradients, hessians, weighted_rows));
        let scales = scales.collect();

        // A row's gradient depends on the labels of its whole query.
        let mut folds: [Vec<u32>; FOLDS] = Default::default();
        for row in 0..num_rows as u32 {
            let unit = match &metadata.query_boundaries {
                Some(starts) => starts.partition_point(|&start| start <= row),
                None => row as usize,
            };
            memory::push(&mut folds[fold_of(unit, params.seed)], row)?;
        }
        Ok(Self {
            num_rows,
            residuals,
            hessians,
            scales,
            folds,
            has_weight,
        })
    }

    pub fn num_outputs(&self) -> usize {
        self.scales.len()
    }

    pub fn residuals(&self, output: usize) -> &[f32] {
        self.of_output(output).0
    }

    /// One output's residuals and hessians.
    fn of_output(&self, output: usize) -> (&[f32], &[f32]) {
        let rows = output * self.num_rows..(output + 1) * self.num_rows;
        (&self.residuals[rows.clone()], &self.hessians[rows])
    }

    /// The rows with weight in each group.
    pub fn counts(&self, groups: &Groups) -> Result<Vec<u32>> {
        let mut counts = memory::zeroed::<u32>(groups.len())?;
        for (&group, &has) in groups.of_rows.iter().zip(&self.has_weight) {
            counts[group as usize] += u32::from(has);
        }
        Ok(counts)
    }

    /// For each row, how many others its group's count has.
    pub fn others(&self, groups: &Groups, counts: &[u32]) -> Result<Vec<f32>> {
        let rows = groups.of_rows.iter().zip(&self.has_weight);
        memory::collected(
            rows.map(|(&group, &has)| (counts[group as usize] - u32::from(has)) as f32),
        )
    }

    /// The statistic of each group, and that of each row from the other folds.
    pub fn statistic(&self, groups: &Groups, statistic: Statistic) -> Result<(Vec<f32>, Vec<f32>)> {
        let (residuals, hessians) = self.of_output(statistic.output);
        let add = |sums: &mut [[f64; 2]], row: u32| {
            let sums = &mut sums[groups.of(row)];
            sums[0] += f64::from(residuals[row as usize]);
            sums[1] += f64::from(hessians[row as usize]);
        };
        let scale = self.scales[statistic.output];
        let step = |residual: f64, hessian: f64| {
            let step = residual / (scale * (hessian + statistic.smoothing));
            (step as f32).clamp(f32::MIN, f32::MAX)
        };
        let mut totals = memory::zeroed(groups.len())?;
        (0..self.num_rows as u32).for_each(|row| add(&mut totals, row));
        let mut in_fold = memory::zeroed(groups.len())?;
        let mut of_rows = memory::zeroed(self.num_rows)?;
        for rows in &self.folds {
            rows.iter().for_each(|&row| add(&mut in_fold, row));
            for &row in rows {
                let (all, own) = (totals[groups.of(row)], in_fold[groups.of(row)]);
                of_rows[row as usize] = step(all[0] - own[0], all[1] - own[1]);
            }
            (rows.iter()).for_each(|&row| in_fold[groups.of(row)] = [0.0; 2]);
        }
        let of_groups = memory::collected(totals.iter().map(|sums| step(sums[0], sums[1])))?;
        Ok((of_groups, of_rows))
    }

    /// The statistics of the outputs that the groups tell most about, best first, and the evidence
    /// for the best.
    pub fn best_statistics(&self, groups: &Groups, most: usize) -> Result<(Vec<Statistic>, f64)> {
        let assessed = (0..self.num_outputs()).map(|output| self.assess(groups, output));
        let mut assessed = assessed.collect::<Result<Vec<_>>>()?;
        assessed.sort_by(|a, b| b.1.total_cmp(&a.1));
        let clear = assessed.iter().filter(|each| each.1 >= MIN_EVIDENCE);
        Ok((clear.take(most).map(|each| each.0).collect(), assessed[0].1))
    }

    /// An output's statistic, and by how many standard errors the groups differ more than noise
    /// would make them. The smoothing is the variance within groups over that between them, both
    /// found from the products of pairs of rows in a group.
    fn assess(&self, groups: &Groups, output: usize) -> Result<(Statistic, f64)> {
        let (residuals, hessians) = self.of_output(output);
        let mut sums = memory::zeroed::<[f64; 5]>(groups.len())?;
        for (&group, (&r, &h)) in groups.of_rows.iter().zip(residuals.iter().zip(hessians)) {
            let (r, h) = (f64::from(r), f64::from(h));
            let terms = [r, r * r, (r * r) * (r * r), h, h * h];
            for (sum, term) in sums[group as usize].iter_mut().zip(terms) {
                *sum += term;
            }
        }
        let [mut products, mut pairs, mut noise, mut squares, mut rows] = [0.0; 5];
        for &[r, r2, r4, h, h2] in sums.iter().filter(|sums| sums[3] > 0.0) {
            products += (r * r - r2) / h;
            pairs += (h * h - h2) / h;
            noise += 2.0 * (r2 * r2 - r4) / (h * h);
            (squares, rows) = (squares + r2, rows + h);
        }
        let (smoothing, evidence) = match products > 0.0 && pairs > 0.0 && noise > 0.0 {
            true => (
                squares / rows / (products / pairs) - 1.0,
                products / noise.sqrt(),
            ),
            false => (SMOOTHING.1, 0.0),
        };
        let smoothing = smoothing.clamp(SMOOTHING.0, SMOOTHING.1);
        Ok((Statistic { output, smoothing }, evidence))
    }
}

/// Turns one output's gradients and hessians into those of [`Targets`], and returns the scale.
fn centre(gradients: &mut [f32], hessians: &mut [f32], weighted_rows: usize) -> f64 {
    let sum = |values: &[f32]| values.iter().map(|&value| f64::from(value)).sum::<f64>();
    let (gradient, hessian) = (sum(gradients), sum(hessians));
    if !(gradient.is_finite() && hessian.is_finite() && hessian > 0.0) {
        gradients.fill(0.0);
        hessians.fill(0.0);
        return 1.0;
    }
    let scale = hessian / weighted_rows.max(1) as f64;
    for (g, h) in gradients.iter_mut().zip(hessians) {
        *g = (f64::from(*h) * gradient / hessian - f64::from(*g)) as f32;
        *h = (f64::from(*h) / scale) as f32;
    }
    scale
}
