//! Remembers the runs with no mutant that have been made, so that one can serve many kills.

use std::collections::BTreeMap;

use crate::Batch;
use crate::runs::Setting;

/// How some tests ended with no mutant.
#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    Passed,
    Failed {
        /// The test that failed, and how.
        how: String,
        is_after_tests: bool,
    },
}

#[derive(Default)]
pub struct Controls(BTreeMap<(Setting, Batch), Control>);

impl Controls {
    pub fn note(&mut self, setting: Setting, batch: Batch, control: Control) {
        self.0.insert((setting, batch), control);
    }

    /// A batch has also passed if a longer one that begins with it has.
    pub fn known(&self, setting: Setting, batch: &Batch) -> Option<Control> {
        let begins_with_it = |other: &Batch| match (other, batch) {
            // A run of no tests stands for loading all of them, which a run of some need not do.
            (Batch::Only(other), Batch::Only(tests)) => !tests.is_empty() && other.starts_with(tests),
            _ => false,
        };
        let key = (setting, batch.clone());
        // The longer ones come right after it in the map's order.
        let longer = self.0.range(&key..).take_while(|((other_setting, other), _)| {
            *other_setting == setting && !setting.checks_ending && begins_with_it(other)
        });
        let mut passed = longer.map(|(_, control)| control).filter(|control| **control == Control::Passed);
        self.0.get(&key).or_else(|| passed.next()).cloned()
    }
}

#[test]
fn a_control_serves_its_own_beginnings_and_its_own_setting() {
    let at = |position| Setting { position, ..Setting::default() };
    let failed = Control::Failed { how: "5".into(), is_after_tests: false };
    let mut controls = Controls::default();
    controls.note(at(0), Batch::Only(vec![1, 2, 3]), Control::Passed);
    controls.note(at(0), Batch::Only(vec![4, 5]), failed.clone());
    let known = |position, tests: &[usize]| controls.known(at(position), &Batch::Only(tests.into()));
    assert_eq!(known(0, &[1, 2]), Some(Control::Passed));
    assert_eq!(known(0, &[4, 5]), Some(failed));
    for (position, tests) in [(0, &[2][..]), (0, &[4]), (0, &[]), (1, &[1])] {
        assert_eq!(known(position, tests), None, "{tests:?}");
    }
}
