//! Runs the TreeSHAP kernel over a job's trees, and writes dense or sparse results.

use std::sync::{Mutex, PoisonError};

use super::derived::Shares;
use super::kernel::{self, Cells, MAX_ROWS, Scratch, TreeShap};
use super::plan::Work;
use super::single_row::{RowScratch, RowShap};
use crate::predict::buffers::AlignedBuffer;
use crate::predict::engine::{Block, Check, Engine, Job, Plan};
use crate::predict::output::OutputRows;
use crate::predict::scores::{base_score, for_each_linear_term};
use crate::simd::{WIDTH, dispatch};
use crate::{Result, memory};

/// Blocks get fewer rows once a thread's scratch space would pass this many values.
const SCRATCH_VALUES: usize = 1 << 22;
/// Rough nanoseconds to compile a leaf.
const COMPILED_LEAF: f64 = 150.0;

/// A matrix in compressed sparse rows, with ascending columns in each row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SparseRows {
    /// Where each row starts, and then where the last ends.
    pub starts: Vec<i64>,
    /// Each stored value's column.
    pub columns: Vec<i32>,
    /// The stored values.
    pub values: Vec<f64>,
}

pub(super) struct Explainer<'a> {
    job: &'a Job<'a>,
    /// The features that can have a value, ascending.
    features: Vec<usize>,
    cell_of_feature: Vec<u32>,
    /// Set if some of those are derived.
    shares: Option<Shares>,
    /// For each output, the sum of its trees' means.
    expected: Vec<f64>,
    pub plan: Plan,
}

/// What a thread keeps from block to block.
#[derive(Default)]
pub(super) struct Buffers {
    sums: AlignedBuffer,
    /// The sums, once derived features have shared theirs out.
    shared: AlignedBuffer,
    batch: Scratch,
    single_row: RowScratch,
}

/// The values of a block of rows.
pub(super) struct Sums<'a> {
    sums: &'a [f64],
    cells: Cells<'a>,
    width: usize,
}

impl Sums<'_> {
    #[inline]
    pub fn get(&self, output: usize, cell: usize, row: usize) -> f64 {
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
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        job.ensure_constant_leaves()?;
        let (model, has_pairs) = (job.model, job.options.has_pairs());
        if job.groups.iter().filter(|group| !group.has_paths()).count() > 1
            && let Some(pool) = job.pool(job.num_leaves() * COMPILED_LEAF)
        {
            pool.map(job.groups.len(), |group| _ = job.groups[group].paths(model));
        }

        let linear_features = model.linear.as_ref().map_or(0, |_| model.num_features());
        let mut features = Vec::from_iter(0..linear_features);
        let (mut expected, mut stack) = (memory::zeroed::<f64>(job.num_outputs())?, 0);
        let mut work = Work::default();
        for group in job.groups {
            features.extend(group.forest(model).encoder.features());
            for tree in group.overlap(&job.trees) {
                let paths = &group.paths(model)[tree - group.trees.start];
                expected[tree % job.num_outputs()] += paths.expected;
                stack = stack.max(kernel::values_per_row(paths, has_pairs));
                work.add(paths, has_pairs);
            }
        }
        let credited = model.shap_features();
        features
            .iter_mut()
            .for_each(|feature| *feature = credited(*feature as u32) as usize);
        features.sort();
        features.dedup();
        let has_derived = features.last() >= Some(&model.num_features());
        let shares = has_derived.then(|| Shares::new(model, &features));
        let mut cell_of_feature = memory::zeroed(job.row_width)?;
        for (cell, &feature) in features.iter().enumerate() {
            cell_of_feature[feature] = cell as u32;
        }

        let cells = Cells {
            of_feature: &[],
            num_features: features.len(),
            has_pairs,
        };
        let results = cells.count().saturating_mul(job.num_outputs());
        let fitting = SCRATCH_VALUES / results.saturating_add(stack).max(1) / WIDTH * WIDTH;
        let block_rows = fitting.clamp(WIDTH, MAX_ROWS).min(job.batch_rows());
        Ok(Self {
            job,
            features,
            cell_of_feature,
            shares,
            expected,
            plan: work.plan(job, block_rows),
        })
    }

    pub fn explain<'s>(&'s self, buffers: &'s mut Buffers, block: &mut Block) -> Result<Sums<'s>> {
        let job = self.job;
        let cells = Cells {
            of_feature: &self.cell_of_feature,
            num_features: self.features.len(),
            has_pairs: job.options.has_pairs(),
        };
        let width = block
            .rows()
            .len()
            .next_multiple_of(WIDTH)
            .min(block.height());
        let size = cells.count() * width;
        let sums = buffers.sums.take(size.saturating_mul(job.num_outputs()))?;
        sums.fill(0.0);
        for position in 0..block.rows().len() {
            for_each_linear_term(job, block, position, |feature, output, term| {
                sums[output * size + feature * width + position] = term;
            });
        }
        for group in job.groups {
            block.encode(group)?;
            for tree in group.overlap(&job.trees) {
                let (index, bytes) = (tree - group.trees.start, block.bytes());
                let paths = &group.paths(job.model)[index];
                let sums = &mut sums[tree % job.num_outputs() * size..][..size];
                if self.plan.engine == Engine::SingleRow {
                    let tree = &group.path_nodes(job.model, cells.has_pairs)[index];
                    let work = RowShap::new(tree, bytes, cells, &mut buffers.single_row)?;
                    work.add_to(job.level, paths, sums);
                    continue;
                }
                let kernel = TreeShap {
                    paths,
                    bytes,
                    height: block.height(),
                    width,
                    cells,
                    sums,
                    scratch: &mut buffers.batch,
                };
                dispatch(job.level, kernel)?;
            }
        }
        let Some(shares) = &self.shares else {
            return Ok(Sums { sums, cells, width });
        };
        let to = Cells {
            num_features: shares.columns.len(),
            ..cells
        };
        let out = buffers
            .shared
            .take(to.count() * width * job.num_outputs())?;
        out.fill(0.0);
        for (sums, out) in sums.chunks(size).zip(out.chunks_mut(to.count() * width)) {
            shares.apply(sums, cells, out, to, width);
        }
        Ok(Sums {
            sums: out,
            cells: to,
            width,
        })
    }

    /// The user's columns that the cells of [`Explainer::explain`] belong to.
    pub fn columns(&self) -> &[usize] {
        self.shares
            .as_ref()
            .map_or(&self.features, |shares| &shares.columns)
    }

    fn bias(&self, row: usize, output: usize) -> f64 {
        base_score(self.job, row, output) + self.expected[output]
    }
}

