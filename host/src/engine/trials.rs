//! Spreads the mutants of one job over its sessions.

use std::collections::HashMap;
use std::sync::Mutex;

use sm_sdk::{Overlay, Reach};

use super::Focus;
use super::batches::Hints;
use super::coverage::Answers;
use super::gaps::Gaps;
use super::judge::Judge;
use super::queue::Queue;
use crate::adapters::Session;
use crate::cache::{Outcomes, Recall};
use crate::context::Context;
use crate::error::Result;
use crate::interrupt::lock;
use crate::survey::{Module, Outcome};

/// One set of edits, and the mutants that it stands for: a constant may lie in two error branches.
pub struct Trial<'a> {
    pub module: usize,
    pub node: usize,
    pub overlay: Overlay,
    pub reach: &'a Reach,
    /// Each as the index of its site, and its index there.
    pub mutants: Vec<(usize, usize)>,
}

/// The trials of the sites that ran and that `focus` asks for, in source order.
pub fn list<'a>(
    modules: &[Module],
    paths: &[&str],
    answers: &[Answers<'a>],
    focus: &Focus,
) -> Vec<Trial<'a>> {
    let mut trials: Vec<Trial<'a>> = Vec::new();
    for (index, module) in modules.iter().enumerate() {
        let mut known = HashMap::new();
        for site_index in focus.sites(module) {
            let site = &module.sites[site_index];
            for (mutant_index, mutant) in site.mutants.iter().enumerate().filter(|_| site.ran) {
                let edits: Vec<_> = mutant.edits.iter().map(|edit| (edit.span, &edit.text)).collect();
                // The outer site comes first, and whatever ran the inner one ran the outer one too.
                let trial = *known.entry(edits).or_insert_with(|| {
                    let overlay = Overlay {
                        path: paths[index].to_owned(),
                        edits: mutant.edits.clone(),
                        ..Default::default()
                    };
                    let reach = &answers[index].sites[site_index];
                    trials.push(Trial {
                        module: index,
                        node: site.node,
                        overlay,
                        reach,
                        mutants: Vec::new(),
                    });
                    trials.len() - 1
                });
                trials[trial].mutants.push((site_index, mutant_index));
            }
        }
    }
    trials
}

pub struct Docket<'a> {
    pub context: &'a Context,
    pub modules: &'a [Module],
    pub trials: &'a [Trial<'a>],
    pub judge: &'a Judge<'a>,
    pub cache: &'a Outcomes<'a>,
    /// Given if mutants that can change no verdict are to be left untried.
    pub gaps: Option<Gaps<'a>>,
}

/// For each module and node, the tests that have killed its mutants, the latest first.
type Killers = Mutex<HashMap<(usize, usize), Vec<usize>>>;

impl Docket<'_> {
    /// The outcome of each trial, from the cache or from the sessions.
    pub fn decide(&self, sessions: &mut [Session]) -> Result<Vec<Option<Outcome>>> {
        let recalled: Vec<_> =
            self.trials.iter().map(|trial| self.cache.recall(trial, &self.judge.schedule)).collect();
        let known = |recall: &Recall| match recall {
            Recall::Outcome(outcome) => Some(outcome.clone()),
            _ => None,
        };
        let outcomes: Vec<_> = recalled.iter().map(known).collect();
        self.trials.iter().zip(&outcomes).for_each(|(trial, outcome)| self.note(trial, outcome));
        let mut open: Vec<_> = (0..outcomes.len()).filter(|&index| outcomes[index].is_none()).collect();
        // What survived before will most likely do so again, and may spare its neighbours.
        open.sort_by_cached_key(|&index| !self.cache.survived_last(&self.trials[index]));
        self.context.console.start_mutants(open.len(), self.trials.len() - open.len());
        let queue = Mutex::new(Queue::new(&open, self.trials, self.modules, sessions.len()));
        let (outcomes, killers) = (Mutex::new(outcomes), Killers::default());
        super::on_each(&mut Vec::from_iter(sessions.iter_mut().enumerate()), |(worker, session)| {
            let next = || lock(&queue).next(*worker);
            for index in std::iter::from_fn(next).flatten() {
                let trial = &self.trials[index];
                if !self.gaps.as_ref().is_some_and(|gaps| gaps.can_spare(trial)) {
                    let outcome = Some(self.try_one(session, trial, &recalled[index], &killers)?);
                    self.note(trial, &outcome);
                    lock(&outcomes)[index] = outcome;
                }
                self.context.console.advance();
            }
            Ok(())
        })?;
        Ok(std::mem::take(&mut lock(&outcomes)))
    }

    fn note(&self, trial: &Trial<'_>, outcome: &Option<Outcome>) {
        if let (Some(gaps), Some(Outcome::Survived)) = (&self.gaps, outcome) {
            gaps.add_survivor(trial);
        }
    }

    /// The tests that run any site of `module`.
    fn tests_of(&self, module: usize) -> Vec<usize> {
        Reach::union(self.trials.iter().filter(|trial| trial.module == module).map(|trial| trial.reach)).tests
    }

    fn try_one(
        &self,
        session: &mut Session,
        trial: &Trial<'_>,
        recall: &Recall,
        killers: &Killers,
    ) -> Result<Outcome> {
        self.context.interrupt.check()?;
        let (module, schedule) = (&self.modules[trial.module], &self.judge.schedule);
        let node = &module.nodes[trial.node];
        let mut likely = Vec::from_iter(self.cache.last_killer(trial).and_then(|id| schedule.index_of(id)));
        likely.extend(lock(killers).get(&(trial.module, trial.node)).into_iter().flatten());
        let neighbours = if trial.reach.at_load { self.tests_of(trial.module) } else { Vec::new() };
        let hints = Hints {
            function: node.syntax.qualname.rsplit('.').next().unwrap_or_default().trim_matches('_'),
            killers: &likely,
            neighbours: &neighbours,
            has_control: &|test| self.judge.has_control(trial.reach, test),
        };
        let batches = match recall {
            Recall::Survived(batches) => batches.clone(),
            _ => schedule.batches(trial.reach, &hints),
        };
        let judgement = self.judge.judge(session, &trial.overlay, trial.reach, batches)?;
        if let Some(killer) = judgement.killer {
            let mut killers = lock(killers);
            let of_node = killers.entry((trial.module, trial.node)).or_default();
            of_node.retain(|&other| other != killer);
            of_node.insert(0, killer);
        }
        self.cache.put(trial, schedule, &judgement);
        let (site, mutant) = trial.mutants[0];
        self.context.console.judged(module, node, &module.sites[site].mutants[mutant], &judgement.outcome);
        Ok(judgement.outcome)
    }
}
