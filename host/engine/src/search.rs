//! Tries one mutant by itself. A clock or a guess may choose the way here, since `rule` says what a run shows.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use sm_model::Outcome;
use sm_sdk::{End, Held, Start};

use crate::leader::Leader;
use crate::mutation::Mutation;
use crate::rule::{Finding, Rule};
use crate::runs::Attempt;
use crate::step::Step;
use crate::threads::lock;
use crate::{Batch, Interrupted, Runner, resident};

/// About what one more run costs. Tests that take less are run, and not skipped.
pub const RUN_SECONDS: f64 = 0.015;
/// A kill is confirmed at once, and not in a shared pass, if its unbroken run takes no more than this share of the suite.
const SHORT_SHARE: f64 = 0.04;
const NOT_LOADED: &str = "the tests never loaded its mutant; do they read the file themselves?";

pub struct Search<'a> {
    rule: &'a Rule<'a>,
    /// It is cleared if leaders keep failing.
    pub has_leaders: AtomicBool,
    /// Whether residents would hold nothing that another runner needs.
    may_reside: bool,
    short_seconds: f64,
    /// For each module and node, the test that has last killed a mutant of it.
    killers: Mutex<HashMap<(usize, usize), usize>>,
    has_named_a_cause: AtomicBool,
}

impl<'a> Search<'a> {
    // sm: ignore[behavioral] it only chooses the quickest way to an outcome
    pub fn new(rule: &'a Rule<'a>, runners: usize) -> Self {
        let runs = rule.runs;
        let short_seconds = RUN_SECONDS.max(SHORT_SHARE * runs.schedule.seconds(&Batch::ALL));
        let has_leaders = AtomicBool::new(runs.baseline.offers_leader && !runs.options.isolate);
        Self {
            rule,
            has_leaders,
            may_reside: runs.baseline.leader_carries && (runners == 1 || !runs.schedule.holds_shared()),
            short_seconds,
            killers: Mutex::default(),
            has_named_a_cause: AtomicBool::new(false),
        }
    }

    fn is_within(&self, seconds: f64, most: f64) -> bool {
        seconds <= most && !self.rule.runs.options.always_selects
    }

    /// Where the leader must stand for `step`. Before its first test a mutant can change nothing, but a leader that holds
    /// a thread or a connection cannot be copied.
    pub fn position(&self, mutation: &Mutation<'_>, step: &Step) -> usize {
        let schedule = &self.rule.runs.schedule;
        let uses_leader = match step {
            Step::Search(_) => mutation.likely_killers.is_empty(),
            Step::Confirm(_) | Step::Unbroken => !mutation.reach.at_load,
            _ => false,
        };
        let first = mutation.first_test().filter(|_| uses_leader && self.has_leaders.load(Ordering::Relaxed));
        let is_held = |&test: &usize| schedule.held_at(test) != Held::Nothing || schedule.keeps_set_up(test);
        if matches!(step, Step::Search(_))
            && self.may_reside
            && !mutation.reach.at_load
            && first.iter().any(is_held)
        {
            return resident::position(self.rule.runs);
        }
        let free =
            (0..=first.unwrap_or(0)).rev().find(|&position| schedule.held_at(position) == Held::Nothing);
        free.filter(|&position| !self.is_within(schedule.seconds_of(0..position), RUN_SECONDS)).unwrap_or(0)
    }

    /// Whether a kill by `killer` is better confirmed by a run of its own than in a shared pass.
    // sm: ignore[behavioral] it only chooses the quickest way to an outcome
    pub fn confirms_alone(&self, mutation: &Mutation<'_>, killer: usize) -> bool {
        let (runs, first) = (self.rule.runs, mutation.first_test().unwrap_or(killer));
        let is_held = runs.schedule.held_at(killer) != Held::Nothing;
        let set_up = if is_held { runs.schedule.test(killer).shared_seconds } else { 0.0 };
        let seconds = set_up + runs.schedule.seconds_of(self.position(mutation, &Step::Unbroken)..killer);
        let is_short = match mutation.reach.at_load {
            // What fails the very first test that runs it often fails the loading too, and would spoil a pass.
            true => killer <= first && !runs.options.always_selects,
            false => killer <= first && !is_held || self.is_within(seconds, self.short_seconds),
        };
        is_short || !self.has_passes()
    }

    // sm: ignore[behavioral] it only chooses the quickest way to an outcome
    fn has_passes(&self) -> bool {
        self.rule.runs.baseline.leader_carries && self.has_leaders.load(Ordering::Relaxed)
    }

