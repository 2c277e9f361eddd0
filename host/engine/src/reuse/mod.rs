//! Decides what earlier commands still tell.
//!
//! An outcome stands while nothing that the suite loads or runs has changed. A kill in a group of tests needs only its own
//! group to be the same. After any other change, a kill is confirmed again with no search, and a survivor is searched
//! only among the tests that the change can reach, before it meets the whole suite again.
//!
//! Each command notes its [`state`], with an [`outline`] of each module. The last baseline is [`remembered`] too.

mod joining;
mod outline;
mod past;
mod remembered;
mod state;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Mutex;

pub use outline::have_one_top;
use outline::{Unit, functions, unit_of};
pub use past::{Entry, Past};
use past::{Fact, Killer, Record, Version};
pub use remembered::Remembered;
use sm_model::{Module, Outcome, TestName};
use sm_sdk::{Reach, Test};
pub use state::Input;
use state::Sources;

use crate::mutation::Mutation;
use crate::runs::Runs;
use crate::step::Step;
use crate::threads::lock;
use crate::{Reaches, Schedule, Store};

pub struct Reuse<'a> {
    store: &'a dyn Store,
    modules: &'a [Module],
    schedule: &'a Schedule<'a>,
    sources: Sources<'a>,
    /// What each test is known by. An edit to it gives it another.
    keys: Vec<u64>,
    names: HashMap<&'a str, usize>,
    /// How the project differs from each earlier version, by its name, unless it may do so in any way.
    differences: HashMap<u64, Difference>,
    version: u64,
    kept_flaky: Mutex<BTreeSet<usize>>,
}

struct Difference {
    has_same_code: bool,
    has_same_tests: bool,
    /// The tests that are new or edited, or that run a function which is.
    reached: HashSet<usize>,
}

