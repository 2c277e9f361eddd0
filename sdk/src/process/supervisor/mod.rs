//! Sees a worker through its runs: holds each to its limits, has its files put back, and stops it gently.

mod leading;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use self::leading::Files;
use super::checkpoints::Checkpoints;
use super::temporary::Temporary;
use super::{Event, Group, Watch, Worker};
use crate::{Cancel, End, Error, Limits, Result, Run, RunReport, Suite, os};

/// How long the tests get to tear their fixtures down, once a run has been told to stop.
const TEARDOWN_TIME: Duration = Duration::from_secs(5);
/// How long a worker gets to end by itself, when there is no hurry.
const CLOSING_TIME: Duration = Duration::from_secs(10);
const EARLY_START_SECONDS: f64 = 30.0;
const SHOWN_OUTPUT_BYTES: u64 = 3000;

/// Starts the workers of one session.
///
/// Each run finds the sandbox's files as its worker [kept](Supervised::keep_files) them, or else as the user has them.
///
/// The file `stop` appears in the session's scratch folder, together with the signal SIGXCPU, when a worker should end its run and tear down:
/// that holds `limit` if whatever is running must be broken off, and `gently` if only a test's body should.
#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    /// The suite, without its files.
    suite: Suite,
    checkpoints: Option<Checkpoints>,
    files: Mutex<Files>,
    cancel: Cancel,
}

impl Supervisor {
    /// One for the session of `suite`.
    pub fn new(suite: &Suite, cancel: Cancel) -> Result<Self> {
        let checkpoints =
            suite.sandbox.as_ref().map(|sandbox| Checkpoints::open(&sandbox.requests)).transpose()?;
        if os::measure(std::process::id()).is_none() {
            suite.warn("processes cannot be measured here, so only the clock stops a mutant that never ends");
        }
        let suite = Suite { scratch: suite.scratch.clone(), ..Default::default() };
        Ok(Self(Arc::new(Shared { suite, checkpoints, files: Files::Others.into(), cancel })))
    }

    /// Starts `command` with the empty folder `temporary` as its `TMPDIR`, and sends it `settings`.
    pub fn spawn(
        &self,
        mut command: Command,
        temporary: PathBuf,
        settings: &impl Serialize,
    ) -> Result<Supervised> {
        command.env("TMPDIR", &temporary);
        let name = temporary.to_string_lossy().replace('/', "-");
        let (name, temporary) = (
            name[name.ceil_char_boundary(name.len().saturating_sub(64))..].to_owned(),
            Temporary::create(temporary)?,
        );
        let mut worker = Worker::spawn(command)?;
        worker.send(settings)?;
        let (fork, leader, shared) = (None, None, self.0.clone());
        Ok(Supervised {
            worker,
            fork,
            leader,
            is_alive: true,
            leaves_files: false,
            name,
            has_kept_files: false,
            temporary,
            shared,
        })
    }

    /// Puts the sandbox's files back as the user has them. This is for a worker that loads the project as it starts.
    pub fn restore_files(&self) -> Result<()> {
        self.0.restore("")
    }
}

impl Shared {
    fn restore(&self, name: &str) -> Result<()> {
        self.take_from_leader().and_then(|()| self.ask("restore", name))
    }

    fn ask(&self, verb: &str, name: &str) -> Result<()> {
        self.checkpoints.as_ref().map_or(Ok(()), |checkpoints| checkpoints.ask(verb, name))
    }
}

/// The messages that every worker may send. Any other is its adapter's own.
#[derive(Deserialize)]
struct Common {
    event: CommonEvent,
    /// With `test`: the test that starts now, or none after the last.
    #[serde(default)]
    id: Option<String>,
    /// With `forked`: the fork that waits for the next assignment, and heads a process group. With `exited`:
    /// the fork that has ended.
    #[serde(default)]
    pid: u32,
    /// With `forked`: the process that made it.
    #[serde(default)]
    parent: u32,
    /// With `exited`: how that fork ended.
    #[serde(default)]
    code: i32,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum CommonEvent {
    Test,
    /// The tests are over, and the runner is ending.
    Ending,
    /// The files that the worker has made so far must outlast its runs. It waits for a message.
    Keep,
    /// It has been told to stop at a limit, and needs more time to count a loop's turns.
    Counting,
    Forked,
    Exited,
    #[serde(other)]
    Own,
}

/// What a worker that is starting, or that has done an assignment, does next.
#[derive(Debug)]
#[non_exhaustive]
pub enum Readiness<T> {
    /// A fork of it waits for an assignment.
    Forked,
    /// It sent this message of its adapter's.
    Said(T),
    /// It ended, or ran out of time, and said nothing.
    Silent(End),
}

/// How an assignment ended.
#[derive(Debug)]
pub enum Answer<T> {
    /// It ended by itself, with this message.
    Said(T),
    /// It crashed or passed a limit, as the report says. It may still have had a last message.
    Stopped(Box<RunReport>, Option<T>),
}

/// A worker that takes one assignment after another, itself or in a new fork each time. It is killed on drop.
pub struct Supervised {
    worker: Worker,
    /// The fork that will take the next assignment, if the worker does not do so itself.
    fork: Option<Group>,
    /// The fork that has stayed to go through the suite. While there is one, all forks are made from it.
    leader: Option<Group>,
    is_alive: bool,
    /// Whether the last run asked for its files to be left for the next.
    leaves_files: bool,
    /// What its files are kept under. The next worker with the same temporary folder takes that over.
    name: String,
    has_kept_files: bool,
    temporary: Temporary,
    shared: Arc<Shared>,
}

impl Supervised {
    /// Its process id.
    pub fn id(&self) -> u32 {
        self.worker.id()
    }

