//! Systems other than Linux confine nothing.

use std::io;
use std::path::{Path, PathBuf};

use crate::warden::{Act, Ruling};

pub fn landlock_version() -> i32 {
    0
}

pub fn can_ask() -> bool {
    false
}

pub fn allow_writes_only_in(_folders: &[PathBuf]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn is_own_process(_process: i32, _sandbox: &Path) -> bool {
    false
}

pub fn end_processes_with(_variable: &str) {}

pub fn take_stream(_thread: u32, _descriptor: i32) -> io::Result<std::os::fd::OwnedFd> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn sockets_on(_port: u16) -> Option<Vec<u64>> {
    None
}

pub enum Listener {}

impl Listener {
    pub fn for_this_thread() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn serve(self, _rule: impl FnMut(Act, u32) -> Option<Ruling>) {
        match self {}
    }
}
