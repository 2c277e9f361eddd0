//! What is in a folder that the tests made, though nobody announced it.
//!
//! A user may have saved it, so as a rule it stays. But a program that a test starts announces nothing, and
//! when a mutant fails that test before it has cleaned up, the folder would trip the next test.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::change::tree;
use super::folders::Folders;

#[derive(Debug, Default)]
pub(super) struct Leftovers {
    /// The paths that the tests change on the real code. It is set once a mutant's run starts a program.
    pub usual: Option<HashSet<PathBuf>>,
}

impl Leftovers {
    /// Empties `folder` if all that it holds is the tests', and keeps each file. Gives the warning.
    pub fn clear(&self, folders: &Folders, folder: &Path) -> Option<String> {
        let inside: Vec<_> = tree(folder).into_iter().skip(1).collect();
        if !inside.iter().all(|path| self.is_from_tests(folder, path)) {
            return None;
        }
        let files: Vec<_> = inside.iter().filter(|path| path.is_file()).collect();
        files.iter().try_for_each(|file| folders.keep_version(file, file).map(drop)).ok()?;
        for path in inside.iter().rev() {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
        }
        let kept = folders.name_of(folders.versions_of(folder).parent()?);
        (!files.is_empty())
            .then(|| format!("files that a test's program seems to have left were moved to {kept}"))
    }

    /// A socket or a pipe holds nothing. A file counts if the tests remove it on the real code too, or if its
    /// folder has a name that only this run has used.
    fn is_from_tests(&self, folder: &Path, path: &Path) -> bool {
        let is_special = !path.is_file() && !path.is_dir() && !path.is_symlink();
        is_special || self.usual.as_ref().is_some_and(|usual| usual.contains(path) || !usual.contains(folder))
    }
}
