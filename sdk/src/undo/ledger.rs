//! The files that tests are changing right now, in all the sessions of this process.
//!
//! Two sessions may change one file at the same time. With one ledger for both, neither takes the other
//! for the user, and the last to finish puts the file back.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use super::authorship::{Author, Authorship};
use super::change::{Change, Stamp};
use super::database::is_open_elsewhere;
use super::folders::Folders;
use super::leftovers::Leftovers;
use super::record::{CHANGED_BY_ANOTHER, Record};
use crate::basics::lock;
use crate::os::{FileEvent, FileMonitor};

/// How soon after a test's write the record on disk says what the test left.
const LOOK_INTERVAL: Duration = Duration::from_millis(10);
/// A handle that stays open for this long without a write is a reader's.
const SAVING_TIME: Duration = Duration::from_millis(200);
const MOST_COPIES: usize = 5;

static SHARED: LazyLock<Mutex<Ledger>> = LazyLock::new(|| Mutex::new(Ledger::new(FileMonitor::new())));

pub(super) struct Ledger {
    monitor: Option<FileMonitor>,
    entries: HashMap<PathBuf, Entry>,
    /// Names the next record. It starts from the clock, so that records sort by age across runs.
    next_record: u128,
    has_observer: bool,
}

struct Entry {
    record: Record,
    authorship: Authorship,
    /// How many journals have still to let go of it.
    holders: usize,
}

impl Ledger {
    pub fn new(monitor: Option<FileMonitor>) -> Self {
        let next_record = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        Self { monitor, entries: HashMap::new(), next_record, has_observer: false }
    }

