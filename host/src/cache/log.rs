//! The file of single outcomes. Each is appended as it comes, so that an interrupted run resumes.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::footprint::Footprint;
use super::{seal, unseal};
use crate::files;
use crate::interrupt::lock;
use crate::survey::Outcome;

/// The log is cut back to this many mutants, the most recent.
const KEPT_RECORDS: usize = 200_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub mutant: String,
    /// The hash of all that the outcome depends on, but for the units.
    pub key: String,
    /// Names the state that the units were in.
    pub version: String,
    pub footprint: Footprint,
    pub outcome: Outcome,
    pub killer: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Line {
    /// A name, and the hash of each unit.
    Version(String, Vec<String>),
    Record(Record),
}

/// What a log held when it was read.
#[derive(Default)]
pub struct Past {
    pub versions: HashMap<String, Vec<String>>,
    /// The last of each mutant, with its line's number.
    pub records: HashMap<String, (usize, Record)>,
}

impl Past {
    pub fn read(file: &Path) -> Self {
        let (bytes, mut past) = (std::fs::read(file).unwrap_or_default(), Self::default());
        for (number, line) in String::from_utf8_lossy(&bytes).lines().filter_map(unseal).enumerate() {
            match line {
                Line::Version(name, hashes) => drop(past.versions.insert(name, hashes)),
                Line::Record(record) => drop(past.records.insert(record.mutant.clone(), (number, record))),
            }
        }
        past
    }

    /// Replaces `file` with one line for each mutant, and the versions that they need.
    pub fn write(self, file: &Path) {
        let mut records: Vec<_> = self.records.into_values().collect();
        records.sort_by_key(|(number, _)| *number);
        records.drain(..records.len().saturating_sub(KEPT_RECORDS));
        let needed: BTreeSet<_> = records.iter().map(|(_, record)| record.version.clone()).collect();
        let versions = self.versions.into_iter().filter(|(name, _)| needed.contains(name));
        let lines = versions
            .map(|(name, hashes)| Line::Version(name, hashes))
            .chain(records.into_iter().map(|(_, record)| Line::Record(record)));
        let _ = files::write(file, lines.map(|line| seal(&line)).collect::<String>());
    }
}

pub struct Log {
    pub path: PathBuf,
    file: Mutex<File>,
}

impl Log {
    pub fn open(path: PathBuf) -> Option<Self> {
        std::fs::create_dir_all(path.parent()?).ok()?;
        let mut file = File::options().create(true).append(true).open(&path).ok()?;
        // A killed run may have left half a line.
        file.write_all(b"\n").ok().map(|()| Self { path, file: Mutex::new(file) })
    }

    pub fn append(&self, line: &Line) {
        let _ = lock(&self.file).write_all(seal(line).as_bytes());
    }
}
