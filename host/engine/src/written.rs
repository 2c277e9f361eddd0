//! Runs tests in a new session, on files that have mutants written into them.

use std::collections::BTreeSet;
use std::sync::Mutex;

use sm_model::Module;
use sm_sdk::{Edit, End, Overlay, Run, RunReport, Start};

use crate::locks::Isolation;
use crate::mutation::Mutation;
use crate::runs::{Attempt, Runs};
use crate::threads::lock;
use crate::{Batch, Interrupted, Runner};

/// Many mutants together may be slow, and a lone one is held to its limits anyway.
const SLOWNESS: f64 = 2.0;

pub struct WrittenRuns<'a> {
    pub runs: &'a Runs<'a>,
    pub mutations: &'a [Mutation<'a>],
    modules: &'a [Module],
    /// The tests that fail after any edit, as a check of formatting does. They prove nothing.
    left_out: Mutex<BTreeSet<usize>>,
    /// The modules in which a harmless edit has passed the rest.
    controlled: Mutex<BTreeSet<usize>>,
}

impl<'a> WrittenRuns<'a> {
    pub fn new(runs: &'a Runs<'a>, modules: &'a [Module], mutations: &'a [Mutation<'a>]) -> Self {
        Self { runs, mutations, modules, left_out: Mutex::default(), controlled: Mutex::default() }
    }

    pub fn left_out(&self) -> BTreeSet<usize> {
        lock(&self.left_out).clone()
    }

    /// Runs `batch` with the mutations at the indexes in `group`.
    pub fn run(
        &self,
        runner: &mut dyn Runner,
        group: &[usize],
        batch: &Batch,
    ) -> Result<RunReport, Interrupted> {
        let overlays = Vec::from_iter(group.iter().map(|&index| self.mutations[index].overlay.clone()));
        self.make(runner, &overlays, batch)
    }

    /// Runs `batch` with nothing but blank lines added to the modules of `group`.
    pub fn control(
        &self,
        runner: &mut dyn Runner,
        group: &[usize],
        batch: &Batch,
    ) -> Result<RunReport, Interrupted> {
        let harmless = |module: &Module| Overlay {
            path: module.path_in(self.runs.options.prefix).into(),
            edits: vec![Edit::insert(module.text.len(), "\n\n\n")],
            ..Default::default()
        };
        let overlays = self.modules_of(group).into_iter().map(|module| harmless(&self.modules[module]));
        self.make(runner, &Vec::from_iter(overlays), batch)
    }

    /// Leaves out each test that fails the control of `group`. Gives any other failure.
    pub fn failed_control(
        &self,
        runner: &mut dyn Runner,
        group: &[usize],
    ) -> Result<Option<RunReport>, Interrupted> {
        let modules = self.modules_of(group);
        while !modules.is_subset(&lock(&self.controlled)) {
            let left_out = self.left_out();
            let report = self.control(runner, group, &Batch::ALL)?;
            match self.runs.schedule.failing_test(&report) {
                _ if report.end == End::Passed && report.ran > 0 => lock(&self.controlled).extend(&modules),
                Some(test) if report.end == End::Failed && !left_out.contains(&test) => {
                    let name = &self.runs.schedule.test(test).name;
                    self.runs
                        .events
                        .slowed(&format!("{name} fails after any edit to the code, so it proves nothing"));
                    lock(&self.left_out).insert(test);
                }
                _ => return Ok(Some(report)),
            }
        }
        Ok(None)
    }

    fn modules_of(&self, group: &[usize]) -> BTreeSet<usize> {
        group.iter().map(|&index| self.mutations[index].module).collect()
    }

    fn make(
        &self,
        runner: &mut dyn Runner,
        written: &[Overlay],
        batch: &Batch,
    ) -> Result<RunReport, Interrupted> {
        let (runs, mut unwanted) = (self.runs, self.left_out());
        // A flaky test still runs for what it leaves, where the adapter can forgive its failure.
        unwanted.extend(runs.flakiness.tests().into_iter().filter(|_| !runs.baseline.offers_leader));
        let splits_groups =
            matches!(batch, Batch::Only(tests) if runs.schedule.complete(tests.clone()) != *tests);
        let attempt = Attempt {
            slowness: SLOWNESS,
            splits_groups,
            ..Attempt::new(None, batch.without(&unwanted), Start::Fresh)
        };
        let (skip, mut isolation) =
            (runs.schedule.ids(&Vec::from_iter(unwanted)), runs.isolation_for(&attempt));
        loop {
            let run = Run { skip: Vec::new(), ..runs.request(&attempt, isolation, 1.0) };
            let shown = Run { carried: written.to_vec(), ..run.clone() };
            let (report, met_another) =
                runs.in_turn(&shown, isolation, || runner.run_written(written, &skip, run))?;
            if isolation > Isolation::None
                || !(report.end == End::Refused || met_another && report.end != End::Passed)
            {
                return Ok(report);
            }
            isolation = Isolation::Resources;
        }
    }
}
