//! The cells that are known to be gaps of the worst kind, which no further mutant can change.

use std::collections::HashSet;
use std::sync::Mutex;

use super::Trial;
use crate::interrupt::lock;
use crate::survey::Module;

/// The indexes of a module and a node, and a level.
type CellKey<'a> = (usize, usize, &'a str);

pub struct Gaps<'a> {
    modules: &'a [Module],
    known: Mutex<HashSet<CellKey<'a>>>,
}

impl<'a> Gaps<'a> {
    pub fn new(modules: &'a [Module]) -> Self {
        Self { modules, known: Mutex::default() }
    }

    pub fn add_survivor(&self, trial: &Trial<'_>) {
        lock(&self.known).extend(self.cells(trial));
    }

    pub fn can_spare(&self, trial: &Trial<'_>) -> bool {
        let known = lock(&self.known);
        self.cells(trial).all(|cell| known.contains(&cell))
    }

    /// A site counts for its own node, and may for those around it.
    fn cells(&self, trial: &Trial<'_>) -> impl Iterator<Item = CellKey<'a>> {
        let module = &self.modules[trial.module];
        trial.mutants.iter().flat_map(move |&(index, _)| {
            let site = &module.sites[index];
            std::iter::successors(Some(site.node), |&node| module.nodes[node].syntax.parent)
                .filter(move |&node| module.nodes[node].sites.contains(&index))
                .map(move |node| (trial.module, node, &*site.level))
        })
    }
}
