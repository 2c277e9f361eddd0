//! Workers that wait for the next map, with their runner loaded and nothing of the project's.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use sm_engine::lock;
use sm_sdk::abi::Request;
use sm_sdk::{SourceFile, Suite};

use super::{Adapter, Session};
use crate::output::Console;
use crate::system::interrupt::Interrupt;

/// It holds the sessions that were last asked for, by their adapter's name and their project.
#[derive(Clone, Default)]
pub struct Standby(Arc<Mutex<BTreeMap<(String, PathBuf), Expected>>>);

struct Expected {
    adapter: Arc<Adapter>,
    /// One for each session, without the texts of its modules.
    suites: Vec<Suite>,
    /// The sessions, with the fingerprint of the packages that they have loaded.
    waiting: Option<(String, Vec<Session>)>,
}

impl Expected {
    fn fingerprint(&self) -> Option<String> {
        self.adapter.ask(&Request::Fingerprint { project: self.suites.first()?.project.clone() }).ok()
    }

    fn open(&self) -> Option<(String, Vec<Session>)> {
        let sessions = self.suites.iter().map(|suite| Session::open_early(&self.adapter, suite.clone()).ok());
        Some((self.fingerprint()?, sessions.collect::<Option<_>>()?))
    }
}

impl Standby {
    /// Starts the sessions that are expected.
    pub fn fill(&self) {
        for expected in lock(&self.0).values_mut().filter(|expected| expected.waiting.is_none()) {
            expected.waiting = expected.open();
        }
    }

    /// Has the next [`fill`](Self::fill) start the sessions of `suites`.
    pub fn expect(&self, adapter: &Arc<Adapter>, suites: &[Suite]) {
        self.replace(adapter, suites);
    }

    /// Gives what was expected of that project so far, if that is the same.
    fn replace(&self, adapter: &Arc<Adapter>, suites: &[Suite]) -> Option<Expected> {
        let first = suites.first().filter(|_| adapter.description.opens_early)?;
        let blank = Vec::from_iter(first.modules.iter().map(|module| SourceFile::new(&module.path, "")));
        let suites =
            Vec::from_iter(suites.iter().map(|suite| Suite { modules: blank.clone(), ..suite.clone() }));
        let next = Expected { adapter: adapter.clone(), suites: suites.clone(), waiting: None };
        let last = lock(&self.0).insert((adapter.name().into(), first.project.root.clone()), next);
        last.filter(|last| last.suites == suites)
    }

    /// The sessions of `suites`, if just those are waiting. Either way, they are expected next time.
    pub fn take(
        &self,
        adapter: &Arc<Adapter>,
        suites: &[Suite],
        console: &Console,
        interrupt: &Interrupt,
    ) -> Option<Vec<Session>> {
        let mut last = self.replace(adapter, suites)?;
        let (_, sessions) =
            last.waiting.take().filter(|(loaded, _)| last.fingerprint().as_ref() == Some(loaded))?;
        let begin = |session: Session| session.begin(suites[0].modules.clone(), console, interrupt).ok();
        let sessions = sessions.into_iter().map(begin).collect::<Option<_>>()?;
        console.detail("the workers were waiting");
        Some(sessions)
    }
}
