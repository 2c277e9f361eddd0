//! Makes runs that can be believed: it repeats what may be chance, and holds each failure against a control.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Instant;

use sm_sdk::{Baseline, End, Held, Lead, Limits, Overlay, Run, RunReport, Start};

use crate::controls::{Control, Controls};
use crate::flaky::Flakiness;
use crate::history::{fail_alike, fail_alike_but_for_chance, fail_in_one_test};
use crate::locks::{Isolation, Locks};
use crate::repeats::{Ending, repeat_with};
use crate::threads::lock;
use crate::{Batch, Events, Interrupted, Options, Runner, Schedule};

/// How many times as long a run may take when it is repeated.
const PATIENCE: f64 = 2.0;
/// How much longer a run with a delay may take.
const DELAY_SECONDS: f64 = 30.0;
/// A kill is repeated in a shorter run if that saves this much.
const SAVING_SECONDS: f64 = 0.1;

/// Where a run begins, and how far it goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setting {
    pub start: Start,
    pub lead: Lead,
    /// How many of the suite's tests the leader has run. It is 0 without a leader.
    pub position: usize,
    pub checks_ending: bool,
    /// Whether it is for a delay, and so has wider limits and none but the tests that are asked for.
    pub is_timed: bool,
    /// Whether it loads the project anew, but only the test files that it needs.
    pub skips_other_files: bool,
    /// Whether it leaves out the tests of a group that come after those which are asked for.
    pub ends_early: bool,
    /// Whether it reports digests of what its tests leave for the others.
    pub digests_state: bool,
}

/// Some tests to run.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub code: Code<'a>,
    pub setting: Setting,
    pub batch: &'a Batch,
}

#[derive(Clone, Copy)]
pub enum Code<'a> {
    Mutant(&'a Overlay),
    Real,
    /// The real code, watched as this mutant was.
    RealInPlaceOf(&'a Overlay),
}

/// It is shared by all the runners.
pub struct Runs<'a> {
    pub schedule: Schedule<'a>,
    pub options: Options<'a>,
    pub baseline: &'a Baseline,
    pub events: &'a dyn Events,
    pub flakiness: Flakiness,
    /// Whether runs should report the functions that they enter, so that their outcomes can be reused.
    tracks_calls: bool,
    controls: Mutex<Controls>,
    locks: Locks,
}

impl<'a> Runs<'a> {
    pub fn new(
        baseline: &'a Baseline,
        options: Options<'a>,
        events: &'a dyn Events,
        tracks_calls: bool,
    ) -> Self {
        let schedule = Schedule::new(baseline, options.allowance);
        let (controls, locks, flakiness) = Default::default();
        Self { schedule, options, baseline, events, flakiness, tracks_calls, controls, locks }
    }

    pub fn known_control(&self, setting: Setting, batch: &Batch) -> Option<Control> {
        lock(&self.controls).known(setting, batch)
    }

