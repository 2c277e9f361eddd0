//! A session: a worker that has collected the tests, and slower ones for the mutants that it cannot take.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value, json};
use sm_sdk::operators::TIMING_TEST;
use sm_sdk::process::{self, Worker, real_path};
use sm_sdk::syntax::Tree;
use sm_sdk::{
    Baseline, BaselineRequest, Cancel, Edit, End, Error, ErrorKind, Limits, Lines, Overlay, Result, Run,
    RunReport, Session, Start, Suite, Visit,
};

use crate::server::{Answer, Message, Server};
use crate::{definition, environment, parse_tree};

macro_rules! worker_files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../worker/", $name)))),*] };
}

const SCRIPTS: &[(&str, &str)] = &worker_files!("start.py" "site/sitecustomize.py");
const PACKAGE: &[(&str, &str)] = &worker_files!(
    "sm_worker/__init__.py" "sm_worker/baseline.py" "sm_worker/bodies.py" "sm_worker/channel.py"
    "sm_worker/children.py" "sm_worker/copies.py" "sm_worker/counting.py" "sm_worker/earlier.py"
    "sm_worker/entered.py" "sm_worker/failure.py" "sm_worker/forking.py" "sm_worker/lines.py"
    "sm_worker/loader.py" "sm_worker/main.py" "sm_worker/measurement.py" "sm_worker/memory.py"
    "sm_worker/naming.py" "sm_worker/narrowing.py" "sm_worker/options.py" "sm_worker/plugin.py"
    "sm_worker/rewriting.py" "sm_worker/sharing.py" "sm_worker/start_up.py" "sm_worker/state.py"
    "sm_worker/store.py" "sm_worker/stuck.py" "sm_worker/swap.py" "sm_worker/trial.py"
);

pub struct PytestSession {
    suite: Suite,
    cancel: Cancel,
    python: PathBuf,
    opened: Instant,
    /// The workers that fork. `None` marks a way of starting that this project does not allow.
    servers: BTreeMap<Start, Option<Server>>,
    /// The path of each module, by its real path.
    paths: BTreeMap<PathBuf, String>,
    /// Whether pytest still finds a test when it is told to pass over the others. Some plugins rename them.
    narrows: bool,
    /// The module that was mutated last.
    parsed: Option<(String, Tree)>,
}

impl PytestSession {
    pub fn open(suite: Suite, cancel: Cancel) -> Result<Self> {
        let python = environment::interpreter(&suite.project)?;
        process::unpack(&suite.scratch, SCRIPTS)?;
        // The package stays in sm's own folder between runs, and so does its bytecode.
        let package = process::unpack_once(&suite.project.tools, PACKAGE)
            .or_else(|_| process::unpack_once(&suite.scratch, PACKAGE))?;
        std::os::unix::fs::symlink(package.join("sm_worker"), suite.scratch.join("sm_worker"))?;
        let paths = suite
            .modules
            .iter()
            .map(|module| (real_path(&suite.project.root, &module.path), module.path.clone()));
        let (paths, servers) = (paths.collect(), BTreeMap::new());
        let mut session = Self {
            suite,
            cancel,
            python,
            opened: Instant::now(),
            servers,
            paths,
            narrows: true,
            parsed: None,
        };
        let warm = session.spawn(Start::Warm)?;
        session.servers.insert(Start::Warm, Some(warm));
        Ok(session)
    }

