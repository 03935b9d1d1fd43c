//! Fork and join in well under a microsecond, for the thousands of short steps in a tree.
//!
//! The caller works too. Helpers borrowed from the Rayon pool spin between steps and go back to
//! it when none comes. The caller takes any task that no helper has claimed, so a helper that
//! is asleep, descheduled or lost to a fork costs speed and nothing else.

use std::any::Any;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::sync::{self, AtomicBool, AtomicU64, AtomicUsize, Instant, SPINS, UnsafeCell};
use super::{Threads, projection, rayon_pool};

/// How long a helper waits for the next step before it goes back to Rayon.
const IDLE_TIMEOUT: Duration = Duration::from_micros(300);

/// A worker's task. It is called until it returns false.
type Task<'a> = dyn Fn(usize) -> bool + Sync + 'a;

/// Each step moves a slot's state through these, on top of `4 * step`.
const OFFERED: u64 = 1;
const CLAIMED: u64 = 2;
const DONE: u64 = 3;

#[repr(align(128))]
struct WorkerSlot {
    state: AtomicU64,
    task: UnsafeCell<Option<&'static Task<'static>>>,
    has_thread: AtomicBool,
    panic: UnsafeCell<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `task` is written only by the caller before it offers the slot, and read only by the
// one thread that then claims it. Only that thread writes `panic`, and the caller reads it after.
unsafe impl Sync for WorkerSlot {}

impl WorkerSlot {
    /// Runs the task on offer, unless there is none or another thread gets it first.
    fn try_work(&self, worker: usize) -> bool {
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
        if let Some(task) = self.task.with(|task| unsafe { *task })
            && let Err(panic) = catch_unwind(AssertUnwindSafe(|| while task(worker) {}))
        {
            // SAFETY: as above.
            self.panic.with_mut(|own| unsafe { *own = Some(panic) });
        }
        self.state
            .store(claimed - CLAIMED + DONE, Ordering::Release);
        true
    }

    fn serve(&self, worker: usize) {
        let mut idle_since = None;
        loop {
            for _ in 0..SPINS {
                if self.try_work(worker) {
                    idle_since = None;
                }
                sync::spin_loop();
            }
            if idle_since.get_or_insert_with(Instant::now).elapsed() > IDLE_TIMEOUT {
                self.has_thread.store(false, Ordering::Release);
                return;
            }
            sync::yield_now();
        }
    }

    fn wait(&self) {
        let mut spins = 0u32;
        while self.state.load(Ordering::Acquire) % 4 != DONE {
            spins = spins.saturating_add(1);
            match spins {
                0..SPINS => sync::spin_loop(),
                SPINS..20_000 => sync::yield_now(),
                _ => sync::sleep(Duration::from_micros(20)),
            }
        }
    }
}

/// The calling thread and its helpers. Worker `i` usually runs on the same thread each step, so
/// what it touches stays in that core's cache.
pub struct ForkJoinPool {
    slots: Vec<Arc<WorkerSlot>>,
    /// The steps so far.
    steps: AtomicU64,
    /// While it is set, the caller does all the work.
    is_serial: AtomicBool,
    /// Set during a step. A nested or concurrent step then runs on its caller alone.
    busy: AtomicBool,
}

impl ForkJoinPool {
    pub fn new(threads: Threads) -> Self {
        let slot = || WorkerSlot {
            state: AtomicU64::new(DONE),
            task: UnsafeCell::new(None),
            has_thread: AtomicBool::new(false),
            panic: UnsafeCell::new(None),
        };
        let slots = (1..threads.count()).map(|_| Arc::new(slot())).collect();
        Self {
            slots,
            steps: AtomicU64::new(0),
            is_serial: AtomicBool::new(false),
            busy: AtomicBool::new(false),
        }
    }

    pub fn size(&self) -> usize {
        self.slots.len() + 1
    }

    pub fn set_serial(&self, is_serial: bool) {
        self.is_serial.store(is_serial, Ordering::Relaxed);
    }

    /// Its size, or 1 while it is serial.
    pub fn threads_in_use(&self) -> usize {
        match self.is_serial.load(Ordering::Relaxed) {
            true => 1,
            false => self.size(),
        }
    }

    /// How many steps have been offered to helpers.
    pub fn meetings(&self) -> u64 {
        self.steps.load(Ordering::Relaxed)
    }

