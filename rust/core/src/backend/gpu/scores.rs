//! A dataset's raw scores on the device.

use std::sync::Arc;

use super::bins::{GpuBins, GpuTree};
use super::launch;
use super::queue::{Buffer, Queue};
use crate::Result;
use crate::backend::{BinTree, SplitRule};
use crate::dataset::Dataset;
use crate::threads::ForkJoinPool;

pub struct GpuScores {
    pub queue: Queue,
    pub(super) bins: Arc<GpuBins>,
    /// Output-major.
    pub(super) sums: Buffer<f64>,
    pub(super) len: usize,
    /// The tree that is being added, and its leaves' values.
    tree: GpuTree,
    values: Buffer<f64>,
    /// Whether the sums have changed since they were last copied to or from the host.
    has_changed: bool,
}

impl GpuScores {
    /// Uploads the dataset's bins. The scores are yet to be set.
    pub fn new(queue: &Queue, data: &Dataset, outputs: usize, pool: &ForkJoinPool) -> Result<Self> {
        let len = data.num_rows().saturating_mul(outputs);
        Ok(GpuScores {
            sums: queue.allocate(len)?,
            len,
            bins: Arc::new(GpuBins::new(queue, data, pool)?),
            tree: GpuTree::new(queue),
            values: queue.empty(),
            has_changed: false,
            queue: queue.clone(),
        })
    }

    /// Sets every row's score for one output.
    pub fn fill(&mut self, output: usize, value: f64) -> Result<()> {
        let (queue, rows) = (&self.queue, self.bins.rows);
        let (first, count) = ((output * rows) as u64, rows as u32);
        self.has_changed = true;
        launch! { queue, fill_scores[queue.groups_for(rows)], &self.sums, &first, &count, &value }
    }

    /// Whether no split reads raw values.
    pub fn can_add(tree: &BinTree) -> bool {
        (tree.nodes.iter()).all(|node| matches!(node.rule, SplitRule::Bins(_)))
    }

    /// Adds the value of each row's leaf to its score for one output.
    pub fn add_tree(&mut self, tree: &BinTree, output: usize, values: &[f64]) -> Result<()> {
        self.tree.set(tree, &self.bins)?;
        self.values.write(values)?;
        self.has_changed = true;
        let (GpuTree { nodes, root, sets }, bins) = (&self.tree, &self.bins);
        let (rows, first) = (bins.rows as u32, (output * bins.rows) as u64);
        launch! {
            self.queue, add_tree[self.queue.groups_for(bins.rows)],
            nodes, root, &rows, &bins.packed, sets, &self.values, &self.sums, &first
        }
    }

    /// Sets all scores. An output's that are all the same, as at the start, need not cross.
    pub fn upload(&mut self, sums: &[f64]) -> Result<()> {
        for (output, sums) in sums.chunks(self.bins.rows).enumerate() {
            match sums.is_sorted_by(|a, b| a.to_bits() == b.to_bits()) {
                true => self.fill(output, sums[0])?,
                false => self.sums.write_at(output * sums.len(), sums)?,
            }
        }
        self.has_changed = false;
        Ok(())
    }

    /// Brings the host's copy of the scores up to date.
    pub fn download(&mut self, copy: &mut [f64]) -> Result<()> {
        if self.has_changed {
            self.sums.read_at(0, copy)?;
            self.has_changed = false;
        }
        Ok(())
    }
}
