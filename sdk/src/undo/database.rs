//! Tells whether the tests have an SQLite database to themselves.
//!
//! SQLite keeps and reuses its handles, so their closing says nothing, and a commit may touch only a log. What
//! counts instead is a handle that opens while no test is connecting, and a write while that one may be open.

use std::fs::File;
use std::path::Path;

use rustix::process::{Flock, FlockType, fcntl_getlk};

use crate::os::{self, FileEvent};

#[derive(Debug, Default)]
pub(super) struct Connections {
    /// Whether the next handle to open is a test's.
    pub is_connecting: bool,
    handles: usize,
    /// How many of those nobody announced.
    strangers: usize,
    /// Whether a stranger may have written to it.
    pub is_shared: bool,
}

impl Connections {
    pub fn see(&mut self, event: FileEvent) {
        match event {
            FileEvent::Opened => {
                self.handles += 1;
                self.strangers += usize::from(!std::mem::take(&mut self.is_connecting));
            }
            FileEvent::ClosedAfterReading => {
                self.handles = self.handles.saturating_sub(1);
                self.strangers = self.strangers.saturating_sub(1);
            }
            FileEvent::ClosedAfterWriting => self.handles = self.handles.saturating_sub(1),
            FileEvent::Modified => self.is_shared |= self.strangers > 0,
            FileEvent::Arrived | FileEvent::Left => {}
        }
        self.strangers = self.strangers.min(self.handles);
    }
}

/// Whether a program that `sm` did not start could write to `database` through a handle that it has already.
pub(super) fn is_open_elsewhere(database: &Path) -> bool {
    // A connection with a write-ahead log always holds a lock, which shows even from another container.
    let lock = |file| fcntl_getlk(file, &Flock::from(FlockType::WriteLock)).ok().flatten();
    let Ok(holder) = File::open(database).map(lock) else { return false };
    let own = os::family(std::process::id());
    let is_own = |lock: Flock| lock.pid.is_some_and(|pid| own.contains(&pid.as_raw_pid().unsigned_abs()));
    holder.is_some_and(|lock| !is_own(lock)) || os::is_writable_by_other(database, &own)
}
