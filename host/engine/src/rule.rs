//! The one rule: search in any way that is quick, and believe only an unbroken run of the suite.
//!
//! A run is **unbroken** as far as a test if every earlier test has run before it, in order, with the mutant in place
//! from the first test that runs it. A **kill** is a failure in such a run, whose **control**, the same run on the real
//! code, passes. A **survivor** has passed the whole suite in a fresh process, which `gaps` sees to.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use sm_model::Outcome;
use sm_sdk::{End, Held, Lead, RunReport, Start};

use crate::runs::{Attempt, Runs, gist};
use crate::threads::lock;
use crate::{Batch, Interrupted, Runner};

/// A loop is endless once one run of it has turned this many times, and so many times more than on the real code.
const ENDLESS_TURNS: u64 = 100_000;
const ENDLESS_FACTOR: u64 = 1000;
/// A mutant that is busy past its limit in any other way gets this many times as long, once.
const SECOND_CHANCE: f64 = 10.0;
/// A run is long if it takes this many times what a start and its killer take, and at least as many seconds.
const LONG_RUN_FACTOR: f64 = 3.0;

/// What one run of a mutant has shown.
pub enum Finding {
    /// With the index of the test that has killed it.
    Settled(Outcome, Option<usize>),
    Passed,
    /// The tests have passed, but never came to the mutant.
    NotLoaded,
    /// This test has failed, but the run was not unbroken.
    FailedAfterSkip(usize),
    /// A hasty search has given up.
    TooSlow,
    /// Nothing, for this reason. A run that is closer to one by hand may show more.
    Doubt(String),
}

/// How a control begins, and the group that it runs.
type Beginning<'a> = (Start, Lead, usize, Option<&'a str>);

pub struct Rule<'a> {
    pub runs: &'a Runs<'a>,
    /// The last test up to which each control has passed, so that one serves many kills.
    controls: Mutex<HashMap<Beginning<'a>, usize>>,
}

impl<'a> Rule<'a> {
    pub fn new(runs: &'a Runs<'a>) -> Self {
        Self { runs, controls: Mutex::default() }
    }

    /// Makes `attempt`, which has a mutant, and says what that shows.
    pub fn judge(&self, runner: &mut dyn Runner, attempt: &Attempt<'_>) -> Result<Finding, Interrupted> {
        loop {
            let flaky = self.runs.flakiness.tests();
            match self.judge_once(runner, attempt)? {
                // A test that has just turned out to be flaky counts for nothing in another try.
                Finding::Doubt(_) if self.runs.flakiness.tests() != flaky => {}
                finding => return Ok(finding),
            }
        }
    }

    fn judge_once(&self, runner: &mut dyn Runner, asked: &Attempt<'_>) -> Result<Finding, Interrupted> {
        let is_too_slow = |report: &RunReport| asked.is_hasty && report.end == End::OutOfTime;
        let is_broken = |report: &RunReport| {
            is_too_slow(report) || self.failure_after_skip(&asked.as_made(report), report).is_some()
        };
        let started = Instant::now();
        let mut report = self.runs.make_until_believed(runner, asked, is_broken)?;
        if report.end == End::OutOfCpu && !is_broken(&report) && !self.is_endless(runner, asked, &report)? {
            report = self.runs.make(runner, &Attempt { slowness: SECOND_CHANCE, ..asked.clone() })?;
        }
        let (attempt, detail) = (asked.as_made(&report), report.detail.clone());
        Ok(match report.end {
            _ if is_too_slow(&report) => Finding::TooSlow,
            End::NotBuilt => Finding::Settled(Outcome::NotBuilt { detail }, None),
            End::Refused => Finding::Settled(Outcome::Refused { reason: detail }, None),
            End::NotSelected => Finding::Doubt(format!("the test {detail} could not be selected")),
            End::Passed if report.ran == 0 => Finding::Doubt("no test ran with its mutant".into()),
            End::Passed if !report.loaded => Finding::NotLoaded,
            End::Passed => Finding::Passed,
            End::Failed if !report.loaded => {
                Finding::Doubt("a test failed before its mutant was loaded".into())
            }
            End::Failed | End::Crashed | End::OutOfCpu | End::OutOfTime | End::OutOfMemory => {
                match self.failure_after_skip(&attempt, &report) {
                    Some(test) => Finding::FailedAfterSkip(test),
                    None => {
                        if let (End::Failed, Some(test)) =
                            (report.end, self.runs.schedule.failing_test(&report))
                        {
                            // sm: ignore this does something only after a run of several seconds
                            self.repeat_briefly(runner, &attempt, test, started.elapsed().as_secs_f64())?;
                        }
                        self.weigh_failure(runner, &attempt, report)?
                    }
                }
            }
            _ => Finding::Doubt(format!("the worker failed: {detail}")),
        })
    }

