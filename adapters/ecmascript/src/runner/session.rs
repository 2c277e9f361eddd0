//! A session: takes the baseline of each home, and gives each run to the homes that have its tests.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use serde::de::IgnoredAny;
use sm_sdk::process::{self, Answer, Supervisor, real_path};
use sm_sdk::syntax::{Tree, count_errors};
use sm_sdk::{
    Baseline, BaselineRequest, Cancel, Edit, End, Error, Limits, Overlay, Result, Run, RunReport, Session,
    SourceFile, Start, Suite,
};

use super::WORKER;
use super::coordinator::Coordinators;
use super::home::Home;
use super::marks::{self, Fillers};
use super::measurement::Measurement;
use super::package::Runner;
use super::protocol::{Assignment, Message, ModuleText, Mutant, TestFile};
use crate::syntax::{component, language_of, parse_tree};

pub struct NodeSession {
    coordinators: Coordinators,
    opened: Instant,
    /// How long the first coordinator took to be ready.
    startup_seconds: Option<f64>,
    /// For each file that was tried, what keeps it from a worker that stays, if anything does.
    obstacles: HashMap<TestFile, Option<String>>,
    /// For each home that was asked, the modules that its global set-up loads.
    set_ups: HashMap<usize, Vec<PathBuf>>,
    /// The last mutant, since one mutant meets many files in a row.
    prepared: Option<Prepared>,
    /// The modules that have had a mutant, each with the number of its syntax errors.
    trees: HashMap<String, (Tree, usize)>,
}

struct Prepared {
    overlay: Overlay,
    stays: bool,
    mutant: Mutant,
}

/// The part of a run that one home does. With no files, that is all of its tests.
struct Part {
    home: usize,
    files: Option<Vec<TestFile>>,
}

impl NodeSession {
    pub fn open(suite: Suite, cancel: Cancel) -> Result<Self> {
        let (opened, homes) = (Instant::now(), Home::of_suite(&suite)?);
        if suite.is_early && homes.iter().any(|home| home.preloads(&suite.project)) {
            return Err(Error::fault("Node would load a part of the project too early"));
        }
        process::unpack(&suite.scratch, WORKER)?;
        let supervisor = Supervisor::new(&suite, cancel)?;
        let coordinators = Coordinators::start(suite, homes, supervisor)?;
        Ok(Self {
            coordinators,
            opened,
            startup_seconds: None,
            obstacles: HashMap::new(),
            set_ups: HashMap::new(),
            prepared: None,
            trees: HashMap::new(),
        })
    }

    /// A file always runs from its start.
    fn parts(&self, tests: Option<&[String]>) -> Result<Vec<Part>> {
        let Coordinators { homes, suite, .. } = &self.coordinators;
        let Some(tests) = tests else {
            return Ok((0..homes.len()).map(|home| Part { home, files: None }).collect());
        };
        let prefixes = Vec::from_iter(homes.iter().map(|home| home.prefix(&suite.project.root)));
        let mut files = Vec::new();
        for id in tests {
            let (project, file, IgnoredAny): (String, String, _) = serde_json::from_str(id)?;
            // The root, if it is a home, is the first.
            files.push((
                prefixes.iter().rposition(|prefix| project.starts_with(prefix)).unwrap_or(0),
                (project, file),
            ));
        }
        files.dedup();
        let part = |own: &[(usize, TestFile)]| Part {
            home: own[0].0,
            files: Some(own.iter().map(|(_, file)| file.clone()).collect()),
        };
        Ok(files.chunk_by(|one, other| one.0 == other.0).map(part).collect())
    }

    /// What keeps the files of a warm run from one of vitest's workers that stays.
    fn obstacle(&mut self, home: usize, files: &[TestFile], run: &Run) -> Result<Option<String>> {
        // Such a run must meet what the last one left, and nothing else.
        if run.leaves_files {
            return Ok(Some("being repeated".into()));
        }
        for file in files {
            if !self.obstacles.contains_key(file) {
                let run = Run { limits: run.limits.clone(), ..Default::default() };
                let obstacle = match self.coordinators.ask(home, &Assignment::FindObstacle { file }, &run)? {
                    Answer::Said(Message::Obstacle { obstacle }) => obstacle,
                    _ => Some("a hang".into()),
                };
                self.obstacles.insert(file.clone(), obstacle);
            }
        }
        Ok(files.iter().find_map(|file| self.obstacles[file].clone()))
    }

