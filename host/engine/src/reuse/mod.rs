//! Decides which results of earlier commands still stand.
//!
//! Each command notes its [`state`]: the files that the tests use, and an [`outline`] of each module, which cuts it
//! into [`units`]. Tests are known by their [`keys`]. An outcome rests on some tests, and has a [`footprint`], the
//! units that its runs entered. It stands while those, and all that is not a unit or a test, stay the same.
//! The last baseline is [`remembered`] too, so that only the tests that an edit can reach need run again.

mod footprint;
mod joining;
mod keys;
mod outline;
mod past;
mod remembered;
mod state;
mod units;

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, RandomState};

use footprint::Footprint;
use keys::{Keys, Stretches};
pub use outline::have_one_top;
use outline::{Unit, unit_of};
pub use past::{Entry, Past};
use past::{Fact, Record, Version};
pub use remembered::Remembered;
use sm_model::{Module, Node, Outcome, TestName};
use sm_sdk::{End, Reach, RunReport, Test};
pub use state::Input;
use state::Sources;
use units::Units;

use crate::judge::Judgement;
use crate::mutation::Mutation;
use crate::runs::Runs;
use crate::{Batch, Reaches, Schedule, Store};

/// What is known of one mutation from earlier commands.
pub enum Recall {
    Outcome(Outcome),
    /// It survived, and still does if it passes these runs.
    SurvivorToRecheck(Vec<Batch>),
    Nothing,
}

pub struct Reuse<'a> {
    store: &'a dyn Store,
    modules: &'a [Module],
    schedule: &'a Schedule<'a>,
    always_selects: bool,
    sources: Sources<'a>,
    units: Units<'a>,
    keys: Keys,
    names: HashMap<&'a str, usize>,
    /// The earlier versions from which something still stands, by name.
    differences: HashMap<u64, Difference>,
    /// The name of this version, for the outcomes that are recalled.
    version: u64,
    /// Its name for the outcomes that are found now, which a save during the runs may put in doubt.
    working_version: u64,
}

/// How the project differs from one earlier version.
struct Difference {
    units: BTreeSet<Unit>,
    /// Who may run those units on the real code.
    reach: Reach,
    /// The tests that run them themselves, and those that read what these leave.
    downstream: BTreeSet<usize>,
    /// For each of that version's tests, its index now, unless it has gone or has changed.
    tests: Vec<Option<usize>>,
}