pub fn explain(job: &Job, out: OutputRows, check: Check) -> Result<()> {
    let explainer = Explainer::new(job)?;
    let (features, side) = (explainer.columns(), job.model.num_features() + 1);
    job.run(explainer.plan, out, check, |scratch, block, mut out| {
        let sums = explainer.explain(scratch, block)?;
        let has_pairs = sums.cells.has_pairs;
        let size = if has_pairs { side * side } else { side };
        if has_pairs || features.len() + 1 < side {
            out.clear();
        }
        let columns = |first: usize| features.iter().map(move |feature| first + feature);
        for output in 0..job.num_outputs() {
            let first = output * size;
            if has_pairs {
                for (a, feature) in features.iter().enumerate() {
                    let value = |b, row| sums.interaction(output, a, b, row);
                    out.write(columns(first + feature * side), value);
                }
            } else {
                out.write(columns(first), |cell, row| sums.get(output, cell, row));
            }
            let bias = |_, row| explainer.bias(block.rows().start + row, output);
            out.write(first + size - 1..first + size, bias);
        }
        Ok(())
    })
}

pub fn explain_sparsely(job: &Job, check: Check) -> Result<Vec<SparseRows>> {
    let explainer = Explainer::new(job)?;
    let (rows, outputs) = (job.reader.num_rows(), job.num_outputs());
    // For each output and first row, a block whose starts leave out the first.
    let (parts, out) = (Mutex::new(Vec::new()), OutputRows::without_columns(rows));
    job.run(explainer.plan, out, check, |scratch, block, _| {
        let (sums, rows) = (explainer.explain(scratch, block)?, block.rows());
        for output in 0..outputs {
            let most = rows.len() * (explainer.columns().len() + 1);
            let mut part = SparseRows::with_capacity(rows.len(), most)?;
            for (position, row) in rows.clone().enumerate() {
                let cells = explainer.columns().iter().enumerate();
                let cells = cells.map(|(cell, &column)| (column, sums.get(output, cell, position)));
                let bias = (job.model.num_features(), explainer.bias(row, output));
                for (column, value) in cells.filter(|cell| cell.1 != 0.0).chain([bias]) {
                    part.columns.push(column as i32);
                    part.values.push(value);
                }
                part.starts.push(part.values.len() as i64);
            }
            let mut parts = parts.lock().unwrap_or_else(PoisonError::into_inner);
            memory::push(&mut parts, ((output, rows.start), part))?;
        }
        Ok(())
    })?;

    let mut parts = parts.into_inner().unwrap_or_else(PoisonError::into_inner);
    parts.sort_unstable_by_key(|part| part.0);
    let blocks = parts.len() / outputs;
    let mut parts = parts.into_iter().map(|part| part.1);
    (0..outputs)
        .map(|_| SparseRows::stacked(memory::collected(parts.by_ref().take(blocks))?, rows))
        .collect()
}

impl SparseRows {
    fn with_capacity(rows: usize, stored: usize) -> Result<Self> {
        Ok(Self {
            starts: memory::with_capacity(rows + 1)?,
            columns: memory::with_capacity(stored)?,
            values: memory::with_capacity(stored)?,
        })
    }

    fn stacked(parts: Vec<Self>, rows: usize) -> Result<Self> {
        let stored = parts.iter().map(|part| part.values.len()).sum();
        let mut whole = Self::with_capacity(rows, stored)?;
        whole.starts.push(0);
        for part in parts {
            let offset = whole.values.len() as i64;
            let starts = part.starts.iter().map(|start| start + offset);
            whole.starts.extend(starts);
            whole.columns.extend(part.columns);
            whole.values.extend(part.values);
        }
        Ok(whole)
    }
}
