//! The files that one run changes, and the folder that their earlier versions are kept in.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use super::change::{Change, Stamp, digest_of};
use super::ledger::Ledger;
use super::leftovers::Leftovers;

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
    store: Option<Store>,
    /// In the order of their first change.
    paths: Vec<PathBuf>,
    held: HashSet<PathBuf>,
    leftovers: Leftovers,
    warnings: Vec<String>,
}

impl Journal {
    pub(crate) fn new(store: Store) -> Self {
        let mut journal = Self::default();
        journal.store = Some(store);
        journal
    }

    /// Notes what `path` is now, unless it was noted before. Outside the project at `root`, where other
    /// programs may be writing too, only new files in the system's temporary folder are undone.
    ///
    /// This cannot tell a test's change from the user's, so what it undoes is kept in `.sm/kept`.
    /// A [`Supervisor`](crate::process::Supervisor) can tell.
    pub fn keep(&mut self, root: &Path, path: PathBuf) {
        self.store.get_or_insert_with(|| Store { root: root.to_owned(), state: root.join(".sm") });
        if !self.held.contains(&path) {
            let _ = self.announce(&path, Change::Unknown);
        }
    }

    /// Notes a change that is about to be made, and says whether it will be undone.
    pub(crate) fn announce(&mut self, path: &Path, change: Change) -> io::Result<bool> {
        let Some(store) = &self.store else { return Ok(false) };
        let mut ledger = Ledger::shared();
        let is_temporary = || TEMPORARY_FOLDERS.iter().any(|folder| path.starts_with(folder));
        if !(ledger.has(path) || path.starts_with(&store.root) || is_temporary() && Stamp::of(path).is_none())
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
        self.warnings.extend(ledger.announce(store, path, change)?);
        if self.held.insert(path.to_owned()) {
            self.paths.push(path.to_owned());
            ledger.hold(path);
        }
        ledger.observe_in_background();
        Ok(true)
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
        if let Some(store) = self.store.as_ref().filter(|_| !self.is_empty()) {
            self.warnings.extend(Ledger::shared().release(store, &self.paths, &self.leftovers));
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

/// Where the records of one project go, and the versions that are kept for its user.
#[derive(Clone, Debug)]
pub(crate) struct Store {
    pub root: PathBuf,
    /// The project's `.sm` folder, which need not exist yet.
    pub state: PathBuf,
}

impl Store {
    pub(super) fn records(&self) -> PathBuf {
        self.state.join("undo")
    }

    pub(super) fn new_record(&self, number: u128) -> io::Result<PathBuf> {
        self.make_folder(&self.records())?;
        Ok(self.records().join(format!("{number:020}")))
    }

    /// Keeps the bytes of `version` as a version of `path`, and gives the name of the copy.
    pub(super) fn keep_version(&self, path: &Path, version: &Path) -> io::Result<String> {
        let digest = digest_of(version).ok_or(io::ErrorKind::NotFound)?;
        let folder = self.versions_of(path);
        self.make_folder(&folder)?;
        let kept = folder.join(&digest[..12]);
        if !kept.exists() {
            let draft = tempfile::NamedTempFile::new_in(&folder)?;
            fs::copy(version, &draft)?;
            draft.persist(&kept)?;
        }
        Ok(self.name_of(&kept))
    }

    /// The folder that versions of `path` are kept in.
    pub(super) fn versions_of(&self, path: &Path) -> PathBuf {
        let inside = path.strip_prefix(&self.root).or_else(|_| path.strip_prefix("/")).unwrap_or(path);
        self.state.join("kept").join(inside)
    }

    /// What to call `path` in a message.
    pub(super) fn name_of(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }

    fn make_folder(&self, folder: &Path) -> io::Result<()> {
        if !folder.is_dir() {
            fs::create_dir_all(folder)?;
            fs::write(self.state.join(".gitignore"), "*\n")?;
        }
        Ok(())
    }
}