    /// Takes `step`, from where `leader` stands, and gives the next.
    pub fn take(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        step: Step,
    ) -> Result<Step, Interrupted> {
        let (schedule, at_load) = (&self.rule.runs.schedule, mutation.reach.at_load);
        let next = match step {
            Step::Time => return crate::delays::judge(self.rule, leader.runner, mutation),
            Step::Fresh => return self.try_fresh(leader.runner, mutation),
            Step::Search(_) if !mutation.likely_killers.is_empty() && leader.position == 0 => {
                self.search_by_loading(leader.runner, mutation)?
            }
            Step::Search(among) if leader.position == resident::position(self.rule.runs) => {
                resident::search(self.rule.runs, leader, mutation, among.unwrap_or_else(|| mutation.tests()))?
            }
            Step::Search(among) if schedule.has_groups() && !at_load => {
                self.search_groups(leader, mutation, among, None)?
            }
            Step::Confirm(killer) if schedule.has_groups() && !at_load => {
                self.search_groups(leader, mutation, None, Some(killer))?
            }
            // Only a shared pass could make use of a killer that was found without loading the mutant.
            Step::Search(among) if mutation.first_test().is_some() && (!at_load || self.has_passes()) => {
                self.search(leader, mutation, among)?
            }
            // The leader has come further than such a run begins.
            _ if leader.position > self.position(mutation, &Step::Unbroken) => Step::Unbroken,
            _ => self.try_unbroken(leader, mutation)?,
        };
        if let Step::Done(_, Some(killer)) = next {
            lock(&self.killers).insert((mutation.module, mutation.node), killer);
        }
        Ok(next)
    }

    /// Runs the tests that run the mutant, in order, up to the first failure.
    fn search(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        among: Option<Vec<usize>>,
    ) -> Result<Step, Interrupted> {
        let (runs, at_load) = (self.rule.runs, mutation.reach.at_load);
        let (mut tests, mut next, mut spent) = (Vec::new(), leader.position, 0.0);
        for test in runs.schedule.complete(among.unwrap_or_else(|| mutation.tests())) {
            // While it is cheap, nothing is skipped, so that a failure needs no other run.
            spent += runs.schedule.seconds_of(next..test);
            tests.extend(if self.is_within(spent, RUN_SECONDS) && !at_load { next } else { test }..=test);
            next = test + 1;
        }
        let is_hasty = tests.len() > 1 && (at_load || leader.position + tests.len() < next);
        let attempt =
            Attempt::new(Some(&mutation.overlay), Batch::Only(tests), Start::Warm).at(leader.position);
        Ok(
            match self.rule.judge(leader.runner, &Attempt { lacks_history: at_load, is_hasty, ..attempt })? {
                Finding::TooSlow => Step::Fresh,
                Finding::Settled(outcome, killer) => Step::Done(outcome, killer),
                Finding::Passed => Step::Gaps { was_searched: !at_load },
                Finding::FailedAfterSkip(killer) => {
                    runs.flakiness.note_repeat(killer);
                    match !at_load && self.confirms_alone(mutation, killer) {
                        true => self.try_unbroken(leader, mutation)?,
                        false => Step::Confirm(killer),
                    }
                }
                Finding::Doubt(_) | Finding::NotLoaded => Step::Unbroken,
            },
        )
    }

    fn search_by_loading(
        &self,
        runner: &mut dyn Runner,
        mutation: &Mutation<'_>,
    ) -> Result<Step, Interrupted> {
        let runs = self.rule.runs;
        let batch = Batch::Only(runs.schedule.complete(mutation.likely_killers.iter().copied()));
        Ok(match self.rule.judge(runner, &Attempt::new(Some(&mutation.overlay), batch, Start::Reload))? {
            Finding::Settled(outcome, killer) => Step::Done(outcome, killer),
            Finding::Passed => Step::Gaps { was_searched: false },
            Finding::FailedAfterSkip(killer) => {
                runs.flakiness.note_repeat(killer);
                Step::Unbroken
            }
            Finding::Doubt(_) | Finding::NotLoaded | Finding::TooSlow => Step::Unbroken,
        })
    }

