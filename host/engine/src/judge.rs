//! Decides the outcome of one mutation.
//!
//! No kill counts without a control, and no survival without a load. A test that fails after only some of the tests
//! before it is a suspect: what the others leave might have hidden the mutant. It kills if it fails after the others
//! that run the mutant, and in a copy of the leader too, which has run them all. Otherwise the whole suite decides.

use std::sync::atomic::{AtomicBool, Ordering};

use sm_model::Outcome;
use sm_sdk::{End, Held, Lead, RunReport, Start};

use crate::controls::Control;
use crate::history::fuller_history;
use crate::leader::{Leader, Leaders};
use crate::mutation::Mutation;
use crate::runs::{Attempt, Code, Runs, Setting};
use crate::{Batch, Interrupted};

/// It is shared by all the runners.
pub struct Judge<'a> {
    runs: &'a Runs<'a>,
    leaders: &'a Leaders<'a>,
    /// Whether the real code has always got through what comes after the last test.
    trusts_endings: AtomicBool,
    /// Whether the user has been told why a fresh process was needed.
    has_named_a_cause: AtomicBool,
}

pub struct Judgement {
    pub outcome: Outcome,
    /// The index of the test that killed it.
    pub killer: Option<usize>,
    /// The runs that the outcome rests on.
    pub runs: Vec<(Batch, RunReport)>,
}

/// What is to be done next with a mutation.
pub enum Step {
    /// Run the tests that it can affect.
    Explore,
    /// Run this test, which has failed in these runs, in a copy of the leader.
    Confirm(usize, Judgement),
    /// Run the whole suite, from its first test.
    Whole,
    /// Do so in a fresh process.
    Fresh,
    /// Run its timing tests, for it is a delay.
    Time,
}

pub enum Progress {
    Done(Judgement),
    Next(Step),
}

/// What one way of trying a mutation has shown.
enum Finding {
    Certain(Judgement),
    /// It was killed, but some of the suite's earlier tests had not run.
    Suspect(Judgement),
    /// A way that is closer to running the suite by hand may show more.
    Doubtful(Judgement),
}

impl<'a> Judge<'a> {
    pub fn new(runs: &'a Runs<'a>, leaders: &'a Leaders<'a>) -> Self {
        Self {
            runs,
            leaders,
            trusts_endings: AtomicBool::new(true),
            has_named_a_cause: AtomicBool::new(false),
        }
    }

    /// Tries `batches` from where the leader stands. If they cannot tell, it tries all the rest of the suite.
    pub fn explore(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        batches: Vec<Batch>,
    ) -> Result<Progress, Interrupted> {
        let (schedule, position) = (&self.runs.schedule, leader.position);
        let setting = setting_for(mutation, position);
        let rest = [schedule.from(position, &Batch::ALL)];
        let batches = Vec::from_iter(batches.iter().map(|batch| schedule.from(position, batch)));
        let mut cause = "what other tests leave may hide it".to_owned();
        let mut finding = self.try_with_leaks(leader, mutation, setting, &batches)?;
        if let Finding::Suspect(suspect) = &finding
            && let Some(fuller) = fuller_history(schedule, mutation, position, suspect)
        {
            finding = match self.try_batches(leader, mutation, setting, &[fuller])? {
                Finding::Certain(Judgement { outcome: Outcome::Survived, .. }) => doubt(&cause),
                finding => finding,
            };
        }
        match finding {
            Finding::Certain(judgement) => return Ok(Progress::Done(judgement)),
            Finding::Suspect(judgement @ Judgement { killer: Some(test), .. }) => {
                if self.leaders.can_reach(test) && mutation.is_run_by(test) {
                    return Ok(Progress::Next(Step::Confirm(test, judgement)));
                }
            }
            Finding::Doubtful(Judgement { outcome: Outcome::Unknown { reason }, .. }) => cause = reason,
            Finding::Suspect(_) | Finding::Doubtful(_) => cause.clear(),
        }
        if batches != rest
            && let Finding::Certain(judgement) = self.try_batches(leader, mutation, setting, &rest)?
        {
            return Ok(Progress::Done(judgement));
        }
        if position == 0 && !cause.is_empty() && !self.has_named_a_cause.swap(true, Ordering::Relaxed) {
            let path = &mutation.overlay.path;
            self.runs.events.slowed(&format!(
                "some mutants take a slower way, in a fresh process. For one in {path}, {cause}"
            ));
        }
        Ok(Progress::Next(if position == 0 { Step::Fresh } else { Step::Whole }))
    }

