//! Answers the workers that ask before they change a file, start a program or take a port.
//!
//! A worker may be in the middle of a call that cannot wait for a socket, so it asks through files:
//!
//! 1. It writes a verb, a path and a source path, each ended by a NUL, to a new file in the guard's folder. A
//!    process with no mutant in it, such as a server that a leader has started, adds `anyway`, and goes on after a no.
//! 2. It writes that file's name and a newline to the pipe `bell` in that folder.
//! 3. It waits until the file is gone. It may go on only if the file was renamed to end in `.yes`.
//!
//! So when the guard has gone, the answer is no. The verbs are those of [`Change::expand`], and `process`,
//! `port`, `connected` after each database has been opened, and `unknown` for a file whose path the worker
//! cannot find out.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::basics::lock;
use crate::undo::{Change, Folders, Journal, Snapshot};
use crate::{Error, Result, Run};

pub(super) struct Guard {
    bell: File,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    journal: Journal,
    /// The changes that a leader has made, and keeps while it waits. Its forks' go into the other journal.
    of_leader: Journal,
    /// Those files, as the leader has them.
    left_by_leader: Snapshot,
    /// `None` while the real code runs, which may do anything.
    rules: Option<Rules>,
    /// Why the mutant that is running was first refused.
    refusal: Option<String>,
    /// The paths that the real code has changed.
    written: BTreeSet<PathBuf>,
    warnings: Vec<String>,
}

/// What a mutant may do.
#[derive(Default)]
struct Rules {
    /// The files that the tests change on the real code too.
    usual: HashSet<PathBuf>,
    /// Those that this run has made.
    made: HashSet<PathBuf>,
    shares_nothing: bool,
    may_start_processes: bool,
}

impl Guard {
    /// Starts to answer the questions that are left in `folder`.
    pub fn open(folder: PathBuf, folders: Folders) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        let pipe = folder.join("bell");
        make_pipe(&pipe)?;
        // With both ends open, opening does not wait for a worker, and reading does not end with one.
        let bell = File::options().read(true).write(true).open(pipe)?;
        let (journal, of_leader) = (Journal::new(folders.clone()), Journal::new(folders));
        let state = State { journal, of_leader, ..State::default() };
        let guard = Self { bell, state: Arc::new(Mutex::new(state)) };
        let (names, state) = (BufReader::new(guard.bell.try_clone()?).lines(), Arc::downgrade(&guard.state));
        std::thread::spawn(move || {
            for name in names.map_while(std::io::Result::ok).take_while(|name| !name.is_empty()) {
                let question = folder.join(&name);
                let text = fs::read(&question).unwrap_or_default();
                let _ = if state.upgrade().is_some_and(|state| lock(&state).allows(&text)) {
                    fs::rename(&question, folder.join(name + ".yes"))
                } else {
                    fs::remove_file(&question)
                };
            }
        });
        Ok(guard)
    }

    /// Holds what follows to the rules of `run`, if that has a mutant.
    pub fn begin(&self, run: &Run) {
        let mut state = lock(&self.state);
        state.refusal = None;
        state.rules = run.overlay.as_ref().map(|_| Rules {
            usual: run.may_write.iter().cloned().collect(),
            made: HashSet::new(),
            shares_nothing: run.shares_nothing,
            may_start_processes: run.may_start_processes,
        });
    }

    pub fn refusal(&self) -> Option<String> {
        lock(&self.state).refusal.clone()
    }

    pub fn written(&self) -> Vec<PathBuf> {
        // A message to the host cannot hold any other path, so mutants are refused those.
        lock(&self.state).written.iter().filter(|path| path.to_str().is_some()).cloned().collect()
    }

    pub fn has_changes(&self) -> bool {
        !lock(&self.state).journal.is_empty()
    }

    /// Hands the leader its own journal, for as long as it runs tests.
    pub fn resume_leader(&self) {
        let State { journal, of_leader, .. } = &mut *lock(&self.state);
        std::mem::swap(journal, of_leader);
    }

    /// Sets the leader's journal aside again, so that [`undo`](Self::undo) leaves its files.
    pub fn pause_leader(&self) {
        let State { journal, of_leader, left_by_leader, .. } = &mut *lock(&self.state);
        std::mem::swap(journal, of_leader);
        left_by_leader.update(of_leader.paths());
    }

    /// Puts the leader's files back as it had them, after a fork.
    pub fn restore_for_leader(&self) -> std::io::Result<()> {
        let State { of_leader, left_by_leader, .. } = &mut *lock(&self.state);
        let paths = of_leader.paths().to_vec();
        left_by_leader.restore(&paths, |path, change| of_leader.announce_own(path, change))
    }

    /// Puts the files back, and gives what the user should be told.
    pub fn undo(&self) -> Vec<String> {
        let mut state = lock(&self.state);
        [state.journal.undo(), std::mem::take(&mut state.warnings)].concat()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // An empty line ends the thread.
        let _ = self.bell.write_all(b"\n");
    }
}

fn make_pipe(pipe: &Path) -> Result<()> {
    #[cfg(target_os = "linux")]
    if rustix::fs::mkfifoat(rustix::fs::CWD, pipe, rustix::fs::Mode::RWXU).is_ok() {
        return Ok(());
    }
    let was_made = Command::new("mkfifo").arg(pipe).status().is_ok_and(|status| status.success());
    was_made.then_some(()).ok_or_else(|| {
        Error::fault(format!("cannot make the pipe {}", pipe.display()))
            .hint("set TMPDIR to a folder on a local disk")
    })
}