impl<'a> Reuse<'a> {
    pub fn open(
        store: &'a dyn Store,
        modules: &'a [Module],
        reaches: &[Reaches<'a>],
        runs: &'a Runs<'a>,
    ) -> Self {
        let (schedule, prefix, tests) = (&runs.schedule, runs.options.prefix, &runs.baseline.tests);
        let sources = Sources::new(modules, files_of(tests, prefix));
        let (units, keys) = (Units::new(modules, reaches, prefix), Keys::new(schedule));
        let difference = |old: &Version| {
            let changed = sources.changes_since(&old.state, store)?.units;
            let mut reach = Some(units.reach(&changed)).filter(|reach| !reach.at_load)?;
            reach.tests.extend((0..tests.len()).filter(|&test| tests[test].is_opaque && !changed.is_empty()));
            let tests = old.tests.iter().map(|&key| keys.index_of(key)).collect();
            let downstream = schedule.with_near_readers(&reach.tests.iter().copied().collect());
            Some(Difference { units: changed, reach, downstream, tests })
        };
        let versions = store.past().versions.iter();
        let differences: HashMap<_, _> =
            versions.filter_map(|(&name, (_, old))| Some((name, difference(old)?))).collect();
        // Outcomes that are recalled go on resting on the files that only their mutants read.
        let inherited = differences.keys().flat_map(|name| &store.past().versions[name].1.state.inputs);
        let inherited = inherited.map(|(input, _)| input).filter(|input| matches!(input, Input::Content(_)));
        let now = Version { state: sources.state(store, inherited.cloned()), tests: keys.all.clone() };
        let version = hash(serde_json::to_string(&now).unwrap_or_default());
        let working_version = RandomState::new().hash_one(version);
        if store.environment().is_some() {
            store.add(Entry(Fact::Version(version, now.clone())));
            store.add(Entry(Fact::Version(working_version, now)));
        }
        let names = tests.iter().map(|test| &*test.name).zip(0..).collect();
        let always_selects = runs.options.always_selects;
        Self {
            store,
            modules,
            schedule,
            always_selects,
            sources,
            units,
            keys,
            names,
            differences,
            version,
            working_version,
        }
    }

    pub fn recall(&self, mutation: &Mutation<'_>) -> Recall {
        let Some((record, difference)) = self.standing(mutation) else { return Recall::Nothing };
        let now = |old: usize| difference.tests.get(old).copied().flatten();
        let tests = if record.outcome == Outcome::Survived {
            let (to_meet, met) =
                (self.to_meet(mutation), BTreeSet::from_iter(record.tests.indexes().filter_map(now)));
            let strays =
                record.footprint.strays_into(&difference.units).filter_map(|key| self.keys.index_of(key));
            let visitors =
                difference.reach.tests.iter().chain(&difference.reach.users).copied().chain(strays);
            let stale = &(&BTreeSet::from_iter(visitors) & &to_meet) | &(&to_meet - &met);
            if !stale.is_empty() {
                return Recall::SurvivorToRecheck(self.schedule.batches_again(
                    &to_meet,
                    &stale,
                    self.always_selects,
                ));
            }
            Some(to_meet.into_iter().collect())
        } else {
            record.tests.indexes().map(now).collect::<Option<Stretches>>()
        };
        let killer = record.killer.as_ref().and_then(|&(key, _)| self.keys.index_of(key));
        // A test that has come between may change what the killer finds.
        let stands = |tests: &Stretches| {
            killer.is_none_or(|test| {
                !self.is_reached(test, difference)
                    && (meets_itself(mutation, test) || tests.len() == record.tests.len())
            })
        };
        let Some(tests) = tests.filter(stands) else { return Recall::Nothing };
        self.store.add(Entry(Fact::Record(Record { version: self.version, tests, ..record.clone() })));
        Recall::Outcome(record.outcome.clone())
    }

    /// Whether `test`, or what prepares its state, may run a unit that has changed.
    fn is_reached(&self, test: usize, Difference { reach, downstream, .. }: &Difference) -> bool {
        downstream.contains(&test)
            || !reach.users.is_empty()
                && self.schedule.complete([test]).iter().any(|test| reach.users.contains(test))
    }

    /// The tests that `mutation` must pass to survive.
    fn to_meet(&self, mutation: &Mutation<'_>) -> BTreeSet<usize> {
        let is_whole = self.schedule.is_run_whole(self.always_selects);
        let batch = if is_whole { Batch::ALL } else { self.schedule.affected(mutation.reach) };
        self.schedule.indexes(&batch).into_iter().collect()
    }

    /// Even when an outcome is stale, the test that killed the mutant then is the one to try first.
    pub fn last_killer(&self, mutation: &Mutation<'_>) -> Option<usize> {
        let (key, name) = self.record(mutation)?.killer.as_ref()?;
        self.keys.index_of(*key).or_else(|| self.names.get(&**name).copied())
    }

    pub fn survived_last(&self, mutation: &Mutation<'_>) -> bool {
        self.record(mutation).is_some_and(|record| record.outcome == Outcome::Survived)
    }

    /// The tests that earlier commands found to be flaky, unless they or the code that they run have changed.
    pub fn flaky_tests(&self) -> impl Iterator<Item = usize> {
        self.store.past().flaky.iter().filter_map(|(&key, version)| {
            let (test, difference) = (self.keys.index_of(key)?, self.differences.get(version)?);
            (!self.is_reached(test, difference)).then_some(test).inspect(|&test| self.keep_flaky(test))
        })
    }

    pub fn keep_flaky(&self, test: usize) {
        self.store.add(Entry(Fact::Flaky(self.keys.of(test), self.version)));
    }

    pub fn keep(&self, mutation: &Mutation<'_>, judgement: &Judgement) {
        if self.store.environment().is_none() || !judgement.outcome.is_settled() {
            return;
        }
        let (footprint, tests) = match judgement.outcome {
            Outcome::Survived => (self.footprint_of_survivor(mutation, judgement), self.to_meet(mutation)),
            _ => self.grounds_of_failure(mutation, judgement),
        };
        self.store.add(Entry(Fact::Record(Record {
            mutant: self.name(mutation),
            place: self.place(mutation),
            version: self.working_version,
            footprint,
            outcome: judgement.outcome.clone(),
            tests: tests.into_iter().collect(),
            killer: judgement.killer.map(|test| (self.keys.of(test), self.schedule.test(test).name.clone())),
        })));
    }

    fn footprint_of_survivor(&self, mutation: &Mutation<'_>, judgement: &Judgement) -> Footprint {
        // A survivor that was only rechecked still rests on its earlier runs too.
        let earlier = self.standing(mutation).filter(|(record, _)| record.outcome == Outcome::Survived);
        let mut footprint: Footprint =
            earlier.map(|(record, _)| record.footprint.clone()).unwrap_or_default();
        let tests_are_independent = !self.schedule.leaks(&judgement.runs);
        for (batch, report) in &judgement.runs {
            let order = self.order_of(batch, report).filter(|_| tests_are_independent);
            footprint.add_by_test(&self.units, &self.keys, report, order.as_deref());
        }
        footprint
    }

    /// The units and the tests that any outcome but a survival rests on.
    fn grounds_of_failure(
        &self,
        mutation: &Mutation<'_>,
        judgement: &Judgement,
    ) -> (Footprint, BTreeSet<usize>) {
        let schedule = self.schedule;
        let own = judgement.killer.iter().flat_map(|killer| schedule.needs(*killer).iter().chain([killer]));
        let (mut footprint, mut tests) = (Footprint::default(), BTreeSet::from_iter(own.copied()));
        let kills_alone = judgement.runs.iter().any(|(batch, report)| {
            report.end == End::Failed
                && schedule.failing_test(report) == judgement.killer
                && schedule.indexes(batch).iter().all(|test| tests.contains(test))
        });
        for (batch, report) in &judgement.runs {
            if report.test.is_none() && report.end != End::NotBuilt {
                let is_in_file =
                    |&test: &usize| report.file.as_ref().is_none_or(|file| *file == schedule.test(test).file);
                tests.extend((0..schedule.test_count()).filter(is_in_file));
            }
            // An earlier test may have left what the killer noticed, unless that has also killed without them.
            let has_a_part = |&test: &usize| {
                judgement.killer.is_some_and(|killer| {
                    !kills_alone
                        && test < killer
                        && (mutation.is_run_by(test) || !meets_itself(mutation, killer))
                })
            };
            tests.extend(schedule.indexes(batch).into_iter().filter(has_a_part));
            let matters = |test| judgement.killer.is_none() || tests.contains(&test);
            footprint.add_whole(&self.units, report, self.order_of(batch, report).as_deref(), matters);
            tests.extend(schedule.failing_test(report));
        }
        (footprint, tests)
    }

    /// The tests of a run in their order. A mutant that runs at load may have brought others than the baseline's.
    fn order_of(&self, batch: &Batch, report: &RunReport) -> Option<Vec<usize>> {
        let tests = self.schedule.indexes(batch);
        let last = report.ran.checked_sub(1).and_then(|last| tests.get(last));
        let ends_as_expected = last.copied() == self.schedule.failing_test(report).or(tests.last().copied());
        (matches!(batch, Batch::Only(_)) || ends_as_expected).then_some(tests)
    }

    fn record(&self, mutation: &Mutation<'_>) -> Option<&Record> {
        self.store.past().records.get(&self.name(mutation)).map(|(_, record)| record)
    }

    /// The record of `mutation` and what has changed since, unless that has undone its runs.
    fn standing(&self, mutation: &Mutation<'_>) -> Option<(&Record, &Difference)> {
        let record = self.record(mutation)?;
        let difference = self.differences.get(&record.version)?;
        let is_undone = record.place != self.place(mutation)
            || difference.units.contains(&record.place.1)
            || record.footprint.is_undone_by(&difference.units);
        (!is_undone).then_some((record, difference))
    }

    fn outermost(&self, mutation: &Mutation<'_>) -> &Node {
        let module = &self.modules[mutation.module];
        &module.nodes[module.enclosing(mutation.node).last().unwrap_or(mutation.node)]
    }

    fn place(&self, mutation: &Mutation<'_>) -> (String, Unit, u64) {
        let module = &self.modules[mutation.module];
        let unit = unit_of(module, self.outermost(mutation));
        let function = self.sources.outline(&module.path).and_then(|outline| outline.functions.get(&unit));
        (module.path.clone(), unit, function.map_or(0, |function| function.text))
    }

    /// What a mutation is called, wherever in the file its function has moved.
    fn name(&self, mutation: &Mutation<'_>) -> u64 {
        let node = self.outermost(mutation);
        let from_node = |offset: usize| offset.wrapping_sub(node.syntax.span.start);
        let edits = mutation.overlay.edits.iter();
        let edits = edits.map(|edit| (from_node(edit.span.start), from_node(edit.span.end), &edit.text));
        hash((unit_of(&self.modules[mutation.module], node), Vec::from_iter(edits)))
    }
}

/// Whether `test` runs the mutant, or has it loaded. If not, it can only notice what other tests leave.
fn meets_itself(mutation: &Mutation<'_>, test: usize) -> bool {
    mutation.reach.at_load || mutation.is_run_by(test)
}

/// The files that hold `tests`, from the root.
fn files_of(tests: &[Test], prefix: &str) -> BTreeSet<String> {
    tests.iter().map(|test| TestName::of(test, prefix).file).collect()
}

/// It need only be the same within one build of `sm`, since no other trusts the cache.
fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}
