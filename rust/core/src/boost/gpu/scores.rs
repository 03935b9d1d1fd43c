//! Scores whose sums are on a GPU. The host's are then a copy, made when they are read.

use crate::Result;
use crate::backend::BinTree;
use crate::backend::gpu::{GpuScores, Queue};
use crate::boost::scores::Scores;
use crate::model::Model;
use crate::threads::ForkJoinPool;

impl Scores {
    /// Keeps the sums on this queue's device from now on, or with `None` on the host.
    pub fn move_to(&mut self, queue: Option<&Queue>, pool: &ForkJoinPool) -> Result<()> {
        if self.gpu.as_ref().map(|gpu| &gpu.queue) != queue {
            self.gpu = None;
            self.invalidate();
            let (data, outputs) = (self.data(), self.sums.len() / self.data().num_rows());
            let upload = |queue| GpuScores::new(queue, data, outputs, pool);
            self.gpu = queue.map(upload).transpose()?;
        }
        Ok(())
    }

    /// Brings the host's copy up to date.
    pub fn download(&mut self) -> Result<()> {
        (self.gpu.as_mut()).map_or(Ok(()), |gpu| gpu.download(&mut self.sums))
    }

    /// Gives the device the sums that the host has just set.
    pub fn upload(&mut self) -> Result<()> {
        (self.gpu.as_mut()).map_or(Ok(()), |gpu| gpu.upload(&self.sums))
    }

    /// Adds one of the model's trees. An initial model may have some that need raw values, which
    /// only the host has.
    pub fn add_tree_on_gpu(
        &mut self,
        model: &Model,
        index: usize,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        let (tree, output) = (&model.trees[index], index % model.trees_per_iteration);
        let in_bins = BinTree::from_tree(tree, self.data()).filter(GpuScores::can_add);
        if let (Some(gpu), Some(in_bins), None) = (&mut self.gpu, in_bins, &tree.linear) {
            return gpu.add_tree(&in_bins, output, &tree.leaf_values());
        }
        self.download()?;
        self.add_tree(model, index, 1.0, pool)?;
        self.upload()
    }
}
