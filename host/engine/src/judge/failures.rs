//! What it means that a mutant's run did not pass.

use std::sync::atomic::Ordering;

use sm_model::Outcome;
use sm_sdk::{End, Lead, RunReport};

use super::{Finding, Judge, Judgement, doubt};
use crate::controls::Control;
use crate::leader::Leader;
use crate::runs::{Attempt, Setting};
use crate::{Batch, Interrupted};

impl Judge<'_> {
    pub(super) fn explain_failure(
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
            _ if attempt.setting.skips_other_files => false,
            Some(test) => runs.has_whole_history(attempt.setting.position, attempt.batch, test),
            None => report.ran == 0 || self.is_whole(attempt),
        };
        let outcome = Outcome::Killed { test: name.clone(), end: report.end, detail: report.detail.clone() };
        let mut judgement =
            Judgement { outcome, killer, runs: vec![(attempt.batch.clone(), report.clone())] };
        let mut is_controlled = false;
        if let Some(test) = killer {
            let mut is_steady = !runs.flakiness.has(test);
            if is_steady && report.end == End::Failed {
                if !is_exact {
                    // It will count only if it fails the same way in a run that has a control.
                    return Ok(Finding::Suspect(judgement));
                }
                let shorter = runs.shorter(leader.runner, attempt, test, &report)?;
                let repeated = shorter.as_ref().map(|(setting, batch, _)| Attempt {
                    setting: *setting,
                    batch,
                    ..attempt
                });
                is_steady = runs.fails_again(leader.runner, repeated.unwrap_or(attempt), test)?;
                is_controlled = shorter.is_some();
                judgement.runs.extend(shorter.map(|(_, batch, again)| (batch, again)));
            }
            if !is_steady {
                return Ok(doubt(format!("{} fails only some of the time", name.unwrap_or_default())));
            }
        }
        if !is_controlled
            && let Control::Failed { how, is_after_tests } = runs.control(leader.runner, attempt, &report)?
        {
            let is_in_ending =
                is_after_tests && killer.is_none() && is_exact && attempt.setting.checks_ending;
            if is_in_ending && self.trusts_endings.swap(false, Ordering::Relaxed) {
                runs.events.slowed(&format!(
                    "what comes after the last test can kill no mutant, since it fails on the real code too: {how}"
                ));
            }
            return Ok(doubt(format!("the tests fail without its mutant too: {how}")));
        }
        Ok(if is_exact { Finding::Certain(judgement) } else { Finding::Suspect(judgement) })
    }

    /// Whether a test has failed or has hung without all the tests before it. Only another run can make that a kill.
    pub(super) fn is_only_suspect(&self, attempt: Attempt<'_>, report: &RunReport) -> bool {
        let lacks_history =
            |test| !self.runs.has_whole_history(attempt.setting.position, attempt.batch, test);
        matches!(report.end, End::Failed | End::OutOfTime)
            && self.runs.schedule.failing_test(report).is_some_and(lacks_history)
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
