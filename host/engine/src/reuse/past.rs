//! What a [`Store`](crate::Store) holds.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use sm_model::Outcome;

use super::outline::Unit;
use super::state::{Input, State};

/// What a test is known by.
type Key = u64;

/// One thing to remember. A store keeps these in order, and need not look inside.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Entry(pub(super) Fact);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Fact {
    /// A version, under its name.
    Version(u64, Version),
    /// More for the latest version's [`State::inputs`].
    Amendment(Vec<(Input, String)>),
    Record(Record),
    /// A flaky test, and the version in which it was seen to be so.
    Flaky(Key, u64),
}

impl Entry {
    /// What has only come to light after the last outcome of a command: more `inputs` with their hashes.
    pub fn amendment(inputs: Vec<(Input, String)>) -> Self {
        Self(Fact::Amendment(inputs))
    }
}

/// The project, as one command found it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Version {
    pub state: State,
    pub tests: Vec<Key>,
}

/// The outcome of one mutation, and what that rests on.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub mutant: u64,
    /// The path of its module, its outermost function, and the hash of that function's text.
    pub place: (String, Unit, u64),
    pub version: u64,
    pub outcome: Outcome,
    pub killer: Option<Killer>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Killer {
    pub id: String,
    pub name: String,
    /// The hash of all the tests of its group, if it has one.
    pub group: Option<u64>,
}

/// The entries of earlier commands, with only the last record of each mutation.
#[derive(Clone, Default)]
pub struct Past {
    /// By name, each with its place among the entries.
    pub(super) versions: HashMap<u64, (usize, Version)>,
    /// By the mutation's name, likewise.
    pub(super) records: HashMap<u64, (usize, Record)>,
    pub(super) flaky: HashMap<Key, u64>,
}

impl FromIterator<Entry> for Past {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let (mut past, mut latest) = (Self::default(), 0);
        for (place, Entry(fact)) in entries.into_iter().enumerate() {
            match fact {
                Fact::Version(name, version) => {
                    past.versions.insert(name, (place, version));
                    latest = name;
                }
                Fact::Amendment(inputs) => {
                    if let Some((_, Version { state, .. })) = past.versions.get_mut(&latest) {
                        state.inputs.extend(inputs);
                    }
                }
                Fact::Flaky(test, version) => drop(past.flaky.insert(test, version)),
                Fact::Record(record) => drop(past.records.insert(record.mutant, (place, record))),
            }
        }
        past
    }
}

fn in_order<K, V>(placed: HashMap<K, (usize, V)>) -> Vec<(K, V)> {
    let mut all = Vec::from_iter(placed);
    all.sort_by_key(|(_, (place, _))| *place);
    all.into_iter().map(|(key, (_, value))| (key, value)).collect()
}

impl Past {
    /// The entries that hold the `most` latest records of functions that are still there, with their versions.
    pub fn into_entries(self, most: usize) -> impl Iterator<Item = Entry> {
        let (versions, mut records) = (in_order(self.versions), in_order(self.records));
        let latest: HashMap<_, _> = versions.iter().flat_map(|(_, version)| &version.state.modules).collect();
        records.retain(|(_, Record { place: (path, unit, text), .. })| {
            let outline = latest.get(path).map(|(_, outline)| outline);
            outline.is_none_or(|outline| outline.functions.get(unit).is_some_and(|now| now.text == *text))
        });
        records.drain(..records.len().saturating_sub(most));
        let tests: BTreeSet<_> =
            versions.last().into_iter().flat_map(|(_, last)| last.tests.clone()).collect();
        let flaky = Vec::from_iter(self.flaky.into_iter().filter(|(test, _)| tests.contains(test)));
        let of_records = records.iter().map(|(_, record)| record.version);
        let needed: BTreeSet<_> = of_records.chain(flaky.iter().map(|&(_, version)| version)).collect();
        let versions = versions.into_iter().filter(move |(name, _)| needed.contains(name));
        let versions = versions.map(|(name, version)| Fact::Version(name, version));
        let flaky = flaky.into_iter().map(|(test, version)| Fact::Flaky(test, version));
        versions.chain(flaky).chain(records.into_iter().map(|(_, record)| Fact::Record(record))).map(Entry)
    }
}
