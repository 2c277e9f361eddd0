//! Decides the outcome of one mutant. No kill counts without a control, and no survival without a load.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;

use sm_sdk::{End, Overlay, Reach, Run, RunReport, Start};

use super::controls::Controls;
use super::machine::{Claim, Machine};
use super::schedule::{Batch, Schedule};
use crate::adapters::Session;
use crate::error::{Kind, Result};
use crate::interrupt::lock;
use crate::survey::Outcome;
use crate::view::Console;

/// How much longer a run may take when it is repeated.
const PATIENCE: f64 = 2.0;

pub struct Judge<'a> {
    pub schedule: Schedule<'a>,
    pub isolate: bool,
    pub trace: bool,
    /// Whether there are more workers than processors, so that they slow each other down.
    pub is_crowded: bool,
    may_write: &'a [PathBuf],
    console: &'a Console,
    controls: Mutex<Controls>,
    machine: Machine,
}

pub struct Judgement {
    pub outcome: Outcome,
    pub killer: Option<usize>,
    /// The runs that the outcome rests on.
    pub runs: Vec<(Batch, RunReport)>,
}

/// One mutant on its way through the runs.
struct Case<'a> {
    session: &'a mut Session,
    overlay: &'a Overlay,
    runs: Vec<(Batch, RunReport)>,
    killer: Option<usize>,
}

impl<'a> Judge<'a> {
    pub fn new(schedule: Schedule<'a>, may_write: &'a [PathBuf], console: &'a Console) -> Self {
        Self {
            schedule,
            isolate: false,
            trace: false,
            is_crowded: false,
            may_write,
            console,
            controls: Mutex::default(),
            machine: Machine::default(),
        }
    }

    /// Tries the quick way first. Each way that cannot tell hands over to one that is closer to running
    /// the suite by hand.
    pub fn judge(
        &self,
        session: &mut Session,
        overlay: &Overlay,
        reach: &Reach,
        batches: Vec<Batch>,
    ) -> Result<Judgement> {
        let start = Self::start(reach);
        let mut ways = vec![(start, batches), (start, vec![Batch::ALL]), (Start::Fresh, vec![Batch::ALL])];
        ways.dedup();
        ways.drain(..if self.isolate { ways.len() - 1 } else { 0 });
        let mut case = Case { session, overlay, runs: Vec::new(), killer: None };
        let mut outcome = Outcome::Survived;
        for (start, batches) in ways {
            let mut answer = self.try_batches(&mut case, start, &batches)?;
            // What a mutant leaves behind may fail any later witness, so they must all run together.
            if answer == Ok(Outcome::Survived) && self.schedule.leaks(&case.runs) {
                let together = [self.schedule.witnesses(reach)];
                if !batches.ends_with(&together) && !batches.ends_with(&[Batch::ALL]) {
                    answer = self.try_batches(&mut case, start, &together)?;
                }
            }
            let is_decided = answer.is_ok();
            outcome = answer.unwrap_or_else(|doubt| doubt);
            if is_decided {
                break;
            }
        }
        Ok(Judgement { outcome, killer: case.killer, runs: case.runs })
    }

    fn start(reach: &Reach) -> Start {
        if reach.at_load { Start::Reload } else { Start::Warm }
    }

    /// Whether a kill by `test` alone would need no further run.
    pub fn has_control(&self, reach: &Reach, test: usize) -> bool {
        let batch = Batch::Only(self.schedule.complete([test]));
        lock(&self.controls).known(Self::start(reach), &batch) == Some(None)
    }

    /// The inner error is an outcome that a slower way may improve on.
    fn try_batches(
        &self,
        case: &mut Case<'_>,
        start: Start,
        batches: &[Batch],
    ) -> Result<std::result::Result<Outcome, Outcome>> {
        let doubt = |reason: String| Ok(Err(Outcome::Unknown { reason }));
        let (mut was_loaded, mut ran) = (false, 0);
        case.runs.clear();
        for batch in batches {
            let mut report = self.run_until_believed(case.session, Some(case.overlay), start, batch)?;
            if report.end != End::Passed {
                case.runs.clear();
            }
            case.runs.push((
                batch.clone(),
                RunReport { visits: std::mem::take(&mut report.visits), ..report.clone() },
            ));
            match report.end {
                End::Passed => (was_loaded, ran) = (was_loaded || report.loaded, ran + report.ran),
                End::NotBuilt => return Ok(Ok(Outcome::NotBuilt { detail: report.detail })),
                End::Refused => return Ok(Err(Outcome::Refused { reason: report.detail })),
                End::NotSelected => {
                    return doubt(format!("the test {} could not be selected", report.detail));
                }
                End::Failed if !report.loaded => {
                    return doubt("a test failed before its mutant was loaded".into());
                }
                End::Failed | End::Crashed | End::OutOfCpu | End::OutOfTime | End::OutOfMemory => {
                    if let Some(failure) = self.control(case.session, batch, &report)? {
                        return doubt(format!("the tests fail without its mutant too: {failure}"));
                    }
                    case.killer = self.failing_test(&report);
                    let test = case.killer.map(|test| self.schedule.test(test).name.clone()).or(report.test);
                    return Ok(Ok(Outcome::Killed { test, end: report.end, detail: report.detail }));
                }
                _ => {
                    return Ok(Err(Outcome::Unknown {
                        reason: format!("the worker failed: {}", report.detail),
                    }));
                }
            }
        }
        match (was_loaded, ran) {
            (_, 0) => doubt("no test ran with its mutant".into()),
            (false, _) => {
                doubt("the tests never loaded its mutant; do they read the file themselves?".into())
            }
            (true, _) => Ok(Ok(Outcome::Survived)),
        }
    }

