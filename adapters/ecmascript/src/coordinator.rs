//! The Node process that holds a vitest, and the conversation with it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use sm_sdk::process::{self, Event, Journal, Watch, Worker, entries};
use sm_sdk::{Cancel, End, Error, Limits, Result, RunReport, Suite};

use crate::environment::{self, Vitest};
use crate::measurement::Measurement;

macro_rules! worker_files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../worker/", $name)))),*] };
}

pub const WORKER: &[(&str, &str)] = &worker_files!(
    "hooks.mjs" "instrument.mjs" "lines.cjs" "main.mjs" "modules.cjs" "probe.mjs" "project.mjs" "residue.cjs"
    "results.cjs" "runner.cjs" "sharing.cjs" "workers.mjs"
);

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Message {
    Ready,
    Test {
        id: Option<String>,
    },
    /// A worker waits for `question` to be removed before it changes `file`.
    Keep {
        question: PathBuf,
        file: PathBuf,
    },
    /// A mutant is about to change a file that the tests otherwise leave alone.
    Refuse {
        file: PathBuf,
    },
    Measured(Box<Measurement>),
    Vetted {
        obstacle: Option<String>,
    },
    Done {
        report: RunReport,
        evaluated: Option<Vec<PathBuf>>,
        #[serde(default)]
        memory: u64,
    },
    Problem {
        problem: String,
        #[serde(default)]
        detail: String,
    },
}

pub struct Coordinator {
    /// `None` once it has had to be killed.
    worker: Option<Worker>,
    /// Declared after the worker, so that it is dropped after that has ended.
    journal: Journal,
    root: PathBuf,
    temporary: PathBuf,
    cancel: Cancel,
    is_ready: bool,
    /// What it printed before it was killed.
    pub last_words: String,
}

impl Coordinator {
    pub fn spawn(suite: &Suite, vitest: &Vitest, cancel: &Cancel) -> Result<Self> {
        let Suite { project, scratch, .. } = suite;
        let temporary = scratch.join("t");
        let _ = std::fs::remove_file(scratch.join("socket"));
        let _ = std::fs::remove_dir_all(&temporary);
        std::fs::create_dir_all(&temporary)?;
        let mut command = project.command(environment::node(project)?);
        command.arg(scratch.join("main.mjs")).env("TMPDIR", &temporary).env("NO_COLOR", "1");
        // Node 22 and later keep the bytecode of vitest itself there.
        command.envs(suite.cache.iter().map(|cache| ("NODE_COMPILE_CACHE", cache.join("node"))));
        let mut worker = Worker::spawn(command)?;
        let absolute = |path: &String| process::real_path(&project.root, path);
        worker.send(&json!({
            "root": project.root,
            "scratch": scratch,
            "vitest": vitest.folder,
            "major": vitest.major,
            "tests": Vec::from_iter(suite.tests.iter().map(absolute)),
            "args": project.runner_args,
            "skip": suite.skip,
            "candidates": BTreeMap::from_iter(suite.candidates.iter().map(|file| (absolute(&file.path), &file.text))),
            "measures": suite.measures,
            "cache": suite.cache,
            "tools": environment::tools(project),
        }))?;
        let (root, cancel) = (project.root.clone(), cancel.clone());
        Ok(Self {
            worker: Some(worker),
            journal: Journal::default(),
            root,
            temporary,
            cancel,
            is_ready: false,
            last_words: String::new(),
        })
    }

    pub fn is_alive(&self) -> bool {
        self.worker.is_some()
    }

    /// Kills it with its workers. Killing only a worker would hang vitest 3.
    pub fn kill(&mut self) {
        self.last_words = self.worker.take().map(|worker| worker.output(3000)).unwrap_or_default();
    }

    /// Ends it, after the project's global teardown.
    pub fn close(&mut self) {
        if let Some(worker) = self.worker.take().filter(|_| self.is_ready) {
            let _ = worker.finish(&Limits::wall(Some(10.0)), &self.cancel);
        }
    }

    pub fn wait_until_ready(&mut self, wall_seconds: Option<f64>) -> Result<()> {
        if !self.is_ready {
            let Message::Ready = self.listen(&Limits::wall(wall_seconds))? else {
                self.kill();
                return Err(Error::suite(format!("vitest did not start\n{}", self.last_words))
                    .hint("see that `npx vitest run` works, on Node 20 or later"));
            };
        }
        self.is_ready = true;
        Ok(())
    }

    /// Gives it a job. One that does not end by itself ends in a `Done` made here, and in its death.
    pub fn ask(&mut self, job: &Value, limits: &Limits) -> Result<Message> {
        self.wait_until_ready(limits.wall_seconds)?;
        let kept: Vec<_> = entries(&self.temporary).collect();
        let answer =
            self.worker.as_mut().map_or(Ok(()), |worker| worker.send(job)).and_then(|()| self.listen(limits));
        if answer.is_err() {
            self.kill();
        }
        if job["leaves_files"] != true {
            self.journal = Journal::default();
            // What a failed test left there must not trip the next. Folders may be vitest's own.
            entries(&self.temporary)
                .filter(|entry| !kept.contains(entry))
                .for_each(|entry| drop(std::fs::remove_file(entry)));
        }
        answer
    }

    fn listen(&mut self, limits: &Limits) -> Result<Message> {
        let worker = self.worker.as_mut().ok_or_else(|| Error::fault("vitest has ended"))?;
        let (mut watch, mut report) = (Watch::new(worker.id(), limits), RunReport::default());
        (report.end, report.detail) = loop {
            match worker.receive(&mut watch, &self.cancel)? {
                Event::Message(Message::Test { id }) => watch.follow(id, &mut report),
                Event::Message(Message::Keep { question, file }) => {
                    self.journal.keep(&self.root, file);
                    let _ = std::fs::remove_file(question);
                }
                Event::Message(Message::Refuse { file }) => {
                    break (End::Refused, format!("it would change {}", file.display()));
                }
                Event::Message(Message::Problem { problem, detail }) => {
                    return Err(explain(&problem, &detail));
                }
                Event::Message(message) => return Ok(message),
                Event::Exceeded(limit) => break (limit, String::new()),
                Event::Closed => break (End::Fault, worker.output(1000)),
            }
        };
        self.kill();
        Ok(Message::Done { report, evaluated: None, memory: 0 })
    }
}

impl Drop for Coordinator {
    fn drop(&mut self) {
        self.close();
    }
}

fn explain(problem: &str, detail: &str) -> Error {
    match problem {
        "instrumenter" => environment::no_instrumenter(),
        "browser" => Error::suite("these tests run in vitest's browser mode, which sm cannot mutate")
            .hint("pass --tests with those that run in Node, or choose their project with `runner_args = [\"--project=NAME\"]` in sm.toml"),
        _ if detail.to_lowercase().contains("browser") => explain("browser", detail),
        _ => Error::suite(format!("vitest cannot load its configuration, or its global set-up: {detail}")).hint("see that `npx vitest run` works by itself"),
    }
}
