//! All that the engine needs from the world outside it.

use std::time::Duration;

use sm_model::{Module, Mutant, Node, Outcome};
use sm_sdk::{Overlay, Run, RunReport};

use crate::{Entry, Input, Past};

/// The user has asked `sm` to stop.
#[derive(Debug, PartialEq)]
pub struct Interrupted;

/// Runs tests, one run at a time.
pub trait Runner: Send {
    /// A failure of the runner itself is a report that ends in [`End::Fault`](sm_sdk::End).
    fn run(&mut self, run: Run) -> Result<RunReport, Interrupted>;

    /// Writes `mutants` into the sandbox's files, and makes `run` in a new session that leaves out the tests in `skip`.
    /// It ends in [`End::NotSelected`](sm_sdk::End) if one of the files cannot be written so.
    fn run_written(
        &mut self,
        mutants: &[Overlay],
        skip: &[String],
        run: Run,
    ) -> Result<RunReport, Interrupted>;
}

/// Keeps outcomes from one command to the next. It may lose any of them at any time.
pub trait Store: Sync {
    /// The hash of the tools and the settings. With `None`, nothing is reused or added.
    fn environment(&self) -> Option<&str>;

    /// All that the tests depend on, the modules among it, but for the files that their digests stand for.
    fn inputs(&self) -> Vec<Input>;

    /// The hash of `input`, as it was when the command began.
    fn hash(&self, input: &Input) -> String;

    fn past(&self) -> &Past;

    fn add(&self, entry: Entry);
}

/// Hears how the work is going. Each method may be called from any thread.
pub trait Events: Sync {
    /// Of the `known` ones, some are kills that must be confirmed again.
    fn mutants_counted(&self, _to_try: usize, _known: usize, _to_confirm: usize) {}

    fn run_ended(&self, _run: &Run, _report: &RunReport, _time: Duration) {}

    /// The engine has given up a quick way, or a check, for the reason in `message`.
    fn slowed(&self, _message: &str) {}

    fn mutant_judged(&self, _module: &Module, _node: &Node, _mutant: &Mutant, _outcome: &Outcome) {}

    /// One of the mutants to try has been judged, or has turned out not to matter.
    fn mutant_done(&self) {}

    /// About this `share` of the work is done.
    fn work_done(&self, _share: f64) {}
}
