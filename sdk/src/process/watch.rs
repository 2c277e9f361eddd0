//! Holds one run to its limits.

use std::time::{Duration, Instant};

use crate::{End, Limits, RunReport, os};

/// How often a run is measured. Most runs end before their first measurement.
pub(super) const TICK: Duration = Duration::from_millis(20);

/// The kernel's own limit counts memory that is reserved and never used, so it needs this much more room.
const RESERVED_MEMORY_BYTES: u64 = 1 << 30;

/// Measures a process and its descendants against [`Limits`].
#[derive(Debug)]
pub struct Watch {
    process: u32,
    limits: Limits,
    run: Stretch,
    test: Option<Stretch>,
    measured: Instant,
}

/// A stretch of time. Its processor time counts from its first measurement, which errs on the lenient side.
#[derive(Debug)]
struct Stretch {
    started: Instant,
    cpu_at_start: Option<f64>,
}

impl Stretch {
    fn new() -> Self {
        Self { started: Instant::now(), cpu_at_start: None }
    }

    fn exceeded(&mut self, cpu_now: f64, cpu_limit: Option<f64>, wall_limit: Option<f64>) -> Option<End> {
        let cpu = cpu_now - *self.cpu_at_start.get_or_insert(cpu_now);
        if cpu_limit.is_some_and(|limit| cpu > limit) {
            return Some(End::OutOfCpu);
        }
        wall_limit.is_some_and(|limit| self.started.elapsed().as_secs_f64() > limit).then_some(End::OutOfTime)
    }
}

impl Watch {
    /// Starts to hold `process` to `limits`. What it used before does not count.
    pub fn new(process: u32, limits: &Limits) -> Self {
        let (limits, run) = (limits.clone(), Stretch::new());
        Self { process, limits, run, test: None, measured: Instant::now() }
    }

    /// Notes in `report` that `test` has started, and starts the limits for one test anew. With `None`,
    /// lifts them while the runner does something else.
    pub fn follow(&mut self, test: Option<String>, report: &mut RunReport) {
        self.test = test.is_some().then(Stretch::new);
        report.ran += usize::from(test.is_some());
        report.test = test;
    }

    /// Whether a run that has been told to stop is still eating memory, and must not be waited for.
    pub(super) fn is_far_past_memory(&self) -> bool {
        let usage = os::measure(self.process).zip(self.limits.memory_bytes);
        usage.is_some_and(|(usage, limit)| usage.memory_bytes > 2 * limit)
    }

    /// The limit that has been passed, if one has.
    pub(super) fn exceeded(&mut self) -> Option<End> {
        if self.measured.elapsed() < TICK {
            return None;
        }
        self.measured = Instant::now();
        let limits = &self.limits;
        let usage = os::measure(self.process).unwrap_or_else(|| {
            limits
                .memory_bytes
                .iter()
                .for_each(|limit| os::cap_memory(self.process, limit + RESERVED_MEMORY_BYTES));
            os::Usage::default()
        });
        if limits.memory_bytes.is_some_and(|limit| usage.memory_bytes > limit) {
            return Some(End::OutOfMemory);
        }
        self.run.exceeded(usage.cpu_seconds, limits.cpu_seconds, limits.wall_seconds).or_else(|| {
            self.test.as_mut()?.exceeded(usage.cpu_seconds, limits.test_cpu_seconds, limits.test_wall_seconds)
        })
    }
}
