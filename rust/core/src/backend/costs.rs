//! Cost-efficient gradient boosting (CEGB): each split pays for its work at prediction.

use super::bag::Bag;
use super::bin_tree::BinTree;
use crate::dataset::BinnedFeature;
use crate::tree::{Cost, TreeConfig};
use crate::{Result, memory};

/// The features whose costs have been paid. It lasts from tree to tree.
#[derive(Default)]
pub struct UsedFeatures {
    /// Whether any tree has split on each feature.
    pub features: Vec<bool>,
    /// The rows for which each feature with a lazy penalty has been read.
    pub rows: Vec<Option<Bag>>,
}

pub struct Costs {
    per_row: f64,
    /// For each usable feature, paid once for the model.
    coupled: Vec<f64>,
    /// For each usable feature, paid once for each row.
    lazy: Vec<f64>,
    num_rows: usize,
    pub used: UsedFeatures,
}

impl Costs {
    pub fn new(config: &TreeConfig) -> Option<Self> {
        let (data, params) = (&config.data, &config.params);
        let scaled = |penalties: &[f64]| {
            let penalty = |column: usize| penalties.get(column).copied().unwrap_or(0.0);
            let scale = |feature: &BinnedFeature| params.cegb_tradeoff * penalty(feature.index);
            data.features().iter().map(scale).collect()
        };
        let count = data.features().len();
        config.has_costs().then(|| Costs {
            per_row: params.cegb_tradeoff * params.cegb_penalty_split,
            coupled: scaled(&params.cegb_penalty_feature_coupled),
            lazy: scaled(&params.cegb_penalty_feature_lazy),
            num_rows: data.num_rows(),
            used: UsedFeatures {
                features: vec![false; count],
                rows: vec![None; count],
            },
        })
    }

    /// A copy of what has been paid for so far, if any cost goes by row.
    pub fn used_by_row(&self) -> Result<Option<UsedFeatures>> {
        if self.lazy.iter().all(|&cost| cost == 0.0) {
            return Ok(None);
        }
        let copy = |bag: &Bag| memory::copied(&bag.words).map(|words| Bag { words });
        let copy = |read: &Option<Bag>| read.as_ref().map(copy).transpose();
        let rows = self.used.rows.iter().map(copy).collect::<Result<_>>()?;
        let features = self.used.features.clone();
        Ok(Some(UsedFeatures { features, rows }))
    }

    /// Each feature's cost in the leaf that has these rows.
    pub fn for_leaf<'a>(&self, rows: impl Iterator<Item = &'a [u32]> + Clone) -> Vec<Cost> {
        let count: usize = rows.clone().map(<[u32]>::len).sum();
        let cost = |feature: usize| {
            let may_fall = !self.used.features[feature] && self.coupled[feature] != 0.0;
            let unread = match &self.used.rows[feature] {
                Some(read) => (rows.clone().flatten())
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

    /// Pays for a finished tree, given the rows of each of its leaves.
    pub fn pay_for_tree<'a>(
        &mut self,
        tree: &BinTree,
        rows: impl Fn(usize) -> Vec<&'a [u32]>,
    ) -> Result<()> {
        // Undoing the splits, last first, gathers each node's rows in the leaf that it split.
        let mut leaves = Vec::from_iter((0..=tree.nodes.len()).map(rows));
        for (node, leaf) in tree.nodes.iter().zip(tree.split_leaves()).rev() {
            let right = leaves.pop().unwrap_or_default();
            leaves[leaf].extend(right);
            self.pay(node.feature, leaves[leaf].iter().copied())?;
        }
        Ok(())
    }

    /// Pays for a split of `rows`, and returns by how much that lowers the feature's cost in other
    /// leaves.
    pub fn pay<'a>(&mut self, feature: u32, rows: impl Iterator<Item = &'a [u32]>) -> Result<f64> {
        let feature = feature as usize;
        if self.lazy[feature] != 0.0 {
            let read = match &mut self.used.rows[feature] {
                Some(read) => read,
                none => none.insert(Bag::empty(self.num_rows)?),
            };
            rows.flatten().for_each(|&row| read.insert(row as usize));
        }
        let was_paid = std::mem::replace(&mut self.used.features[feature], true);
        Ok(if was_paid { 0.0 } else { self.coupled[feature] })
    }
}
