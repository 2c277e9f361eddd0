//! Adapters, projects and suites.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

/// The file in a session's scratch folder that holds its warnings, each as a line of JSON.
#[doc(hidden)]
pub const WARNINGS_FILE: &str = "warnings";
/// The file there to which a run adds a line for each path that it has `sought`, and each folder that it has `listed`.
#[doc(hidden)]
pub const LOOKUPS_FILE: &str = "lookups";

messages! {
    /// What an adapter is, and what it can do.
    pub struct Description {
        /// The name given to [`export_adapter!`](crate::export_adapter).
        pub name: String,
        /// The adapter's own version.
        pub version: String,
        /// The languages that it reads.
        pub languages: Vec<Language>,
        /// The rubric operators that it knows.
        pub operators: Vec<String>,
        /// Names of the files that mark a project's root, such as `go.mod`.
        pub root_markers: Vec<String>,
        /// A root marker's name, a text that it holds, and one that it lacks, if it only gathers the projects below it. Each
        /// of those is then tested from its own folder, unless there is a folder of tests beside the marker.
        pub workspace_markers: Vec<[String; 3]>,
        /// Names of files that only suggest a root. `sm init` goes by them when all the tests are in their folder.
        pub root_hints: Vec<String>,
        /// Names of folders that are never a project's own, such as those of installed packages and caches.
        pub foreign_folders: Vec<String>,
        /// Names of files that make the folder which holds them foreign too, as an environment's do.
        pub foreign_markers: Vec<String>,
        /// The files through which a commit could steer the runner. Each is a pattern for a path's end, and a text that the
        /// file must hold, spaces aside. Sealed tests run with these as they were at the sealing.
        pub runner_files: Vec<[String; 2]>,
        /// Test files that must fail, one of which is planted among sealed tests. Each follows a text that a sealed file
        /// must hold for it to be chosen.
        pub failing_tests: Vec<[String; 2]>,
        /// Whether it sets [`Test::exclusive`](crate::Test::exclusive) itself. If not, the host finds out
        /// by running the suite beside itself.
        pub detects_sharing: bool,
        /// The constructs of the [neutral form](crate::neutral) that its languages do not have.
        pub lacks: Vec<String>,
        /// Whether it can open a session [early](Suite::is_early).
        pub opens_early: bool,
        /// Whether one build serves all the mutants of a suite. It is then given [`Suite::mutants`], is asked for a whole
        /// baseline each time, and gets those of the gaps' run in [`Run::carried`](crate::Run::carried).
        pub builds_once: bool,
    }

    /// One language of an adapter.
    pub struct Language {
        /// What `--lang` takes.
        pub name: String,
        /// Other names that `--lang` takes.
        pub aliases: Vec<String>,
        /// File extensions, without the dot.
        pub extensions: Vec<String>,
        /// What begins a comment that ends with its line. Without it, editors offer no `sm: ignore`.
        pub line_comment: String,
    }

    /// A project, and the user's settings for it.
    pub struct Project {
        /// Its real, absolute path. Other paths in messages are relative to it, and use `/`.
        pub root: PathBuf,
        /// The interpreter or toolchain that the user named.
        pub interpreter: Option<PathBuf>,
        /// The test runner that the user named, for an adapter that has several.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub runner: Option<String>,
        /// More arguments for the test runner.
        pub runner_args: Vec<String>,
        /// More environment variables for the tests.
        pub env: BTreeMap<String, String>,
        /// When `root` is a copy, as it is in each session, the checkout that it was made from. Installed packages come
        /// from there; the project's own code must not.
        pub copy_of: Option<PathBuf>,
        /// Where this adapter may install tools of its own.
        pub tools: PathBuf,
    }

    /// The roles of a project's files.
    pub struct Layout {
        /// Files worth mapping.
        pub sources: Vec<String>,
        /// Files that hold tests.
        pub tests: Vec<String>,
    }

    /// The state of one tool.
    pub struct Diagnosis {
        /// The tool's name.
        pub tool: String,
        /// What was found, such as a version.
        pub found: String,
        /// How to mend it, when it needs mending.
        pub remedy: Option<String>,
    }

    /// A file's text.
    pub struct SourceFile {
        /// Where it is, or would be.
        pub path: String,
        /// Its text, in UTF-8.
        pub text: String,
    }

    /// Asks for programs to be written in one language, as a project whose tests pass.
    pub struct RenderRequest {
        /// The empty folder that the host will write them to. `copy_of` is where the user is.
        pub project: Project,
        /// One of the adapter's languages.
        pub language: String,
        /// The programs.
        pub programs: Vec<crate::neutral::Program>,
        /// Whether to spread expressions over continuation lines, and to add comments.
        pub spread: bool,
    }

    /// A project that was rendered.
    pub struct Rendered {
        /// The project of the request, with whatever it needs to find a test runner.
        pub project: Project,
        /// For each program, in order, the module that holds its function and nothing else to map.
        pub modules: Vec<SourceFile>,
        /// The files that hold their tests.
        pub tests: Vec<SourceFile>,
        /// Any other files.
        pub support: Vec<SourceFile>,
    }

    /// All that a session is opened with.
    pub struct Suite {
        /// The project.
        pub project: Project,
        /// The test files and folders to run. None means those that the runner itself would choose.
        pub tests: Vec<String>,
        /// Ids of tests to leave out.
        pub skip: Vec<String>,
        /// The modules to measure and mutate, each as [`Module::text`](crate::Module::text) had it.
        pub modules: Vec<SourceFile>,
        /// The mutants that runs may ask for, if the adapter [builds once](Description::builds_once).
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub mutants: Vec<crate::Overlay>,
        /// For such an adapter, a number that the sessions which can share one build have in common.
        pub pool: u64,
        /// Test files to serve from memory, in place of those on disk.
        pub candidates: Vec<SourceFile>,
        /// Files of sealed tests. Each test in them must be in the baseline, even one that is
        /// [kept from running](crate::Test::kept_from_running).
        pub sealed: Vec<String>,
        /// Whether this session will be asked for the baseline.
        pub measures: bool,
        /// Whether the session is opened ahead of its use, as before a save. It may start its runner, but must read none of the
        /// project's files until it is told to [begin](crate::Session::begin). The texts of `modules` are empty.
        pub is_early: bool,
        /// An empty folder for this session alone, which the host removes.
        pub scratch: PathBuf,
        /// A folder that outlives the run, for caches keyed by content. All sessions share it.
        pub cache: Option<PathBuf>,
        /// The sandbox that the project's root is in.
        pub sandbox: Option<Sandbox>,
    }

    /// A session's own copy of the repository. The host confines to it each process that the session starts.
    pub struct Sandbox {
        /// What stands for `/` in it: the real `/a/b` is `a/b` in this folder.
        pub folder: PathBuf,
        /// The real folder that is copied. A path that leads there should be led into the sandbox.
        pub top: PathBuf,
        /// Where the [`Supervisor`](crate::process::Supervisor) asks for files to be put back.
        pub requests: PathBuf,
        /// Whether the host leads each connection to PostgreSQL to clones of this session's own.
        pub has_own_databases: bool,
    }
}