    /// The leader must stand just before `test`.
    pub fn confirm(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        test: usize,
        mut suspect: Judgement,
    ) -> Result<Progress, Interrupted> {
        let setting =
            Setting { start: Start::Warm, lead: Lead::Borrow, position: test, ..Setting::default() };
        let batch = [Batch::Only(vec![test])];
        if matches!(self.runs.known_control(setting, &batch[0]), Some(Control::Failed { .. })) {
            return Ok(Progress::Next(Step::Whole));
        }
        leader.is_disturbed |= self.runs.schedule.held_at(test) != Held::Nothing;
        self.runs.flakiness.note_repeat(test);
        Ok(match self.try_batches(leader, mutation, setting, &batch)? {
            Finding::Certain(confirmed) if confirmed.killer == Some(test) => {
                suspect.runs.extend(confirmed.runs);
                Progress::Done(Judgement { runs: suspect.runs, ..confirmed })
            }
            _ => {
                self.runs.flakiness.forget_repeats(test);
                Progress::Next(Step::Whole)
            }
        })
    }

    /// The last resort. There must be no leader.
    pub fn try_fresh(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
    ) -> Result<Judgement, Interrupted> {
        let setting = Setting { start: Start::Fresh, ..setting_for(mutation, 0) };
        Ok(match self.try_batches(leader, mutation, setting, &[Batch::ALL])? {
            Finding::Certain(judgement) | Finding::Doubtful(judgement) => judgement,
            Finding::Suspect(_) => unknown("only part of the suite could be run with its mutant"),
        })
    }

    /// Whether a kill by `test` alone would need no further control.
    pub fn has_control(&self, mutation: &Mutation<'_>, position: usize, test: usize) -> bool {
        let schedule = &self.runs.schedule;
        let batch = schedule.from(position, &Batch::Only(schedule.complete([test])));
        let setting = Setting { checks_ending: false, ..setting_for(mutation, position) };
        self.runs.known_control(setting, &batch) == Some(Control::Passed)
    }

    /// State that only the mutant leaves may fail any later test, so then all that it can affect run together.
    fn try_with_leaks(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        setting: Setting,
        batches: &[Batch],
    ) -> Result<Finding, Interrupted> {
        let schedule = &self.runs.schedule;
        let finding = self.try_batches(leader, mutation, setting, batches)?;
        if let Finding::Certain(Judgement { outcome: Outcome::Survived, runs, .. }) = &finding
            && schedule.leaks(runs)
        {
            let together = [schedule.from(setting.position, &schedule.affected(mutation.reach))];
            if !batches.ends_with(&together) && !batches.ends_with(&[Batch::ALL]) {
                return self.try_batches(leader, mutation, setting, &together);
            }
        }
        Ok(finding)
    }

    fn try_batches(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        setting: Setting,
        batches: &[Batch],
    ) -> Result<Finding, Interrupted> {
        if setting.position != leader.position {
            return Ok(doubt("its leader was lost"));
        }
        let (flaky, trusts_endings) =
            (self.runs.flakiness.tests(), self.trusts_endings.load(Ordering::Relaxed));
        let setting = Setting { checks_ending: setting.checks_ending && trusts_endings, ..setting };
        let mut runs = Vec::new();
        let left_out = self.runs.left_out();
        for batch in batches.iter().filter_map(|batch| self.runs.schedule.without(&left_out, batch)) {
            let attempt = Attempt { code: Code::Mutant(&mutation.overlay), setting, batch: &batch };
            let report = self.runs.run_until_believed(leader.runner, attempt)?;
            if report.end == End::Passed {
                runs.push((batch, report));
                continue;
            }
            let finding = self.explain_failure(leader, attempt, report)?;
            // What has just turned out to prove nothing counts for nothing in another try.
            let has_learned = self.runs.flakiness.tests() != flaky
                || self.trusts_endings.load(Ordering::Relaxed) != trusts_endings;
            return match finding {
                Finding::Doubtful(_) if has_learned => self.try_batches(leader, mutation, setting, batches),
                finding => Ok(finding),
            };
        }
        Ok(if runs.iter().all(|(_, report)| report.ran == 0) {
            doubt("no test ran with its mutant")
        } else if !runs.iter().any(|(_, report)| report.loaded) {
            doubt("the tests never loaded its mutant; do they read the file themselves?")
        } else {
            Finding::Certain(Judgement { outcome: Outcome::Survived, killer: None, runs })
        })
    }

