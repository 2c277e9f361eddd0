//! A session: a worker that has collected the tests, and slower ones for the mutants that it cannot take.

mod leading;
mod mutants;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sm_sdk::operators::{FOLLOW_PROCESSES, TIMING_TEST};
use sm_sdk::process::{self, Answer, Readiness, Supervised, Supervisor, real_path};
use sm_sdk::{
    Baseline, BaselineRequest, Cancel, End, Error, Held, Lead, Limits, Result, Run, RunReport, Session,
    SourceFile, Start, Suite,
};

use super::conventions::Convention;
use super::environment;
use super::protocol::{Assignment, Message, Settings};
use super::traceback::without_own_frames;
use super::worker_files::{PACKAGE, SCRIPTS};
use mutants::Mutants;

pub struct PytestSession {
    suite: Suite,
    supervisor: Supervisor,
    python: PathBuf,
    convention: Convention,
    opened: Instant,
    /// How long the first worker took to collect the tests.
    startup_seconds: Option<f64>,
    /// The workers that fork. `None` marks a way of starting that this project does not allow.
    workers: BTreeMap<Start, Option<Supervised>>,
    /// The process of the warm worker, once that has loaded the project.
    loaded_worker: Option<u32>,
    /// The path of each module, by its real path.
    paths: BTreeMap<PathBuf, String>,
    mutants: Mutants,
}

impl PytestSession {
    pub fn open(suite: Suite, cancel: Cancel) -> Result<Self> {
        let python = environment::interpreter(&suite.project)?;
        process::unpack(&suite.scratch, SCRIPTS)?;
        let package = process::unpack_once(&suite.project.tools, PACKAGE)
            .or_else(|_| process::unpack_once(&suite.scratch, PACKAGE))?;
        std::os::unix::fs::symlink(package.join("sm_worker"), suite.scratch.join("sm_worker"))?;
        let paths = suite
            .modules
            .iter()
            .map(|module| (real_path(&suite.project.root, &module.path), module.path.clone()));
        let mut session = Self {
            supervisor: Supervisor::new(&suite, cancel)?,
            paths: paths.collect(),
            convention: Convention::of(&suite.project.root),
            suite,
            python,
            opened: Instant::now(),
            startup_seconds: None,
            workers: BTreeMap::new(),
            loaded_worker: None,
            mutants: Mutants::default(),
        };
        let warm = session.spawn(Start::Warm)?;
        session.workers.insert(Start::Warm, Some(warm));
        Ok(session)
    }

    fn spawn(&self, start: Start) -> Result<Supervised> {
        // No other kind of worker touches the project before it has an assignment.
        if start == Start::Warm {
            self.supervisor.restore_files()?;
        }
        self.spawn_with(start, true)
    }

    fn spawn_with(&self, start: Start, seeds_random: bool) -> Result<Supervised> {
        let Suite { project, scratch, .. } = &self.suite;
        let temporary = scratch.join(format!("t{}", start as u8));
        let mut command = project.command(&self.python);
        command
            .arg(scratch.join("start.py"))
            .env("HYPOTHESIS_STORAGE_DIRECTORY", temporary.join("hypothesis"))
            // numba would serve the code from before the mutant.
            .env("NUMBA_CACHE_DIR", temporary.join("numba"));
        // Every worker must collect the same tests in the same order.
        if std::env::var_os("PYTHONHASHSEED").is_none() && !project.env.contains_key("PYTHONHASHSEED") {
            command.env("PYTHONHASHSEED", "0");
        }
        let settings = Settings { seeds_random, ..self.settings(start, &temporary)? };
        self.supervisor.spawn(command, temporary, &settings)
    }

