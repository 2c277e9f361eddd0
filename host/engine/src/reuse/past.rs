//! What a [`Store`](crate::Store) holds.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use sm_model::Outcome;

use super::footprint::Footprint;

/// One thing to remember. A store keeps these in order, and need not look inside.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Entry(pub(super) Fact);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Fact {
    /// A name for one state of the source, and the hash of each unit in that state.
    Version(String, Vec<String>),
    Record(Record),
    /// The id of a flaky test, and the hash of the inputs under which it was seen to be so.
    Flaky(String, String),
}

/// The outcome of one mutation, and what that rests on.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub mutant: String,
    /// The hash of all that the outcome depends on, but for the units.
    pub key: String,
    /// The name of the state that the units were in.
    pub version: String,
    pub footprint: Footprint,
    pub outcome: Outcome,
    /// The id of the test that killed it.
    pub killer: Option<String>,
}

/// The entries of earlier commands, with only the last record of each mutation.
#[derive(Clone, Default)]
pub struct Past {
    pub(super) versions: HashMap<String, Vec<String>>,
    /// By the mutation's name, each with its place among the entries.
    pub(super) records: HashMap<String, (usize, Record)>,
    pub(super) flaky: HashMap<String, String>,
}

impl FromIterator<Entry> for Past {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut past = Self::default();
        for (place, Entry(fact)) in entries.into_iter().enumerate() {
            match fact {
                Fact::Version(name, hashes) => drop(past.versions.insert(name, hashes)),
                Fact::Flaky(test, inputs) => drop(past.flaky.insert(test, inputs)),
                Fact::Record(record) => drop(past.records.insert(record.mutant.clone(), (place, record))),
            }
        }
        past
    }
}

impl Past {
    /// The entries that hold the `most` latest records, with the versions that those need.
    pub fn into_entries(self, most: usize) -> impl Iterator<Item = Entry> {
        let mut records: Vec<_> = self.records.into_values().collect();
        records.sort_by_key(|(place, _)| *place);
        records.drain(..records.len().saturating_sub(most));
        let needed: BTreeSet<_> = records.iter().map(|(_, record)| record.version.clone()).collect();
        let versions = self.versions.into_iter().filter(move |(name, _)| needed.contains(name));
        let versions = versions.map(|(name, hashes)| Fact::Version(name, hashes));
        let flaky = self.flaky.into_iter().map(|(test, inputs)| Fact::Flaky(test, inputs));
        versions.chain(flaky).chain(records.into_iter().map(|(_, record)| Fact::Record(record))).map(Entry)
    }
}
