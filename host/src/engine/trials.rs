//! Spreads the mutants of one job over its sessions.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use sm_sdk::{Overlay, Reach};

use super::Focus;
use super::coverage::Answers;
use super::judge::Judge;
use crate::adapters::Session;
use crate::cache::Outcomes;
use crate::context::Context;
use crate::error::Result;
use crate::interrupt::lock;
use crate::survey::{Module, Outcome};

/// A worker takes this many mutants of one node at a time, since one test tends to kill them all.
const HELPING: usize = 12;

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
}

impl Docket<'_> {
    /// The outcome of each trial, from the cache or from the sessions.
    pub fn decide(&self, sessions: &mut [Session]) -> Result<Vec<Outcome>> {
        let known: Vec<_> =
            self.trials.iter().map(|trial| self.cache.get(trial, &self.judge.schedule)).collect();
        let mut by_node: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, trial) in self.trials.iter().enumerate().filter(|(index, _)| known[*index].is_none()) {
            by_node.entry((trial.module, trial.node)).or_default().push(index);
        }
        let open = by_node.values().map(Vec::len).sum();
        self.context.console.start_mutants(open, self.trials.len() - open);
        let helping = HELPING.min(open.div_ceil(sessions.len())).max(1);
        let queue = Mutex::new(by_node.values().flat_map(|trials| trials.chunks(helping)));
        let (outcomes, killers) = (Mutex::new(known), Mutex::new(HashMap::new()));
        let next = || lock(&queue).next();
        super::on_each(sessions, |session| {
            for &index in std::iter::from_fn(next).flatten() {
                let outcome = self.try_one(session, &self.trials[index], &killers)?;
                lock(&outcomes)[index] = Some(outcome);
            }
            Ok(())
        })?;
        Ok(lock(&outcomes).drain(..).flatten().collect())
    }

    fn try_one(
        &self,
        session: &mut Session,
        trial: &Trial<'_>,
        killers: &Mutex<HashMap<(usize, usize), Vec<usize>>>,
    ) -> Result<Outcome> {
        self.context.interrupt.check()?;
        let (module, schedule) = (&self.modules[trial.module], &self.judge.schedule);
        let node = &module.nodes[trial.node];
        let mut likely = Vec::from_iter(self.cache.last_killer(trial).and_then(|id| schedule.index_of(id)));
        if likely.is_empty() {
            likely = lock(killers).get(&(trial.module, trial.node)).cloned().unwrap_or_default();
        }
        let own_name = node.syntax.qualname.rsplit('.').next().unwrap_or_default().trim_matches('_');
        let batches = schedule.batches(trial.reach, own_name, &likely);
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
