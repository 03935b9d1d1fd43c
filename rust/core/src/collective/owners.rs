//! Which worker holds each row of a dataset, and the ways to look across their rows.
//!
//! A sum of doubles depends on its order. So that workers get the bits that one machine would,
//! running sums pass from worker to worker in row order, while the rows stay where they are.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::{Collective, OUT_OF_STEP, Subgroup};
use crate::math::SUM_LANES;
use crate::{Result, ensure, memory};

/// The default is one machine, on which no method sends anything. On workers, every method that
/// can fail must be called by all of them.
#[derive(Clone, Default)]
pub struct RowOwners(Option<Arc<Workers>>);

struct Workers {
    link: Arc<dyn Collective>,
    /// Runs of rows and their owners, in row order.
    runs: Vec<(Range<usize>, usize)>,
    own: Vec<Span>,
}

/// A run of rows that this worker holds.
#[derive(Clone)]
pub struct Span {
    /// Their places among this worker's rows.
    pub rows: Range<usize>,
    /// The number that the first has in the whole.
    pub first: usize,
}

impl Span {
    /// The numbers that the rows have in the whole.
    pub fn numbers(&self) -> Range<usize> {
        self.first..self.first + self.rows.len()
    }

    /// The parts that lie in each block of `len` rows of the whole.
    pub fn blocks(&self, len: usize) -> impl Iterator<Item = Span> {
        let blocks = self.first / len..self.numbers().end.div_ceil(len);
        blocks.map(move |block| self.within(&(block * len..(block + 1) * len)))
    }

    /// The part that has these numbers.
    fn within(&self, numbers: &Range<usize>) -> Span {
        let shared = overlap(numbers, &self.numbers());
        let start = self.rows.start + shared.start - self.first;
        Span {
            rows: start..start + shared.len(),
            first: shared.start,
        }
    }
}

/// The part of `range` that lies in `limits`.
fn overlap(range: &Range<usize>, limits: &Range<usize>) -> Range<usize> {
    let limited = |row: usize| row.clamp(limits.start, limits.end);
    limited(range.start)..limited(range.end)
}

impl RowOwners {
    /// `own` are the numbers of this worker's rows, ascending.
    pub fn new(link: Arc<dyn Collective>, own: &[Range<usize>]) -> Result<Self> {
        let ascend = own.is_sorted_by(|earlier, later| earlier.end <= later.start);
        ensure!(ascend, Data, "a worker's rows must be in ascending order");
        let ends = Vec::from_iter(own.iter().map(|rows| [rows.start as u64, rows.end as u64]));
        let mut runs = Vec::new();
        for (rank, ends) in link.gather(&ends)?.iter().enumerate() {
            runs.extend(ends.iter().map(|&[a, b]| (a as usize..b as usize, rank)));
        }
        Self::of_runs(link, runs)
    }

    fn of_runs(link: Arc<dyn Collective>, mut given: Vec<(Range<usize>, usize)>) -> Result<Self> {
        given.retain(|(rows, _)| !rows.is_empty());
        given.sort_by_key(|(rows, _)| rows.start);
        let mut runs: Vec<(Range<usize>, usize)> = Vec::new();
        for (rows, owner) in given {
            let is_next = rows.start == runs.last().map_or(0, |last| last.0.end);
            ensure!(is_next, Data, "the workers' rows overlap or leave a gap");
            match runs.last_mut() {
                Some(last) if last.1 == owner => last.0.end = rows.end,
                _ => runs.push((rows, owner)),
            }
        }
        let (mut own, mut held) = (Vec::new(), 0);
        for (numbers, _) in runs.iter().filter(|run| run.1 == link.rank()) {
            let (rows, first) = (held..held + numbers.len(), numbers.start);
            held = rows.end;
            own.push(Span { rows, first });
        }
        let is_shared = link.size() > 1;
        Ok(Self(
            is_shared.then(|| Arc::new(Workers { link, runs, own })),
        ))
    }

    /// The link to the others, if there are any.
    pub fn link(&self) -> Option<&dyn Collective> {
        self.0.as_ref().map(|workers| &*workers.link)
    }

    /// The same, to keep.
    pub fn shared_link(&self) -> Option<Arc<dyn Collective>> {
        self.0.as_ref().map(|workers| Arc::clone(&workers.link))
    }

    pub fn is_shared(&self) -> bool {
        self.0.is_some()
    }

    /// The rows of the whole, given those held here.
    pub fn total(&self, held: usize) -> usize {
        let end = |workers: &Arc<Workers>| workers.runs.last().map_or(0, |last| last.0.end);
        self.0.as_ref().map_or(held, end)
    }

    /// The runs that the `held` rows make.
    pub fn spans(&self, held: usize) -> Vec<Span> {
        let (rows, first) = (0..held, 0);
        (self.0.as_ref()).map_or_else(|| vec![Span { rows, first }], |all| all.own.clone())
    }

