//! Asks the kernel which of a sandbox's files are opened. That sees C code and other programs, as no adapter can.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use notify::event::AccessKind;
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use sm_engine::lock;

const PATIENCE: Duration = Duration::from_secs(2);

/// The files so far. `None` once some have been missed.
type Heard = Option<BTreeSet<PathBuf>>;

pub struct Opened {
    own_folder: PathBuf,
    heard: Arc<(Mutex<Heard>, Condvar)>,
    _watcher: RecommendedWatcher,
}

impl Opened {
    /// Starts to watch the files under `top`, but for those in the folders that `is_foreign`. `own_folder` is one that
    /// it may write to. `None` where the system cannot tell, or will not watch so many folders.
    pub fn watch(top: &Path, is_foreign: impl Fn(&Path) -> bool, own_folder: &Path) -> Option<Self> {
        let heard = cfg!(target_os = "linux")
            .then(|| Arc::new((Mutex::new(Some(BTreeSet::new())), Condvar::new())))?;
        let shared = heard.clone();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            match (event.ok().filter(|event| !event.need_rescan()), &mut *lock(&shared.0)) {
                (Some(Event { kind: EventKind::Access(AccessKind::Open(_)), paths, .. }), Some(all)) => {
                    all.extend(paths)
                }
                (None, heard) => *heard = None,
                _ => {}
            }
            shared.1.notify_all();
        })
        .ok()?;
        watcher.watch(own_folder, RecursiveMode::NonRecursive).ok()?;
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            let inner = folder
                .read_dir()
                .ok()?
                .flatten()
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(inner.map(|entry| entry.path()).filter(|inner| !is_foreign(inner)));
            watcher.watch(&folder, RecursiveMode::NonRecursive).ok()?;
        }
        Some(Self { own_folder: own_folder.to_owned(), heard, _watcher: watcher })
    }

    /// The files and the folders that have been opened so far. `None` if some may be missing.
    pub fn paths(&self) -> Option<Vec<PathBuf>> {
        // Events come in order, so all the earlier ones are in once this file's is.
        let last = tempfile::NamedTempFile::new_in(&self.own_folder).ok()?;
        let is_waiting = |heard: &mut Heard| heard.as_ref().is_some_and(|all| !all.contains(last.path()));
        let (heard, wait) =
            self.heard.1.wait_timeout_while(lock(&self.heard.0), PATIENCE, is_waiting).ok()?;
        let all = heard.as_ref().filter(|_| !wait.timed_out())?;
        Some(all.iter().filter(|path| !path.starts_with(&self.own_folder)).cloned().collect())
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_another_program_reads_is_opened() {
    let [top, own] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    sm_sdk::process::unpack(top.path(), &[("deep/read", ""), ("untouched", "")]).unwrap();
    let opened = Opened::watch(top.path(), |_| false, own.path()).unwrap();
    std::process::Command::new("cat").arg(top.path().join("deep/read")).status().unwrap();
    let files = Vec::from_iter(opened.paths().unwrap().into_iter().filter(|path| path.is_file()));
    assert_eq!(files, [top.path().join("deep/read")]);
}
