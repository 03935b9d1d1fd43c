//! Compressed sparse rows or columns.

use std::ops::Range;

use super::Values;
use super::workers::ranges;
use crate::threads::ForkJoinPool;
use crate::{Result, ensure, memory};

const DAMAGED: &str = "the sparse matrix is damaged";

/// Lines (rows or columns) of stored cells, each in ascending order of index. The structure was
/// checked once, but as it may have changed since, every read keeps itself in bounds.
#[derive(Clone)]
pub struct Sparse<'a> {
    starts: Values<'a>,
    indices: Values<'a>,
    values: Values<'a>,
    width: usize,
    pub(super) absent: f64,
}

impl<'a> Sparse<'a> {
    pub(super) fn new(
        starts: Values<'a>,
        indices: Values<'a>,
        values: Values<'a>,
        [lines, width]: [usize; 2],
    ) -> Result<Self> {
        ensure!(
            !starts.element().is_float() && !indices.element().is_float(),
            Data,
            "{DAMAGED}: its indices are not integers"
        );
        ensure!(
            lines.max(width) <= super::MAX_ROWS,
            Data,
            "a sparse matrix may have at most {} rows and {} columns",
            super::MAX_ROWS,
            super::MAX_FEATURES
        );
        ensure!(
            starts.len() == lines + 1,
            Data,
            "{DAMAGED}: its index pointer has length {}, not {}",
            starts.len(),
            lines + 1
        );
        let stored = indices.len().min(values.len()) as i64;
        let mut previous = 0;
        for line in 0..=lines {
            let start = starts.get_integer(line);
            ensure!(
                (previous..=stored).contains(&start),
                Data,
                "{DAMAGED}: entry {line} of its index pointer is {start}, outside {previous} to {stored}"
            );
            previous = start;
        }
        let sparse = Self {
            starts,
            indices,
            values,
            width,
            absent: 0.0,
        };
        if sparse.check_indices()? {
            Ok(sparse)
        } else {
            sparse.sorted_and_summed()
        }
    }

    /// Whether every line's indices strictly ascend. Fails on an index out of range.
    fn check_indices(&self) -> Result<bool> {
        const STEP: usize = 512;
        let (first, end) = (self.start(0), self.start(self.num_lines()));
        // Count the indices that are not above the one before. Every line is sorted if that happens
        // only where a line begins.
        let (mut descents, mut window) = (0, [-1; STEP + 1]);
        for range in ranges(end.saturating_sub(first), STEP) {
            let window = &mut window[..=range.len()];
            self.indices
                .fill_integers(first + range.start, &mut window[1..]);
            let (largest, count) = crate::vectorised! {
                let largest = window[1..].iter().fold(0, |largest, &index| largest.max(index as u64));
                (largest, window.iter().zip(&window[1..]).filter(|(before, index)| index <= before).count())
            };
            let (index, width) = (largest as i64, self.width);
            ensure!(
                largest < width as u64,
                Data,
                "{DAMAGED}: index {index} is outside its size of {width}"
            );
            descents += count;
            window[0] = window[range.len()];
        }
        let descents_between_lines = (0..self.num_lines())
            .map(|line| self.span(line))
            .filter(|span| span.start > first && !span.is_empty())
            .filter(|span| {
                self.indices.get_integer(span.start) <= self.indices.get_integer(span.start - 1)
            });
        Ok(descents == descents_between_lines.count())
    }

    fn sorted_and_summed(&self) -> Result<Self> {
        let mut starts = memory::with_capacity::<u64>(self.num_lines() + 1)?;
        let mut indices = memory::with_capacity::<u32>(self.num_stored())?;
        let mut values = memory::with_capacity::<f64>(self.num_stored())?;
        let mut cells = Vec::new();
        starts.push(0);
        for line in 0..self.num_lines() {
            cells.clear();
            memory::reserve(&mut cells, self.span(line).len())?;
            self.for_each_in(line, |index, value| {
                cells.push((index as u32, value, cells.len()))
            });
            cells.sort_unstable_by_key(|&(index, _, place)| (index, place));
            for repeats in cells.chunk_by(|a, b| a.0 == b.0) {
                indices.push(repeats[0].0);
                values.push(repeats.iter().map(|cell| cell.1).sum());
            }
            starts.push(indices.len() as u64);
        }
        Ok(Self {
            starts: starts.into(),
            indices: indices.into(),
            values: values.into(),
            ..*self
        })
    }

