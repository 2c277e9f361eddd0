//! The file of single outcomes. Each is added as it comes, so that an interrupted run resumes.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use sm_engine::{Entry, Past, lock};

use super::checksum;
use crate::error::{Error, Result};
use crate::system::files;

/// The file is cut back to this many mutants, the most recent.
const KEPT_RECORDS: usize = 200_000;

pub struct OutcomeFile {
    path: PathBuf,
    /// After a write has failed, its error.
    file: Mutex<std::io::Result<File>>,
    /// All that it holds, and all that has been added.
    entries: Mutex<Vec<Entry>>,
}

pub fn read(path: &Path) -> Vec<Entry> {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default())
        .lines()
        .filter_map(checksum::from_line)
        .collect()
}

impl OutcomeFile {
    pub fn open(path: PathBuf, entries: Vec<Entry>) -> Self {
        Self { file: Mutex::new(append_to(&path)), path, entries: Mutex::new(entries) }
    }

    pub fn add(&self, entry: Entry) {
        let mut file = lock(&self.file);
        if let Ok(Err(error)) = file.as_mut().map(|file| file.write_all(checksum::to_line(&entry).as_bytes()))
        {
            *file = Err(error);
        }
        lock(&self.entries).push(entry);
    }

    /// Leaves one line for each mutant.
    pub fn close(self) -> Result<()> {
        let past: Past = lock(&self.entries).drain(..).collect();
        let lines = past.into_entries(KEPT_RECORDS).map(|entry| checksum::to_line(&entry));
        files::write(&self.path, lines.collect::<String>())?;
        lock(&self.file).as_ref().map(drop).map_err(|error| Error::in_file(&self.path, error))
    }
}

fn append_to(path: &Path) -> std::io::Result<File> {
    let mut file = File::options().create(true).append(true).open(path)?;
    // A killed run may have left half a line.
    file.write_all(b"\n").map(|()| file)
}
