//! Makes single runs: it gives each its limits and its turn, and repeats what may have been chance.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use sm_sdk::{Baseline, End, Held, Lead, Overlay, Run, RunReport, Start};

use crate::flaky::Flakiness;
use crate::locks::{Isolation, Locks};
use crate::repeats::{Ending, repeat_with};
use crate::{Batch, Events, Interrupted, Options, Runner, Schedule};

/// How many times as long a run may take by the clock when it is repeated.
const PATIENCE: f64 = 2.0;
/// How much longer a run with a delay may take.
const DELAY_SECONDS: f64 = 30.0;

/// Some tests to run, and how they begin.
#[derive(Clone)]
pub struct Attempt<'a> {
    pub mutant: Option<&'a Overlay>,
    pub batch: Batch,
    pub start: Start,
    pub lead: Lead,
    /// How many of the suite's tests the leader has run. It is 0 without a leader.
    pub position: usize,
    /// Whether the mutant should have been in place before this run begins, and was not.
    pub lacks_history: bool,
    /// Whether the leader has carried mutants this far.
    pub is_carried: bool,
    /// Whether it is for a delay, and so has wider limits.
    pub is_timed: bool,
    /// Whether it is a search that gives up when its tests wait, since a failure would have to wait for them again.
    pub is_hasty: bool,
    pub splits_groups: bool,
    /// How many times its usual limits it gets.
    pub slowness: f64,
    pub counts_loop: Option<String>,
}

impl<'a> Attempt<'a> {
    /// One that begins before the first test.
    pub fn new(mutant: Option<&'a Overlay>, batch: Batch, start: Start) -> Self {
        let (lead, position, lacks_history, is_carried, is_timed, is_hasty, splits_groups, counts_loop) =
            Default::default();
        Self {
            mutant,
            batch,
            start,
            lead,
            position,
            lacks_history,
            is_carried,
            is_timed,
            is_hasty,
            splits_groups,
            slowness: 1.0,
            counts_loop,
        }
    }

    /// The same, in a copy of a leader that stands at `position`.
    pub fn at(self, position: usize) -> Self {
        Self { lead: if position == 0 { Lead::None } else { Lead::Fork }, position, ..self }
    }

    /// What the adapter has made of it. It may always start colder, and then has no leader, and loads the mutant.
    pub fn as_made(&self, report: &RunReport) -> Self {
        if report.start == self.start {
            return self.clone();
        }
        Self { start: report.start, lacks_history: false, is_carried: false, ..self.clone().at(0) }
    }
}

/// What is kept of how a run has ended. A failure's message may quote a secret, so only the kind of its error is.
pub fn gist(report: &RunReport) -> String {
    let line = report.detail.lines().next().unwrap_or_default();
    let kind = line.split(':').next().filter(|kind| {
        kind.len() <= 60 && kind.chars().all(|letter| letter.is_alphabetic() || "._".contains(letter))
    });
    if report.end == End::Failed {
        kind.filter(|kind| kind.contains(char::is_uppercase)).unwrap_or("it failed")
    } else {
        line
    }
    .to_owned()
}

/// It is shared by all the runners.
pub struct Runs<'a> {
    pub schedule: Schedule<'a>,
    pub options: Options<'a>,
    pub baseline: &'a Baseline,
    pub events: &'a dyn Events,
    pub flakiness: Flakiness,
    /// It is set once a copy of a leader has changed what the two hold together, such as a database.
    pub has_spoiled_a_leader: AtomicBool,
    locks: Locks,
}

impl<'a> Runs<'a> {
    pub fn new(baseline: &'a Baseline, options: Options<'a>, events: &'a dyn Events) -> Self {
        let (schedule, (locks, flakiness, has_spoiled_a_leader)) =
            (Schedule::new(baseline, options.allowance), Default::default());
        Self { schedule, options, baseline, events, flakiness, has_spoiled_a_leader, locks }
    }

    /// The flaky tests that the adapter cannot tolerate, and that no run includes.
    pub fn left_out(&self) -> BTreeSet<usize> {
        let can_leave_out = !self.baseline.offers_leader && !self.schedule.has_groups();
        if can_leave_out { self.flakiness.tests() } else { BTreeSet::new() }
    }

    /// How `report` has failed, in a line.
    pub fn describe(&self, report: &RunReport) -> String {
        let test = self.schedule.failing_test(report).map_or("", |test| &self.schedule.test(test).name);
        format!(
            "{test} {}",
            Some(gist(report)).filter(|gist| !gist.is_empty()).unwrap_or("did not end".into())
        )
        .trim()
        .to_owned()
    }

    /// Whether a run and its control have each failed after their last test. That then tells nothing, and the user is told.
    pub fn both_fail_at_the_end(&self, report: &RunReport, control: &RunReport) -> bool {
        let do_both = !self.schedule.has_groups()
            && [report, control].iter().all(|run| run.test.is_none() && run.ran > 0);
        if do_both {
            let how = self.describe(control);
            self.events.slowed(&format!("what comes after the last test can kill no mutant, since it fails on the real code too: {how}"));
        }
        do_both
    }

