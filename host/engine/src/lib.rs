//! Decides which tests each mutant meets, in what order, and what their results mean.
//!
//! The engine does no I/O. It is given [`Runner`]s that run tests, a [`Store`] for outcomes that may be reused,
//! and a sink for [`Events`]. [`try_mutants`] is the way in:
//!
//! 1. `coverage` reads from the baseline who ran each site, and `mutation` lists what there is to try, with `at_load`.
//! 2. `reuse` says which `step` each mutation begins with, and the `ledger` keeps where each stands.
//! 3. `dispatcher` spreads those steps over the runners, in the order of the `queue`.
//! 4. `search` or a `resident` looks for a mutant's killer, `passes` confirms kills many at a time, and `gaps` does so
//!    for survivors, with `written`, `tangles` and `culprits`.
//! 5. **`rule` says what a run shows.** `runs` makes the runs, with `repeats`, `flaky` and `locks`.

mod at_load;
mod coverage;
mod culprits;
mod delays;
mod dispatcher;
mod flaky;
mod gaps;
mod leader;
mod ledger;
mod locks;
mod mutation;
mod passes;
mod ports;
mod progress;
mod queue;
mod repeats;
mod resident;
mod reuse;
mod rule;
mod runs;
mod schedule;
mod search;
mod step;
mod tangles;
#[cfg(test)]
mod tests;
mod threads;
mod waves;
mod written;

use std::collections::BTreeSet;
use std::sync::Mutex;

pub use coverage::{Reaches, note_coverage, probes};
use dispatcher::Dispatcher;
use ledger::Ledger;
pub use ports::{Events, Interrupted, Runner, Store};
pub use reuse::{Entry, Input, Past, Remembered, have_one_top};
pub use schedule::{Allowance, Batch, Schedule};
use sm_model::{Focus, Module, Outcome};
use sm_rubric::Rubric;
use sm_sdk::Baseline;
use step::Step;
pub use threads::{lock, on_each};

/// How to try the mutants of one suite.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub rubric: &'a Rubric,
    pub focus: &'a Focus,
    /// The folder of the suite's project, from the root. The baseline's paths count from there.
    pub prefix: &'a str,
    pub allowance: Allowance,
    /// Whether each mutant gets a fresh process and the whole suite.
    pub isolate: bool,
    /// Whether tests are skipped, and passes shared, even where running them all would be quicker.
    pub always_selects: bool,
    /// Whether there are more runners than processors, so that they slow each other down.
    pub is_crowded: bool,
    /// If the run may be cut short, selects the nodes that come first. Complex ones come next.
    pub most_wanted: Option<&'a Focus>,
    /// Whether this is a first answer, in which old kills and survivors may stand unconfirmed.
    pub may_postpone: bool,
}

/// What a run has found out, besides the outcomes.
pub struct Tried {
    /// The names of the tests that are known to be flaky.
    pub flaky: Vec<String>,
    /// How many mutants were still to be tried, if the runners were interrupted.
    pub interrupted_with: Option<usize>,
    /// How many outcomes stand unconfirmed.
    pub postponed: usize,
}

