//! Keeps track of the tests that have changed their result with no change of code. They prove nothing.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use sm_sdk::Test;

use crate::threads::lock;

/// How often a test's kills must have happened again, before later ones are believed at once.
const REPEATS_FOR_TRUST: usize = 1;
/// The same, for a test that draws on chance or on something outside the process.
const REPEATS_FOR_TRUST_IN_CHANCE: usize = 6;
const MOST_REPEATS_OF_ONE_KILL: usize = 2;

#[derive(Default)]
pub struct Flakiness {
    flaky: Mutex<BTreeSet<usize>>,
    /// For each test, how often a kill by it has happened again.
    repeats: Mutex<HashMap<usize, usize>>,
    /// How often in a row a failure at load has happened again.
    loading_repeats: Mutex<usize>,
}

impl Flakiness {
    pub fn note(&self, test: usize) {
        lock(&self.flaky).insert(test);
    }

    pub fn has(&self, test: usize) -> bool {
        lock(&self.flaky).contains(&test)
    }

    pub fn tests(&self) -> BTreeSet<usize> {
        lock(&self.flaky).clone()
    }

    pub fn note_repeat(&self, test: usize) {
        *lock(&self.repeats).entry(test).or_default() += 1;
    }

    /// A kill by `test` has failed to happen again, so it must earn its trust anew.
    pub fn forget_repeats(&self, test: usize) {
        lock(&self.repeats).remove(&test);
    }

    pub fn note_loading(&self, has_failed_again: bool) {
        let mut repeats = lock(&self.loading_repeats);
        *repeats = if has_failed_again { *repeats + 1 } else { 0 };
    }

    /// Whether a failure at load is believed at once. Loading earns that as a test that draws on chance does.
    pub fn trusts_loading(&self) -> bool {
        *lock(&self.loading_repeats) >= REPEATS_FOR_TRUST_IN_CHANCE
    }

    /// How often a kill by `test`, which has this `index`, must be repeated before it counts.
    pub fn repeats_wanted(&self, index: usize, test: &Test) -> usize {
        let needed =
            if test.uses_chance || test.exclusive { REPEATS_FOR_TRUST_IN_CHANCE } else { REPEATS_FOR_TRUST };
        let done = lock(&self.repeats).get(&index).copied().unwrap_or(0);
        needed.saturating_sub(done).min(MOST_REPEATS_OF_ONE_KILL)
    }
}
