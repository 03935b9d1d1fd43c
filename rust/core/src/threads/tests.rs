use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;

#[test]
fn every_item_is_visited_once_a_step() {
    for threads in [1, 2, 5] {
        let pool = ForkJoinPool::new(Threads::new(threads));
        let mut visits = [0; 13];
        for _ in 0..2000 {
            pool.for_each(&mut visits, |index, visits| *visits += index);
        }
        assert_eq!(visits, std::array::from_fn(|index| 2000 * index));
    }
}

#[test]
fn uneven_and_repeated_work_is_all_done() {
    let (pool, mut visits) = (ForkJoinPool::new(Threads::new(3)), [0; 13]);
    pool.for_each_uneven(&mut visits, |visits| *visits += 1);
    assert_eq!(visits, [1; 13]);
    pool.repeat(&mut visits[..3], |index, visits| {
        *visits += 1;
        *visits < 10 * (index + 1)
    });
    assert_eq!(visits[..4], [10, 20, 30, 1]);
}

#[test]
fn steps_may_nest() {
    let pool = ForkJoinPool::new(Threads::new(3));
    let sums = pool.map(3, |outer| {
        pool.map(4, |inner| outer * inner).iter().sum::<usize>()
    });
    assert_eq!(sums, [0, 6, 12]);
}

#[test]
fn a_panic_reaches_the_caller_and_the_pool_goes_on() {
    let pool = ForkJoinPool::new(Threads::new(2));
    assert!(catch_unwind(AssertUnwindSafe(|| pool.map(2, |task| assert_eq!(task, 0)))).is_err());
    assert_eq!(pool.map(2, |task| task), [0, 1]);
}
