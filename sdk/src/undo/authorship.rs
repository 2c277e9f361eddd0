//! Tells whether a file is as the tests left it, or whether somebody else has changed it too.
//!
//! The system reports each time that a file is closed after writing, replaced or removed, but not by whom.
//! So each announcement permits one such event, and an event with no permit is somebody else's.

use super::change::{Change, Stamp};
use crate::os::FileEvent;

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
    missed_events: bool,
}

#[derive(Debug)]
struct Announcement {
    change: Change,
    /// The file as it was just before.
    stamp: Option<Stamp>,
    is_watched: bool,
}

impl Authorship {
    /// `stamp` is the file's present state, which the caller has dealt with whoever made it.
    pub fn announce(&mut self, change: Change, stamp: Option<Stamp>, is_watched: bool) {
        match change {
            Change::Write => self.closes += 1,
            Change::Touch => self.may_resize = true,
            Change::Remove => self.departures += 1,
            Change::Arrive(_) => self.arrivals += 1,
            _ => {}
        }
        (self.saw_other, self.missed_events) = (false, false);
        self.last = Some(Announcement { change, stamp, is_watched });
    }

    pub fn see(&mut self, event: FileEvent) {
        let spend = |permits: &mut usize| permits.checked_sub(1).map(|left| *permits = left).is_some();
        match event {
            FileEvent::Opened => self.handles += 1,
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
        self.missed_events = true;
    }

    pub fn last_change(&self) -> Option<&Change> {
        self.last.as_ref().map(|last| &last.change)
    }

    /// Who made the file what it is `now`. `is_copy_of` says whether it has the bytes of another file.
    pub fn author(&self, now: Option<Stamp>, is_copy_of: impl FnOnce(&std::path::Path) -> bool) -> Author {
        let Some(last) = self.last.as_ref().filter(|last| last.stamp != now) else { return Author::Tests };
        let by_tests = |holds: bool| if holds { Author::Tests } else { Author::Other };
        let is_observed = last.is_watched && !self.missed_events;
        match &last.change {
            Change::LogOf(_) => Author::Tests,
            Change::Unknown => Author::ProbablyTests,
            Change::Copy(source) => by_tests(is_copy_of(source)),
            _ if self.saw_other => Author::Other,
            Change::Remove => by_tests(now.is_none()),
            Change::Create => by_tests(now.is_none_or(|now| !now.is_file)),
            Change::Arrive(moved) if now.is_some_and(|now| now.is_same_content(*moved)) => Author::Tests,
            Change::Arrive(_) if self.closes == 0 => Author::Other,
            // A handle that is still open beyond the permits may be an editor's.
            _ if is_observed && self.handles > self.closes => Author::ProbablyTests,
            _ if is_observed => Author::Tests,
            // Most editors save by replacing the file, which shows even where no event does.
            _ if now.is_some_and(|now| last.stamp.is_none_or(|earlier| earlier.inode == now.inode)) => {
                Author::ProbablyTests
            }
            _ => Author::Other,
        }
    }
}
