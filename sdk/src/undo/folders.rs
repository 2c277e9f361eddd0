//! Where the records of one project go, and the versions of files that are kept for its user.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::change::digest_of;

#[derive(Clone, Debug)]
pub(crate) struct Folders {
    pub root: PathBuf,
    /// The project's `.sm` folder, which need not exist yet.
    pub state: PathBuf,
}

impl Folders {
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
