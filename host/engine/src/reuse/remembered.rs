//! The last baseline, which stands for the tests that no change since can reach.
//!
//! That is exact where the tests come in groups. Otherwise the tests that do run lack those before them, and such a
//! baseline serves only for a first answer.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sm_model::{Module, TestName};
use sm_sdk::{Baseline, Coverage, Reach, Span, Test};

use super::files_of;
use super::joining::Joined;
use super::outline::{Unit, functions};
use super::state::{Input, Sources, State};
use crate::{Allowance, Batch, Schedule, Store, probes};

/// If the tests to run take more than this share of the suite's time, they may as well all run.
const MOST_SHARE: f64 = 0.6;

#[derive(Serialize, Deserialize)]
pub struct Remembered {
    state: State,
    /// Without its coverage. The files that it wrote count from the project's folder.
    baseline: Baseline,
    /// The hash of each file of tests.
    test_files: BTreeMap<String, String>,
    /// For each probe and then each statement of a module: the function whose body it is in, and an index in `reaches`.
    coverage: BTreeMap<String, Vec<(Option<Unit>, usize)>>,
    reaches: Vec<Reach>,
}

/// For each probe and then each statement of `module`, the outermost function whose body it is in.
fn owners(module: &Module, coverage: &Coverage) -> Vec<Option<Unit>> {
    let bodies = Vec::from_iter(functions(module).map(|(unit, _, node)| (node.syntax.body, unit)));
    let owner = |span: Span| {
        let (body, unit) = bodies[..bodies.partition_point(|(body, _)| body.start <= span.start)].last()?;
        body.contains(span).then_some(*unit)
    };
    let statements = coverage.statements.iter().map(|&(start, _)| Span { start, end: start + 1 });
    probes(module).into_iter().chain(statements).map(owner).collect()
}

impl Remembered {
    /// `None` if the adapter does not say enough. `folder` is that of the project, which is `prefix` from the root.
    pub fn new(
        modules: &[Module],
        baseline: &Baseline,
        (folder, prefix): (&Path, &str),
        store: &dyn Store,
    ) -> Option<Self> {
        if baseline.files_sought.is_none() || baseline.tests.iter().any(|test| test.digest.is_empty()) {
            return None;
        }
        let files = files_of(&baseline.tests, prefix);
        let hashed = |path: &String| (path.clone(), store.hash(&Input::Content(path.clone())));
        let from_folder = |file: &PathBuf| file.strip_prefix(folder).unwrap_or(file).to_owned();
        let mut remembered = Self {
            test_files: files.iter().map(hashed).collect(),
            state: Sources::new(modules, files).state(store, []),
            baseline: Baseline {
                tests: baseline.tests.clone(),
                memory_bytes: baseline.memory_bytes,
                permits: baseline.permits.clone(),
                files_written: baseline.files_written.iter().map(from_folder).collect(),
                ..Default::default()
            },
            coverage: BTreeMap::new(),
            reaches: Vec::new(),
        };
        let mut indexes = HashMap::new();
        for module in modules {
            let coverage = baseline.coverage.get(module.path_in(prefix))?;
            let all = coverage.reach.iter().chain(coverage.statements.iter().map(|(_, reach)| reach));
            let indexed = all.map(|reach| {
                *indexes.entry((reach.ran, reach.at_load, &reach.tests, &reach.users)).or_insert_with(|| {
                    remembered.reaches.push(reach.clone());
                    remembered.reaches.len() - 1
                })
            });
            remembered
                .coverage
                .insert(module.path.clone(), owners(module, coverage).into_iter().zip(indexed).collect());
        }
        Some(remembered)
    }

    /// Whether a baseline that is made from this one is as good as a whole one.
    pub fn is_exact(&self) -> bool {
        Schedule::new(&self.baseline, Allowance::default()).has_groups()
    }

    /// What the tests depended on then. A baseline that is made from this one depends on that too.
    pub fn inputs(&self) -> impl Iterator<Item = Input> {
        let modules = self.state.modules.keys().cloned().map(Input::Content);
        self.state.inputs.iter().map(|(input, _)| input.clone()).chain(modules)
    }

