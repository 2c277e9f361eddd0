//! Finds the members that have failed a gaps' run, by shorter runs than the whole suite. Only `rule` judges them.

use sm_model::Outcome;
use sm_sdk::{End, RunReport, Start};

use crate::leader::Leader;
use crate::runs::{Attempt, Runs};
use crate::search::{RUN_SECONDS, Search};
use crate::step::Step;
use crate::tangles::{self, Found, first_to_fail};
use crate::written::WrittenRuns;
use crate::{Batch, Interrupted, Runner};

/// A test is first run without the rest of its group if that is this many times as quick.
const LEAST_GAIN: f64 = 4.0;

pub struct Culprits<'a, 'b> {
    pub written: &'b WrittenRuns<'a>,
    pub search: &'b Search<'a>,
    /// It is told of each member that is decided.
    pub settle: &'b dyn Fn(usize, Step),
}

impl Culprits<'_, '_> {
    /// Takes those that have caused `failure` out of `group`, and gives the groups that are still to be run. `None` if no
    /// short run shows who they are.
    pub fn take_out(
        &self,
        runner: &mut dyn Runner,
        group: &[usize],
        failure: &RunReport,
    ) -> Result<Option<Vec<Vec<usize>>>, Interrupted> {
        let schedule = &self.written.runs.schedule;
        let (test, mut rest, mut apart) = (schedule.failing_test(failure), group.to_vec(), Vec::new());
        if let Some(test) = test.filter(|_| !self.written.runs.options.isolate) {
            let Found { tangled, lone } = tangles::find(self.written, runner, group, test)?;
            rest.retain(|index| !tangled.contains(index));
            apart = tangled;
            if let Some((index, report)) = lone
                && let Some(step) = self.kill(runner, index, &report)?
            {
                (self.settle)(index, step);
                rest.retain(|&other| other != index);
            }
        }
        if let Some(test) = test.filter(|_| rest.len() == group.len()) {
            rest = self.try_each(runner, rest, test)?;
        }
        let (alone, whole) = (vec![test.unwrap_or(0)], schedule.complete([test.unwrap_or(0)]));
        let [alone, whole] = [alone, whole].map(Batch::Only);
        // Most tests fail just as well without the rest of their group.
        let seconds = |tests| self.written.runs.baseline.startup_seconds + schedule.seconds(tests);
        let is_worth_a_try = test.is_some() && seconds(&whole) > LEAST_GAIN * seconds(&alone);
        for tests in is_worth_a_try.then_some(&alone).into_iter().chain([&whole]) {
            if rest.len() == group.len() && has_failed_early(failure) {
                apart = self.bisect(runner, &mut rest, tests)?;
            }
        }
        let has_moved = rest.len() < group.len();
        Ok(has_moved.then(|| [rest, apart].into_iter().filter(|group| !group.is_empty()).collect()))
    }

    /// Tries `test` on each member by itself, after the first test that runs that, if this is quicker than to split the
    /// group. Gives those that are not settled.
    // sm: ignore[behavioral] it only chooses the quickest way to an outcome
    fn try_each(
        &self,
        runner: &mut dyn Runner,
        group: Vec<usize>,
        test: usize,
    ) -> Result<Vec<usize>, Interrupted> {
        let runs @ Runs { schedule, baseline, .. } = self.written.runs;
        let attempt = |index: usize| {
            let mutation = &self.written.mutations[index];
            let first = mutation.first_test().filter(|&first| first < test);
            let start = if mutation.reach.at_load { Start::Reload } else { Start::Warm };
            Attempt::new(
                Some(&mutation.overlay),
                Batch::Only(first.into_iter().chain([test]).collect()),
                start,
            )
        };
        let seconds = |Attempt { batch, start, .. }| {
            schedule.seconds(&batch)
                + if start == Start::Warm { RUN_SECONDS } else { baseline.startup_seconds }
        };
        let splitting =
            (group.len() as f64 + 1.0).log2() * (baseline.startup_seconds + schedule.seconds(&Batch::ALL));
        if !baseline.offers_leader
            || group.iter().map(|&index| seconds(attempt(index))).sum::<f64>() > splitting
        {
            return Ok(group);
        }
        let mut rest = Vec::new();
        for index in group {
            let report = runs.make_until_believed(runner, &attempt(index), |_| true)?;
            match if report.end == End::Passed { None } else { self.kill(runner, index, &report)? } {
                Some(step) => (self.settle)(index, step),
                None => rest.push(index),
            }
        }
        Ok(rest)
    }