    /// Runs what had run when `attempt` ended as `killed`, the same way, with no mutant, unless that has been done.
    pub fn control(
        &self,
        runner: &mut dyn Runner,
        attempt: Attempt<'_>,
        killed: &RunReport,
    ) -> Result<Control, Interrupted> {
        if self.passes_up_to_killer(runner, attempt, killed)? {
            return Ok(Control::Passed);
        }
        let batch = self.tests_behind(attempt.batch, killed);
        let checks_ending = attempt.setting.checks_ending && killed.test.is_none();
        let setting = Setting { checks_ending, ..attempt.setting };
        let code = match attempt.code {
            Code::Mutant(overlay) if killed.end == End::OutOfCpu => Code::RealInPlaceOf(overlay),
            _ => Code::Real,
        };
        let stands_alone = !killed.shared_process && self.is_self_contained(setting, &batch);
        let may_be_known = stands_alone && matches!(code, Code::Real);
        if let Some(known) = self.known_control(setting, &batch).filter(|_| may_be_known) {
            return Ok(known);
        }
        let report = self.run_until_believed(runner, Attempt { code, setting, batch: &batch })?;
        let failing = self.schedule.failing_test(&report);
        let control = if report.end == End::Passed {
            Control::Passed
        } else {
            let test = failing.map_or("", |test| &self.schedule.test(test).name);
            let how = report.detail.lines().next().unwrap_or("did not end");
            let is_after_tests = report.test.is_none() && report.ran > 0;
            Control::Failed { how: format!("{test} {how}").trim().to_owned(), is_after_tests }
        };
        // The baseline passed this very run. A copy of a leader is not the same process, and may fail for that.
        let repeats_baseline = |&test: &usize| {
            setting.lead == Lead::None
                && !setting.is_timed
                && stands_alone
                && self.has_whole_history(0, &batch, test)
        };
        let flaky = failing.filter(repeats_baseline).filter(|_| report.end == End::Failed);
        flaky.into_iter().for_each(|test| self.flakiness.note(test));
        // The same run will go another way now that this test counts for nothing.
        if !failing.is_some_and(|test| self.baseline.offers_leader && self.flakiness.has(test)) {
            lock(&self.controls).note(setting, batch, control.clone());
        }
        Ok(control)
    }

    /// The quick control of a kill in a process that was used before: the killer's file, as far as the killer. If that
    /// fails, it may be for want of the file's other tests.
    fn passes_up_to_killer(
        &self,
        runner: &mut dyn Runner,
        attempt: Attempt<'_>,
        killed: &RunReport,
    ) -> Result<bool, Interrupted> {
        let Some(killer) = self.schedule.failing_test(killed) else { return Ok(false) };
        let (mut tests, last) = (self.schedule.indexes(attempt.batch), self.schedule.test(killer));
        let is_one_file =
            last.group.is_some() && tests.iter().all(|&test| self.schedule.test(test).file == last.file);
        if !(killed.shared_process
            && killed.end == End::Failed
            && is_one_file
            && tests.last() > Some(&killer))
        {
            return Ok(false);
        }
        tests.retain(|&test| test <= killer);
        let setting = Setting { ends_early: true, checks_ending: false, ..attempt.setting };
        let shorter = Attempt { code: Code::Real, setting, batch: &Batch::Only(tests) };
        Ok(self.run_until_believed(runner, shorter)?.end == End::Passed)
    }

    /// Whether a run of `batch` from `position` reaches `test` through all that comes before it in the suite.
    pub fn has_whole_history(&self, position: usize, batch: &Batch, test: usize) -> bool {
        let (ran, flaky) = (self.schedule.indexes(batch), self.left_out());
        self.schedule.test(test).group.is_some()
            || (position..test).all(|earlier| ran.binary_search(&earlier).is_ok() || flaky.contains(&earlier))
    }

    /// The flaky tests that the adapter cannot tolerate, and that no run includes.
    pub fn left_out(&self) -> BTreeSet<usize> {
        if self.baseline.offers_leader { BTreeSet::new() } else { self.flakiness.tests() }
    }

    /// Whether nothing that another run has left can change how this one goes.
    fn is_self_contained(&self, setting: Setting, batch: &Batch) -> bool {
        !self.schedule.is_exclusive(batch) && self.schedule.held_at(setting.position) == Held::Nothing
    }

    /// The part of `batch` that had run when `killed` ended, where that can be told.
    fn tests_behind(&self, batch: &Batch, killed: &RunReport) -> Batch {
        let failed_at_load =
            killed.ran == 0 && killed.start == Start::Reload && matches!(batch, Batch::AllBut(_));
        match self.schedule.failing_test(killed) {
            Some(last) if !self.options.isolate && self.schedule.test(last).group.is_none() => {
                Batch::Only(self.schedule.indexes(batch).into_iter().filter(|&test| test <= last).collect())
            }
            None if failed_at_load => Batch::Only(Vec::new()),
            _ => batch.clone(),
        }
    }

