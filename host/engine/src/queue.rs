//! Hands out the mutations of one suite to its runners.

use std::collections::{BTreeMap, VecDeque};

use sm_model::Module;

use crate::mutation::Mutation;

/// A runner takes up to this many mutants of one node at a time, since one test tends to kill them all.
const MOST_AT_ONCE: usize = 12;

pub struct Queue {
    /// For each node, the indexes of its mutations that run at load.
    at_load: VecDeque<Vec<usize>>,
    /// The same, for the mutations that do not.
    warm: VecDeque<Vec<usize>>,
    runners: usize,
    left: usize,
}

impl Queue {
    /// Complex functions go first. Their mutants tend to take longest, and one that came last would run alone.
    pub fn new(to_try: &[usize], mutations: &[Mutation<'_>], modules: &[Module], runners: usize) -> Self {
        let mut by_node: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &index in to_try {
            let Mutation { module, node, reach, .. } = mutations[index];
            let syntax = &modules[module].nodes[node].syntax;
            let complexity = std::cmp::Reverse((syntax.loops, syntax.complexity));
            by_node.entry((reach.at_load, complexity, module, node)).or_default().push(index);
        }
        let (at_load, warm) = by_node.into_values().partition(|own| mutations[own[0]].reach.at_load);
        Self { at_load, warm, runners, left: to_try.len() }
    }

    /// A mutation that runs at load needs a further process, so the first runner takes those while there are others.
    pub fn next(&mut self, runner: usize) -> Option<Vec<usize>> {
        let takes_load = self.warm.is_empty() || runner == 0 && !self.at_load.is_empty();
        let nodes = if takes_load { &mut self.at_load } else { &mut self.warm };
        let mut portion = nodes.pop_front()?;
        let size = if takes_load { 2 } else { MOST_AT_ONCE }.min(self.left.div_ceil(4 * self.runners));
        if portion.len() > size {
            nodes.push_front(portion.split_off(size));
        }
        self.left -= portion.len();
        Some(portion)
    }
}
