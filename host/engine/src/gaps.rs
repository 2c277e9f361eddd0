//! The gaps' run: survivors are written into the sandbox's files, all at once, and meet the whole suite in a new session.
//!
//! That finds what coverage has missed, and each test that only notices what another has left.

use std::collections::HashMap;
use std::sync::Mutex;

use sm_model::Outcome;
use sm_sdk::End;

use crate::culprits::Culprits;
use crate::mutation::{Mutation, apart};
use crate::step::Step;
use crate::threads::lock;
use crate::{Batch, Interrupted, Runner};

/// A mutant that runs at load and has had no true search is often killed here, and would have a large group split.
/// Nor may it meet the other survivors: a forced condition would hide the constant that it compares.
const MOST_UNSEARCHED: usize = 8;

/// An unsearched mutant that runs at load has not met its killer by itself, and another may hide it: a class that has lost
/// its guard ignores its list of roles. So it survives only if it passes alone, or in two groups that share no other member.
#[derive(Default)]
pub struct Passed(
    /// For each such mutation, the first member of the group in which it has passed, once it has.
    Mutex<HashMap<usize, Option<usize>>>,
);

impl Passed {
    /// Notes that `group` has passed, and gives the members that have now survived.
    fn note(&self, group: &[usize]) -> Vec<usize> {
        let mut passed = lock(&self.0);
        let has_survived = |index: &usize| {
            group.len() == 1 || passed.get_mut(index).is_none_or(|first| first.replace(group[0]).is_some())
        };
        group.iter().copied().filter(has_survived).collect()
    }
}

/// Sorts the `members`, each an index with whether it was searched, into groups. They go by id, so that a map is the same
/// each time.
pub fn plan(mutations: &[Mutation<'_>], members: Vec<(usize, bool)>, passed: &Passed) -> Vec<Vec<usize>> {
    let (mut passed, [mut others, mut likely, mut again]) = (lock(&passed.0), <[Vec<_>; 3]>::default());
    for (index, was_searched) in members {
        match index {
            _ if matches!(passed.get(&index), Some(Some(_))) => again.push(index),
            _ if !was_searched && mutations[index].reach.at_load => likely.push(index),
            _ => others.push(index),
        }
    }
    passed.extend(likely.iter().map(|&index| (index, None)));
    let hides = |one: &Mutation<'_>, other: &Mutation<'_>| {
        (one.module, one.node) == (other.module, other.node) && one.diverts() && !other.is_forcing
    };
    let clash = |one: &usize, other: &usize| {
        let have_met = matches!((passed.get(one), passed.get(other)), (Some(Some(one)), Some(Some(other))) if one == other);
        let (one, other) = (&mutations[*one], &mutations[*other]);
        have_met || one.overlaps(other) || hides(one, other) || hides(other, one)
    };
    // There will be as many second groups as a first one has members, so a square takes the fewest runs.
    let most = likely.len().isqrt().min(MOST_UNSEARCHED);
    [apart(others, usize::MAX, clash), apart(likely, most, clash), apart(again, usize::MAX, clash)].concat()
}

/// Runs one group, and settles each member that this decides. Gives the groups that are still to be run.
pub fn make(
    culprits @ Culprits { written, settle, .. }: &Culprits<'_, '_>,
    passed: &Passed,
    runner: &mut dyn Runner,
    group: &[usize],
) -> Result<Vec<Vec<usize>>, Interrupted> {
    let (runs, survived) = (written.runs, Step::Done(Outcome::Survived, None));
    let settle_each =
        |step_of: &dyn Fn(usize) -> Step| group.iter().for_each(|&index| settle(index, step_of(index)));
    let pass = || passed.note(group).into_iter().for_each(|index| settle(index, survived.clone()));
    let left_out = written.left_out();
    let report = written.run(runner, group, &Batch::ALL)?;
    if report.end == End::Passed && report.ran > 0 {
        pass();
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
        (Some(control), _) if runs.both_fail_at_the_end(&report, &control) => pass(),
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