    fn spawn(&self, start: Start) -> Result<Server> {
        let Suite { project, scratch, .. } = &self.suite;
        let temporary = scratch.join(format!("t{}", start as u8));
        let _ = std::fs::remove_dir_all(&temporary);
        std::fs::create_dir_all(&temporary)?;
        let mut command = project.command(&self.python);
        command.arg(scratch.join("start.py")).env("TMPDIR", &temporary);
        command.env("HYPOTHESIS_STORAGE_DIRECTORY", temporary.join("hypothesis"));
        // Every worker must collect the same tests in the same order.
        if std::env::var_os("PYTHONHASHSEED").is_none() && !project.env.contains_key("PYTHONHASHSEED") {
            command.env("PYTHONHASHSEED", "0");
        }
        let mut arguments = project.runner_args.clone();
        arguments.push(format!("--basetemp={}", temporary.join("pytest").display()));
        arguments.extend(["-o".into(), format!("cache_dir={}", temporary.join("cache").display())]);
        arguments.extend(self.suite.tests.iter().map(|test| project.root.join(test).display().to_string()));
        let mut candidates = BTreeMap::new();
        for (index, file) in self.suite.candidates.iter().enumerate() {
            candidates.insert(
                real_path(&project.root, &file.path),
                process::stash(scratch, &format!("candidate{index}"), &file.text)?,
            );
        }
        let mut worker = Worker::spawn(command)?;
        worker.send(&json!({
            "mode": start,
            "measures": self.suite.measures && start == Start::Warm,
            "root": project.root,
            "copy_of": project.copy_of,
            "scratch": scratch,
            "cache": self.suite.cache,
            "surroundings": self.suite.surroundings,
            "fallback": environment::fallback_folder(project, &self.python),
            "targets": Vec::from_iter(self.paths.keys()),
            "candidates": candidates,
            "skip": self.suite.skip,
            "arguments": arguments,
        }))?;
        Ok(Server::new(worker, project.root.clone(), temporary, self.cancel.clone()))
    }

    /// Why a worker will not run the suite.
    fn refusal(&self, message: Message, server: &Server) -> Error {
        let by_hand = format!("see that `{} -m pytest` passes by itself", self.python.display());
        match message {
            Message::Missing { tool } => environment::missing(&tool, &self.python),
            Message::Uncollected { errors } => {
                let shown =
                    errors.iter().take(3).map(|error| format!("\n{}\n{}", error.name, error.text.trim_end()));
                Error::suite(format!("pytest cannot collect the tests:{}", shown.collect::<String>()))
                    .hint(by_hand)
            }
            Message::Stopped { status } => {
                Error::suite(format!("pytest stopped with exit code {status}:\n{}", server.output()))
                    .hint(by_hand)
            }
            _ => Error::fault("the worker spoke out of turn"),
        }
    }

    fn job(&mut self, run: &Run) -> Result<Value> {
        let mut job = json!({ "tests": run.tests, "skip": run.skip, "narrows": self.narrows, "trace": run.trace, "may_write": (!run.shares_nothing).then_some(&run.may_write), "may_start_processes": run.may_start_processes, "leaves_files": run.leaves_files, "file": null, "test_cpu_seconds": run.limits.test_cpu_seconds });
        if let Some(Overlay { path, edits, .. }) = &run.overlay {
            let text = self.suite.module(path)?;
            let (_, tree) = match self.parsed.take().filter(|(parsed, _)| parsed == path) {
                Some(parsed) => self.parsed.insert(parsed),
                None => self.parsed.insert((path.clone(), parse_tree(path, text)?)),
            };
            job["file"] = json!(real_path(&self.suite.project.root, path));
            job["text"] = json!(process::stash(&self.suite.scratch, "mutant", &Edit::apply(edits, text)?)?);
            job["definition"] = json!(definition::around(tree, text, edits));
        }
        Ok(job)
    }

    /// Runs `job` in a fork, or gives `None` if it needs a colder start.
    fn run_forked(&mut self, start: Start, job: &Value, limits: &Limits) -> Result<Option<RunReport>> {
        let mut server = match self.servers.insert(start, None) {
            None => self.spawn(start)?,
            Some(Some(server)) => server,
            Some(None) => return Ok(None),
        };
        match server.ready(limits.wall_seconds) {
            Ok(Message::Forked { .. }) => {}
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            _ => return Ok(None),
        }
        let report = into_report(server.work(job, limits)?);
        if report.as_ref().is_some_and(|report| report.end == End::Fault) {
            self.servers.remove(&start);
        } else {
            self.servers.insert(start, Some(server));
        }
        Ok(report)
    }

    /// Tells a test that a mutant has taken away from one that narrowing cannot find.
    fn run_unnarrowed(&mut self, run: &Run) -> Result<RunReport> {
        self.narrows = false;
        let report = self.run(run)?;
        self.narrows = report.end == End::NotSelected;
        Ok(report)
    }

