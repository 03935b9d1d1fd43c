//! Exact path-dependent TreeSHAP, and its interaction values.

mod approximate;
mod kernel;
mod paths;
mod quadrature;

use std::sync::{Mutex, PoisonError};

pub(super) use approximate::explain_approximately;
pub(super) use paths::Paths;

use self::kernel::{Cells, Explaining, MAX_ROWS, Scratch};
use super::Kind;
use super::block::{Aligned, Block};
use super::job::{Engine, Job, Plan};
use super::output::Sink;
use super::scores::{base_score, for_each_linear_term};
use crate::simd::{WIDTH, dispatch};
use crate::{Result, ensure, memory};

/// Blocks get fewer rows once a thread's scratch space would pass this many reals.
const SCRATCH_REALS: usize = 1 << 22;
/// Rough nanoseconds for each leaf: once a block, and once a row.
const BLOCK_LEAF: f64 = 40.0;
const ROW_LEAF: f64 = 1.5;

/// A matrix in compressed sparse rows, with ascending columns in each row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SparseRows {
    /// Where each row starts, and then where the last ends.
    pub starts: Vec<i64>,
    pub columns: Vec<i32>,
    pub values: Vec<f64>,
}

fn ensure_constant_leaves(job: &Job) -> Result<()> {
    ensure!(
        !job.has_linear_leaves(),
        Parameter,
        "SHAP values are not defined for a model trained with linear_tree"
    );
    Ok(())
}

struct Explainer<'a> {
    job: &'a Job<'a>,
    /// The features that can have a value, ascending.
    features: Vec<usize>,
    cell_of_feature: Vec<u32>,
    /// For each output, the sum of its trees' means.
    expected: Vec<f64>,
    plan: Plan,
}

/// The values of a block of rows.
struct Sums<'a> {
    sums: &'a [f64],
    cells: Cells<'a>,
    width: usize,
}

impl Sums<'_> {
    #[inline]
    fn get(&self, output: usize, cell: usize, row: usize) -> f64 {
        self.sums[(output * self.cells.count() + cell) * self.width + row]
    }

    /// On the diagonal is what remains of a feature's SHAP value.
    #[inline]
    fn interaction(&self, output: usize, a: usize, b: usize, row: usize) -> f64 {
        let pair = |b| self.get(output, self.cells.of_pair(a, b), row) / 2.0;
        if a != b {
            return pair(b);
        }
        let others = (0..self.cells.num_features).filter(|&b| b != a);
        others.fold(self.get(output, a, row), |rest, b| rest - pair(b))
    }
}

impl<'a> Explainer<'a> {
    fn new(job: &'a Job<'a>) -> Result<Self> {
        ensure_constant_leaves(job)?;
        let (model, rows) = (job.model, job.reader.num_rows() as f64);
        let work = job.num_leaves() * (BLOCK_LEAF + ROW_LEAF * rows) + job.reading_work;
        if job.stages.len() > 1 {
            job.pool(work)
                .map(job.stages.len(), |stage| _ = job.stages[stage].paths(model));
        }

        let has_pairs = job.options.kind == Kind::Interactions;
        let mut features: Vec<usize> = model
            .linear
            .iter()
            .flat_map(|_| 0..model.num_features())
            .collect();
        let (mut expected, mut stack) = (memory::zeroed::<f64>(job.num_outputs())?, 0);
        for stage in job.stages {
            features.extend(stage.forest(model).encoder.features());
            for tree in stage.share_of(&job.trees) {
                let paths = &stage.paths(model)[tree - stage.trees.start];
                expected[tree % job.num_outputs()] += paths.expected;
                stack = stack.max(kernel::reals_per_row(paths, has_pairs));
            }
        }
        features.sort();
        features.dedup();
        let mut cell_of_feature = memory::zeroed(model.num_features())?;
        for (cell, &feature) in features.iter().enumerate() {
            cell_of_feature[feature] = cell as u32;
        }

        let cells = Cells {
            of_feature: &[],
            num_features: features.len(),
            has_pairs,
        };
        let per_row = cells
            .count()
            .saturating_mul(job.num_outputs())
            .saturating_add(stack);
        let fitting = SCRATCH_REALS / per_row.max(1) / WIDTH * WIDTH;
        let block_rows = fitting.clamp(WIDTH, MAX_ROWS).min(job.lanes_block_rows());
        let plan = Plan {
            engine: Engine::Lanes,
            block_rows,
            work,
        };
        Ok(Self {
            job,
            features,
            cell_of_feature,
            expected,
            plan,
        })
    }