    pub fn num_lines(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn num_stored(&self) -> usize {
        self.indices.len().min(self.values.len())
    }

    pub(super) fn fits_f32(&self) -> bool {
        self.values.element().fits_f32()
    }

    #[inline]
    fn start(&self, line: usize) -> usize {
        (self.starts.get_integer(line) as usize).min(self.num_stored())
    }

    /// Where a line's cells are stored.
    #[inline]
    pub(super) fn span(&self, line: usize) -> Range<usize> {
        let start = self.start(line);
        start..self.start(line + 1).max(start)
    }

    /// Calls `visit(index, value)` for each stored cell of a line.
    #[inline]
    pub(super) fn for_each_in(&self, line: usize, mut visit: impl FnMut(usize, f64)) {
        #[inline(always)]
        fn walk<I: Copy + Into<i64>>(
            indices: &[I],
            (values, first): (&Values<'_>, usize),
            width: usize,
            mut visit: impl FnMut(usize, f64),
        ) {
            macro_rules! along {
                ($values:expr) => {
                    for (index, value) in indices.iter().zip($values) {
                        // SAFETY: this reads through a reference. Being volatile, it reads only once.
                        let index = unsafe { std::ptr::read_volatile(index) }.into() as usize;
                        if index < width {
                            visit(index, value);
                        }
                    }
                };
            }
            if let Some(values) = values.as_slice::<f64>() {
                along!(values[first..].iter().copied())
            } else if let Some(values) = values.as_slice::<f32>() {
                along!(values[first..].iter().map(|&value| f64::from(value)))
            } else {
                along!((first..first + indices.len()).map(|position| values.get(position)))
            }
        }
        let span = self.span(line);
        let values = (&self.values, span.start);
        if let Some(indices) = self.indices.as_slice::<i32>() {
            return walk(&indices[span], values, self.width, visit);
        } else if let Some(indices) = self.indices.as_slice::<i64>() {
            return walk(&indices[span], values, self.width, visit);
        }
        for position in span {
            let index = self.indices.get_integer(position) as usize;
            if index < self.width {
                visit(index, self.values.get(position));
            }
        }
    }

    /// The position of the first cell in `span` whose index is at least `index`.
    fn seek(&self, Range { mut start, mut end }: Range<usize>, index: usize) -> usize {
        while start < end {
            let middle = start.midpoint(end);
            if self.indices.get_integer(middle) < index as i64 {
                start = middle + 1;
            } else {
                end = middle;
            }
        }
        start
    }

    /// Fills `out` with the cells of a line from index `first` on.
    pub(super) fn fill_line(&self, line: usize, first: usize, out: &mut [f64]) {
        out.fill(self.absent);
        let span = self.span(line);
        for position in self.seek(span.clone(), first)..span.end {
            let index = self.indices.get_integer(position) as usize;
            let Some(out) = out.get_mut(index.wrapping_sub(first)) else {
                break;
            };
            *out = self.values.get(position);
        }
    }

    /// Fills `out` with one cell from each line from `first_line` on.
    pub(super) fn fill_across(&self, index: usize, first_line: usize, out: &mut [f64]) {
        for (line, out) in (first_line..).zip(out) {
            self.fill_line(line, index, std::slice::from_mut(out));
        }
    }

    /// The starts, the indices and the values in single precision.
    pub(super) fn to_f32(&self, pool: &ForkJoinPool) -> Result<(Vec<i64>, Vec<i32>, Vec<f32>)> {
        const STEP: usize = 2048;
        let (first, mut end) = (self.start(0), 0);
        let starts = memory::collected((0..self.num_lines() + 1).map(|line| {
            end = end.max(self.start(line).saturating_sub(first));
            end as i64
        }))?;
        let (mut indices, mut values) = (memory::zeroed(end)?, memory::zeroed(end)?);
        let mut steps = memory::collected(indices.chunks_mut(STEP).zip(values.chunks_mut(STEP)))?;
        pool.for_each(&mut steps, |step, (indices, values)| {
            let wide = &mut [0; STEP][..indices.len()];
            self.indices.fill_integers(first + step * STEP, wide);
            (indices.iter_mut().zip(wide)).for_each(|(index, wide)| *index = *wide as i32);
            self.values.fill_f32(first + step * STEP, values);
        });
        Ok((starts, indices, values))
    }

    /// The same cells by the other axis.
    pub(super) fn transposed(&self) -> Result<Sparse<'static>> {
        let cells = Transposed::new(0..self.num_lines(), self.width, self)?;
        Ok(Sparse {
            starts: cells.starts.into(),
            indices: bytemuck::cast_vec::<u32, i32>(cells.lines).into(),
            values: cells.values.into(),
            width: self.num_lines(),
            absent: self.absent,
        })
    }
}

/// Anything that can list the stored cells of a line.
pub(super) trait Lines {
    fn for_each_cell(&self, line: usize, visit: impl FnMut(usize, f64));
}

impl Lines for Sparse<'_> {
    #[inline]
    fn for_each_cell(&self, line: usize, visit: impl FnMut(usize, f64)) {
        self.for_each_in(line, visit);
    }
}

/// The stored cells of some lines, regrouped by index.
pub(crate) struct Transposed {
    starts: Vec<u64>,
    lines: Vec<u32>,
    values: Vec<f64>,
}

impl Transposed {
    pub(super) fn new(
        lines: impl Iterator<Item = usize> + Clone,
        width: usize,
        source: &impl Lines,
    ) -> Result<Self> {
        // A counting sort. Each index's count is stored two places up: after the running sum, the
        // entry one place up is its write position, which filling advances to the next one's start.
        let mut starts = memory::zeroed::<u64>(width + 2)?;
        for line in lines.clone() {
            source.for_each_cell(line, |index, _| starts[index + 2] += 1);
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let (mut line_of_cell, mut values) = (
            memory::zeroed(total as usize)?,
            memory::zeroed(total as usize)?,
        );
        for line in lines {
            source.for_each_cell(
                line,
                #[inline(always)]
                |index, value| {
                    let position = starts[index + 1];
                    if position < total {
                        (line_of_cell[position as usize], values[position as usize]) =
                            (line as u32, value);
                        starts[index + 1] += 1;
                    }
                },
            );
        }
        starts.pop();
        Ok(Self {
            starts,
            lines: line_of_cell,
            values,
        })
    }

    /// The lines that store this index, and their values.
    #[inline]
    pub fn get(&self, index: usize) -> (&[u32], &[f64]) {
        let start = self.starts[index] as usize;
        let span = start..start.max(self.starts[index + 1] as usize);
        (&self.lines[span.clone()], &self.values[span])
    }
}
