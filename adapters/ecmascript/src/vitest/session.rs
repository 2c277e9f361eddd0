//! A session: one vitest, whose worker stays for each test file that can bear it.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use serde::de::IgnoredAny;
use sm_sdk::process::{self, Answer, Readiness, Supervised, Supervisor, real_path};
use sm_sdk::syntax::count_errors;
use sm_sdk::{
    Baseline, BaselineRequest, Cancel, Edit, End, Error, Limits, Overlay, Result, Run, RunReport, Session,
    Start, Suite,
};

use super::entries::Entries;
use super::environment::{self, Vitest};
use super::marker::{self, Fillers};
use super::protocol::{Assignment, Message, ModuleText, Mutant, Problem, Settings, TestFile};
use super::{WORKER, copy};
use crate::syntax::{language_of, parse_tree};

/// A process that has grown by this much is replaced, so that no mutant is blamed for its memory.
const MAX_GROWTH_BYTES: u64 = 300 << 20;

pub struct VitestSession {
    suite: Suite,
    supervisor: Supervisor,
    vitest: Vitest,
    opened: Instant,
    /// How long the first coordinator took to be ready.
    startup_seconds: Option<f64>,
    entries: Entries,
    coordinator: Coordinator,
    /// For each file that was tried, what keeps it from a worker that stays, if anything does.
    obstacles: HashMap<TestFile, Option<String>>,
    /// The last mutant, since one mutant meets many files in a row.
    prepared: Option<Prepared>,
}

/// The Node process that holds the vitest, and that runs test files in vitest's workers.
struct Coordinator {
    process: Supervised,
    is_ready: bool,
    least_memory: u64,
}

struct Prepared {
    overlay: Overlay,
    /// Whether its worker stays, and whether its functions are marked.
    manner: (bool, bool),
    mutant: Mutant,
}

impl Coordinator {
    fn spawn(supervisor: &Supervisor, suite: &Suite, vitest: &Vitest, entries: &Entries) -> Result<Self> {
        let Suite { project, scratch, .. } = suite;
        let _ = std::fs::remove_file(scratch.join("socket"));
        let mut command = project.command(environment::node(project)?);
        command.arg(scratch.join("main.mjs")).env("NO_COLOR", "1");
        // Node 22 and later keep the bytecode of vitest itself there.
        command.envs(suite.cache.iter().map(|cache| ("NODE_COMPILE_CACHE", cache.join("node"))));
        let absolute = |path: &String| real_path(&project.root, path);
        let settings = Settings {
            root: &project.root,
            scratch,
            vitest: &vitest.folder,
            major: vitest.major,
            tests: suite.tests.iter().map(absolute).collect(),
            args: &project.runner_args,
            skip: &suite.skip,
            sealed: suite.sealed.iter().map(absolute).collect(),
            candidates: suite.candidates.iter().map(|file| (absolute(&file.path), &*file.text)).collect(),
            marked: entries.texts(suite)?,
            measures: suite.measures,
            // It is keyed by paths, and those of a disposable copy never come again.
            cache: suite.cache.as_deref().filter(|_| project.copy_of.is_none()),
            tools: environment::tools(project),
        };
        let process = supervisor.spawn(command, scratch.join("t"), &settings)?;
        Ok(Self { process, is_ready: false, least_memory: u64::MAX })
    }
}

impl Drop for Coordinator {
    /// Lets the project's global teardown run.
    fn drop(&mut self) {
        if self.is_ready {
            self.process.close();
        }
    }
}

impl VitestSession {
    pub fn open(suite: Suite, cancel: Cancel) -> Result<Self> {
        let vitest = environment::vitest(&suite.project)?;
        process::unpack(&suite.scratch, WORKER)?;
        // The runner imports `vitest` by name, from the scratch folder.
        let packages = vitest.folder.parent().unwrap_or(&vitest.folder);
        std::os::unix::fs::symlink(packages, suite.scratch.join("node_modules"))?;
        copy::link_packages(&suite.project)?;
        let supervisor = Supervisor::new(&suite, cancel)?;
        let entries = Entries::of(&suite)?;
        Ok(Self {
            coordinator: Coordinator::spawn(&supervisor, &suite, &vitest, &entries)?,
            entries,
            startup_seconds: None,
            suite,
            supervisor,
            vitest,
            opened: Instant::now(),
            obstacles: HashMap::new(),
            prepared: None,
        })
    }

