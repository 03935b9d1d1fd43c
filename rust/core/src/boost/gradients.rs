//! The gradients and hessians of one round.

use crate::backend::{Bag, TreeInput};
use crate::objective::Objective;
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, memory};

/// Fewer values than this are not worth another thread.
const TASK_LEN: usize = 1 << 16;

/// One output's gradients and hessians over a block of rows.
pub type Block<'a> = (&'a mut [f32], &'a mut [f32]);

/// Output-major. The buffers last for the whole fit.
pub struct Gradients {
    rows: usize,
    gradients: Vec<f32>,
    /// Empty until some round has hessians.
    hessians: Vec<f32>,
    /// Whether every hessian is 1, whatever the buffer holds.
    unit_hessians: bool,
}

impl Gradients {
    pub fn new(rows: usize, outputs: usize) -> Result<Self> {
        Ok(Self {
            rows,
            gradients: memory::zeroed_columns(rows, outputs)?,
            hessians: Vec::new(),
            unit_hessians: true,
        })
    }

    pub fn num_rows(&self) -> usize {
        self.rows
    }

    pub fn num_outputs(&self) -> usize {
        self.gradients.len() / self.rows
    }

    /// One output's gradients, and its hessians unless they are all 1.
    pub fn of(&self, output: usize) -> (&[f32], Option<&[f32]>) {
        let rows = output * self.rows..(output + 1) * self.rows;
        let hessians = (!self.unit_hessians).then(|| &self.hessians[rows.clone()]);
        (&self.gradients[rows], hessians)
    }

    /// What one output's tree is grown from.
    pub fn tree_input<'a>(&'a self, output: usize, bag: Option<&'a Bag>) -> TreeInput<'a> {
        let (gradients, hessians) = self.of(output);
        TreeInput {
            gradients,
            hessians,
            bag,
        }
    }

    /// What a tree with vector leaves is grown from: all outputs, one after another.
    pub fn all_columns<'a>(&'a self, bag: Option<&'a Bag>) -> TreeInput<'a> {
        TreeInput {
            gradients: &self.gradients,
            hessians: (!self.unit_hessians).then_some(&self.hessians),
            bag,
        }
    }

    pub fn compute(
        &mut self,
        objective: &mut Objective,
        scores: &[f64],
        round: usize,
        pool: &ForkJoinPool,
    ) -> Result<()> {
        self.unit_hessians = objective.has_constant_hessian();
        if !self.unit_hessians {
            self.reserve_hessians()?;
        }
        objective.gradients(scores, round, &mut self.gradients, &mut self.hessians, pool)
    }

    /// Takes a custom objective's values. The copy keeps them from changing under the learner.
    pub fn copy(&mut self, gradients: &[f32], hessians: &[f32]) -> Result<()> {
        let wanted = self.gradients.len();
        ensure!(
            gradients.len() == wanted && hessians.len() == wanted,
            Data,
            "the objective returned gradients of length {} and hessians of length {}, but {} rows \
             with {} output(s) need {wanted} of each",
            gradients.len(),
            hessians.len(),
            self.rows,
            self.num_outputs()
        );
        self.reserve_hessians()?;
        self.gradients.copy_from_slice(gradients);
        self.hessians.copy_from_slice(hessians);
        self.unit_hessians = false;
        for (name, values) in [("gradient", &self.gradients), ("hessian", &self.hessians)] {
            let bad = crate::vectorised! { values.iter().filter(|v| !v.is_finite()).count() };
            ensure!(
                bad == 0,
                Data,
                "the objective returned {bad} {name}(s) that are NaN or infinite; the first is \
                 in row {} (counting from 0)",
                values.iter().take_while(|v| v.is_finite()).count() % self.rows
            );
        }
        Ok(())
    }

    /// Leaves out the rows whose stored hessian is negative, as `gblinear` does.
    pub fn clear_negative_hessians(&mut self) {
        for (gradient, hessian) in self.gradients.iter_mut().zip(&mut self.hessians) {
            if *hessian < 0.0 {
                (*gradient, *hessian) = (0.0, 0.0);
            }
        }
    }

    /// Writes out hessians that are all 1, so that they can be reweighted.
    pub fn store_hessians(&mut self, pool: &ForkJoinPool) -> Result<()> {
        if self.unit_hessians {
            self.reserve_hessians()?;
            pool.for_each_chunk(&mut self.hessians, TASK_LEN, |_, chunk| chunk.fill(1.0));
            self.unit_hessians = false;
        }
        Ok(())
    }

    /// For each block of `len` rows, every output's part. The hessians must be stored.
    pub fn blocks(&mut self, len: usize) -> Vec<Vec<Block<'_>>> {
        let mut blocks: Vec<_> = (0..self.rows.div_ceil(len)).map(|_| Vec::new()).collect();
        let outputs = self.gradients.chunks_mut(self.rows);
        for (gradients, hessians) in outputs.zip(self.hessians.chunks_mut(self.rows)) {
            let parts = gradients.chunks_mut(len).zip(hessians.chunks_mut(len));
            for (block, part) in blocks.iter_mut().zip(parts) {
                block.push(part);
            }
        }
        blocks
    }

    fn reserve_hessians(&mut self) -> Result<()> {
        if self.hessians.is_empty() {
            let outputs = self.gradients.len() / self.rows.max(1);
            self.hessians = memory::zeroed_columns(self.rows, outputs)?;
        }
        Ok(())
    }
}
