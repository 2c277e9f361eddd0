//! The cells that are known to be gaps of the worst kind, which no further mutant can change.

use std::collections::HashSet;
use std::sync::Mutex;

use sm_model::{Module, Outcome};

use crate::mutation::Mutation;
use crate::threads::lock;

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

    pub fn note(&self, mutation: &Mutation<'_>, outcome: &Outcome) {
        if *outcome == Outcome::Survived {
            lock(&self.known).extend(self.cells(mutation));
        }
    }

    /// Whether each cell that `mutation` counts for has a survivor already.
    pub fn can_spare(&self, mutation: &Mutation<'_>) -> bool {
        let known = lock(&self.known);
        self.cells(mutation).all(|cell| known.contains(&cell))
    }

    /// A site counts for its own node, and may for those around it.
    fn cells(&self, mutation: &Mutation<'_>) -> impl Iterator<Item = CellKey<'a>> {
        let module = &self.modules[mutation.module];
        mutation.mutants.iter().flat_map(move |&(index, _)| {
            let site = &module.sites[index];
            module
                .enclosing(site.node)
                .filter(move |&node| module.nodes[node].sites.contains(&index))
                .map(move |node| (mutation.module, node, &*site.level))
        })
    }
}