    pub fn shared() -> MutexGuard<'static, Self> {
        lock(&SHARED)
    }

    /// Keeps the records of the shared ledger up to date, from a thread that ends when the ledger is empty.
    pub fn observe_in_background(&mut self) {
        if !std::mem::replace(&mut self.has_observer, true) {
            std::thread::spawn(|| {
                let mut goes_on = true;
                while goes_on {
                    std::thread::sleep(LOOK_INTERVAL);
                    let mut ledger = Self::shared();
                    ledger.update_records();
                    goes_on = !ledger.entries.is_empty();
                    ledger.has_observer = goes_on;
                }
            });
        }
    }

    pub fn has(&self, path: &Path) -> bool {
        self.entries.contains_key(path)
    }

    /// Whether there was nothing at `path` before the tests first changed it.
    pub fn is_new(&self, path: &Path) -> bool {
        self.entries.get(path).is_some_and(|entry| entry.record.was_absent())
    }

    /// Whether a program that `sm` did not start uses `database`, so that no state of it is the tests' alone.
    pub fn is_used_by_another(&mut self, database: &Path, log: &Path) -> bool {
        self.read_events();
        match self.entries.get(database) {
            Some(entry) if entry.is_database() => entry.author(Stamp::of(database)) == Author::Other,
            _ if self.has(log) => false,
            _ => is_open_elsewhere(database),
        }
    }

    /// The announcement that `sm` needs to make `change` on the tests' behalf. `None` if the file may hold a save.
    pub fn for_own_change(&mut self, path: &Path, change: Change) -> Option<Change> {
        let stamp = self.look_at(path);
        let entry = self.entries.get(path).filter(|entry| !entry.authorship.has_unexplained_handle)?;
        let entry = Some(entry).filter(|entry| entry.author(stamp) != Author::Other)?;
        Some(match entry.authorship.last_change() {
            Some(last @ (Change::Database | Change::LogOf(_))) if change == Change::Write => last.clone(),
            _ => change,
        })
    }

    /// Notes that a test has finished connecting to `database`, whether or not that took a new handle.
    pub fn note_connected(&mut self, database: &Path) {
        self.read_events();
        if let Some(entry) = self.entries.get_mut(database) {
            entry.authorship.connections.is_connecting = false;
        }
    }

    /// Notes a change that is about to be made. Gives a warning if the file turns out to have been saved.
    pub fn announce(&mut self, folders: &Folders, path: &Path, change: Change) -> io::Result<Option<String>> {
        let is_watched = self.watch(path);
        let mut warning = None;
        let mut stamp = self.look_at(path);
        // The user may save while the file is being copied. A file that never rests is in doubt anyway.
        for _ in 0..MOST_COPIES {
            warning = self.bring_record_up_to_date(folders, path, stamp)?.or(warning);
            // The save may have replaced the file.
            self.watch(path);
            if std::mem::replace(&mut stamp, self.look_at(path)) == stamp {
                break;
            }
        }
        let handles = match &change {
            Change::Arrive(source, _) => {
                self.entries.get_mut(source).map(|source| source.authorship.give_handles())
            }
            _ => None,
        };
        let entry = self.entries.get_mut(path).ok_or(io::ErrorKind::NotFound)?;
        if let Change::LogOf(database) = &change {
            entry.record.log_of = Some(database.into());
            entry.record.save()?;
        }
        entry.authorship.announce(change, stamp, is_watched, handles.unwrap_or_default());
        Ok(warning)
    }

    /// The system merges an event with the one before it if the two are alike. Watching the file as well as its
    /// folder puts an event of another kind between any two.
    fn watch(&mut self, path: &Path) -> bool {
        let Some(monitor) = &mut self.monitor else { return false };
        if path.is_file() && !path.is_symlink() {
            monitor.watch(path);
        }
        path.parent().is_some_and(|folder| monitor.watch(folder))
    }

    /// The file's stamp, once the events account for all that it shows. An event comes just after its change,
    /// so this waits a little for anybody else who has the file open.
    fn look_at(&mut self, path: &Path) -> Option<Stamp> {
        let started = Instant::now();
        loop {
            let stamp = Stamp::of(path);
            self.read_events();
            let entry = self.entries.get_mut(path).filter(|entry| !entry.is_database());
            match entry.map(|entry| &mut entry.authorship).filter(|authorship| authorship.has_stranger()) {
                None => return stamp,
                Some(authorship) if started.elapsed() > SAVING_TIME => {
                    authorship.take_strangers_for_readers()
                }
                Some(_) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
    }

    /// Sees to it that the record of `path` holds the version to go back to. Gives a warning.
    fn bring_record_up_to_date(
        &mut self,
        folders: &Folders,
        path: &Path,
        stamp: Option<Stamp>,
    ) -> io::Result<Option<String>> {
        match self.entries.get(path).map(|entry| (entry, entry.author(stamp))) {
            Some((_, Author::Tests)) => return Ok(None),
            Some((entry, Author::ProbablyTests)) => return Ok(entry.keep_present_version(folders)),
            Some((_, Author::Other)) | None => {}
        }
        let record = self.take_record(folders, path)?;
        let (mut entry, warning) = match self.entries.remove(path) {
            None => (Entry { record, authorship: Authorship::default(), holders: 0 }, None),
            Some(entry) => (Entry { record, ..entry }, entry.record.leave(folders, CHANGED_BY_ANOTHER)),
        };
        entry.authorship.start_from(stamp);
        self.entries.insert(path.to_owned(), entry);
        Ok(warning)
    }

    pub fn hold(&mut self, path: &Path) {
        self.entries.get_mut(path).into_iter().for_each(|entry| entry.holders += 1);
    }

    /// Lets go of `paths`, the last first, and puts back those that nobody else holds. Gives the warnings.
    pub fn release(&mut self, folders: &Folders, paths: &[PathBuf], leftovers: &Leftovers) -> Vec<String> {
        let (mut warnings, mut databases, mut saved) = (Vec::new(), HashMap::new(), Vec::new());
        for path in paths.iter().rev() {
            let stamp = self.look_at(path);
            let Some(mut entry) = self.entries.remove(path) else { continue };
            entry.holders = entry.holders.saturating_sub(1);
            if entry.holders > 0 {
                self.entries.insert(path.clone(), entry);
                continue;
            }
            let author = match entry.authorship.last_change() {
                Some(Change::LogOf(database)) => databases.get(database).copied().unwrap_or(Author::Tests),
                Some(Change::Database) if is_open_elsewhere(path) => Author::Other,
                _ => entry.author(stamp),
            };
            if entry.is_database() {
                databases.insert(path, author);
            }
            if author == Author::Other {
                saved.push(path);
                warnings.extend(entry.record.leave(folders, CHANGED_BY_ANOTHER));
                continue;
            }
            if author == Author::ProbablyTests {
                warnings.extend(entry.keep_present_version(folders));
            }
            if entry.record.was_absent() && !saved.iter().any(|save| save.starts_with(path)) {
                warnings.extend(leftovers.clear(folders, path));
            }
            warnings.extend(entry.record.put_back(folders, stamp));
        }
        if let Some(monitor) = self.monitor.as_mut().filter(|_| self.entries.is_empty()) {
            monitor.forget_folders();
        }
        warnings
    }

    /// Writes down what the tests have left, for a run that has to finish the undoing.
    pub fn update_records(&mut self) {
        // The stamps come first, so that the events account for all that they show.
        let stamps: Vec<_> = self.entries.keys().map(|path| (path.clone(), Stamp::of(path))).collect();
        self.read_events();
        for (path, stamp) in stamps {
            let Some(entry) = self.entries.get_mut(&path) else { continue };
            if !entry.record.was_left_as(stamp) && entry.authorship.author(&path, stamp) == Author::Tests {
                entry.record.note_left_by_tests(stamp);
            }
        }
    }

    fn take_record(&mut self, folders: &Folders, path: &Path) -> io::Result<Record> {
        self.next_record += 1;
        Record::take(folders.new_record(self.next_record)?, path)
    }

    fn see(&mut self, path: &Path, event: FileEvent) {
        let Some(entry) = self.entries.get_mut(path) else { return };
        entry.authorship.see(event);
        // A write to a log is one to its database. Readers write to the log's index, `-shm`, too.
        let is_commit =
            event == FileEvent::Modified && !path.as_os_str().as_encoded_bytes().ends_with(b"-shm");
        let database = entry.record.log_of.clone().filter(|_| is_commit);
        if let Some(database) = database.and_then(|database| self.entries.get_mut(Path::new(&database))) {
            database.authorship.connections.see(event);
        }
    }

    fn read_events(&mut self) {
        match self.monitor.as_mut().map(FileMonitor::take_events) {
            Some(Some(events)) => {
                for (path, event) in events {
                    self.see(&path, event);
                }
            }
            Some(None) => self.entries.values_mut().for_each(|entry| entry.authorship.miss_events()),
            None => {}
        }
    }
}

impl Entry {
    fn is_database(&self) -> bool {
        self.authorship.last_change() == Some(&Change::Database)
    }

    fn author(&self, now: Option<Stamp>) -> Author {
        match self.authorship.author(self.record.path(), now) {
            // The tests made this database, and `ATTACH` opens one unannounced.
            Author::Other if self.is_database() && self.record.was_absent() => Author::ProbablyTests,
            author => author,
        }
    }

    /// Keeps a copy of a file that is about to be overwritten, in case it holds a save. Gives the warning.
    fn keep_present_version(&self, folders: &Folders) -> Option<String> {
        let path = self.record.path();
        if !path.is_file() || self.record.is_as_before() {
            return None;
        }
        folders.keep_version(path, path).ok()?;
        let folder = folders.name_of(&folders.versions_of(path));
        Some(format!(
            "sm cannot tell who changed {} while the tests ran, so each version that it undid is in {folder}",
            folders.name_of(path)
        ))
    }
}
