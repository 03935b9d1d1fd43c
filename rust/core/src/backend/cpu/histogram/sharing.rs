//! Shares the pieces of a step among threads, which meet at most twice for all of them.
//!
//! A thread takes a small piece whole, so nothing is merged. The rows of a large one are open to
//! any thread that runs out of work, and a second meeting merges their scratch histograms. Sums are
//! exact, so who does what changes nothing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use super::accumulate::Progress;
use super::piece::{MAX_SCRATCHES, Piece, Search, WorkerMemory};
use super::row_reader::{RowReader, RowShare};
use crate::Result;
use crate::threads::ForkJoinPool;

/// A piece whose rows several threads may add up.
struct Shared<'a, 'h, R> {
    piece: Piece<'a, 'h, R>,
    shares: Vec<RowShare>,
    /// How many threads have started on it.
    threads: AtomicUsize,
}

impl<R> Shared<'_, '_, R> {
    /// The rows that one more thread would get, if they are worth another scratch.
    fn rows_to_spare(&self) -> Option<usize> {
        let left: usize = self.shares.iter().map(RowShare::len).sum();
        let rows = left / (self.threads.load(Ordering::Relaxed) + 1);
        (rows >= self.piece.task.least_share).then_some(rows)
    }
}

struct Step<'a, 'h, R> {
    shared: Vec<Shared<'a, 'h, R>>,
    /// The other pieces, the largest last.
    whole: Mutex<Vec<Piece<'a, 'h, R>>>,
    threads: usize,
    search: &'a Search<'a, R>,
}

#[repr(align(128))]
struct Worker<'m> {
    memory: &'m mut WorkerMemory,
    /// The shared piece that each of its first `used` scratches holds.
    pieces: [usize; MAX_SCRATCHES],
    used: usize,
    /// Set while it adds rows to the last of them.
    progress: Option<Progress>,
    outcome: Result<()>,
}

pub fn build<'a, R: Send + Sync>(
    mut pieces: Vec<Piece<'a, '_, R>>,
    memories: &mut [WorkerMemory],
    pool: &ForkJoinPool,
    search: &'a Search<'a, R>,
) -> Result<()> {
    let (threads, cost) = (memories.len(), |p: &Piece<'_, '_, R>| p.task.cost(p.rows()));
    let fair_share = pieces.iter().map(cost).sum::<f32>() / threads as f32;
    pieces.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    let (mut shared, mut whole) = (Vec::new(), Vec::with_capacity(pieces.len()));
    for piece in pieces {
        let count = piece.task.row_shares(piece.rows()).min(threads);
        // The first evens out the others. One with many parts can be searched by many threads.
        let is_worth_sharing = match count {
            1 => piece.parts.len() > 1 && cost(&piece) > 1.5 * fair_share,
            _ => shared.is_empty() || cost(&piece) > 0.5 * fair_share,
        };
        if is_worth_sharing && shared.len() < threads {
            let share = |index| RowShare::new(&piece.build.rows, index, count);
            let (shares, threads) = ((0..count).map(share).collect(), AtomicUsize::new(1));
            shared.push(Shared {
                piece,
                shares,
                threads,
            });
        } else {
            whole.push(piece);
        }
    }
    whole.reverse();
    let step = Step {
        shared,
        whole: Mutex::new(whole),
        threads,
        search,
    };
    let mut workers = Vec::from_iter(memories.iter_mut().map(|memory| Worker {
        memory,
        pieces: [0; MAX_SCRATCHES],
        used: 0,
        progress: None,
        outcome: Ok(()),
    }));
    pool.repeat(&mut workers, |index, worker| {
        step.advance(index, worker).unwrap_or_else(|error| {
            worker.outcome = Err(error);
            false
        })
    });
    for worker in &mut workers {
        std::mem::replace(&mut worker.outcome, Ok(()))?;
    }
    step.finish_shared(&workers, pool);
    Ok(())
}

impl<'a, 'h, R: Send + Sync> Step<'a, 'h, R> {
    /// Does one thread's next bit of work, and says whether there was any. Thread `i` starts shared
    /// piece `i`, then takes whole pieces, and then helps where most is left.
    fn advance(&self, index: usize, worker: &mut Worker<'_>) -> Result<bool> {
        if let Some(progress) = &mut worker.progress {
            let (scratch, memory) = (worker.used - 1, &mut *worker.memory);
            let shared = &self.shared[worker.pieces[scratch]];
            let reader = self.reader(shared, index);
            let rows = reader.rows_at_hand() / 2;
            if !(shared.piece).add_rows(&reader, rows, progress, memory, scratch)? {
                worker.progress = None;
            }
        } else if worker.used == 0 && index < self.shared.len() {
            self.join(index, index, worker)?;
        } else if worker.used == MAX_SCRATCHES {
            return Ok(false);
        } else if let Some(mut piece) = self.next_whole() {
            piece.build_alone(worker.memory, worker.used, self.search)?;
        } else {
            let spare = |piece: usize| Some((self.shared[piece].rows_to_spare()?, piece));
            let Some((_, piece)) = (0..self.shared.len()).filter_map(spare).max() else {
                return Ok(false);
            };
            self.shared[piece].threads.fetch_add(1, Ordering::Relaxed);
            self.join(piece, index, worker)?;
        }
        Ok(true)
    }

    fn next_whole(&self) -> Option<Piece<'a, 'h, R>> {
        (self.whole.lock().unwrap_or_else(PoisonError::into_inner)).pop()
    }

    fn join(&self, piece: usize, index: usize, worker: &mut Worker<'_>) -> Result<()> {
        let shared = &self.shared[piece];
        let reader = self.reader(shared, index);
        worker.progress = Some(shared.piece.start(&reader, worker.memory, worker.used)?);
        worker.pieces[worker.used] = piece;
        worker.used += 1;
        Ok(())
    }

    /// A thread starts near the rows that it partitions, which its cache is the likeliest to hold.
    fn reader<'s>(&self, shared: &'s Shared<'_, '_, R>, index: usize) -> RowReader<'s> {
        let own = index * shared.shares.len() / self.threads;
        RowReader::new(&shared.piece.build.rows, &shared.shares, own)
    }

    fn finish_shared(mut self, workers: &[Worker<'_>], pool: &ForkJoinPool) {
        let parts =
            Vec::from_iter((self.shared.iter_mut()).map(|s| std::mem::take(&mut s.piece.parts)));
        let scratches_of = |(index, shared): (usize, &Shared<'_, '_, R>)| {
            let mut all = Vec::new();
            for layer in 0..shared.piece.build.gradients.layers().len() {
                for worker in workers {
                    let own = (0..worker.used).filter(|&scratch| worker.pieces[scratch] == index);
                    all.extend(
                        own.map(|scratch| shared.piece.cells(worker.memory, scratch, layer)),
                    );
                }
            }
            all
        };
        let scratches = Vec::from_iter(self.shared.iter().enumerate().map(scratches_of));
        let mut jobs = Vec::new();
        for (index, parts) in parts.into_iter().enumerate() {
            jobs.extend(parts.iter_mut().map(|part| (index, part)));
        }
        let finish = |(index, part): &mut (usize, &mut _)| {
            let piece = &self.shared[*index].piece;
            piece.merge_subtract_and_search(&scratches[*index], part, self.search);
        };
        match self.shared.len() {
            // The parts are even, and each stays with the thread whose cache holds its parent.
            1 => pool.for_each(&mut jobs, |_, job| finish(job)),
            _ => pool.for_each_uneven(&mut jobs, finish),
        }
    }
}
