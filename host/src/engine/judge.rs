//! Decides the outcome of one mutant. No kill counts without a control, and no survival without a load.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Instant;

use sm_sdk::{End, Overlay, Reach, Run, RunReport, Start};

use super::schedule::{Batch, Schedule};
use crate::adapters::Session;
use crate::error::{Kind, Result};
use crate::interrupt::lock;
use crate::survey::Outcome;
use crate::view::Console;

/// How much longer the run that confirms a timeout by the clock may take.
const PATIENCE: f64 = 2.0;

/// For each module, the first lines of the functions that ran. `None` when that is not known.
pub type Entered = Option<BTreeMap<String, Vec<usize>>>;

pub struct Judge<'a> {
    pub schedule: Schedule<'a>,
    pub isolate: bool,
    pub trace: bool,
    may_write: &'a [PathBuf],
    console: &'a Console,
    controls: Mutex<Controls>,
    /// Held alone by a run whose tests share something with other runs.
    machine: RwLock<()>,
}

/// For each batch that has run with no mutant, its failure if it had one.
#[derive(Default)]
struct Controls(BTreeMap<(Start, Batch), Option<String>>);

impl Controls {
    /// A batch has passed if a longer one that begins with it has. Those come next in the map's order.
    fn known(&self, start: Start, batch: &Batch) -> Option<Option<String>> {
        let begins_so = |other: &Batch| {
            other.as_ref().zip(batch.as_ref()).is_some_and(|(other, tests)| other.starts_with(tests))
        };
        let key = (start, batch.clone());
        let mut longer = self
            .0
            .range(&key..)
            .take_while(|((other_start, other), _)| *other_start == start && begins_so(other));
        self.0.get(&key).cloned().or_else(|| longer.any(|(_, failure)| failure.is_none()).then_some(None))
    }
}

pub struct Judgement {
    pub outcome: Outcome,
    pub killer: Option<usize>,
    pub entered: Entered,
}

/// One mutant on its way through the runs.
struct Case<'a> {
    session: &'a mut Session,
    overlay: &'a Overlay,
    entered: Entered,
    killer: Option<usize>,
}

