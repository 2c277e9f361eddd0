//! Workers that wait for the next map, with their runner loaded and nothing of the project's.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use sm_engine::lock;
use sm_sandbox::Access;
use sm_sdk::abi::Request;
use sm_sdk::{Project, SourceFile, Suite};

use super::{Adapter, Session, Setting};
use crate::output::Console;
use crate::system::interrupt::Interrupt;

/// It holds the sessions that are expected, by their adapter's name and their project.
#[derive(Clone, Default)]
pub struct Standby {
    expected: Arc<Mutex<BTreeMap<(String, PathBuf), Expected>>>,
    /// Whether the sessions of each map are expected again.
    repeats: bool,
}

struct Expected {
    /// One for each session, without the texts of its modules.
    suites: Vec<Suite>,
    access: Access,
    /// It is given up once the sessions have been started, so that the next moment can take the place of its own.
    setting: Option<Setting>,
    /// The sessions, with the fingerprint of the packages that they have loaded.
    waiting: Option<(String, Vec<Session>)>,
}

fn fingerprint(adapter: &Adapter, suites: &[Suite]) -> Option<String> {
    let project = &suites.first()?.project;
    adapter
        .ask(&Request::Fingerprint {
            project: Project { root: project.checkout().into(), ..project.clone() },
        })
        .ok()
}

impl Standby {
    /// For a program that maps the same project again and again.
    pub fn repeating() -> Self {
        Self { repeats: true, ..Self::default() }
    }

    /// Starts the sessions that are expected.
    pub fn fill(&self) {
        for Expected { suites, setting, waiting, .. } in lock(&self.expected).values_mut() {
            let Some(setting) = setting.take() else { continue };
            let sessions = suites.iter().map(|suite| Session::open_early(&setting, suite.clone()).ok());
            *waiting = fingerprint(&setting.adapter, suites).zip(sessions.collect());
        }
    }

    /// Has the next [`fill`](Self::fill) start the sessions of `suites`.
    pub fn expect(&self, setting: &Setting, suites: &[Suite]) {
        self.replace(setting, suites, true);
    }

    /// Gives what was expected of that project so far, if that is the same.
    fn replace(&self, setting: &Setting, suites: &[Suite], is_expected: bool) -> Option<Expected> {
        let first = suites.first().filter(|_| setting.adapter.description.opens_early)?;
        let blank = Vec::from_iter(first.modules.iter().map(|module| SourceFile::new(&module.path, "")));
        let suites =
            Vec::from_iter(suites.iter().map(|suite| Suite { modules: blank.clone(), ..suite.clone() }));
        let (access, key) =
            (setting.access.clone(), (setting.adapter.name().into(), first.project.root.clone()));
        let next = Expected {
            suites: suites.clone(),
            access,
            setting: is_expected.then(|| setting.clone()),
            waiting: None,
        };
        let last = lock(&self.expected).insert(key, next);
        last.filter(|last| last.suites == suites && last.access == setting.access)
    }

    /// The sessions of `suites`, if just those are waiting.
    pub fn take(
        &self,
        setting: &Setting,
        suites: &[Suite],
        console: &Console,
        interrupt: &Interrupt,
    ) -> Option<Vec<Session>> {
        let waiting = self.replace(setting, suites, self.repeats)?.waiting;
        let (_, mut sessions) =
            waiting.filter(|(loaded, _)| fingerprint(&setting.adapter, suites).as_ref() == Some(loaded))?;
        sm_engine::on_each(&mut sessions, |session| session.begin(setting, &suites[0], console, interrupt))
            .ok()?;
        console.detail("the workers were waiting");
        Some(sessions)
    }
}
