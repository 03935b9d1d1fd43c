//! Lets Ctrl-C end the reading and binning of data.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::{Result, ensure};

/// The least time between two questions to the host, which may have to wait for a lock to answer.
const INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
struct Watch {
    is_pending: fn() -> bool,
    asked: Instant,
    has_ended: bool,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

/// Puts back the watch of an enclosing call, even after a panic.
struct Restore(Option<Watch>);

impl Drop for Restore {
    fn drop(&mut self) {
        WATCH.set(self.0);
    }
}

/// Runs `work`. While that reads or bins data, it calls `is_pending` on this thread now and then,
/// and fails as soon as the answer is true.
pub fn interruptible<T>(is_pending: fn() -> bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let _outer = Restore(WATCH.replace(Some(Watch {
        is_pending,
        asked: Instant::now(),
        has_ended: false,
    })));
    work()
}

/// Fails if this thread's work has been interrupted.
pub(crate) fn check() -> Result<()> {
    if let Some(mut watch) = WATCH.get() {
        if !watch.has_ended && watch.asked.elapsed() >= INTERVAL {
            (watch.has_ended, watch.asked) = ((watch.is_pending)(), Instant::now());
            WATCH.set(Some(watch));
        }
        ensure!(!watch.has_ended, Data, "interrupted");
    }
    Ok(())
}

#[test]
fn binning_ends_when_it_is_interrupted() {
    use crate::{Dataset, DatasetOptions, Params, Table};

    let values = Vec::from_iter((0..90_000).map(f64::from));
    let table = Table::row_major(&values[..], 30_000, 3).unwrap();
    for threads in [1, 3] {
        let params: Params = format!("num_threads={threads}").parse().unwrap();
        let bin = || Dataset::build(&table, DatasetOptions::default(), &params, None);
        let bin_later = || {
            std::thread::sleep(INTERVAL);
            bin()
        };
        let error = interruptible(|| true, bin_later).err().unwrap();
        assert_eq!(error.to_string(), "interrupted");
        assert!(interruptible(|| false, bin_later).is_ok() && bin().is_ok());
    }
}
