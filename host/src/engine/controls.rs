//! The runs with no mutant that have been made, so that one can serve many kills.

use std::collections::BTreeMap;

use sm_sdk::Start;

use super::schedule::Batch;

/// For each batch that has run, its failure if it had one.
#[derive(Default)]
pub struct Controls(BTreeMap<(Start, Batch), Option<String>>);

impl Controls {
    pub fn note(&mut self, start: Start, batch: Batch, failure: Option<String>) {
        self.0.insert((start, batch), failure);
    }

    /// A batch has passed if a longer one that begins with it has. Those come next in the map's order.
    pub fn known(&self, start: Start, batch: &Batch) -> Option<Option<String>> {
        let begins_so = |other: &Batch| match (other, batch) {
            // A run of no tests stands for loading all of them.
            (Batch::Only(other), Batch::Only(tests)) => !tests.is_empty() && other.starts_with(tests),
            _ => false,
        };
        let key = (start, batch.clone());
        let mut longer = self
            .0
            .range(&key..)
            .take_while(|((other_start, other), _)| *other_start == start && begins_so(other));
        self.0.get(&key).cloned().or_else(|| longer.any(|(_, failure)| failure.is_none()).then_some(None))
    }
}
