//! Decides whether a timing test notices that a function is slow.

use sm_model::Outcome;
use sm_sdk::{End, Start};

use crate::controls::Control;
use crate::judge::Judgement;
use crate::mutation::Mutation;
use crate::runs::{Attempt, Code, Runs, Setting};
use crate::{Batch, Interrupted, Runner};

/// Only the failure of a timing test kills a delay. A limit of sm's own does not, and nor does any other test.
pub fn judge(
    runs: &Runs<'_>,
    runner: &mut dyn Runner,
    mutation: &Mutation<'_>,
) -> Result<Judgement, Interrupted> {
    let start = match (runs.options.isolate, mutation.reach.at_load) {
        (true, _) => Start::Fresh,
        (_, true) => Start::Reload,
        _ => Start::Warm,
    };
    let mut judgement = Judgement { outcome: Outcome::Survived, killer: None, runs: Vec::new() };
    for &test in mutation.timing_tests.iter().filter(|&&test| !runs.flakiness.has(test)) {
        let is_grouped = runs.schedule.test(test).group.is_some();
        let batch = Batch::Only(if is_grouped { vec![test] } else { runs.schedule.complete([test]) });
        let setting = Setting { start, is_timed: true, ..Setting::default() };
        let attempt = Attempt { code: Code::Mutant(&mutation.overlay), setting, batch: &batch };
        let report = runs.run_until_believed(runner, attempt)?;
        let has_failed =
            report.end == End::Failed && report.loaded && runs.schedule.failing_test(&report) == Some(test);
        let attempt = Attempt { setting: Setting { start: report.start, ..setting }, ..attempt };
        if has_failed && runs.control(runner, attempt, &report)? == Control::Passed {
            let name = Some(runs.schedule.test(test).name.clone());
            let outcome = Outcome::Killed { test: name, end: report.end, detail: report.detail.clone() };
            return Ok(Judgement { outcome, killer: Some(test), runs: vec![(batch, report)] });
        }
        if report.end == End::Fault {
            judgement.outcome = Outcome::Unknown { reason: format!("the worker failed: {}", report.detail) };
        }
        judgement.runs.push((batch, report));
    }
    Ok(judgement)
}
