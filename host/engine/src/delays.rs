//! Decides whether a timing test notices that a function is slow.

use sm_model::Outcome;
use sm_sdk::{End, Start};

use crate::mutation::Mutation;
use crate::rule::Rule;
use crate::runs::{Attempt, gist};
use crate::step::Step;
use crate::{Batch, Interrupted, Runner};

/// Only the failure of a timing test kills a delay. A limit of sm's own does not, and nor does any other test.
pub fn judge(rule: &Rule<'_>, runner: &mut dyn Runner, mutation: &Mutation<'_>) -> Result<Step, Interrupted> {
    let runs = rule.runs;
    let start = match (runs.options.isolate, mutation.reach.at_load) {
        (true, _) => Start::Fresh,
        (_, true) => Start::Reload,
        _ => Start::Warm,
    };
    let mut step = Step::Done(Outcome::Survived, None);
    for &test in mutation.timing_tests.iter().filter(|&&test| !runs.flakiness.has(test)) {
        let plain = Attempt::new(Some(&mutation.overlay), Batch::Only(vec![test]), start);
        let attempt = Attempt { is_timed: true, splits_groups: true, ..plain };
        let report = runs.make(runner, &attempt)?;
        let has_failed =
            report.end == End::Failed && report.loaded && runs.schedule.failing_test(&report) == Some(test);
        if has_failed
            && runs.make(runner, &Attempt { mutant: None, ..attempt.as_made(&report) })?.end == End::Passed
        {
            let name = Some(runs.schedule.test(test).name.clone());
            return Ok(Step::Done(
                Outcome::Killed { test: name, end: report.end, detail: gist(&report) },
                Some(test),
            ));
        }
        if report.end == End::Fault {
            step = Step::unknown(format!("the worker failed: {}", report.detail));
        }
    }
    Ok(step)
}
