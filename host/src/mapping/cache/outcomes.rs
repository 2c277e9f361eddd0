//! The file of single outcomes, which is the engine's store. Each is added as it comes, so that an interrupted
//! run resumes.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use sm_engine::{Entry, Past, Store};

use super::checksum;
use crate::error::{Error, Result};
use crate::system::files;
use sm_engine::lock;

/// The file is cut back to this many mutants, the most recent.
const KEPT_RECORDS: usize = 200_000;

#[derive(Default)]
pub struct OutcomeFile {
    past: Past,
    /// `None` if nothing may be added, though the old killers are still good hints.
    writer: Option<Writer>,
}

struct Writer {
    inputs_hash: String,
    path: PathBuf,
    /// After a write has failed, its error.
    file: Mutex<std::io::Result<File>>,
}

impl OutcomeFile {
    pub fn open(path: PathBuf, inputs_hash: Option<String>) -> Self {
        let past = read(&path);
        let writer =
            inputs_hash.map(|inputs_hash| Writer { inputs_hash, file: Mutex::new(append_to(&path)), path });
        Self { past, writer }
    }

    /// Leaves one line for each mutant. Unless `keeps_additions`, the file goes back to what it held before.
    pub fn close(self, keeps_additions: bool) -> Result<()> {
        let Some(Writer { path, file, .. }) = self.writer else { return Ok(()) };
        let past = if keeps_additions { read(&path) } else { self.past };
        files::write(
            &path,
            past.into_entries(KEPT_RECORDS).map(|entry| checksum::to_line(&entry)).collect::<String>(),
        )?;
        lock(&file).as_ref().map(drop).map_err(|error| Error::in_file(&path, error))
    }
}

fn read(path: &Path) -> Past {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default())
        .lines()
        .filter_map(checksum::from_line)
        .collect()
}

fn append_to(path: &Path) -> std::io::Result<File> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = File::options().create(true).append(true).open(path)?;
    // A killed run may have left half a line.
    file.write_all(b"\n").map(|()| file)
}

impl Store for OutcomeFile {
    fn inputs_hash(&self) -> Option<&str> {
        Some(&self.writer.as_ref()?.inputs_hash)
    }

    fn past(&self) -> &Past {
        &self.past
    }

    fn add(&self, entry: Entry) {
        let Some(mut file) = self.writer.as_ref().map(|writer| lock(&writer.file)) else { return };
        if let Ok(Err(error)) = file.as_mut().map(|file| file.write_all(checksum::to_line(&entry).as_bytes()))
        {
            *file = Err(error);
        }
    }
}
