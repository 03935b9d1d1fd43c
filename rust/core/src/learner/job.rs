//! One tree, from its gradients to its nodes.

use crate::Result;
use crate::backend::{Backend, BinTree, Costs, TreeInput, TreeSetup};
use crate::dataset::Metadata;
use crate::model::Tree;
use crate::params::TreeMethod;
use crate::tree::{self, Condition, Cutoff, FeatureSampler, Grown, Split, TreeConfig};

/// What histograms may take when `histogram_pool_size` sets no limit.
const DEFAULT_POOL_MEGABYTES: f64 = 1024.0;
/// A row is light if it weighs less than the mean weight over this.
const UNEVEN_WEIGHT_RATIO: f64 = 8.0;

#[derive(Clone)]
pub struct GrownTree {
    /// Before shrinkage. It has a single leaf if no split gained.
    pub tree: Tree,
    pub bin_tree: BinTree,
    /// For each node, the leaf that it split and the split.
    pub(super) splits: Vec<(usize, Split)>,
    /// For each of the back end's leaves, the tree's leaf that it lies in, unless they are the same.
    pub(super) tree_leaves: Option<Vec<usize>>,
}

impl GrownTree {
    /// Drops what only monotone constraints need, so that copies are cheap.
    pub fn without_splits(self) -> Self {
        let splits = Vec::new();
        GrownTree { splits, ..self }
    }
}

/// How trees are grown.
pub struct TreeJob<'a> {
    pub config: &'a TreeConfig,
    pub weights: Weights,
    /// How many trees share `histogram_pool_size`.
    pub trees_at_once: usize,
}

impl TreeJob<'_> {
    /// Grows the tree, on the features that `sampler` has just drawn.
    pub fn run(
        &self,
        input: TreeInput<'_>,
        backend: &mut dyn Backend,
        sampler: &mut FeatureSampler,
        mut costs: Option<&mut Costs>,
        cutoff: &mut Cutoff,
    ) -> Result<GrownTree> {
        let config = self.config;
        let megabytes = match config.params.histogram_pool_size {
            // A symmetric tree's search reads all the histograms of a level at once.
            _ if config.is_symmetric() => f64::INFINITY,
            size if size > 0.0 => size,
            _ => DEFAULT_POOL_MEGABYTES,
        };
        let grown = self.weights.grow(input.hessians.is_some(), |counts_rows| {
            let setup = TreeSetup {
                input,
                config,
                features: sampler.tree_features(),
                costs: costs.as_deref_mut(),
                counts_rows,
                histogram_bytes: (megabytes * 1048576.0) as usize / self.trees_at_once,
            };
            let finder = &mut *backend.start_tree(setup)?;
            match config.is_symmetric() {
                true => tree::grow_symmetric(config, finder, sampler).map(Into::into),
                false => tree::grow(config, finder, sampler, cutoff),
            }
        })?;
        let pruned = grown.tree.pruned();
        let was_pruned = pruned.is_some();
        let (tree, mut splits) = pruned.unwrap_or(grown.tree).finish();
        for ((_, split), node) in splits.iter_mut().zip(&tree.nodes) {
            // Under `approx`, no other tree has this one's bins.
            if config.params.tree_method == TreeMethod::Approx && !node.rule.is_categorical() {
                split.condition = Condition::Value(node.rule.clone());
            }
        }
        let bin_tree = BinTree::new(&tree, &splits, &config.data);
        if was_pruned {
            backend.replay(&bin_tree, input.bag);
        }
        Ok(GrownTree {
            tree,
            bin_tree,
            splits,
            tree_leaves: grown.tree_leaves.filter(|_| !was_pruned),
        })
    }
}

/// Whether the sample weights let row counts be estimated from hessians, as LightGBM always does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Weights {
    Equal,
    /// Rows are counted only if the estimates leave the root with no split.
    Varied,
    /// Most rows are light, so rows are always counted.
    VeryUneven,
}

impl Weights {
    /// Calls `grow` with whether to count rows.
    pub fn grow<'a>(
        self,
        has_hessians: bool,
        mut grow: impl FnMut(bool) -> Result<Grown<'a>>,
    ) -> Result<Grown<'a>> {
        let grown = grow(has_hessians && self == Weights::VeryUneven)?;
        if grown.tree.num_nodes() == 0 && has_hessians && self == Weights::Varied {
            // Rows are estimated from hessians, so a few heavy ones can make every split seem to
            // break `min_data_in_leaf`. Try again with exact counts.
            return grow(true);
        }
        Ok(grown)
    }

    pub fn of(metadata: &Metadata) -> Result<Self> {
        let (weights, owners) = (
            metadata.weight.as_deref().unwrap_or_default(),
            &metadata.owners,
        );
        if owners.are_equal(weights.iter().map(|&weight| weight.into()))? {
            return Ok(Weights::Equal);
        }
        let mut sum = [0.0f64];
        owners.in_order(weights.len(), &mut sum, |sum, span| {
            (weights[span.rows.clone()].iter()).for_each(|&weight| sum[0] += f64::from(weight));
        })?;
        let light = (sum[0] / owners.total(weights.len()) as f64 / UNEVEN_WEIGHT_RATIO) as f32;
        // Rows of weight zero are meant to be absent, and estimates rightly leave them out.
        let below = |limit| owners.count(weights.iter().filter(|&&w| 0.0 < w && w < limit).count());
        Ok(match 2 * below(light)? > below(f32::INFINITY)? {
            true => Weights::VeryUneven,
            false => Weights::Varied,
        })
    }
}
