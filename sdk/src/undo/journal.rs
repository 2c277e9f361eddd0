//! The files that one run changes.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::change::{Change, Stamp};
use super::folders::Folders;
use super::ledger::Ledger;
use super::leftovers::Leftovers;
use super::record::CHANGED_BY_ANOTHER;

/// The real paths of the system's temporary folders. On macOS, `/tmp` is a link to `/private/tmp`.
static TEMPORARY_FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    [PathBuf::from("/tmp"), std::env::temp_dir()].iter().flat_map(|folder| folder.canonicalize()).collect()
});

/// The earlier state of files that a run is about to change. It is put back on drop, unless somebody
/// else has changed the file too.
///
/// The worker must wait for [`keep`](Self::keep) to return before it lets the change happen.
#[derive(Debug, Default)]
pub struct Journal {
    folders: Option<Folders>,
    /// In the order of their first change.
    paths: Vec<PathBuf>,
    held: HashSet<PathBuf>,
    leftovers: Leftovers,
    warnings: Vec<String>,
}

impl Journal {
    pub(crate) fn new(folders: Folders) -> Self {
        let mut journal = Self::default();
        journal.folders = Some(folders);
        journal
    }

    /// Notes what `path` is now, unless it was noted before. Outside the project at `root`, where other
    /// programs may be writing too, only new files in the system's temporary folder are undone.
    ///
    /// This cannot tell a test's change from the user's, so what it undoes is kept in `.sm/kept`.
    /// A [`Supervisor`](crate::process::Supervisor) can tell.
    pub fn keep(&mut self, root: &Path, path: PathBuf) {
        self.folders.get_or_insert_with(|| Folders { root: root.to_owned(), state: root.join(".sm") });
        if !self.held.contains(&path) {
            let _ = self.announce(&path, Change::Unknown);
        }
    }

    /// Notes a change that is about to be made, and says whether it will be undone.
    pub(crate) fn announce(&mut self, path: &Path, change: Change) -> io::Result<bool> {
        let Some(folders) = &self.folders else { return Ok(false) };
        let mut ledger = Ledger::shared();
        let is_temporary = || TEMPORARY_FOLDERS.iter().any(|folder| path.starts_with(folder));
        if !(ledger.has(path)
            || path.starts_with(&folders.root)
            || is_temporary() && Stamp::of(path).is_none())
        {
            return Ok(false);
        }
        // A socket or a pipe has no content. What a child process put into a folder that the tests made
        // was not there before the run, so it must not be brought back.
        let is_special =
            Stamp::of(path).is_some_and(|now| !now.is_file) && !path.is_dir() && !path.is_symlink();
        let is_in_new_folder = || path.ancestors().skip(1).any(|folder| ledger.is_new(folder));
        if !ledger.has(path) && (is_special || Stamp::of(path).is_some() && is_in_new_folder()) {
            return Ok(false);
        }
        if let Change::LogOf(database) = &change
            && ledger.is_used_by_another(database, path)
        {
            return Err(io::Error::other("another program has this database open"));
        }
        self.warnings.extend(ledger.announce(folders, path, change)?);
        if self.held.insert(path.to_owned()) {
            self.paths.push(path.to_owned());
            ledger.hold(path);
        }
        ledger.observe_in_background();
        Ok(true)
    }

    /// Notes a change that `sm` is about to make to a file of the tests', or fails if that may hold a save.
    pub(crate) fn announce_own(&mut self, path: &Path, change: Change) -> io::Result<()> {
        let change = Ledger::shared().for_own_change(path, change);
        self.announce(path, change.ok_or_else(|| io::Error::other(CHANGED_BY_ANOTHER))?).map(drop)
    }

    pub(crate) fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub(crate) fn note_connected(&self, database: &Path) {
        Ledger::shared().note_connected(database);
    }

    /// Keeps copies of the files of a database that cannot be put back. Gives the name of the main one.
    pub(crate) fn keep_copies(&self, files: &[(PathBuf, Change)]) -> Option<String> {
        let folders = self.folders.as_ref()?;
        let kept = files.iter().rev().filter_map(|(file, _)| folders.keep_version(file, file).ok());
        Vec::from_iter(kept).into_iter().next()
    }

    /// Notes that a mutant's run starts a program. `usual` is what the tests change on the real code.
    pub(crate) fn note_program(&mut self, usual: &HashSet<PathBuf>) {
        self.leftovers.usual.get_or_insert_with(|| usual.clone());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// Puts the files back, and gives what the user should be told.
    pub(crate) fn undo(&mut self) -> Vec<String> {
        if let Some(folders) = self.folders.as_ref().filter(|_| !self.is_empty()) {
            self.warnings.extend(Ledger::shared().release(folders, &self.paths, &self.leftovers));
        }
        self.leftovers.usual = None;
        self.paths.clear();
        self.held.clear();
        std::mem::take(&mut self.warnings)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.undo();
    }
}