    /// The baseline of `modules`, for which only some tests have run. `None` if they must all run.
    ///
    /// `measure` is given what is [known](sm_sdk::BaselineRequest::known).
    pub fn update<E>(
        &self,
        modules: &[Module],
        (folder, prefix): (&Path, &str),
        store: &dyn Store,
        measure: impl FnOnce(Vec<String>) -> Result<Option<Baseline>, E>,
    ) -> Result<Option<Baseline>, E> {
        let Some((changed, stale)) = self.stale_tests(modules, prefix, store) else { return Ok(None) };
        let (old, schedule) = (&self.baseline.tests, Schedule::new(&self.baseline, Allowance::default()));
        let to_run = schedule.complete(stale);
        // sm: ignore[shift-boundary] the share is a rough one
        if schedule.seconds(&Batch::Only(to_run.clone())) > MOST_SHARE * schedule.seconds(&Batch::ALL) {
            return Ok(None);
        }
        let known = (0..old.len()).filter(|test| to_run.binary_search(test).is_err()).map(|test| &old[test]);
        let known =
            BTreeSet::from_iter(known.map(|test| test.group.as_ref().unwrap_or(&test.digest).clone()));
        let Some(mut new) = measure(Vec::from_iter(known))? else { return Ok(None) };
        let Some(joined) = Joined::new(old, &mut new.tests) else { return Ok(None) };
        new.memory_bytes = new.memory_bytes.max(self.baseline.memory_bytes);
        let written = self.baseline.files_written.iter().map(|file| folder.join(file));
        new.files_written = Vec::from_iter(BTreeSet::from_iter(written.chain(new.files_written)));
        new.permits =
            Vec::from_iter(BTreeSet::from_iter(self.baseline.permits.iter().cloned().chain(new.permits)));
        let join = |module: &Module| {
            self.join_coverage(module, new.coverage.get_mut(module.path_in(prefix))?, &joined, &changed)
        };
        Ok(modules.iter().try_for_each(join).map(|()| new))
    }

    /// The units that have changed, and the old tests that may go another way. `None` if any test may.
    fn stale_tests(
        &self,
        modules: &[Module],
        prefix: &str,
        store: &dyn Store,
    ) -> Option<(BTreeSet<Unit>, BTreeSet<usize>)> {
        let sources = Sources::new(modules, BTreeSet::new());
        let changes =
            sources.changes_since(&self.state, store).filter(|changes| !changes.has_new_functions)?;
        let is_unmeasured = |input| match input {
            Input::Content(path) => sources.outline(&path).is_some() && !self.coverage.contains_key(&path),
            _ => false,
        };
        let is_changed = |owner: &Option<Unit>| owner.is_some_and(|unit| changes.units.contains(&unit));
        let entries = self.coverage.values().flatten().filter(|(owner, _)| is_changed(owner));
        let reach = Reach::union(entries.filter_map(|&(_, index)| self.reaches.get(index)));
        if reach.at_load || self.inputs().any(is_unmeasured) {
            return None;
        }
        let is_edited = |test: &Test| {
            let path = TestName::of(test, prefix).file;
            self.test_files.get(&path) != Some(&store.hash(&Input::Content(path.clone())))
        };
        // What another program has run is not always counted as run, so it cannot be told from the rest later.
        let is_stale = |test: &Test| {
            test.starts_processes
                || test.is_opaque && !changes.units.is_empty()
                || test.group.is_some() && is_edited(test)
        };
        let others =
            self.baseline.tests.iter().zip(0..).filter(|(test, _)| is_stale(test)).map(|(_, index)| index);
        let stale = reach.tests.iter().chain(&reach.users).copied().chain(others).collect();
        Some((changes.units, stale))
    }

    /// Adds the known tests to `coverage`. `None` if it does not fit the old one, or if code has stopped running.
    fn join_coverage(
        &self,
        module: &Module,
        coverage: &mut Coverage,
        joined: &Joined,
        changed: &BTreeSet<Unit>,
    ) -> Option<()> {
        let is_same = |owner: &Option<Unit>| !owner.is_some_and(|unit| changed.contains(&unit));
        // A module that the tests did not load may have changed in any way.
        let file = Input::Content(module.path.clone());
        let was_loaded = self.state.modules.contains_key(&module.path)
            || self.state.inputs.iter().any(|(input, _)| *input == file);
        let old = self.coverage.get(&module.path).filter(|_| was_loaded);
        let mut old = old.map(|entries| entries.iter().filter(|(owner, _)| is_same(owner)));
        let owners = owners(module, coverage);
        let all = coverage.reach.iter_mut().chain(coverage.statements.iter_mut().map(|(_, reach)| reach));
        for (reach, owner) in all.zip(owners) {
            joined.renumber(reach)?;
            if let Some(old) = old.as_mut().filter(|_| is_same(&owner)) {
                *reach = joined
                    .add_known(reach, self.reaches.get(old.next().filter(|(was, _)| *was == owner)?.1)?)?;
            }
        }
        coverage.covered_lines = coverage.statements.iter().filter(|(_, reach)| reach.ran).count() as u64;
        old.is_none_or(|mut rest| rest.next().is_none()).then_some(())
    }
}
