//! The choice of engine, by its estimated cost.

use std::sync::atomic::Ordering;

use super::job::{Engine, Job};
use crate::predict::compiled::TreeGroup;
use crate::router::BLOCK_ROWS;

// Rough costs in nanoseconds. They choose engines and threads, and never change a result.
const PLAIN_STEP: f64 = 9.0;
const SINGLE_ROW_STEP: f64 = 1.8;
const SINGLE_ROW_CHANNEL: f64 = 20.0;
const COMPILED_LEAF: f64 = 60.0;
const LINEAR_LEAF: f64 = 5.0;
/// For the smallest batch.
const BATCH_LEAF: f64 = 2.0;
const BATCH_CHANNEL: f64 = 120.0;

/// The most values of raw rows that a block holds for linear models.
const RAW_VALUES: usize = 1 << 18;

/// How to carry out a job.
#[derive(Clone, Copy)]
pub struct Plan {
    pub engine: Engine,
    /// The most rows in a block. Only the batch engine takes more than one.
    pub block_rows: usize,
    /// Rough nanoseconds for all rows.
    pub work: f64,
}

impl Job<'_> {
    /// The leaves of the job's trees, roughly.
    pub fn num_leaves(&self) -> f64 {
        let leaves = |group: &TreeGroup| {
            group.num_leaves as f64 * group.overlap(&self.trees).len() as f64
                / group.trees.len() as f64
        };
        self.groups.iter().map(leaves).sum()
    }

    /// The splits that all rows pass, roughly.
    fn num_steps(&self) -> f64 {
        let trees = self.trees.len();
        let depth = (self.num_leaves() as usize)
            .checked_div(trees)
            .map_or(0, |leaves| leaves.max(1).ilog2() + 1);
        self.reader.num_rows() as f64 * trees as f64 * f64::from(depth)
    }

    /// The plain engine's plan, for work that needs each row's path.
    pub fn plain_plan(&self) -> Plan {
        Plan {
            engine: Engine::Plain,
            block_rows: 1,
            work: self.num_steps() * PLAIN_STEP + self.reading_work,
        }
    }

    /// The cheapest way to send every row down the trees `passes` times.
    pub fn plan(&self, passes: usize) -> Plan {
        let (rows, trees) = (self.reader.num_rows() as f64, self.trees.len() as f64);
        let (mut building, mut channels) = (0.0, 0.0);
        for group in self.groups {
            match group.built_forest() {
                Some(forest) => channels += forest.encoder.num_channels() as f64,
                None => {
                    building += COMPILED_LEAF * group.num_leaves as f64;
                    channels += group.num_leaves.min(self.row_width) as f64;
                }
            }
        }
        if self.has_sparse_rows {
            channels /= 16.0;
        }
        let passes = passes as f64;
        let steps = passes * self.num_steps();
        let plain = self.reading_work + steps * PLAIN_STEP;
        let single_row =
            self.reading_work + rows * channels * SINGLE_ROW_CHANNEL + steps * SINGLE_ROW_STEP;
        // The batch engine tests at most 256 splits of a tree in turn, and its later rows are cheaper.
        let leaves = self.num_leaves().min(256.0 * trees) + 8.0 * trees;
        let mut batch =
            (1.0 + rows / 256.0) * (channels * BATCH_CHANNEL + passes * leaves * BATCH_LEAF);
        if self.has_sparse_rows || self.needs_whole_rows() {
            batch += self.reading_work;
        }
        let fast = match single_row < batch {
            true => (Engine::SingleRow, single_row),
            false => (Engine::Batch, batch),
        };

        // Compiling pays once the plain engine has cost as much, over all calls so far.
        let plain_time = &self.compiled.plain_time;
        let spent = plain_time.load(Ordering::Relaxed) as f64;
        let (engine, mut work) = if plain <= fast.1 || spent + plain < building {
            plain_time.fetch_add(plain as u64, Ordering::Relaxed);
            (Engine::Plain, plain)
        } else {
            (fast.0, fast.1 + building)
        };
        if self.needs_whole_rows() {
            work += passes
                * (rows * trees * LINEAR_LEAF + self.reading_work * self.num_outputs() as f64);
        }
        let engine = self.forced_engine.unwrap_or(engine);
        let block_rows = match engine {
            Engine::Plain | Engine::SingleRow => 1,
            Engine::Batch => self.batch_rows(),
        };
        Plan {
            engine,
            block_rows,
            work,
        }
    }

    pub fn batch_rows(&self) -> usize {
        match self.needs_whole_rows() {
            true => (RAW_VALUES / self.row_width.max(1)).clamp(1, BLOCK_ROWS),
            false => BLOCK_ROWS,
        }
    }
}
