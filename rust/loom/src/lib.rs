//! Runs the core's own files that publish data through atomics under loom, which tries every
//! interleaving of their threads and every value that a weak memory model lets a load see. An
//! access to a cell that the orderings do not put after the last write fails the test.

#![cfg(test)]

#[path = "../../core/src/threads/fork_join.rs"]
#[expect(dead_code, reason = "its other methods are built on those tested")]
mod fork_join;
#[path = "../../core/src/threads/per_process.rs"]
mod per_process;
mod stand_ins;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use loom::thread;

use self::fork_join::ForkJoinPool;
use self::per_process::PerProcess;
use self::stand_ins::{Threads, projection, rayon_pool, sync};

/// Plain data, whose every access loom checks.
#[derive(Default)]
struct Count(sync::UnsafeCell<usize>);

// SAFETY: loom runs one thread at a time.
unsafe impl Sync for Count {}

impl Count {
    fn get(&self) -> usize {
        // SAFETY: as above.
        self.0.with(|count| unsafe { *count })
    }

    fn add(&self, more: usize) {
        // SAFETY: as above.
        self.0.with_mut(|count| unsafe { *count += more });
    }
}

fn counts<const N: usize>() -> [Count; N] {
    std::array::from_fn(|_| Count::default())
}

/// Tries the schedules that interrupt a thread at most this many times.
fn explore(preemptions: usize, test: impl Fn() + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(test);
}

#[test]
fn each_step_sees_the_callers_writes_and_the_caller_sees_the_steps() {
    static HELPED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    explore(4, || {
        let (pool, mut counts) = (ForkJoinPool::new(Threads(2)), counts::<2>());
        let caller = thread::current().id();
        for helped in &HELPED {
            counts[1].add(10);
            pool.for_each(&mut counts, |_, count| {
                count.add(1);
                helped.fetch_or(thread::current().id() != caller, Ordering::Relaxed);
            });
        }
        assert_eq!(counts.each_ref().map(Count::get), [2, 22]);
    });
    // The test would prove nothing if the caller always did all the work.
    assert!(HELPED.iter().all(|helped| helped.load(Ordering::Relaxed)));
}

#[test]
fn two_helpers_take_each_uneven_item_once() {
    explore(2, || {
        let (pool, mut counts) = (ForkJoinPool::new(Threads(3)), counts::<4>());
        pool.for_each_uneven(&mut counts, |count| count.add(1));
        assert_eq!(counts.each_ref().map(Count::get), [1; 4]);
    });
}

#[test]
fn two_callers_share_a_pool() {
    explore(2, || {
        let pool = Arc::new(ForkJoinPool::new(Threads(2)));
        let call = move || {
            let mut counts = counts::<2>();
            pool.for_each(&mut counts, |index, count| count.add(1 + index));
            assert_eq!(counts.each_ref().map(Count::get), [1, 2]);
        };
        let other = thread::spawn(call.clone());
        call();
        other.join().unwrap();
    });
}

#[test]
fn a_helpers_panic_reaches_the_caller() {
    explore(3, || {
        let pool = ForkJoinPool::new(Threads(2));
        let fail = |index| (index == 1).then(|| resume_unwind(Box::new(index)));
        let panic = catch_unwind(AssertUnwindSafe(|| pool.map(2, fail))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&1usize));
    });
}

#[test]
fn a_value_for_the_process_is_whole_when_another_thread_finds_it() {
    explore(3, || {
        // SAFETY: the pointer is null.
        let shared = Arc::new(unsafe { PerProcess::new(sync::AtomicPtr::default()) });
        let read = move || assert_eq!(Count::get(shared.get()), 0);
        let other = thread::spawn(read.clone());
        read();
        other.join().unwrap();
    });
}
