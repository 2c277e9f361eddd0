//! An adapter's open connection to a suite.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sm_engine::{Interrupted, Runner};
use sm_sdk::abi::Request;
use sm_sdk::{Baseline, BaselineRequest, End, Run, RunReport, SourceFile, Suite};
use tempfile::TempDir;

use super::Adapter;
use crate::error::{Kind, Result};
use crate::output::Console;
use crate::system::files;
use crate::system::interrupt::{Interrupt, Listener};

/// It is cancelled by the interrupt, and closed on drop.
pub struct Session {
    adapter: Arc<Adapter>,
    id: u64,
    cancel: Arc<Listener>,
    scratch: TempDir,
    /// Where the warnings that it leaves in its folder are shown, once it is in use.
    console: Option<Console>,
}

impl Session {
    /// It gives `suite` its scratch folder.
    pub fn open(
        adapter: &Arc<Adapter>,
        suite: Suite,
        console: &Console,
        interrupt: &Interrupt,
    ) -> Result<Self> {
        let mut session = Self::new(adapter)?;
        session.report_to(console, interrupt)?;
        session.connect(suite)
    }

    /// One for a map that is still to come.
    pub(super) fn open_early(adapter: &Arc<Adapter>, suite: Suite) -> Result<Self> {
        Self::new(adapter)?.connect(Suite { is_early: true, ..suite })
    }

    /// Puts an early session to use.
    pub(super) fn begin(
        mut self,
        modules: Vec<SourceFile>,
        console: &Console,
        interrupt: &Interrupt,
    ) -> Result<Self> {
        self.report_to(console, interrupt)?;
        self.adapter.ask::<()>(&Request::Begin { session: self.id, modules }).map(|()| self)
    }

    fn new(adapter: &Arc<Adapter>) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, to_cancel) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), adapter.clone());
        let cancel = Arc::new(move || drop(to_cancel.ask::<()>(&Request::Cancel { session: id })));
        Ok(Self { adapter: adapter.clone(), id, cancel, scratch: files::scratch()?, console: None })
    }

    fn report_to(&mut self, console: &Console, interrupt: &Interrupt) -> Result<()> {
        self.console = Some(console.clone());
        interrupt.listen(&self.cancel);
        interrupt.check()
    }

    fn connect(self, suite: Suite) -> Result<Self> {
        let suite = Suite { scratch: self.scratch.path().to_owned(), ..suite };
        self.adapter.ask::<()>(&Request::Open { session: self.id, suite }).map(|()| self)
    }

    /// What stops the session's run, and any later one, from another thread.
    pub fn canceller(&self) -> Arc<Listener> {
        self.cancel.clone()
    }

    pub fn baseline(&mut self, request: BaselineRequest) -> Result<Baseline> {
        self.adapter.ask(&Request::Baseline { session: self.id, request })
    }

    pub fn run(&mut self, run: Run) -> Result<RunReport> {
        self.adapter.ask(&Request::Run { session: self.id, run })
    }
}

impl Runner for Session {
    fn run(&mut self, run: Run) -> std::result::Result<RunReport, Interrupted> {
        Session::run(self, run).or_else(|error| match error.kind {
            Kind::Interrupted => Err(Interrupted),
            _ => Ok(RunReport { end: End::Fault, detail: error.message, ..Default::default() }),
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.adapter.ask::<()>(&Request::Close { session: self.id });
        let Some(console) = &self.console else { return };
        let lines =
            std::fs::read_to_string(self.scratch.path().join(sm_sdk::WARNINGS_FILE)).unwrap_or_default();
        lines.lines().flat_map(serde_json::from_str::<String>).for_each(|warning| console.warn(&warning));
    }
}
