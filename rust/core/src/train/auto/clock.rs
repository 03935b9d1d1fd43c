//! The time limit, and reports of progress.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::AutoProgress;

const REPORT_PERIOD: Duration = Duration::from_millis(50);

/// Decides, round by round, whether the fit may go on.
pub struct Clock<'a> {
    start: Instant,
    time_limit: f64,
    report: &'a mut dyn FnMut(&AutoProgress) -> ControlFlow<()>,
    last_report: Option<Instant>,
    progress: AutoProgress,
    /// The fractions at which the present task began and will end.
    span: (f64, f64),
    is_stopped: bool,
    has_skipped: bool,
}

impl<'a> Clock<'a> {
    pub fn new(
        time_limit: Option<f64>,
        report: &'a mut dyn FnMut(&AutoProgress) -> ControlFlow<()>,
    ) -> Self {
        Self {
            start: Instant::now(),
            time_limit: time_limit.unwrap_or(f64::INFINITY),
            report,
            last_report: None,
            progress: AutoProgress {
                fraction: 0.0,
                task: String::new(),
            },
            span: (0.0, 0.0),
            is_stopped: false,
            has_skipped: false,
        }
    }

    /// Starts a task that is this share of the whole.
    pub fn begin(&mut self, task: String, share: f64) {
        self.progress.task = task;
        self.span = (self.span.1, (self.span.1 + share).min(1.0));
    }

    /// Notes that this share of the task is done, and says whether to go on.
    pub fn tick(&mut self, done: f64) -> bool {
        let now = Instant::now();
        self.is_stopped |= self.seconds_left() <= 0.0;
        if !self.is_stopped
            && self
                .last_report
                .is_none_or(|last| now - last >= REPORT_PERIOD)
        {
            self.last_report = Some(now);
            self.progress.fraction = self.span.0 + done.min(1.0) * (self.span.1 - self.span.0);
            self.is_stopped = (self.report)(&self.progress).is_break();
        }
        !self.is_stopped
    }

    /// Whether to go on with work that is allowed only in this first share of the time limit.
    pub fn has_time(&mut self, share: f64) -> bool {
        let is_late = self.is_stopped || self.seconds() > share * self.time_limit;
        self.has_skipped |= is_late;
        !is_late
    }

    /// Whether any work was stopped or skipped.
    pub fn has_cut_work(&self) -> bool {
        self.is_stopped || self.has_skipped
    }

    /// The seconds that have passed.
    fn seconds(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    /// The seconds until the time limit, which are infinite if there is none.
    pub fn seconds_left(&self) -> f64 {
        self.time_limit - self.seconds()
    }
}
