//! The mutants that a change can reach, as far as the ratchet looks.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::likeness::is_unchanged_in;
use crate::triage::is_in_word;
use crate::{Module, MutantId, Node, Survey};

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

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_in_word(letter))
}

fn names_in<'a>(module: &'a Module, node: &Node) -> impl Iterator<Item = &'a str> + use<'a> {
    words(&module.text[node.syntax.span.range()])
}

/// Whether `line` is one whole import of some names, as most languages write it.
pub(super) fn is_import(line: &str) -> bool {
    let is_whole = line.matches(['(', '{']).count() == line.matches([')', '}']).count()
        && !line.trim_end_matches(';').contains([';', '*']);
    is_whole && (line.starts_with("import ") || line.starts_with("from ") && line.contains(" import "))
}

/// The words of the imports that `new` has added, if nothing else has changed outside its functions, and nothing there uses them.
fn newly_imported<'a>(old: &Module, new: &'a Module) -> Option<HashSet<&'a str>> {
    fn top(module: &Module) -> Vec<&str> {
        let (mut parts, mut done) = (Vec::new(), 0);
        for span in module
            .nodes
            .iter()
            .map(|node| node.syntax.span)
            .chain([(module.text.len()..module.text.len()).into()])
        {
            parts.extend(module.text.get(done..span.start));
            done = done.max(span.end);
        }
        parts.into_iter().flat_map(str::lines).map(str::trim_end).filter(|line| !line.is_empty()).collect()
    }
    let before = top(old);
    let (added, rest): (Vec<_>, Vec<_>) =
        top(new).into_iter().partition(|line| is_import(line) && !before.contains(line));
    let names = HashSet::from_iter(
        added.into_iter().flat_map(words).filter(|word| !["", "import", "from", "as"].contains(word)),
    );
    let is_used = rest
        .iter()
        .filter(|line| !is_import(line))
        .flat_map(|line| words(line))
        .any(|word| names.contains(word));
    (rest == before && !is_used).then_some(names)
}

/// Whether `module` may import the one at `path`: it holds the last word of that file's name, or of its folder's.
fn may_import(module: &Module, path: &str) -> bool {
    let parts = path.rsplit_once('.').map_or(path, |(stem, _)| stem).rsplit('/').take(2);
    let names = Vec::from_iter(parts.filter_map(|part| words(part).last()));
    words(&module.text).any(|word| names.contains(&word))
}

/// The paths of `changed`, and of the modules that may import one of them, through others too.
fn importers<'a>(survey: &'a Survey, changed: Vec<&'a String>) -> HashSet<&'a String> {
    let (mut found, mut waiting) = (HashSet::<_>::from_iter(changed.clone()), changed);
    while let Some(path) = waiting.pop() {
        let new = |module: &&'a Module| {
            // sm: ignore[force-condition] the first check only saves time
            !found.contains(&module.path) && may_import(module, path) && found.insert(&module.path)
        };
        waiting.extend(survey.modules.iter().filter(new).map(|module| &module.path));
    }
    found
}

/// The tests that run `changed` functions, and that the base had too. A new test has no kills to lose. Before the base's
/// tests are known, those of a new function are taken to be new.
fn old_tests_of<'a>(changed: &[(&'a Module, &'a Node)], base: &Survey) -> HashSet<&'a str> {
    let tests: HashSet<_> =
        base.suites.iter().flat_map(|suite| &suite.tests).map(|test| &*test.name).collect();
    let functions: HashSet<_> = nodes(base).map(|(module, node)| module.id(node)).collect();
    let of_node = |&(module, node): &(&'a Module, &'a Node)| {
        let is_guessed = tests.is_empty() && functions.contains(&module.id(node));
        Vec::from_iter(
            module.test_names(&node.tests).into_iter().filter(|test| is_guessed || tests.contains(test)),
        )
    };
    changed.iter().flat_map(of_node).collect()
}

/// The head's mutants in the functions that have changed, at the sites that share an old test with them, and in the functions
/// that a test ran which has changed or gone. Both surveys need only their coverage.
pub fn mutants(base: &Survey, head: &Survey, elsewhere: &Elsewhere) -> BTreeSet<MutantId> {
    let (is_in_base, is_in_head) = (is_unchanged_in(base), is_unchanged_in(head));
    let old = nodes(base).filter(|(module, node)| !is_in_head(module, node));
    let (mut tops, mut imported) = (Vec::new(), HashMap::new());
    for module in head.modules.iter().filter(|module| elsewhere.modules.contains(&module.path)) {
        match base
            .modules
            .iter()
            .find(|old| old.path == module.path)
            .and_then(|old| newly_imported(old, module))
        {
            Some(names) => drop(imported.insert(&module.path, names)),
            None => tops.push(&module.path),
        }
    }
    let is_changed = |module: &Module, node: &Node| {
        !is_in_base(module, node)
            || imported
                .get(&module.path)
                .is_some_and(|names| names_in(module, node).any(|name| names.contains(name)))
    };
    let changed = Vec::from_iter(old.chain(nodes(head).filter(|(module, node)| is_changed(module, node))));
    let their_tests = old_tests_of(&changed, base);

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

    let shares_a_test = |module: &Module, tests: &[usize]| {
        module.test_names(tests).iter().any(|test| their_tests.contains(test))
    };
    // The change may have led a test away from a site, so the base's coverage counts too.
    let mut shared = HashSet::new();
    for (module, node) in
        nodes(base).chain(nodes(head)).filter(|(module, node)| shares_a_test(module, &node.tests))
    {
        let own = node.sites.iter().map(|&site| &module.sites[site]);
        // What runs only at load has no tests of its own.
        let own = own.filter(|site| shares_a_test(module, &site.tests) || site.ran && site.tests.is_empty());
        shared.extend(own.map(|site| (module.id(node), module.place_of(site))));
    }
    let importers = importers(head, tops);
    let mut sites = Vec::new();
    for (module, node) in nodes(head) {
        let id = module.id(node);
        let is_whole = elsewhere.is_anything_reached
            || importers.contains(&module.path)
            || is_changed(module, node)
            || weakened.contains(&id);
        let is_shared = |site: usize| shared.contains(&(id.clone(), module.place_of(&module.sites[site])));
        sites.extend(
            node.sites.iter().filter(|&&site| is_whole || is_shared(site)).map(|&site| (module, site)),
        );
    }
    let to_try =
        sites.into_iter().filter(|&(module, site)| module.sites[site].ran && !module.sites[site].is_delay);
    to_try
        .flat_map(|(module, site)| {
            (0..module.sites[site].mutants.len()).map(move |mutant| (module.path.clone(), site, mutant))
        })
        .collect()
}