    /// The number that one of this worker's rows has in the whole.
    pub fn number(&self, row: usize) -> usize {
        let Some(workers) = &self.0 else { return row };
        let span = &workers.own[workers.own.partition_point(|span| span.rows.end <= row)];
        span.first + row - span.rows.start
    }

    /// The place here of the row that has this number, if this worker holds it.
    pub fn place(&self, number: usize) -> Option<usize> {
        let Some(workers) = &self.0 else {
            return Some(number);
        };
        let later = (workers.own).partition_point(|span| span.numbers().end <= number);
        let span = workers.own.get(later)?;
        Some(span.rows.start + number.checked_sub(span.first)?)
    }

    /// Combines the workers' values place by place.
    pub fn reduce<T: Pod>(&self, values: &mut [T], combine: impl Fn(T, T) -> T) -> Result<()> {
        (self.link()).map_or(Ok(()), |link| link.reduce(values, combine))
    }

    pub fn count(&self, own: usize) -> Result<usize> {
        self.link().map_or(Ok(own), |link| link.sum(own))
    }

    pub fn any(&self, own: bool) -> Result<bool> {
        Ok(self.count(own.into())? > 0)
    }

    /// Whether all workers' values are one and the same.
    pub fn are_equal(&self, mut values: impl Iterator<Item = f64>) -> Result<bool> {
        let first = values.next();
        let are_equal = values.all(|value| Some(value) == first);
        let Some(link) = self.link() else {
            return Ok(are_equal);
        };
        // A NaN equals nothing.
        let own = first.map(|first| if are_equal { first } else { f64::NAN });
        let all = link.gather(own.as_slice())?.concat();
        Ok(all.iter().all(|&value| value == all[0]))
    }

    /// Has `visit` change `state` for every run of rows in turn, on the worker that holds it. All
    /// workers end with the last state.
    pub fn in_order<T: Pod>(
        &self,
        held: usize,
        state: &mut [T],
        mut visit: impl FnMut(&mut [T], &Span),
    ) -> Result<()> {
        let Some(Workers { link, runs, own }) = self.0.as_deref() else {
            visit(state, &self.spans(held)[0]);
            return Ok(());
        };
        let turns = (0..runs.len()).filter(|&turn| runs[turn].1 == link.rank());
        for (turn, span) in turns.zip(own) {
            if turn > 0 {
                link.receive_into(runs[turn - 1].1, state)?;
            }
            visit(state, span);
            if let Some((_, next)) = runs.get(turn + 1) {
                link.send(*next, bytemuck::cast_slice(state))?;
            }
        }
        link.broadcast(runs.last().map_or(0, |last| last.1), state)
    }

    /// What [`sum_of`](crate::math::sum_of) gives for each `block` of all workers' rows, added up.
    pub fn sum_in_blocks(
        &self,
        held: usize,
        block: usize,
        term: impl Fn(usize) -> f64,
    ) -> Result<f64> {
        let total = self.total(held);
        let block = block.clamp(1, total.max(1));
        // The lanes, the sum of the rows that do not fill them, and that of the earlier blocks.
        let mut state = [0.0; SUM_LANES + 2];
        self.in_order(held, &mut state, |state, span| {
            let (lanes, sum) = state.split_at_mut(SUM_LANES + 1);
            for part in span.blocks(block) {
                let start = part.first % block;
                let len = block.min(total - (part.first - start));
                for (row, place) in part.rows.clone().zip(start..) {
                    let is_in_lanes = place < len - len % SUM_LANES;
                    lanes[if is_in_lanes {
                        place % SUM_LANES
                    } else {
                        SUM_LANES
                    }] += term(row);
                }
                if start + part.rows.len() == len {
                    sum[0] += lanes.iter().sum::<f64>();
                    lanes.fill(0.0);
                }
            }
        })?;
        Ok(state[SUM_LANES + 1])
    }

    /// For each list of ascending rows with their terms, the sums over all workers' in row order.
    pub fn sum_lists<const N: usize>(
        &self,
        held: usize,
        lists: &[Vec<(u32, [f64; N])>],
    ) -> Result<Vec<[f64; N]>> {
        let mut sums = vec![[0.0; N]; lists.len()];
        self.in_order(held, &mut sums, |sums, span| {
            for (sums, list) in sums.iter_mut().zip(lists) {
                let before = |end: usize| list.partition_point(|&(row, _)| (row as usize) < end);
                for (_, terms) in &list[before(span.rows.start)..before(span.rows.end)] {
                    (sums.iter_mut().zip(terms)).for_each(|(sum, term)| *sum += term);
                }
            }
        })?;
        Ok(sums)
    }

