//! Decides the outcome of one mutation. No kill counts without a control, and no survival without a load.

use std::sync::Mutex;
use std::time::Instant;

use sm_model::Outcome;
use sm_sdk::{Baseline, End, Overlay, Reach, Run, RunReport, Start};

use crate::controls::{Control, Controls};
use crate::locks::{Isolation, Locks};
use crate::mutation::Mutation;
use crate::repeats::{Ending, repeat_with};
use crate::threads::lock;
use crate::{Batch, Events, Interrupted, Options, Runner, Schedule};

/// How many times as long a run may take when it is repeated.
const PATIENCE: f64 = 2.0;

/// It is shared by all the runners.
pub struct Judge<'a> {
    pub schedule: Schedule<'a>,
    pub options: Options<'a>,
    baseline: &'a Baseline,
    events: &'a dyn Events,
    /// Whether runs should report the functions that they enter, so that their outcomes can be reused.
    tracks_calls: bool,
    controls: Mutex<Controls>,
    locks: Locks,
}

pub struct Judgement {
    pub outcome: Outcome,
    /// The index of the test that killed it.
    pub killer: Option<usize>,
    /// The runs that the outcome rests on.
    pub runs: Vec<(Batch, RunReport)>,
}

/// What one way of trying a mutation has shown.
enum Finding {
    Certain(Judgement),
    /// A way that is closer to running the suite by hand may show more.
    Doubtful(Judgement),
}

/// Some tests to run, with a mutant or, for a control, with none.
#[derive(Clone, Copy)]
struct Attempt<'a> {
    overlay: Option<&'a Overlay>,
    start: Start,
    batch: &'a Batch,
}

impl<'a> Judge<'a> {
    pub fn new(
        baseline: &'a Baseline,
        options: Options<'a>,
        events: &'a dyn Events,
        tracks_calls: bool,
    ) -> Self {
        let schedule = Schedule::new(baseline, options.allowance);
        let (controls, locks) = Default::default();
        Self { schedule, options, baseline, events, tracks_calls, controls, locks }
    }

    /// Tries `batches` first. If they cannot tell, it tries the whole suite, and then a fresh process.
    pub fn judge(
        &self,
        runner: &mut dyn Runner,
        mutation: &Mutation<'_>,
        batches: Vec<Batch>,
    ) -> Result<Judgement, Interrupted> {
        let start = start_for(mutation.reach);
        let mut quicker_ways = vec![batches, vec![Batch::ALL]];
        quicker_ways.dedup();
        for batches in quicker_ways.iter().filter(|_| !self.options.isolate) {
            if let Finding::Certain(judgement) = self.try_with_leaks(runner, mutation, start, batches)? {
                return Ok(judgement);
            }
        }
        let (Finding::Certain(judgement) | Finding::Doubtful(judgement)) =
            self.try_batches(runner, &mutation.overlay, Start::Fresh, &[Batch::ALL])?;
        Ok(judgement)
    }

    /// Whether a kill by `test` alone would need no further run.
    pub fn has_control(&self, reach: &Reach, test: usize) -> bool {
        let batch = Batch::Only(self.schedule.complete([test]));
        lock(&self.controls).known(start_for(reach), &batch) == Some(Control::Passed)
    }

    /// State that only the mutant leaves may fail any later test, so then all that it can affect run together.
    fn try_with_leaks(
        &self,
        runner: &mut dyn Runner,
        mutation: &Mutation<'_>,
        start: Start,
        batches: &[Batch],
    ) -> Result<Finding, Interrupted> {
        let finding = self.try_batches(runner, &mutation.overlay, start, batches)?;
        if let Finding::Certain(Judgement { outcome: Outcome::Survived, runs, .. }) = &finding
            && self.schedule.leaks(runs)
        {
            let together = [self.schedule.affected(mutation.reach)];
            if !batches.ends_with(&together) && !batches.ends_with(&[Batch::ALL]) {
                return self.try_batches(runner, &mutation.overlay, start, &together);
            }
        }
        Ok(finding)
    }

    fn try_batches(
        &self,
        runner: &mut dyn Runner,
        overlay: &Overlay,
        start: Start,
        batches: &[Batch],
    ) -> Result<Finding, Interrupted> {
        let mut runs = Vec::new();
        for batch in batches {
            let report = self.run_until_believed(runner, Attempt { overlay: Some(overlay), start, batch })?;
            if report.end != End::Passed {
                return self.explain_failure(runner, batch, report);
            }
            runs.push((batch.clone(), report));
        }
        Ok(if runs.iter().all(|(_, report)| report.ran == 0) {
            doubt("no test ran with its mutant")
        } else if !runs.iter().any(|(_, report)| report.loaded) {
            doubt("the tests never loaded its mutant; do they read the file themselves?")
        } else {
            Finding::Certain(Judgement { outcome: Outcome::Survived, killer: None, runs })
        })
    }

