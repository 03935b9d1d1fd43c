//! Cost-efficient boosting: each split pays for the work that it adds at prediction time.

use super::Learner;
use super::search::Cost;
use crate::backend::Bag;
use crate::dataset::Dataset;
use crate::params::Params;
use crate::{Result, memory};

/// What has been paid for. It lasts from tree to tree.
#[derive(Default)]
pub struct Purchases {
    /// Whether any tree has split on each feature.
    pub features: Vec<bool>,
    /// The rows for which each feature with a lazy penalty has been read.
    pub rows: Vec<Option<Bag>>,
}

impl Purchases {
    fn copied(&self) -> Result<Self> {
        let copy = |bag: &Bag| memory::copied(&bag.words).map(|words| Bag { words });
        let rows = self
            .rows
            .iter()
            .map(|read| read.as_ref().map(copy).transpose());
        Ok(Self {
            features: self.features.clone(),
            rows: rows.collect::<Result<_>>()?,
        })
    }
}

impl Learner {
    /// What has been paid for so far, if any cost goes by row.
    pub fn purchases_by_row(&self) -> Result<Option<Purchases>> {
        let goes_by_row = |costs: &&Costs| costs.lazy.iter().any(|&cost| cost != 0.0);
        let costs = self.costs.as_ref().filter(goes_by_row);
        costs.map(|costs| costs.purchases.copied()).transpose()
    }

    /// Takes back all that was paid for since these purchases.
    pub fn refund_since(&mut self, purchases: Purchases) {
        if let Some(costs) = &mut self.costs {
            costs.purchases = purchases;
        }
    }

    /// Takes over what another learner on the same data has paid for.
    pub fn inherit_purchases(&mut self, other: Learner) {
        if let Some(costs) = other.costs {
            self.refund_since(costs.purchases);
        }
    }

    pub fn refund_all(&mut self) {
        self.costs = Costs::new(&self.data, &self.params);
    }
}

pub struct Costs {
    per_row: f64,
    /// For each usable feature, paid once for the model.
    coupled: Vec<f64>,
    /// For each usable feature, paid once for each row.
    lazy: Vec<f64>,
    num_rows: usize,
    pub purchases: Purchases,
}

impl Costs {
    pub fn new(data: &Dataset, params: &Params) -> Option<Self> {
        let (coupled, lazy) = (
            &params.cegb_penalty_feature_coupled,
            &params.cegb_penalty_feature_lazy,
        );
        let scaled = |penalties: &[f64]| {
            let penalty = |column: usize| penalties.get(column).copied().unwrap_or(0.0);
            data.features()
                .iter()
                .map(|f| params.cegb_tradeoff * penalty(f.index))
                .collect()
        };
        let count = data.features().len();
        (params.cegb_penalty_split > 0.0 || !coupled.is_empty() || !lazy.is_empty()).then(|| {
            Costs {
                per_row: params.cegb_tradeoff * params.cegb_penalty_split,
                coupled: scaled(coupled),
                lazy: scaled(lazy),
                num_rows: data.num_rows(),
                purchases: Purchases {
                    features: vec![false; count],
                    rows: vec![None; count],
                },
            }
        })
    }

    /// Each feature's cost in the leaf that has these rows.
    pub fn for_leaf<'a>(&self, rows: impl Iterator<Item = &'a [u32]> + Clone) -> Vec<Cost> {
        let count: usize = rows.clone().map(<[u32]>::len).sum();
        let cost = |feature: usize| {
            let may_fall = !self.purchases.features[feature] && self.coupled[feature] != 0.0;
            let unread = match &self.purchases.rows[feature] {
                Some(read) => rows
                    .clone()
                    .flatten()
                    .filter(|&&r| !read.contains(r as usize))
                    .count(),
                None => count,
            };
            let coupled = if may_fall { self.coupled[feature] } else { 0.0 };
            let amount = self.per_row * count as f64 + coupled + self.lazy[feature] * unread as f64;
            Cost { amount, may_fall }
        };
        (0..self.lazy.len()).map(cost).collect()
    }

    /// Pays for a split of `rows`, and returns by how much that lowers the feature's cost in other
    /// leaves.
    pub fn pay(&mut self, feature: u32, rows: impl Iterator<Item = u32>) -> Result<f64> {
        let feature = feature as usize;
        if self.lazy[feature] != 0.0 {
            let read = match &mut self.purchases.rows[feature] {
                Some(read) => read,
                none => none.insert(Bag::empty(self.num_rows)?),
            };
            rows.for_each(|row| read.insert(row as usize));
        }
        let was_paid = std::mem::replace(&mut self.purchases.features[feature], true);
        Ok(if was_paid { 0.0 } else { self.coupled[feature] })
    }
}