    /// Takes members out of `group` until it passes `tests`. One that fails them alone is judged. Gives those that fail
    /// them only together with others.
    fn bisect(
        &self,
        runner: &mut dyn Runner,
        group: &mut Vec<usize>,
        tests: &Batch,
    ) -> Result<Vec<usize>, Interrupted> {
        let failure = |runner: &mut dyn Runner, members: &[usize]| {
            self.written.run(runner, members, tests).map(|report| Some(report).filter(has_failed_early))
        };
        let mut apart = Vec::new();
        while !group.is_empty()
            && let Some(mut report) = failure(runner, group)?
        {
            let passing = first_to_fail(group, |some| {
                Ok(failure(runner, some)?.map(|shorter| report = shorter).is_some())
            })?;
            if passing == 0 && has_failed_early(&self.written.control(runner, &group[..1], tests)?) {
                break;
            }
            let culprit = group.remove(passing);
            let Some(alone) = (if passing == 0 { Some(report) } else { failure(runner, &[culprit])? }) else {
                apart.push(culprit);
                continue;
            };
            let kill = self.kill(runner, culprit, &alone)?;
            (self.settle)(culprit, kill.map_or_else(|| self.judge_lone(runner, culprit, &alone), Ok)?);
        }
        Ok(apart)
    }

    /// The outcome of a warm and unbroken run, for a member that has had this `failure` by itself.
    fn kill(
        &self,
        runner: &mut dyn Runner,
        index: usize,
        failure: &RunReport,
    ) -> Result<Option<Step>, Interrupted> {
        let runs = self.written.runs;
        if runs.options.isolate {
            return Ok(None);
        }
        let killer = runs.schedule.failing_test(failure).inspect(|&test| runs.flakiness.note_repeat(test));
        let step = killer.map_or(Step::Unbroken, Step::Confirm);
        let step = self.search.take(&mut Leader::new(runner), &self.written.mutations[index], step)?;
        Ok(Some(step).filter(|step| matches!(step, Step::Done(..))))
    }

    /// A run by hand decides. A test that fails only for the edited file may run that out of sight, or only check its types.
    pub fn judge_lone(
        &self,
        runner: &mut dyn Runner,
        index: usize,
        failure: &RunReport,
    ) -> Result<Step, Interrupted> {
        let (mutation, schedule) = (&self.written.mutations[index], &self.written.runs.schedule);
        if failure.end == End::NotSelected && !mutation.is_exercised {
            return Ok(Step::Done(Outcome::Survived, None));
        }
        let step = self.search.try_fresh(runner, mutation)?;
        let has_noticed =
            |report: &RunReport| schedule.failing_test(report).filter(|_| report.end == End::Failed);
        let Some(test) = has_noticed(failure).filter(|_| step == Step::Done(Outcome::Survived, None)) else {
            return Ok(step);
        };
        if has_noticed(&self.written.run(runner, &[index], &Batch::ALL)?) != Some(test) {
            return Ok(step);
        }
        Ok(Step::unknown(format!(
            "{} fails only if the mutant is written into its file, and may only read that",
            schedule.test(test).name
        )))
    }
}

/// Whether a run has failed as it loaded or in a test. What comes after the last test may fail for want of the others.
fn has_failed_early(report: &RunReport) -> bool {
    !matches!(report.end, End::Passed | End::NotSelected | End::Fault)
        && (report.test.is_some() || report.ran == 0)
}
