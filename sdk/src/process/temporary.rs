//! A worker's temporary folder. What one run leaves there must not trip the next.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::entries;
use super::snapshot::Snapshot;

pub(super) struct Temporary {
    folder: PathBuf,
    /// What was at its top before the worker's first assignment.
    own: Option<BTreeSet<PathBuf>>,
    /// All of it, as a worker that forks has it.
    of_worker: Snapshot,
    /// All of it, as the leader has it.
    of_leader: Snapshot,
}

impl Temporary {
    pub fn create(folder: PathBuf) -> std::io::Result<Self> {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, own: None, of_worker: Snapshot::default(), of_leader: Snapshot::default() })
    }

    /// Whether the worker has had an assignment.
    pub fn is_used(&self) -> bool {
        self.own.is_some()
    }

    /// Gets it ready for a run of the worker's own, or with `forks` for one in a fork of it.
    pub fn reset(&mut self, forks: bool) {
        let Some(own) = &self.own else {
            self.own = Some(entries(&self.folder).collect());
            if forks {
                self.of_worker.update(&self.folder);
            }
            return;
        };
        for entry in entries(&self.folder).filter(|entry| !own.contains(entry)) {
            // A worker that takes the assignments itself may have made a folder for its own use.
            if fs::remove_file(&entry).is_err() && forks {
                let _ = fs::remove_dir_all(&entry);
            }
        }
        if forks {
            // If this fails, so will a control that needs the file.
            let _ = self.of_worker.restore(&self.folder);
        }
    }

    pub fn keep_for_leader(&mut self) {
        self.of_leader.update(&self.folder);
    }

    pub fn restore_for_leader(&mut self) -> std::io::Result<()> {
        self.of_leader.restore(&self.folder)
    }
}
