//! Remembers the runs with no mutant that have been made, so that one can serve many kills.

use std::collections::BTreeMap;

use sm_sdk::Start;

use crate::Batch;

/// How some tests ended with no mutant.
#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    Passed,
    /// With the test that failed, and how.
    Failed(String),
}

#[derive(Default)]
pub struct Controls(BTreeMap<(Start, Batch), Control>);

impl Controls {
    pub fn note(&mut self, start: Start, batch: Batch, control: Control) {
        self.0.insert((start, batch), control);
    }

    /// A batch has also passed if a longer one that begins with it has.
    pub fn known(&self, start: Start, batch: &Batch) -> Option<Control> {
        let begins_with_it = |other: &Batch| match (other, batch) {
            // A run of no tests stands for loading all of them, which a run of some need not do.
            (Batch::Only(other), Batch::Only(tests)) => !tests.is_empty() && other.starts_with(tests),
            _ => false,
        };
        let key = (start, batch.clone());
        // The longer ones come right after it in the map's order.
        let longer = self
            .0
            .range(&key..)
            .take_while(|((other_start, other), _)| *other_start == start && begins_with_it(other));
        let mut passed = longer.map(|(_, control)| control).filter(|control| **control == Control::Passed);
        self.0.get(&key).or_else(|| passed.next()).cloned()
    }
}

#[test]
fn a_control_serves_its_own_beginnings_and_its_own_way_of_starting() {
    let mut controls = Controls::default();
    controls.note(Start::Warm, Batch::Only(vec![1, 2, 3]), Control::Passed);
    controls.note(Start::Warm, Batch::Only(vec![4, 5]), Control::Failed("5".into()));
    let known = |start, tests: &[usize]| controls.known(start, &Batch::Only(tests.into()));
    assert_eq!(known(Start::Warm, &[1, 2]), Some(Control::Passed));
    assert_eq!(known(Start::Warm, &[4, 5]), Some(Control::Failed("5".into())));
    for (start, tests) in
        [(Start::Warm, &[2][..]), (Start::Warm, &[4]), (Start::Warm, &[]), (Start::Fresh, &[1])]
    {
        assert_eq!(known(start, tests), None, "{tests:?}");
    }
}