    /// Whether it can still be given assignments.
    pub fn is_alive(&self) -> bool {
        self.is_alive
    }

    /// Has each of its runs find the sandbox's files as they are now. This is for what loading the project has made.
    pub fn keep_files(&mut self) -> Result<()> {
        self.has_kept_files = true;
        self.shared.ask("keep", &self.name)
    }

    fn restore_files(&self) -> Result<()> {
        self.shared.restore(if self.has_kept_files { &self.name } else { "" })
    }

    /// The end of what it has printed.
    pub fn output(&self) -> String {
        self.worker.output(SHOWN_OUTPUT_BYTES)
    }

    /// Waits until it can take an assignment, or says why it cannot.
    pub fn ready<T: DeserializeOwned>(&mut self, wall_seconds: Option<f64>) -> Result<Readiness<T>> {
        let mut watch = Watch::new(self.worker.id(), &Limits::wall(wall_seconds));
        loop {
            let line: Box<RawValue> = match self.worker.receive(&mut watch, &self.shared.cancel)? {
                Event::Message(line) => line,
                Event::Exceeded(limit) => return Ok(Readiness::Silent(limit)),
                Event::Closed => return Ok(Readiness::Silent(End::Crashed)),
            };
            let common: Common = serde_json::from_str(line.get())?;
            match common.event {
                CommonEvent::Forked => {
                    self.fork = Some(Group::adopt(common.pid));
                    // If the leader has died, the worker goes back to making forks itself.
                    if self.leader.as_ref().is_some_and(|leader| leader.leader() != common.parent) {
                        return Ok(Readiness::Silent(End::Crashed));
                    }
                    return Ok(Readiness::Forked);
                }
                // After the first assignment, these are the last words of the fork before.
                CommonEvent::Own if self.temporary.is_used() => {}
                CommonEvent::Own => return Ok(Readiness::Said(serde_json::from_str(line.get())?)),
                _ => {}
            }
        }
    }

    /// Sends `message` to the worker of an [early](Suite::is_early) session, once that has said `waiting`. Gives the
    /// `seconds` that its start has taken so far.
    pub fn release(&mut self, message: &impl Serialize) -> Result<Duration> {
        #[derive(Deserialize)]
        #[serde(tag = "event", rename_all = "lowercase")]
        enum Early {
            Waiting { seconds: f64 },
        }
        match self.ready(Some(EARLY_START_SECONDS))? {
            Readiness::Said(Early::Waiting { seconds }) => {
                self.worker.send(message).map(|()| Duration::try_from_secs_f64(seconds).unwrap_or_default())
            }
            _ => Err(Error::fault("the worker did not wait")),
        }
    }

    /// Gives it `assignment`, and sees that to its end under the limits of `run`.
    pub fn work<T: DeserializeOwned>(&mut self, assignment: &impl Serialize, run: &Run) -> Result<Answer<T>> {
        self.shared.take_from_leader()?;
        if self.leader.is_none() && !self.leaves_files {
            self.temporary.reset(self.fork.is_some());
            self.restore_files()?;
        }
        let answer = self.assign(assignment, run);
        let has_answered = matches!(answer, Ok(Answer::Said(_) | Answer::Stopped(_, Some(_))));
        match self.fork.take() {
            Some(fork) if self.leader.is_some() || !has_answered => fork.kill_and_wait(),
            Some(fork) => drop(fork),
            None if !has_answered && !self.is_closing() => self.kill(),
            None => {}
        }
        self.leaves_files = run.leaves_files && answer.is_ok();
        answer
    }

    fn assign<T: DeserializeOwned>(&mut self, assignment: &impl Serialize, run: &Run) -> Result<Answer<T>> {
        let answer = self.worker.send(assignment).and_then(|()| self.follow(&run.limits));
        let _ = fs::remove_file(self.stop_file());
        answer
    }

    /// The fork that has the assignment, unless the worker has it itself.
    fn assignee(&self) -> Option<&Group> {
        self.fork.as_ref().or(self.leader.as_ref())
    }

