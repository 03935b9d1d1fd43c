//! Each row's leaf in one tree, for work that goes over the rows more than once.

use super::gradients::Gradients;
use crate::backend::{Bag, BinTree};
use crate::dataset::Dataset;
use crate::simd::{self, add_gathered};
use crate::threads::ForkJoinPool;
use crate::tree::GradientPair;
use crate::{Result, memory, vectorised};

/// Fewer rows than this are not worth another thread.
const TASK_ROWS: usize = 2048;
/// Neighbouring rows add to different copies of the sums. Most rows are often in one leaf, and each
/// add would wait for the last.
const COPIES: usize = 4;
/// Rows whose gradients are widened at a time.
const TILE: usize = 64 * COPIES;

/// Its buffers are reused from tree to tree.
#[derive(Default)]
pub struct RowLeaves {
    leaves: Vec<u32>,
    /// The same as bytes, or empty if they do not fit.
    bytes: Vec<u8>,
    num_leaves: usize,
}

impl RowLeaves {
    /// Sends the rows down a tree.
    pub fn find(&mut self, tree: &BinTree, data: &Dataset, pool: &ForkJoinPool) -> Result<()> {
        if self.leaves.len() != data.num_rows() {
            self.leaves = memory::zeroed(data.num_rows())?;
        }
        tree.leaves(data, &mut self.leaves, pool);
        self.num_leaves = tree.nodes.len() + 1;
        self.bytes.clear();
        match self.num_leaves {
            ..=256 => memory::extend(&mut self.bytes, self.leaves.iter().map(|&leaf| leaf as u8)),
            _ => Ok(()),
        }
    }

    pub fn as_slice(&self) -> &[u32] {
        &self.leaves
    }

    /// Adds to each row's score the value of its leaf.
    pub fn add_values(&self, values: &[f64], scores: &mut [f64], pool: &ForkJoinPool) {
        let task_rows = scores.len().div_ceil(pool.size()).max(TASK_ROWS);
        pool.for_each_chunk(scores, task_rows, |first, scores| {
            if let Some(leaves) = self.bytes.get(first..first + scores.len()) {
                return add_gathered(simd::level(), values, leaves, scores);
            }
            for (score, &leaf) in scores.iter_mut().zip(&self.leaves[first..]) {
                *score += values[leaf as usize];
            }
        });
    }

    /// For each output, the sums over each leaf's rows in the bag. The order of adding does not
    /// depend on the threads.
    pub fn sum(
        &self,
        all: &Gradients,
        bag: Option<&Bag>,
        pool: &ForkJoinPool,
    ) -> Result<Vec<Vec<GradientPair>>> {
        // Rows outside the bag go to a spare leaf.
        let in_bag = bag.map(|bag| {
            let leaf = |(row, &leaf)| {
                if bag.contains(row) {
                    leaf
                } else {
                    self.num_leaves as u32
                }
            };
            memory::collected(self.leaves.iter().enumerate().map(leaf))
        });
        let (in_bag, block_rows) = (in_bag.transpose()?, TASK_ROWS.max(64 * self.num_leaves));
        let blocks = Vec::from_iter(in_bag.as_ref().unwrap_or(&self.leaves).chunks(block_rows));
        // Going block by block leaves each thread the rows whose gradients it has computed.
        let outputs = all.num_outputs();
        let parts = pool.map(blocks.len() * outputs, |task| {
            let (block, (gradients, hessians)) = (task / outputs, all.of(task % outputs));
            let first = block * block_rows;
            let values = (&gradients[first..], hessians.map(|all| &all[first..]));
            vectorised!(sum_block(blocks[block], values, self.num_leaves))
        });
        let mut parts = parts.into_iter();
        let mut totals = Vec::from_iter(parts.by_ref().take(outputs));
        for (part, output) in parts.zip((0..outputs).cycle()) {
            (totals[output].iter_mut().zip(part)).for_each(|(total, sum)| *total += sum);
        }
        Ok(totals)
    }
}

#[inline(always)]
fn sum_block(
    leaves: &[u32],
    (gradients, hessians): (&[f32], Option<&[f32]>),
    spare_leaf: usize,
) -> Vec<GradientPair> {
    let mut sums = vec![[GradientPair::ZERO; COPIES]; spare_leaf + 1];
    let mut pairs = [GradientPair::ZERO; TILE];
    for (leaves, first) in leaves.chunks(TILE).zip((0..).step_by(TILE)) {
        let hessians = hessians.map_or(&[1.0; TILE][..], |hessians| &hessians[first..]);
        for ((pair, &gradient), &hessian) in pairs.iter_mut().zip(&gradients[first..]).zip(hessians)
        {
            *pair = GradientPair::new(gradient.into(), hessian.into());
        }
        let (runs, rest) = leaves.as_chunks::<COPIES>();
        for (leaves, pairs) in runs.iter().zip(pairs.as_chunks::<COPIES>().0) {
            for copy in 0..COPIES {
                sums[leaves[copy] as usize][copy] += pairs[copy];
            }
        }
        for (&leaf, &pair) in rest.iter().zip(&pairs[runs.len() * COPIES..]) {
            sums[leaf as usize][0] += pair;
        }
    }
    let total = |&[a, b, c, d]: &[GradientPair; COPIES]| (a + b) + (c + d);
    sums[..spare_leaf].iter().map(total).collect()
}
