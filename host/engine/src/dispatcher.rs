//! Spreads the work over the runners, round after round, until each mutation is done.
//!
//! A round has two halves. In the first, each runner's leader goes through the suite, and mutants are tried by themselves
//! where it stands. In the second come the runs that many mutants share: the passes, and the gaps' run.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use sm_model::{Module, Outcome};

use crate::culprits::Culprits;
use crate::leader::Leader;
use crate::ledger::Ledger;
use crate::mutation::Mutation;
use crate::passes::{self, Member};
use crate::progress::Progress;
use crate::queue::{Next, Queue};
use crate::reuse::Reuse;
use crate::rule::Rule;
use crate::search::Search;
use crate::step::Step;
use crate::threads::{lock, on_each, work_through};
use crate::written::WrittenRuns;
use crate::{Interrupted, Runner, gaps};

/// After this many of one runner's leaders have failed, no runner starts another.
const MOST_LOSSES: usize = 3;

/// Work that needs no leader of the first half's.
enum Task<'a> {
    Alone(usize),
    Screen(Vec<Member<'a>>),
    Pass(Vec<Member<'a>>),
    Gaps(Vec<usize>),
}

pub struct Dispatcher<'a> {
    pub modules: &'a [Module],
    pub mutations: &'a [Mutation<'a>],
    pub rule: &'a Rule<'a>,
    pub search: &'a Search<'a>,
    pub written: WrittenRuns<'a>,
    pub reuse: &'a Reuse<'a>,
    pub ledger: Mutex<Ledger<'a>>,
    pub passed: gaps::Passed,
    pub progress: Progress,
}

impl<'a> Dispatcher<'a> {
    /// Sees the mutations at `indexes` to their outcomes, but for those that are spared.
    pub fn decide(&self, indexes: &BTreeSet<usize>, runners: &mut [impl Runner]) -> Result<(), Interrupted> {
        let mut leaders = Vec::from_iter(runners.iter_mut().map(|runner| Leader::new(runner)));
        // sm: ignore[nudge-value] only the assertion counts rounds
        for round in 0.. {
            debug_assert!(
                round <= 20 * (indexes.len() + self.rule.runs.baseline.tests.len()),
                "no round moves on"
            );
            self.void_kills_by_flaky_tests();
            let had_own_runs = self.try_by_themselves(indexes, &mut leaders)?;
            if !self.try_together(indexes, &mut leaders)? && !had_own_runs {
                break;
            }
        }
        Ok(())
    }

    fn step(&self, index: usize) -> Step {
        lock(&self.ledger).step(index).clone()
    }

    fn is_wanted(&self, index: usize) -> bool {
        let is_spared = lock(&self.ledger).can_spare(index);
        if is_spared {
            self.count(index);
        }
        !is_spared
    }

    fn count(&self, index: usize) {
        if let Some(share) = self.progress.count(index) {
            self.rule.runs.events.work_done(share);
            self.rule.runs.events.mutant_done();
        }
    }

    fn settle(&self, index: usize, step: Step) {
        let mutation = &self.mutations[index];
        if let Step::Done(outcome, killer) = &step {
            self.reuse.keep(mutation, outcome, *killer);
            let (module, (site, mutant)) = (&self.modules[mutation.module], mutation.mutants[0]);
            if mutation.is_exercised || *outcome != Outcome::Survived {
                self.rule.runs.events.mutant_judged(
                    module,
                    &module.nodes[mutation.node],
                    &module.sites[site].mutants[mutant],
                    outcome,
                );
            }
        }
        if matches!(step, Step::Done(..) | Step::Gaps { .. }) {
            self.count(index);
        } else if let Some(share) = self.progress.count_step(index) {
            self.rule.runs.events.work_done(share);
        }
        lock(&self.ledger).set(index, step);
    }

