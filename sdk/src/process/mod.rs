//! Process supervision: limits on time and memory, and nothing left running, even after SIGKILL.

mod group;
mod journal;
mod usage;
mod watch;
mod worker;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use group::{Group, remove_if_killed};
pub use journal::Journal;
pub use watch::Watch;
pub use worker::{Event, Worker};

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
    let is_executable = |file: &PathBuf| file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok();
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(&name)).find(is_executable)
}

/// Writes `files`, each a name and a text, into `folder`.
pub fn unpack(folder: &Path, files: &[(&str, &str)]) -> Result<()> {
    for (name, text) in files {
        let file = folder.join(name);
        std::fs::create_dir_all(file.parent().unwrap_or(folder))?;
        std::fs::write(file, text)?;
    }
    Ok(())
}

/// The size and the time of change of each of `files`, for an adapter's fingerprint.
pub fn stamps(files: impl IntoIterator<Item = PathBuf>) -> String {
    use std::os::unix::fs::MetadataExt;
    let stamp = |file: PathBuf| {
        let state = file.metadata().ok().map(|meta| (meta.len(), meta.ctime(), meta.ctime_nsec()));
        format!("{} {state:?}\n", file.display())
    };
    let mut lines: Vec<_> = files.into_iter().map(stamp).collect();
    lines.sort();
    lines.concat()
}

/// What is in `folder`; nothing if it cannot be read.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
