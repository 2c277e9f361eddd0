//! One worker process, and the conversation with it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use sm_sdk::process::{Event, Group, Journal, Watch, Worker, entries};
use sm_sdk::{Cancel, End, Error, Limits, Result, RunReport};

use crate::measurement::Measurement;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Message {
    /// A fork is waiting for its job.
    Forked {
        pid: u32,
    },
    /// The worker will do one job itself, or none.
    CannotFork,
    Exited {
        code: i32,
    },
    Test {
        id: Option<String>,
    },
    /// The worker waits for an answer before it changes this file.
    Writing {
        file: PathBuf,
    },
    Done {
        report: RunReport,
    },
    Measured(Measurement),
    /// The mutant cannot be put into a process that has come this far.
    NeedsReload,
    Missing {
        tool: String,
    },
    Uncollected {
        errors: Vec<Uncollected>,
    },
    /// pytest returned before it ran a test.
    Stopped {
        status: i32,
    },
}

#[derive(Deserialize)]
pub struct Uncollected {
    pub name: String,
    pub text: String,
}

/// How a job ended.
pub enum Answer {
    Said(Message),
    /// It did not end by itself.
    Stopped(RunReport),
}

pub struct Server {
    worker: Worker,
    /// The process that will take the next job: a fork, or else the worker itself.
    fork: Option<Group>,
    /// Declared after the processes, so that it is dropped after they have ended.
    journal: Journal,
    root: PathBuf,
    temporary: PathBuf,
    /// What was in the temporary folder when the worker became ready.
    kept: Option<BTreeSet<PathBuf>>,
    /// Whether the last job asked for its files to be left.
    keeps_files: bool,
    cancel: Cancel,
}

impl Server {
    pub fn new(worker: Worker, root: PathBuf, temporary: PathBuf, cancel: Cancel) -> Self {
        Self {
            worker,
            fork: None,
            journal: Journal::default(),
            root,
            temporary,
            kept: None,
            keeps_files: false,
            cancel,
        }
    }

    pub fn output(&self) -> String {
        self.worker.output(3000)
    }

    /// Waits until the worker can take a job, or says why it will not.
    pub fn ready(&mut self, wall_seconds: Option<f64>) -> Result<Message> {
        let mut watch = Watch::new(self.worker.id(), &Limits::wall(wall_seconds));
        loop {
            match self.worker.receive(&mut watch, &self.cancel)? {
                Event::Message(Message::Writing { file }) => self.keep(file)?,
                // These are the last words of the fork before.
                Event::Message(Message::Exited { .. } | Message::Test { .. } | Message::Done { .. }) => {}
                Event::Message(message) => {
                    if let Message::Forked { pid } = message {
                        self.fork = Some(Group::adopt(pid));
                    }
                    self.empty_temporary_folder();
                    return Ok(message);
                }
                Event::Exceeded(_) => return Err(Error::suite("pytest did not finish collecting in time")),
                Event::Closed => {
                    return Err(Error::suite(format!(
                        "Python stopped before any test ran:\n{}",
                        self.output()
                    )));
                }
            }
        }
    }

    /// Gives the job to the process that is ready, and sees it to its end.
    pub fn work(&mut self, job: &Value, limits: &Limits) -> Result<Answer> {
        let answer = self.converse(job, limits);
        self.keeps_files = job["leaves_files"] == true;
        if self.fork.take().is_some() && !self.keeps_files {
            self.journal = Journal::default();
        }
        answer
    }

    fn converse(&mut self, job: &Value, limits: &Limits) -> Result<Answer> {
        let mut watch = Watch::new(self.fork.as_ref().map_or(self.worker.id(), Group::leader), limits);
        let mut report = RunReport::default();
        self.worker.send(job)?;
        loop {
            (report.end, report.detail) = match self.worker.receive(&mut watch, &self.cancel)? {
                Event::Message(Message::Writing { file }) => {
                    self.keep(file)?;
                    continue;
                }
                Event::Message(Message::Test { id }) => {
                    watch.follow(id, &mut report);
                    continue;
                }
                Event::Message(Message::Exited { code }) => {
                    (End::Crashed, format!("the process ended with {code}"))
                }
                Event::Message(message) => return Ok(Answer::Said(message)),
                // A fork's end is announced, so a silence is the worker's own fault.
                Event::Closed if self.fork.is_some() => (End::Fault, self.output()),
                Event::Closed => (End::Crashed, "the process ended".into()),
                Event::Exceeded(limit) => {
                    let RunReport { entered, visits, unseen, .. } = self.last_words(job)?.unwrap_or_default();
                    report = RunReport { entered, visits, unseen, ..report };
                    (limit, String::new())
                }
            };
            return Ok(Answer::Stopped(report));
        }
    }

    /// Asks a fork that passed a limit what it had entered. One that is stuck in C cannot answer.
    fn last_words(&mut self, job: &Value) -> Result<Option<RunReport>> {
        let Some(fork) = self.fork.as_ref().filter(|_| job["trace"] == true) else { return Ok(None) };
        fork.warn();
        let mut watch = Watch::new(fork.leader(), &Limits::wall(Some(0.04)));
        Ok(match self.worker.receive(&mut watch, &self.cancel)? {
            Event::Message(Message::Done { report }) => Some(report),
            _ => None,
        })
    }

    fn keep(&mut self, file: PathBuf) -> Result<()> {
        self.journal.keep(&self.root, file);
        self.worker.send(&json!({}))
    }

    /// What a killed run left there must not trip the next.
    fn empty_temporary_folder(&mut self) {
        let kept = self.kept.get_or_insert_with(|| entries(&self.temporary).collect());
        for entry in entries(&self.temporary).filter(|entry| !self.keeps_files && !kept.contains(entry)) {
            let _ = std::fs::remove_file(&entry).or_else(|_| std::fs::remove_dir_all(&entry));
        }
    }
}