    /// What it means that a mutant's run of `batch` did not pass.
    fn explain_failure(
        &self,
        runner: &mut dyn Runner,
        batch: &Batch,
        report: RunReport,
    ) -> Result<Finding, Interrupted> {
        let (detail, mut killer) = (report.detail.clone(), None);
        let outcome = match report.end {
            End::NotBuilt => Outcome::NotBuilt { detail },
            End::Refused => Outcome::Refused { reason: detail },
            End::NotSelected => return Ok(doubt(format!("the test {detail} could not be selected"))),
            End::Failed if !report.loaded => return Ok(doubt("a test failed before its mutant was loaded")),
            End::Failed | End::Crashed | End::OutOfCpu | End::OutOfTime | End::OutOfMemory => {
                if let Control::Failed(failure) = self.control(runner, batch, &report)? {
                    return Ok(doubt(format!("the tests fail without its mutant too: {failure}")));
                }
                killer = self.failing_test(&report);
                Outcome::Killed {
                    test: self.name_of(killer).or(report.test.clone()),
                    end: report.end,
                    detail,
                }
            }
            _ => return Ok(doubt(format!("the worker failed: {detail}"))),
        };
        // With other tests before it, a mutant that was refused may be killed before it gets that far.
        let finding = if report.end == End::Refused { Finding::Doubtful } else { Finding::Certain };
        Ok(finding(Judgement { outcome, killer, runs: vec![(batch.clone(), report)] }))
    }

    /// Runs what `killed` ran, the same way, with no mutant, unless that has been done.
    fn control(
        &self,
        runner: &mut dyn Runner,
        batch: &Batch,
        killed: &RunReport,
    ) -> Result<Control, Interrupted> {
        let batch = self.tests_behind(batch, killed);
        let stands_alone = !killed.shared_process && !self.schedule.is_exclusive(&batch);
        if let Some(known) = lock(&self.controls).known(killed.start, &batch).filter(|_| stands_alone) {
            return Ok(known);
        }
        let report =
            self.run_until_believed(runner, Attempt { overlay: None, start: killed.start, batch: &batch })?;
        let control = if report.end == End::Passed {
            Control::Passed
        } else {
            let test = self.name_of(self.failing_test(&report)).unwrap_or_default();
            let how = report.detail.lines().next().unwrap_or("did not end");
            Control::Failed(format!("{test} {how}").trim().to_owned())
        };
        lock(&self.controls).note(killed.start, batch, control.clone());
        Ok(control)
    }

    /// The part of `batch` that had run when `killed` ended, where that can be told.
    fn tests_behind(&self, batch: &Batch, killed: &RunReport) -> Batch {
        let failed_at_load =
            killed.ran == 0 && killed.start == Start::Reload && matches!(batch, Batch::AllBut(_));
        match self.failing_test(killed) {
            Some(last) if !self.options.isolate && self.schedule.test(last).group.is_none() => {
                Batch::Only(self.schedule.indexes(batch).into_iter().filter(|&test| test <= last).collect())
            }
            None if failed_at_load => Batch::Only(Vec::new()),
            _ => batch.clone(),
        }
    }

    fn run_until_believed(
        &self,
        runner: &mut dyn Runner,
        attempt: Attempt<'_>,
    ) -> Result<RunReport, Interrupted> {
        let is_exclusive = self.schedule.is_exclusive(attempt.batch);
        let mut isolation = if is_exclusive { Isolation::Resources } else { Isolation::None };
        let mut ends: Vec<(End, Option<String>)> = Vec::new();
        loop {
            let run = self.request(attempt, isolation, if ends.is_empty() { 1.0 } else { PATIENCE });
            let (report, had_company) = self.locks.hold(isolation, || {
                let started = Instant::now();
                runner
                    .run(run.clone())
                    .inspect(|report| self.events.run_ended(&run, report, started.elapsed()))
            });
            let report = report?;
            let test = self.failing_test(&report).map(|test| self.schedule.test(test));
            let is_chancy = test.is_some_and(|test| test.starts_processes || !test.detected.is_empty());
            let ending = Ending {
                end: report.end,
                times_before: ends
                    .iter()
                    .filter(|(end, test)| (end, test) == (&report.end, &report.test))
                    .count(),
                isolation,
                had_company,
                is_by_chancy_test: is_chancy && attempt.overlay.is_some(),
                is_crowded: self.options.is_crowded,
            };
            let Some(needed) = repeat_with(ending) else { return Ok(report) };
            isolation = needed;
            ends.push((report.end, report.test));
        }
    }

    fn request(&self, attempt: Attempt<'_>, isolation: Isolation, patience: f64) -> Run {
        let mut run = Run {
            overlay: attempt.overlay.cloned(),
            start: attempt.start,
            trace: self.tracks_calls && attempt.overlay.is_some(),
            may_write: self.baseline.files_written.clone(),
            shares_nothing: isolation == Isolation::None,
            ..self.schedule.request(attempt.batch, patience)
        };
        // A program that the suite starts only once is started by whichever test comes first.
        run.may_start_processes |= isolation > Isolation::None && self.schedule.starts_processes(&Batch::ALL);
        run
    }

    fn failing_test(&self, report: &RunReport) -> Option<usize> {
        self.schedule.index_of(report.test.as_ref()?)
    }

    fn name_of(&self, test: Option<usize>) -> Option<String> {
        Some(self.schedule.test(test?).name.clone())
    }
}

/// Code that runs at load can be mutated only in a process that has not loaded it yet.
fn start_for(reach: &Reach) -> Start {
    if reach.at_load { Start::Reload } else { Start::Warm }
}

fn doubt(reason: impl Into<String>) -> Finding {
    let outcome = Outcome::Unknown { reason: reason.into() };
    Finding::Doubtful(Judgement { outcome, killer: None, runs: Vec::new() })
}
