//! Decides the outcome of one mutation.
//!
//! No kill counts without a control, and no survival without a load. A test that fails after only some of the tests
//! before it is a suspect: what the others leave might have hidden the mutant. It kills if it fails after the others
//! that run the mutant, and the same way in a copy of the leader, which has run them all. Otherwise the whole suite
//! decides.

mod at_load;
mod failures;
mod leftovers;

use std::sync::atomic::{AtomicBool, Ordering};

use sm_model::Outcome;
use sm_sdk::{End, Held, Lead, RunReport, Start};

use crate::controls::Control;
use crate::history::fuller_history;
use crate::leader::{Leader, Leaders};
use crate::mutation::Mutation;
use crate::runs::{Attempt, Code, Runs, Setting};
use crate::{Batch, Interrupted};

const MAY_BE_HIDDEN: &str = "what other tests leave may hide it";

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

impl Judgement {
    fn last_report(&self) -> Option<&RunReport> {
        self.runs.last().map(|(_, report)| report)
    }
}

/// What is to be done next with a mutation.
pub enum Step {
    /// Look for its killer in warm runs, though it runs at load.
    Scout,
    /// Run this test, which has killed it in these warm runs, with the mutant there from the start.
    Load(usize, Judgement),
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
        let mut cause = String::new();
        let finding = self.try_with_readers(leader, mutation, setting, &batches)?;
        match self.with_fuller_history(leader, mutation, setting, finding)? {
            Finding::Certain(judgement) => return Ok(self.settle(judgement)),
            Finding::Suspect(judgement) if self.is_killed_at_exit(&judgement) => {
                return Ok(Progress::Next(Step::Fresh));
            }
            Finding::Suspect(judgement @ Judgement { killer: Some(test), .. }) => {
                if self.can_confirm(mutation, test) && !mutation.reach.at_load {
                    return Ok(Progress::Next(Step::Confirm(test, judgement)));
                }
                cause = MAY_BE_HIDDEN.into();
            }
            Finding::Doubtful(Judgement { outcome: Outcome::Unknown { reason }, .. }) => cause = reason,
            Finding::Suspect(_) | Finding::Doubtful(_) => {}
        }
        if batches != rest
            && let Finding::Certain(judgement) = self.try_batches(leader, mutation, setting, &rest)?
        {
            return Ok(self.settle(judgement));
        }
        if position == 0 && !cause.is_empty() && !self.has_named_a_cause.swap(true, Ordering::Relaxed) {
            let path = &mutation.overlay.path;
            self.runs.events.slowed(&format!(
                "some mutants take a slower way, in a fresh process. For one in {path}, {cause}"
            ));
        }
        Ok(Progress::Next(if position == 0 { Step::Fresh } else { Step::Whole }))
    }

    fn settle(&self, judgement: Judgement) -> Progress {
        if self.is_killed_at_exit(&judgement) {
            Progress::Next(Step::Fresh)
        } else {
            Progress::Done(judgement)
        }
    }

    /// Whether a run failed or hung after its last test. Only a fresh process does all that a runner does before it
    /// exits, and any of that may put things right. A group of tests has its whole ending in any run.
    fn is_killed_at_exit(&self, judgement: &Judgement) -> bool {
        let is_after_tests =
            |report: &RunReport| report.ran > 0 && report.test.is_none() && report.start != Start::Fresh;
        matches!(judgement.outcome, Outcome::Killed { .. })
            && judgement.last_report().is_some_and(is_after_tests)
            && !self.runs.schedule.has_groups()
    }

    /// Tries a suspect again after more of the tests before it, where that is quick.
    fn with_fuller_history(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        setting: Setting,
        finding: Finding,
    ) -> Result<Finding, Interrupted> {
        let Finding::Suspect(suspect) = &finding else { return Ok(finding) };
        let Some(fuller) = fuller_history(&self.runs.schedule, mutation, setting.position, suspect) else {
            return Ok(finding);
        };
        Ok(match self.try_batches(leader, mutation, setting, &[fuller])? {
            Finding::Certain(Judgement { outcome: Outcome::Survived, .. }) => doubt(MAY_BE_HIDDEN),
            finding => finding,
        })
    }

    fn can_confirm(&self, mutation: &Mutation<'_>, test: usize) -> bool {
        self.leaders.can_reach(test) && mutation.is_run_by(test)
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
        if let Finding::Certain(confirmed) = self.try_batches(leader, mutation, setting, &batch)?
            && confirmed.killer == Some(test)
            && let Some((first, second)) = suspect.last_report().zip(confirmed.last_report())
        {
            let attempt = Attempt { code: Code::Mutant(&mutation.overlay), setting, batch: &batch[0] };
            // A suspect that was stopped at a limit has had a control of its own.
            let agrees = match first.end {
                End::Failed => self.runs.has_failed_alike(leader.runner, attempt, second, first)?,
                End::OutOfTime => second.end == End::OutOfTime,
                _ => true,
            };
            if agrees {
                suspect.runs.extend(confirmed.runs);
                let judgement = Judgement { runs: suspect.runs, ..confirmed };
                return Ok(match mutation.reach.at_load {
                    true => Progress::Next(Step::Load(test, judgement)),
                    false => Progress::Done(judgement),
                });
            }
        }
        self.runs.flakiness.forget_repeats(test);
        Ok(Progress::Next(Step::Whole))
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
        // With no run of the whole suite among them, these are a few more tests for a survivor.
        let skips_other_files = setting.start == Start::Reload
            && self.runs.baseline.offers_leader
            && batches.iter().all(|batch| matches!(batch, Batch::Only(_)));
        let setting =
            Setting { checks_ending: setting.checks_ending && trusts_endings, skips_other_files, ..setting };
        let mut runs = Vec::new();
        let left_out = self.runs.left_out();
        for whole in batches {
            let Some(batch) = self.runs.schedule.without(&left_out, whole) else { continue };
            // The tries before the last run need no digests.
            let digests_state = setting.digests_state && batches.last() == Some(whole);
            let (code, own) = (Code::Mutant(&mutation.overlay), Setting { digests_state, ..setting });
            let attempt = Attempt { code, setting: own, batch: &batch };
            let report = self
                .runs
                .run_until(leader.runner, attempt, |report| self.is_only_suspect(attempt, report))?;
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
}

/// Code that runs at load can be mutated only in a process that has not loaded it yet.
fn setting_for(mutation: &Mutation<'_>, position: usize) -> Setting {
    let start = if mutation.reach.at_load { Start::Reload } else { Start::Warm };
    Setting {
        start,
        lead: if position == 0 { Lead::None } else { Lead::Fork },
        position,
        checks_ending: true,
        ..Setting::default()
    }
}

fn unknown(reason: impl Into<String>) -> Judgement {
    Judgement { outcome: Outcome::Unknown { reason: reason.into() }, killer: None, runs: Vec::new() }
}

fn doubt(reason: impl Into<String>) -> Finding {
    Finding::Doubtful(unknown(reason))
}