/// Fills in the coverage of `modules`, and the outcome of each mutant in focus.
///
/// `baseline` must be green, and must answer the [`probes`] of each module.
pub fn try_mutants(
    modules: &mut [Module],
    baseline: &Baseline,
    options: Options<'_>,
    runners: &mut [impl Runner],
    store: &dyn Store,
    events: &dyn Events,
) -> Tried {
    let reaches: Vec<_> = modules
        .iter_mut()
        .map(|module| note_coverage(module, baseline, options.rubric, options.prefix))
        .collect();
    let mutations = mutation::list(modules, &reaches, baseline, options);
    let runs = runs::Runs::new(baseline, options, events);
    let (reuse, rule) = (reuse::Reuse::open(store, modules, &reaches, &runs), rule::Rule::new(&runs));
    reuse.flaky_tests().for_each(|test| runs.flakiness.note(test));
    let (mut ledger, mut postponed) = (Ledger::new(modules, &mutations, options.focus.verdicts_only), 0);
    let (mut to_try, mut to_confirm) = (BTreeSet::new(), BTreeSet::new());
    for (index, mutation) in mutations.iter().enumerate() {
        let refused = baseline.not_built.iter().find(|(overlay, _)| *overlay == mutation.overlay);
        let refused =
            refused.map(|(_, detail)| Step::Done(Outcome::NotBuilt { detail: detail.clone() }, None));
        let recalled = refused.or_else(|| {
            reuse.recall(mutation).filter(|step| !options.isolate || matches!(step, Step::Done(..)))
        });
        let is_new = recalled.is_none();
        let step =
            match (recalled.unwrap_or(mutation.first_step(options.isolate)), reuse.last_outcome(mutation)) {
                (Step::Confirm(_), Some(outcome))
                    if options.may_postpone && reuse.has_same_killer(mutation) =>
                {
                    postponed += 1;
                    Step::Done(outcome.clone(), None)
                }
                (Step::Confirm(killer), _) if reuse.has_same_killer(mutation) => {
                    runs.flakiness.note_repeat(killer);
                    Step::Confirm(killer)
                }
                (step, _) => step,
            };
        match step {
            Step::Gaps { .. } if is_new && mutation.is_exercised => to_try.insert(index),
            Step::Done(..) | Step::Gaps { .. } => false,
            Step::Confirm(_) => to_confirm.insert(index),
            _ => to_try.insert(index),
        };
        ledger.set(index, step);
    }
    let is_built = |index: usize| !matches!(ledger.step(index), Step::Done(Outcome::NotBuilt { .. }, _));
    let exercised =
        (0..mutations.len()).filter(|&index| mutations[index].is_exercised && is_built(index)).count();
    events.mutants_counted(to_try.len(), exercised - to_try.len(), to_confirm.len());

    let search = search::Search::new(&rule, runners.len());
    let dispatcher = Dispatcher {
        modules,
        mutations: &mutations,
        rule: &rule,
        search: &search,
        written: written::WrittenRuns::new(&runs, modules, &mutations),
        reuse: &reuse,
        ledger: Mutex::new(ledger),
        passed: gaps::Passed::default(),
        progress: progress::Progress::new(&runs, &mutations, to_try.union(&to_confirm).copied()),
    };
    let all = Vec::from_iter(0..mutations.len());
    let is_open = |&index: &usize| !matches!(lock(&dispatcher.ledger).step(index), Step::Done(..));
    let open = || all.iter().copied().filter(is_open).collect();
    let waves =
        options.most_wanted.map_or(Vec::new(), |changed| waves::cut(open(), modules, &mutations, changed));
    let ended = waves
        .into_iter()
        .chain([all])
        .try_for_each(|wave| dispatcher.decide(&BTreeSet::from_iter(wave), runners));
    dispatcher.void_kills_by_flaky_tests();

    let (ledger, mut untried) = (lock(&dispatcher.ledger), 0);
    let noticed = ledger.noticed_sites();
    let has_run = |mutation: &mutation::Mutation<'_>, site| {
        mutation.is_exercised || noticed.contains(&(mutation.module, site))
    };
    let outcome = |(index, mutation): (usize, &mutation::Mutation<'_>)| match ledger.step(index) {
        Step::Done(outcome, _) => Some(outcome.clone()),
        Step::Gaps { .. } if options.may_postpone => {
            postponed += 1;
            Some(Outcome::Survived)
        }
        _ => {
            untried += usize::from(has_run(mutation, mutation.mutants[0].0) && !ledger.can_spare(index));
            None
        }
    };
    let outcomes = Vec::from_iter(mutations.iter().enumerate().map(outcome));
    drop(ledger);
    drop(dispatcher);
    for (mutation, outcome) in mutations.iter().zip(outcomes) {
        let module = &mut modules[mutation.module];
        for &(site, mutant) in &mutation.mutants {
            if matches!(outcome, Some(Outcome::NotBuilt { .. })) && !mutation.is_exercised {
                module.sites[site].mutants[mutant].outcome = outcome.clone();
            } else if has_run(mutation, site) {
                module.nodes[mutation.node].executed |= !mutation.is_exercised;
                let site = &mut module.sites[site];
                (site.ran, site.ran_unseen) = (true, !mutation.is_exercised);
                site.mutants[mutant].outcome = outcome.clone();
            }
        }
    }
    for module in modules {
        coverage::doubt_gaps(module, baseline, options);
    }
    let flaky = runs.flakiness.tests().into_iter().map(|test| baseline.tests[test].name.clone()).collect();
    Tried { flaky, interrupted_with: ended.err().map(|_| untried), postponed }
}
