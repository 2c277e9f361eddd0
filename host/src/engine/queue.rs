//! Hands out the trials of one job to its workers.

use std::collections::{BTreeMap, VecDeque};

use super::Trial;
use crate::survey::Module;

/// A worker takes up to this many mutants of one node at a time, since one test tends to kill them all.
const HELPING: usize = 12;

pub struct Queue {
    /// The indexes of each node's trials that run at load, and of the others.
    at_load: VecDeque<Vec<usize>>,
    warm: VecDeque<Vec<usize>>,
    workers: usize,
    left: usize,
}

impl Queue {
    /// The mutants of intricate nodes are those that loop or survive, so they go first, and not alone at the end.
    pub fn new(open: &[usize], trials: &[Trial<'_>], modules: &[Module], workers: usize) -> Self {
        let mut by_node: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for &index in open {
            let Trial { module, node, reach, .. } = trials[index];
            let syntax = &modules[module].nodes[node].syntax;
            let intricacy = std::cmp::Reverse((syntax.loops, syntax.complexity));
            by_node.entry((reach.at_load, intricacy, module, node)).or_default().push(index);
        }
        let (at_load, warm) = by_node.into_values().partition(|own| trials[own[0]].reach.at_load);
        Self { at_load, warm, workers, left: open.len() }
    }

    /// Loading anew takes a process of its own, which most workers can be spared.
    pub fn next(&mut self, worker: usize) -> Option<Vec<usize>> {
        let takes_load = self.warm.is_empty() || worker == 0 && !self.at_load.is_empty();
        let nodes = if takes_load { &mut self.at_load } else { &mut self.warm };
        let mut helping = nodes.pop_front()?;
        let size = if takes_load { 2 } else { HELPING }.min(self.left.div_ceil(4 * self.workers));
        if helping.len() > size {
            nodes.push_front(helping.split_off(size));
        }
        self.left -= helping.len();
        Some(helping)
    }
}
