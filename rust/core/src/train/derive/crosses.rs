//! Chooses crosses of categorical columns by forward selection: a regression of the residuals on
//! the columns' statistics and counts takes on the cross that adds most, again and again.

use super::sample;
use super::statistics::{Groups, MIN_EVIDENCE, Targets};
use crate::data::workers::{pool_for, share};
use crate::dataset::Dataset;
use crate::derived::Key;
use crate::params::Params;
use crate::threads::ForkJoinPool;
use crate::{Result, memory};

const SAMPLE_ROWS: usize = 1 << 15;
/// This many of the best pairs are tried with each third column.
const EXTENDED_PAIRS: usize = 8;
/// The ridge penalty, which keeps a near copy of a chosen cross from looking new.
const RIDGE: f64 = 0.05;

/// The best pairs and triples of these columns, best first.
pub(super) fn choose(data: &Dataset, columns: &[Key], params: &Params) -> Result<Vec<Key>> {
    let data = &sample(data, SAMPLE_ROWS, params)?;
    let targets = &Targets::new(data, params)?;
    let pool = &pool_for(4 * data.num_rows() * columns.len(), params.num_threads);
    let candidates = |keys: Vec<Key>| -> Result<Vec<Candidate>> {
        let all = share(pool, keys.into_iter(), |key| {
            Candidate::new(data, targets, key)
        })?;
        Ok(all.into_iter().flatten().collect())
    };
    let extended = |parents: &[Key]| {
        let with_each = |parent| columns.iter().filter_map(move |each| crossed(parent, each));
        let mut keys = Vec::from_iter(parents.iter().flat_map(with_each));
        keys.sort_by(|a, b| a.columns.cmp(&b.columns));
        keys.dedup();
        keys
    };
    let mut all = candidates(columns.to_vec())?;
    all.extend(candidates(extended(columns))?);
    let pairs = select(&all, EXTENDED_PAIRS.min(params.category_crosses), pool)?;
    all.extend(candidates(extended(&pairs))?);
    select(&all, params.category_crosses, pool)
}

/// The key of both keys' columns, if they share none and it fits.
pub(super) fn crossed(left: &Key, right: &Key) -> Option<Key> {
    let digits = |key: &Key| Vec::from_iter(key.columns.iter().copied().zip(key.limits.clone()));
    let mut digits = [digits(left), digits(right)].concat();
    digits.sort_unstable();
    let (columns, limits) = digits.into_iter().unzip();
    let key = Key { columns, limits };
    (key.columns.is_sorted_by(|a, b| a < b) && key.range().is_some()).then_some(key)
}

/// A column or cross whose categories clearly differ.
struct Candidate {
    key: Key,
    /// The output that it tells most about.
    output: usize,
    /// Each row's statistic and rarity, with mean 0 and length 1.
    regressors: [Vec<f32>; 2],
    /// The t-value of each regressor alone, for each output.
    t_values: [Vec<f64>; 2],
}

impl Candidate {
    fn new(data: &Dataset, targets: &Targets, key: Key) -> Result<Option<Self>> {
        let groups = Groups::new(data, &key)?;
        let Some(&statistic) = targets.best_statistics(&groups, 1)?.0.first() else {
            return Ok(None);
        };
        let counts = targets.others(&groups, &targets.counts(&groups)?)?;
        let rarities = memory::collected(counts.iter().map(|count| 1.0 / (1.0 + count)))?;
        let regressors = [targets.statistic(&groups, statistic)?.1, rarities].map(standardised);
        let t_values = regressors.each_ref().map(|values| {
            let t_value = |output| {
                let residuals = targets.residuals(output);
                let variance = dot(residuals, residuals) / residuals.len() as f64;
                dot(values, residuals) / variance.sqrt().max(f64::MIN_POSITIVE)
            };
            (0..targets.num_outputs()).map(t_value).collect()
        });
        Ok(Some(Self {
            key,
            output: statistic.output,
            regressors,
            t_values,
        }))
    }
}

fn standardised(mut values: Vec<f32>) -> Vec<f32> {
    let mean = values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean as f32);
    let length = dot(&values, &values).sqrt().max(f64::MIN_POSITIVE);
    (values.iter_mut()).for_each(|value| *value = (f64::from(*value) / length) as f32);
    values
}

/// Separate sums let the compiler use vectors without changing the result.
fn dot(a: &[f32], b: &[f32]) -> f64 {
    let product = |(&a, &b): (&f32, &f32)| f64::from(a) * f64::from(b);
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            sums[lane] += product((&a[lane], &b[lane]));
        }
    }
    sums.into_iter()
        .chain(a_rest.iter().zip(b_rest).map(product))
        .sum()
}

/// What is left of a regressor beside those in the regression.
struct Remainder<'a> {
    values: &'a [f32],
    /// Its row of the Cholesky factor.
    loadings: Vec<f64>,
    variance: f64,
    /// With each output's residuals.
    covariances: Vec<f64>,
}

impl Remainder<'_> {
    fn remove(&mut self, taken: &Remainder) {
        let pairs = self.loadings.iter().zip(&taken.loadings);
        let shared = dot(self.values, taken.values) - pairs.map(|(a, b)| a * b).sum::<f64>();
        for (own, other) in self.covariances.iter_mut().zip(&taken.covariances) {
            *own -= other * shared / taken.variance;
        }
        self.variance -= shared * shared / taken.variance;
        self.loadings.push(shared / taken.variance.sqrt());
    }

    fn t_value(&self, output: usize) -> f64 {
        self.covariances[output] / self.variance.sqrt()
    }
}

/// Up to `wanted` crosses, once all the single columns are in the regression.
fn select(candidates: &[Candidate], wanted: usize, pool: &ForkJoinPool) -> Result<Vec<Key>> {
    let mut open = Vec::from_iter(candidates.iter().map(|candidate| {
        let remainder = |which: usize| Remainder {
            values: &candidate.regressors[which],
            loadings: Vec::new(),
            variance: 1.0 + RIDGE,
            covariances: candidate.t_values[which].clone(),
        };
        (candidate, [0, 1].map(remainder))
    }));
    let mut chosen = Vec::new();
    while chosen.len() < wanted {
        let gains = open.iter().map(|(candidate, [statistic, rarity])| {
            // A statistic that points the wrong way only betrays the folds.
            let a = statistic.t_value(candidate.output).max(0.0);
            let b = rarity.t_value(candidate.output);
            match candidate.key.columns.len() {
                1 => f64::INFINITY,
                _ => a * a + b * b,
            }
        });
        let clear = (gains.enumerate()).filter(|each| each.1 > MIN_EVIDENCE * MIN_EVIDENCE);
        let Some((best, _)) = clear.min_by(|a, b| b.1.total_cmp(&a.1)) else {
            break;
        };
        let (candidate, [statistic, mut rarity]) = open.remove(best);
        rarity.remove(&statistic);
        share(pool, open.iter_mut().flat_map(|each| &mut each.1), |rest| {
            rest.remove(&statistic);
            rest.remove(&rarity);
            Ok(())
        })?;
        chosen.extend((candidate.key.columns.len() > 1).then(|| candidate.key.clone()));
    }
    Ok(chosen)
}