    /// The run of `test` with only the tests that it needs, if that is much quicker than `attempt`, and fails as
    /// that did in `killed`. It can then stand for `attempt` in repeats and controls.
    pub fn shorter(
        &self,
        runner: &mut dyn Runner,
        attempt: Attempt<'_>,
        test: usize,
        killed: &RunReport,
    ) -> Result<Option<(Setting, Batch, RunReport)>, Interrupted> {
        let (schedule, long) = (&self.schedule, self.tests_behind(attempt.batch, killed));
        let batch = schedule.from(attempt.setting.position, &Batch::Only(schedule.complete([test])));
        let is_settled = self.flakiness.repeats_wanted(test, schedule.test(test)) == 0
            && self.known_control(Setting { checks_ending: false, ..attempt.setting }, &long).is_some();
        if is_settled
            || self.options.isolate
            || schedule.seconds(&long) - schedule.seconds(&batch) < SAVING_SECONDS
        {
            return Ok(None);
        }
        let setting =
            Setting { skips_other_files: attempt.setting.start == Start::Reload, ..attempt.setting };
        let short = Attempt { setting, batch: &batch, ..attempt };
        let again = self.run_until_believed(runner, short)?;
        if again.start != killed.start || !self.has_failed_alike(runner, short, &again, killed)? {
            return Ok(None);
        }
        self.flakiness.note_repeat(test);
        let control = self.control(runner, short, &again)?;
        Ok((control == Control::Passed).then_some((setting, batch, again)))
    }

    /// Whether `attempt`, which has ended as `report`, failed for the cause that `earlier` did. If only their messages
    /// differ, it is made again, to see what differs by chance.
    pub fn has_failed_alike(
        &self,
        runner: &mut dyn Runner,
        attempt: Attempt<'_>,
        report: &RunReport,
        earlier: &RunReport,
    ) -> Result<bool, Interrupted> {
        Ok(fail_alike(earlier, report)
            || fail_in_one_test(earlier, report)
                && fail_alike_but_for_chance(earlier, [report, &self.run_until_believed(runner, attempt)?]))
    }

    /// Repeats the failure of `test` until that test has earned trust. Says whether it failed each time.
    pub fn fails_again(
        &self,
        runner: &mut dyn Runner,
        attempt: Attempt<'_>,
        test: usize,
    ) -> Result<bool, Interrupted> {
        for _ in 0..self.flakiness.repeats_wanted(test, self.schedule.test(test)) {
            let report = self.run_until_believed(runner, attempt)?;
            if self.schedule.failing_test(&report) != Some(test) {
                if self.got_past(attempt, test, &report) {
                    self.flakiness.note(test);
                }
                return Ok(false);
            }
            self.flakiness.note_repeat(test);
        }
        Ok(true)
    }

    /// Whether `report` shows that `test` passed, in a run that nothing else could have changed.
    fn got_past(&self, attempt: Attempt<'_>, test: usize, report: &RunReport) -> bool {
        let is_past = report.end == End::Passed || self.schedule.failing_test(report) > Some(test);
        is_past && self.schedule.held_at(attempt.setting.position) == Held::Nothing
    }

    pub fn run_until_believed(
        &self,
        runner: &mut dyn Runner,
        attempt: Attempt<'_>,
    ) -> Result<RunReport, Interrupted> {
        self.run_until(runner, attempt, |_| false)
    }

