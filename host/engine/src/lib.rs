//! Decides which tests each mutant meets, in what order, and what their results mean.
//!
//! The engine does no I/O. It is given [`Runner`]s that run tests, a [`Store`] for outcomes that may be reused,
//! and a sink for [`Events`]. [`try_mutants`] is the way in:
//!
//! 1. `coverage` reads from the baseline who ran each site, and `mutation` lists what there is to try.
//! 2. `reuse` recalls the outcomes that still stand, and `dispatcher` spreads the rest over the runners.
//! 3. `queue` hands those out in the suite's order, as each runner's `leader` reaches the first test that runs them.
//! 4. For each, `schedule` knows the tests that it can affect, `guesses` ranks them, and `batches` sorts them into runs.
//! 5. `judge` turns the runs into an outcome. `runs` makes them, with `repeats`, `controls`, `flaky` and `locks`.
//!    `history` says what must have run before a test that kills.
//!    `delays` does the same for a mutant that only slows its function down.

mod batches;
mod controls;
mod coverage;
mod delays;
mod dispatcher;
mod flaky;
mod gaps;
mod guesses;
mod history;
mod judge;
mod leader;
mod locks;
mod mutation;
mod ports;
mod queue;
mod repeats;
mod reuse;
mod runs;
mod schedule;
#[cfg(test)]
mod tests;
mod threads;
mod waves;

pub use coverage::{Reaches, note_coverage, probes};
use dispatcher::Dispatcher;
pub use ports::{Events, Interrupted, Runner, Store};
pub use reuse::{Entry, Input, Past, Remembered, have_one_top};
pub use schedule::{Allowance, Batch, Schedule};
use sm_model::{Focus, Module};
use sm_rubric::Rubric;
use sm_sdk::Baseline;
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
    /// Whether tests are selected even in a suite that is tiny enough to run whole.
    pub always_selects: bool,
    /// Whether there are more runners than processors, so that they slow each other down.
    pub is_crowded: bool,
    /// If the run may be cut short, selects the nodes that come first. Complex ones come next.
    pub most_wanted: Option<&'a Focus>,
    /// Whether survivors that run at load may stand untried, as survivors. Any test may notice one, so they are dear.
    pub may_postpone: bool,
}

/// What a run has found out, besides the outcomes.
pub struct Tried {
    /// The names of the tests that are known to be flaky.
    pub flaky: Vec<String>,
    /// How many mutants were still to be tried, if the runners were interrupted.
    pub interrupted_with: Option<usize>,
    /// How many survivors were postponed.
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
    let runs = runs::Runs::new(baseline, options, events, store.environment().is_some());
    let reuse = reuse::Reuse::open(store, modules, &reaches, &runs);
    let leaders = leader::Leaders::new(&runs);
    let mut dispatcher = Dispatcher::new(modules, &mutations, &leaders, &reuse);
    let mut to_try = dispatcher.recall();
    let postponed = if options.may_postpone { dispatcher.postpone(&mut to_try, runners.len()) } else { 0 };
    let (outcomes, interrupted_with) = dispatcher.decide(to_try, runners);
    for (mutation, outcome) in mutations.iter().zip(outcomes) {
        for &(site, mutant) in &mutation.mutants {
            modules[mutation.module].sites[site].mutants[mutant].outcome = outcome.clone();
        }
    }
    for module in modules {
        coverage::doubt_gaps(module, baseline, options);
    }
    let flaky = runs.flakiness.tests().into_iter().map(|test| baseline.tests[test].name.clone()).collect();
    Tried { flaky, interrupted_with, postponed }
}
