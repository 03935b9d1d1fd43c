//! Fork and join in well under a microsecond, for the thousands of short steps in a tree.
//!
//! The caller works too. Helpers borrowed from the Rayon pool spin between steps and go back to
//! it when none comes. The caller takes any task that no helper has claimed, so a helper that
//! is asleep, descheduled or lost to a fork costs speed and nothing else.

use std::any::Any;
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Threads, pool};

/// How long a helper waits for the next step before it goes back to the pool.
const PATIENCE: Duration = Duration::from_micros(300);
/// Spins between offers of the core to other threads.
const SPINS: u32 = 1024;

type Task<'a> = dyn Fn(usize) + Sync + 'a;

/// Each step moves a seat's state through these, on top of `4 * step`.
const OFFERED: u64 = 1;
const CLAIMED: u64 = 2;
const DONE: u64 = 3;

#[repr(align(128))]
struct Seat {
    state: AtomicU64,
    task: UnsafeCell<Option<&'static Task<'static>>>,
    staffed: AtomicBool,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `task` is written only by the caller before it offers the seat, and read only by the
// one thread that then claims it.
unsafe impl Sync for Seat {}

impl Seat {
    /// Runs the task on offer, unless there is none or another thread gets it first.
    fn try_work(&self, member: usize) -> bool {
        let state = self.state.load(Ordering::Relaxed);
        let claimed = state - state % 4 + CLAIMED;
        if state % 4 != OFFERED
            || self
                .state
                .compare_exchange(state, claimed, Ordering::Acquire, Ordering::Relaxed)
                .is_err()
        {
            return false;
        }
        // SAFETY: winning the claim gives sole access until the state is `DONE`.
        if let Some(task) = unsafe { *self.task.get() }
            && let Err(panic) = catch_unwind(AssertUnwindSafe(|| task(member)))
        {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
        self.state
            .store(claimed - CLAIMED + DONE, Ordering::Release);
        true
    }

    fn serve(&self, member: usize) {
        let mut idle_since = None;
        loop {
            for _ in 0..SPINS {
                if self.try_work(member) {
                    idle_since = None;
                }
                std::hint::spin_loop();
            }
            if idle_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                self.staffed.store(false, Ordering::Release);
                return;
            }
            std::thread::yield_now();
        }
    }

    fn wait(&self) {
        let mut spins = 0u32;
        while self.state.load(Ordering::Acquire) % 4 != DONE {
            spins = spins.saturating_add(1);
            match spins {
                0..SPINS => std::hint::spin_loop(),
                SPINS..20_000 => std::thread::yield_now(),
                _ => std::thread::sleep(Duration::from_micros(20)),
            }
        }
    }
}

/// The calling thread and its helpers. Member `i` usually runs on the same thread each step, so
/// what it touches stays in that core's cache.
pub struct Crew {
    seats: Vec<Arc<Seat>>,
    /// Set during a step. A nested or concurrent step then runs on its caller alone.
    busy: AtomicBool,
}

impl Crew {
    pub fn new(threads: Threads) -> Self {
        let seat = || Seat {
            state: AtomicU64::new(DONE),
            task: UnsafeCell::new(None),
            staffed: AtomicBool::new(false),
            panic: Mutex::new(None),
        };
        let seats = (1..threads.count()).map(|_| Arc::new(seat())).collect();
        Self {
            seats,
            busy: AtomicBool::new(false),
        }
    }

    pub fn size(&self) -> usize {
        self.seats.len() + 1
    }

