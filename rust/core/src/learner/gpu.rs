//! Runs the grower on the GPU back end, which holds the tree's gradients and bag itself.

use super::{GrownTree, Learner};
use crate::backend::BinTree;
use crate::backend::gpu::GpuBackend;
use crate::{Result, tree};

impl Learner {
    pub fn grow_on_gpu(&mut self, backend: &mut GpuBackend, output: usize) -> Result<GrownTree> {
        let (config, sampler, cutoff) = (&self.config, &mut self.sampler, &mut self.cutoff);
        sampler.start_tree();
        let grown = self
            .weights
            .grow(!backend.has_unit_hessians, |counts_rows| {
                let features = sampler.tree_features();
                let finder = &mut backend.start_tree(config, output, &features, counts_rows)?;
                tree::grow(config, finder, sampler, cutoff)
            })?;
        let (tree, splits) = grown.tree.finish();
        Ok(GrownTree {
            bin_tree: BinTree::new(&tree, &splits, &config.data),
            tree,
            splits,
            tree_leaves: None,
        })
    }
}