    /// Calls `task(0)` to `task(workers - 1)` at once, `workers` being at most the pool's size.
    /// Tasks must not wait for each other: they may run one after another.
    ///
    /// It is never inlined, so that a profile tells shared work from serial work.
    #[inline(never)]
    fn run(&self, workers: usize, task: &Task<'_>) {
        if workers.min(self.threads_in_use()) <= 1 || self.busy.swap(true, Ordering::Acquire) {
            return (0..workers).for_each(|worker| while task(worker) {});
        }
        if projection::is_running() {
            projection::take_turns(workers, task);
            return self.busy.store(false, Ordering::Release);
        }
        // SAFETY: every slot is `DONE` before this call returns or unwinds, and no thread calls
        // the task after that.
        let lasting = unsafe { std::mem::transmute::<&Task<'_>, &'static Task<'static>>(task) };
        let slots = &self.slots[..workers - 1];
        let step = self.steps.fetch_add(1, Ordering::Relaxed) + 1;
        for slot in slots {
            // SAFETY: the slot is `DONE`, so no other thread reads its task.
            slot.task.with_mut(|task| unsafe { *task = Some(lasting) });
            // Plain stores reach all the helpers' caches at once.
            slot.state.store(4 * step + OFFERED, Ordering::Release);
        }
        for (slot, worker) in slots.iter().zip(1..) {
            if !slot.has_thread.load(Ordering::Acquire) {
                self.wake_worker(slot, worker);
            }
        }
        let mut panic = catch_unwind(AssertUnwindSafe(|| while task(0) {})).err();
        for (slot, worker) in slots.iter().zip(1..) {
            slot.try_work(worker);
        }
        for slot in slots {
            slot.wait();
            slot.panic.with_mut(|theirs| {
                // SAFETY: the slot is `DONE`, so no other thread writes its panic.
                if let theirs @ Some(_) = unsafe { &mut *theirs } {
                    panic = panic.take().or(theirs.take());
                }
            });
        }
        self.busy.store(false, Ordering::Release);
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }

    #[cold]
    fn wake_worker(&self, slot: &Arc<WorkerSlot>, worker: usize) {
        slot.has_thread.store(true, Ordering::Release);
        // With no threads, the caller does all the work.
        if let Ok(rayon) = rayon_pool(self.size()) {
            let slot = Arc::clone(slot);
            rayon.spawn(move || slot.serve(worker));
        }
    }

    /// Calls `task(index, item)` for every item. Each worker takes one run of neighbouring items.
    pub fn for_each<T: Send>(&self, items: &mut [T], task: impl Fn(usize, &mut T) + Sync) {
        let workers = self.size().min(items.len());
        let items = Disjoint::new(items);
        self.run(workers, &|worker| {
            for index in items.len * worker / workers..items.len * (worker + 1) / workers {
                // SAFETY: workers' runs do not overlap.
                task(index, unsafe { items.get(index) });
            }
            false
        });
    }

    /// Calls `task` for every item. Each goes to whichever worker is free, so the longest should
    /// come first.
    pub fn for_each_uneven<T: Send>(&self, items: &mut [T], task: impl Fn(&mut T) + Sync) {
        let (items, next) = (Disjoint::new(items), AtomicUsize::new(0));
        self.run(self.size().min(items.len), &|_| {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index < items.len {
                // SAFETY: each index is handed out once.
                task(unsafe { items.get(index) });
            }
            index + 1 < items.len
        });
    }

    /// Gives each worker one of `states`, and has it call `advance(index, state)` until that returns
    /// false. It suits workers that take their work from each other as they go.
    pub fn repeat<T: Send>(
        &self,
        states: &mut [T],
        advance: impl Fn(usize, &mut T) -> bool + Sync,
    ) {
        assert!(states.len() <= self.size());
        let states = Disjoint::new(states);
        self.run(states.len, &|index| {
            // SAFETY: each worker has its own index, and makes one call at a time.
            advance(index, unsafe { states.get(index) })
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

impl<'a, T> Disjoint<'a, T> {
    fn new(items: &'a mut [T]) -> Self {
        Disjoint {
            first: items.as_mut_ptr(),
            len: items.len(),
            borrow: PhantomData,
        }
    }

    /// # Safety
    /// `index` must be below `len`, and no other reference to that item may be in use.
    unsafe fn get(&self, index: usize) -> &'a mut T {
        // SAFETY: promised by the caller.
        unsafe { &mut *self.first.add(index) }
    }
}

// SAFETY: threads reach only disjoint items through it, which amounts to sending them.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}
