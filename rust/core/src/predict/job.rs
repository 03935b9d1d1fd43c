//! One call: the choice of engine, and the sharing of rows among threads.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::block::{Block, LANE_ROWS};
use super::output::Sink;
use super::stage::{Engines, Stage};
use super::{Kind, PredictOptions};
use crate::Result;
use crate::data::{Layout, Reader, Table};
use crate::model::Model;
use crate::router::BLOCK_ROWS;
use crate::simd::{self, Level};
use crate::threads::{ForkJoinPool, Threads};

// Rough costs in nanoseconds. They choose engines and threads, and never change a result.
pub const PLAIN_STEP: f64 = 9.0;
const WALKED_STEP: f64 = 1.8;
const WALKED_CHANNEL: f64 = 20.0;
const BUILT_LEAF: f64 = 60.0;
const LINEAR_LEAF: f64 = 5.0;
/// For the fewest rows that the lanes take.
const LANES_LEAF: f64 = 2.0;
const LANES_CHANNEL: f64 = 120.0;
/// Work below this is done before another thread would wake.
const PARALLEL_WORK: f64 = 150e3;

/// The most values of raw rows that a block holds for linear models.
const RAW_VALUES: usize = 1 << 18;
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Plain,
    Walk,
    Lanes,
}

/// How to carry out a job.
#[derive(Clone, Copy)]
pub struct Plan {
    pub engine: Engine,
    /// The most rows in a block. Only the lanes take more than one.
    pub block_rows: usize,
    /// Rough nanoseconds for all rows.
    pub work: f64,
}

pub struct Job<'a> {
    pub model: &'a Model,
    engines: &'a Engines,
    pub stages: &'a [Stage],
    pub trees: Range<usize>,
    pub reader: Reader<'a>,
    pub has_sparse_rows: bool,
    /// The value of an entry that a sparse row lacks.
    pub absent: f64,
    /// Rough nanoseconds to read every row whole.
    pub reading_work: f64,
    pub options: PredictOptions<'a>,
    pub level: Level,
    /// Set by tests.
    pub forced_engine: Option<Engine>,
}

impl<'a> Job<'a> {
    pub fn new(
        model: &'a Model,
        engines: &'a Engines,
        table: &'a Table<'a>,
        options: &PredictOptions<'a>,
    ) -> Result<Self> {
        options.validate()?;
        let reader = match options.any_width {
            true => model.schema.bind_any_width(table)?,
            false => model.schema.bind(table)?,
        };
        if let Some(scores) = options.init_score {
            model.check_init_score(scores, table.num_rows())?;
        }
        let trees = model.tree_range(options.rounds);
        let stages = engines.stages(model, &trees);
        Stage::expect_room(stages, model, options.kind)?;
        let value_cost = match table.layout() {
            Layout::Csr(_) | Layout::Csc(_) => 3.0,
            Layout::Dense(_) => 0.5,
            Layout::Frame(_) => 10.0,
        };
        let reading_work = value_cost * reader.num_stored() as f64;
        Ok(Self {
            model,
            engines,
            stages,
            trees,
            reader,
            has_sparse_rows: table.is_sparse(),
            absent: if model.absent_is_missing {
                f64::NAN
            } else {
                table.absent_value()
            },
            reading_work,
            options: *options,
            level: simd::level(),
            forced_engine: None,
        })
    }

    pub fn num_outputs(&self) -> usize {
        self.model.trees_per_iteration
    }

    pub fn has_linear_leaves(&self) -> bool {
        self.stages.iter().any(|stage| stage.has_linear_leaves)
    }

    /// Whether the model multiplies by raw values.
    pub fn needs_whole_rows(&self) -> bool {
        self.has_linear_leaves() || self.model.linear.is_some()
    }

    /// The leaves of the job's trees, roughly.
    pub fn num_leaves(&self) -> f64 {
        let leaves = |stage: &Stage| {
            stage.num_leaves as f64 * stage.share_of(&self.trees).len() as f64
                / stage.trees.len() as f64
        };
        self.stages.iter().map(leaves).sum()
    }

    /// The splits that all rows pass, roughly.
    pub fn num_steps(&self) -> f64 {
        let trees = self.trees.len();
        let depth = (self.num_leaves() as usize)
            .checked_div(trees)
            .map_or(0, |leaves| leaves.max(1).ilog2() + 1);
        self.reader.num_rows() as f64 * trees as f64 * f64::from(depth)
    }

