//! The traits that an adapter implements.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::{
    Baseline, BaselineRequest, Candidate, CandidateRequest, Description, Diagnosis, Error, ErrorKind, Layout,
    Module, ParseRequest, Project, RenderRequest, Rendered, Result, Run, RunReport, SourceFile,
    SourceRequest, StubRequest, Suite,
};

/// One language, or a family of them, with its test runner and its coverage tool.
pub trait Adapter: Send + Sync + 'static {
    /// Says what this adapter is and what it can do.
    fn describe(&self) -> Description;

    /// Reads one source file: its nodes, their sites, and the mutants of those.
    fn parse(&self, request: &ParseRequest) -> Result<Module>;

    /// Sorts `files`, the project's files in this adapter's languages, into sources and tests.
    fn discover(&self, project: &Project, files: &[String]) -> Result<Layout>;

    /// Opens a session. The host opens one for each worker, and keeps it for the whole run.
    fn open(&self, suite: Suite, cancel: Cancel) -> Result<Box<dyn Session>>;

    /// Checks the tools that `project` needs. With `fix`, installs those that are the adapter's to provide.
    fn diagnose(&self, project: &Project, fix: bool) -> Result<Vec<Diagnosis>> {
        let _ = (project, fix);
        Ok(Vec::new())
    }

    /// A text that changes when the installed tools or packages do. Nothing is cached without one.
    fn fingerprint(&self, project: &Project) -> Result<String> {
        let _ = project;
        Err(Error::unsupported("tell when its tools change"))
    }

    /// The command by which `project` checks the types of `files`, or nothing if it has set none up. It is run in the
    /// project's folder, and must print each error as `path:line: error`, or as tsc or pyright does. If it also
    /// prints the path of each file that it reads, as a line, one run checks copies of a file for many mutants.
    fn type_checker(&self, project: &Project, files: &[String]) -> Result<Vec<String>> {
        let _ = (project, files);
        Ok(Vec::new())
    }

    /// Writes one test for each gap, with placeholders for someone to complete.
    fn stubs(&self, request: &StubRequest) -> Result<Vec<String>> {
        let _ = request;
        Err(Error::unsupported("write stubs"))
    }

    /// Gives the source of each test. It is empty for one that cannot be found.
    fn test_sources(&self, request: &SourceRequest) -> Result<Vec<String>> {
        let _ = request;
        Err(Error::unsupported("show the source of a test"))
    }

    /// Writes programs of the [neutral form](crate::neutral) in its language, for `sm conformance`.
    fn render(&self, request: &RenderRequest) -> Result<Rendered> {
        let _ = request;
        Err(Error::unsupported("render the programs that `sm conformance` runs"))
    }

    /// Joins proposed tests to a test file, in memory.
    fn join(&self, request: &CandidateRequest) -> Result<Candidate> {
        let _ = request;
        Err(Error::unsupported("try proposed tests"))
    }
}

/// A test runner that is kept ready. Dropping it ends its processes.
pub trait Session: Send {
    /// Gives an [early](Suite::is_early) session the texts of its modules. After an error, the host opens another.
    fn begin(&mut self, modules: Vec<SourceFile>) -> Result<()> {
        let _ = modules;
        Err(Error::unsupported("open a session early"))
    }

    /// Runs the whole selection once on the real code, with coverage. A failing test is no error.
    fn baseline(&mut self, request: &BaselineRequest) -> Result<Baseline>;

    /// Runs some tests, with a mutant or with none, up to the first failure.
    fn run(&mut self, run: &Run) -> Result<RunReport>;
}

/// Set when the host wants a session to stop. The waits in [`process`](crate::process) watch it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicU32>);

impl Cancel {
    /// Asks whoever holds a clone of this to stop. A second call leaves no time for tearing fixtures down.
    pub fn set(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn is_urgent(&self) -> bool {
        self.0.load(Ordering::Relaxed) > 1
    }

    /// An error, once [`set`](Self::set) was called.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) > 0 {
            Err(Error::new(ErrorKind::Cancelled, "cancelled"))
        } else {
            Ok(())
        }
    }
}