    fn run_fresh(&self, job: &Value, limits: &Limits) -> Result<RunReport> {
        let mut server = self.spawn(Start::Fresh)?;
        match server.ready(limits.wall_seconds)? {
            Message::CannotFork => Ok(into_report(server.work(job, limits)?).unwrap_or_default()),
            message => Err(self.refusal(message, &server)),
        }
    }

    /// The worker knows modules by real path, and numbers the lines of the mutated text.
    fn translate(&self, report: &mut RunReport, run: &Run) -> Option<()> {
        let shift = run.overlay.as_ref().and_then(|overlay| {
            let text = self.suite.module(&overlay.path).ok()?;
            let lost: usize =
                overlay.edits.iter().map(|edit| text[edit.span.range()].matches('\n').count()).sum();
            (lost > 0).then(|| (&overlay.path, Lines::new(text).number(overlay.edits[0].span.start), lost))
        });
        // A module that was loaded before its mutant came has the old numbers, so a line may be either.
        let lines = |path: &String, line: usize| {
            let moved = shift.filter(|&(edited_path, edited, _)| path == edited_path && line > edited);
            std::iter::once(line).chain(moved.map(|(_, _, lost)| line + lost))
        };
        let (mut entered, mut visits) = (BTreeMap::new(), Vec::new());
        for (file, first_lines) in report.entered.take()? {
            let path = self.paths.get(Path::new(&file))?;
            entered
                .insert(path.clone(), first_lines.into_iter().flat_map(|line| lines(path, line)).collect());
        }
        for visit in &report.visits {
            let path = self.paths.get(Path::new(&visit.path))?;
            visits.extend(lines(path, visit.line).map(|line| Visit {
                path: path.clone(),
                line,
                ..visit.clone()
            }));
        }
        (report.entered, report.visits) = (Some(entered), visits);
        Some(())
    }
}

fn into_report(answer: Answer) -> Option<RunReport> {
    match answer {
        Answer::Said(Message::Done { report }) | Answer::Stopped(report) => Some(report),
        Answer::Said(Message::NeedsReload) => None,
        Answer::Said(_) => {
            Some(RunReport { detail: "the worker spoke out of turn".into(), ..Default::default() })
        }
    }
}

impl Session for PytestSession {
    fn baseline(&mut self, request: &BaselineRequest) -> Result<Baseline> {
        let mut server = match self.servers.insert(Start::Warm, None).flatten() {
            Some(server) => server,
            None => self.spawn(Start::Warm)?,
        };
        let can_fork = match server.ready(request.wall_seconds)? {
            Message::Forked { .. } => true,
            Message::CannotFork => false,
            message => return Err(self.refusal(message, &server)),
        };
        let startup_seconds = self.opened.elapsed().as_secs_f64();
        // The baseline leaves a processor idle, on which this can start for nothing.
        if can_fork && !request.probes.is_empty() {
            self.servers.insert(Start::Reload, Some(self.spawn(Start::Reload)?));
        }
        let names = |list| Vec::from_iter(request.operators.names(TIMING_TEST, list));
        let job = json!({ "timing": { "name": TIMING_TEST, "arguments": names("arguments"), "probes": names("probes") } });
        let measurement = match server.work(&job, &Limits::wall(request.wall_seconds))? {
            Answer::Said(Message::Measured(measurement)) => measurement,
            Answer::Said(message) => return Err(self.refusal(message, &server)),
            Answer::Stopped(report) => return Err(Error::stopped(&report, &server.output())),
        };
        self.servers.insert(Start::Warm, can_fork.then_some(server));
        Ok(Baseline { startup_seconds, ..measurement.into_baseline(&self.suite, request)? })
    }

    fn run(&mut self, run: &Run) -> Result<RunReport> {
        let job = self.job(run)?;
        for start in [Start::Warm, Start::Reload].into_iter().filter(|&start| start >= run.start) {
            if let Some(mut report) = self.run_forked(start, &job, &run.limits)? {
                if start == Start::Reload && report.end == End::NotSelected && self.narrows {
                    return self.run_unnarrowed(run);
                }
                self.translate(&mut report, run);
                return Ok(RunReport { start, ..report });
            }
        }
        Ok(RunReport { start: Start::Fresh, entered: None, ..self.run_fresh(&job, &run.limits)? })
    }
}
