//! Tells whether a file is as the tests left it, or whether somebody else has changed it too.
//!
//! The system reports each time that a file is closed after writing, replaced or removed, but not by whom.
//! So each announcement permits one such event, and an event with no permit is somebody else's.

use std::path::Path;
use std::time::{Duration, Instant};

use super::change::{Change, Stamp, digest_of};
use super::database::Connections;
use crate::os::FileEvent;

/// A worker opens a file at once. If the first open comes later than this, the worker's may have failed.
const OPENING_TIME: Duration = Duration::from_secs(2);

/// Who made a file what it is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Author {
    Tests,
    /// Nothing shows that anybody else changed it, but it would not have shown.
    ProbablyTests,
    Other,
}

/// What was announced about one path, and what was seen to happen to it.
#[derive(Debug, Default)]
pub(super) struct Authorship {
    last: Option<Announcement>,
    /// How many events of each kind are announced, and have not been seen yet.
    closes: usize,
    arrivals: usize,
    departures: usize,
    may_resize: bool,
    /// How many handles were seen to open, and not to close. Readers count too.
    handles: usize,
    saw_other: bool,
    is_in_doubt: bool,
    /// Whether a handle has been taken for a reader's. While the tests run, it may be theirs, and a save may have
    /// spent its permit.
    pub has_unexplained_handle: bool,
    /// When a write was announced, until a handle is seen to open.
    awaits_open_since: Option<Instant>,
    /// These count for a database, in place of the permits.
    pub connections: Connections,
}

/// The handles that a file takes with it when it is renamed.
#[derive(Default)]
pub(super) struct Handles {
    permits: usize,
    open: usize,
}

#[derive(Debug)]
struct Announcement {
    change: Change,
    /// The file as it was just before.
    stamp: Option<Stamp>,
    is_watched: bool,
    /// Whether the tests had a handle on it, or were about to get one.
    is_open: bool,
}

impl Authorship {
    /// `stamp` is the file's present state, which the caller has dealt with whoever made it.
    pub fn announce(&mut self, change: Change, stamp: Option<Stamp>, is_watched: bool, handles: Handles) {
        self.closes += handles.permits;
        self.handles += handles.open;
        match change {
            Change::Write | Change::Database => {
                self.closes += 1;
                self.awaits_open_since = (change == Change::Write).then(Instant::now);
            }
            Change::Touch => self.may_resize = true,
            Change::Remove => self.departures += 1,
            Change::Arrive(..) => self.arrivals += 1,
            _ => {}
        }
        self.connections.is_connecting = matches!(change, Change::Write | Change::Database);
        (self.saw_other, self.is_in_doubt) = (false, false);
        self.last = Some(Announcement { change, stamp, is_watched, is_open: self.closes > 0 });
    }

    pub fn see(&mut self, event: FileEvent) {
        self.connections.see(event);
        let spend = |permits: &mut usize| permits.checked_sub(1).map(|left| *permits = left).is_some();
        match event {
            FileEvent::Opened => {
                self.handles += 1;
                self.is_in_doubt |=
                    self.awaits_open_since.take().is_some_and(|since| since.elapsed() > OPENING_TIME);
            }
            FileEvent::ClosedAfterReading => drop(spend(&mut self.handles)),
            FileEvent::ClosedAfterWriting => {
                spend(&mut self.handles);
                self.saw_other |= !spend(&mut self.closes);
            }
            FileEvent::Modified => self.saw_other |= self.closes == 0 && !self.may_resize,
            FileEvent::Arrived => self.saw_other |= !spend(&mut self.arrivals),
            FileEvent::Left => self.saw_other |= !spend(&mut self.departures),
        }
    }

    pub fn miss_events(&mut self) {
        self.is_in_doubt = true;
    }

    /// A file that is renamed while it is open is closed under its new name.
    pub fn give_handles(&mut self) -> Handles {
        Handles { permits: std::mem::take(&mut self.closes), open: std::mem::take(&mut self.handles) }
    }

    /// Notes that the file has been copied as it is at `stamp`, so that any change from there on needs a permit.
    pub fn start_from(&mut self, stamp: Option<Stamp>) {
        self.saw_other = false;
        self.last = Some(Announcement { change: Change::Nothing, stamp, is_watched: false, is_open: false });
    }

    /// Whether more handles are open than were announced. One may be an editor's.
    pub fn has_stranger(&self) -> bool {
        self.handles > self.closes
    }

    /// Stops waiting for handles that nobody announced. The file stays in doubt, unless it is a database's log:
    /// SQLite keeps that open unannounced, and no user saves it.
    pub fn take_strangers_for_readers(&mut self) {
        self.handles = self.closes;
        self.has_unexplained_handle |= !matches!(self.last_change(), Some(Change::LogOf(_)));
    }

    pub fn last_change(&self) -> Option<&Change> {
        self.last.as_ref().map(|last| &last.change)
    }

    /// Who made the file at `path` what it is `now`.
    pub fn author(&self, path: &Path, now: Option<Stamp>) -> Author {
        let Some(last) = &self.last else { return Author::Tests };
        // What is committed to a database may be in its log alone.
        if last.stamp == now && last.change != Change::Database {
            return Author::Tests;
        }
        let by_tests = |holds: bool| if holds { Author::Tests } else { Author::Other };
        let is_observed = last.is_watched && !self.is_in_doubt;
        let is_replaced = last.stamp.is_some_and(|old| now.is_none_or(|now| now.inode != old.inode));
        match &last.change {
            Change::LogOf(_) => Author::Tests,
            Change::Database if is_observed => by_tests(!self.connections.is_shared && !is_replaced),
            Change::Nothing => Author::Other,
            Change::Unknown => Author::ProbablyTests,
            Change::Copy(digest) => by_tests(digest_of(path) == *digest),
            Change::Arrive(_, moved) if now.is_some_and(|now| now.is_same_content(*moved)) => Author::Tests,
            _ if self.saw_other => Author::Other,
            Change::Remove => by_tests(now.is_none()),
            Change::Create => by_tests(now.is_none_or(|now| !now.is_file)),
            Change::Arrive(..) if !last.is_open => Author::Other,
            // Most editors save by replacing the file, which shows even where no event does.
            Change::Write | Change::Touch | Change::Database if is_replaced => Author::Other,
            _ if is_observed && (self.has_stranger() || self.has_unexplained_handle) => Author::ProbablyTests,
            _ if is_observed => Author::Tests,
            _ if last.is_watched && last.stamp.is_some() => Author::Other,
            _ if now.is_some_and(|now| last.stamp.is_none_or(|earlier| earlier.inode == now.inode)) => {
                Author::ProbablyTests
            }
            _ => Author::Other,
        }
    }
}
