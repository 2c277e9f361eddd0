//! The gaps' run: survivors are written into the sandbox's files, all at once, and meet the whole suite in a new session.
//!
//! That finds what coverage has missed, and each test that only notices what another has left.

use std::collections::BTreeSet;
use std::sync::Mutex;

use sm_model::{Module, Outcome};
use sm_sdk::{Edit, End, Overlay, Run, RunReport, Start};

use crate::leader::Leader;
use crate::locks::Isolation;
use crate::mutation::{Mutation, apart};
use crate::runs::{Attempt, Runs};
use crate::search::{RUN_SECONDS, Search};
use crate::step::Step;
use crate::threads::lock;
use crate::{Batch, Interrupted, Runner};

/// A mutant that runs at load and has had no true search is often killed here, and would have a large group split.
const MOST_UNSEARCHED: usize = 8;
/// Many mutants together may be slow, and a lone one is held to its limits anyway.
const SLOWNESS: f64 = 2.0;

pub struct GapsRun<'a> {
    pub runs: &'a Runs<'a>,
    pub search: &'a Search<'a>,
    pub modules: &'a [Module],
    pub mutations: &'a [Mutation<'a>],
    /// The tests that fail after any edit, as a check of formatting does. They prove nothing.
    pub left_out: Mutex<BTreeSet<usize>>,
    /// The modules in which a harmless edit has passed the rest.
    pub controlled: Mutex<BTreeSet<usize>>,
}

