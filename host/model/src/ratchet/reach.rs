//! The mutants that a change can reach, as far as the ratchet looks.

use std::collections::{BTreeSet, HashSet};

use super::likeness::is_unchanged_in;
use crate::{Module, MutantId, Node, Survey};

/// What has changed, other than functions and tests.
pub struct Elsewhere {
    /// The paths of the modules whose code outside functions has.
    pub modules: BTreeSet<String>,
    /// Whether another file that the tests use has, such as a fixture's.
    pub is_anything_reached: bool,
}

fn nodes(survey: &Survey) -> impl Iterator<Item = (&Module, &Node)> {
    survey.modules.iter().flat_map(|module| module.nodes.iter().map(move |node| (module, node)))
}

fn own_name(node: &Node) -> &str {
    node.syntax.qualname.rsplit('.').next().unwrap_or_default()
}

fn names_in<'a>(module: &'a Module, node: &Node) -> impl Iterator<Item = &'a str> + use<'a> {
    module.text[node.syntax.body.range()].split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

/// The head's mutants in the functions that have changed, in those that call them or are called by them, and in those
/// that a test ran which has changed or gone. Both surveys need only their coverage.
pub fn mutants(base: &Survey, head: &Survey, elsewhere: &Elsewhere) -> BTreeSet<MutantId> {
    let (is_in_base, is_in_head) = (is_unchanged_in(base), is_unchanged_in(head));
    let old = nodes(base).filter(|(module, node)| !is_in_head(module, node));
    let changed = Vec::from_iter(old.chain(nodes(head).filter(|(module, node)| !is_in_base(module, node))));
    let their_tests: HashSet<_> =
        changed.iter().flat_map(|(module, node)| module.test_names(&node.tests)).collect();
    let called: HashSet<_> = changed.iter().flat_map(|(module, node)| names_in(module, node)).collect();
    let their_names: HashSet<_> = changed.iter().map(|(_, node)| own_name(node)).collect();

    let digests: HashSet<_> = head.suites.iter().flat_map(|suite| &suite.digests).collect();
    let tests = base.suites.iter().flat_map(|suite| suite.tests.iter().zip(&suite.digests));
    let gone: HashSet<_> =
        tests.filter(|(_, digest)| !digests.contains(digest)).map(|(test, _)| &*test.name).collect();
    let has_lost_a_test = |(module, node): &(&Module, &Node)| {
        let tests = module.test_names(&node.tests);
        // Code that runs only at load may be checked by any test.
        tests.iter().any(|test| gone.contains(test)) || tests.is_empty() && !gone.is_empty()
    };
    let weakened: HashSet<_> =
        nodes(base).filter(has_lost_a_test).map(|(module, node)| module.id(node)).collect();

    let is_reached = |(module, node): &(&Module, &Node)| {
        let is_neighbour = || {
            called.contains(own_name(node)) || names_in(module, node).any(|name| their_names.contains(name))
        };
        elsewhere.is_anything_reached
            || elsewhere.modules.contains(&module.path)
            || !is_in_base(module, node)
            || weakened.contains(&module.id(node))
            || module.test_names(&node.tests).iter().any(|test| their_tests.contains(test)) && is_neighbour()
    };
    let sites = nodes(head)
        .filter(is_reached)
        .flat_map(|(module, node)| node.sites.iter().map(move |&site| (module, site)));
    let to_try = sites.filter(|&(module, site)| module.sites[site].ran && !module.sites[site].is_delay);
    to_try
        .flat_map(|(module, site)| {
            (0..module.sites[site].mutants.len()).map(move |mutant| (module.path.clone(), site, mutant))
        })
        .collect()
}
