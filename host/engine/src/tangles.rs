//! Finds the members that fail a test with warm runs, each of which has several members of one module.
//!
//! Most gaps' runs fail for code that is there twice over: each half of it survives, and both do not. These runs only
//! choose the groups, and judge nothing.

use std::collections::BTreeMap;

use sm_sdk::{End, Overlay, RunReport, Start};

use crate::mutation::Mutation;
use crate::runs::{Attempt, Runs};
use crate::written::WrittenRuns;
use crate::{Batch, Interrupted, Runner};

#[derive(Default)]
pub struct Found {
    /// The members that fail a test only together with others.
    pub tangled: Vec<usize>,
    /// One that fails by itself.
    pub lone: Option<(usize, RunReport)>,
}

/// Looks in `group`, which has failed `test`: within the functions that this runs, and then within their modules.
// sm: ignore[behavioral] it only chooses the quickest way to an outcome
pub fn find(
    written: &WrittenRuns<'_>,
    runner: &mut dyn Runner,
    group: &[usize],
    test: usize,
) -> Result<Found, Interrupted> {
    let (mutations, mut places) = (written.mutations, BTreeMap::<_, Vec<usize>>::new());
    for &index in group {
        let Mutation { module, outermost, .. } = mutations[index];
        places.entry((false, module, outermost)).or_default().push(index);
        places.entry((true, module, 0)).or_default().push(index);
    }
    let mut suspects = Vec::new();
    for members in places.into_values() {
        let is_run = members.iter().any(|&index| mutations[index].is_run_by(test));
        if is_run && members.len() > 1 && !suspects.contains(&members) {
            suspects.push(members);
        }
    }
    // Where a new session costs little, it is quicker to split the group in halves.
    let Runs { schedule, baseline, .. } = written.runs;
    let seconds = schedule.seconds(&Batch::Only(schedule.complete([test])));
    if suspects.len() as f64 * seconds > (group.len() as f64).log2() * (baseline.startup_seconds + seconds) {
        return Ok(Found::default());
    }
    for members in suspects {
        let found = untangle(written, runner, members, test)?;
        if found.lone.is_some() || !found.tangled.is_empty() {
            return Ok(found);
        }
    }
    Ok(Found::default())
}

/// Takes out `members`, of one module, until the rest pass `first`, and each later test that runs several of them.
// sm: ignore[behavioral] it only chooses the quickest way to an outcome
fn untangle(
    WrittenRuns { runs, mutations, .. }: &WrittenRuns<'_>,
    runner: &mut dyn Runner,
    mut members: Vec<usize>,
    first: usize,
) -> Result<Found, Interrupted> {
    let mut failure = |members: &[usize], tests: &[usize]| {
        let edits = members.iter().flat_map(|&index| mutations[index].overlay.edits.clone()).collect();
        let together = Overlay { edits, ..mutations[members[0]].overlay.clone() };
        let reloads = runs.baseline.offers_leader && members.iter().any(|&one| mutations[one].reach.at_load);
        let batch = Batch::Only(runs.schedule.complete(tests.iter().copied()));
        let attempt = Attempt::new(Some(&together), batch, if reloads { Start::Reload } else { Start::Warm });
        let report = runs.make_until_believed(runner, &attempt, |_| true)?;
        Ok(runs.schedule.failing_test(&report).filter(|_| report.end == End::Failed).zip(Some(report)))
    };
    let (mut found, mut tests) = (Found::default(), vec![first]);
    while !tests.is_empty()
        && let Some((test, _)) = failure(&members, &tests)?
    {
        let passing = first_to_fail(&members, |some| Ok(failure(some, &[test])?.is_some()))?;
        let culprit = members.remove(passing);
        found.lone = failure(&[culprit], &[test])?.map(|(_, report)| (culprit, report));
        if found.lone.is_some() || members.is_empty() {
            break;
        }
        found.tangled.push(culprit);
        let runs_several =
            |&test: &usize| members.iter().filter(|&&index| mutations[index].is_run_by(test)).count() > 1;
        tests = (test..runs.baseline.tests.len()).filter(runs_several).collect();
    }
    Ok(found)
}

/// How many of `members`, which fail together, pass before the next one makes them fail.
pub fn first_to_fail(
    members: &[usize],
    mut do_fail: impl FnMut(&[usize]) -> Result<bool, Interrupted>,
) -> Result<usize, Interrupted> {
    let (mut passing, mut failing) = (0, members.len());
    while failing - passing > 1 {
        let middle = passing.midpoint(failing);
        *(if do_fail(&members[..middle])? { &mut failing } else { &mut passing }) = middle;
    }
    Ok(passing)
}
