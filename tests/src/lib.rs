//! What the end-to-end tests and the chores share. A failure here is a panic that says what failed.

mod case;
mod running;
pub mod signals;
pub mod tools;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

pub use case::{Case, Step};
pub use running::Running;
use serde_json::Value;
use tempfile::TempDir;

/// The repository's root.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the workspace")
}

/// A throwaway project, with a private home for what `sm` installs.
pub struct Project {
    pub root: PathBuf,
    /// Beside the project, and not in it.
    pub outside: PathBuf,
    /// Its virtual environment, if that is not [`tools::pytest`].
    pub python: Option<PathBuf>,
    _folder: TempDir,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        // Some programs refuse a path with a hidden folder in it.
        let folder = TempDir::with_prefix("tmp").unwrap();
        let outside = folder.path().canonicalize().unwrap();
        let project = Self { root: outside.join("project"), outside, python: None, _folder: folder };
        std::fs::create_dir(&project.root).unwrap();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// The project of a `.case` file.
    pub fn of_case(name: &str) -> Self {
        Case::open(name).project
    }

    pub fn use_packages(&self, folder: &Path) {
        let _ = std::fs::remove_file(self.root.join("node_modules"));
        std::os::unix::fs::symlink(folder.join("node_modules"), self.root.join("node_modules")).unwrap();
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let file = self.root.join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} has no {from:?}");
        self.write(path, text.replacen(from, to, 1));
    }

    /// `program`, in the project, with pytest at hand and none of the user's settings.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        // Runners behave differently under `CI`: vitest refuses `it.only`, and writes no snapshot.
        let is_foreign = |name: &str| name == "CI" || name.starts_with("SM_") || name.starts_with("GIT_");
        for (name, _) in std::env::vars().filter(|(name, _)| is_foreign(name)) {
            command.env_remove(name);
        }
        command
            // A relative path would stay in the sandbox, so the project's tests reach the outside through this.
            .env("OUTSIDE", &self.outside)
            .env("XDG_DATA_HOME", self.outside.join("data"))
            .env("XDG_CACHE_HOME", tools::folder().join("cache"));
        command
            .current_dir(&self.root)
            .env("VIRTUAL_ENV", self.python.clone().unwrap_or_else(tools::pytest))
            .stdin(Stdio::null());
        command
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let settings =
            ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
        Ran::of(self.command("git").args(settings).args(arguments)).exits(0).stdout
    }

    pub fn commit(&self) {
        if !self.root.join(".git").exists() {
            self.git(&["init", "--quiet", "--initial-branch=main"]);
            self.write(".gitignore", "node_modules\n");
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=A change"]);
    }

    /// Every file outside `.sm`, with its bytes and its time of change.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for path in folder
                .read_dir()
                .unwrap()
                .map(|entry| entry.unwrap().path())
                .filter(|path| !path.is_symlink() && !path.ends_with(".sm"))
            {
                if path.is_dir() {
                    folders.push(path);
                } else {
                    files.insert(
                        path.clone(),
                        (std::fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap()),
                    );
                }
            }
        }
        files
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap_or_else(|error| panic!("{command:?} cannot be run: {error}")).into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:#?}"))
    }

    /// The verdicts of a printed map, by `qualname/level`.
    #[track_caller]
    pub fn cells(&self) -> BTreeMap<String, String> {
        let (map, mut cells) = (self.json(), BTreeMap::new());
        let modules = map["modules"].as_array().cloned().unwrap_or_else(|| vec![map.clone()]);
        for node in modules.iter().flat_map(|module| module["nodes"].as_array().unwrap()) {
            let (_, name) = node["node_id"].as_str().unwrap().split_once("::").unwrap();
            let levels = node["levels"].as_object().unwrap().iter();
            cells.extend(
                levels.map(|(level, verdict)| {
                    (format!("{name}/{level}"), verdict.as_str().unwrap().to_owned())
                }),
            );
        }
        cells
    }
}
