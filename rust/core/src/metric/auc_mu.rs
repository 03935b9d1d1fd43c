//! AUC-mu, from Kleiman and Page (2019): the mean, over pairs of classes, of how well the scores
//! separate that pair.

use super::curve::Sweep;
use crate::Result;
use crate::memory;
use crate::objective::{Labels, Weights};
use crate::params::{Domain, MetricKind, Params};
use crate::threads::ForkJoinPool;

pub(super) struct AucMu {
    rows: usize,
    /// The rows of each class.
    members: Vec<Vec<u32>>,
    weights: Weights,
    /// The cost of each confusion, row by row. Empty when they are all equal.
    costs: Vec<f64>,
}

impl AucMu {
    pub fn new(params: &Params, labels: &Labels) -> Result<Self> {
        let (rows, classes) = (labels.metadata.num_rows, params.num_class);
        let mut members = vec![Vec::new(); classes];
        let classes_by_row = labels.checked(Domain::Classes)?;
        for (row, label) in (0..rows).zip(classes_by_row.iter()) {
            memory::push(&mut members[label as usize], row as u32)?;
        }
        let mut costs = params.auc_mu_weights.clone();
        for diagonal in costs.iter_mut().step_by(classes + 1) {
            *diagonal = 0.0;
        }
        Ok(Self {
            rows,
            members,
            weights: labels.weights()?,
            costs,
        })
    }

    /// Pairs with a class that has no rows are left out.
    pub fn evaluate(&self, scores: &[f64], pool: &ForkJoinPool) -> Result<f64> {
        let present: Vec<_> = (0..self.members.len())
            .filter(|&class| !self.members[class].is_empty())
            .collect();
        // Each task takes the classes up to half way round the circle, so all have equal work.
        let count = present.len();
        let areas = pool.map(count, |first| {
            let partners = (count - 1) / 2 + usize::from(count % 2 == 0 && first < count / 2);
            (1..=partners).try_fold((0.0, 0.0), |(sum, pairs), step| {
                let second = present[(first + step) % count];
                let area = self.separation(scores, present[first], second, pool)?;
                Ok(area.map_or((sum, pairs), |area| (sum + area, pairs + 1.0)))
            })
        });
        let areas: Vec<(f64, f64)> = areas.into_iter().collect::<Result<_>>()?;
        let (sum, pairs) = areas.iter().fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        Ok(if pairs > 0.0 { sum / pairs } else { 1.0 })
    }

    fn separation(
        &self,
        scores: &[f64],
        first: usize,
        second: usize,
        pool: &ForkJoinPool,
    ) -> Result<Option<f64>> {
        let classes = self.members.len();
        let direction: Vec<(usize, f64)> = if self.costs.is_empty() {
            vec![(first, 1.0), (second, -1.0)]
        } else {
            let gap =
                |class| self.costs[first * classes + class] - self.costs[second * classes + class];
            (0..classes)
                .map(|class| (class, gap(class) * (gap(first) - gap(second)).signum()))
                .collect()
        };
        let rows = memory::joined(&[&self.members[first], &self.members[second]])?;
        let project = |&row: &u32| {
            let term =
                |(class, factor): &(usize, f64)| factor * scores[class * self.rows + row as usize];
            direction.iter().map(term).sum()
        };
        let projected: Vec<f64> = memory::collected(rows.iter().map(project))?;
        let masses = |index: usize| {
            let is_first = index < self.members[first].len();
            [is_first, !is_first]
                .map(|counts| f32::from(counts) * self.weights.get(rows[index] as usize) as f32)
        };
        Ok(Sweep::over(MetricKind::Auc, &projected, pool, masses)?.area(MetricKind::Auc))
    }
}
