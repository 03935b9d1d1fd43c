//! One leaf's histogram for one task's features, from its rows to its search.

use std::cell::RefCell;

use super::accumulate::{HistogramInput, Progress, RowBuffers};
use super::builder::Build;
use super::merge::Merge;
use super::pairs::{CellChunk, PairX8};
use super::row_reader::{RowReader, RowShare};
use super::storage::HistogramPart;
use super::tasks::HistogramTask;
use crate::backend::cpu::layout::Layout;
use crate::simd::{self, WIDTH};
use crate::tree::{GradientPair, MAX_LAYERS};
use crate::{Result, memory};

/// The most scratch histograms that a thread fills in one step.
pub const MAX_SCRATCHES: usize = 3;

thread_local! {
    /// Memory for sums that are not kept. It stays in the thread's cache.
    static TEMPORARY_SUMS: RefCell<Vec<PairX8>> = const { RefCell::new(Vec::new()) };
}

/// What one thread adds rows into.
pub struct WorkerMemory {
    buffers: Vec<RowBuffers>,
    /// Each holds a task's cells, layer after layer, and is made when first needed.
    scratches: [Vec<CellChunk>; MAX_SCRATCHES],
}

impl WorkerMemory {
    pub fn new() -> Result<Self> {
        Ok(WorkerMemory {
            buffers: memory::zeroed(1)?,
            scratches: Default::default(),
        })
    }
}

/// One part of the new histogram, the same part of the parent's, and what was found in them.
/// It is not aligned to a cache line, as that allocation would slow small trees by more than it
/// saves.
pub struct Part<'h, R> {
    built: &'h mut HistogramPart,
    parent: &'h mut HistogramPart,
    pub result: Option<Result<R>>,
}

impl<'h, R> Part<'h, R> {
    pub fn new(built: &'h mut HistogramPart, parent: &'h mut HistogramPart) -> Self {
        Part {
            built,
            parent,
            result: None,
        }
    }
}

/// Searches a part of a leaf's histogram and of its sibling's, given the leaf's place in the step.
pub type Search<'a, R> = dyn Fn(usize, &mut HistogramPart, &mut HistogramPart) -> R + Sync + 'a;

pub struct Piece<'a, 'h, R> {
    pub layout: &'a Layout,
    /// The leaf's place in the step.
    pub leaf: usize,
    pub build: &'a Build<'a>,
    pub task: &'a HistogramTask,
    pub parts: &'a mut [Part<'h, R>],
}

impl<R> Piece<'_, '_, R> {
    pub fn rows(&self) -> usize {
        self.build.rows.len
    }

    /// Adds up all the rows in one of the thread's scratches, and finishes each part while that is
    /// in its cache.
    pub fn build_alone(
        &mut self,
        memory: &mut WorkerMemory,
        scratch: usize,
        search: &Search<'_, R>,
    ) -> Result<()> {
        let shares = [RowShare::new(&self.build.rows, 0, 1)];
        let reader = RowReader::new(&self.build.rows, &shares, 0);
        let mut progress = self.start(&reader, memory, scratch)?;
        self.add_rows(&reader, usize::MAX, &mut progress, memory, scratch)?;
        let layers = self.build.gradients.layers().len();
        let cells: [_; MAX_LAYERS] =
            std::array::from_fn(|layer| self.cells(memory, scratch, layer.min(layers - 1)));
        for part in std::mem::take(&mut self.parts) {
            self.merge_subtract_and_search(&cells[..layers], part, search);
        }
        Ok(())
    }

    fn input(&self) -> HistogramInput<'_> {
        HistogramInput {
            layout: self.layout,
            gradients: self.build.gradients,
        }
    }

    fn scratch_len(&self) -> usize {
        self.task.accumulator.chunks.len() * self.build.gradients.layers().len()
    }

    /// Clears a scratch, and asks for the first rows.
    pub fn start(
        &self,
        reader: &RowReader<'_>,
        memory: &mut WorkerMemory,
        scratch: usize,
    ) -> Result<Progress> {
        let (scratch, len) = (&mut memory.scratches[scratch], self.scratch_len());
        if scratch.len() < len {
            *scratch = Vec::new();
            *scratch = memory::zeroed(len)?;
        }
        let wanted = self.parts.iter().map(|part| &*part.parent);
        let (scratch, buffers) = (&mut scratch[..len], &mut memory.buffers[0]);
        Ok((self.task.accumulator).start(&self.input(), reader, wanted, scratch, buffers))
    }

    /// Adds about this many more rows, and says whether any are left.
    pub fn add_rows(
        &self,
        reader: &RowReader<'_>,
        rows: usize,
        progress: &mut Progress,
        memory: &mut WorkerMemory,
        scratch: usize,
    ) -> Result<bool> {
        let scratch = &mut memory.scratches[scratch][..self.scratch_len()];
        let (input, buffers) = (self.input(), &mut memory.buffers[0]);
        (self.task.accumulator).add_rows(&input, reader, rows, progress, scratch, buffers)
    }

    /// A scratch's cells for the layer at this position.
    pub fn cells<'m>(
        &self,
        memory: &'m WorkerMemory,
        scratch: usize,
        layer: usize,
    ) -> &'m [GradientPair] {
        let len = self.task.accumulator.chunks.len();
        bytemuck::cast_slice(&memory.scratches[scratch][layer * len..][..len])
    }

    /// Finishes one part. `scratches` hold all the leaf's rows, and come layer by layer.
    pub fn merge_subtract_and_search(
        &self,
        scratches: &[&[GradientPair]],
        part: &mut Part<'_, R>,
        search: &Search<'_, R>,
    ) {
        let (build, layers) = (self.build, self.build.gradients.layers());
        let swap_memory = |built: &mut HistogramPart| {
            if !build.keeps_sums {
                TEMPORARY_SUMS.with_borrow_mut(|memory| built.swap_memory(memory));
            }
        };
        swap_memory(part.built);
        part.result = Some(part.built.shape_like(part.parent, layers.len()).map(|()| {
            for (layer, scratches) in scratches.chunks(scratches.len() / layers.len()).enumerate() {
                let merge = Merge {
                    scratches,
                    first_cell: self.task.accumulator.chunks.start * WIDTH,
                    slots: &self.layout.slots,
                    layer,
                    total: build.totals.layer(layers[layer]),
                    built: part.built,
                    parent: build.subtracts.then_some(part.parent),
                };
                simd::dispatch(simd::level(), merge);
            }
            search(self.leaf, part.built, part.parent)
        }));
        swap_memory(part.built);
    }
}
