//! Confirms many kills in one pass through the suite.
//!
//! The leader carries each member from the first test that runs it. That is safe, since each has passed the tests before
//! its killer. At the killer, a copy of the leader with that member alone must fail, and one with none must pass.
//! Where the leader cannot be copied, it makes those two runs itself, for one member at each killer.
//! What the other members have left must not be the cause, so each has first failed after a leader that carried nothing.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use sm_sdk::{End, Held, Lead, Start};

use crate::leader::Leader;
use crate::mutation::Mutation;
use crate::rule::{Finding, Rule};
use crate::runs::{Attempt, Runs};
use crate::step::Step;
use crate::{Batch, Interrupted};

/// A mutation whose kill is to be confirmed.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub index: usize,
    mutation: &'a Mutation<'a>,
    killer: usize,
    /// The first test that it is carried through. It is carried up to its killer.
    from: usize,
    /// How the killer is run.
    lead: Lead,
}

impl<'a> Member<'a> {
    /// `None` if a run of its own would do no more than a pass.
    pub fn new(runs: &Runs<'_>, index: usize, mutation: &'a Mutation<'a>, killer: usize) -> Option<Self> {
        let schedule = &runs.schedule;
        let from = mutation.first_test().filter(|_| !mutation.reach.at_load).unwrap_or(0).min(killer);
        // A copy would lack the threads that earlier tests have left, and those may hide the mutant.
        let mut holding = (0..killer).rev().take_while(|&test| schedule.test(test).held != Held::Nothing);
        let lead = match schedule.held_at(killer) {
            Held::Nothing => Lead::Fork,
            _ if runs.has_spoiled_a_leader.load(Ordering::Relaxed) => Lead::Stay,
            _ if holding.any(|test| schedule.test(test).leaves_thread) => Lead::Stay,
            _ => Lead::Borrow,
        };
        (from < killer || lead != Lead::Fork).then_some(Self { index, mutation, killer, from, lead })
    }

    /// Whether it was to run in a copy of a leader, and such a copy has since turned out to spoil the leader.
    pub fn is_outdated(&self, runs: &Runs<'_>) -> bool {
        self.lead == Lead::Borrow && runs.has_spoiled_a_leader.load(Ordering::Relaxed)
    }

    /// Its run from a leader that stands at its killer.
    fn attempt(&self) -> Attempt<'a> {
        let attempt = Attempt::new(Some(&self.mutation.overlay), Batch::Only(vec![self.killer]), Start::Warm);
        Attempt { lead: self.lead, is_carried: true, ..attempt.at(self.killer) }
    }

    fn clashes_with(&self, other: &Self) -> bool {
        let (one, two) = (self.mutation, other.mutation);
        let are_nested = one.module == two.module && one.outermost == two.outermost && one.node != two.node;
        one.reach.at_load != two.reach.at_load
            // A test that has run before in the same process may fail for that.
            || self.killer == other.killer && self.lead == Lead::Stay
            || self.from < other.killer && other.from < self.killer && (are_nested || one.overlaps(two))
    }
}

/// Sorts `members` into as few passes as it readily can. The longest come first.
pub fn plan(mut members: Vec<Member<'_>>) -> Vec<Vec<Member<'_>>> {
    members.sort_by_key(|member| (std::cmp::Reverse(member.killer), member.index));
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
    members.sort_by_key(|member| member.killer);
    for member in members {
        while !is_lost && leader.position < member.killer {
            // A test that the leader has run with a mutant may not pass a second time, so a new leader gets a try.
            let is_new = leader.position == 0;
            is_lost =
                leader.advance(runs, member.killer, Start::Warm, Vec::new())?.0.end != End::Passed && is_new;
        }
        let report = (!is_lost).then(|| runs.make_until_believed(leader.runner, &member.attempt(), |_| true));
        let report = report.transpose()?.unwrap_or_default();
        if member.is_outdated(runs) {
            break;
        }
        if member.lead == Lead::Stay && !matches!(report.end, End::Passed | End::Failed) {
            leader.dismiss(runs)?;
        }
        if runs.schedule.failing_test(&report) != Some(member.killer) || report.end == End::Fault {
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
        let stops = BTreeSet::from_iter(members.iter().flat_map(|member| [member.from, member.killer]));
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
        while let Some(place) = members.iter().position(|member| member.killer == goal) {
            let member = members.remove(place);
            let step = confirm(rule, leader, member)?;
            // The next round plans anew for those that are left.
            if member.is_outdated(runs) {
                return leader.dismiss(runs).map(|()| Vec::new());
            }
            let is_lost = member.lead == Lead::Stay && step == Step::Unbroken;
            settle(member.index, step);
            if is_lost {
                return leader.dismiss(runs).map(|()| vec![members]);
            }
        }
    }
    leader.dismiss(runs).map(|()| Vec::new())
}

fn confirm(rule: &Rule<'_>, leader: &mut Leader<'_>, member: Member<'_>) -> Result<Step, Interrupted> {
    Ok(match rule.judge(leader.runner, &member.attempt())? {
        Finding::Settled(outcome, killer) => Step::Done(outcome, killer),
        _ => {
            rule.runs.flakiness.forget_repeats(member.killer);
            Step::Unbroken
        }
    })
}

/// The leader has failed a test, with `left` of its `count` members still to confirm. One that it has dropped may be the
/// cause. If it has dropped none, they are split, down to one, which gets a run of its own.
// sm: ignore[behavioral] it only chooses the quickest way to an outcome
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