    /// Repeats a run whose end may be chance, or the doing of another run.
    fn run_until_believed(
        &self,
        session: &mut Session,
        overlay: Option<&Overlay>,
        start: Start,
        batch: &Batch,
    ) -> Result<RunReport> {
        let mut claim = if self.schedule.is_exclusive(batch) { Claim::Resources } else { Claim::Nothing };
        let mut ends = Vec::new();
        loop {
            let patience = if ends.is_empty() { 1.0 } else { PATIENCE };
            let (report, had_company) = self.run(session, overlay, start, batch, patience, claim)?;
            let test = self.failing_test(&report).map(|test| self.schedule.test(test));
            // Tests that read a clock, or race with another process, are those that fail by chance.
            let is_chancy = test.is_some_and(|test| test.starts_processes || !test.detected.is_empty());
            let times_before = ends.iter().filter(|&&end| end == report.end).count();
            claim = claim.max(match (report.end, times_before) {
                (End::Passed, _) => return Ok(report),
                (End::OutOfTime, 0) if self.is_crowded => Claim::Everything,
                (End::Crashed, 0) => Claim::Everything,
                (End::Failed, 0 | 1) if is_chancy && overlay.is_some() => Claim::Everything,
                _ if had_company => Claim::Resources,
                (End::Refused, _) if claim == Claim::Nothing => Claim::Resources,
                (End::OutOfTime, 0) => claim,
                _ => return Ok(report),
            });
            ends.push(report.end);
        }
    }

    fn failing_test(&self, report: &RunReport) -> Option<usize> {
        self.schedule.index_of(report.test.as_ref()?)
    }

    /// Runs what `killed` ran, the same way, with no mutant. Gives the failure, if there is one.
    fn control(&self, session: &mut Session, batch: &Batch, killed: &RunReport) -> Result<Option<String>> {
        let batch = match self.failing_test(killed) {
            Some(last) if !self.isolate && self.schedule.test(last).group.is_none() => {
                Batch::Only(self.schedule.indexes(batch).into_iter().filter(|&test| test <= last).collect())
            }
            // Loading everything failed, so that is all that there is to control.
            None if killed.ran == 0 && killed.start == Start::Reload && matches!(batch, Batch::AllBut(_)) => {
                Batch::Only(Vec::new())
            }
            _ => batch.clone(),
        };
        let is_isolated = !killed.shared_process && !self.schedule.is_exclusive(&batch);
        if let Some(known) = lock(&self.controls).known(killed.start, &batch).filter(|_| is_isolated) {
            return Ok(known);
        }
        let report = self.run_until_believed(session, None, killed.start, &batch)?;
        let failure = (report.end != End::Passed).then(|| {
            let test = self.failing_test(&report).map(|test| self.schedule.test(test).name.clone());
            format!("{} {}", test.unwrap_or_default(), report.detail.lines().next().unwrap_or("did not end"))
                .trim()
                .to_owned()
        });
        lock(&self.controls).note(killed.start, batch, failure.clone());
        Ok(failure)
    }

    /// One run. Also tells whether another one used the shared resources meanwhile.
    fn run(
        &self,
        session: &mut Session,
        overlay: Option<&Overlay>,
        start: Start,
        batch: &Batch,
        patience: f64,
        claim: Claim,
    ) -> Result<(RunReport, bool)> {
        let mut run = Run {
            overlay: overlay.cloned(),
            start,
            trace: self.trace,
            may_write: self.may_write.to_vec(),
            shares_nothing: claim == Claim::Nothing,
            ..self.schedule.request(batch, patience)
        };
        // A program that is started once falls to whichever test comes first.
        run.may_start_processes |= claim > Claim::Nothing && self.schedule.starts_processes(&Batch::ALL);
        let ((report, time), had_company) = self.machine.run(claim, || {
            let started = Instant::now();
            (session.run(run), started.elapsed())
        });
        let report = report.or_else(|error| match error.kind {
            Kind::Interrupted => Err(error),
            _ => Ok(RunReport { end: End::Fault, detail: error.message, ..Default::default() }),
        })?;
        self.console.ran(
            if overlay.is_some() { "mutant" } else { "control" },
            &report,
            time,
            claim > Claim::Nothing,
        );
        Ok((report, had_company))
    }
}
