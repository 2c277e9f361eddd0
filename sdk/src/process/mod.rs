//! Process supervision: limits on time and memory, and nothing left running, even after SIGKILL.

mod checkpoints;
mod files;
mod group;
mod snapshot;
mod supervisor;
mod temporary;
mod watch;
mod worker;

use std::path::{Path, PathBuf};
use std::process::Command;

#[doc(hidden)]
pub use checkpoints::open_pipe;
pub use files::{contents, real_path, stamps, stash, unpack, unpack_once};
pub use group::{Group, remove_if_killed};
pub use supervisor::{Answer, Readiness, Supervised, Supervisor};
pub use watch::Watch;
pub use worker::{Event, Worker};

pub use crate::basics::entries;
use crate::{Cancel, End, Limits, Result};

/// A command that has ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished {
    /// `Passed` for exit code 0, `Failed` for another, `Crashed` for a signal, or the limit that it reached.
    pub end: End,
    /// The end of what it wrote, to both of its streams.
    pub output: String,
}

/// Runs `command` to its end or to a limit, and then ends whatever it left running.
pub fn run(command: Command, limits: &Limits, cancel: &Cancel) -> Result<Finished> {
    Worker::spawn(command)?.finish(limits, cancel)
}

/// The first executable file called `name` on `PATH`.
pub fn find_program(name: impl AsRef<Path>) -> Option<PathBuf> {
    let is_executable =
        |file: &PathBuf| file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok();
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(&name)).find(is_executable)
}

/// A seed for the tests' random numbers, which is the same for all the sessions of one command.
pub fn seed() -> &'static str {
    static SEED: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| format!("{:?}", std::time::SystemTime::now()));
    &SEED
}
