//! Narrows a run to some nodes, some cells, or one machine's share.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{CellId, ChangedLines, Module};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Focus {
    /// Only the nodes that these changes touch, by the path of their module.
    pub changes: Option<BTreeMap<String, Vec<ChangedLines>>>,
    /// Only the mutants of these cells.
    pub cells: Option<BTreeSet<CellId>>,
    /// Only these mutants.
    pub mutants: Option<BTreeSet<MutantId>>,
    pub shard: Option<Shard>,
    /// Whether only verdicts are wanted, so that a cell with one survivor needs none of its other mutants.
    pub verdicts_only: bool,
}

/// The path of a module, the index of a site in it, and the index of a mutant in that.
pub type MutantId = (String, usize, usize);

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
            && self.mutants.as_ref().is_none_or(|mutants| mutants.iter().any(|(module, ..)| module == path))
    }

    pub fn wants_mutant(&self, module: &Module, site: usize, mutant: usize) -> bool {
        self.mutants.as_ref().is_none_or(|mutants| mutants.contains(&(module.path.clone(), site, mutant)))
    }

    pub fn select_nodes(&self, module: &mut Module) {
        if self.changes.is_some() {
            let touched = self.touched_nodes(module);
            module.nodes.iter_mut().zip(touched).for_each(|(node, is_touched)| node.is_selected = is_touched);
        }
    }

    /// For each node of `module`, whether one of the changes touches it.
    pub fn touched_nodes(&self, module: &Module) -> Vec<bool> {
        let changes = self.changes.as_ref().and_then(|changes| changes.get(&module.path));
        let lines = module.lines();
        let is_touched =
            |own| changes.is_some_and(|changes| changes.iter().any(|change| change.touches(&own)));
        module.nodes.iter().map(|node| is_touched(lines.numbers(node.syntax.span))).collect()
    }

    /// What a run with this focus would have made of `module`, which was tried whole.
    pub fn narrowed(&self, mut module: Module) -> Module {
        self.select_nodes(&mut module);
        let wanted = self.sites(&module);
        for (_, site) in module.sites.iter_mut().enumerate().filter(|(index, _)| !wanted.contains(index)) {
            site.ran &= !std::mem::take(&mut site.ran_unseen);
            site.mutants.iter_mut().for_each(|mutant| mutant.outcome = None);
        }
        module
    }

    /// The indexes of the sites to try.
    pub fn sites(&self, module: &Module) -> BTreeSet<usize> {
        let mut sites = BTreeSet::new();
        for node in module.selected() {
            let is_wanted = |level: &String| {
                self.cells.as_ref().is_none_or(|cells| cells.contains(&(module.id(node), level.clone())))
            };
            let own = node.sites.iter().map(|&index| (index, &module.sites[index]));
            sites.extend(
                own.filter(|(_, site)| site.ignored.is_none() && is_wanted(&site.level))
                    .map(|(index, _)| index),
            );
        }
        sites
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample;

    const TEXT: &str = "def f\n  return a + b\ndef g\n  a + b\n";

    #[test]
    fn a_change_selects_its_function_and_the_sites_of_that_alone() {
        let changes = Some([("m".to_owned(), vec![ChangedLines::line(4)])].into());
        let (focus, mut module) = (Focus { changes, ..Focus::default() }, sample::module(TEXT));
        focus.select_nodes(&mut module);
        assert_eq!((focus.touched_nodes(&module), focus.sites(&module)), (vec![false, true], [2].into()));
        assert!(focus.wants_module("m") && !focus.wants_module("other"));
    }

    #[test]
    fn a_cell_selects_the_sites_of_its_level() {
        let focus = Focus { cells: Some([("m::f".into(), "behavioral".into())].into()), ..Focus::default() };
        assert_eq!(focus.sites(&sample::module(TEXT)), [1].into());
    }

    #[test]
    fn a_site_that_is_not_tried_has_run_only_if_coverage_has_seen_that() {
        let mut module = sample::module(TEXT);
        (module.sites[0].ran, module.sites[1].ran, module.sites[1].ran_unseen) = (true, true, true);
        let narrowed = Focus { cells: Some([].into()), ..Focus::default() }.narrowed(module);
        assert_eq!(Vec::from_iter(narrowed.sites.iter().map(|site| site.ran)), [true, false, false]);
    }

    #[test]
    fn a_shard_is_counted_from_one() {
        assert_eq!("2/2".parse(), Ok(Shard { index: 2, count: 2 }));
        assert!(["0/2", "3/2", "2"].iter().all(|text| text.parse::<Shard>().is_err()));
    }
}
