//! The engine's rules, tested against runners that follow a script and against simulated suites.

mod believing;
mod gaps;
mod judging;
mod leading;
mod ledger;
mod limits;
mod listing;
mod parts;
mod passes;
mod remembering;
mod reusing;
mod searching;
mod simulation;
mod trace;
mod written;

use std::sync::Mutex;

use sm_model::{Focus, Module, Outcome, sample};
use sm_rubric::Rubric;
use sm_sdk::{Baseline, Coverage, Edit, End, Overlay, Reach, Run, RunReport, Status, Test};

use crate::{
    Allowance, Entry, Events, Input, Interrupted, Options, Past, Runner, Store, Tried, probes, try_mutants,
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

/// It is interrupted after some runs, and must then be asked for no other.
struct Limited<'a, R>(&'a mut R, Option<usize>);

impl<R> Limited<'_, R> {
    fn runner(&mut self) -> Result<&mut R, Interrupted> {
        self.1 = self.1.expect("a run has followed an interruption").checked_sub(1);
        self.1.map(|_| &mut *self.0).ok_or(Interrupted)
    }
}

impl<R: Runner> Runner for Limited<'_, R> {
    fn run(&mut self, run: Run) -> Result<RunReport, Interrupted> {
        self.runner()?.run(run)
    }

    fn run_written(
        &mut self,
        mutants: &[Overlay],
        skip: &[String],
        run: Run,
    ) -> Result<RunReport, Interrupted> {
        self.runner()?.run_written(mutants, skip, run)
    }
}

impl Events for () {}

#[derive(Default)]
struct Memory {
    environment: Option<&'static str>,
    /// The text of the module.
    text: String,
    /// The other inputs, each with its hash.
    others: Vec<(Input, &'static str)>,
    past: Past,
    added: Mutex<Vec<Entry>>,
}

impl Memory {
    /// The store of the next command.
    fn next(self, environment: &'static str, text: &str) -> Self {
        let entries = self.past.into_entries(usize::MAX).chain(self.added.into_inner().unwrap());
        Self {
            environment: Some(environment),
            text: text.into(),
            past: entries.collect(),
            others: self.others,
            ..Self::default()
        }
    }
}

impl Store for Memory {
    fn environment(&self) -> Option<&str> {
        self.environment
    }

    fn inputs(&self) -> Vec<Input> {
        self.others.iter().map(|(input, _)| input.clone()).chain([Input::Content("m".into())]).collect()
    }

    fn hash(&self, input: &Input) -> String {
        match self.others.iter().find(|(other, _)| other == input) {
            _ if *input == Input::Content("m".into()) => self.text.clone(),
            other => other.map_or("", |(_, hash)| hash).into(),
        }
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
    rubric: Rubric,
    focus: Focus,
    most_wanted: Option<Focus>,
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
            rubric: sample::rubric(),
            focus: Focus::default(),
            most_wanted: None,
            isolate: false,
            always_selects: true,
            may_postpone: false,
        }
    }

    fn options(&self) -> Options<'_> {
        Options {
            rubric: &self.rubric,
            focus: &self.focus,
            prefix: "",
            allowance: Allowance::default(),
            isolate: self.isolate,
            always_selects: self.always_selects,
            is_crowded: false,
            most_wanted: self.most_wanted.as_ref(),
            may_postpone: self.may_postpone,
        }
    }

    /// Its module, once the mutants have been tried.
    fn tried(&self, runners: &mut [impl Runner], store: &Memory, events: &dyn Events) -> (Module, Tried) {
        let mut modules = [self.module.clone()];
        let mut runners = Vec::from_iter(runners.iter_mut().map(|runner| Limited(runner, Some(500))));
        let tried = try_mutants(&mut modules, &self.baseline, self.options(), &mut runners, store, events);
        assert!(runners.iter().all(|runner| runner.1.is_some()), "the runs do not end");
        let [module] = modules;
        (module, tried)
    }

    /// The outcome of each mutant, in source order.
    fn outcomes(&self, runners: &mut [impl Runner], store: &Memory) -> Vec<Option<Outcome>> {
        self.tried(runners, store, &()).0.sites.iter().map(|site| site.mutants[0].outcome.clone()).collect()
    }

    /// The same, after `change` to each test, which is given with its index.
    fn with_tests(mut self, change: impl Fn(usize, &mut Test)) -> Self {
        self.baseline.tests.iter_mut().enumerate().for_each(|(index, test)| change(index, test));
        self
    }

    /// The same, after `change` to who runs the function with this index.
    fn with_reach(mut self, function: usize, change: impl Fn(&mut Reach)) -> Self {
        let span = self.module.nodes[function].syntax.span;
        let reaches = self.baseline.coverage.get_mut("m").unwrap().reach.iter_mut().zip(probes(&self.module));
        reaches.filter(|(_, probe)| span.contains(*probe)).for_each(|(reach, _)| change(reach));
        self
    }

    fn at_load(self, function: usize) -> Self {
        self.with_reach(function, |reach| (reach.ran, reach.at_load) = (true, true))
    }

    /// Its site runs only at load, as a decorator does, and its body in the tests.
    fn decorated(mut self, function: usize) -> Self {
        let site = 2 * self.module.nodes.len() + function;
        self.baseline.coverage.get_mut("m").unwrap().reach[site] =
            Reach { ran: true, at_load: true, ..Default::default() };
        self
    }

    fn without_leader(mut self) -> Self {
        (self.baseline.offers_leader, self.baseline.leader_carries) = (false, false);
        self
    }

    /// Tests are in groups of this `size`, as in files under vitest.
    fn in_groups(self, size: usize) -> Self {
        self.without_leader().with_tests(|index, test| test.group = Some((index / size).to_string()))
    }

    /// The indexes of the tests that `run` asks for.
    fn tests_of(&self, run: &Run) -> Vec<usize> {
        let is_wanted =
            |id: &String| run.tests.as_ref().map_or(!run.skip.contains(id), |tests| tests.contains(id));
        (0..self.baseline.tests.len()).filter(|&test| is_wanted(&self.baseline.tests[test].id)).collect()
    }

    /// The indexes of the functions that `run` has mutants of.
    fn mutated(&self, run: &Run) -> Vec<usize> {
        let function =
            |edit: &Edit| self.module.nodes.iter().position(|node| node.syntax.span.contains(edit.span));
        let edits = run.overlay.iter().chain(&run.carried).flat_map(|mutant| &mutant.edits);
        edits.filter(|edit| edit.text == "-").filter_map(function).collect()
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

/// Functions called `f`, `g` and so on, each with one mutant.
fn functions(count: usize) -> String {
    ('f'..).take(count).map(|name| format!("def {name}\n  a + b\n")).collect()
}

fn ends_if(condition: bool, end: End) -> End {
    if condition { end } else { End::Passed }
}

fn killer(outcome: &Option<Outcome>) -> Option<&str> {
    if let Some(Outcome::Killed { test, .. }) = outcome { test.as_deref() } else { None }
}
