//! What the cache knows tests by. A test that is edited gets another key, and so counts as a new one.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use sm_sdk::Status;

use super::hash;
use crate::Schedule;

pub type Key = u64;

/// The keys of one baseline's tests.
pub struct Keys {
    pub all: Vec<Key>,
    indexes: HashMap<Key, usize>,
}

impl Keys {
    /// A key also changes if its test is no longer skipped, or with any test that prepares the state which it reads.
    /// Of those that change busy state, only the last counts.
    pub fn new(schedule: &Schedule<'_>) -> Self {
        let (mut all, mut histories) = (Vec::new(), HashMap::<usize, u64>::new());
        for test in (0..schedule.test_count()).map(|index| schedule.test(index)) {
            let own = if test.digest.is_empty() { &test.id } else { &test.digest };
            let found =
                BTreeSet::from_iter(test.reads.iter().filter_map(|state| histories.get(state).copied()));
            let key = hash((own, test.status == Status::Passed, found));
            for &state in &test.writes {
                let history = histories.entry(state).or_default();
                *history = if schedule.is_busy(state) { hash(own) } else { hash((*history, key)) };
            }
            all.push(key);
        }
        Self { indexes: all.iter().copied().zip(0..).collect(), all }
    }

    pub fn of(&self, test: usize) -> Key {
        self.all[test]
    }

    pub fn index_of(&self, key: Key) -> Option<usize> {
        self.indexes.get(&key).copied()
    }
}

/// Some indexes of tests, as the first and the last of each unbroken stretch.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Stretches(Vec<(usize, usize)>);

impl Stretches {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn indexes(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }
}

impl FromIterator<usize> for Stretches {
    fn from_iter<I: IntoIterator<Item = usize>>(indexes: I) -> Self {
        let mut stretches: Vec<(usize, usize)> = Vec::new();
        for index in indexes {
            match stretches.last_mut() {
                Some((_, last)) if *last + 1 == index => *last = index,
                _ => stretches.push((index, index)),
            }
        }
        Self(stretches)
    }
}