    fn settings(&self, start: Start, temporary: &Path) -> Result<Settings<'_>> {
        let Suite { project, scratch, .. } = &self.suite;
        let mut arguments =
            Vec::from_iter(self.convention.arguments().iter().map(|&argument| argument.to_owned()));
        arguments.extend_from_slice(&project.runner_args);
        arguments.push(format!("--basetemp={}", temporary.join("pytest").display()));
        arguments.extend(["-o".into(), format!("cache_dir={}", temporary.join("cache").display())]);
        arguments.extend(self.suite.tests.iter().map(|test| project.root.join(test).display().to_string()));
        let mut candidates = BTreeMap::new();
        for (index, file) in self.suite.candidates.iter().enumerate() {
            let text = process::stash(scratch, &format!("candidate{index}"), &file.text)?;
            candidates.insert(real_path(&project.root, &file.path), text);
        }
        Ok(Settings {
            mode: start,
            measures: self.suite.measures && start == Start::Warm,
            is_early: self.suite.is_early,
            runs_django: self.convention == Convention::Django,
            root: &project.root,
            sandbox: self.suite.sandbox.as_ref(),
            scratch,
            cache: self.suite.cache.as_deref(),
            fallback: environment::fallback_folder(project, &self.python),
            targets: self.paths.keys().collect(),
            candidates,
            skip: &self.suite.skip,
            sealed: self.suite.sealed.iter().map(|path| real_path(&project.root, path)).collect(),
            seed: process::seed(),
            seeds_random: true,
            arguments,
        })
    }

    /// Why a worker will not run the suite.
    fn refusal(&self, readiness: Readiness<Message>, worker: &Supervised) -> Error {
        let failure = match readiness {
            Readiness::Said(Message::Missing { tool }) => {
                return environment::missing(&tool, &self.suite.project, &self.python);
            }
            Readiness::Said(Message::Fault { detail }) => return Error::fault(detail),
            Readiness::Said(Message::Uncollected { errors }) => {
                let shown = errors
                    .iter()
                    .take(3)
                    .map(|error| format!("\n{}\n{}", error.name, without_own_frames(&error.text)));
                format!("pytest cannot collect the tests:{}", shown.collect::<String>())
            }
            Readiness::Said(Message::Stopped { status }) => {
                format!("pytest stopped with exit code {status}:\n{}", without_own_frames(&worker.output()))
            }
            Readiness::Silent(End::Crashed) => {
                format!("Python stopped before any test ran:\n{}", worker.output())
            }
            Readiness::Silent(_) => return Error::suite("pytest did not finish collecting in time"),
            _ => return Error::fault("the worker spoke out of turn"),
        };
        let by_hand = format!("see that `{} -m pytest` passes by itself", self.python.display());
        Error::while_measuring(failure).hint(by_hand)
    }

    fn assignment<'a>(&mut self, run: &'a Run) -> Result<Assignment<'a>> {
        Ok(Assignment::Run {
            tests: run.tests.as_deref(),
            skip: &run.skip,
            tolerate: &run.tolerate,
            mutant: run
                .overlay
                .as_ref()
                .map(|overlay| self.mutants.one(&self.suite, overlay))
                .transpose()?
                .map(Box::new),
            test_cpu_seconds: run.limits.test_cpu_seconds,
            keeps_fixtures: run.lead == Lead::Borrow,
            counts_loop: run.counts_loop.as_deref(),
        })
    }

    /// Starts `run` in the warmest way that it and the project allow.
    fn run_tests(&mut self, run: &Run) -> Result<RunReport> {
        let assignment = self.assignment(run)?;
        // A warm worker that is still loading would lose the files that it is making, or leave them to this run.
        if run.start > Start::Warm
            && self.loaded_worker.is_none()
            && let Some(Some(mut early)) = self.workers.remove(&Start::Warm)
        {
            self.close(&mut early);
        }
        for start in [Start::Warm, Start::Reload].into_iter().filter(|&start| start >= run.start) {
            let report = match (start, run.lead) {
                (Start::Warm, Lead::Fork | Lead::Borrow) => self.run_from_leader(&assignment, run)?,
                _ => self.run_forked(start, &assignment, run)?,
            };
            if let Some(report) = report {
                return Ok(RunReport { start, ..report });
            }
        }
        if let Some(overlay) = run.overlay.as_ref().filter(|_| run.start < Start::Fresh)
            && self.workers.get(&Start::Reload).is_some_and(Option::is_some)
        {
            let path = &overlay.path;
            self.suite
                .warn(&format!("pytest imports {path} as it starts, so some mutants take a slower way"));
        }
        Ok(RunReport { start: Start::Fresh, ..self.run_fresh(&assignment, run)? })
    }

    /// Runs `assignment` in a fork, or gives `None` if it needs a colder start.
    fn run_forked(
        &mut self,
        start: Start,
        assignment: &Assignment<'_>,
        run: &Run,
    ) -> Result<Option<RunReport>> {
        let Some(mut worker) = self.take_ready(start, run)? else { return Ok(None) };
        let report = into_report(worker.work(assignment, run).inspect_err(|_| self.close(&mut worker))?);
        self.put_back(start, worker, report.as_ref());
        Ok(report)
    }

    /// The worker of `start`, with a fork that waits for an assignment. `None` if there can be no such fork.
    fn take_ready(&mut self, start: Start, run: &Run) -> Result<Option<Supervised>> {
        let mut worker = match self.workers.insert(start, None) {
            None => self.spawn(start)?,
            Some(Some(worker)) => worker,
            Some(None) => return Ok(None),
        };
        if worker.has_leader() {
            return Ok(Some(worker));
        }
        match self.ready(start, &mut worker, run.limits.wall_seconds)? {
            Readiness::Forked => return Ok(Some(worker)),
            Readiness::Said(Message::CannotFork) => worker.close(),
            // It may only have been slow this once, so the next run tries again.
            Readiness::Silent(End::OutOfTime) => drop(self.workers.remove(&start)),
            failure => {
                let cause = self.refusal(failure, &worker).message;
                self.suite
                    .warn(&format!("a worker did not start, so some mutants take a slower way: {cause}"));
            }
        }
        Ok(None)
    }

    /// Waits for `worker`, and keeps the files that it has made if it has just loaded the project.
    fn ready(
        &mut self,
        start: Start,
        worker: &mut Supervised,
        seconds: Option<f64>,
    ) -> Result<Readiness<Message>> {
        let readiness = worker.ready(seconds);
        if readiness.is_err() {
            self.close(worker);
        }
        if start == Start::Warm && self.loaded_worker.replace(worker.id()) != Some(worker.id()) {
            worker.keep_files()?;
        }
        readiness
    }

    /// Lets the project's last hooks run. A worker that is still loading is waited for only if there are some.
    fn close(&self, worker: &mut Supervised) {
        if self.loaded_worker == Some(worker.id()) || self.suite.scratch.join("has-last-hooks").exists() {
            worker.close();
        }
    }

    /// After a fault, the next run gets a new worker.
    fn put_back(&mut self, start: Start, worker: Supervised, report: Option<&RunReport>) {
        if report.is_some_and(|report| report.end == End::Fault) {
            self.workers.remove(&start);
        } else {
            self.workers.insert(start, Some(worker));
        }
    }

    fn run_fresh(&self, assignment: &Assignment<'_>, run: &Run) -> Result<RunReport> {
        // Tests may draw names for what they keep on a server, where the same names would be taken already.
        let mut worker = self.spawn_with(Start::Fresh, run.shares_nothing)?;
        match worker.ready(run.limits.wall_seconds)? {
            Readiness::Said(Message::CannotFork) => {
                Ok(into_report(worker.work(assignment, run)?).unwrap_or_default())
            }
            failure => Err(self.refusal(failure, &worker)),
        }
    }
}

