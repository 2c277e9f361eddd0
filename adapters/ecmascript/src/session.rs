//! A session: one vitest, whose worker stays for each test file that can bear it.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use serde_json::{Value, json};
use sm_sdk::process::{self, real_path};
use sm_sdk::{
    Baseline, BaselineRequest, Cancel, Edit, End, Error, Limits, Overlay, Result, Run, RunReport, Session,
    Start, Suite, syntax,
};

use crate::coordinator::{Coordinator, Message, WORKER};
use crate::environment::{self, Vitest};
use crate::marker::{self, Fillers};
use crate::{language_of, parse_tree};

/// A coordinator that has grown by this much is replaced, so that no mutant is blamed for its memory.
const MAX_GROWTH_BYTES: u64 = 300 << 20;

/// A vitest project's name, and a test file in it.
type TestFile = (String, String);

pub struct VitestSession {
    suite: Suite,
    cancel: Cancel,
    vitest: Vitest,
    opened: Instant,
    coordinator: Coordinator,
    least_memory: u64,
    /// For each file that was tried, what keeps it from a worker that stays, if anything does.
    obstacles: HashMap<TestFile, Option<String>>,
    /// The last mutant, and what the coordinator is told of it. One mutant meets many files in a row.
    prepared: Option<(Overlay, bool, Value)>,
    stamp: u64,
}

impl VitestSession {
    pub fn open(suite: Suite, cancel: Cancel) -> Result<Self> {
        let vitest = environment::vitest(&suite.project)?;
        process::unpack(&suite.scratch, WORKER)?;
        // The runner imports `vitest` by name, from the scratch folder.
        std::os::unix::fs::symlink(
            vitest.folder.parent().unwrap_or(&vitest.folder),
            suite.scratch.join("node_modules"),
        )?;
        crate::copy::link_packages(&suite.project)?;
        let coordinator = Coordinator::spawn(&suite, &vitest, &cancel)?;
        let (opened, obstacles) = (Instant::now(), HashMap::new());
        Ok(Self {
            suite,
            cancel,
            vitest,
            opened,
            coordinator,
            least_memory: u64::MAX,
            obstacles,
            prepared: None,
            stamp: 0,
        })
    }

    fn ask(&mut self, job: &Value, limits: &Limits) -> Result<Message> {
        if !self.coordinator.is_alive() {
            self.restart()?;
        }
        self.coordinator.ask(job, limits)
    }

    /// The old one goes first, since its global set-up may hold a port.
    fn restart(&mut self) -> Result<()> {
        self.coordinator.close();
        self.coordinator = Coordinator::spawn(&self.suite, &self.vitest, &self.cancel)?;
        self.least_memory = u64::MAX;
        Ok(())
    }

    fn vet(&mut self, file: &TestFile, limits: &Limits) -> Result<Option<String>> {
        if !self.obstacles.contains_key(file) {
            let obstacle = match self.ask(&json!({ "job": "vet", "file": file }), limits)? {
                Message::Vetted { obstacle } => obstacle,
                _ => Some("a hang".into()),
            };
            self.obstacles.insert(file.clone(), obstacle);
        }
        Ok(self.obstacles[file].clone())
    }

    /// What the coordinator is told of a mutant. `None` if it does not parse.
    fn prepare(&mut self, overlay: &Overlay, stays: bool) -> Result<Option<Value>> {
        if self.prepared.as_ref().is_none_or(|(last, last_stays, _)| (last, *last_stays) != (overlay, stays))
        {
            let text = self.suite.module(&overlay.path)?;
            let tree = parse_tree(&overlay.path, text)?;
            self.stamp += 1;
            let marker = if stays {
                marker::reached(&tree, &overlay.edits, self.stamp)
            } else {
                marker::loaded(&tree, self.stamp)
            };
            let mutated = Edit::apply(&[&[marker], &overlay.edits[..]].concat(), text)?;
            if syntax::count_errors(parse_tree(&overlay.path, &mutated)?.root_node())
                > syntax::count_errors(tree.root_node())
            {
                return Ok(None);
            }
            let (file, text) = (
                real_path(&self.suite.project.root, &overlay.path),
                process::stash(&self.suite.scratch, "mutant", &mutated)?,
            );
            self.prepared =
                Some((overlay.clone(), stays, json!({ "file": file, "text": text, "stamp": self.stamp })));
        }
        Ok(self.prepared.as_ref().map(|(_, _, mutant)| mutant.clone()))
    }
}

