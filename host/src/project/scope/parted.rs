//! Finds a project whose root has no marker, while its parts have: `src/setup.py` beside `tests/pytest.ini`, say.

use std::collections::{BTreeMap, BTreeSet};

use sm_sdk::Layout;
use sm_sdk::abi::Request;

use super::resolver::{Resolver, Settings};
use crate::error::Result;

/// One language's sources and tests, which belong together though markers part them.
pub struct Parted {
    pub adapter: String,
    /// The marked folders that hold the tests, and with them the runner's settings. Empty if some tests lie elsewhere.
    pub tests: Vec<String>,
}

impl Resolver<'_> {
    /// `None` wherever one folder makes a whole project, with both sources and tests.
    pub(super) fn parted(&self, settings: &Settings) -> Result<Option<Parted>> {
        let adapters = &self.context.adapters;
        if settings.is_configured
            || adapters.working().any(|adapter| self.is_marked(adapter, settings.folder.as_ref()))
        {
            return Ok(None);
        }
        let (files, mut parted) = (self.files(settings), None);
        for adapter in adapters.working() {
            let mut folders = BTreeMap::new();
            for file in files.iter().filter(|file| adapter.language_of(file).is_some()) {
                folders.insert(file.clone(), self.project_folder(adapter, file, settings, &[]));
            }
            if folders.is_empty() {
                continue;
            }
            let (project, files) = (self.project(settings, ""), folders.keys().cloned().collect());
            let Layout { sources, tests, .. } = adapter.ask(&Request::Discover { project, files })?;
            let [sources, tests] = [sources, tests]
                .map(|files| BTreeSet::from_iter(files.iter().filter_map(|file| folders.get(file))));
            if !sources.is_disjoint(&tests) {
                return Ok(None);
            }
            if !sources.is_empty() && !tests.is_empty() {
                let are_marked = !tests.contains(&settings.folder);
                let tests = tests.into_iter().filter(|_| are_marked).cloned().collect();
                parted.get_or_insert(Parted { adapter: adapter.name().to_owned(), tests });
            }
        }
        Ok(parted)
    }
}