    /// Whether the global set-up of `home` loads the module of `mutant`.
    fn is_in_set_up(&mut self, home: usize, mutant: &Mutant, limits: &Limits) -> Result<bool> {
        if !self.set_ups.contains_key(&home) {
            let mut loaded = Vec::new();
            if self.coordinators.ready(home, limits.wall_seconds)?.is_serial {
                self.coordinators.close(home);
                let run = Run { limits: Limits::wall(limits.wall_seconds), ..Default::default() };
                let Answer::Said(Message::SetUp { loaded: said }) =
                    self.coordinators.ask(home, &Assignment::SetUp, &run)?
                else {
                    return Ok(true);
                };
                loaded = said;
            }
            self.set_ups.insert(home, loaded);
        }
        Ok(self.set_ups[&home].contains(&mutant.file))
    }

    /// What the coordinator is told of a mutant. `None` if it does not parse.
    fn prepare(&mut self, overlay: &Overlay, stays: bool) -> Result<Option<Mutant>> {
        let (suite, last) = (&self.coordinators.suite, self.prepared.as_ref());
        if let Some(same) = last.filter(|last| last.overlay == *overlay && last.stays == stays) {
            return Ok(Some(same.mutant.clone()));
        }
        let (Overlay { path, edits, .. }, stamp) = (overlay, last.map_or(1, |last| last.mutant.stamp + 1));
        let text = suite.module(path)?;
        if !self.trees.contains_key(path) {
            let tree = parse_tree(path, text)?;
            let errors = count_errors(tree.root_node());
            self.trees.insert(path.clone(), (tree, errors));
        }
        let (tree, errors) = &self.trees[path];
        let proof = if stays { marks::reached(tree, edits, stamp) } else { None };
        let proof = proof.unwrap_or_else(|| marks::loaded(tree, path, edits, stamp));
        let mutated = Edit::apply(&[&marks::steps(tree, edits)[..], &[proof], edits].concat(), text)?;
        if count_errors(parse_tree(path, &mutated)?.root_node()) > *errors {
            return Ok(None);
        }
        let file = real_path(&suite.project.root, path);
        let mutant = Mutant { file, text: process::stash(&suite.scratch, "mutant", &mutated)?, stamp };
        self.prepared = Some(Prepared { overlay: overlay.clone(), stays, mutant: mutant.clone() });
        Ok(Some(mutant))
    }

    fn run_part(&mut self, Part { home, files }: Part, run: &Run) -> Result<RunReport> {
        let is_warm = run.start == Start::Warm;
        let runner = self.coordinators.homes[home].runner;
        let (is_jest, may_stay) =
            (runner == Runner::Jest, files.as_deref().filter(|_| is_warm && runner == Runner::Vitest));
        let obstacle = may_stay.map(|files| self.obstacle(home, files, run)).transpose()?.flatten();
        let stays = may_stay.is_some() && obstacle.is_none();
        let counting = run.counts_loop.as_deref().map(serde_json::from_str::<Overlay>).transpose()?;
        let mutant = match run
            .overlay
            .as_ref()
            .or(counting.as_ref())
            .map(|overlay| self.prepare(overlay, stays))
            .transpose()?
        {
            Some(None) => {
                let detail = "it does not parse".into();
                return Ok(RunReport { end: End::NotBuilt, detail, ..Default::default() });
            }
            mutant => mutant.flatten(),
        };
        let fresh = mutant.as_ref().filter(|_| !is_warm);
        let is_in_set_up = fresh.map_or(Ok(false), |mutant| self.is_in_set_up(home, mutant, &run.limits))?;
        if !is_warm {
            self.coordinators.close(home);
        }
        let stamp = mutant.as_ref().map_or(0, |mutant| mutant.stamp);
        // Tests that use a server may leave names there that they have made of random numbers.
        let seed = run.shares_nothing.then(process::seed);
        let only = run.tests.as_deref().filter(|_| run.splits_groups);
        let assignment = Assignment::Run { files: files.as_deref(), only, stays, mutant, is_in_set_up, seed };
        let (stopped, last_words) = match self.coordinators.ask(home, &assignment, run)? {
            Answer::Said(message) => (None, Some(message)),
            Answer::Stopped(report, message) => (Some(*report), message),
        };
        let (coordinator, limit) = (self.coordinators.last()?, run.limits.memory_bytes.filter(|_| is_jest));
        let (mut report, is_spent) = match last_words {
            Some(Message::Done { report, memory, is_worn }) => (
                RunReport { turns: report.turns, ..stopped.unwrap_or(*report) },
                coordinator.has_outgrown(memory, limit) || is_worn,
            ),
            _ => (stopped.ok_or_else(|| Error::fault("the runner spoke out of turn"))?, true),
        };
        if matches!(report.end, End::Crashed | End::Fault) {
            coordinator.process.kill();
        } else if !is_warm || is_spent {
            coordinator.process.close();
        }
        if let Some(obstacle) = obstacle.filter(|_| report.end == End::Passed) {
            report.detail = format!("in a new worker, because of {obstacle}");
        }
        // Whatever meets the mutant leaves this file.
        report.loaded =
            std::fs::remove_file(self.coordinators.suite.scratch.join(format!("loaded-{stamp}"))).is_ok();
        report.shared_process = stays || is_jest && is_warm;
        report.loop_name =
            run.overlay.as_ref().filter(|_| report.end == End::OutOfCpu).and_then(name_of_loops);
        Ok(report)
    }