/// `None` if the run needs a colder start.
fn into_report(answer: Answer<Message>) -> Option<RunReport> {
    match answer {
        Answer::Said(Message::Done { report }) => Some(report),
        Answer::Said(Message::NeedsReload) => None,
        Answer::Said(_) => {
            Some(RunReport { detail: "the worker spoke out of turn".into(), ..Default::default() })
        }
        Answer::Stopped(report, Some(Message::Done { report: last })) => {
            Some(RunReport { turns: last.turns, loop_name: last.loop_name, ..*report })
        }
        Answer::Stopped(report, _) => Some(*report),
    }
}

impl Session for PytestSession {
    fn begin(&mut self, modules: Vec<SourceFile>) -> Result<()> {
        (self.suite.modules, self.suite.is_early) = (modules, false);
        let worker = self.workers.get_mut(&Start::Warm).and_then(Option::as_mut);
        let worker = worker.ok_or_else(|| Error::fault("no worker is waiting"))?;
        let head_start = worker.release(&())?;
        self.opened = Instant::now() - head_start;
        Ok(())
    }

    fn baseline(&mut self, request: &BaselineRequest) -> Result<Baseline> {
        let mut worker = match self.workers.insert(Start::Warm, None).flatten() {
            Some(worker) => worker,
            None => self.spawn(Start::Warm)?,
        };
        let can_fork = match self.ready(Start::Warm, &mut worker, request.wall_seconds)? {
            Readiness::Forked => true,
            Readiness::Said(Message::CannotFork) => false,
            failure => return Err(self.refusal(failure, &worker)),
        };
        let startup_seconds = *self.startup_seconds.get_or_insert(self.opened.elapsed().as_secs_f64());
        // The baseline leaves a processor idle, on which this can start for nothing.
        if can_fork && !request.probes.is_empty() && !self.workers.contains_key(&Start::Reload) {
            self.workers.insert(Start::Reload, Some(self.spawn(Start::Reload)?));
        }
        let names = |list| Vec::from_iter(request.operators.names(TIMING_TEST, list));
        let assignment = Assignment::Baseline {
            timing_operator: TIMING_TEST,
            timing_arguments: names("arguments"),
            timing_probes: names("probes"),
            follows_processes: request.operators.has(FOLLOW_PROCESSES),
            known: &request.known,
        };
        let run = Run { limits: Limits::wall(request.wall_seconds), ..Default::default() };
        let measurement = match worker.work(&assignment, &run).inspect_err(|_| self.close(&mut worker))? {
            Answer::Said(Message::Measured(measurement)) => measurement,
            Answer::Said(message) => return Err(self.refusal(Readiness::Said(message), &worker)),
            Answer::Stopped(report, _) => return Err(Error::stopped(&report, &worker.output())),
        };
        self.workers.insert(Start::Warm, can_fork.then_some(worker));
        let mut baseline = measurement.into_baseline(&self.suite, request)?;
        // A leader holds all along what loading has opened.
        baseline
            .tests
            .iter_mut()
            .filter(|_| !can_fork)
            .for_each(|test| test.held = test.held.max(Held::Private));
        Ok(Baseline { startup_seconds, leader_carries: true, ..baseline })
    }

    fn run(&mut self, run: &Run) -> Result<RunReport> {
        match run.lead {
            Lead::Advance => return self.advance(run),
            Lead::Stay => return self.stay(run),
            Lead::Dismiss => {
                self.dismiss();
                return Ok(RunReport { end: End::Passed, ..Default::default() });
            }
            _ => {}
        }
        let report = self.run_tests(run);
        // The worker and its children leave this file as they load the mutant.
        let loaded = std::fs::remove_file(self.suite.scratch.join("loaded")).is_ok();
        Ok(RunReport { loaded, ..report? }.discounted_unless_loaded(run))
    }
}