    /// A group needs no other, so any order will do: the likely killer first, and then the quickest.
    fn search_groups(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
        among: Option<Vec<usize>>,
        last_killer: Option<usize>,
    ) -> Result<Step, Interrupted> {
        let schedule = &self.rule.runs.schedule;
        let own = among.unwrap_or_else(|| mutation.tests());
        let mut groups = schedule.groups_of(own.into_iter().chain(last_killer));
        if groups.is_empty() {
            return self.try_unbroken(leader, mutation);
        }
        let likely = last_killer.or(lock(&self.killers).get(&(mutation.module, mutation.node)).copied());
        groups.sort_by_cached_key(|group| {
            let seconds = schedule.seconds(&Batch::Only(group.clone()));
            (!likely.is_some_and(|test| group.contains(&test)), (seconds * 1e6) as u64)
        });
        let (mut has_passed, mut doubt) = (false, None);
        for group in groups {
            match self.rule.judge(
                leader.runner,
                &Attempt::new(Some(&mutation.overlay), Batch::Only(group), Start::Warm),
            )? {
                Finding::Settled(outcome, killer) => return Ok(Step::Done(outcome, killer)),
                Finding::Doubt(cause) => doubt = Some(cause),
                Finding::NotLoaded => {}
                _ => has_passed = true,
            }
        }
        Ok(match doubt {
            None if has_passed => Step::Gaps { was_searched: true },
            cause => self.give_up(mutation, cause.as_deref().unwrap_or(NOT_LOADED)),
        })
    }

    pub fn try_unbroken(
        &self,
        leader: &mut Leader<'_>,
        mutation: &Mutation<'_>,
    ) -> Result<Step, Interrupted> {
        let (position, count) = (leader.position, self.rule.runs.baseline.tests.len());
        let batch = if position == 0 { Batch::ALL } else { Batch::Only((position..count).collect()) };
        let start = if mutation.reach.at_load { Start::Reload } else { Start::Warm };
        Ok(
            match self
                .rule
                .judge(leader.runner, &Attempt::new(Some(&mutation.overlay), batch, start).at(position))?
            {
                Finding::Settled(outcome, killer) => Step::Done(outcome, killer),
                Finding::Passed => Step::Gaps { was_searched: true },
                Finding::Doubt(cause) => self.give_up(mutation, &cause),
                Finding::NotLoaded => self.give_up(mutation, NOT_LOADED),
                Finding::FailedAfterSkip(_) | Finding::TooSlow => Step::Fresh,
            },
        )
    }

    fn give_up(&self, mutation: &Mutation<'_>, cause: &str) -> Step {
        if !self.has_named_a_cause.swap(true, Ordering::Relaxed) {
            let (events, path) = (self.rule.runs.events, &mutation.overlay.path);
            events.slowed(&format!(
                "some mutants take a slower way, in a fresh process. For one in {path}, {cause}"
            ));
        }
        Step::Fresh
    }

    /// The run by hand, which is the last word.
    pub fn try_fresh(&self, runner: &mut dyn Runner, mutation: &Mutation<'_>) -> Result<Step, Interrupted> {
        Ok(
            match self.rule.judge(runner, &Attempt::new(Some(&mutation.overlay), Batch::ALL, Start::Fresh))? {
                Finding::Settled(outcome, killer) => Step::Done(outcome, killer),
                Finding::Passed => Step::Done(Outcome::Survived, None),
                Finding::Doubt(reason) => Step::unknown(reason),
                Finding::NotLoaded => Step::unknown(NOT_LOADED),
                Finding::FailedAfterSkip(_) | Finding::TooSlow => {
                    Step::unknown("only part of the suite could be run with its mutant")
                }
            },
        )
    }

    /// Takes `leader` some way towards `goal` on the real code, since another may take the work there meanwhile.
    /// Gives the cause if it has failed, other than by chance.
    pub fn advance(&self, leader: &mut Leader<'_>, goal: usize) -> Result<Option<String>, Interrupted> {
        const STRIDE_SECONDS: f64 = 0.2;
        let (runs, schedule, from) = (self.rule.runs, &self.rule.runs.schedule, leader.position);
        if goal == resident::position(runs) {
            return resident::start(runs, leader);
        }
        let is_stop = |&stop: &usize| {
            schedule.seconds_of(from..stop) >= STRIDE_SECONDS && schedule.held_at(stop) == Held::Nothing
        };
        let (report, met_another) =
            leader.advance(runs, (from + 1..goal).find(is_stop).unwrap_or(goal), Start::Warm, Vec::new())?;
        // What an exclusive test finds on a server may be another run's doing.
        let is_by_chance = |&test: &usize| {
            report.end == End::Failed
                && !(met_another || schedule.test(test).exclusive || schedule.quiet_repeats(test) > 0)
        };
        Ok(
            match schedule
                .failing_test(&report)
                .filter(is_by_chance)
                .filter(|&test| !runs.flakiness.has(test))
            {
                _ if report.end == End::Passed => None,
                Some(test) => {
                    runs.flakiness.note(test);
                    None
                }
                None => Some(runs.describe(&report)),
            },
        )
    }
}
