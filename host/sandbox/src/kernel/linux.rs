//! Landlock, and what `/proc` tells of processes and sockets.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};
use rustix::net::SocketType;
use rustix::net::sockopt::socket_type;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, Signal, kill_process, pidfd_getfd, pidfd_open};
use sm_sdk::process::entries;

pub use super::seccomp::{Listener, landlock_version};

/// The state of a socket that listens, in `/proc/net/tcp`.
const LISTENING: &str = "0A";

/// Whether seccomp can notify, and whether the paths that it points at can then be read.
pub fn can_ask() -> bool {
    let tracing = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let may_read_memory =
        !tracing.starts_with('3') && (!tracing.starts_with('2') || rustix::process::geteuid().is_root());
    may_read_memory && Path::new("/proc/self/cwd").exists() && super::seccomp::works()
}

/// Confines this thread, and all that it starts from now on.
pub fn allow_writes_only_in(folders: &[PathBuf]) -> io::Result<()> {
    let writing = AccessFs::from_write(ABI::V3);
    let confine = || {
        Ruleset::default()
            .handle_access(writing)?
            .create()?
            .add_rules(path_beneath_rules(folders, writing))?
            .add_rules(path_beneath_rules(["/dev", "/proc"], AccessFs::WriteFile | AccessFs::Truncate))?
            .restrict_self()
    };
    confine().map(drop).map_err(io::Error::other)
}

/// Whether `process` has ended, descends from this one, or works in `sandbox`, as a daemon of the tests' does.
pub fn is_own_process(process: i32, sandbox: &Path) -> bool {
    let parent_of = |process: &i32| {
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        stat.rsplit(')').next()?.split_whitespace().nth(1)?.parse().ok()
    };
    let mut ancestors = std::iter::successors(parent_of(&process), parent_of).peekable();
    process > 0
        && (ancestors.peek().is_none()
            || ancestors.any(|ancestor| ancestor == std::process::id().cast_signed())
            || fs::read_link(format!("/proc/{process}/cwd")).is_ok_and(|folder| folder.starts_with(sandbox)))
}

/// Kills each process that was started with a variable that begins with this, as `NAME=value`.
pub fn end_processes_with(variable: &str) {
    for folder in entries(Path::new("/proc")) {
        let process = folder.file_name().and_then(|name| Pid::from_raw(name.to_str()?.parse().ok()?));
        let has_it =
            |all: Vec<u8>| all.split(|&byte| byte == 0).any(|one| one.starts_with(variable.as_bytes()));
        if let Some(process) = process.filter(|_| fs::read(folder.join("environ")).is_ok_and(has_it)) {
            let _ = kill_process(process, Signal::KILL);
        }
    }
}

/// A descriptor of this process's for the stream socket that `thread` has as `descriptor`.
pub fn take_stream(thread: u32, descriptor: i32) -> io::Result<OwnedFd> {
    let status = fs::read_to_string(format!("/proc/{thread}/status"))?;
    let process =
        status.lines().find_map(|line| Pid::from_raw(line.strip_prefix("Tgid:")?.trim().parse().ok()?));
    let process = pidfd_open(process.ok_or(io::ErrorKind::NotFound)?, PidfdFlags::empty())?;
    let socket = pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty())?;
    (socket_type(&socket)? == SocketType::STREAM).then_some(socket).ok_or(io::ErrorKind::Unsupported.into())
}

/// The inodes of the sockets that wait at `port` of this machine. `None` if that cannot be told.
pub fn sockets_on(port: u16) -> Option<Vec<u64>> {
    let (suffix, mut sockets) = (format!(":{port:04X}"), Vec::new());
    for table in ["tcp", "tcp6", "udp", "udp6"] {
        let file = match File::open(format!("/proc/net/{table}")) {
            Err(_) if table.ends_with('6') => continue,
            file => file.ok()?,
        };
        for line in BufReader::with_capacity(1024, file).lines().skip(1).map_while(Result::ok) {
            let fields = Vec::from_iter(line.split_whitespace());
            // Those that listen come first, and the rest is slow to read.
            if table.starts_with("tcp") && fields.get(3) != Some(&LISTENING) {
                break;
            }
            if fields.get(1)?.ends_with(&suffix) {
                sockets.push(fields.get(9)?.parse().ok()?);
            }
        }
    }
    Some(sockets)
}
