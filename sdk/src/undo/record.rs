//! The earlier state of one file, kept on disk so that a later run can put it back if this one is killed.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::change::Stamp;
use super::database::is_open_elsewhere;
use super::folders::Folders;
use crate::basics::entries;

pub(super) const CHANGED_BY_ANOTHER: &str = "something other than the tests changed it while they ran";
/// A larger file is not copied, and so cannot be put back.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// The file holds one of these on each line, and the last whole one counts.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Record {
    #[serde(skip)]
    file: PathBuf,
    path: OsString,
    before: Before,
    /// The last state that the tests are known to have left it in.
    left: Option<Stamp>,
    /// The database that it is a log of. The two are put back together or not at all.
    pub log_of: Option<OsString>,
}

#[derive(Debug, Serialize, Deserialize)]
enum Before {
    Absent,
    Folder {
        mode: u32,
        modified: SystemTime,
    },
    Link(OsString),
    /// Its bytes are in a file beside the record.
    File {
        mode: u32,
        modified: SystemTime,
    },
}

impl Record {
    /// Writes a record of what is at `path` now into `file`.
    pub fn take(file: PathBuf, path: &Path) -> io::Result<Self> {
        let left = Stamp::of(path);
        let before = match path.symlink_metadata() {
            Err(_) => Before::Absent,
            Ok(meta) if meta.is_symlink() => Before::Link(path.read_link()?.into()),
            Ok(meta) if meta.is_dir() => Before::Folder { mode: meta.mode(), modified: meta.modified()? },
            Ok(meta) if !meta.is_file() => return Err(io::Error::other("it is not a regular file")),
            Ok(meta) if meta.len() > MAX_FILE_BYTES => {
                return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
            }
            Ok(meta) => {
                fs::copy(path, bytes_of(&file))?;
                Before::File { mode: meta.mode(), modified: meta.modified()? }
            }
        };
        let record = Self { file, path: path.into(), before, left, log_of: None };
        record.save().map(|()| record)
    }

    fn read(file: PathBuf) -> Option<Self> {
        let text = fs::read_to_string(&file).ok()?;
        Some(Self { file, ..text.lines().rev().find_map(|line| serde_json::from_str(line).ok())? })
    }

    pub fn save(&self) -> io::Result<()> {
        let line = serde_json::to_string(self)? + "\n";
        File::options().create(true).append(true).open(&self.file)?.write_all(line.as_bytes())
    }

    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }

    pub fn was_absent(&self) -> bool {
        matches!(self.before, Before::Absent)
    }

    pub fn was_left_as(&self, stamp: Option<Stamp>) -> bool {
        self.left == stamp
    }

    pub fn note_left_by_tests(&mut self, stamp: Option<Stamp>) {
        self.left = stamp;
        // If this fails, a later run leaves the file and keeps its earlier version, which loses nothing.
        let _ = self.save();
    }

    /// Whether the file holds what it held before, whatever its times are.
    pub fn is_as_before(&self) -> bool {
        match &self.before {
            Before::Absent => Stamp::of(self.path()).is_none(),
            Before::Folder { .. } => self.path().is_dir() && !self.path().is_symlink(),
            Before::Link(target) => self.path().read_link().is_ok_and(|now| now == *target),
            Before::File { .. } => have_same_bytes(self.path(), &bytes_of(&self.file)),
        }
    }

    /// Puts the earlier state back if the file is still as `seen`, and ends the record. Gives a warning if not.
    pub fn put_back(self, folders: &Folders, seen: Option<Stamp>) -> Option<String> {
        // Comparing takes time, so the last look at the file comes after it.
        let is_as_before = self.is_as_before();
        if Stamp::of(self.path()) != seen {
            return self.leave(folders, CHANGED_BY_ANOTHER);
        }
        match self.restore(is_as_before) {
            Ok(()) => self.discard(),
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {
                return self.leave(folders, "it holds files that sm did not see the tests make");
            }
            Err(error) => {
                return self.leave(folders, &format!("it could not be put back ({})", error.kind()));
            }
        }
        None
    }

    fn restore(&self, is_as_before: bool) -> io::Result<()> {
        let path = self.path();
        let is_overwritten =
            matches!(self.before, Before::File { .. }) && Stamp::of(path).is_some_and(|now| now.is_file);
        if !is_as_before {
            match path.symlink_metadata() {
                // Writing in place keeps the file's owner, and its other hard links.
                Ok(_) if is_overwritten => fs::set_permissions(path, Permissions::from_mode(0o600))?,
                Ok(meta) if meta.is_dir() => fs::remove_dir(path)?,
                Ok(_) => fs::remove_file(path)?,
                Err(_) => fs::create_dir_all(path.parent().unwrap_or(path))?,
            }
            match &self.before {
                Before::Absent => {}
                Before::Folder { .. } => fs::create_dir(path)?,
                Before::Link(target) => std::os::unix::fs::symlink(target, path)?,
                Before::File { .. } => drop(fs::copy(bytes_of(&self.file), path)?),
            }
        }
        if let Before::File { mode, modified } | Before::Folder { mode, modified } = self.before {
            let now = path.metadata()?;
            if now.mode() != mode {
                fs::set_permissions(path, Permissions::from_mode(mode))?;
            }
            if now.modified()? != modified {
                // Only a file's owner may set its time, and the content is what matters.
                let _ = File::open(path).and_then(|file| file.set_modified(modified));
            }
        }
        Ok(())
    }

    /// Leaves the file as it is, keeps its earlier version, and ends the record. Gives the warning.
    pub fn leave(self, folders: &Folders, reason: &str) -> Option<String> {
        let mut warning = format!("{} was left as it is, because {reason}", folders.name_of(self.path()));
        let is_worth_telling = !self.is_as_before();
        if is_worth_telling && matches!(self.before, Before::File { .. }) {
            match folders.keep_version(self.path(), &bytes_of(&self.file)) {
                Ok(kept) => warning += &format!("; what it held before the tests ran is in {kept}"),
                // The record stays, so that nothing is lost.
                Err(_) => return Some(format!("{warning}; see {}", bytes_of(&self.file).display())),
            }
        }
        self.discard();
        is_worth_telling.then_some(warning)
    }

    pub fn discard(self) {
        let _ = fs::remove_file(&self.file);
        let _ = fs::remove_file(bytes_of(&self.file));
    }
}

