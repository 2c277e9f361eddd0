//! The search in a suite that holds a thread or a connection, and so cannot be copied.
//!
//! A leader stays as the **resident**: it builds the wide fixtures once, and runs the tests of one mutant after another.
//! What earlier mutants have left there may mislead, so a failure only names a killer for `passes` to confirm.

use sm_sdk::{End, Lead, Start};

use crate::leader::Leader;
use crate::mutation::Mutation;
use crate::runs::{Attempt, Runs};
use crate::step::Step;
use crate::{Batch, Interrupted};

/// Where a resident is taken to stand: after the last test, where no other work is.
pub fn position(runs: &Runs<'_>) -> usize {
    runs.baseline.tests.len()
}

/// Puts a resident in the place of `leader`. Gives the cause if that has failed.
pub fn start(runs: &Runs<'_>, leader: &mut Leader<'_>) -> Result<Option<String>, Interrupted> {
    leader.dismiss(runs)?;
    let (report, _) = leader.advance(runs, 0, Start::Warm, Vec::new())?;
    if report.end != End::Passed {
        return Ok(Some(runs.describe(&report)));
    }
    leader.position = position(runs);
    Ok(None)
}

/// Runs `tests` with the mutant, and then the one that has failed on the real code. If that fails too, the resident ends.
pub fn search(
    runs: &Runs<'_>,
    resident: &mut Leader<'_>,
    mutation: &Mutation<'_>,
    tests: Vec<usize>,
) -> Result<Step, Interrupted> {
    let mut run = |mutant, tests| {
        let attempt = Attempt::new(mutant, Batch::Only(tests), Start::Warm).at(position(runs));
        runs.make_until_believed(resident.runner, &Attempt { lead: Lead::Stay, ..attempt }, |_| true)
    };
    let report = run(Some(&mutation.overlay), tests)?;
    match (report.end, runs.schedule.failing_test(&report)) {
        // A wide fixture that runs the mutant may have been built without it.
        (End::Passed, _) => Ok(Step::Gaps { was_searched: mutation.reach.users.is_empty() }),
        (End::NotSelected, _) => Ok(Step::Unbroken),
        (End::Failed, Some(killer)) if run(None, vec![killer])?.end == End::Passed => {
            runs.flakiness.note_repeat(killer);
            Ok(Step::Confirm(killer))
        }
        _ => resident.dismiss(runs).map(|()| Step::Unbroken),
    }
}
