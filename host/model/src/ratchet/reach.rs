//! The mutants that a change can reach, as far as the ratchet looks.

use std::collections::{BTreeSet, HashSet};

use super::likeness::is_unchanged_in;
use crate::{Module, MutantId, Node, Survey};

/// If the functions that share a test with a changed one have more sites than this, only those are tried that name it,
/// or that it names.
const FEW_SITES: usize = 100;

/// What has changed, other than functions and tests.
#[derive(Default)]
pub struct Elsewhere {
    /// The paths of the modules whose code outside functions has.
    pub modules: BTreeSet<String>,
    /// Whether another file that the tests use has, such as a fixture's.
    pub is_anything_reached: bool,
}

fn nodes(survey: &Survey) -> impl Iterator<Item = (&Module, &Node)> {
    survey.modules.iter().flat_map(|module| module.nodes.iter().map(move |node| (module, node)))
}

/// A function is called by its own name, or by that of its class, as a constructor is.
fn own_names(node: &Node) -> impl Iterator<Item = &str> {
    node.syntax.qualname.rsplit('.').take(2)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

fn names_in<'a>(module: &'a Module, node: &Node) -> impl Iterator<Item = &'a str> + use<'a> {
    words(&module.text[node.syntax.body.range()])
}

/// Whether `module` may import the one at `path`: it holds the last word of that file's name, or of its folder's.
fn may_import(module: &Module, path: &str) -> bool {
    let parts = path.rsplit_once('.').map_or(path, |(stem, _)| stem).rsplit('/').take(2);
    let names = Vec::from_iter(parts.filter_map(|part| words(part).last()));
    words(&module.text).any(|word| names.contains(&word))
}

/// The paths of `changed`, and of the modules that may import one of them, through others too.
fn importers<'a>(survey: &'a Survey, changed: &'a BTreeSet<String>) -> HashSet<&'a String> {
    let (mut found, mut waiting) = (HashSet::<_>::from_iter(changed), Vec::from_iter(changed));
    while let Some(path) = waiting.pop() {
        let new = |module: &&'a Module| {
            !found.contains(&module.path) && may_import(module, path) && found.insert(&module.path)
        };
        waiting.extend(survey.modules.iter().filter(new).map(|module| &module.path));
    }
    found
}

/// The head's mutants in the functions that have changed, in those that share a test with them, and in those that a
/// test ran which has changed or gone. Both surveys need only their coverage.
pub fn mutants(base: &Survey, head: &Survey, elsewhere: &Elsewhere) -> BTreeSet<MutantId> {
    let (is_in_base, is_in_head) = (is_unchanged_in(base), is_unchanged_in(head));
    let old = nodes(base).filter(|(module, node)| !is_in_head(module, node));
    let changed = Vec::from_iter(old.chain(nodes(head).filter(|(module, node)| !is_in_base(module, node))));
    let their_tests: HashSet<_> =
        changed.iter().flat_map(|(module, node)| module.test_names(&node.tests)).collect();
    let called: HashSet<_> = changed.iter().flat_map(|(module, node)| names_in(module, node)).collect();
    let their_names: HashSet<_> = changed.iter().flat_map(|(_, node)| own_names(node)).collect();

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

    let shares_a_test = |module: &Module, node: &Node| {
        module.test_names(&node.tests).iter().any(|test| their_tests.contains(test))
    };
    let sharing = nodes(head).filter(|(module, node)| shares_a_test(module, node));
    let are_few = sharing.map(|(_, node)| node.sites.len()).sum::<usize>() <= FEW_SITES;
    let importers = importers(head, &elsewhere.modules);
    let is_reached = |(module, node): &(&Module, &Node)| {
        let is_neighbour = || {
            own_names(node).any(|name| called.contains(name))
                || names_in(module, node).any(|name| their_names.contains(name))
        };
        elsewhere.is_anything_reached
            || importers.contains(&module.path)
            || !is_in_base(module, node)
            || weakened.contains(&module.id(node))
            || shares_a_test(module, node) && (are_few || is_neighbour())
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
