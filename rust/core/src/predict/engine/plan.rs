//! The choice of engine, by its estimated cost.

use std::sync::atomic::Ordering;

use super::job::{Engine, Job};
use crate::predict::compiled::TreeGroup;
use crate::predict::compiled::batch::ROW_MULTIPLE;
use crate::predict::compiled::single_row::step_cost;
use crate::router::{BLOCK_ROWS, MAX_TOP_SPLITS};
use crate::simd::Level;

// Rough costs in nanoseconds. They choose engines and threads, and never change a result.
const PLAIN_STEP: f64 = 9.0;
const WALK_STEP: f64 = 1.5;
const SINGLE_ROW: f64 = 50.0;
const SINGLE_ROW_TREE: f64 = 0.7;
const SINGLE_ROW_CHANNEL: f64 = 4.0;
const COMPILED_LEAF: f64 = 60.0;
const LINEAR_LEAF: f64 = 5.0;
/// For the smallest batch.
const BATCH_CHANNEL: f64 = 120.0;

/// What a helper adds to the single-row engine's speed, as a share of one thread's.
const HELPER_SHARE: f64 = 0.6;

/// The costs that depend on the instruction level.
struct LevelCosts {
    /// A leaf of the smallest batch.
    batch_leaf: f64,
    /// The rows that cost as much again as the smallest batch.
    batch_rows: f64,
    /// The factor on all costs, for the processors that stop at this level.
    slowness: f64,
}

impl LevelCosts {
    fn of(level: Level) -> Self {
        // On x86 a short block's steps wait little for each other: AVX2's comparisons need no mask
        // registers, and AVX-512 routes several trees at once.
        let (batch_leaf, batch_rows, slowness) = match level {
            Level::Avx2 => (0.5, 100.0, 2.0),
            Level::Avx512 => (0.55, 100.0, 1.0),
            _ => (1.6, 256.0, 1.0),
        };
        Self {
            batch_leaf,
            batch_rows,
            slowness,
        }
    }
}

/// The most values of raw rows that a block holds for linear models.
const RAW_VALUES: usize = 1 << 18;

/// How to carry out a job.
#[derive(Clone, Copy)]
pub struct Plan {
    pub engine: Engine,
    /// The most rows in a block. Only the batch engine takes more than one.
    pub block_rows: usize,
    /// Each block starts at a multiple of this, which must divide `block_rows`.
    pub row_multiple: usize,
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
            row_multiple: 1,
            work: self.num_steps() * PLAIN_STEP + self.reading_work,
        }
    }

    /// The cheapest way to send every row down the trees `passes` times.
    pub fn plan(&self, passes: usize) -> Plan {
        let (rows, trees) = (self.reader.num_rows() as f64, self.trees.len() as f64);
        let (mut building, mut channels, mut columns) = (0.0, 0.0, 0);
        for group in self.groups {
            let (own_channels, own_columns) = match group.built_forest() {
                Some(forest) => (forest.encoder.num_channels(), forest.encoder.num_columns()),
                None => {
                    building += COMPILED_LEAF * group.num_leaves as f64;
                    (group.num_leaves.min(self.row_width), self.row_width)
                }
            };
            (channels, columns) = (channels + own_channels as f64, columns.max(own_columns));
        }
        if self.has_sparse_rows {
            channels /= 16.0;
        }
        let passes = passes as f64;
        let steps = passes * self.num_steps();
        let plain = self.reading_work + steps * PLAIN_STEP;
        // Both fast engines apply the splits at a tree's top in turn, and walk about a third of
        // the way down a tree that has more.
        let top = self.num_leaves().min((MAX_TOP_SPLITS + 1) as f64 * trees);
        let walk = steps * WALK_STEP;
        let below_top = if top < self.num_leaves() {
            walk / 3.0
        } else {
            0.0
        };
        let routing = step_cost(self.level, columns, self.trees.len()).map_or(walk, |cost| {
            walk.min(passes * rows * top * cost + below_top)
        });
        let row = SINGLE_ROW + channels * SINGLE_ROW_CHANNEL + passes * trees * SINGLE_ROW_TREE;
        let single_row = self.reading_work + rows * row + routing;
        // The batch engine's later rows are cheaper.
        let costs = LevelCosts::of(self.level);
        let block = channels * BATCH_CHANNEL + passes * (top + 8.0 * trees) * costs.batch_leaf;
        let mut batch = rows / costs.batch_rows * block + below_top;
        if self.has_sparse_rows || self.needs_whole_rows() {
            batch += self.reading_work;
        }
        // Threads divide the rows, but each pays for a block.
        let threads = self.threads(costs.slowness * single_row.min(block + batch)) as f64;
        let blocks = threads.min((rows / ROW_MULTIPLE as f64).ceil());
        let speedup = 1.0 + HELPER_SHARE * (threads - 1.0);
        let fast = match single_row / speedup < block + batch / blocks {
            true => (Engine::SingleRow, single_row),
            false => (Engine::Batch, block + batch),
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
            row_multiple: 1,
            work: costs.slowness * work,
        }
    }

    pub fn batch_rows(&self) -> usize {
        match self.needs_whole_rows() {
            true => (RAW_VALUES / self.row_width.max(1)).clamp(1, BLOCK_ROWS),
            false => BLOCK_ROWS,
        }
    }
}
