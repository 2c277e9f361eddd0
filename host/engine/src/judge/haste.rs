//! The quick way to kill a mutant that makes a test hang.
//!
//! To be sure of a hang takes the whole limit, which is seconds. Mostly another test fails at once. So a search stops a
//! test as soon as it is much slower than usual, and goes on without it. That is no kill: if no other test fails, the
//! search is made again with the usual limits.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use sm_sdk::{End, RunReport, Start};

use super::{Finding, Judge};
use crate::controls::Control;
use crate::leader::Leader;
use crate::mutation::Mutation;
use crate::runs::{Attempt, Pace, Setting};
use crate::{Batch, Interrupted};

/// Only a run this short is hurried, since it may have to be made again.
const SHORT_RUN_SECONDS: f64 = 0.5;
/// So many tests may be left out for one mutant, and for about so long.
const MOST_LEFT_OUT: usize = 4;
const MOST_TIME: Duration = Duration::from_millis(500);
/// After the real code has been too slow this often, no run is hurried.
const MOST_FALSE_ALARMS: usize = 3;

impl Judge<'_> {
    /// Makes `search` in a hurry, and again without one if a test is too slow and no other fails.
    pub(super) fn in_haste(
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
        let hasty = Setting { pace: Pace::Hasty, ..setting };
        let (test, end) = match search(leader, hasty)? {
            Finding::TooSlow(Some(slowed)) => slowed,
            Finding::TooSlow(None) => return search(leader, setting),
            finding => return Ok(finding),
        };
        let pace = if end == End::OutOfTime { Pace::After(test) } else { Pace::Usual };
        let quick = self.look_past(leader, mutation, hasty, test)?;
        quick.map_or_else(|| search(leader, Setting { pace, ..setting }), Ok)
    }

    /// The pace of a run of `batch`, in a search whose pace is `wanted`.
    pub(super) fn pace_for(&self, batch: &Batch, wanted: Pace) -> Pace {
        if wanted == Pace::Hasty && !self.may_hurry(batch) { Pace::Usual } else { wanted }
    }

    /// A test that shares something is not stopped early, since it may leave that half changed.
    fn may_hurry(&self, batch: &Batch) -> bool {
        let schedule = &self.runs.schedule;
        schedule.seconds(batch) <= SHORT_RUN_SECONDS
            && !schedule.is_exclusive(batch)
            && self.false_alarms.load(Ordering::Relaxed) < MOST_FALSE_ALARMS
    }

    /// The test that the mutant of `attempt` has slowed down, and how that ended. `None` if it is as slow with no mutant.
    pub(super) fn slowed_test(
        &self,
        leader: &mut Leader<'_>,
        attempt: Attempt<'_>,
        report: &RunReport,
    ) -> Result<Option<(usize, End)>, Interrupted> {
        let test = self.runs.schedule.failing_test(report);
        let is_real = test.is_some() && self.runs.control(leader.runner, attempt, report)? == Control::Passed;
        self.false_alarms.fetch_add(usize::from(!is_real), Ordering::Relaxed);
        Ok(test.filter(|_| is_real).map(|test| (test, report.end)))
    }

    /// Looks for a test that fails after the quick ones before it that the mutant can affect.
    fn look_past(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        hasty: Setting,
        first: usize,
    ) -> Result<Option<Finding>, Interrupted> {
        let (mut slowed, started) = (BTreeSet::from([first]), Instant::now());
        while slowed.len() <= MOST_LEFT_OUT && started.elapsed() < MOST_TIME {
            let tests = self.first_tests_without(&slowed, mutation, hasty.position);
            if tests.is_empty() {
                break;
            }
            let has_its_threads =
                |&test: &usize| self.runs.schedule.with_threads_at(test).all(|other| tests.contains(&other));
            match self.try_batches(leader, mutation, hasty, &[Batch::Only(tests.clone())])? {
                Finding::TooSlow(Some((test, _))) if slowed.insert(test) => {}
                Finding::Certain(kill) if kill.killer.is_some() => return Ok(Some(Finding::Certain(kill))),
                Finding::Suspect(kill) if kill.killer.as_ref().is_some_and(has_its_threads) => {
                    return Ok(Some(Finding::Suspect(kill)));
                }
                _ => break,
            }
        }
        Ok(None)
    }

    /// As many of the tests that `mutation` can affect as make a short run, but for the `slowed`.
    fn first_tests_without(
        &self,
        slowed: &BTreeSet<usize>,
        mutation: &Mutation<'_>,
        position: usize,
    ) -> Vec<usize> {
        let schedule = &self.runs.schedule;
        let mut tests = schedule.indexes(&schedule.from(position, &schedule.affected(mutation.reach)));
        tests.retain(|&test| !slowed.contains(&test) && self.may_hurry(&Batch::Only(vec![test])));
        let lengths = Vec::from_iter(1..=tests.len());
        tests.truncate(
            lengths.partition_point(|&length| self.may_hurry(&Batch::Only(tests[..length].into()))),
        );
        tests
    }
}

/// Whether `attempt` was stopped only because it was hurried.
pub(super) fn is_cut_short(attempt: Attempt<'_>, report: &RunReport) -> bool {
    attempt.setting.pace == Pace::Hasty && matches!(report.end, End::OutOfCpu | End::OutOfTime)
}
