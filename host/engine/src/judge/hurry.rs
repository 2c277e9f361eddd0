//! The quick way to kill a mutant that makes a test hang.
//!
//! To be sure of a hang takes the whole limit, which is seconds. Mostly another test fails at once. So a search is
//! hurried: it stops a test that the mutant has slowed down, and goes on without it. That stop is no kill. If no other
//! test fails, the search is made again with the usual limits.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use sm_sdk::{End, RunReport, Start};

use super::{Finding, Judge, Judgement};
use crate::controls::Control;
use crate::history::fuller_history;
use crate::leader::Leader;
use crate::mutation::Mutation;
use crate::runs::{Attempt, Pace, Setting};
use crate::{Batch, Interrupted};

/// Only a run this short is hurried, since it may have to be made again.
const SHORT_RUN_SECONDS: f64 = 0.5;
/// The search for another test ends after so many slowed ones, or after about so long.
const MOST_SLOWED: usize = 4;
const MOST_TIME: Duration = Duration::from_millis(500);
/// After this many false alarms, no run is hurried.
const MOST_FALSE_ALARMS: usize = 3;

impl Judge<'_> {
    /// Makes `search` in a hurry, and again without one if a test is slowed and no other fails.
    pub(super) fn in_a_hurry(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        setting: Setting,
        search: impl Fn(&mut Leader<'_>, Setting) -> Result<Finding, Interrupted>,
    ) -> Result<Finding, Interrupted> {
        // Without a leader, nothing could confirm what another test finds.
        if setting.start != Start::Warm || !self.leaders.can_reach(1) {
            return search(leader, setting);
        }
        let hurried = Setting { pace: Pace::Hurried, ..setting };
        let (test, end) = match search(leader, hurried)? {
            Finding::Slowed { test, end } => (test, end),
            Finding::FalseAlarm => return search(leader, setting),
            finding => return Ok(finding),
        };
        let pace = if end == End::OutOfTime { Pace::Repeating(test) } else { Pace::Usual };
        let quick = self.look_past(leader, mutation, hurried, test)?;
        quick.map_or_else(|| search(leader, Setting { pace, ..setting }), Ok)
    }

    /// The pace of a run of `batch`, in a search whose pace is `wanted`.
    pub(super) fn pace_for(&self, batch: &Batch, wanted: Pace) -> Pace {
        if wanted == Pace::Hurried && !self.may_hurry(batch) { Pace::Usual } else { wanted }
    }

    /// A test that shares something is not hurried, since it may leave that half changed.
    fn may_hurry(&self, batch: &Batch) -> bool {
        let schedule = &self.runs.schedule;
        schedule.seconds(batch) <= SHORT_RUN_SECONDS
            && !schedule.is_exclusive(batch)
            && self.false_alarms.load(Ordering::Relaxed) < MOST_FALSE_ALARMS
    }

    /// Finds out whether it is the mutant's doing that a hurried run was stopped.
    pub(super) fn explain_stop(
        &self,
        leader: &mut Leader<'_>,
        attempt: Attempt<'_>,
        report: &RunReport,
    ) -> Result<Finding, Interrupted> {
        if let Some(test) = self.runs.schedule.failing_test(report)
            && self.runs.control(leader.runner, attempt, report)? == Control::Passed
        {
            return Ok(Finding::Slowed { test, end: report.end });
        }
        self.false_alarms.fetch_add(1, Ordering::Relaxed);
        Ok(Finding::FalseAlarm)
    }

    /// Looks for a killer that is not slowed as `first` is.
    fn look_past(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        hurried: Setting,
        first: usize,
    ) -> Result<Option<Finding>, Interrupted> {
        let (mut slowed, started) = (BTreeSet::from([first]), Instant::now());
        while slowed.len() <= MOST_SLOWED && started.elapsed() < MOST_TIME {
            let Some(batch) = self.first_tests_beside(&slowed, mutation, hurried.position) else { break };
            let mut finding = self.try_batches(leader, mutation, hurried, &[batch])?;
            if let Some(rest) = self.rest_of_history(&finding, &slowed, mutation, hurried.position) {
                finding = self.try_batches(leader, mutation, hurried, &[rest])?;
            }
            match finding {
                Finding::Slowed { test, .. } if slowed.insert(test) => {}
                Finding::Certain(Judgement { killer: Some(_), .. }) => return Ok(Some(finding)),
                Finding::Suspect(Judgement { killer: Some(test), .. }) if self.is_apart(test, &slowed) => {
                    return Ok(Some(finding));
                }
                _ => break,
            }
        }
        Ok(None)
    }

    /// Whether `test` can meet nothing that the `slowed` tests are known to leave.
    fn is_apart(&self, test: usize, slowed: &BTreeSet<usize>) -> bool {
        let schedule = &self.runs.schedule;
        !schedule.with_readers(slowed.iter().copied()).contains(&test)
            && schedule.with_threads_at(test).all(|earlier| !slowed.contains(&earlier))
    }

    /// As many of the tests that `mutation` can affect as make a hurried run, but for the `slowed` and their readers.
    fn first_tests_beside(
        &self,
        slowed: &BTreeSet<usize>,
        mutation: &Mutation<'_>,
        position: usize,
    ) -> Option<Batch> {
        let schedule = &self.runs.schedule;
        let unwanted = schedule.with_readers(slowed.iter().copied());
        let mut tests = schedule.indexes(&schedule.from(position, &schedule.affected(mutation.reach)));
        tests.retain(|&test| !unwanted.contains(&test) && self.may_hurry(&Batch::Only(vec![test])));
        let first =
            |count: usize| schedule.from(position, &Batch::Only(schedule.complete(tests[..count].to_vec())));
        let count = Vec::from_iter(1..=tests.len()).partition_point(|&count| self.may_hurry(&first(count)));
        (count > 0).then(|| first(count))
    }

    /// The history that any suspect must fail after, without the `slowed` tests. `None` if it has had that.
    fn rest_of_history(
        &self,
        finding: &Finding,
        slowed: &BTreeSet<usize>,
        mutation: &Mutation<'_>,
        position: usize,
    ) -> Option<Batch> {
        let (schedule, Finding::Suspect(suspect)) = (&self.runs.schedule, finding) else { return None };
        let fuller = schedule.without(slowed, &fuller_history(schedule, mutation, position, suspect)?)?;
        let ran = schedule.indexes(&suspect.runs.last()?.0);
        schedule.indexes(&fuller).iter().any(|test| !ran.contains(test)).then_some(fuller)
    }
}

/// Whether `attempt` was stopped at a hurried run's limit. A runner that ends a run itself says why.
pub(super) fn is_stopped_early(attempt: Attempt<'_>, report: &RunReport) -> bool {
    attempt.setting.pace == Pace::Hurried
        && matches!(report.end, End::OutOfCpu | End::OutOfTime)
        && report.detail.is_empty()
}
