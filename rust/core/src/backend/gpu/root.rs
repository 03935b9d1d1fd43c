//! The start of a tree: its grid and layers, the rows of its bag, and their sums.

use super::types::{BagDraw, Root, TILE, Tree};
use super::{GpuBackend, launch};
use crate::Result;
use crate::backend::gradients::{self, Grid};
use crate::tree::{GradientPair, Layer, LeafStats, Sums};

impl GpuBackend {
    /// Puts the bag's rows in the root, and completes `tree` with its grid and layers.
    pub(super) fn start_root(&mut self, tree: &mut Tree) -> Result<LeafStats> {
        let rows = self.bins.rows;
        let mut root = self.fill_root(tree)?;
        if root.placed[0] == 0 {
            // A tree with no rows to learn from would end the fit, so it gets all of them.
            self.bag = BagDraw::ALL;
            root = self.fill_root(tree)?;
        }
        let largest = root.largest.map(f32::from_bits);
        if let Some(which) = largest.iter().position(|value| !value.is_finite()) {
            let first = tree.first_pair as usize;
            let pairs = self.pairs.download(first..first + rows)?;
            let values = pairs.iter().map(|pair| pair[which]);
            return Err(gradients::not_finite(
                ["gradient", "hessian"][which],
                values,
            ));
        }

        let grids = largest.map(|largest| Grid::new(largest, rows));
        let [.., imprecise] = root.sums;
        let has_remainder = gradients::needs_remainder(imprecise as usize, rows);
        tree.grid = [
            grids.map(|grid| grid.main),
            grids.map(|grid| grid.remainder),
        ];
        tree.scales = grids.map(|grid| 1.0 / grid.main);
        tree.has_remainder = has_remainder.into();
        tree.num_layers = 1 + tree.has_remainder + tree.counts_rows;

        let (mut sums, bag_rows) = (Sums::default(), root.placed[0]);
        for layer in 0..=usize::from(has_remainder) {
            let sum = |which: usize| root.sums[2 * layer + which] as f64 * tree.grid[layer][which];
            sums.0[layer] = GradientPair::new(sum(0), sum(1));
        }
        sums.0[Layer::Rows as usize].hessian = f64::from(bag_rows * tree.counts_rows);
        Ok(LeafStats::new(sums, bag_rows as usize))
    }

    fn fill_root(&mut self, tree: &Tree) -> Result<Root> {
        self.workspace.root.write(&[Root::default()])?;
        let (queue, rows, root) = (&self.queue, self.bins.rows, &self.workspace.root);
        let relevant_hessian = gradients::relevant_hessian(tree.min_hessian, rows);
        launch! {
            queue, find_largest[queue.groups_for(rows)],
            &self.pairs, &tree.first_pair, &tree.rows, root
        }?;
        launch! {
            queue, fill_root[rows.div_ceil(TILE as usize)],
            &self.pairs, &tree.first_pair, &tree.rows, &tree.steps, &relevant_hessian, &self.bag,
            &self.jumps, &self.positives, root, &self.workspace.order
        }?;
        Ok(root.download(0..1)?[0])
    }
}