    /// The test that has failed, if the run was not unbroken as far as that. A group of tests needs no other group.
    fn failure_after_skip(&self, attempt: &Attempt<'_>, report: &RunReport) -> Option<usize> {
        let (schedule, left_out) = (&self.runs.schedule, self.runs.left_out());
        let (test, ran) = (schedule.failing_test(report)?, schedule.indexes(&attempt.batch));
        let has_run = |earlier: usize| ran.binary_search(&earlier).is_ok() || left_out.contains(&earlier);
        let is_unbroken = schedule.has_groups() || (attempt.position..test).all(has_run);
        (attempt.lacks_history || !is_unbroken).then_some(test)
    }

    fn weigh_failure(
        &self,
        runner: &mut dyn Runner,
        attempt: &Attempt<'_>,
        report: RunReport,
    ) -> Result<Finding, Interrupted> {
        let (runs, killer) = (self.runs, self.runs.schedule.failing_test(&report));
        let name = killer.map(|test| runs.schedule.test(test).name.clone()).or(report.test.clone());
        // Only a fresh process does all that a runner does before it exits, and any of that may put things right.
        let is_at_load = report.ran == 0 && report.start != Start::Warm;
        let is_whole = report.start == Start::Fresh && matches!(attempt.batch, Batch::AllBut(_));
        if killer.is_none() && !(is_at_load || is_whole || runs.schedule.has_groups()) {
            return Ok(Finding::Doubt("it failed outside any test".into()));
        }
        if let Some(test) = killer
            && (runs.flakiness.has(test)
                || report.end == End::Failed && !self.fails_again(runner, attempt, test)?)
        {
            return Ok(Finding::Doubt(format!("{} fails only some of the time", name.unwrap_or_default())));
        }
        if killer.is_none() && report.end == End::Failed && !(is_at_load && runs.flakiness.trusts_loading()) {
            let is_steady = runs.make(runner, attempt)?.end != End::Passed;
            runs.flakiness.note_loading(is_steady && is_at_load);
            if !is_steady {
                return Ok(Finding::Doubt("it fails outside any test, and only some of the time".into()));
            }
        }
        Ok(match self.failed_control(runner, attempt, &report)? {
            None => Finding::Settled(
                Outcome::Killed { test: name, end: report.end, detail: gist(&report) },
                killer,
            ),
            Some(control) if runs.both_fail_at_the_end(&report, &control) => Finding::Passed,
            Some(control) => {
                Finding::Doubt(format!("the tests fail without its mutant too: {}", runs.describe(&control)))
            }
        })
    }

    /// After a failure that took many `seconds`, lets its killer earn trust by itself, if it passes so on the real code.
    pub fn repeat_briefly(
        &self,
        runner: &mut dyn Runner,
        attempt: &Attempt<'_>,
        test: usize,
        seconds: f64,
    ) -> Result<(), Interrupted> {
        let runs @ Runs { flakiness, schedule, baseline, .. } = self.runs;
        let (batch, wanted) =
            (Batch::Only(schedule.complete([test])), flakiness.repeats_wanted(test, schedule.test(test)));
        let is_long =
            seconds > LONG_RUN_FACTOR * (baseline.startup_seconds + schedule.seconds(&batch)).max(1.0);
        if wanted == 0 || !is_long || runs.options.isolate || attempt.lead != Lead::None {
            return Ok(());
        }
        let brief = Attempt::new(attempt.mutant, batch, attempt.start.min(Start::Reload));
        if runs.make(runner, &Attempt { mutant: None, ..brief.clone() })?.end == End::Passed {
            for _ in 0..wanted {
                if schedule.failing_test(&runs.make(runner, &brief)?) != Some(test) {
                    break;
                }
                flakiness.note_repeat(test);
            }
        }
        Ok(())
    }

    /// Repeats the failure of `test` until that test has earned trust. Says whether it failed each time.
    fn fails_again(
        &self,
        runner: &mut dyn Runner,
        attempt: &Attempt<'_>,
        test: usize,
    ) -> Result<bool, Interrupted> {
        let Runs { flakiness, schedule, .. } = self.runs;
        for _ in 0..flakiness.repeats_wanted(test, schedule.test(test)) {
            let report = self.runs.make(runner, attempt)?;
            if schedule.failing_test(&report) != Some(test) {
                self.runs.note_flaky_if_passed(attempt, test, &report);
                return Ok(false);
            }
            flakiness.note_repeat(test);
        }
        Ok(true)
    }