impl<'a> Judge<'a> {
    pub fn new(schedule: Schedule<'a>, may_write: &'a [PathBuf], console: &'a Console) -> Self {
        Self {
            schedule,
            isolate: false,
            trace: false,
            may_write,
            console,
            controls: Mutex::default(),
            machine: RwLock::default(),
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
        let start = if reach.at_load { Start::Reload } else { Start::Warm };
        let mut ways = vec![(start, batches), (start, vec![None]), (Start::Fresh, vec![None])];
        ways.dedup();
        ways.drain(..if self.isolate { ways.len() - 1 } else { 0 });
        let mut case = Case { session, overlay, entered: Some(BTreeMap::new()), killer: None };
        let mut outcome = Outcome::Survived;
        for (start, batches) in ways {
            let answer = self.try_batches(&mut case, start, &batches)?;
            let is_decided = answer.is_ok();
            outcome = answer.unwrap_or_else(|doubt| doubt);
            if is_decided {
                break;
            }
        }
        Ok(Judgement { outcome, killer: case.killer, entered: case.entered })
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
        for batch in batches {
            let mut report = self.run_mutant(case, start, batch, 1.0)?;
            let mut repeats = 0;
            while repeats < self.repeats_needed(&report) {
                report = self.run_mutant(case, start, batch, PATIENCE)?;
                repeats += 1;
            }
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

    /// How often a run that ended so is repeated, with the machine to itself, before it is believed.
    fn repeats_needed(&self, report: &RunReport) -> usize {
        let test = self.failing_test(report).map(|test| self.schedule.test(test));
        match report.end {
            End::OutOfTime | End::Crashed => 1,
            // Tests that read a clock, or race with another process, are those that fail by chance.
            End::Failed if test.is_some_and(|test| test.starts_processes || !test.detected.is_empty()) => 2,
            _ => 0,
        }
    }

    fn failing_test(&self, report: &RunReport) -> Option<usize> {
        self.schedule.index_of(report.test.as_ref()?)
    }

    fn run_mutant(
        &self,
        case: &mut Case<'_>,
        start: Start,
        batch: &Batch,
        patience: f64,
    ) -> Result<RunReport> {
        let mut report = self.run(case.session, Some(case.overlay), start, batch, patience)?;
        case.entered = case.entered.take().zip(report.entered.take()).map(|(mut all, more)| {
            for (path, lines) in more {
                let is_whole = lines.is_empty() || all.get(&path).is_some_and(Vec::is_empty);
                let known = all.entry(path).or_default();
                if is_whole { known.clear() } else { known.extend(lines) }
            }
            all
        });
        Ok(report)
    }

    /// Runs what `killed` ran, the same way, with no mutant. Gives the failure, if there is one.
    fn control(&self, session: &mut Session, batch: &Batch, killed: &RunReport) -> Result<Option<String>> {
        let batch = match (batch, self.failing_test(killed)) {
            (Some(tests), Some(last)) if self.schedule.test(last).group.is_none() => {
                Some(tests.iter().copied().filter(|&test| test <= last).collect())
            }
            (None, Some(last)) if !self.isolate && self.schedule.test(last).group.is_none() => {
                Some((0..=last).collect())
            }
            // Loading failed, so loading is all that there is to control.
            (_, None) if killed.ran == 0 && killed.start == Start::Reload => Some(Vec::new()),
            _ => batch.clone(),
        };
        let key = (killed.start, batch);
        let is_isolated = !killed.shared_process && !self.is_exclusive(&key.1);
        if let Some(known) = lock(&self.controls).known(key.0, &key.1).filter(|_| is_isolated) {
            return Ok(known);
        }
        let mut report = self.run(session, None, killed.start, &key.1, 1.0)?;
        if report.end == End::OutOfTime {
            report = self.run(session, None, killed.start, &key.1, PATIENCE)?;
        }
        let failure = (report.end != End::Passed).then(|| {
            let test = self.failing_test(&report).map(|test| self.schedule.test(test).name.clone());
            format!("{} {}", test.unwrap_or_default(), report.detail.lines().next().unwrap_or("did not end"))
                .trim()
                .to_owned()
        });
        lock(&self.controls).0.insert(key, failure.clone());
        Ok(failure)
    }

    fn is_exclusive(&self, batch: &Batch) -> bool {
        self.schedule.tests(batch).iter().any(|test| test.exclusive)
    }

    pub fn run(
        &self,
        session: &mut Session,
        overlay: Option<&Overlay>,
        start: Start,
        batch: &Batch,
        patience: f64,
    ) -> Result<RunReport> {
        let run = Run {
            tests: batch
                .as_ref()
                .map(|tests| tests.iter().map(|&test| self.schedule.test(test).id.clone()).collect()),
            overlay: overlay.cloned(),
            start,
            limits: self.schedule.limits(batch, patience),
            trace: self.trace,
            may_write: self.may_write.to_vec(),
            may_start_processes: self.schedule.tests(batch).iter().any(|test| test.starts_processes),
            ..Default::default()
        };
        let is_alone = patience > 1.0 || self.is_exclusive(batch);
        let _alone = is_alone.then(|| self.machine.write().unwrap_or_else(PoisonError::into_inner));
        let _beside = (!is_alone).then(|| self.machine.read().unwrap_or_else(PoisonError::into_inner));
        let started = Instant::now();
        let report = session.run(run).or_else(|error| match error.kind {
            Kind::Interrupted => Err(error),
            _ => Ok(RunReport { end: End::Fault, detail: error.message, ..Default::default() }),
        })?;
        self.console.ran(
            if overlay.is_some() { "mutant" } else { "control" },
            &report,
            started.elapsed(),
            is_alone,
        );
        Ok(report)
    }
}