impl State {
    fn allows(&mut self, question: &[u8]) -> bool {
        let mut parts = question.split(|&byte| byte == 0).map(OsStr::from_bytes);
        let [verb, path, source, manner] = [(); 4].map(|()| parts.next().unwrap_or_default());
        let (verb, path, source) = (verb.to_string_lossy(), Path::new(path), Path::new(source));
        let answer = self.consider(&verb, path, source);
        if let Err(reason) = &answer {
            self.refusal.get_or_insert_with(|| reason.clone());
            // It cannot be stopped, so it must be undone as the real code's changes are.
            if manner == "anyway" {
                let rules = self.rules.take();
                let _ = self.consider(&verb, path, source);
                self.rules = rules;
            }
        }
        answer.is_ok()
    }

    /// The error is the reason to refuse.
    fn consider(&mut self, verb: &str, path: &Path, source: &Path) -> std::result::Result<(), String> {
        if verb == "connected" {
            self.journal.note_connected(path);
            return Ok(());
        }
        let Some(changes) = Change::expand(verb, path, source) else {
            let Some(rules) = &self.rules else { return Ok(()) };
            if verb == "process" && rules.may_start_processes {
                self.journal.note_program(&rules.usual);
            }
            return rules.check_other(verb);
        };
        match &mut self.rules {
            Some(rules) => changes.iter().try_for_each(|(path, change)| rules.check_change(path, change))?,
            None => self.written.extend(changes.iter().map(|(path, _)| path.clone())),
        }
        for (changed, change) in &changes {
            let is_folder = changed.is_dir() && *change != Change::Create;
            let is_barred =
                || is_folder && self.rules.as_ref().is_some_and(|rules| !rules.may_write(changed));
            match self.journal.announce(changed, change.clone()) {
                Ok(false) if is_barred() => return Err(format!("it would change {}", changed.display())),
                Ok(_) => {}
                Err(_) if verb == "read-database" => break,
                Err(error) => {
                    let name = if verb == "database" { path } else { changed }.display();
                    if self.rules.is_some() {
                        return Err(format!("it would change {name}, which cannot be put back: {error}"));
                    }
                    self.warn_once(
                        format!("what the tests do to {name} is not undone: {error}"),
                        verb,
                        &changes,
                    );
                    break;
                }
            }
        }
        Ok(())
    }

    /// The real code may go on. A database is copied first, before the first of its tests changes it.
    fn warn_once(&mut self, warning: String, verb: &str, changes: &[(PathBuf, Change)]) {
        if !self.warnings.iter().any(|given| given.starts_with(&warning)) {
            let kept = (verb == "database").then(|| self.journal.keep_copies(changes)).flatten();
            let whereabouts = kept.map(|kept| format!("; what it held before is in {kept}"));
            self.warnings.push(warning + &whereabouts.unwrap_or_default());
        }
    }
}

impl Rules {
    fn may_write(&self, path: &Path) -> bool {
        self.usual.contains(path) || self.made.contains(path)
    }

    /// A mutant may make new files, and change those that the tests change anyway. A folder is judged by
    /// the files in it.
    fn check_change(&mut self, path: &Path, change: &Change) -> std::result::Result<(), String> {
        let found = path.symlink_metadata().ok();
        let is_harmless =
            found.as_ref().is_none_or(|meta| meta.is_dir()) || matches!(change, Change::LogOf(_));
        if self.shares_nothing || !is_harmless && !self.may_write(path) {
            return Err(format!("it would change {}", path.display()));
        }
        if found.is_none() {
            self.made.insert(path.to_owned());
        }
        Ok(())
    }

    fn check_other(&self, verb: &str) -> std::result::Result<(), String> {
        match verb {
            "process" if self.may_start_processes => Ok(()),
            "process" => Err("it would start a program, which could change any file".into()),
            "port" if !self.shares_nothing => Ok(()),
            "port" => Err("it would take a port".into()),
            _ => Err("it would change a file whose path sm cannot find out".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a mutant may do `verb` to `name`, in a project with the files `usual` and `folder/precious`.
    fn allows(verb: &str, name: &str, shares_nothing: bool) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        super::super::unpack(&root, &[("usual", ""), ("folder/precious", "")]).unwrap();
        let rules = Rules { usual: [root.join("usual")].into(), shares_nothing, ..Rules::default() };
        let journal = Journal::new(Folders { state: root.join(".sm"), root: root.clone() });
        let mut state = State { journal, rules: Some(rules), ..State::default() };
        let is_allowed = state.allows(format!("{verb}\0{}\0\0", root.join(name).display()).as_bytes());
        assert_eq!(is_allowed, state.refusal.is_none());
        is_allowed
    }

    #[test]
    fn a_mutant_may_change_only_new_files_and_those_that_the_tests_change() {
        assert!(
            allows("write", "new", false) && allows("remove", "usual", false) && allows("port", "", false)
        );
        for (verb, name) in
            [("touch", "folder/precious"), ("remove-tree", "folder"), ("process", ""), ("unknown", "")]
        {
            assert!(!allows(verb, name, false), "{verb} {name}");
        }
    }

    #[test]
    fn a_change_that_goes_on_after_a_no_is_undone() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let file = root.join("precious");
        fs::write(&file, "kept").unwrap();
        let journal = Journal::new(Folders { state: root.join(".sm"), root });
        let mut state = State { journal, rules: Some(Rules::default()), ..State::default() };
        assert!(!state.allows(format!("remove\0{}\0\0anyway\0", file.display()).as_bytes()));
        fs::remove_file(&file).unwrap();
        state.journal.undo();
        assert_eq!(fs::read_to_string(file).unwrap(), "kept");
    }

    #[test]
    fn a_mutant_that_runs_beside_others_may_share_nothing() {
        assert!(
            !allows("write", "new", true) && !allows("write", "usual", true) && !allows("port", "", true)
        );
    }
}
