//! Spreads the mutations of one suite over its runners, and takes each through its steps.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use sm_model::{Module, Outcome};
use sm_sdk::{Held, Reach};

use crate::batches::Hints;
use crate::gaps::Gaps;
use crate::guesses::Guesses;
use crate::judge::{Judge, Judgement, Progress, Step};
use crate::leader::{Leader, Leaders};
use crate::mutation::Mutation;
use crate::queue::{Next, Queue};
use crate::reuse::{Recall, Reuse};
use crate::runs::Runs;
use crate::threads::{lock, on_each};
use crate::{Batch, Interrupted, Runner, delays, waves};

/// The work comes in rounds, and no runner begins one before all have ended the last.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// Each runner has a leader, which holds nothing that another could meet.
    SideBySide,
    /// One runner's leader holds the user's files, a port or a database.
    Alone,
    /// Runs that load the project anew, and runs of the whole suite for what the leaders could not settle.
    WithoutLeaders,
}

const ROUNDS: [Round; 3] = [Round::SideBySide, Round::Alone, Round::WithoutLeaders];

/// A runner makes this many runs that load the project sooner than another map could start.
const FEW_LOADS: usize = 2;

/// The index of a mutation, and what is to be done with it.
type Task = (usize, Step);

pub struct Dispatcher<'a> {
    modules: &'a [Module],
    mutations: &'a [Mutation<'a>],
    runs: &'a Runs<'a>,
    leaders: &'a Leaders<'a>,
    reuse: &'a Reuse<'a>,
    judge: Judge<'a>,
    gaps: Gaps<'a>,
    queues: [Mutex<Queue<Task>>; ROUNDS.len()],
    /// For each survivor that need meet only some of its tests again, those.
    rechecks: HashMap<usize, Vec<Batch>>,
    /// Whether most of the mutations to try did not survive last time.
    expects_kills: bool,
    /// For each mutation, its outcome and the test that killed it.
    outcomes: Mutex<Vec<(Option<Outcome>, Option<usize>)>>,
    guesses: Guesses<'a>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(
        modules: &'a [Module],
        mutations: &'a [Mutation<'a>],
        leaders: &'a Leaders<'a>,
        reuse: &'a Reuse<'a>,
    ) -> Self {
        let (runs, gaps) = (leaders.runs, Gaps::new(modules));
        let (judge, outcomes) = (Judge::new(runs, leaders), Mutex::new(vec![(None, None); mutations.len()]));
        let guesses = Guesses::new(modules, mutations, &runs.schedule);
        let (queues, rechecks, expects_kills) = Default::default();
        Self {
            modules,
            mutations,
            runs,
            leaders,
            reuse,
            judge,
            gaps,
            queues,
            rechecks,
            expects_kills,
            outcomes,
            guesses,
        }
    }

    /// The outcome of each mutation. If only verdicts are wanted, one that can change none is left untried.
    /// If the runners are interrupted, it also gives how many others are.
    pub fn decide(
        self,
        to_try: Vec<usize>,
        runners: &mut [impl Runner],
    ) -> (Vec<Option<Outcome>>, Option<usize>) {
        self.runs.events.mutants_counted(to_try.len(), self.mutations.len() - to_try.len());
        let mut leaders = Vec::from_iter(runners.iter_mut().map(|runner| Leader::new(runner)).enumerate());
        let mut flaky = self.runs.flakiness.tests();
        let waves = match self.runs.options.most_wanted {
            Some(changed) => waves::cut(to_try, self.modules, self.mutations, changed),
            None => vec![to_try],
        };
        let ended = waves.into_iter().try_for_each(|mut to_try| {
            while !to_try.is_empty() {
                let tried = self.try_all(to_try, &mut leaders);
                to_try = self.void_kills_by_new(&mut flaky);
                tried?;
            }
            Ok::<(), Interrupted>(())
        });
        let outcomes = Vec::from_iter(lock(&self.outcomes).iter().map(|(outcome, _)| outcome.clone()));
        let untried =
            (0..outcomes.len()).filter(|&index| outcomes[index].is_none() && !self.can_spare(index)).count();
        (outcomes, ended.err().map(|_| untried))
    }

    fn try_all(&self, indexes: Vec<usize>, leaders: &mut [(usize, Leader<'_>)]) -> Result<(), Interrupted> {
        self.enqueue_all(indexes);
        for round in ROUNDS {
            let count = if round == Round::Alone { 1 } else { leaders.len() };
            // The first runner's leader goes on from the first round into the second.
            self.dismiss_all(&mut leaders[usize::from(round == Round::Alone)..])?;
            on_each(&mut leaders[..count], |(number, leader)| self.work(round, *number, leader))?;
        }
        Ok(())
    }

    /// Fills in the outcomes that still stand, and gives the other mutations.
    pub fn recall(&mut self) -> Vec<usize> {
        let Runs { options, flakiness, .. } = self.runs;
        self.reuse.flaky_tests().for_each(|test| flakiness.note(test));
        let mut to_try = Vec::new();
        for (index, mutation) in self.mutations.iter().enumerate() {
            // No test takes the way on which the mutant differs from the real code.
            let is_unseen = !mutation.reach.ran && !options.isolate;
            let known = is_unseen.then_some(Recall::Outcome(Outcome::Survived));
            let killer = self.reuse.last_killer(mutation).filter(|_| !is_unseen);
            match known.unwrap_or_else(|| self.reuse.recall(mutation)) {
                Recall::Outcome(outcome) if !killer.is_some_and(|test| flakiness.has(test)) => {
                    self.gaps.note(mutation, &outcome);
                    lock(&self.outcomes)[index] = (Some(outcome), killer);
                    continue;
                }
                Recall::SurvivorToRecheck(batches) => drop(self.rechecks.insert(index, batches)),
                _ => {}
            }
            to_try.push(index);
        }
        let survivors = to_try.iter().filter(|&&index| self.reuse.survived_last(&self.mutations[index]));
        self.expects_kills = 2 * survivors.count() < to_try.len();
        to_try
    }

    /// Takes the survivors that run at load out of `to_try`, and lets them stand, unless they are few. Says how many.
    pub fn postpone(&self, to_try: &mut Vec<usize>, runners: usize) -> usize {
        let can_wait = |&index: &usize| {
            self.mutations[index].reach.at_load && self.reuse.survived_last(&self.mutations[index])
        };
        let (later, now): (Vec<_>, Vec<_>) = to_try.iter().copied().partition(can_wait);
        if later.len() <= FEW_LOADS * runners {
            return 0;
        }
        *to_try = now;
        later.iter().for_each(|&index| lock(&self.outcomes)[index].0 = Some(Outcome::Survived));
        later.len()
    }

    /// Voids the kills by the tests that have turned out to be flaky, and are not yet in `known`. Gives their mutations.
    fn void_kills_by_new(&self, known: &mut BTreeSet<usize>) -> Vec<usize> {
        let flaky = self.runs.flakiness.tests();
        let new = &flaky - &std::mem::replace(known, flaky.clone());
        new.iter().for_each(|&test| self.reuse.keep_flaky(test));
        let mut outcomes = lock(&self.outcomes);
        let void = Vec::from_iter(
            (0..outcomes.len()).filter(|&index| outcomes[index].1.is_some_and(|test| new.contains(&test))),
        );
        let reason = "the test that killed it is flaky";
        void.iter()
            .for_each(|&index| outcomes[index] = (Some(Outcome::Unknown { reason: reason.into() }), None));
        void
    }

    /// What survived before will most likely do so again, and may spare the other mutants of its cell. Then come
    /// complex functions. Their mutants tend to take longest, and one that came last would run alone.
    /// Those of one group of tests stay together, since another group may need another worker.
    fn enqueue_all(&self, mut indexes: Vec<usize>) {
        indexes.sort_by_cached_key(|&index| {
            let mutation = &self.mutations[index];
            let syntax = &self.modules[mutation.module].nodes[mutation.node].syntax;
            let group = mutation.first_test().and_then(|test| self.runs.schedule.test(test).group.as_ref());
            (!self.reuse.survived_last(mutation), group, Reverse((syntax.loops, syntax.complexity)))
        });
        let step = |index: usize| match self.runs.options.isolate {
            _ if !self.mutations[index].timing_tests.is_empty() => Step::Time,
            true => Step::Fresh,
            false if self.is_worth_scouting(index) => Step::Scout,
            false => Step::Explore,
        };
        indexes.into_iter().for_each(|index| self.enqueue(Round::SideBySide, (index, step(index))));
    }

    fn is_worth_scouting(&self, index: usize) -> bool {
        let mutation = &self.mutations[index];
        mutation.reach.at_load
            && mutation.first_test().is_some()
            && self.leaders.can_reach(1)
            && !self.reuse.survived_last(mutation)
            && self.is_worth_a_leader(index)
    }

    /// A suite that is run whole needs no leader. A likely survivor uses one only if likely kills need it anyway.
    fn is_worth_a_leader(&self, index: usize) -> bool {
        let joins = self.expects_kills && !self.rechecks.contains_key(&index);
        (joins || !self.reuse.survived_last(&self.mutations[index]))
            && !self.runs.schedule.is_run_whole(self.runs.options.always_selects)
    }

    /// Adds `task` to the first round that can do it, from `now` on.
    fn enqueue(&self, now: Round, task: Task) {
        let mutation = &self.mutations[task.0];
        let (round, position) = match task.1 {
            Step::Explore if mutation.reach.at_load => (Round::WithoutLeaders, 0),
            Step::Scout | Step::Explore => (now, self.first_position(task.0)),
            Step::Confirm(test, _) if self.runs.schedule.held_at(test) == Held::Shared => {
                (Round::Alone, test)
            }
            Step::Confirm(test, _) => (now, test),
            Step::Load(..) | Step::Whole | Step::Fresh | Step::Time => (Round::WithoutLeaders, 0),
        };
        lock(&self.queues[round as usize]).add(position, task);
    }

    /// Up to the first test that runs it, a mutant can change nothing, so its runs may begin there.
    fn first_position(&self, index: usize) -> usize {
        let (schedule, is_worth_it) = (&self.runs.schedule, self.is_worth_a_leader(index));
        let is_free = |&test: &usize| self.leaders.can_reach(test) && schedule.held_at(test) == Held::Nothing;
        self.mutations[index].first_test().filter(|test| is_worth_it && is_free(test)).unwrap_or(0)
    }

    fn work(&self, round: Round, number: usize, leader: &mut Leader<'_>) -> Result<(), Interrupted> {
        let queue = &self.queues[round as usize];
        let is_unwanted = |position, task: &Task| self.can_spare(task.0) || !self.leaders.can_reach(position);
        loop {
            let unwanted = lock(queue).take_unwanted(leader.position, is_unwanted);
            let next = unwanted.is_none().then(|| lock(queue).next(number, leader.position));
            match (unwanted, next) {
                (Some((index, _)), _) | (_, Some(Next::Do((index, _)))) if self.can_spare(index) => {
                    self.finish(index, None);
                }
                (Some((index, Step::Scout | Step::Explore)), _) => {
                    self.enqueue(round, (index, Step::Explore))
                }
                (Some((index, _)), _) => self.enqueue(round, (index, Step::Whole)),
                (_, Some(Next::Do((index, step)))) => match self.take_step(leader, index, step)? {
                    Progress::Done(judgement) => self.finish(index, Some(judgement)),
                    Progress::Next(step) => self.enqueue(round, (index, step)),
                },
                (_, Some(Next::Advance(goal))) => self.leaders.advance(leader, goal)?,
                (_, Some(Next::Dismiss)) => self.leaders.dismiss(leader)?,
                _ => return Ok(()),
            }
        }
    }

    fn can_spare(&self, index: usize) -> bool {
        self.runs.options.focus.verdicts_only && self.gaps.can_spare(&self.mutations[index])
    }

    fn dismiss_all(&self, leaders: &mut [(usize, Leader<'_>)]) -> Result<(), Interrupted> {
        on_each(leaders, |(_, leader)| self.leaders.dismiss(leader)).map(drop)
    }

    fn take_step(&self, leader: &mut Leader<'_>, index: usize, step: Step) -> Result<Progress, Interrupted> {
        let mutation = &self.mutations[index];
        let progress = match step {
            Step::Scout => {
                let reach = Reach { at_load: false, ..mutation.reach.clone() };
                let warm = Mutation { reach: &reach, ..mutation.clone() };
                let batches = self.runs.schedule.quicker_than_loading(self.batches(&warm, leader.position));
                self.judge.scout(leader, &warm, &batches)?
            }
            Step::Load(test, warm) => self.judge.load(leader, mutation, test, warm)?,
            Step::Explore => {
                let batches = self.rechecks.get(&index).cloned();
                let batches = batches.unwrap_or_else(|| self.batches(mutation, leader.position));
                self.judge.explore(leader, mutation, batches)?
            }
            Step::Confirm(test, suspect) => self.judge.confirm(leader, mutation, test, suspect)?,
            Step::Whole => self.judge.explore(leader, mutation, vec![Batch::ALL])?,
            Step::Fresh => Progress::Done(self.judge.try_fresh(leader, mutation)?),
            Step::Time => Progress::Done(delays::judge(self.runs, leader.runner, mutation)?),
        };
        if let Progress::Next(Step::Confirm(test, _) | Step::Load(test, _)) = progress {
            self.guesses.note_killer(mutation, test);
        }
        Ok(progress)
    }

    fn batches(&self, mutation: &Mutation<'_>, position: usize) -> Vec<Batch> {
        let hints = Hints {
            guess: &self.guesses.about(mutation, self.reuse.last_killer(mutation)),
            always_selects: self.runs.options.always_selects,
            position,
            has_leader: self.leaders.can_reach(1),
        };
        self.runs.schedule.batches(mutation.reach, &hints)
    }

    /// `judgement` is `None` for a mutation that was spared.
    fn finish(&self, index: usize, judgement: Option<Judgement>) {
        let (mutation, events) = (&self.mutations[index], self.runs.events);
        if let Some(judgement) = &judgement {
            judgement.killer.iter().for_each(|&killer| self.guesses.note_killer(mutation, killer));
            self.reuse.keep(mutation, judgement);
            self.gaps.note(mutation, &judgement.outcome);
            let (module, (site, mutant)) = (&self.modules[mutation.module], mutation.mutants[0]);
            let (node, mutant) = (&module.nodes[mutation.node], &module.sites[site].mutants[mutant]);
            events.mutant_judged(module, node, mutant, &judgement.outcome);
        }
        let now = judgement.map_or((None, None), |judgement| (Some(judgement.outcome), judgement.killer));
        if std::mem::replace(&mut lock(&self.outcomes)[index], now).0.is_none() {
            events.mutant_done();
        }
    }
}
