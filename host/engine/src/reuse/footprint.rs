//! Which units the runs of one mutant entered, and so which edits leave its outcome standing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sm_sdk::RunReport;

use super::keys::{Key, Keys};
use super::outline::Unit;
use super::units::Units;

/// A stray is a test that enters a unit with the mutant, and does not on the real code. A unit with more strays
/// than this is taken to matter to every test.
const MAX_STRAYS: usize = 40;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Footprint {
    /// Whether a change to any unit undoes the outcome.
    is_unknown: bool,
    /// The units whose change does.
    units: BTreeSet<Unit>,
    /// The strays of each other unit.
    strays: BTreeMap<Unit, BTreeSet<Key>>,
    /// The tests that may have entered any unit.
    unseen: BTreeSet<Key>,
}

/// The tests at some places of a run, if the run's order is known.
fn tests_at(order: Option<&[usize]>, places: &[usize]) -> Option<Vec<usize>> {
    places.iter().map(|&place| order?.get(place).copied()).collect()
}

impl Footprint {
    /// Adds what a run entered outside its tests.
    fn add_common(&mut self, units: &Units<'_>, report: &RunReport) {
        self.is_unknown |= report.entered.is_none();
        for (path, lines) in report.entered.iter().flatten() {
            self.units.extend(units.module(path).filter(|_| lines.is_empty()));
            self.units.extend(lines.iter().flat_map(|&line| units.functions_at(path, line)));
        }
    }

    /// Adds a run of the tests in `order`, whose outcome rests on all that those which `matter` have entered.
    pub fn add_whole(
        &mut self,
        units: &Units<'_>,
        report: &RunReport,
        order: Option<&[usize]>,
        matters: impl Fn(usize) -> bool,
    ) {
        self.add_common(units, report);
        let any_matters =
            |places| tests_at(order, places).is_none_or(|tests| tests.into_iter().any(&matters));
        self.is_unknown |= any_matters(&report.unseen);
        let visits = report.visits.iter().filter(|visit| any_matters(&visit.tests));
        self.units.extend(visits.flat_map(|visit| units.functions_at(&visit.path, visit.line)));
    }

    /// Adds a run that passed the tests in `order`. An edit to a unit that only some of them entered will call for
    /// only those to be run again.
    pub fn add_by_test(
        &mut self,
        units: &Units<'_>,
        keys: &Keys,
        report: &RunReport,
        order: Option<&[usize]>,
    ) {
        self.add_common(units, report);
        match tests_at(order, &report.unseen) {
            Some(unseen) => self.unseen.extend(unseen.into_iter().map(|test| keys.of(test))),
            None => self.is_unknown = true,
        }
        for visit in &report.visits {
            for unit in units.functions_at(&visit.path, visit.line) {
                let mut strays = self.strays.remove(&unit).unwrap_or_default();
                let visitors = tests_at(order, &visit.tests);
                let unusual = visitors.iter().flatten().filter(|&&test| !units.is_run_by(unit, test));
                strays.extend(unusual.map(|&test| keys.of(test)));
                if visitors.is_none() || strays.len() > MAX_STRAYS {
                    self.units.insert(unit);
                } else if !strays.is_empty() {
                    self.strays.insert(unit, strays);
                }
            }
        }
    }

    pub fn is_undone_by(&self, changed: &BTreeSet<Unit>) -> bool {
        changed.iter().any(|unit| self.is_unknown || self.units.contains(unit))
    }

    /// The tests that may enter one of the `changed` units with this mutant, though they do not without it.
    pub fn strays_into(&self, changed: &BTreeSet<Unit>) -> impl Iterator<Item = Key> {
        let strays = changed.iter().filter_map(|unit| self.strays.get(unit));
        strays.chain([&self.unseen].into_iter().filter(|_| !changed.is_empty())).flatten().copied()
    }
}
