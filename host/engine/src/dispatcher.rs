//! Spreads the mutations of one suite over its runners, and remembers which tests are good at killing.

use std::collections::HashMap;
use std::sync::Mutex;

use sm_model::{Module, Outcome};
use sm_sdk::Reach;

use crate::batches::Hints;
use crate::gaps::Gaps;
use crate::judge::Judge;
use crate::mutation::Mutation;
use crate::queue::Queue;
use crate::reuse::{Recall, Reuse};
use crate::threads::{lock, on_each};
use crate::{Batch, Events, Interrupted, Runner};

pub struct Dispatcher<'a> {
    modules: &'a [Module],
    mutations: &'a [Mutation<'a>],
    judge: &'a Judge<'a>,
    reuse: &'a Reuse<'a>,
    events: &'a dyn Events,
    /// For each module and node, the tests that have killed its mutants, the latest first.
    killers: Mutex<HashMap<(usize, usize), Vec<usize>>>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(
        modules: &'a [Module],
        mutations: &'a [Mutation<'a>],
        judge: &'a Judge<'a>,
        reuse: &'a Reuse<'a>,
        events: &'a dyn Events,
    ) -> Self {
        Self { modules, mutations, judge, reuse, events, killers: Mutex::default() }
    }

    /// The outcome of each mutation. With `verdicts_only`, one that can change no verdict is left untried.
    pub fn decide(
        &self,
        runners: &mut [impl Runner],
        verdicts_only: bool,
    ) -> Result<Vec<Option<Outcome>>, Interrupted> {
        let gaps = Gaps::new(self.modules);
        let (mut outcomes, mut to_try, mut rechecks) =
            (vec![None; self.mutations.len()], Vec::new(), HashMap::new());
        for (index, mutation) in self.mutations.iter().enumerate() {
            match self.reuse.recall(mutation, &self.judge.schedule, self.judge.options.always_selects) {
                Recall::Outcome(outcome) => {
                    gaps.note(mutation, &outcome);
                    outcomes[index] = Some(outcome);
                    continue;
                }
                Recall::SurvivorToRecheck(batches) => drop(rechecks.insert(index, batches)),
                Recall::Nothing => {}
            }
            to_try.push(index);
        }
        // What survived before will most likely do so again, and may spare the other mutants of its cell.
        to_try.sort_by_cached_key(|&index| !self.reuse.survived_last(&self.mutations[index]));
        self.events.mutants_counted(to_try.len(), self.mutations.len() - to_try.len());

        let queue = Mutex::new(Queue::new(&to_try, self.mutations, self.modules, runners.len()));
        let outcomes = Mutex::new(outcomes);
        on_each(&mut Vec::from_iter(runners.iter_mut().enumerate()), |(number, runner)| {
            for index in std::iter::from_fn(|| lock(&queue).next(*number)).flatten() {
                let mutation = &self.mutations[index];
                if !(verdicts_only && gaps.can_spare(mutation)) {
                    let batches = rechecks.get(&index).cloned().unwrap_or_else(|| self.batches(mutation));
                    let outcome = self.try_one(*runner, mutation, batches)?;
                    gaps.note(mutation, &outcome);
                    lock(&outcomes)[index] = Some(outcome);
                }
                self.events.mutant_done();
            }
            Ok(())
        })?;
        Ok(std::mem::take(&mut lock(&outcomes)))
    }

    fn batches(&self, mutation: &Mutation<'_>) -> Vec<Batch> {
        let schedule = &self.judge.schedule;
        let mut killers =
            Vec::from_iter(self.reuse.last_killer(mutation).and_then(|id| schedule.index_of(id)));
        killers.extend(lock(&self.killers).get(&(mutation.module, mutation.node)).into_iter().flatten());
        let qualname = &self.modules[mutation.module].nodes[mutation.node].syntax.qualname;
        let hints = Hints {
            function: qualname.rsplit('.').next().unwrap_or_default().trim_matches('_'),
            killers: &killers,
            of_module: &if mutation.reach.at_load { self.tests_of(mutation.module) } else { Vec::new() },
            has_control: &|test| self.judge.has_control(mutation.reach, test),
            always_selects: self.judge.options.always_selects,
        };
        schedule.batches(mutation.reach, &hints)
    }

    /// The tests that run any site of `module`.
    fn tests_of(&self, module: usize) -> Vec<usize> {
        let own = self.mutations.iter().filter(|mutation| mutation.module == module);
        Reach::union(own.map(|mutation| mutation.reach)).tests
    }

    fn try_one(
        &self,
        runner: &mut dyn Runner,
        mutation: &Mutation<'_>,
        batches: Vec<Batch>,
    ) -> Result<Outcome, Interrupted> {
        let judgement = self.judge.judge(runner, mutation, batches)?;
        if let Some(killer) = judgement.killer {
            let mut killers = lock(&self.killers);
            let of_node = killers.entry((mutation.module, mutation.node)).or_default();
            of_node.retain(|&other| other != killer);
            of_node.insert(0, killer);
        }
        self.reuse.keep(mutation, &self.judge.schedule, &judgement);
        let (module, (site, mutant)) = (&self.modules[mutation.module], mutation.mutants[0]);
        let (node, mutant) = (&module.nodes[mutation.node], &module.sites[site].mutants[mutant]);
        self.events.mutant_judged(module, node, mutant, &judgement.outcome);
        Ok(judgement.outcome)
    }
}
