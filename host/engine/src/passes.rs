//! Confirms many kills in one pass through the suite.
//!
//! The leader carries each member from the first test that runs it. That is safe, since each has passed the tests before
//! its killer. At the killer, a copy of the leader with that member alone must fail, and one with none must pass.
//! What the other members have left must not be the cause, so each has first failed after a leader that carried nothing.

use std::collections::BTreeSet;

use sm_sdk::{End, Held, Lead, Start};

use crate::leader::Leader;
use crate::mutation::Mutation;
use crate::rule::{Finding, Rule};
use crate::runs::Attempt;
use crate::step::Step;
use crate::{Batch, Interrupted, Schedule};

/// A mutation whose kill is to be confirmed.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub index: usize,
    mutation: &'a Mutation<'a>,
    killer: usize,
    /// The positions between which it is carried. The copy is made at the second.
    from: usize,
    stop: usize,
}

impl<'a> Member<'a> {
    /// `None` if there is nothing to carry it through.
    pub fn new(
        schedule: &Schedule<'_>,
        index: usize,
        mutation: &'a Mutation<'a>,
        killer: usize,
    ) -> Option<Self> {
        let from = mutation.first_test().filter(|_| !mutation.reach.at_load).unwrap_or(0);
        // A copy would lack the threads that earlier tests have left, and those may hide the mutant.
        let free =
            (0..killer).rev().find(|&position| schedule.held_at(position) == Held::Nothing).unwrap_or(0);
        let has_threads = schedule.held_at(killer) != Held::Nothing
            && (free..killer).any(|test| schedule.test(test).leaves_thread);
        let stop = if has_threads { free } else { killer };
        (from < stop).then_some(Self { index, mutation, killer, from, stop })
    }

    /// Its run in a copy of a leader that stands at its stop.
    fn attempt(&self, schedule: &Schedule<'_>) -> Attempt<'a> {
        let batch = Batch::Only((self.stop..=self.killer).collect());
        let lead = if schedule.held_at(self.stop) == Held::Nothing { Lead::Fork } else { Lead::Borrow };
        Attempt {
            lead,
            is_carried: true,
            ..Attempt::new(Some(&self.mutation.overlay), batch, Start::Warm).at(self.stop)
        }
    }

    fn clashes_with(&self, other: &Self) -> bool {
        let (one, two) = (self.mutation, other.mutation);
        let are_nested = one.module == two.module && one.outermost == two.outermost && one.node != two.node;
        one.reach.at_load != two.reach.at_load
            || self.from < other.stop && other.from < self.stop && (are_nested || one.overlaps(two))
    }
}

/// Sorts `members` into as few passes as it readily can. The longest come first.
pub fn plan(mut members: Vec<Member<'_>>) -> Vec<Vec<Member<'_>>> {
    members.sort_by_key(|member| (std::cmp::Reverse(member.stop), member.index));
    crate::mutation::apart(members, usize::MAX, Member::clashes_with)
}

/// Takes a leader through the suite on the real code. A member whose killer passes there gets a run of its own.
pub fn screen(
    rule: &Rule<'_>,
    leader: &mut Leader<'_>,
    mut members: Vec<Member<'_>>,
    settle: &dyn Fn(usize, Step),
) -> Result<(), Interrupted> {
    let (runs, mut is_lost) = (rule.runs, false);
    members.sort_by_key(|member| member.stop);
    for member in members {
        if !is_lost && leader.position < member.stop {
            is_lost = leader.advance(runs, member.stop, Start::Warm, Vec::new())?.0.end != End::Passed;
        }
        let is_killers = |report| runs.schedule.failing_test(&report) == Some(member.killer);
        if is_lost
            || !is_killers(runs.make_until_believed(
                leader.runner,
                &member.attempt(&runs.schedule),
                |_| true,
            )?)
        {
            settle(member.index, Step::Unbroken);
        }
    }
    leader.dismiss(runs)
}

/// Makes one pass, and tells `settle` the next step of each member that it gets to. Gives the passes still to be made.
pub fn make<'a>(
    rule: &Rule<'_>,
    leader: &mut Leader<'_>,
    mut members: Vec<Member<'a>>,
    settle: &dyn Fn(usize, Step),
) -> Result<Vec<Vec<Member<'a>>>, Interrupted> {
    let (runs, count) = (rule.runs, members.len());
    let start =
        if members.iter().any(|member| member.mutation.reach.at_load) { Start::Reload } else { Start::Warm };
    while !members.is_empty() {
        let here = leader.position;
        let stops = BTreeSet::from_iter(members.iter().flat_map(|member| [member.from, member.stop]));
        let goal = stops.range(here + 1..).next().copied().unwrap_or(here);
        let carried = Vec::from_iter(members.iter().copied().filter(|member| member.from <= here));
        let overlays = carried.iter().map(|member| member.mutation.overlay.clone()).collect();
        let (report, _) = leader.advance(runs, goal, start, overlays)?;
        if report.end != End::Passed {
            return Ok(after_failure(members, count, settle));
        }
        for member in report.not_carried.iter().filter_map(|&place| carried.get(place)) {
            members.retain(|other| other.index != member.index);
            settle(member.index, Step::Unbroken);
        }
        for member in members.extract_if(.., |member| member.stop == goal) {
            settle(member.index, confirm(rule, leader, member)?);
        }
    }
    leader.dismiss(runs).map(|()| Vec::new())
}

fn confirm(rule: &Rule<'_>, leader: &mut Leader<'_>, member: Member<'_>) -> Result<Step, Interrupted> {
    Ok(match rule.judge(leader.runner, &member.attempt(&rule.runs.schedule))? {
        Finding::Settled(outcome, killer) => Step::Done(outcome, killer),
        _ => {
            rule.runs.flakiness.forget_repeats(member.killer);
            Step::Unbroken
        }
    })
}

/// The leader has failed a test, with `left` of its `count` members still to confirm. One that it has dropped may be the
/// cause. If it has dropped none, they are split, down to one, which gets a run of its own.
fn after_failure<'a>(
    mut left: Vec<Member<'a>>,
    count: usize,
    settle: &dyn Fn(usize, Step),
) -> Vec<Vec<Member<'a>>> {
    left.sort_by_key(|member| member.from);
    let second = left.split_off(if left.len() < count { left.len() } else { count / 2 });
    let mut parts = vec![left, second];
    for lone in parts.extract_if(.., |part| part.len() <= 1).flatten() {
        settle(lone.index, Step::Unbroken);
    }
    parts
}
