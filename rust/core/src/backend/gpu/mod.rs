//! The GPU back end, on OpenCL. It gives the CPU's results to the bit.
//!
//! Everything that has a value for each row stays on the device. [`GpuBackend`] grows trees from
//! gradients that [`GpuObjective`] computes, [`GpuScores`] adds the trees up, and [`GpuMetric`]
//! evaluates them. Each of those launches the kernels of its own job, which are in `kernels/`.

mod bins;
mod choice;
mod device;
mod metric;
mod objective;
mod queue;
mod root;
mod scores;
mod source;
mod step;
mod tree;
mod types;

use std::sync::Arc;

use bins::{GpuBins, GpuTree};
pub use choice::Choice;
pub use device::Device;
pub use metric::GpuMetric;
pub use objective::GpuObjective;
use queue::Buffer;
pub use queue::Queue;
#[cfg(test)]
pub use queue::{TRAFFIC, Traffic};
pub use scores::GpuScores;
#[cfg(test)]
pub use source::source;
use step::Workspace;
pub use types::BagDraw;

use super::{BAG_BLOCK, BinTree};
use crate::random::Random;
use crate::{Result, memory};

/// Grows one tree after another on a dataset's bins.
pub struct GpuBackend {
    queue: Queue,
    bins: Arc<GpuBins>,
    /// Each row's gradient and hessian, output by output.
    pairs: Buffer<[f32; 2]>,
    /// Whether every hessian is 1.
    pub has_unit_hessians: bool,
    /// The rows of the next tree, and then of the last.
    pub bag: BagDraw,
    /// What leads from the generator of a block of rows to each row's draw.
    jumps: Buffer<[u32; 2]>,
    /// A bit for each positive row, once bags by class need them.
    positives: Buffer<u64>,
    workspace: Workspace,
    /// The tree of [`GpuBackend::find_leaves`], and each row's leaf in it.
    last_tree: GpuTree,
    leaves: Buffer<u32>,
}

impl GpuBackend {
    pub fn new(scores: &GpuScores) -> Result<Self> {
        let queue = &scores.queue;
        let jumps = (1..=BAG_BLOCK as u64).map(|draws| Random::jump(draws).into());
        Ok(GpuBackend {
            bins: Arc::clone(&scores.bins),
            pairs: queue.allocate(scores.len)?,
            has_unit_hessians: false,
            bag: BagDraw::ALL,
            jumps: queue.upload(&Vec::from_iter(jumps))?,
            positives: queue.empty(),
            workspace: Workspace::new(queue, scores.bins.rows)?,
            last_tree: GpuTree::new(queue),
            leaves: queue.empty(),
            queue: queue.clone(),
        })
    }

    /// Takes one output's gradients and hessians from the host. `None` means hessians of 1.
    pub fn set_gradients(
        &mut self,
        output: usize,
        (gradients, hessians): (&[f32], Option<&[f32]>),
    ) -> Result<()> {
        let pair = |(row, &gradient)| [gradient, hessians.map_or(1.0, |all: &[f32]| all[row])];
        let pairs = memory::collected(gradients.iter().enumerate().map(pair))?;
        self.has_unit_hessians = hessians.is_none();
        self.pairs.write_at(output * self.bins.rows, &pairs)
    }

    /// Sets the rows of the next trees. `positives` is called once, if some bag goes by class.
    pub fn set_bag(
        &mut self,
        bag: BagDraw,
        positives: impl FnOnce() -> Result<Vec<u64>>,
    ) -> Result<()> {
        if bag.limits[0] != bag.limits[1] && self.positives.is_empty() {
            self.positives.write(&positives()?)?;
        }
        self.bag = bag;
        Ok(())
    }

    /// Finds each row's leaf in the tree that has just been grown. The rows outside its bag get one
    /// more leaf of their own.
    pub fn find_leaves(&mut self, tree: &BinTree) -> Result<()> {
        let (bins, outside) = (&*self.bins, tree.nodes.len() as u32 + 1);
        self.leaves.reserve(bins.rows)?;
        self.last_tree.set(tree, bins)?;
        let (GpuTree { nodes, root, sets }, rows) = (&self.last_tree, bins.rows as u32);
        launch! {
            self.queue, find_leaves[self.queue.groups_for(bins.rows)],
            nodes, root, &rows, &bins.packed, sets, &self.bag, &self.jumps, &self.positives,
            &outside, &self.leaves
        }
    }

    /// What [`GpuBackend::find_leaves`] found.
    pub fn download_leaves(&self) -> Result<Vec<u32>> {
        self.leaves.download(0..self.bins.rows)
    }
}

/// `launch! { queue, kernel[groups], arguments.. }` queues a kernel.
macro_rules! launch {
    ($queue:expr, $kernel:ident[$groups:expr], $($argument:expr),+) => {
        $queue.launch(stringify!($kernel), $groups, &[$($argument),+])
    };
}
use launch;