    /// Kills it with all that it has started.
    pub fn kill(&mut self) {
        self.is_alive = false;
        self.worker.kill();
    }

    /// Closes its channel, and gives it some time to end by itself, as it may have fixtures to tear down.
    pub fn close(&mut self) {
        let (cancel, started) = (&self.shared.cancel, Instant::now());
        let time = || if cancel.check().is_ok() { CLOSING_TIME } else { TEARDOWN_TIME };
        if self.is_alive {
            let _ = self.has_kept_files.then(|| self.restore_files());
            self.worker.wait_while(|| !cancel.is_urgent() && started.elapsed() < time());
        }
        self.kill();
    }

    /// Whether it answered a cancellation in time, and so can still be closed in order.
    fn is_closing(&self) -> bool {
        self.is_alive && self.shared.cancel.check().is_err() && !self.shared.cancel.is_urgent()
    }

    fn stop_file(&self) -> PathBuf {
        self.shared.suite.scratch.join("stop")
    }

    fn follow<T: DeserializeOwned>(&mut self, limits: &Limits) -> Result<Answer<T>> {
        let process = self.assignee().map_or(self.worker.id(), Group::leader);
        let (mut watch, mut report) = (Watch::new(process, limits), RunReport::default());
        let mut last_words = None;
        (report.end, report.detail) = loop {
            if self.shared.cancel.check().is_err() {
                last_words = self.stop("gently", &mut watch)?;
                break (End::Fault, String::new());
            }
            if let Some(limit) = watch.exceeded() {
                last_words = self.stop("limit", &mut watch)?;
                break (limit, String::new());
            }
            let line: Box<RawValue> = match self.worker.poll()? {
                None => continue,
                Some(Event::Message(line)) => line,
                // A fork's end is announced, so this silence is the worker's own fault.
                Some(_) if self.assignee().is_some() => break (End::Fault, self.output()),
                Some(_) => break (End::Crashed, "the process ended".into()),
            };
            let common: Common = serde_json::from_str(line.get())?;
            match common.event {
                CommonEvent::Test => watch.follow(common.id, &mut report),
                CommonEvent::Ending => watch.follow_ending(&mut report),
                CommonEvent::Counting => {}
                // This is the end of the leader's last fork.
                CommonEvent::Exited if common.pid != process => {}
                CommonEvent::Exited => {
                    break (End::Crashed, format!("the process ended with {}", common.code));
                }
                CommonEvent::Forked => break (End::Fault, "the worker forked out of turn".into()),
                CommonEvent::Keep => self.keep_files().and_then(|()| self.worker.send(&true))?,
                CommonEvent::Own => return Ok(Answer::Said(serde_json::from_str(line.get())?)),
            }
        };
        self.shared.cancel.check()?;
        Ok(Answer::Stopped(Box::new(report), last_words))
    }

    /// Tells the run to stop, and waits while it tears its fixtures down. Gives its last message.
    fn stop<T: DeserializeOwned>(&mut self, manner: &str, watch: &mut Watch) -> Result<Option<T>> {
        self.ask_to_stop(manner)?;
        self.last_words(TEARDOWN_TIME, || watch.is_far_past_memory())
    }

    fn ask_to_stop(&self, manner: &str) -> Result<()> {
        fs::write(self.stop_file(), manner)?;
        self.assignee().unwrap_or(self.worker.group()).warn();
        Ok(())
    }

    /// Waits for the end of an assignment, unless `is_hopeless`. Cancelling cuts `patience` short.
    fn last_words<T: DeserializeOwned>(
        &mut self,
        patience: Duration,
        is_hopeless: impl Fn() -> bool,
    ) -> Result<Option<T>> {
        let mut deadline = Instant::now() + patience;
        while Instant::now() < deadline && !self.shared.cancel.is_urgent() && !is_hopeless() {
            if self.shared.cancel.check().is_err() {
                deadline = deadline.min(Instant::now() + TEARDOWN_TIME);
            }
            let line: Box<RawValue> = match self.worker.poll()? {
                None => continue,
                Some(Event::Message(line)) => line,
                Some(_) => break,
            };
            let common: Common = serde_json::from_str(line.get())?;
            match common.event {
                CommonEvent::Own => return Ok(serde_json::from_str(line.get()).ok()),
                CommonEvent::Exited if self.assignee().map(Group::leader) == Some(common.pid) => break,
                CommonEvent::Keep => self.worker.send(&true)?,
                CommonEvent::Counting if self.shared.cancel.check().is_err() => self.ask_to_stop("gently")?,
                CommonEvent::Counting => deadline = Instant::now() + patience,
                CommonEvent::Test | CommonEvent::Ending | CommonEvent::Exited => {}
                CommonEvent::Forked => break,
            }
        }
        if self.assignee().is_none() {
            self.kill();
        }
        Ok(None)
    }
}