    /// The cheapest way to send every row down the trees `passes` times.
    pub fn plan(&self, passes: usize) -> Plan {
        let (rows, trees) = (self.reader.num_rows() as f64, self.trees.len() as f64);
        let (mut building, mut channels) = (0.0, 0.0);
        for stage in self.stages {
            match stage.built_forest() {
                Some(forest) => channels += forest.encoder.num_channels() as f64,
                None => {
                    building += BUILT_LEAF * stage.num_leaves as f64;
                    channels += stage.num_leaves.min(self.model.num_features()) as f64;
                }
            }
        }
        if self.has_sparse_rows {
            channels /= 16.0;
        }
        let passes = passes as f64;
        let steps = passes * self.num_steps();
        let plain = self.reading_work + steps * PLAIN_STEP;
        let walk = self.reading_work + rows * channels * WALKED_CHANNEL + steps * WALKED_STEP;
        // The lanes leave a tree after 256 leaves, and further rows cost them less than the first.
        let leaves = self.num_leaves().min(256.0 * trees) + 8.0 * trees;
        let mut lanes =
            (1.0 + rows / 256.0) * (channels * LANES_CHANNEL + passes * leaves * LANES_LEAF);
        if self.has_sparse_rows || self.needs_whole_rows() {
            lanes += self.reading_work;
        }
        let fast = if walk < lanes {
            (Engine::Walk, walk)
        } else {
            (Engine::Lanes, lanes)
        };

        // Building pays once the plain traversal has cost as much, over all calls so far.
        let spent = self.engines.plain_time.load(Ordering::Relaxed) as f64;
        let (engine, mut work) = if plain <= fast.1 || spent + plain < building {
            self.engines
                .plain_time
                .fetch_add(plain as u64, Ordering::Relaxed);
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
            Engine::Plain | Engine::Walk => 1,
            Engine::Lanes => self.lanes_block_rows(),
        };
        Plan {
            engine,
            block_rows,
            work,
        }
    }

    pub fn lanes_block_rows(&self) -> usize {
        match self.needs_whole_rows() {
            true => (RAW_VALUES / self.model.num_features().max(1)).clamp(1, BLOCK_ROWS),
            false => BLOCK_ROWS,
        }
    }

    pub fn pool(&self, work: f64) -> ForkJoinPool {
        ForkJoinPool::new(match work < PARALLEL_WORK {
            true => Threads::ONE,
            false => Threads::new(self.options.num_threads),
        })
    }

    /// Calls `task` for each block of the sink's rows, with scratch space that its thread keeps.
    pub fn run<S: Default + Send>(
        &self,
        plan: Plan,
        mut sink: Sink,
        check: &mut dyn FnMut() -> Result<()>,
        task: impl Fn(&mut S, &mut Block, Sink) -> Result<()> + Sync,
    ) -> Result<()> {
        let work_on = |(scratch, block): &mut (S, Block), rows: Sink| {
            block.load(rows.rows())?;
            task(scratch, block, rows)
        };
        let worker = || (S::default(), Block::new(self, plan.engine));
        if plan.work < PARALLEL_WORK {
            let mut worker = worker();
            while let Some(rows) = sink.split_off(plan.block_rows) {
                work_on(&mut worker, rows)?;
            }
            return Ok(());
        }

        let pool = self.pool(plan.work);
        let is_routed = self.options.gives_scores() || self.options.kind == Kind::Leaf;
        if plan.engine != Engine::Plain {
            // Threads that met an unbuilt stage together would each build it.
            pool.map(self.stages.len(), |stage| match plan.engine {
                Engine::Lanes if is_routed => _ = self.stages[stage].routers(self.model),
                _ => _ = self.stages[stage].forest(self.model),
            });
        }
        let share = sink.rows().len().div_ceil(pool.size());
        let block_rows = plan
            .block_rows
            .min(share.next_multiple_of(LANE_ROWS))
            .max(1);
        let claim_rows = if plan.engine == Engine::Lanes {
            block_rows
        } else {
            share.clamp(1, 16)
        };
        let mut workers: Vec<_> = (0..pool.size()).map(|_| (worker(), Ok(()))).collect();
        let rest = Mutex::new(sink);
        let lock = || rest.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let due = Instant::now() + CHECK_INTERVAL;
            pool.for_each(&mut workers, |_, (worker, outcome)| {
                while outcome.is_ok() && Instant::now() < due {
                    let Some(mut claimed) = lock().split_off(claim_rows) else {
                        break;
                    };
                    *outcome = std::iter::from_fn(|| claimed.split_off(block_rows))
                        .try_for_each(|rows| work_on(worker, rows));
                }
            });
            for (_, outcome) in &mut workers {
                std::mem::replace(outcome, Ok(()))?;
            }
            if lock().rows().is_empty() {
                return Ok(());
            }
            check()?;
        }
    }
}
