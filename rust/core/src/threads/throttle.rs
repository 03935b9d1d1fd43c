//! Concurrency throttling: a fit drops to one thread while its threads cost more than they save.
//!
//! Cores that share no cache take several times as long to meet, and a virtual machine's cores can
//! move apart at any time. Small trees then grow faster on one thread. The model is the same.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{ForkJoinPool, projection};

/// Rounds are timed this many at a time, which evens out their trees.
const WINDOW_ROUNDS: u32 = 3;
/// A meeting, with the cache misses that follow it, costs about four empty ones. Two threads break
/// even when meetings come this many empty ones apart.
const BREAK_EVEN: u32 = 11;
/// Threads that meet less often than this are never in doubt.
const SAFE_INTERVAL: Duration = Duration::from_micros(16);
/// The least work between two measurements of a meeting, which may have to wake a helper.
const PROBE_INTERVAL: Duration = Duration::from_millis(4);
/// A helper that takes longer than this to answer has no core.
const PROBE_TIMEOUT: Duration = Duration::from_micros(100);
const PROBE_MEETINGS: u32 = 8;

/// Some rounds, and what they took.
#[derive(Clone, Copy, Default)]
struct Window {
    rounds: u32,
    time: Duration,
    meetings: u32,
}

/// The time, and the pool's meetings so far.
pub struct RoundStart(Instant, u64);

#[derive(Default)]
pub struct Throttle {
    current: Window,
    /// While it runs on one thread, the last window on all.
    shared: Option<Window>,
    /// The work to do before the next measurement.
    wait: Duration,
    /// How often one thread has proved slower. Each time doubles the wait.
    failures: u32,
}

impl Throttle {
    /// Sets how the pool runs a round.
    pub fn start(&self, pool: &ForkJoinPool) -> RoundStart {
        pool.set_serial(self.shared.is_some());
        RoundStart(Instant::now(), pool.meetings())
    }

    /// Gives the pool its threads back, as work between rounds, such as validation, may be larger.
    pub fn finish(&mut self, RoundStart(start, meetings): RoundStart, pool: &ForkJoinPool) {
        pool.set_serial(false);
        if pool.size() > 1 && !projection::is_running() {
            let meetings = pool.meetings() - meetings;
            let probe = || meeting_time(pool, PROBE_MEETINGS);
            self.record(start.elapsed(), meetings as u32, probe);
        }
    }

    fn record(&mut self, time: Duration, meetings: u32, meeting_time: impl FnOnce() -> Duration) {
        self.wait = self.wait.saturating_sub(time);
        self.current = Window {
            rounds: self.current.rounds + 1,
            time: self.current.time + time,
            meetings: self.current.meetings.saturating_add(meetings),
        };
        if self.current.rounds == WINDOW_ROUNDS {
            let latest = std::mem::take(&mut self.current);
            let shared = self.shared.unwrap_or(latest);
            if latest.time > shared.time {
                (self.shared, self.failures) = (None, self.failures + 1);
                self.wait = PROBE_INTERVAL * (1 << self.failures.min(8));
            } else if self.wait.is_zero() && shared.time < SAFE_INTERVAL * shared.meetings {
                let is_costly = shared.time < meeting_time() * BREAK_EVEN * shared.meetings;
                (self.shared, self.wait) = (is_costly.then_some(shared), PROBE_INTERVAL);
            }
        }
    }
}

/// What it takes to hand a helper an empty task and to wait for it, as the mean of `count` times.
pub fn meeting_time(pool: &ForkJoinPool, count: u32) -> Duration {
    let (started, first) = (AtomicU32::new(0), Instant::now());
    let meet = |step: u32| {
        pool.for_each(&mut [(); 2], |worker, ()| match worker {
            // The caller would otherwise take the task before the helper could.
            0 => while started.load(Relaxed) < step && first.elapsed() < PROBE_TIMEOUT {},
            _ => started.store(step, Relaxed),
        });
    };
    // The first meeting wakes the helper.
    meet(1);
    let start = Instant::now();
    (2..count + 2).for_each(meet);
    match first.elapsed() < PROBE_TIMEOUT {
        true => start.elapsed() / count,
        false => PROBE_TIMEOUT,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEAR: Duration = Duration::from_nanos(180);
    const FAR: Duration = Duration::from_nanos(730);

    /// How many of 300 rounds of 65 meetings run on one thread, given their microseconds each way.
    fn serial_rounds(
        throttle: &mut Throttle,
        [serial, shared]: [u64; 2],
        meeting: Duration,
    ) -> usize {
        let round = |_: &u32| {
            let (time, meetings) = throttle.shared.map_or((shared, 65), |_| (serial, 0));
            throttle.record(Duration::from_micros(time), meetings, || meeting);
            throttle.shared.is_some()
        };
        (0..300).filter(round).count()
    }

    #[test]
    fn it_follows_cores_that_move_apart_and_back() {
        let throttle = &mut Throttle::default();
        assert_eq!(serial_rounds(throttle, [290, 230], NEAR), 0);
        assert!(serial_rounds(throttle, [290, 380], FAR) > 280);
        assert!(serial_rounds(throttle, [290, 230], NEAR) < 20);
    }

    #[test]
    fn one_thread_is_seldom_tried_again_if_it_was_slower() {
        assert!(serial_rounds(&mut Throttle::default(), [900, 380], FAR) <= 15);
    }

    #[test]
    fn long_rounds_keep_their_threads() {
        assert_eq!(
            serial_rounds(&mut Throttle::default(), [9000, 5000], PROBE_TIMEOUT),
            0
        );
    }
}