impl Language {
    /// A language with these aliases and extensions.
    pub fn new(name: &str, aliases: &[&str], extensions: &[&str]) -> Self {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        Self {
            name: name.to_owned(),
            aliases: owned(aliases),
            extensions: owned(extensions),
            ..Self::default()
        }
    }

    /// The same, with this [`line_comment`](Self::line_comment).
    pub fn commented_with(self, mark: &str) -> Self {
        Self { line_comment: mark.to_owned(), ..self }
    }
}

impl Project {
    /// A command that runs `program` in the project's root, with the project's environment.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).envs(&self.env);
        command
    }

    /// The folder that holds what the project has installed.
    pub fn checkout(&self) -> &std::path::Path {
        self.copy_of.as_deref().unwrap_or(&self.root)
    }
}

impl Diagnosis {
    /// A tool that is in order.
    pub fn sound(tool: &str, found: impl Into<String>) -> Self {
        Self { tool: tool.to_owned(), found: found.into(), ..Self::default() }
    }

    /// A tool that is in order or needs mending, as `found` says.
    pub fn of(tool: &str, found: crate::Result<String>) -> Self {
        found.map_or_else(|error| Self::broken(tool, error), |found| Self::sound(tool, found))
    }

    /// A tool that needs mending, as `error` and its hint say.
    pub fn broken(tool: &str, error: crate::Error) -> Self {
        Self { remedy: Some(error.hint.unwrap_or_default()), ..Self::sound(tool, error.message) }
    }
}

impl SourceFile {
    /// The file at `path`, with this text.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), _more: () }
    }
}

impl Suite {
    /// Has the host show `warning` to the user, once, when the session ends. That holds however it ends.
    pub fn warn(&self, warning: &str) {
        let line = format!("{}\n", serde_json::json!(warning));
        let file = File::options().create(true).append(true).open(self.scratch.join(WARNINGS_FILE));
        let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
    }

    /// The text of the module at `path`.
    pub fn module(&self, path: &str) -> crate::Result<&str> {
        let found = self.modules.iter().find(|module| module.path == path);
        found
            .map(|module| &*module.text)
            .ok_or_else(|| crate::Error::fault(format!("{path} is not in this suite")))
    }
}