    /// Starts a new coordinator if the last has ended, and waits until it can take an assignment.
    fn get_ready(&mut self, wall_seconds: Option<f64>) -> Result<()> {
        if !self.coordinator.process.is_alive() {
            self.coordinator =
                Coordinator::spawn(&self.supervisor, &self.suite, &self.vitest, &self.entries)?;
        }
        if self.coordinator.is_ready {
            return Ok(());
        }
        let process = &mut self.coordinator.process;
        let error = match process.ready(wall_seconds)? {
            Readiness::Said(Message::Ready { warnings }) => {
                warnings.iter().for_each(|warning| self.suite.warn(warning));
                self.coordinator.is_ready = true;
                return Ok(());
            }
            Readiness::Said(Message::Problem { problem, detail }) => explain(&problem, &detail),
            _ => Error::suite(format!("vitest did not start\n{}", process.output()))
                .hint("see that `vitest run` works, on Node 20 or later"),
        };
        process.kill();
        Err(error)
    }

    fn ask(&mut self, assignment: &Assignment<'_>, run: &Run) -> Result<Answer<Message>> {
        self.get_ready(run.limits.wall_seconds)?;
        let process = &mut self.coordinator.process;
        match process.work(assignment, run)? {
            Answer::Said(Message::Problem { problem, detail }) => {
                process.kill();
                Err(explain(&problem, &detail))
            }
            // The tests run in vitest's workers, so the end of this process is no crash of theirs.
            Answer::Stopped(report, _) if report.end == End::Crashed => {
                let report = RunReport { end: End::Fault, detail: process.output(), ..*report };
                Ok(Answer::Stopped(Box::new(report), None))
            }
            answer => Ok(answer),
        }
    }

    fn obstacle(&mut self, file: &TestFile, limits: &Limits) -> Result<Option<String>> {
        if !self.obstacles.contains_key(file) {
            let run = Run { limits: limits.clone(), ..Default::default() };
            let obstacle = match self.ask(&Assignment::FindObstacle { file }, &run)? {
                Answer::Said(Message::Obstacle { obstacle }) => obstacle,
                _ => Some("a hang".into()),
            };
            self.obstacles.insert(file.clone(), obstacle);
        }
        Ok(self.obstacles[file].clone())
    }

    /// What the coordinator is told of a mutant. `None` if it does not parse.
    fn prepare(&mut self, overlay: &Overlay, stays: bool, marks: bool) -> Result<Option<Mutant>> {
        let last = self.prepared.as_ref();
        if let Some(same) = last.filter(|last| last.overlay == *overlay && last.manner == (stays, marks)) {
            return Ok(Some(same.mutant.clone()));
        }
        let stamp = last.map_or(1, |last| last.mutant.stamp + 1);
        let text = self.suite.module(&overlay.path)?;
        let tree = parse_tree(&overlay.path, text)?;
        let marker =
            if stays { marker::reached(&tree, &overlay.edits, stamp) } else { marker::loaded(&tree, stamp) };
        let entries =
            if marks { self.entries.marks_beside(&overlay.path, &overlay.edits) } else { Vec::new() };
        let edits = [&entries, &marker::steps(&tree, &overlay.edits)[..], &[marker], &overlay.edits].concat();
        let mutated = Edit::apply(&edits, text)?;
        if count_errors(parse_tree(&overlay.path, &mutated)?.root_node()) > count_errors(tree.root_node()) {
            return Ok(None);
        }
        let file = real_path(&self.suite.project.root, &overlay.path);
        let mutant = Mutant { file, text: process::stash(&self.suite.scratch, "mutant", &mutated)?, stamp };
        self.prepared =
            Some(Prepared { overlay: overlay.clone(), manner: (stays, marks), mutant: mutant.clone() });
        Ok(Some(mutant))
    }
}

fn explain(problem: &Problem, detail: &str) -> Error {
    match problem {
        Problem::NoInstrumenter => environment::no_instrumenter(),
        Problem::Fault => Error::fault(detail),
        Problem::Project if !detail.to_lowercase().contains("browser") => {
            Error::suite(format!("vitest cannot load its configuration, or its global set-up: {detail}"))
                .hint("see that `vitest run` works by itself")
        }
        Problem::Project | Problem::Browser => {
            Error::suite("these tests run in vitest's browser mode, which sm cannot mutate").hint(
                "pass --tests with those that run in Node, or choose their project with \
                 `runner_args = [\"--project=NAME\"]` in sm.toml",
            )
        }
    }
}

