//! The engine's rules, tested against runners that follow a script and against simulated suites.

mod judging;
mod reusing;
mod simulation;

use std::sync::Mutex;

use sm_model::{Focus, Module, Outcome, sample};
use sm_sdk::{Baseline, Coverage, End, Overlay, Reach, Run, RunReport, Status, Test};

use crate::{
    Allowance, Entry, Events, Input, Interrupted, Options, Past, Runner, Store, probes, try_mutants,
};

impl<F: FnMut(&Run) -> RunReport + Send> Runner for F {
    fn run(&mut self, run: Run) -> Result<RunReport, Interrupted> {
        Ok(self(&run))
    }

    /// The script sees the written mutants as carried ones, in a fresh run.
    fn run_written(
        &mut self,
        mutants: &[Overlay],
        skip: &[String],
        run: Run,
    ) -> Result<RunReport, Interrupted> {
        Ok(self(&Run { carried: mutants.to_vec(), skip: skip.to_vec(), ..run }))
    }
}

impl Events for () {}

#[derive(Default)]
struct Memory {
    environment: Option<&'static str>,
    /// The text of the module.
    text: String,
    past: Past,
    added: Mutex<Vec<Entry>>,
}

impl Memory {
    /// The store of the next command.
    fn next(self, environment: &'static str, text: &str) -> Self {
        let entries = self.past.into_entries(usize::MAX).chain(self.added.into_inner().unwrap());
        Self { environment: Some(environment), text: text.into(), past: entries.collect(), ..Self::default() }
    }
}

impl Store for Memory {
    fn environment(&self) -> Option<&str> {
        self.environment
    }

    fn inputs(&self) -> Vec<Input> {
        vec![Input::Content("m".into())]
    }

    fn hash(&self, input: &Input) -> String {
        if self.inputs().contains(input) { self.text.clone() } else { String::new() }
    }

    fn past(&self) -> &Past {
        &self.past
    }

    fn add(&self, entry: Entry) {
        self.added.lock().unwrap().push(entry);
    }
}

/// One module, in the toy language of [`sample`], and a suite for it.
struct Scene {
    module: Module,
    baseline: Baseline,
    focus: Focus,
    isolate: bool,
    always_selects: bool,
    may_postpone: bool,
}

impl Scene {
    /// `calls` lists the functions, by index, that each test runs. The tests are called `t0`, `t1` and so on.
    fn new(text: &str, calls: &[&[usize]]) -> Self {
        let module = sample::module(text);
        let test = |index| {
            let id = format!("t{index}");
            Test {
                name: id.clone(),
                digest: id.clone(),
                id,
                status: Status::Passed,
                seconds: 0.01,
                ..Default::default()
            }
        };
        let reach = |probe| {
            let node = module.nodes.iter().position(|node| node.syntax.span.contains(probe)).unwrap();
            let tests: Vec<_> = (0..calls.len()).filter(|&test| calls[test].contains(&node)).collect();
            Reach { ran: !tests.is_empty(), tests, ..Default::default() }
        };
        let coverage =
            Coverage { reach: probes(&module).into_iter().map(reach).collect(), ..Default::default() };
        let tests = (0..calls.len()).map(test).collect();
        let coverage = [("m".into(), coverage)].into();
        let baseline =
            Baseline { tests, coverage, offers_leader: true, leader_carries: true, ..Default::default() };
        Self {
            module,
            baseline,
            focus: Focus::default(),
            isolate: false,
            always_selects: true,
            may_postpone: false,
        }
    }

    /// The outcome of each mutant, in source order.
    fn outcomes(&self, runners: &mut [impl Runner], store: &Memory) -> Vec<Option<Outcome>> {
        let options = Options {
            rubric: &sample::rubric(),
            focus: &self.focus,
            prefix: "",
            allowance: Allowance::default(),
            isolate: self.isolate,
            always_selects: self.always_selects,
            is_crowded: false,
            most_wanted: None,
            may_postpone: self.may_postpone,
        };
        let mut modules = [self.module.clone()];
        try_mutants(&mut modules, &self.baseline, options, runners, store, &());
        modules[0].sites.iter().map(|site| site.mutants[0].outcome.clone()).collect()
    }

    /// The indexes of the tests that `run` asks for.
    fn tests_of(&self, run: &Run) -> Vec<usize> {
        let is_wanted =
            |id: &String| run.tests.as_ref().map_or(!run.skip.contains(id), |tests| tests.contains(id));
        (0..self.baseline.tests.len()).filter(|&test| is_wanted(&self.baseline.tests[test].id)).collect()
    }

    /// The indexes of the functions that `run` has mutants of.
    fn mutated(&self, run: &Run) -> Vec<usize> {
        let function = |mutant: &Overlay| {
            self.module.nodes.iter().position(|node| node.syntax.span.contains(mutant.edits[0].span))
        };
        run.overlay
            .iter()
            .chain(&run.carried)
            .filter(|mutant| mutant.edits[0].text == "-")
            .filter_map(function)
            .collect()
    }

    /// What comes of `run`, if it ends as `end` says for the first of its tests for which that is no pass.
    fn report(&self, run: &Run, mut end: impl FnMut(usize) -> End) -> RunReport {
        let mut report = RunReport { end: End::Passed, start: run.start, loaded: true, ..Default::default() };
        for test in self.tests_of(run) {
            let (end, id) = (end(test), &self.baseline.tests[test].id);
            report.ran += 1;
            if end != End::Passed && !run.tolerate.contains(id) {
                return RunReport { end, test: Some(id.clone()), ..report };
            }
        }
        report
    }
}

fn killer(outcome: &Option<Outcome>) -> Option<&str> {
    if let Some(Outcome::Killed { test, .. }) = outcome { test.as_deref() } else { None }
}
