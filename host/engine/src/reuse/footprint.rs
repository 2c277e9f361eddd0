//! Which units the runs of one mutant entered, and so which edits leave its outcome standing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sm_sdk::RunReport;

use super::units::Units;

/// A stray is a test that enters a unit with the mutant, and does not on the real code. A unit with more strays
/// than this is taken to matter to every test.
const MAX_STRAYS: usize = 40;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Footprint {
    /// Whether a change to any unit undoes the outcome.
    is_unknown: bool,
    /// The units whose change does.
    units: BTreeSet<usize>,
    /// The strays of each other unit.
    strays: BTreeMap<usize, BTreeSet<usize>>,
    /// The tests that may have entered any unit.
    unseen: BTreeSet<usize>,
}

impl Footprint {
    pub fn rest_on(&mut self, units: impl IntoIterator<Item = usize>) {
        self.units.extend(units);
    }

    /// Adds one run. If `tests` are given, which it passed in that order, an edit to a unit that only some of them
    /// entered will call for only those to be run again.
    pub fn add(&mut self, units: &Units<'_>, report: &RunReport, tests: Option<&[usize]>) {
        self.is_unknown |= report.entered.is_none();
        for (path, lines) in report.entered.iter().flatten() {
            self.rest_on(units.module(path).filter(|_| lines.is_empty()));
            self.rest_on(lines.iter().flat_map(|&line| units.functions_at(path, line)));
        }
        let tests = tests.filter(|tests| tests.len() == report.ran);
        let indexes = |places: &[usize]| -> Option<Vec<usize>> {
            places.iter().map(|&place| tests?.get(place).copied()).collect()
        };
        match indexes(&report.unseen) {
            Some(unseen) => self.unseen.extend(unseen),
            None => self.is_unknown = true,
        }
        for visit in &report.visits {
            for unit in units.functions_at(&visit.path, visit.line) {
                match indexes(&visit.tests) {
                    Some(visitors) => self.add_strays(unit, visitors, units),
                    None => self.rest_on([unit]),
                }
            }
        }
    }

    fn add_strays(&mut self, unit: usize, visitors: Vec<usize>, units: &Units<'_>) {
        let mut strays = self.strays.remove(&unit).unwrap_or_default();
        strays.extend(visitors.into_iter().filter(|&test| !units.is_run_by(unit, test)));
        match strays.len() {
            0 => {}
            1..=MAX_STRAYS => drop(self.strays.insert(unit, strays)),
            _ => self.rest_on([unit]),
        }
    }

    pub fn is_undone_by(&self, changed: &[usize]) -> bool {
        changed.iter().any(|unit| self.is_unknown || self.units.contains(unit))
    }

    /// The tests that, with this mutant, may enter one of the `changed` units.
    pub fn visitors(&self, changed: &[usize], units: &Units<'_>) -> BTreeSet<usize> {
        let strays = changed.iter().filter_map(|unit| self.strays.get(unit));
        let unusual = strays.chain([&self.unseen].into_iter().filter(|_| !changed.is_empty())).flatten();
        unusual.copied().chain(changed.iter().flat_map(|&unit| units.tests(unit))).collect()
    }
}
