//! The pieces of source whose changes the cache tells apart: each outermost function, and each module as a whole.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use sm_model::Module;
use sm_sdk::Reach;

use super::short_hash;
use crate::Reaches;

/// Units are known by index, which stays the same while only the bodies of functions change.
#[derive(Default)]
pub struct Units<'a> {
    pub hashes: Vec<String>,
    /// Who ran each function on the real code.
    reaches: Vec<Option<&'a Reach>>,
    /// For each path, the module's own index and the lines of its functions, whose indexes follow it.
    modules: HashMap<&'a str, (usize, Vec<RangeInclusive<usize>>)>,
}

impl<'a> Units<'a> {
    pub fn add(&mut self, path: &'a str, module: &Module, reaches: &Reaches<'a>) {
        let (first, lines, mut functions) = (self.hashes.len(), module.lines(), Vec::new());
        self.hashes.push(short_hash(&module.text));
        self.reaches.push(None);
        for (node, body) in module.nodes.iter().zip(reaches.bodies) {
            if node.syntax.parent.is_none() {
                self.hashes.push(short_hash(&module.text[node.syntax.span.range()]));
                self.reaches.push(Some(body));
                functions.push(lines.numbers(node.syntax.span));
            }
        }
        self.modules.insert(path, (first, functions));
    }

    pub fn module(&self, path: &str) -> Option<usize> {
        Some(self.modules.get(path)?.0)
    }

    /// The functions on `line`. Some languages allow several.
    pub fn functions_at(&self, path: &str, line: usize) -> std::ops::Range<usize> {
        let Some((module, functions)) = self.modules.get(path) else { return 0..0 };
        let before = functions.partition_point(|lines| *lines.end() < line);
        module + 1 + before..module + 1 + functions.partition_point(|lines| *lines.start() <= line)
    }

    /// The tests that ran `unit` on the real code.
    pub fn tests(&self, unit: usize) -> impl Iterator<Item = usize> {
        self.reaches[unit].into_iter().flat_map(|reach| reach.tests.iter().chain(&reach.users)).copied()
    }

    /// The units that `test` ran on the real code, or that ran for it.
    pub fn run_by(&self, test: usize) -> impl Iterator<Item = usize> {
        (0..self.reaches.len()).filter(move |&unit| self.is_run_by(unit, test))
    }

    pub fn is_run_by(&self, unit: usize, test: usize) -> bool {
        let has = |tests: &[usize]| tests.binary_search(&test).is_ok();
        self.reaches[unit].is_some_and(|reach| has(&reach.tests) || has(&reach.users))
    }
}