    /// Repeats a run until it is believed, or until it ends in a way that `will_be_checked` by another.
    pub fn run_until(
        &self,
        runner: &mut dyn Runner,
        attempt: Attempt<'_>,
        will_be_checked: impl Fn(&RunReport) -> bool,
    ) -> Result<RunReport, Interrupted> {
        let mut isolation = self.isolation_for(attempt);
        let mut ends: Vec<(End, Option<String>)> = Vec::new();
        let mut failed_alone = None;
        loop {
            let run = self.request(attempt, isolation, if ends.is_empty() { 1.0 } else { PATIENCE });
            let (report, had_company) = self.make(runner, &run, isolation)?;
            if let Some(test) = failed_alone.filter(|&test| self.got_past(attempt, test, &report)) {
                self.flakiness.note(test);
            }
            let test = self.schedule.failing_test(&report);
            let ending = Ending {
                end: report.end,
                times_before: ends
                    .iter()
                    .filter(|(end, test)| (end, test) == (&report.end, &report.test))
                    .count(),
                isolation,
                had_company,
                is_by_chancy_test: run.overlay.is_some()
                    && test.is_some_and(|test| self.schedule.suffers_from_load(test)),
                is_crowded: self.options.is_crowded,
            };
            let Some(needed) = repeat_with(ending).filter(|_| !will_be_checked(&report)) else {
                return Ok(report);
            };
            failed_alone = test.filter(|_| isolation == Isolation::Everything && report.end == End::Failed);
            isolation = needed;
            ends.push((report.end, report.test));
        }
    }

    /// Makes one run. Also tells whether another used the shared files and ports meanwhile.
    pub fn make(
        &self,
        runner: &mut dyn Runner,
        run: &Run,
        isolation: Isolation,
    ) -> Result<(RunReport, bool), Interrupted> {
        let (report, had_company) = self.locks.hold(isolation, || {
            let started = Instant::now();
            runner.run(run.clone()).inspect(|report| self.events.run_ended(run, report, started.elapsed()))
        });
        Ok((report?, had_company))
    }

    pub fn isolation_for(&self, attempt: Attempt<'_>) -> Isolation {
        let is_holding = self.schedule.held_at(attempt.setting.position) == Held::Shared;
        if is_holding || self.schedule.is_exclusive(attempt.batch) {
            Isolation::Resources
        } else {
            Isolation::None
        }
    }

    pub fn request(&self, attempt: Attempt<'_>, isolation: Isolation, patience: f64) -> Run {
        let Setting { start, lead, checks_ending, is_timed, skips_other_files, ends_early, .. } =
            attempt.setting;
        let mut run = Run {
            start,
            lead,
            checks_ending,
            skips_other_files,
            splits_groups: is_timed || ends_early,
            // A control bears the cost of this too.
            trace: self.tracks_calls && lead != Lead::Advance,
            tolerate: self
                .flakiness
                .tests()
                .into_iter()
                .map(|test| self.schedule.test(test).id.clone())
                .collect(),
            state_to_digest: match attempt.setting.digests_state {
                true => self.schedule.read_beside(attempt.batch).into_iter().collect(),
                false => Vec::new(),
            },
            may_write: self.baseline.files_written.clone(),
            shares_nothing: isolation == Isolation::None,
            ..self.schedule.request(attempt.batch, patience)
        };
        // Without this, a loop at load would get ten times as long as the whole suite takes. Only an adapter with a
        // leader is sure to tell when loading ends.
        if start == Start::Reload && self.baseline.offers_leader && !is_timed {
            let of_no_test = self.schedule.request(&Batch::Only(Vec::new()), patience).limits;
            run.limits.load_cpu_seconds = of_no_test.cpu_seconds;
            run.limits.load_wall_seconds = of_no_test.wall_seconds;
        }
        if is_timed {
            let Limits { cpu_seconds, wall_seconds, test_cpu_seconds, test_wall_seconds, .. } =
                &mut run.limits;
            for limit in
                [cpu_seconds, wall_seconds, test_cpu_seconds, test_wall_seconds].into_iter().flatten()
            {
                *limit += DELAY_SECONDS;
            }
        }
        match attempt.code {
            Code::Mutant(overlay) => run.overlay = Some(overlay.clone()),
            Code::RealInPlaceOf(overlay) => run.control_for = Some(overlay.clone()),
            Code::Real => {}
        }
        // A program that the suite starts only once is started by whichever test comes first.
        run.may_start_processes |= isolation > Isolation::None && self.schedule.starts_processes(&Batch::ALL);
        run
    }
}