    fn measure(
        &mut self,
        home: usize,
        modules: &[ModuleText],
        request: &BaselineRequest,
    ) -> Result<Measurement> {
        let is_serial = self.coordinators.ready(home, request.wall_seconds)?.is_serial;
        self.startup_seconds.get_or_insert(self.opened.elapsed().as_secs_f64());
        let run = Run { limits: Limits::wall(request.wall_seconds), ..Default::default() };
        let assignment = Assignment::Measure { modules, seed: process::seed(), known: &request.known };
        let answer = self.coordinators.ask(home, &assignment, &run)?;
        match answer {
            Answer::Said(Message::Measured(measurement)) => {
                measurement.of(&self.coordinators.homes[home], is_serial)
            }
            Answer::Stopped(report, _) => {
                Err(Error::stopped(&report, &self.coordinators.last()?.process.output()))
            }
            Answer::Said(_) => Err(Error::fault("the runner spoke out of turn")),
        }
    }
}

/// The loops that are counted are those beside a mutant. So their name is an edit at its place that changes nothing.
fn name_of_loops(mutant: &Overlay) -> Option<String> {
    let place = mutant.edits.iter().map(|edit| edit.span.start).min()?;
    serde_json::to_string(&Overlay { edits: vec![Edit::insert(place, "")], ..mutant.clone() }).ok()
}

impl Session for NodeSession {
    fn begin(&mut self, modules: Vec<SourceFile>) -> Result<()> {
        let head_start = self.coordinators.begin(modules)?;
        self.opened = Instant::now() - head_start;
        Ok(())
    }

    fn baseline(&mut self, request: &BaselineRequest) -> Result<Baseline> {
        let (mut modules, mut fillers, suite) = (Vec::new(), Vec::new(), &self.coordinators.suite);
        for module in &suite.modules {
            let own = Fillers::of(&parse_tree(&module.path, &module.text)?, module);
            modules.push(ModuleText {
                file: real_path(&suite.project.root, &module.path),
                pieces: component::pieces(&module.path, &Edit::apply(&own.0, &module.text)?),
                language: language_of(&module.path, &module.text),
            });
            fillers.push(own);
        }
        let mut measurement = self.measure(0, &modules, request)?;
        for home in 1..self.coordinators.homes.len() {
            measurement.join(self.measure(home, &modules, request)?);
        }
        Ok(Baseline {
            startup_seconds: self.startup_seconds.unwrap_or_default(),
            ..measurement.into_baseline(&self.coordinators.suite, request, &fillers)?
        })
    }

    fn run(&mut self, run: &Run) -> Result<RunReport> {
        let mut all = RunReport { end: End::Passed, ..Default::default() };
        for part in self.parts(run.tests.as_deref())? {
            let report = self.run_part(part, run)?;
            all = RunReport {
                ran: all.ran + report.ran,
                turns: if report.end == End::Passed { all.turns.max(report.turns) } else { report.turns },
                loaded: all.loaded || report.loaded,
                shared_process: all.shared_process || report.shared_process,
                ..report
            };
            if all.end != End::Passed {
                break;
            }
        }
        all.start = if run.start == Start::Warm { Start::Warm } else { Start::Fresh };
        Ok(all.discounted_unless_loaded(run))
    }
}
