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
    is_loading: bool,
    measured: Instant,
}

/// A stretch of time. It counts from its first measurement, which errs on the lenient side.
#[derive(Debug, Default)]
struct Stretch {
    start: Option<(Instant, os::Usage)>,
}

impl Stretch {
    fn exceeded(&mut self, now: os::Usage, cpu_limit: Option<f64>, wall_limit: Option<f64>) -> Option<End> {
        let (started, before) = *self.start.get_or_insert((Instant::now(), now));
        if cpu_limit.is_some_and(|limit| now.cpu_seconds - before.cpu_seconds > limit) {
            return Some(End::OutOfCpu);
        }
        // The time in which a busy machine kept it from a processor is not its own.
        let kept_waiting = (now.waiting_seconds - before.waiting_seconds).max(0.0);
        let own_seconds = started.elapsed().as_secs_f64() - kept_waiting;
        wall_limit.is_some_and(|limit| own_seconds > limit).then_some(End::OutOfTime)
    }
}

impl Watch {
    /// Starts to hold `process` to `limits`. What it used before does not count.
    pub fn new(process: u32, limits: &Limits) -> Self {
        let (limits, run) = (limits.clone(), Stretch::default());
        Self { process, limits, run, test: None, is_loading: true, measured: Instant::now() }
    }

    /// Notes in `report` that `test` has started, and starts the limits for one test anew. With `None`,
    /// lifts them while the runner does something else.
    pub fn follow(&mut self, test: Option<String>, report: &mut RunReport) {
        (self.test, self.is_loading) = (test.is_some().then(Stretch::default), false);
        report.ran += usize::from(test.is_some());
        report.test = test;
    }

    /// Notes that the tests are over. What the runner does after them gets as long as one test would.
    pub(super) fn follow_ending(&mut self, report: &mut RunReport) {
        (self.test, self.is_loading, report.test) = (Some(Stretch::default()), false, None);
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
        self.run.exceeded(usage, limits.cpu_seconds, limits.wall_seconds).or_else(|| match self.is_loading {
            true => self.run.exceeded(usage, limits.load_cpu_seconds, limits.load_wall_seconds),
            false => self.test.as_mut()?.exceeded(usage, limits.test_cpu_seconds, limits.test_wall_seconds),
        })
    }
}

#[test]
fn time_spent_waiting_for_a_processor_does_not_count_against_the_clock() {
    let ended = |waiting_seconds| {
        let start = Some((Instant::now() - Duration::from_secs(3), os::Usage::default()));
        Stretch { start }.exceeded(os::Usage { waiting_seconds, ..Default::default() }, None, Some(2.0))
    };
    assert_eq!([ended(0.0), ended(2.9)], [Some(End::OutOfTime), None]);
}

#[test]
fn the_limit_on_loading_ends_with_the_first_test() {
    let ended = |has_started: bool| {
        let mut watch =
            Watch::new(std::process::id(), &Limits { load_cpu_seconds: Some(-1.0), ..Default::default() });
        if has_started {
            watch.follow(Some("a".into()), &mut RunReport::default());
        }
        watch.measured -= TICK;
        watch.exceeded()
    };
    assert_eq!([ended(false), ended(true)], [Some(End::OutOfCpu), None]);
}
