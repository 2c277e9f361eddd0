//! Asks the kernel which of the project's files are opened. That sees C code and other programs, as no adapter can.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use notify::event::AccessKind;
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use sm_engine::lock;

use crate::project::tree;

/// An editor opens a file too, within this time of saving it.
const AROUND_A_SAVE: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Opened {
    root: PathBuf,
    own_folder: PathBuf,
    heard: Arc<(Mutex<Heard>, Condvar)>,
    _watcher: RecommendedWatcher,
}

#[derive(Default)]
struct Heard {
    /// For each file, the first and the last time.
    opened: HashMap<PathBuf, (Instant, Instant)>,
    changed: HashMap<PathBuf, (Instant, Instant)>,
    has_missed_some: bool,
}

impl Heard {
    fn add(&mut self, event: notify::Result<Event>) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            return self.has_missed_some = true;
        };
        let times = match event.kind {
            EventKind::Access(AccessKind::Open(_)) => &mut self.opened,
            EventKind::Access(_) => return,
            _ => &mut self.changed,
        };
        let now = Instant::now();
        event.paths.into_iter().for_each(|path| times.entry(path).or_insert((now, now)).1 = now);
    }
}

impl Opened {
    /// Starts to watch `files`, which count from `root`. `own_folder` is one that it may write to.
    /// `None` where the system cannot tell, or will not watch so many folders.
    pub fn watch<'a>(
        root: &Path,
        files: impl Iterator<Item = &'a String>,
        own_folder: &Path,
    ) -> Option<Self> {
        let heard = cfg!(target_os = "linux").then(Arc::<(Mutex<Heard>, Condvar)>::default)?;
        let shared = heard.clone();
        let mut watcher = notify::recommended_watcher(move |event| {
            lock(&shared.0).add(event);
            shared.1.notify_all();
        })
        .ok()?;
        let folders: BTreeSet<_> =
            files.filter_map(|path| Some(root.join(Path::new(path).parent()?))).collect();
        for folder in folders.iter().map(PathBuf::as_path).chain([own_folder]) {
            watcher.watch(folder, RecursiveMode::NonRecursive).ok()?;
        }
        Some(Self { root: root.to_owned(), own_folder: own_folder.to_owned(), heard, _watcher: watcher })
    }

    /// The paths that have been opened so far, from the root. `None` if some may be missing.
    pub fn paths(&self) -> Option<BTreeSet<String>> {
        // Events come in order, so all the earlier ones are in once this file's is.
        let last = tempfile::NamedTempFile::new_in(&self.own_folder).ok()?;
        let is_waiting = |heard: &mut Heard| !heard.opened.contains_key(last.path());
        let (heard, wait) =
            self.heard.1.wait_timeout_while(lock(&self.heard.0), PATIENCE, is_waiting).ok()?;
        let is_only_saved = |file, (first, last): (Instant, Instant)| {
            heard
                .changed
                .get(file)
                .is_some_and(|&(from, to)| from <= first + AROUND_A_SAVE && last <= to + AROUND_A_SAVE)
        };
        let read = heard.opened.iter().filter(|&(file, &times)| !is_only_saved(file, times));
        let paths = read.filter_map(|(file, _)| tree::relative(&self.root, file));
        (!wait.timed_out() && !heard.has_missed_some).then(|| paths.collect())
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_another_program_reads_is_opened_and_one_that_is_only_saved_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let (root, names) = (folder.path(), ["read", "saved", "untouched"].map(String::from));
    names.iter().for_each(|name| std::fs::write(root.join(name), "").unwrap());
    let opened = Opened::watch(root, names.iter(), root).unwrap();
    std::process::Command::new("cat").arg(root.join("read")).status().unwrap();
    std::fs::write(root.join("saved"), "more").unwrap();
    assert_eq!(&opened.paths().unwrap() & &names.into(), ["read".to_owned()].into());
}
