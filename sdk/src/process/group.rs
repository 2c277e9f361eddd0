//! Process groups, which end when they are dropped or when this process dies.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process};

use crate::os;

/// A shell that holds the far end of a pipe. The pipe closes however this process ends, and the shell then
/// kills the groups that it was told of. A parent-death signal would reach only direct children.
static REAPER: LazyLock<Mutex<Option<Child>>> = LazyLock::new(|| {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", include_str!("reaper.sh")]).current_dir("/").process_group(0);
    Mutex::new(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok())
});

fn tell_reaper(line: &str) {
    let mut reaper = REAPER.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pipe) = reaper.as_mut().and_then(|shell| shell.stdin.as_mut()) {
        let _ = pipe.write_all(line.as_bytes());
    }
}

/// Has `folder`, an absolute path, removed after this process ends, in case it dies without doing so itself.
pub fn remove_if_killed(folder: &Path) {
    if let Some(folder) = folder.to_str().filter(|text| folder.is_absolute() && !text.contains('\n')) {
        tell_reaper(&format!("d {folder}\n"));
    }
}

/// A process group, which is killed on drop.
#[derive(Debug)]
pub struct Group(u32);

impl Group {
    /// Takes charge of the group that the process `leader` leads, such as one that a worker forked.
    pub fn adopt(leader: u32) -> Self {
        tell_reaper(&format!("+ {leader}\n"));
        Self(leader)
    }

    /// The process id of its leader.
    pub fn leader(&self) -> u32 {
        self.0
    }

    /// Sends SIGXCPU to the leader alone, which may catch it to say some last words.
    pub fn warn(&self) {
        if let Some(leader) = pid(self.0) {
            os::signal_main_thread(leader, Signal::XCPU);
        }
    }

    /// Kills the group, and those of its leader's descendants that have left it.
    pub fn kill(&self) {
        let family = os::family(self.0);
        if let Some(leader) = pid(self.0) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
        for member in family.into_iter().skip(1).filter_map(pid) {
            let _ = kill_process(member, Signal::KILL);
        }
    }

    /// Kills a group whose leader is another process's child, and waits a moment for that leader to be gone.
    pub(super) fn kill_and_wait(self) {
        self.kill();
        let started = Instant::now();
        let is_there = || pid(self.0).is_some_and(|leader| test_kill_process(leader).is_ok());
        while is_there() && started.elapsed() < Duration::from_secs(1) {
            std::thread::sleep(Duration::from_micros(200));
        }
    }
}

/// To `kill`, the group 1 means every process.
fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(id).ok().filter(|&id| id > 1)?)
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        tell_reaper(&format!("- {}\n", self.0));
    }
}