    fn explain<'s>(
        &'s self,
        (space, scratch): &'s mut (Aligned, Scratch),
        block: &mut Block,
    ) -> Result<Sums<'s>> {
        let job = self.job;
        let cells = Cells {
            of_feature: &self.cell_of_feature,
            num_features: self.features.len(),
            has_pairs: job.options.kind == Kind::Interactions,
        };
        let width = block.rows().len().next_multiple_of(WIDTH);
        let size = cells.count() * width;
        let sums = space.take(size.saturating_mul(job.num_outputs()))?;
        sums.fill(0.0);
        for position in 0..block.rows().len() {
            for_each_linear_term(job, block, position, |feature, output, term| {
                sums[output * size + feature * width + position] = term;
            });
        }
        for stage in job.stages {
            block.encode(stage)?;
            for tree in stage.share_of(&job.trees) {
                let explaining = Explaining {
                    paths: &stage.paths(job.model)[tree - stage.trees.start],
                    bytes: block.bytes(),
                    height: block.height(),
                    width,
                    cells,
                    sums: &mut sums[tree % job.num_outputs() * size..][..size],
                    scratch,
                };
                dispatch(job.level, explaining)?;
            }
        }
        Ok(Sums { sums, cells, width })
    }

    fn bias(&self, row: usize, output: usize) -> f64 {
        base_score(self.job, row, output) + self.expected[output]
    }
}

pub(super) fn explain(job: &Job, sink: Sink, check: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let explainer = Explainer::new(job)?;
    let (features, side) = (&explainer.features, job.model.num_features() + 1);
    job.run(explainer.plan, sink, check, |scratch, block, mut sink| {
        let sums = explainer.explain(scratch, block)?;
        let size = if sums.cells.has_pairs {
            side * side
        } else {
            side
        };
        if sums.cells.has_pairs || features.len() + 1 < side {
            sink.clear();
        }
        for output in 0..job.num_outputs() {
            let first = output * size;
            if sums.cells.has_pairs {
                for (a, feature) in features.iter().enumerate() {
                    let column = |b: usize| first + feature * side + features[b];
                    sink.write(features.len(), column, |b, row| {
                        sums.interaction(output, a, b, row)
                    });
                }
            } else {
                sink.write(
                    features.len(),
                    |cell| first + features[cell],
                    |cell, row| sums.get(output, cell, row),
                );
            }
            sink.write(
                1,
                |_| first + size - 1,
                |_, row| explainer.bias(block.rows().start + row, output),
            );
        }
        Ok(())
    })
}

pub(super) fn explain_sparsely(
    job: &Job,
    check: &mut dyn FnMut() -> Result<()>,
) -> Result<Vec<SparseRows>> {
    let explainer = Explainer::new(job)?;
    let (rows, outputs) = (job.reader.num_rows(), job.num_outputs());
    // For each output and first row, a block whose starts leave out the first.
    let parts = Mutex::new(Vec::new());
    job.run(
        explainer.plan,
        Sink::without_columns(rows),
        check,
        |scratch, block, _| {
            let sums = explainer.explain(scratch, block)?;
            for output in 0..outputs {
                let most = block.rows().len() * (explainer.features.len() + 1);
                let (mut columns, mut values) =
                    (memory::with_capacity(most)?, memory::with_capacity(most)?);
                let mut starts = Vec::new();
                for (position, row) in block.rows().enumerate() {
                    let cells = explainer.features.iter().enumerate();
                    let cells =
                        cells.map(|(cell, &feature)| (feature, sums.get(output, cell, position)));
                    let bias = (job.model.num_features(), explainer.bias(row, output));
                    for (column, value) in cells.filter(|cell| cell.1 != 0.0).chain([bias]) {
                        columns.push(column as i32);
                        values.push(value);
                    }
                    starts.push(values.len() as i64);
                }
                let mut parts = parts.lock().unwrap_or_else(PoisonError::into_inner);
                let part = SparseRows {
                    starts,
                    columns,
                    values,
                };
                memory::push(&mut parts, ((output, block.rows().start), part))?;
            }
            Ok(())
        },
    )?;

    let mut parts = parts.into_inner().unwrap_or_else(PoisonError::into_inner);
    parts.sort_unstable_by_key(|part| part.0);
    let blocks = parts.len() / outputs;
    let mut parts = parts.into_iter().map(|part| part.1);
    (0..outputs)
        .map(|_| stacked(memory::collected(parts.by_ref().take(blocks))?, rows))
        .collect()
}

fn stacked(parts: Vec<SparseRows>, rows: usize) -> Result<SparseRows> {
    let stored = parts.iter().map(|part| part.values.len()).sum();
    let mut whole = SparseRows {
        starts: memory::with_capacity(rows + 1)?,
        columns: memory::with_capacity(stored)?,
        values: memory::with_capacity(stored)?,
    };
    whole.starts.push(0);
    for part in parts {
        let offset = whole.values.len() as i64;
        whole
            .starts
            .extend(part.starts.iter().map(|start| start + offset));
        whole.columns.extend(part.columns);
        whole.values.extend(part.values);
    }
    Ok(whole)
}