    /// Calls `task(0)` to `task(members - 1)` at once, `members` being at most the crew's size.
    /// Tasks must not wait for each other: they may run one after another.
    ///
    /// It is never inlined, so that a profile tells shared work from serial work.
    #[inline(never)]
    fn run(&self, members: usize, task: &Task<'_>) {
        if members <= 1 || self.busy.swap(true, Ordering::Acquire) {
            return (0..members).for_each(task);
        }
        // SAFETY: every seat is `DONE` before this call returns or unwinds, and no thread calls
        // the task after that.
        let lasting = unsafe { std::mem::transmute::<&Task<'_>, &'static Task<'static>>(task) };
        let seats = &self.seats[..members - 1];
        for (seat, member) in seats.iter().zip(1..) {
            // SAFETY: the seat is `DONE`, so no other thread reads its task.
            unsafe { *seat.task.get() = Some(lasting) };
            seat.state.fetch_add(4 - DONE + OFFERED, Ordering::Release);
            if !seat.staffed.load(Ordering::Acquire) {
                self.recruit(seat, member);
            }
        }
        let mut panic = catch_unwind(AssertUnwindSafe(|| task(0))).err();
        for (seat, member) in seats.iter().zip(1..) {
            seat.try_work(member);
        }
        for seat in seats {
            seat.wait();
            let theirs = seat
                .panic
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take();
            panic = panic.or(theirs);
        }
        self.busy.store(false, Ordering::Release);
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }

    #[cold]
    fn recruit(&self, seat: &Arc<Seat>, member: usize) {
        seat.staffed.store(true, Ordering::Release);
        // With no pool, the caller does all the work.
        if let Ok(pool) = pool(self.size()) {
            let seat = Arc::clone(seat);
            pool.spawn(move || seat.serve(member));
        }
    }

    /// Calls `task(index, item)` for every item. Each member takes one run of neighbouring items.
    pub fn for_each<T: Send>(&self, items: &mut [T], task: impl Fn(usize, &mut T) + Sync) {
        let members = self.size().min(items.len());
        let items = Disjoint {
            first: items.as_mut_ptr(),
            len: items.len(),
            borrow: PhantomData,
        };
        self.run(members, &|member| {
            let items = &items;
            for index in items.len * member / members..items.len * (member + 1) / members {
                // SAFETY: the index is in bounds, and members' runs do not overlap.
                task(index, unsafe { &mut *items.first.add(index) });
            }
        });
    }

    /// The results of `task(0)` to `task(count - 1)`, in order.
    pub fn map<R: Send>(&self, count: usize, task: impl Fn(usize) -> R + Sync) -> Vec<R> {
        let mut results: Vec<Option<R>> = (0..count).map(|_| None).collect();
        self.for_each(&mut results, |index, result| *result = Some(task(index)));
        results.into_iter().flatten().collect()
    }

    /// Calls `task(offset, chunk)` for every chunk of `chunk_len` values.
    pub fn for_each_chunk<T: Send>(
        &self,
        values: &mut [T],
        chunk_len: usize,
        task: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let mut chunks: Vec<&mut [T]> = values.chunks_mut(chunk_len).collect();
        self.for_each(&mut chunks, |index, chunk| task(index * chunk_len, chunk));
    }
}

struct Disjoint<'a, T> {
    first: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: threads reach only disjoint items through it, which amounts to sending them.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_is_visited_once_a_step() {
        for threads in [1, 2, 5] {
            let crew = Crew::new(Threads::new(threads));
            let mut visits = [0; 13];
            for _ in 0..2000 {
                crew.for_each(&mut visits, |index, visits| *visits += index);
            }
            assert_eq!(visits, std::array::from_fn(|index| 2000 * index));
        }
    }

    #[test]
    fn steps_may_nest() {
        let crew = Crew::new(Threads::new(3));
        let sums = crew.map(3, |outer| {
            crew.map(4, |inner| outer * inner).iter().sum::<usize>()
        });
        assert_eq!(sums, [0, 6, 12]);
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_crew_goes_on() {
        let crew = Crew::new(Threads::new(2));
        assert!(
            catch_unwind(AssertUnwindSafe(|| crew.map(2, |task| assert_eq!(task, 0)))).is_err()
        );
        assert_eq!(crew.map(2, |task| task), [0, 1]);
    }
}
