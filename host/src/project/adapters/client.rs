//! The host's side of the adapter interface.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::de::DeserializeOwned;
use sm_engine::{Interrupted, Runner};
use sm_sdk::abi::{Call, Request};
use sm_sdk::{Baseline, BaselineRequest, Description, End, Language, Run, RunReport, Suite};

use crate::error::{Error, Kind, Result};
use crate::system::interrupt::{Interrupt, Listener};

pub struct Adapter {
    call: Call,
    pub description: Description,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Library(PathBuf),
    Linked,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Library(file) => file.display().fmt(f),
            Self::Linked => f.write_str("linked in"),
        }
    }
}

impl Adapter {
    pub fn new(call: Call, origin: Origin) -> Result<Arc<Self>> {
        let description = Description { name: origin.to_string(), ..Default::default() };
        let nameless = Self { call, description, origin };
        Ok(Arc::new(Self { description: nameless.ask(&Request::Describe)?, ..nameless }))
    }

    pub fn name(&self) -> &str {
        &self.description.name
    }

    /// The language that a file of this name is in, if it is one of this adapter's.
    pub fn language_of(&self, path: &str) -> Option<&Language> {
        let (_, extension) = path.rsplit_once('.')?;
        self.description
            .languages
            .iter()
            .find(|language| language.extensions.iter().any(|known| known == extension))
    }

    /// The error for an answer of the adapter's that makes no sense.
    pub fn fault(&self, what: impl Into<String>) -> Error {
        Error::from_adapter(self.name(), sm_sdk::Error::fault(what))
    }

    pub fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        let exchange = || -> sm_sdk::Result<T> {
            serde_json::from_slice(&(self.call)(serde_json::to_vec(request)?.as_slice().into()))?
        };
        exchange().map_err(|error| Error::from_adapter(self.name(), error))
    }
}

/// An open session, which is cancelled by the interrupt and closed on drop.
pub struct Session {
    adapter: Arc<Adapter>,
    id: u64,
    cancel: Arc<Listener>,
}

impl Session {
    pub fn open(adapter: &Arc<Adapter>, suite: Suite, interrupt: &Interrupt) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, to_cancel) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), adapter.clone());
        let cancel = Arc::new(move || drop(to_cancel.ask::<()>(&Request::Cancel { session: id })));
        let session = Self { adapter: adapter.clone(), id, cancel };
        interrupt.listen(&session.cancel);
        interrupt.check()?;
        adapter.ask::<()>(&Request::Open { session: id, suite })?;
        Ok(session)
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
    }
}