/// The files that hold `tests`, each once. A file always runs whole.
fn files_of(tests: &[String]) -> Result<Vec<TestFile>> {
    let file = |id: &String| {
        serde_json::from_str::<(String, String, Value)>(id).map(|(project, file, _)| (project, file))
    };
    let mut files = tests.iter().map(file).collect::<serde_json::Result<Vec<_>>>()?;
    files.dedup();
    Ok(files)
}

impl Session for VitestSession {
    fn baseline(&mut self, request: &BaselineRequest) -> Result<Baseline> {
        let (mut modules, mut fillers) = (Vec::new(), BTreeMap::new());
        for module in &self.suite.modules {
            let own = Fillers::of(&parse_tree(&module.path, &module.text)?);
            let (file, text) =
                (real_path(&self.suite.project.root, &module.path), Edit::apply(&own.0, &module.text)?);
            modules.push(json!({ "file": file, "text": text, "language": language_of(&module.path) }));
            fillers.insert(module.path.clone(), own);
        }
        self.coordinator.wait_until_ready(request.wall_seconds)?;
        let startup_seconds = self.opened.elapsed().as_secs_f64();
        match self
            .ask(&json!({ "job": "measure", "modules": modules }), &Limits::wall(request.wall_seconds))?
        {
            Message::Measured(measurement) => {
                let mut baseline = measurement.into_baseline(&self.suite, request, &fillers)?;
                baseline.tools.push(format!("vitest@{}", self.vitest.version));
                Ok(Baseline { startup_seconds, ..baseline })
            }
            Message::Done { report, .. } => Err(Error::stopped(&report, &self.coordinator.last_words)),
            _ => Err(Error::fault("vitest spoke out of turn")),
        }
    }

    fn run(&mut self, run: &Run) -> Result<RunReport> {
        let files = run.tests.as_deref().map(files_of).transpose()?;
        let start = if run.start == Start::Warm { Start::Warm } else { Start::Fresh };
        // Such a run must meet what the last one left, and nothing else.
        let mut obstacle = run.leaves_files.then(|| "being repeated".to_owned());
        for file in files.iter().flatten().filter(|_| start == Start::Warm && !run.leaves_files) {
            obstacle = obstacle.or(self.vet(file, &run.limits)?);
        }
        let stays = start == Start::Warm && files.is_some() && obstacle.is_none();
        let mutant = match run.overlay.as_ref().map(|overlay| self.prepare(overlay, stays)).transpose()? {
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
            self.restart()?;
        }
        let job = json!({ "job": "run", "files": files, "stays": stays, "mutant": mutant, "may_write": (!run.shares_nothing).then_some(&run.may_write), "may_start_processes": run.may_start_processes, "leaves_files": run.leaves_files });
        let Message::Done { mut report, evaluated, memory } = self.ask(&job, &run.limits)? else {
            return Err(Error::fault("vitest spoke out of turn"));
        };
        self.least_memory = self.least_memory.min(memory);
        if matches!(report.end, End::Crashed | End::Fault) {
            self.coordinator.kill();
        } else if start == Start::Fresh || memory - self.least_memory > MAX_GROWTH_BYTES {
            self.coordinator.close();
        }
        if let Some(obstacle) = obstacle.filter(|_| report.end == End::Passed) {
            report.detail = format!("in a new worker, because of {obstacle}");
        }
        let entered = evaluated.map(|files| {
            let modules = self
                .suite
                .modules
                .iter()
                .filter(|module| files.contains(&self.suite.project.root.join(&module.path)));
            modules.map(|module| (module.path.clone(), Vec::new())).collect()
        });
        Ok(RunReport { start, shared_process: stays, entered, ..report })
    }
}
