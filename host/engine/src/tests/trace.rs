//! Writes down all that the engine does in a scene, so that a test can state it in a few lines.
//!
//! A run reads like `fork fg 12 ✗2`: how it begins, the functions that have a mutant or `-`, its tests or `*` for all, and
//! the test in which it has failed. `!` marks one that has the shared resources to itself. Each mutant's outcome follows
//! its runs, and what the user is told is in brackets.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use sm_model::{Module, Mutant, Node, Outcome};
use sm_sdk::{End, Lead, Run, RunReport, Start};

use super::{Limited, Memory, Scene, ends_if};
use crate::{Events, lock};

struct Trace<'a> {
    scene: &'a Scene,
    entries: Mutex<Vec<String>>,
    /// How many mutants the progress has yet to count.
    uncounted: Mutex<usize>,
}

impl Events for Trace<'_> {
    fn mutants_counted(&self, to_try: usize, known: usize, to_confirm: usize) {
        *lock(&self.uncounted) = to_try + to_confirm;
        lock(&self.entries).extend((known > 0).then(|| format!("[{known} known, {to_confirm} to confirm]")));
    }

    fn run_ended(&self, run: &Run, report: &RunReport, _: Duration) {
        let how = match (run.lead, run.start) {
            (Lead::None, Start::Fresh) if !run.carried.is_empty() => "written".into(),
            (Lead::None, start) => format!("{start:?}"),
            (Lead::Advance, Start::Reload) => "load".into(),
            (lead, _) => format!("{lead:?}"),
        };
        let mutated = self.scene.mutated(run).into_iter().map(|node| &*self.scene.module.nodes[node].name);
        let tests: String = match self.scene.tests_of(run) {
            all if run.tests.is_none() && all.len() == self.scene.baseline.tests.len() => "*".into(),
            some => some.iter().map(usize::to_string).collect(),
        };
        let end = match (report.end, report.test.as_ref().map_or("", |id| &id[1..])) {
            (End::Passed, _) => String::new(),
            (End::Failed, test) => format!("✗{test}"),
            (end, test) => format!("{end:?}{test}"),
        };
        let alone = if run.shares_nothing { "" } else { "!" };
        let mutated =
            Some(String::from_iter(mutated)).filter(|names| !names.is_empty()).unwrap_or("-".into());
        lock(&self.entries).push(match run.lead {
            Lead::Dismiss => format!("dismiss{alone}"),
            _ => format!("{}{alone} {mutated} {tests} {end}", how.to_lowercase()),
        });
    }

    fn slowed(&self, message: &str) {
        lock(&self.entries).push(format!("[{message}]"));
    }

    fn mutant_judged(&self, _: &Module, node: &Node, _: &Mutant, outcome: &Outcome) {
        lock(&self.entries).push(format!(
            "{} {}",
            node.name,
            outcome
                .to_string()
                .trim_end_matches(": it failed")
                .replace("loading or ending the suite", "no test")
        ));
    }

    fn work_done(&self, share: f64) {
        assert!(0.0 < share && share < 1.0, "{share}");
    }

    fn mutant_done(&self) {
        *lock(&self.uncounted) -= 1;
    }
}

impl Scene {
    /// A script in which each function's mutant fails one test, and nothing else fails.
    pub(super) fn kills<'a>(
        &'a self,
        pairs: &'a [(usize, usize)],
    ) -> impl Fn(&Run) -> RunReport + Copy + Send + 'a {
        move |run| {
            let mutated = self.mutated(run);
            self.report(run, |test| {
                ends_if(mutated.iter().any(|&one| pairs.contains(&(one, test))), End::Failed)
            })
        }
    }

    #[track_caller]
    pub(super) fn plays(
        &self,
        script: impl FnMut(&Run) -> RunReport + Clone + Send,
        expected: &str,
    ) -> Module {
        self.plays_after(Memory::default, script, expected)
    }

    /// Checks the trace. Also checks that an interruption at any run ends the work, and leaves no other outcome.
    #[track_caller]
    pub(super) fn plays_after(
        &self,
        store: impl Fn() -> Memory,
        script: impl FnMut(&Run) -> RunReport + Clone + Send,
        expected: &str,
    ) -> Module {
        const PLENTY: usize = 1000;
        let trace = Trace { scene: self, entries: Mutex::default(), uncounted: Mutex::default() };
        let mut whole = script.clone();
        let mut runner = [Limited(&mut whole, Some(PLENTY))];
        let (module, tried) = self.tried(&mut runner, &store(), &trace);
        let mut entries = trace.entries.into_inner().unwrap();
        entries.extend(tried.flaky.iter().map(|test| format!("{test} is flaky")));
        entries.extend((tried.postponed > 0).then(|| format!("{} postponed", tried.postponed)));
        let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ").replace(" ,", ",");
        assert_eq!(words(&entries.join(", ")), words(expected));
        assert_eq!((tried.interrupted_with, *lock(&trace.uncounted)), (None, 0));
        for runs in 0..PLENTY - runner[0].1.unwrap() {
            let (cut, tried) = self.tried(&mut [Limited(&mut script.clone(), Some(runs))], &store(), &());
            let pairs = cut.sites.iter().zip(&module.sites).filter(|(site, _)| site.ran);
            let pairs = pairs.flat_map(|(one, other)| one.mutants.iter().zip(&other.mutants));
            let mut untried = BTreeSet::new();
            for (early, last) in pairs {
                untried.extend((early.outcome.is_none() && last.outcome.is_some()).then(|| early.span()));
                assert!(
                    early.outcome.is_none()
                        || early.outcome == last.outcome
                        || entries.concat().contains("is flaky")
                );
            }
            let left = tried.interrupted_with.expect("the interruption is reported");
            assert!(left == untried.len() || self.focus.verdicts_only, "{left} are left after {runs} runs");
        }
        module
    }
}
