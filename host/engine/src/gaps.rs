//! The gaps' run: survivors are written into the sandbox's files, all at once, and meet the whole suite in a new session.
//!
//! That finds what coverage has missed, and each test that only notices what another has left.

use sm_model::Outcome;
use sm_sdk::End;

use crate::culprits::Culprits;
use crate::mutation::{Mutation, apart};
use crate::step::Step;
use crate::{Batch, Interrupted, Runner};

/// A mutant that runs at load and has had no true search is often killed here, and would have a large group split.
/// Nor may it meet the other survivors: a forced condition would hide the constant that it compares.
const MOST_UNSEARCHED: usize = 8;

/// Sorts the `members`, each an index with whether it was searched, into groups. They go by id, so that a map is the same
/// each time.
pub fn plan(mutations: &[Mutation<'_>], members: Vec<(usize, bool)>) -> Vec<Vec<usize>> {
    let is_likely_kill =
        |&(index, was_searched): &(usize, bool)| !was_searched && mutations[index].reach.at_load;
    let (likely, others): (Vec<_>, Vec<_>) = members.into_iter().partition(is_likely_kill);
    let hides = |one: &Mutation<'_>, other: &Mutation<'_>| {
        (one.module, one.node) == (other.module, other.node) && one.diverts() && !other.is_forcing
    };
    let clash = |&one: &usize, &other: &usize| {
        let (one, other) = (&mutations[one], &mutations[other]);
        one.overlaps(other) || hides(one, other) || hides(other, one)
    };
    let group = |members: Vec<(usize, bool)>, most| {
        apart(members.into_iter().map(|(index, _)| index).collect(), most, clash)
    };
    [group(others, usize::MAX), group(likely, MOST_UNSEARCHED)].concat()
}

/// Runs one group, and settles each member that this decides. Gives the groups that are still to be run.
pub fn make(
    culprits @ Culprits { written, settle, .. }: &Culprits<'_, '_>,
    runner: &mut dyn Runner,
    group: &[usize],
) -> Result<Vec<Vec<usize>>, Interrupted> {
    let (runs, survived) = (written.runs, Step::Done(Outcome::Survived, None));
    let settle_each =
        |step_of: &dyn Fn(usize) -> Step| group.iter().for_each(|&index| settle(index, step_of(index)));
    let left_out = written.left_out();
    let report = written.run(runner, group, &Batch::ALL)?;
    if report.end == End::Passed && report.ran > 0 {
        settle_each(&|_| survived.clone());
        return Ok(Vec::new());
    }
    if let Some(groups) = culprits.take_out(runner, group, &report)? {
        return Ok(groups);
    }
    let control = written.failed_control(runner, group)?;
    if runs
        .schedule
        .failing_test(&report)
        .is_some_and(|test| (&written.left_out() - &left_out).contains(&test))
    {
        return Ok(vec![group.to_vec()]);
    }
    match (control, group) {
        (Some(control), _) if runs.both_fail_at_the_end(&report, &control) => {
            settle_each(&|_| survived.clone())
        }
        (Some(control), _) if control.end != End::NotSelected => {
            let cause = runs.describe(&control);
            let unknown = Step::unknown(format!(
                "the whole suite fails in a fresh process without its mutant too: {cause}"
            ));
            // A mutant that coverage has not seen run stays unexercised.
            settle_each(&|index| {
                if written.mutations[index].is_exercised { &unknown } else { &survived }.clone()
            })
        }
        (_, &[lone]) => settle(lone, culprits.judge_lone(runner, lone, &report)?),
        _ => return Ok(group.chunks(group.len().div_ceil(2)).map(Vec::from).collect()),
    }
    Ok(Vec::new())
}