/// The files that hold `tests`, each once. A file always runs whole.
fn files_of(tests: &[String]) -> Result<Vec<TestFile>> {
    let mut files = Vec::new();
    for id in tests {
        let (project, file, IgnoredAny) = serde_json::from_str(id)?;
        files.push((project, file));
    }
    files.dedup();
    Ok(files)
}

impl Session for VitestSession {
    fn baseline(&mut self, request: &BaselineRequest) -> Result<Baseline> {
        let (mut modules, mut fillers) = (Vec::new(), BTreeMap::new());
        for module in &self.suite.modules {
            let own = Fillers::of(&parse_tree(&module.path, &module.text)?);
            modules.push(ModuleText {
                file: real_path(&self.suite.project.root, &module.path),
                text: Edit::apply(&own.0, &module.text)?,
                language: language_of(&module.path),
            });
            fillers.insert(module.path.clone(), own);
        }
        self.get_ready(request.wall_seconds)?;
        let startup_seconds = *self.startup_seconds.get_or_insert(self.opened.elapsed().as_secs_f64());
        let run = Run { limits: Limits::wall(request.wall_seconds), ..Default::default() };
        match self
            .ask(&Assignment::Measure { modules, seed: process::seed(), known: &request.known }, &run)?
        {
            Answer::Said(Message::Measured(measurement)) => {
                let mut baseline = measurement.into_baseline(&self.suite, request, &fillers)?;
                baseline.tools.push(format!("vitest@{}", self.vitest.version));
                Ok(Baseline { startup_seconds, files_written: self.supervisor.files_written(), ..baseline })
            }
            Answer::Stopped(report, _) => Err(Error::stopped(&report, &self.coordinator.process.output())),
            Answer::Said(_) => Err(Error::fault("vitest spoke out of turn")),
        }
    }

    fn run(&mut self, run: &Run) -> Result<RunReport> {
        let files = run.tests.as_deref().map(files_of).transpose()?;
        let start = if run.start == Start::Warm { Start::Warm } else { Start::Fresh };
        // Such a run must meet what the last one left, and nothing else.
        let mut obstacle = run.leaves_files.then(|| "being repeated".to_owned());
        for file in files.iter().flatten().filter(|_| start == Start::Warm && !run.leaves_files) {
            obstacle = obstacle.or(self.obstacle(file, &run.limits)?);
        }
        let stays = start == Start::Warm && files.is_some() && obstacle.is_none();
        let marks = start == Start::Warm;
        let mutant =
            match run.overlay.as_ref().map(|overlay| self.prepare(overlay, stays, marks)).transpose()? {
                Some(None) => {
                    return Ok(RunReport {
                        end: End::NotBuilt,
                        detail: "it does not parse".into(),
                        ..Default::default()
                    });
                }
                mutant => mutant.flatten(),
            };
        if start == Start::Fresh {
            // The old one goes first, since its global set-up may hold a port.
            self.coordinator.process.close();
        }
        let stamp = mutant.as_ref().map_or(0, |mutant| mutant.stamp);
        // Tests that use a server may leave names there that they have made of random numbers.
        let seed = run.shares_nothing.then(process::seed);
        let only = run.tests.as_deref().filter(|_| run.splits_groups);
        let assignment = Assignment::Run { files: files.as_deref(), only, stays, marks, mutant, seed };
        let (mut report, entered, memory) = match self.ask(&assignment, run)? {
            Answer::Said(Message::Done { report, entered, memory }) => (report, entered, memory),
            Answer::Stopped(report, Some(Message::Done { entered, memory, .. })) => {
                (*report, entered, memory)
            }
            Answer::Stopped(report, _) => (*report, None, u64::MAX),
            Answer::Said(_) => return Err(Error::fault("vitest spoke out of turn")),
        };
        // A test worker leaves this file as it meets the mutant.
        let loaded = std::fs::remove_file(self.suite.scratch.join(format!("loaded-{stamp}"))).is_ok();
        let Coordinator { process, least_memory, .. } = &mut self.coordinator;
        *least_memory = memory.min(*least_memory);
        if matches!(report.end, End::Crashed | End::Fault) {
            process.kill();
        } else if start == Start::Fresh || memory - *least_memory > MAX_GROWTH_BYTES {
            process.close();
        }
        if let Some(obstacle) = obstacle.filter(|_| report.end == End::Passed) {
            report.detail = format!("in a new worker, because of {obstacle}");
        }
        entered.iter().filter(|_| marks).for_each(|entered| self.entries.account(entered, run, &mut report));
        Ok(RunReport { start, shared_process: stays, loaded, ..report }.discounted_unless_loaded(run))
    }
}
