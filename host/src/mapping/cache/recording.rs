//! One use of the cache, from before the tests first run until the last outcome is in. It is the engine's store.

use std::collections::BTreeSet;

use sm_engine::{Entry, Input, Past, Remembered, Store};
use sm_model::Module;
use sm_sdk::Baseline;

use super::Cache;
use super::checksum::{from_line, to_line};
use super::inputs::Inputs;
use super::outcomes::{self, OutcomeFile};
use super::recent::RecentFiles;
use crate::error::Result;
use crate::mapping::pool::SessionPool;

const OUTCOMES: &str = "outcomes";
const BASELINES: &str = "baseline";
/// The hash of an input that changed while the tests ran. Nothing equals it.
const UNKNOWN: &str = "unknown";

pub struct Recording<'a> {
    cache: &'a Cache<'a>,
    /// Even when nothing may be reused, the old killers are good hints.
    past: Past,
    file: Option<OutcomeFile>,
    /// What the tests depend on, once the baseline has shown that.
    inputs: BTreeSet<Input>,
    /// Whether the baseline serves only for a first answer, of which nothing is kept.
    pub is_provisional: bool,
}

impl<'a> Recording<'a> {
    pub fn start(cache: &'a Cache<'a>) -> Self {
        let entries =
            Vec::from_iter(cache.folders().flat_map(|folder| outcomes::read(&folder.join(OUTCOMES))));
        let (past, inputs) = (entries.iter().cloned().collect(), BTreeSet::new());
        let mut recording = Self { cache, past, file: None, inputs, is_provisional: false };
        if let Some(folder) = cache.folder.as_ref().filter(|_| cache.basis.is_some()) {
            recording.file = Some(OutcomeFile::open(folder.join(OUTCOMES), entries));
        }
        recording
    }

    fn at_start(&self) -> Option<&'a Inputs<'a>> {
        self.cache.basis.as_ref().map(|(_, inputs)| inputs)
    }

    /// Runs the tests on the real code: only those that a change can reach, if that can be told.
    pub fn measure(&mut self, pool: &mut SessionPool, modules: &[Module]) -> Result<Baseline> {
        let Cache { context, job, .. } = self.cache;
        self.inputs.clear();
        self.is_provisional = false;
        let needs_all = context.config.isolate || job.adapter.description.builds_once;
        let will_do = |last: &Remembered| !needs_all && (last.is_exact() || context.may_postpone);
        if let Some(last) = self.last_baseline(modules).filter(will_do) {
            let measure = |known| pool.measure_some(known);
            if let Some(baseline) = last.update(modules, (&job.project.root, &job.prefix), self, measure)? {
                context.console.detail("only the tests that a change can reach have run on the real code");
                self.inputs.extend(last.inputs());
                self.is_provisional = !last.is_exact();
                return Ok(baseline);
            }
        }
        pool.measure()
    }

    fn rubric(&self) -> String {
        self.cache.context.rubric.reference().unwrap_or_default()
    }

    /// The latest that has all of `modules`, or else the latest.
    fn last_baseline(&self, modules: &[Module]) -> Option<Remembered> {
        self.at_start()?;
        let folders = Vec::from_iter(self.cache.folders());
        let places = folders.iter().rev().map(|folder| RecentFiles { folder, extension: BASELINES });
        let all = places.flat_map(|files| files.labelled::<(BTreeSet<String>, String)>());
        // Its coverage answers the probes of one rubric.
        let all = all.filter(|((_, rubric), _)| *rubric == self.rubric());
        let (_, mut lines) =
            all.min_by_key(|((paths, _), _)| modules.iter().any(|module| !paths.contains(&module.path)))?;
        from_line(&lines.next()?)
    }

    /// Notes what the tests of a green `baseline` depend on, and keeps it for the next command.
    pub fn keep_baseline(&mut self, baseline: &Baseline, modules: &[Module], pool: &SessionPool) {
        let (Some(inputs), Cache { job, folder: Some(folder), .. }) = (self.at_start(), self.cache) else {
            return;
        };
        self.inputs.extend(inputs.of(baseline, pool.files_opened()));
        let remembered = Remembered::new(modules, baseline, (&job.project.root, &job.prefix), self);
        if let Some(remembered) = remembered.filter(|_| !self.is_provisional) {
            let label =
                to_line(&(BTreeSet::from_iter(modules.iter().map(|module| &module.path)), self.rubric()));
            let files = RecentFiles { folder, extension: BASELINES };
            self.cache.mention_failure(files.put(&label, label.clone() + &to_line(&remembered)));
        }
    }

    /// Ends it. It gives all that a whole result would rest on, unless one of those changed while the tests ran.
    pub fn finish(mut self, baseline: &Baseline, pool: &SessionPool) -> Option<Vec<(Input, String)>> {
        let (inputs, file) = (self.at_start()?, self.file.take().filter(|_| !self.is_provisional)?);
        // A mutant may have read, or looked for, files that the real code does not.
        let [sought, listed] = pool.lookups();
        let mut all = &inputs.of(baseline, pool.files_opened()) | &self.inputs;
        all.extend(inputs.of_lookups(&sought, &listed, baseline));
        let (changed, same): (BTreeSet<_>, BTreeSet<_>) =
            all.into_iter().partition(|input| inputs.has_changed(input));
        let hashed = |input: Input| (input.clone(), inputs.hash(&input));
        let more = same.difference(&self.inputs).cloned().map(hashed);
        file.add(Entry::amendment(
            more.chain(changed.iter().map(|input| (input.clone(), UNKNOWN.into()))).collect(),
        ));
        self.cache.mention_failure(file.close());
        let own = inputs.modules().chain(inputs.test_files(baseline)).map(Input::Content);
        changed.is_empty().then(|| same.into_iter().chain(own).chain([Input::Names]).map(hashed).collect())
    }
}

impl Store for Recording<'_> {
    fn environment(&self) -> Option<&str> {
        self.cache.basis.as_ref().map(|(environment, _)| &*environment.hash)
    }

    fn inputs(&self) -> Vec<Input> {
        self.inputs.iter().cloned().collect()
    }

    fn hash(&self, input: &Input) -> String {
        self.at_start().map(|inputs| inputs.hash(input)).unwrap_or_default()
    }

    fn past(&self) -> &Past {
        &self.past
    }

    fn add(&self, entry: Entry) {
        if let Some(file) = self.file.as_ref().filter(|_| !self.is_provisional) {
            file.add(entry);
        }
    }
}