impl GapsRun<'_> {
    /// Sorts the mutations at `indexes`, each with whether it was searched, into groups. They go by id, so that a map is
    /// the same each time.
    pub fn plan(&self, members: Vec<(usize, bool)>) -> Vec<Vec<usize>> {
        let is_likely_kill =
            |&(index, was_searched): &(usize, bool)| !was_searched && self.mutations[index].reach.at_load;
        let (likely, others): (Vec<_>, Vec<_>) = members.into_iter().partition(is_likely_kill);
        let clash = |&one: &usize, &other: &usize| {
            let (one, other) = (&self.mutations[one], &self.mutations[other]);
            // A forced condition would keep the code under it from running.
            one.overlaps(other)
                || (one.module, one.node) == (other.module, other.node) && one.is_forcing != other.is_forcing
        };
        let group = |members: Vec<(usize, bool)>, most| {
            apart(members.into_iter().map(|(index, _)| index).collect(), most, clash)
        };
        [group(others, usize::MAX), group(likely, MOST_UNSEARCHED)].concat()
    }

    /// Runs one group, and tells `settle` of each member that this decides. Gives the groups that are still to be run.
    pub fn make(
        &self,
        runner: &mut dyn Runner,
        mut group: Vec<usize>,
        settle: &dyn Fn(usize, Step),
    ) -> Result<Vec<Vec<usize>>, Interrupted> {
        let members = group.clone();
        let settle_all = |step: Step| {
            members.iter().for_each(|&index| settle(index, step.clone()));
            Ok(Vec::new())
        };
        let (left_out, overlays) = (
            lock(&self.left_out).clone(),
            Vec::from_iter(group.iter().map(|&index| self.mutations[index].overlay.clone())),
        );
        let report = self.run(runner, overlays)?;
        if report.end == End::Passed && report.ran > 0 {
            return settle_all(Step::Done(Outcome::Survived, None));
        }
        if let Some(test) = self.runs.schedule.failing_test(&report) {
            let count = group.len();
            for (index, step) in self.find_killed(runner, &group, test)? {
                group.retain(|&other| other != index);
                settle(index, step);
            }
            if group.len() < count {
                return Ok(Vec::from_iter((!group.is_empty()).then_some(group)));
            }
        }
        let control = self.failed_control(runner, &group)?;
        if self
            .runs
            .schedule
            .failing_test(&report)
            .is_some_and(|test| lock(&self.left_out).contains(&test) && !left_out.contains(&test))
        {
            return Ok(vec![group]);
        }
        match (control, &group[..]) {
            (Some(control), _) if self.runs.both_fail_at_the_end(&report, &control) => {
                settle_all(Step::Done(Outcome::Survived, None))
            }
            // A mutant that coverage has not seen run stays unexercised.
            (Some(control), _) if control.end != End::NotSelected => {
                let cause = self.runs.describe(&control);
                for index in group {
                    let reason =
                        format!("the whole suite fails in a fresh process without its mutant too: {cause}");
                    settle(
                        index,
                        if self.mutations[index].is_exercised {
                            Step::unknown(reason)
                        } else {
                            Step::Done(Outcome::Survived, None)
                        },
                    );
                }
                Ok(Vec::new())
            }
            (_, &[lone]) => settle_all(self.judge_lone(runner, &self.mutations[lone], &report)?),
            _ => {
                let second = group.split_off(group.len() / 2);
                Ok(vec![group, second])
            }
        }
    }

    /// Tries `test` on each member by itself, after the first test that runs that, if this is quicker than to split the
    /// group. Gives those that an unbroken run has then settled.
    fn find_killed(
        &self,
        runner: &mut dyn Runner,
        group: &[usize],
        test: usize,
    ) -> Result<Vec<(usize, Step)>, Interrupted> {
        let (Runs { schedule, baseline, .. }, mut settled) = (self.runs, Vec::new());
        let attempt = |index: usize| {
            let mutation = &self.mutations[index];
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
        let splitting = 2.0
            * (group.len() as f64 + 1.0).log2()
            * (baseline.startup_seconds + schedule.seconds(&Batch::ALL));
        let is_quick = baseline.offers_leader
            && group.iter().map(|&index| seconds(attempt(index))).sum::<f64>() < splitting;
        for &index in group.iter().filter(|_| is_quick) {
            if self.runs.make_until_believed(runner, &attempt(index), |_| true)?.end != End::Passed
                && let step @ Step::Done(..) =
                    self.search.try_unbroken(&mut Leader::new(runner), &self.mutations[index])?
            {
                settled.push((index, step));
            }
        }
        Ok(settled)
    }

    /// An ordinary run decides. A test that fails only for the edited file may run that out of sight, or only check its types.
    fn judge_lone(
        &self,
        runner: &mut dyn Runner,
        mutation: &Mutation<'_>,
        written: &RunReport,
    ) -> Result<Step, Interrupted> {
        if written.end == End::NotSelected && !mutation.is_exercised {
            return Ok(Step::Done(Outcome::Survived, None));
        }
        let (step, schedule) = (self.search.try_fresh(runner, mutation)?, &self.runs.schedule);
        let has_noticed =
            |report: &RunReport| schedule.failing_test(report).filter(|_| report.end == End::Failed);
        let Some(test) = has_noticed(written).filter(|_| step == Step::Done(Outcome::Survived, None)) else {
            return Ok(step);
        };
        if has_noticed(&self.run(runner, vec![mutation.overlay.clone()])?) != Some(test) {
            return Ok(step);
        }
        Ok(Step::unknown(format!(
            "{} fails only if the mutant is written into its file, and may only read that",
            schedule.test(test).name
        )))
    }

    /// Adds blank lines to the modules of `group`, and leaves out each test that fails for that. Gives any other failure.
    fn failed_control(
        &self,
        runner: &mut dyn Runner,
        group: &[usize],
    ) -> Result<Option<RunReport>, Interrupted> {
        let modules = BTreeSet::from_iter(group.iter().map(|&index| self.mutations[index].module));
        let harmless = |&module: &usize| {
            let (module, prefix) = (&self.modules[module], self.runs.options.prefix);
            Overlay {
                path: module.path_in(prefix).into(),
                edits: vec![Edit::insert(module.text.len(), "\n\n\n")],
                ..Default::default()
            }
        };
        while !modules.is_subset(&lock(&self.controlled)) {
            let left_out = lock(&self.left_out).clone();
            let report = self.run(runner, modules.iter().map(harmless).collect())?;
            match self.runs.schedule.failing_test(&report) {
                _ if report.end == End::Passed && report.ran > 0 => lock(&self.controlled).extend(&modules),
                Some(test) if report.end == End::Failed && !left_out.contains(&test) => {
                    let name = &self.runs.schedule.test(test).name;
                    self.runs
                        .events
                        .slowed(&format!("{name} fails after any edit to the code, so it proves nothing"));
                    lock(&self.left_out).insert(test);
                }
                _ => return Ok(Some(report)),
            }
        }
        Ok(None)
    }

    fn run(&self, runner: &mut dyn Runner, written: Vec<Overlay>) -> Result<RunReport, Interrupted> {
        let (runs, attempt) =
            (self.runs, Attempt { slowness: SLOWNESS, ..Attempt::new(None, Batch::ALL, Start::Fresh) });
        // A flaky test still runs for what it leaves, where the adapter can forgive its failure.
        let flaky = runs.flakiness.tests().into_iter().filter(|_| !runs.baseline.offers_leader);
        let skip = runs.schedule.ids(&Vec::from_iter(lock(&self.left_out).iter().copied().chain(flaky)));
        let mut isolation = runs.isolation_for(&attempt);
        loop {
            let run = Run { skip: Vec::new(), ..runs.request(&attempt, isolation, 1.0) };
            let shown = Run { carried: written.clone(), ..run.clone() };
            let (report, met_another) =
                runs.in_turn(&shown, isolation, || runner.run_written(&written, &skip, run))?;
            if isolation > Isolation::None
                || !(report.end == End::Refused || met_another && report.end != End::Passed)
            {
                return Ok(report);
            }
            isolation = Isolation::Resources;
        }
    }
}
