//! What a worker says that it is about to do to a file.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::basics::entries;

/// One change to one path.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Change {
    /// It is opened for writing, once.
    Write,
    /// Its times, permissions, owner or length are set.
    Touch,
    /// A folder or a symbolic link is made there.
    Create,
    Remove,
    /// The file at this path, which has this stamp, is renamed to it.
    Arrive(PathBuf, Stamp),
    /// It becomes a copy of a file that has this digest, or a hard link to one.
    Copy(Option<String>),
    /// SQLite opens it for writing, once.
    Database,
    /// It is SQLite's log of this database, and comes and goes unannounced.
    LogOf(PathBuf),
    /// None has been announced yet.
    Nothing,
    /// The adapter did not say.
    Unknown,
}

impl Change {
    /// The single changes that a worker's announcement stands for. `None` if `verb` is not known.
    ///
    /// Folders are listed with all that they hold, in the order in which the changes would be made.
    pub fn expand(verb: &str, path: &Path, source: &Path) -> Option<Vec<(PathBuf, Self)>> {
        let one = |change| vec![(path.to_owned(), change)];
        let removal = |top: &Path| tree(top).into_iter().rev().map(|inner| (inner, Self::Remove));
        let from_source = |change: fn(&Path) -> Self| {
            tree(source).into_iter().map(move |inner| {
                let below = inner.strip_prefix(source).unwrap_or(&inner);
                (path.components().chain(below.components()).collect(), change(&inner))
            })
        };
        let arrival =
            |inner: &Path| Stamp::of(inner).map_or(Self::Create, |stamp| Self::Arrive(inner.into(), stamp));
        Some(match verb {
            "write" => one(Self::Write),
            "touch" => one(Self::Touch),
            "create" => {
                let missing: Vec<_> = path.ancestors().take_while(|part| Stamp::of(part).is_none()).collect();
                missing.into_iter().rev().map(|part| (part.to_owned(), Self::Create)).collect()
            }
            "remove" => one(Self::Remove),
            "remove-tree" => removal(path).collect(),
            "rename" => removal(source).chain(from_source(arrival)).collect(),
            // A rename whose source is in the worker's own folder.
            "move-in" => from_source(arrival).collect(),
            "copy" => {
                let copy = |inner: &Path| match Stamp::of(inner) {
                    Some(stamp) if stamp.is_file => Self::Copy(digest_of(inner)),
                    _ => Self::Create,
                };
                from_source(copy).collect()
            }
            // A reader makes logs too.
            "database" | "read-database" => {
                let logs = sqlite_logs(path).map(|log| (log, Self::LogOf(path.to_owned())));
                logs.into_iter().chain(one(Self::Database)).collect()
            }
            _ => return None,
        })
    }
}

fn sqlite_logs(database: &Path) -> [PathBuf; 3] {
    ["-journal", "-wal", "-shm"].map(|ending| {
        let mut name = database.as_os_str().to_owned();
        name.push(ending);
        name.into()
    })
}

/// Names the bytes of a regular file.
pub(super) fn digest_of(file: &Path) -> Option<String> {
    let bytes = std::fs::read(Some(file).filter(|file| file.is_file())?).ok()?;
    Some(Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect())
}

/// `top` and all under it, each folder before what it holds. Links are not followed.
pub(crate) fn tree(top: &Path) -> Vec<PathBuf> {
    let mut found = Vec::from_iter(Stamp::of(top).map(|_| top.to_owned()));
    let mut next = 0;
    while let Some(path) = found.get(next).cloned() {
        if !path.is_symlink() {
            found.extend(entries(&path));
        }
        next += 1;
    }
    found
}

/// Tells one state of a file from another, without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub inode: u64,
    pub is_file: bool,
    length: u64,
    modified: (i64, i64),
    /// The time of the last change of any kind, which no program can set.
    changed: (i64, i64),
}

impl Stamp {
    /// `None` if there is nothing at `path`. A link is not followed.
    pub fn of(path: &Path) -> Option<Self> {
        let meta = path.symlink_metadata().ok()?;
        let (inode, is_file) = (meta.ino(), meta.is_file());
        // A folder's times follow the files in it, which have stamps of their own.
        if meta.is_dir() {
            return Some(Self { inode, is_file, length: 0, modified: (0, 0), changed: (0, 0) });
        }
        let (modified, changed) = ((meta.mtime(), meta.mtime_nsec()), (meta.ctime(), meta.ctime_nsec()));
        Some(Self { inode, is_file, length: meta.len(), modified, changed })
    }

    /// Whether this is the file that `earlier` was taken of, which may have been renamed since.
    pub fn is_same_content(self, earlier: Self) -> bool {
        Self { changed: earlier.changed, ..self } == earlier
    }
}