    /// Their mutations are tried again, and are `no-signal` until then.
    pub fn void_kills_by_flaky_tests(&self) {
        let (flaky, mut ledger) = (self.rule.runs.flakiness.tests(), lock(&self.ledger));
        flaky.iter().for_each(|&test| self.reuse.keep_flaky(test));
        for index in 0..self.mutations.len() {
            if matches!(ledger.step(index), Step::Done(_, Some(killer)) if flaky.contains(killer)) {
                ledger.set(index, self.mutations[index].first_step(self.rule.runs.options.isolate));
            }
        }
    }

    /// Whether `step` is one for a mutant by itself.
    fn is_own(&self, index: usize, step: &Step) -> bool {
        match *step {
            Step::Confirm(killer) => self.search.confirms_alone(&self.mutations[index], killer),
            Step::Gaps { .. } | Step::Done(..) => false,
            _ => true,
        }
    }

    /// The first half of a round. Says whether there was anything to do.
    fn try_by_themselves(
        &self,
        indexes: &BTreeSet<usize>,
        leaders: &mut [Leader<'_>],
    ) -> Result<bool, Interrupted> {
        let needs_leader = |&index: &usize| match self.step(index) {
            Step::Search(_) => true,
            step => self.is_own(index, &step) && self.search.position(&self.mutations[index], &step) > 0,
        };
        let mut own = Vec::from_iter(
            indexes.iter().copied().filter(needs_leader).filter(|&index| self.is_wanted(index)),
        );
        // An old survivor may spare the rest of its cell. Complex functions take longest, and one that came last would run
        // alone. Those of one group of tests stay together, since another group may need another worker.
        own.sort_by_cached_key(|&index| {
            let mutation = &self.mutations[index];
            let syntax = &self.modules[mutation.module].nodes[mutation.node].syntax;
            let group =
                mutation.first_test().and_then(|test| self.rule.runs.schedule.test(test).group.as_ref());
            (!self.reuse.survived_last(mutation), group, Reverse((syntax.loops, syntax.complexity)))
        });
        let mut queue = Queue::default();
        own.iter().for_each(|&index| {
            queue.add(self.search.position(&self.mutations[index], &self.step(index)), index)
        });
        let (queue, mut numbered) = (Mutex::new(queue), Vec::from_iter(leaders.iter_mut().enumerate()));
        on_each(&mut numbered, |(number, leader)| self.follow(&queue, *number, leader))?;
        Ok(!own.is_empty())
    }

    /// Takes one leader through the suite, for as long as `queue` has work.
    fn follow(
        &self,
        queue: &Mutex<Queue<usize>>,
        number: usize,
        leader: &mut Leader<'_>,
    ) -> Result<(), Interrupted> {
        let (runs, mut losses) = (self.rule.runs, 0);
        loop {
            // What is left when the leaders are given up waits for the next round.
            let is_unwanted = |position, &index: &usize| {
                !self.is_wanted(index) || position > 0 && !self.search.has_leaders.load(Ordering::Relaxed)
            };
            while lock(queue).take_unwanted(leader.position, is_unwanted).is_some() {}
            let next = lock(queue).next(number, leader.position);
            match next {
                Next::Do(index) => {
                    self.settle(index, self.search.take(leader, &self.mutations[index], self.step(index))?)
                }
                Next::Advance(goal) => {
                    let Some(cause) = self.search.advance(leader, goal)? else { continue };
                    losses += 1;
                    if losses == MOST_LOSSES && self.search.has_leaders.swap(false, Ordering::Relaxed) {
                        runs.events.slowed(&format!("the suite cannot be paused between tests, so each kill takes a longer run: {cause}"));
                    }
                }
                Next::Dismiss => leader.dismiss(runs)?,
                Next::Stop => return leader.dismiss(runs),
            }
        }
    }

    /// The second half of a round. Says whether there was anything to do.
    fn try_together(
        &self,
        indexes: &BTreeSet<usize>,
        leaders: &mut [Leader<'_>],
    ) -> Result<bool, Interrupted> {
        let (runs, mut alone, mut members, mut has_moved) = (self.rule.runs, Vec::new(), Vec::new(), false);
        for &index in indexes {
            let (step, mutation) = (self.step(index), &self.mutations[index]);
            match step {
                Step::Search(_) | Step::Gaps { .. } | Step::Done(..) => {}
                _ if !self.is_wanted(index) => {}
                _ if self.is_own(index, &step) => {
                    alone.extend((self.search.position(mutation, &step) == 0).then_some(index))
                }
                Step::Confirm(killer) if let Some(member) = Member::new(runs, index, mutation, killer) => {
                    members.push(member)
                }
                _ => {
                    self.settle(index, Step::Unbroken);
                    has_moved = true;
                }
            }
        }
        has_moved |= !members.is_empty() || !alone.is_empty();
        let holds_shared = runs.schedule.holds_shared();
        if members.len() > 1 {
            let count = if holds_shared { 1 } else { leaders.len().min(members.len()) };
            let share = |first| Task::Screen(members.iter().copied().skip(first).step_by(count).collect());
            work_through(&mut leaders[..count], (0..count).map(share).collect(), |leader, task| {
                self.work(leader, task)
            })?;
            members.retain(|member| matches!(self.step(member.index), Step::Confirm(_)));
            if members.iter().any(|member| member.is_outdated(runs)) {
                return Ok(true);
            }
        }
        let mut passes = Vec::from_iter(passes::plan(members).into_iter().map(Task::Pass));
        if holds_shared {
            work_through(&mut leaders[..1], std::mem::take(&mut passes), |leader, task| {
                self.work(leader, task)
            })?;
        }
        // The gaps' run is dear, so it waits while more survivors are likely to come.
        let may_survive = |&index: &usize| {
            matches!(self.step(index), Step::Search(_) | Step::Unbroken) && self.is_wanted(index)
        };
        let is_early = indexes.iter().any(may_survive);
        let (members, vouched) = match is_early || runs.options.may_postpone {
            true => Default::default(),
            false => lock(&self.ledger).choose_gaps(indexes),
        };
        vouched.iter().for_each(|&index| self.settle(index, Step::Done(Outcome::Survived, None)));
        let groups = gaps::plan(self.mutations, members, &self.passed);
        has_moved |= is_early || !groups.is_empty() || !vouched.is_empty();
        // A mutant that is slow should not be the last to begin.
        let (fresh, alone): (Vec<_>, Vec<_>) =
            alone.into_iter().partition(|&index| self.step(index) == Step::Fresh);
        let tasks =
            fresh.into_iter().map(Task::Alone).chain(passes).chain(alone.into_iter().map(Task::Alone));
        let tasks = tasks.chain(groups.into_iter().map(Task::Gaps)).collect();
        work_through(leaders, tasks, |leader, task| self.work(leader, task)).map(|()| has_moved)
    }

    fn work(&self, leader: &mut Leader<'_>, task: Task<'a>) -> Result<Vec<Task<'a>>, Interrupted> {
        let settle = |index, step| self.settle(index, step);
        Ok(match task {
            Task::Alone(index) => {
                if self.is_wanted(index) {
                    settle(index, self.search.take(leader, &self.mutations[index], self.step(index))?);
                }
                Vec::new()
            }
            Task::Screen(members) => {
                passes::screen(self.rule, leader, members, &settle).map(|()| Vec::new())?
            }
            Task::Pass(members) => {
                passes::make(self.rule, leader, members, &settle)?.into_iter().map(Task::Pass).collect()
            }
            Task::Gaps(group) => {
                let culprits = Culprits { written: &self.written, search: self.search, settle: &settle };
                gaps::make(&culprits, &self.passed, leader.runner, &group)?
                    .into_iter()
                    .map(Task::Gaps)
                    .collect()
            }
        })
    }
}
