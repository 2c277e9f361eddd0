//! Where the units are in this run's modules, and which tests ran them on the real code.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use sm_model::Module;
use sm_sdk::Reach;

use super::hash;
use super::outline::{Unit, functions};
use crate::Reaches;

#[derive(Default)]
pub struct Units<'a> {
    bodies: HashMap<Unit, &'a Reach>,
    /// For each module, by its path in its project, its own unit and the lines of its functions.
    modules: HashMap<&'a str, (Unit, Vec<Place>)>,
}

type Place = (RangeInclusive<usize>, Unit);

impl<'a> Units<'a> {
    pub fn new(modules: &'a [Module], reaches: &[Reaches<'a>], prefix: &str) -> Self {
        let mut units = Self::default();
        for (module, reaches) in modules.iter().zip(reaches) {
            let (lines, mut places) = (module.lines(), Vec::new());
            for (unit, index, node) in functions(module) {
                units.bodies.insert(unit, &reaches.bodies[index]);
                places.push((lines.numbers(node.syntax.span), unit));
            }
            units.modules.insert(module.path_in(prefix), (hash(&module.path), places));
        }
        units
    }

    pub fn module(&self, path: &str) -> Option<Unit> {
        Some(self.modules.get(path)?.0)
    }

    /// The functions on `line`. Some languages allow several.
    pub fn functions_at(&self, path: &str, line: usize) -> impl Iterator<Item = Unit> {
        let places = self.modules.get(path).map_or(&[][..], |(_, places)| places);
        let from = places.partition_point(|(lines, _)| *lines.end() < line);
        places[from..].iter().take_while(move |(lines, _)| *lines.start() <= line).map(|&(_, unit)| unit)
    }

    /// Who ran any of `units` on the real code.
    pub fn reach<'u>(&self, units: impl IntoIterator<Item = &'u Unit>) -> Reach {
        Reach::union(units.into_iter().filter_map(|unit| self.bodies.get(unit).copied()))
    }

    pub fn is_run_by(&self, unit: Unit, test: usize) -> bool {
        let has = |tests: &[usize]| tests.binary_search(&test).is_ok();
        self.bodies.get(&unit).is_some_and(|reach| has(&reach.tests) || has(&reach.users))
    }
}
