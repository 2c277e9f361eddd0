//! One use of the cache, from before the tests first run until the last outcome is in. It is the engine's store.

use std::collections::{BTreeMap, BTreeSet};

use sm_engine::{Entry, Input, Past, Remembered, Store};
use sm_model::Module;
use sm_sdk::Baseline;
use sm_sdk::process::stamps;

use super::Cache;
use super::checksum::{from_line, to_line};
use super::inputs::Inputs;
use super::opened::Opened;
use super::outcomes::{self, OutcomeFile};
use super::shelf::Shelf;
use crate::error::Result;
use crate::mapping::pool::SessionPool;
use crate::mapping::sources;

const OUTCOMES: &str = "outcomes";
const BASELINES: &str = "baseline";
/// The hash of an input that changed while the tests ran. Nothing equals it.
const UNKNOWN: &str = "unknown";

pub struct Recording<'a> {
    cache: &'a Cache<'a>,
    /// Even when nothing may be reused, the old killers are good hints.
    past: Past,
    file: Option<OutcomeFile>,
    opened: Option<Opened>,
    /// For each file of code, a text that changes with each save, even one that is undone again.
    stamps: BTreeMap<String, String>,
    /// What the tests depend on, once the baseline has shown that.
    inputs: BTreeSet<Input>,
}

impl<'a> Recording<'a> {
    pub fn start(cache: &'a Cache<'a>) -> Self {
        let entries =
            Vec::from_iter(cache.folders().flat_map(|folder| outcomes::read(&folder.join(OUTCOMES))));
        let (past, inputs) = (entries.iter().cloned().collect(), BTreeSet::new());
        let mut recording = Self { cache, past, file: None, opened: None, stamps: BTreeMap::new(), inputs };
        if let Some((folder, (_, inputs))) = cache.folder.as_ref().zip(cache.basis.as_ref()) {
            let code =
                inputs.files.keys().filter(|path| inputs.is_code(path)).cloned().chain(inputs.modules());
            recording.stamps = code.map(|path| (path.clone(), stamps([cache.root.join(path)]))).collect();
            recording.opened = Opened::watch(cache.root, inputs.files.keys(), folder);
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
        if let Some(last) = self.last_baseline(modules).filter(|_| !context.config.isolate) {
            let measure = |known, state| pool.measure_some(known, state);
            if let Some(baseline) = last.update(modules, (&job.project.root, &job.prefix), self, measure)? {
                context.console.detail("only the tests that a change can reach have run on the real code");
                self.inputs.extend(last.inputs());
                return Ok(baseline);
            }
        }
        pool.measure()
    }

    /// The latest that has all of `modules`, or else the latest.
    fn last_baseline(&self, modules: &[Module]) -> Option<Remembered> {
        self.at_start()?;
        let folders = Vec::from_iter(self.cache.folders());
        let shelves = folders.iter().rev().map(|folder| Shelf { folder, extension: BASELINES });
        let all = shelves.flat_map(|shelf| shelf.labelled::<BTreeSet<String>>());
        let (_, mut lines) =
            all.min_by_key(|(paths, _)| modules.iter().any(|module| !paths.contains(&module.path)))?;
        from_line(&lines.next()?)
    }

    /// Notes what the tests of a green `baseline` depend on, and keeps it for the next command.
    pub fn keep_baseline(&mut self, baseline: &Baseline, modules: &[Module]) {
        let (Some(inputs), Cache { job, folder: Some(folder), .. }) = (self.at_start(), self.cache) else {
            return;
        };
        self.inputs.extend(inputs.of(baseline, self.opened_files()));
        let remembered = Remembered::new(modules, baseline, (&job.project.root, &job.prefix), self);
        if let Some(remembered) = remembered.filter(|_| self.saved().next().is_none()) {
            let label = to_line(&BTreeSet::from_iter(modules.iter().map(|module| &module.path)));
            let shelf = Shelf { folder, extension: BASELINES };
            self.cache.mention_failure(shelf.put(&label, label.clone() + &to_line(&remembered)));
        }
    }

    fn opened_files(&self) -> Option<BTreeSet<String>> {
        let (files, mut opened) = (&self.at_start()?.files, self.opened.as_ref()?.paths()?);
        opened.retain(|path| files.contains_key(path));
        Some(opened)
    }

    /// The files of code that have been written to since the start.
    fn saved(&self) -> impl Iterator<Item = &String> {
        self.stamps
            .iter()
            .filter(|(path, stamp)| stamps([self.cache.root.join(path)]) != **stamp)
            .map(|(path, _)| path)
    }

    /// Ends it, once the sessions have ended and have put the files back. `modules` are as they were tried.
    /// It gives all that a whole result would rest on, unless one of those changed while the tests ran.
    pub fn finish(mut self, baseline: &Baseline, modules: &[Module]) -> Option<Vec<(Input, String)>> {
        let (before, file) = (self.at_start()?, self.file.take()?);
        // A mutant may have read files that the real code does not.
        let all = &before.of(baseline, self.opened_files()) | &self.inputs;
        self.opened = None;
        let now = before.again();
        let written = |path: &String| baseline.files_written.contains(&self.cache.root.join(path));
        let saved: BTreeSet<_> = self.saved().filter(|path| !written(path)).cloned().collect();
        let has_changed = |input: &Input| {
            before.hash(input) != now.hash(input)
                || matches!(input, Input::Content(path) if saved.contains(path))
        };
        let (mut more, mut unsure) =
            (Vec::new(), Vec::from_iter(before.test_files(baseline).filter(|path| saved.contains(path))));
        for input in &all {
            match input {
                _ if !has_changed(input) => {
                    more.extend((!self.inputs.contains(input)).then(|| (input.clone(), before.hash(input))))
                }
                Input::Content(path) if self.still_loads_alike(path, modules) => unsure.push(path.clone()),
                _ => more.push((input.clone(), UNKNOWN.into())),
            }
        }
        file.add(Entry::amendment(more, unsure));
        self.cache.mention_failure(file.close());
        let own = before.modules().chain(before.test_files(baseline)).map(Input::Content);
        let hashed = |input: Input| (!has_changed(&input)).then(|| (input.clone(), before.hash(&input)));
        all.iter().cloned().chain(own).chain([Input::Names]).map(hashed).collect()
    }

    /// Whether `path` is one of `modules`, and its file now differs from that only inside functions.
    fn still_loads_alike(&self, path: &str, modules: &[Module]) -> bool {
        let Cache { context, job, .. } = self.cache;
        let check = || {
            let target = job.modules.iter().find(|target| job.path_of(target) == path)?;
            let operators = sources::operators(&context.rubric, &job.adapter).ok()?;
            let now = sources::read_module(context, job, target, &operators).ok()?;
            Some(sm_engine::load_alike(modules.iter().find(|module| module.path == path)?, &now))
        };
        check().unwrap_or(false)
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
        if let Some(file) = &self.file {
            file.add(entry);
        }
    }
}
