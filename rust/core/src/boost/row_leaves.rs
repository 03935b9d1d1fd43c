//! Each row's leaf in one tree, for work that goes over the rows more than once.

use std::array::from_fn;

use super::gradients::Gradients;
use crate::backend::{Bag, BinTree};
use crate::dataset::Dataset;
use crate::simd::{self, F64Array, add_gathered};
use crate::threads::ForkJoinPool;
use crate::tree::GradientPair;
use crate::{Result, memory, vectorised};

/// Fewer rows than this are not worth another thread.
const TASK_ROWS: usize = 2048;
/// Neighbouring rows add to different copies of the sums. Most rows are often in one leaf, and each
/// add would wait for the last.
const COPIES: usize = 4;
/// Rows whose gradients are transposed at a time.
const TILE: usize = 64 * COPIES;
/// Outputs that are summed by one vector add.
const OUTPUTS: usize = 4;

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
        let (outputs, groups) = (all.num_outputs(), all.num_outputs().div_ceil(OUTPUTS));
        let parts = pool.map(blocks.len() * groups, |task| {
            let (block, group) = (task / groups, task % groups);
            // The last output fills any spare lanes.
            let values = from_fn(|lane| all.of((group * OUTPUTS + lane).min(outputs - 1)));
            vectorised!(sum_block(
                blocks[block],
                values,
                block * block_rows,
                self.num_leaves
            ))
        });
        let totals = (0..outputs).map(|output| {
            let mut totals = vec![GradientPair::ZERO; self.num_leaves];
            for part in parts[output / OUTPUTS..].iter().step_by(groups) {
                for (total, sums) in totals.iter_mut().zip(part) {
                    *total += sums[output % OUTPUTS];
                }
            }
            totals
        });
        Ok(totals.collect())
    }
}

/// Each leaf's sums of some outputs' gradients and hessians, over the rows from `first_row` on.
#[inline(always)]
fn sum_block(
    leaves: &[u32],
    values: [(&[f32], Option<&[f32]>); OUTPUTS],
    first_row: usize,
    spare_leaf: usize,
) -> Vec<[GradientPair; OUTPUTS]> {
    let mut sums = vec![[F64Array::default(); COPIES]; spare_leaf + 1];
    let mut tile = [[0f32; 2 * OUTPUTS]; TILE];
    for (leaves, first) in leaves.chunks(TILE).zip((first_row..).step_by(TILE)) {
        let len = leaves.len().min(TILE);
        let columns: [_; 2 * OUTPUTS] = from_fn(|lane| match (values[lane / 2], lane % 2) {
            ((column, _), 0) | ((_, Some(column)), _) => &column[first..][..len],
            ((_, None), _) => &[1.0; TILE][..len],
        });
        let columns = columns.map(|column| &column[..len]);
        for row in 0..len {
            for lane in 0..2 * OUTPUTS {
                tile[row][lane] = columns[lane][row];
            }
        }
        for (row, (&leaf, values)) in leaves.iter().zip(&tile).enumerate() {
            let sums = &mut sums[leaf as usize][row % COPIES].0;
            *sums = from_fn(|lane| sums[lane] + f64::from(values[lane]));
        }
    }
    let total = |[a, b, c, d]: &[F64Array; COPIES]| {
        let sum = |lane: usize| (a.0[lane] + b.0[lane]) + (c.0[lane] + d.0[lane]);
        from_fn(|output| GradientPair::new(sum(2 * output), sum(2 * output + 1)))
    };
    sums[..spare_leaf].iter().map(total).collect()
}
