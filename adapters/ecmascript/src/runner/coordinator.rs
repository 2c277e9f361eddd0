//! The Node processes of one session. Each holds the runner of one home.

use std::path::Path;
use std::time::Duration;

use sm_sdk::process::{Answer, Readiness, Supervised, Supervisor, real_path};
use sm_sdk::{End, Error, Result, Run, RunReport, SourceFile, Suite};

use super::home::Home;
use super::package::Runner;
use super::protocol::{Assignment, Message, Problem, Settings};
use super::{environment, node_test};

/// A process that has grown by this much is replaced, so that no mutant is blamed for its memory.
const MAX_GROWTH_BYTES: u64 = 300 << 20;
/// Jest keeps some of each file that it runs, and may be slow to start. It stays until it is this near the limit.
const HEADROOM_BYTES: u64 = 400 << 20;
/// How many of a workspace's runners a session keeps.
const MOST_KEPT: usize = 3;

pub struct Coordinator {
    pub process: Supervised,
    /// Whether its project runs one file at a time, or has a global set-up that two runs might fight over.
    pub is_serial: bool,
    home: usize,
    is_ready: bool,
    least_memory: u64,
}

impl Coordinator {
    /// Notes how much memory it holds now. `limit` is given if the tests run in this very process.
    pub fn has_outgrown(&mut self, memory: u64, limit: Option<u64>) -> bool {
        self.least_memory = memory.min(self.least_memory);
        memory - self.least_memory > MAX_GROWTH_BYTES
            && limit.is_none_or(|limit| memory + HEADROOM_BYTES > limit)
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

pub struct Coordinators {
    /// The one that was used last comes last.
    kept: Vec<Coordinator>,
    pub suite: Suite,
    pub homes: Vec<Home>,
    supervisor: Supervisor,
}

impl Coordinators {
    /// Starts the first of them.
    pub fn start(suite: Suite, homes: Vec<Home>, supervisor: Supervisor) -> Result<Self> {
        let mut all = Self { kept: Vec::new(), suite, homes, supervisor };
        all.kept.push(all.spawn(0)?);
        Ok(all)
    }

    /// Lets the one that was started early go on. Gives the time that its start has taken so far.
    pub fn begin(&mut self, modules: Vec<SourceFile>) -> Result<Duration> {
        (self.suite.modules, self.suite.is_early) = (modules, false);
        if Home::of_suite(&self.suite)? != self.homes {
            return Err(Error::fault("the project has come to run its tests in another way"));
        }
        self.last()?.process.release(&true)
    }

    fn spawn(&self, index: usize) -> Result<Coordinator> {
        let (Self { suite, .. }, home) = (self, &self.homes[index]);
        let Suite { project, scratch, .. } = suite;
        let work = scratch.join(index.to_string());
        let _ = std::fs::remove_dir_all(&work);
        std::fs::create_dir(&work)?;
        // The runner that is written there imports `vitest` by name.
        if let Some(packages) = home.runner_folder.parent() {
            std::os::unix::fs::symlink(packages, work.join("node_modules"))?;
        }
        let mut command = project.command(environment::node(project)?);
        command.envs(&home.invocation.env).envs(&project.env).current_dir(&home.folder);
        if let Some(loaders) = environment::archive_loaders(&home.folder) {
            let own = project.env.get("NODE_OPTIONS").or(home.invocation.env.get("NODE_OPTIONS")).cloned();
            let own = own.or_else(|| std::env::var("NODE_OPTIONS").ok()).unwrap_or_default();
            command
                .env("NODE_OPTIONS", format!("--require {:?} {loaders} {own}", scratch.join("archives.cjs")));
        }
        let (own_options, args) =
            (&home.invocation.node_options, [&home.invocation.args[..], &project.runner_args].concat());
        let absolute = |path: &String| real_path(&project.root, path);
        let tests = Vec::from_iter(suite.tests.iter().map(absolute));
        let (node_options, files) = match home.runner {
            Runner::NodeTest => node_test::resolve(&home.folder, &[&own_options[..], &args].concat(), &tests),
            _ => (own_options.clone(), Vec::new()),
        };
        command.args(own_options.iter().filter(|_| !home.runner.runs_apart())).arg(scratch.join("main.mjs"));
        // Node 22 and later keep the bytecode of the runner itself there.
        command.envs(suite.cache.iter().map(|cache| ("NODE_COMPILE_CACHE", cache.join("node"))));
        let settings = Settings {
            root: &project.root,
            home: &home.folder,
            other_homes: &home.inner,
            homes: [&*project.root].into_iter().chain(self.homes.iter().map(|home| &*home.folder)).collect(),
            scratch,
            work: &work,
            runner: home.runner,
            runner_folder: &home.runner_folder,
            major: home.major,
            tests,
            args,
            node_options,
            files,
            skip: &suite.skip,
            sealed: suite.sealed.iter().map(absolute).collect(),
            candidates: suite.candidates.iter().map(|file| (absolute(&file.path), &*file.text)).collect(),
            measures: suite.measures,
            is_early: suite.is_early,
            cache: suite.cache.as_deref(),
            sandbox: suite.sandbox.as_ref().map_or(Path::new(""), |sandbox| &sandbox.folder),
            tools: environment::tools(project),
        };
        self.supervisor.restore_files()?;
        let process = self.supervisor.spawn(command, work.join("t"), &settings)?;
        Ok(Coordinator { process, is_serial: false, home: index, is_ready: false, least_memory: u64::MAX })
    }

    /// Ends that of `home`, if there is one.
    pub fn close(&mut self, home: usize) {
        self.kept.retain(|coordinator| coordinator.home != home);
    }

    /// That of `home`, once it can take an assignment. It is started if need be.
    pub fn ready(&mut self, home: usize, wall_seconds: Option<f64>) -> Result<&mut Coordinator> {
        // The global set-up of another package may hold the very port that this one wants. One that is still
        // loading would lose the files that it is making.
        self.kept.retain(|kept| {
            kept.process.is_alive() && (kept.home == home || kept.is_ready && !kept.is_serial)
        });
        let mut coordinator = match self.kept.iter().position(|kept| kept.home == home) {
            Some(index) => self.kept.remove(index),
            None => self.spawn(home)?,
        };
        self.kept.drain(..(self.kept.len() + 1).saturating_sub(MOST_KEPT));
        if !coordinator.is_ready {
            let runner = self.homes[home].runner;
            match coordinator.process.ready(wall_seconds)? {
                Readiness::Said(Message::Ready { warnings, is_serial }) => {
                    warnings.iter().for_each(|warning| self.suite.warn(warning));
                    (coordinator.is_ready, coordinator.is_serial) = (true, is_serial);
                    coordinator.process.keep_files()?;
                }
                Readiness::Said(Message::Problem { problem, detail }) => {
                    return Err(self.explain(home, &problem, &detail));
                }
                _ => {
                    let error = Error::suite(format!(
                        "{} did not start\n{}",
                        runner.name(),
                        coordinator.process.output()
                    ));
                    return Err(
                        error.hint(format!("see that `{}` works, on Node 20 or later", runner.command()))
                    );
                }
            }
        }
        Ok(self.kept.push_mut(coordinator))
    }

    /// The one that was asked last.
    pub fn last(&mut self) -> Result<&mut Coordinator> {
        self.kept.last_mut().ok_or_else(|| Error::fault("no runner has been started"))
    }

    pub fn ask(&mut self, home: usize, assignment: &Assignment<'_>, run: &Run) -> Result<Answer<Message>> {
        let runner = self.homes[home].runner;
        let process = &mut self.ready(home, run.limits.wall_seconds)?.process;
        match process.work(assignment, run)? {
            Answer::Said(Message::Problem { problem, detail }) => {
                process.kill();
                Err(self.explain(home, &problem, &detail))
            }
            // The tests run in other processes, so the end of this process is no crash of theirs.
            Answer::Stopped(report, _) if report.end == End::Crashed && runner != Runner::Jest => {
                let report = RunReport { end: End::Fault, detail: process.output(), ..*report };
                Ok(Answer::Stopped(Box::new(report), None))
            }
            answer => Ok(answer),
        }
    }

    fn explain(&self, home: usize, problem: &Problem, detail: &str) -> Error {
        let Home { runner, folder, .. } = &self.homes[home];
        match problem {
            // vitest and Jest mostly bring one, and these never do.
            Problem::NoInstrumenter if runner.runs_apart() => environment::no_instrumenter().mendable(),
            Problem::NoInstrumenter => environment::no_instrumenter(),
            Problem::Fault => Error::fault(detail),
            Problem::Project if *runner != Runner::Vitest || !detail.to_lowercase().contains("browser") => {
                Error::suite(format!(
                    "{} cannot load its configuration, or its global set-up: {detail}",
                    runner.name()
                ))
                .hint(format!(
                    "see that `{}` works by itself in {}",
                    runner.command(),
                    folder.display()
                ))
            }
            Problem::Project | Problem::Browser => {
                Error::suite("these tests run in vitest's browser mode, which sm cannot mutate").hint(
                    "pass --tests with those that run in Node, or choose their project with \
                     `runner_args = [\"--project=NAME\"]` in sm.toml",
                )
            }
        }
    }
}