    /// The owners of other things that lie in row order, such as queries. `before` counts those
    /// that this worker has ahead of one of its rows.
    pub fn of_items(&self, before: impl Fn(usize) -> usize) -> Result<Self> {
        let Some(Workers { link, runs, own }) = self.0.as_deref() else {
            return Ok(Self::default());
        };
        let mut counts = vec![0u64; runs.len()];
        let turns = (0..runs.len()).filter(|&turn| runs[turn].1 == link.rank());
        for (turn, span) in turns.zip(own) {
            counts[turn] = (before(span.rows.end) - before(span.rows.start)) as u64;
        }
        link.reduce(&mut counts, u64::max)?;
        let mut end = 0;
        let run = |(count, &(_, owner)): (u64, &(_, usize))| {
            end += count as usize;
            (end - count as usize..end, owner)
        };
        Self::of_runs(
            link.clone(),
            counts.into_iter().zip(runs).map(run).collect(),
        )
    }

    /// For each worker, one run of about as many rows as it holds. Each run starts at a row that
    /// `next_start` gives for some row: the least from there on that any worker knows of.
    pub fn single_runs(&self, next_start: impl Fn(usize) -> usize) -> Result<Vec<Range<usize>>> {
        let Some(Workers { link, runs, .. }) = self.0.as_deref() else {
            return Ok(Vec::new());
        };
        // Workers take turns as their first rows do, so that rows in one run need hardly move.
        let (mut order, mut held) = (Vec::new(), vec![0; link.size()]);
        for (rows, owner) in runs {
            order.extend((held[*owner] == 0).then_some(*owner));
            held[*owner] += rows.len();
        }
        let (total, mut end) = (self.total(0), 0);
        let mut ends = Vec::from_iter(order.iter().map(|&owner| {
            end += held[owner];
            next_start(end).min(total) as u64
        }));
        link.reduce(&mut ends, u64::min)?;
        let (mut wanted, mut start) = (vec![0..0; link.size()], 0);
        for (owner, end) in order.into_iter().zip(ends) {
            wanted[owner] = std::mem::replace(&mut start, end as usize)..end as usize;
        }
        Ok(wanted)
    }

    /// The owners once each worker has its `wanted` rows, of which those with none are no part.
    pub fn after_transfer(&self, wanted: &[Range<usize>]) -> Result<Option<Self>> {
        let Some(Workers { link, .. }) = self.0.as_deref() else {
            return Ok(Some(Self::default()));
        };
        let mut members = Vec::from_iter((0..link.size()).filter(|&w| !wanted[w].is_empty()));
        members.sort_by_key(|&worker| wanted[worker].start);
        let runs = Vec::from_iter(members.iter().map(|&w| wanted[w].clone()).zip(0..));
        let owners = |group| Self::of_runs(Arc::new(group), runs);
        Subgroup::of(link.clone(), members).map(owners).transpose()
    }

    /// For [`RowOwners::transfer`] to give every worker every row.
    pub fn everything(&self) -> Vec<Range<usize>> {
        vec![0..self.total(0); self.link().map_or(0, Collective::size)]
    }

    /// Sends each worker its `wanted` rows of some columns, and returns this worker's.
    pub fn transfer<T: Pod>(&self, columns: &[T], wanted: &[Range<usize>]) -> Result<Vec<T>> {
        let Some(Workers { link, runs, own }) = self.0.as_deref() else {
            return memory::copied(columns);
        };
        let part_for = |wanted: &Range<usize>| {
            let mut parts = Vec::new();
            for column in columns.chunks(own.last().map_or(1, |last| last.rows.end)) {
                parts.extend(own.iter().map(|span| &column[span.within(wanted).rows]));
            }
            memory::joined(&parts)
        };
        let outgoing: Vec<Vec<T>> = wanted.iter().map(part_for).collect::<Result<_>>()?;
        let incoming = link.scatter(&Vec::from_iter(outgoing.iter().map(Vec::as_slice)))?;
        let (wanted, len) = (&wanted[link.rank()], incoming.iter().map(Vec::len).sum());
        let mut rest = Vec::from_iter(incoming.iter().map(Vec::as_slice));
        let mut values = memory::with_capacity(len)?;
        for (rows, owner) in (0..len / wanted.len().max(1)).flat_map(|_| runs) {
            let part = rest[*owner].split_off(..overlap(rows, wanted).len());
            values.extend_from_slice(part.unwrap_or_default());
        }
        ensure!(values.len() == len, Data, "{OUT_OF_STEP}");
        Ok(values)
    }
}

impl fmt::Debug for RowOwners {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = self.0.iter().flat_map(|workers| &workers.runs);
        out.debug_list().entries(runs).finish()
    }
}

impl PartialEq for RowOwners {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(|all| &all.runs) == other.0.as_ref().map(|all| &all.runs)
    }
}