    /// What had run when `attempt` ended as `failure`, with no mutant.
    fn control_of<'b>(&self, attempt: &Attempt<'b>, failure: &RunReport) -> Attempt<'b> {
        let schedule = &self.runs.schedule;
        let is_reloaded = attempt.start == Start::Reload && self.runs.baseline.offers_leader;
        let batch = match schedule.failing_test(failure).or((is_reloaded && failure.ran == 0).then_some(0)) {
            // It goes further than it must, so that a few controls serve all the kills in such runs.
            Some(last) if is_reloaded && attempt.batch == Batch::ALL => {
                Batch::Only((0..self.runs.baseline.tests.len().min((last + 1).next_power_of_two())).collect())
            }
            // One control of the whole suite serves every kill in such a run.
            Some(_) if attempt.start != Start::Warm && attempt.batch == Batch::ALL => Batch::ALL,
            Some(last) if schedule.has_groups() => Batch::Only(schedule.complete([last])),
            Some(last) if failure.test.is_some() => Batch::Only(
                schedule.indexes(&attempt.batch).into_iter().filter(|&test| test <= last).collect(),
            ),
            _ => attempt.batch.clone(),
        };
        Attempt { mutant: None, batch, ..attempt.clone() }
    }

    /// The report of the control, unless that passes.
    fn failed_control(
        &self,
        runner: &mut dyn Runner,
        attempt: &Attempt<'_>,
        failure: &RunReport,
    ) -> Result<Option<RunReport>, Interrupted> {
        let (runs, schedule, control) = (self.runs, &self.runs.schedule, self.control_of(attempt, failure));
        let (tests, killer) = (schedule.indexes(&control.batch), schedule.failing_test(failure));
        // Whatever another run may have left in the process, or on a server, calls for a control of its own.
        let stands_alone = !failure.shared_process
            && !control.is_carried
            && !schedule.is_exclusive(&control.batch)
            && schedule.held_at(control.position) == Held::Nothing;
        let group = tests
            .first()
            .filter(|_| control.batch != Batch::ALL)
            .and_then(|&test| schedule.test(test).group.as_deref());
        let beginning = (control.start, control.lead, control.position, group);
        let last = tests
            .last()
            .copied()
            .filter(|_| stands_alone && (killer.is_some() || attempt.batch == Batch::ALL));
        if last.is_some() && lock(&self.controls).get(&beginning).copied() >= last {
            return Ok(None);
        }
        // The rest of a group need not run, unless the tests as far as the killer fail for want of it.
        if let Some(killer) = killer.filter(|&killer| failure.shared_process && tests.last() > Some(&killer))
        {
            let batch = Batch::Only(tests.iter().copied().filter(|&test| test <= killer).collect());
            if runs.make(runner, &Attempt { batch, splits_groups: true, ..control.clone() })?.end
                == End::Passed
            {
                return Ok(None);
            }
        }
        let report = runs.make(runner, &control)?;
        if report.end == End::Passed {
            lock(&self.controls).extend(last.map(|last| (beginning, last)));
            return Ok(None);
        }
        // The baseline has passed this very run, if it is unbroken. A copy of a leader is another process, and may fail
        // for that.
        let is_as_baseline =
            control.lead == Lead::None && self.failure_after_skip(&control, &report).is_none();
        let is_by_chance = stands_alone && is_as_baseline && report.end == End::Failed;
        schedule
            .failing_test(&report)
            .filter(|_| is_by_chance)
            .into_iter()
            .for_each(|test| runs.flakiness.note(test));
        Ok(Some(report))
    }

    /// Whether a run that has passed its limit was in a loop that never ends, by the count of its turns.
    fn is_endless(
        &self,
        runner: &mut dyn Runner,
        attempt: &Attempt<'_>,
        stopped: &RunReport,
    ) -> Result<bool, Interrupted> {
        if stopped.turns < ENDLESS_TURNS || stopped.loop_name.is_none() {
            return Ok(stopped.turns >= ENDLESS_TURNS);
        }
        let control = self.control_of(&attempt.as_made(stopped), stopped);
        let counting = Attempt { counts_loop: stopped.loop_name.clone(), slowness: SECOND_CHANCE, ..control };
        let real = self.runs.make(runner, &counting)?;
        Ok(real.end == End::Passed && stopped.turns / ENDLESS_FACTOR >= real.turns)
    }
}