    /// What it means that a mutant's run did not pass.
    fn explain_failure(
        &self,
        leader: &mut Leader<'_>,
        attempt: Attempt<'_>,
        report: RunReport,
    ) -> Result<Finding, Interrupted> {
        let detail = report.detail.clone();
        let judgement = |outcome| Judgement {
            outcome,
            killer: None,
            runs: vec![(attempt.batch.clone(), report.clone())],
        };
        Ok(match report.end {
            End::NotBuilt => Finding::Certain(judgement(Outcome::NotBuilt { detail })),
            // With other tests before it, a mutant that was refused may be killed before it gets that far.
            End::Refused => Finding::Doubtful(judgement(Outcome::Refused { reason: detail })),
            End::NotSelected => doubt(format!("the test {detail} could not be selected")),
            End::Failed if !report.loaded => doubt("a test failed before its mutant was loaded"),
            End::Failed | End::Crashed | End::OutOfCpu | End::OutOfTime | End::OutOfMemory => {
                self.weigh_kill(leader, attempt, report)?
            }
            _ => {
                if attempt.setting.lead != Lead::None {
                    self.leaders.lose(leader, &detail)?;
                }
                doubt(format!("the worker failed: {detail}"))
            }
        })
    }

    fn weigh_kill(
        &self,
        leader: &mut Leader<'_>,
        mut attempt: Attempt<'_>,
        report: RunReport,
    ) -> Result<Finding, Interrupted> {
        let (runs, killer) = (self.runs, self.runs.schedule.failing_test(&report));
        if report.start != attempt.setting.start {
            // The adapter could not use the warm process, nor the leader in it.
            attempt.setting =
                Setting { start: report.start, lead: Lead::None, position: 0, ..attempt.setting };
        }
        let name = killer.map(|test| runs.schedule.test(test).name.clone()).or(report.test.clone());
        let is_exact = match killer {
            Some(test) => runs.has_whole_history(attempt.setting.position, attempt.batch, test),
            None => report.ran == 0 || self.is_whole(attempt),
        };
        if let Some(test) = killer {
            let is_repeated = is_exact && report.end == End::Failed;
            if runs.flakiness.has(test) || is_repeated && !runs.fails_again(leader.runner, attempt, test)? {
                return Ok(doubt(format!("{} fails only some of the time", name.unwrap_or_default())));
            }
        }
        if let Control::Failed { how, is_after_tests } = runs.control(leader.runner, attempt, &report)? {
            let is_in_ending =
                is_after_tests && killer.is_none() && is_exact && attempt.setting.checks_ending;
            if is_in_ending && self.trusts_endings.swap(false, Ordering::Relaxed) {
                runs.events.slowed(&format!(
                    "what comes after the last test can kill no mutant, since it fails on the real code too: {how}"
                ));
            }
            return Ok(doubt(format!("the tests fail without its mutant too: {how}")));
        }
        let outcome = Outcome::Killed { test: name, end: report.end, detail: report.detail.clone() };
        let judgement = Judgement { outcome, killer, runs: vec![(attempt.batch.clone(), report)] };
        Ok(if is_exact { Finding::Certain(judgement) } else { Finding::Suspect(judgement) })
    }

    /// Whether `attempt` leaves out no test that could have changed how the run ended.
    fn is_whole(&self, attempt: Attempt<'_>) -> bool {
        let schedule = &self.runs.schedule;
        let rest = schedule.from(attempt.setting.position, &Batch::ALL);
        let rest = schedule.without(&self.runs.left_out(), &rest);
        schedule.tests(attempt.batch).iter().all(|test| test.group.is_some())
            || rest.is_some_and(|rest| schedule.indexes(&rest) == schedule.indexes(attempt.batch))
    }
}

/// Code that runs at load can be mutated only in a process that has not loaded it yet.
fn setting_for(mutation: &Mutation<'_>, position: usize) -> Setting {
    let start = if mutation.reach.at_load { Start::Reload } else { Start::Warm };
    Setting {
        start,
        lead: if position == 0 { Lead::None } else { Lead::Fork },
        position,
        checks_ending: true,
        is_timed: false,
    }
}

fn unknown(reason: impl Into<String>) -> Judgement {
    Judgement { outcome: Outcome::Unknown { reason: reason.into() }, killer: None, runs: Vec::new() }
}

fn doubt(reason: impl Into<String>) -> Finding {
    Finding::Doubtful(unknown(reason))
}