fn bytes_of(record: &Path) -> PathBuf {
    record.with_extension("bytes")
}

fn have_same_bytes(one: &Path, other: &Path) -> bool {
    let length =
        |path: &Path| path.symlink_metadata().ok().filter(|meta| meta.is_file()).map(|meta| meta.len());
    length(one).is_some()
        && length(one) == length(other)
        && fs::read(one).is_ok_and(|bytes| fs::read(other).is_ok_and(|others| bytes == others))
}

/// Finishes the undoing that a killed run left in `state`, the `.sm` folder of the project at `root`.
///
/// No run of that project may be going on. Gives what the user should be told.
#[doc(hidden)]
pub fn finish_undoing(root: &Path, state: &Path) -> Vec<String> {
    let folders = Folders { root: root.to_owned(), state: state.to_owned() };
    let mut files: Vec<_> = entries(&folders.records()).filter(|file| file.extension().is_none()).collect();
    files.sort();
    let records: Vec<_> = files.into_iter().rev().filter_map(Record::read).collect();
    let is_changed = |record: &Record| !record.was_left_as(Stamp::of(record.path()));
    // A database and its logs go by the database's path, as they are put back together or not at all.
    let whole = |record: &Record| record.log_of.clone().unwrap_or_else(|| record.path.clone());
    let is_in_use =
        |record: &Record| record.log_of.as_ref().is_some_and(|one| is_open_elsewhere(one.as_ref()));
    let left_alone: Vec<_> =
        records.iter().filter(|one| is_changed(one) || is_in_use(one)).map(whole).collect();
    let (mut warnings, mut put_back) = (Vec::new(), 0);
    for record in records {
        // The folder may have come with a copy of the project, and speak of the original's files.
        if !record.path().starts_with(root) && !record.was_absent() {
            record.discard();
        } else if left_alone.contains(&whole(&record)) {
            warnings.extend(record.leave(&folders, "it may have been saved since an earlier run was killed"));
        } else {
            put_back += usize::from(!record.is_as_before());
            let seen = Stamp::of(record.path());
            warnings.extend(record.put_back(&folders, seen));
        }
    }
    if put_back > 0 {
        warnings.push(format!(
            "an earlier run was killed; put back {put_back} of the files that its tests changed"
        ));
    }
    warnings
}