impl<'a> Reuse<'a> {
    pub fn open(
        store: &'a dyn Store,
        modules: &'a [Module],
        reaches: &[Reaches<'a>],
        runs: &'a Runs<'a>,
    ) -> Self {
        let (schedule, tests) = (&runs.schedule, &runs.baseline.tests);
        let sources = Sources::new(modules, files_of(tests, runs.options.prefix));
        let keys = Vec::from_iter(tests.iter().map(|test| hash((&test.id, &test.digest, test.status as u8))));
        let difference = |old: &Version| {
            let (changed, known) =
                (sources.changes_since(&old.state, store)?.units, HashSet::<_>::from_iter(&old.tests));
            let bodies = modules.iter().zip(reaches).flat_map(|(module, reaches)| {
                functions(module)
                    .filter(|(unit, ..)| changed.contains(unit))
                    .map(|(_, index, _)| &reaches.bodies[index])
            });
            let reach = Some(Reach::union(bodies)).filter(|reach| !reach.at_load)?;
            let new = (0..keys.len()).filter(|&test| !known.contains(&keys[test]));
            Some(Difference {
                has_same_code: changed.is_empty() && old.state.has_all(&store.inputs()),
                has_same_tests: old.tests == keys,
                reached: new.chain(reach.tests).chain(reach.users).collect(),
            })
        };
        let versions = store.past().versions.iter();
        let differences: HashMap<_, _> =
            versions.filter_map(|(&name, (_, old))| Some((name, difference(old)?))).collect();
        // Outcomes that are recalled go on resting on the files that only their mutants read or look for.
        let inherited = differences.keys().flat_map(|name| &store.past().versions[name].1.state.inputs);
        let is_of_a_file =
            |input: &&Input| matches!(input, Input::Content(_) | Input::Presence(_) | Input::Listing(_));
        let inherited = inherited.map(|(input, _)| input).filter(is_of_a_file);
        let now = Version { state: sources.state(store, inherited.cloned()), tests: keys.clone() };
        // sm: ignore[resilient] plain data is always written
        let version = hash(serde_json::to_string(&now).unwrap_or_default());
        if store.environment().is_some() {
            store.add(Entry(Fact::Version(version, now)));
        }
        let names = tests.iter().map(|test| &*test.name).zip(0..).collect();
        Self {
            store,
            modules,
            schedule,
            sources,
            keys,
            names,
            differences,
            version,
            kept_flaky: Mutex::default(),
        }
    }

    /// The step that the cache lets `mutation` begin with.
    pub fn recall(&self, mutation: &Mutation<'_>) -> Option<Step> {
        let record = self.record(mutation).filter(|record| record.place == self.place(mutation))?;
        let (difference, killer) = (self.differences.get(&record.version), self.last_killer(mutation));
        let has_same_group = killer
            .zip(record.killer.as_ref())
            .is_some_and(|(test, old)| old.group.is_some() && old.group == self.group_key(test));
        if difference.is_some_and(|one| one.has_same_code && (one.has_same_tests || has_same_group)) {
            self.keep(mutation, &record.outcome, killer);
            return Some(Step::Done(record.outcome.clone(), killer));
        }
        if !mutation.timing_tests.is_empty() || !mutation.is_exercised {
            return None;
        }
        if record.outcome != Outcome::Survived {
            return killer.map(Step::Confirm);
        }
        let reached = Vec::from_iter(
            mutation
                .tests()
                .into_iter()
                .filter(|test| difference.is_none_or(|one| one.reached.contains(test))),
        );
        Some(if reached.is_empty() {
            Step::Gaps { was_searched: !mutation.reach.at_load }
        } else {
            Step::Search(Some(reached))
        })
    }

    /// What came of `mutation` last time, whatever has changed since outside its function.
    pub fn last_outcome(&self, mutation: &Mutation<'_>) -> Option<&Outcome> {
        self.record(mutation)
            .filter(|record| record.place == self.place(mutation))
            .map(|record| &record.outcome)
    }

    /// Whether the test that killed `mutation` last time is as it was, and runs no function that has changed.
    pub fn has_same_killer(&self, mutation: &Mutation<'_>) -> bool {
        let difference = self.record(mutation).and_then(|record| self.differences.get(&record.version));
        self.last_killer(mutation)
            .zip(difference)
            .is_some_and(|(test, difference)| !difference.reached.contains(&test))
    }

    fn last_killer(&self, mutation: &Mutation<'_>) -> Option<usize> {
        let Killer { id, name, .. } = self.record(mutation)?.killer.as_ref()?;
        let is_same = |&test: &usize| self.schedule.test(test).name == *name;
        self.schedule
            .index_of(id)
            .filter(is_same)
            .or(self.names.get(&**name).copied())
            .or(self.schedule.index_of(id))
    }

    fn group_key(&self, test: usize) -> Option<u64> {
        let keys = || Vec::from_iter(self.schedule.complete([test]).into_iter().map(|test| self.keys[test]));
        self.schedule.has_groups().then(|| hash(keys()))
    }

    pub fn survived_last(&self, mutation: &Mutation<'_>) -> bool {
        self.record(mutation).is_some_and(|record| record.outcome == Outcome::Survived)
    }

    /// The tests that earlier commands found to be flaky, unless they or the code that they run have changed.
    pub fn flaky_tests(&self) -> impl Iterator<Item = usize> {
        (0..self.keys.len()).filter(|test| {
            let difference = self
                .store
                .past()
                .flaky
                .get(&self.keys[*test])
                .and_then(|version| self.differences.get(version));
            difference.is_some_and(|difference| !difference.reached.contains(test))
        })
    }

    pub fn keep_flaky(&self, test: usize) {
        if lock(&self.kept_flaky).insert(test) {
            self.store.add(Entry(Fact::Flaky(self.keys[test], self.version)));
        }
    }

    pub fn keep(&self, mutation: &Mutation<'_>, outcome: &Outcome, killer: Option<usize>) {
        if self.store.environment().is_some() && outcome.is_settled() {
            let killer = killer.map(|index| {
                let Test { id, name, .. } = self.schedule.test(index);
                Killer { id: id.clone(), name: name.clone(), group: self.group_key(index) }
            });
            let (mutant, place) = (self.name(mutation), self.place(mutation));
            self.store.add(Entry(Fact::Record(Record {
                mutant,
                place,
                version: self.version,
                outcome: outcome.clone(),
                killer,
            })));
        }
    }

    fn record(&self, mutation: &Mutation<'_>) -> Option<&Record> {
        self.store.past().records.get(&self.name(mutation)).map(|(_, record)| record)
    }

    fn place(&self, mutation: &Mutation<'_>) -> (String, Unit, u64) {
        let module = &self.modules[mutation.module];
        let unit = unit_of(module, &module.nodes[mutation.outermost]);
        let function = self.sources.outline(&module.path).and_then(|outline| outline.functions.get(&unit));
        (module.path.clone(), unit, function.map_or(0, |function| function.text))
    }

    /// What a mutation is called, wherever in the file its function has moved.
    // sm: ignore[functional] any hash will do
    fn name(&self, mutation: &Mutation<'_>) -> u64 {
        let module = &self.modules[mutation.module];
        let node = &module.nodes[mutation.outermost];
        let from_node = |offset: usize| offset.wrapping_sub(node.syntax.span.start);
        let edits = mutation
            .overlay
            .edits
            .iter()
            .map(|edit| (from_node(edit.span.start), from_node(edit.span.end), &edit.text));
        hash((unit_of(module, node), Vec::from_iter(edits)))
    }
}

/// The files that hold `tests`, from the root.
fn files_of(tests: &[Test], prefix: &str) -> BTreeSet<String> {
    tests.iter().map(|test| TestName::of(test, prefix).file).collect()
}

/// It need only be the same within one build of `sm`, since no other trusts the cache.
// sm: ignore[functional] any hash will do
fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
