//! The choice between explaining rows in blocks and one by one, by its estimated cost.

use crate::predict::compiled::path_nodes::PathNodes;
use crate::predict::compiled::paths::Paths;
use crate::predict::engine::{Engine, Job, Plan};

// Rough nanoseconds for each edge or pair in a pass: once a block, once for each of its rows, and
// for a row that is explained alone.
const EDGE_COSTS: [f64; 3] = [19.0, 1.0, 5.5];
const PAIR_COSTS: [f64; 3] = [4.5, 0.11, 1.6];

/// What all the passes over a job's trees visit.
#[derive(Default)]
pub struct Work {
    edges: usize,
    pairs: usize,
    needs_blocks: bool,
}

impl Work {
    pub fn add(&mut self, paths: &Paths, has_pairs: bool) {
        let passes = paths.points.len() / paths.points_per_pass();
        self.edges += passes * paths.edges.len();
        if has_pairs {
            self.pairs += passes * paths.num_pairs;
            self.needs_blocks |= !PathNodes::can_list_pairs(paths);
        }
    }

    /// `block_rows` is the most rows that fit a block.
    pub fn plan(&self, job: &Job, block_rows: usize) -> Plan {
        let cost =
            |at: usize| self.edges as f64 * EDGE_COSTS[at] + self.pairs as f64 * PAIR_COSTS[at];
        let ([block, row, alone], rows) = ([0, 1, 2].map(cost), job.reader.num_rows());
        // Threads divide the rows, but each pays for a block. They may wake too late for short rows.
        let share = rows.div_ceil(job.threads(alone)) as f64;
        let is_cheaper = alone * share < block + row * share;
        let is_wanted = job
            .forced_engine
            .map_or(is_cheaper, |engine| engine != Engine::Batch);
        let (engine, block_rows, work) = match is_wanted && !self.needs_blocks {
            true => (Engine::SingleRow, 1, alone * rows as f64),
            false => (Engine::Batch, block_rows, block + row * rows as f64),
        };
        Plan {
            engine,
            block_rows,
            row_multiple: 1,
            work: work + job.reading_work,
        }
    }
}
