//! Narrows a run to some nodes, some cells, or one machine's share.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::survey::Module;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Focus {
    /// Only the nodes that these lines touch, by module. A line counts double, so that an odd number can
    /// stand for lines that were deleted between two others.
    pub changes: Option<BTreeMap<String, Vec<RangeInclusive<usize>>>>,
    /// Only the mutants of these cells, each a node's id and a level.
    pub cells: Option<BTreeSet<(String, String)>>,
    pub shard: Option<Shard>,
    /// Whether only verdicts are wanted, so that a cell with one survivor needs none of its other mutants.
    pub verdicts_only: bool,
}

/// One of several equal shares of the mutants, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("write it as I/N, with I from 1 to N")
    }
}

impl Focus {
    pub fn verdicts() -> Self {
        Self { verdicts_only: true, ..Self::default() }
    }

    pub fn wants_module(&self, path: &str) -> bool {
        self.changes.as_ref().is_none_or(|changes| changes.contains_key(path))
    }

    pub fn select_nodes(&self, module: &mut Module) {
        let Some(changes) = &self.changes else { return };
        let (changes, lines) = (changes.get(&module.path).map_or(&[][..], Vec::as_slice), module.lines());
        for node in &mut module.nodes {
            let own = lines.numbers(node.syntax.span);
            let touches = |change: &RangeInclusive<usize>| {
                *change.start() <= 2 * own.end() && 2 * own.start() <= *change.end()
            };
            node.is_selected = changes.iter().any(touches);
        }
    }

    /// The indexes of the sites to try.
    pub fn sites(&self, module: &Module) -> BTreeSet<usize> {
        let of_node = |node| {
            let id = module.id(node);
            let is_wanted = move |index: &usize| {
                let site = &module.sites[*index];
                site.ignored.is_none()
                    && self
                        .cells
                        .as_ref()
                        .is_none_or(|cells| cells.contains(&(id.clone(), site.level.clone())))
            };
            node.sites.iter().copied().filter(is_wanted)
        };
        module.selected().flat_map(of_node).collect()
    }
}
