//! A worker's number, and the user's commands for its services.

use std::collections::BTreeSet;
use std::sync::Mutex;

use sm_engine::lock;
use sm_sandbox::{Code, Sandbox};
use sm_sdk::{Cancel, End, Limits, Project, process};

use crate::error::{Error, Kind, Result};
use crate::project::settings::FILE_NAME;

const PLACEHOLDER: &str = "{worker}";
pub const COMMAND_SECONDS: f64 = 300.0;
static TAKEN: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

/// The lowest number from 1 that no other session has.
pub struct WorkerNumber(usize);

impl WorkerNumber {
    pub fn take() -> Self {
        let mut taken = lock(&TAKEN);
        Self((1..).find(|&number| taken.insert(number)).unwrap_or_default())
    }

    pub fn put_into(&self, text: &str) -> String {
        text.replace(PLACEHOLDER, &self.0.to_string())
    }

    /// Runs the command under `key`, in the sandbox and with the variables of `project`.
    pub fn run(
        &self,
        (key, command): (&str, &Option<String>),
        project: &Project,
        sandbox: &Sandbox,
    ) -> Result<()> {
        let Some(text) = command else { return Ok(()) };
        let mut command = project.command("sh");
        command.args(["-c", &self.put_into(text)]);
        sandbox.begin(Code::Command);
        let finished = sandbox
            .confine(move || process::run(command, &Limits::wall(Some(COMMAND_SECONDS)), &Cancel::default()));
        sandbox.begin(Code::Real);
        let said = match finished {
            Some(Ok(finished)) if finished.end == End::Passed => return Ok(()),
            Some(Ok(finished)) => finished.output.lines().last().unwrap_or("it said nothing").to_owned(),
            _ => "it did not start".to_owned(),
        };
        Err(Error::new(
            Kind::Input,
            format!("{FILE_NAME}: `{key}` under [services] failed for worker {}: {said}", self.0),
        )
        .hint("see that the command works by hand, with a number for {worker}"))
    }
}

impl Drop for WorkerNumber {
    fn drop(&mut self) {
        lock(&TAKEN).remove(&self.0);
    }
}