    /// Notes that `test`, which has just failed in `attempt`, is flaky, if `report` shows it passing in the very same run.
    pub fn note_flaky_if_passed(&self, attempt: &Attempt<'_>, test: usize, report: &RunReport) {
        let is_past = report.end == End::Passed || self.schedule.failing_test(report) > Some(test);
        if is_past && attempt.lead != Lead::Stay && self.schedule.held_at(attempt.position) == Held::Nothing {
            self.flakiness.note(test);
        }
    }

    pub fn make(&self, runner: &mut dyn Runner, attempt: &Attempt<'_>) -> Result<RunReport, Interrupted> {
        self.make_until_believed(runner, attempt, |_| false)
    }

    /// Repeats a run until it is believed, or until it ends in a way that `will_be_checked` by another.
    pub fn make_until_believed(
        &self,
        runner: &mut dyn Runner,
        attempt: &Attempt<'_>,
        will_be_checked: impl Fn(&RunReport) -> bool,
    ) -> Result<RunReport, Interrupted> {
        let (mut isolation, mut failed_alone) = (self.isolation_for(attempt), None);
        let mut ends: Vec<(End, Option<String>)> = Vec::new();
        loop {
            let run = self.request(attempt, isolation, if ends.is_empty() { 1.0 } else { PATIENCE });
            let (report, met_another) = self.in_turn(&run, isolation, || runner.run(run.clone()))?;
            self.has_spoiled_a_leader
                .fetch_or(run.lead == Lead::Borrow && report.shared_process, Ordering::Relaxed);
            failed_alone.into_iter().for_each(|test| self.note_flaky_if_passed(attempt, test, &report));
            let test = self.schedule.failing_test(&report);
            let ending = Ending {
                end: report.end,
                times_before: ends
                    .iter()
                    .filter(|(end, test)| (end, test) == (&report.end, &report.test))
                    .count(),
                isolation,
                met_another,
                quiet_repeats: run
                    .overlay
                    .as_ref()
                    .and(test)
                    .map_or(0, |test| self.schedule.quiet_repeats(test)),
                is_crowded: self.options.is_crowded,
            };
            let Some(needed) =
                repeat_with(ending).filter(|_| report.end == End::Refused || !will_be_checked(&report))
            else {
                return Ok(report);
            };
            failed_alone = test.filter(|_| isolation == Isolation::Everything && report.end == End::Failed);
            isolation = needed;
            ends.push((report.end, report.test));
        }
    }

    /// Has `make` make `run`. Also tells whether another run used what the tests share meanwhile.
    pub fn in_turn(
        &self,
        run: &Run,
        isolation: Isolation,
        make: impl FnOnce() -> Result<RunReport, Interrupted>,
    ) -> Result<(RunReport, bool), Interrupted> {
        let (report, met_another) = self.locks.hold(isolation, || {
            let started = Instant::now();
            make().inspect(|report| self.events.run_ended(run, report, started.elapsed()))
        });
        Ok((report?, met_another))
    }

    pub fn isolation_for(&self, attempt: &Attempt<'_>) -> Isolation {
        let is_holding = self.schedule.held_at(attempt.position) == Held::Shared;
        if is_holding || self.schedule.is_exclusive(&attempt.batch) {
            Isolation::Resources
        } else {
            Isolation::None
        }
    }

    pub fn request(&self, attempt: &Attempt<'_>, isolation: Isolation, patience: f64) -> Run {
        let Attempt { start, lead, is_timed, .. } = *attempt;
        let mut run = Run {
            overlay: attempt.mutant.cloned(),
            start,
            lead,
            checks_ending: start == Start::Fresh,
            splits_groups: attempt.splits_groups,
            counts_loop: attempt.counts_loop.clone(),
            tolerate: self.schedule.ids(&Vec::from_iter(self.flakiness.tests())),
            may_write: self.baseline.files_written.clone(),
            shares_nothing: isolation == Isolation::None,
            ..self.schedule.request(&attempt.batch.without(&self.left_out()), patience)
        };
        // A program that the suite starts only once is started by whichever test comes first.
        run.may_start_processes |=
            isolation > Isolation::None && self.baseline.tests.iter().any(|test| test.starts_processes);
        let limits = &mut run.limits;
        limits.slack_seconds = limits.slack_seconds.filter(|_| !is_timed);
        if attempt.is_hasty {
            let usual = self.baseline.startup_seconds + self.schedule.seconds(&attempt.batch);
            limits.wall_seconds = limits.test_wall_seconds.map(|of_one| of_one + PATIENCE * usual);
        }
        // Without this, a loop at load would get ten times as long as the whole suite takes. Only an adapter with a
        // leader is sure to tell when loading ends.
        if start == Start::Reload && self.baseline.offers_leader {
            let of_no_test = self.schedule.request(&Batch::Only(Vec::new()), patience).limits;
            (limits.load_cpu_seconds, limits.load_wall_seconds) =
                (of_no_test.cpu_seconds, of_no_test.wall_seconds);
        }
        let of_run = [
            &mut limits.cpu_seconds,
            &mut limits.wall_seconds,
            &mut limits.load_cpu_seconds,
            &mut limits.load_wall_seconds,
        ];
        for limit in
            of_run.into_iter().chain([&mut limits.test_cpu_seconds, &mut limits.test_wall_seconds]).flatten()
        {
            *limit = *limit * attempt.slowness + if is_timed { DELAY_SECONDS } else { 0.0 };
        }
        run
    }
}
