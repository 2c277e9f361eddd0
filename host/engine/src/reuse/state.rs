//! All that results rest on, but for the tests' own code; and what has changed in that since.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sm_model::Module;

use super::hash;
use super::outline::{Outline, Unit, functions};
use crate::Store;

/// One thing about the project's files that a result can depend on. Paths inside the root count from there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Input {
    Content(String),
    /// Whether there is a file or a folder at this path.
    Presence(String),
    /// The names in this folder.
    Listing(String),
    /// The names of all the project's files.
    Names,
    /// The names of those that hold no code.
    DataNames,
    /// The value of a variable that differs from one terminal or CI run to the next.
    Variable(String),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    environment: String,
    /// A change to any of these undoes everything.
    pub inputs: Vec<(Input, String)>,
    /// The mapped modules that the tests load, each with the hash of its file.
    pub modules: BTreeMap<String, (String, Outline)>,
}

impl State {
    /// Whether it knows each file that is read now. A file that is loaded for the first time may change any test.
    pub fn has_all(&self, inputs: &[Input]) -> bool {
        let known = BTreeSet::from_iter(self.inputs.iter().map(|(input, _)| input));
        inputs.iter().all(|input| match input {
            Input::Content(path) => known.contains(input) || self.modules.contains_key(path),
            _ => true,
        })
    }
}

/// How the mapped modules differ from an earlier state.
#[derive(Default)]
pub struct Changes {
    /// The functions that are new or edited, those that name a new one, and the modules of all these.
    pub units: BTreeSet<Unit>,
    pub has_new_functions: bool,
}

/// The mapped modules, as they are now.
pub struct Sources<'a> {
    modules: &'a [Module],
    outlines: BTreeMap<&'a str, Outline>,
    /// The paths of the modules that hold tests too, such as doctests. Any edit to them may be to a test.
    with_tests: BTreeSet<String>,
}

impl<'a> Sources<'a> {
    pub fn new(modules: &'a [Module], files_of_tests: BTreeSet<String>) -> Self {
        let outlines = modules.iter().map(|module| (&*module.path, Outline::of(module))).collect();
        Self { modules, outlines, with_tests: files_of_tests }
    }

    pub fn outline(&self, path: &str) -> Option<&Outline> {
        self.outlines.get(path)
    }

    /// It has the inputs of `store`, and `more`.
    pub fn state(&self, store: &dyn Store, more: impl IntoIterator<Item = Input>) -> State {
        let mut state =
            State { environment: store.environment().unwrap_or_default().into(), ..State::default() };
        for input in BTreeSet::from_iter(store.inputs().into_iter().chain(more)) {
            let hash = store.hash(&input);
            match input {
                Input::Content(path)
                    if self.outlines.contains_key(&*path) && !self.with_tests.contains(&path) =>
                {
                    let outline = self.outlines[&*path].clone();
                    state.modules.insert(path, (hash, outline));
                }
                input => state.inputs.push((input, hash)),
            }
        }
        state
    }

    /// `None` if anything may now go another way.
    pub fn changes_since(&self, old: &State, store: &dyn Store) -> Option<Changes> {
        let is_same = |(input, hash): &(Input, String)| store.hash(input) == *hash;
        if store.environment() != Some(&old.environment) || !old.inputs.iter().all(is_same) {
            return None;
        }
        let (mut changes, mut new) = (Changes::default(), BTreeSet::new());
        for (path, (file, before)) in &old.modules {
            if store.hash(&Input::Content(path.clone())) == *file {
                continue;
            }
            let now = self.outline(path).filter(|now| now.top == before.top)?;
            for (unit, was) in &before.functions {
                let is = now.functions.get(unit).filter(|is| is.visible == was.visible)?;
                changes.units.extend((is.text != was.text).then_some(unit));
            }
            changes.units.insert(hash(path));
            new.extend(now.functions.keys().filter(|unit| !before.functions.contains_key(unit)));
        }
        changes.has_new_functions = !new.is_empty();
        changes.units.extend(self.naming(&new).chain(new.iter().copied()));
        Some(changes)
    }

    /// The functions that hold the name of one of `units`. With a mutant, they may call it in place of another.
    fn naming(&self, units: &BTreeSet<Unit>) -> impl Iterator<Item = Unit> {
        let modules = if units.is_empty() { &[] } else { self.modules };
        let all =
            move || modules.iter().flat_map(|module| functions(module).map(move |found| (module, found)));
        let named = all().filter(|(_, (unit, ..))| units.contains(unit));
        let names: BTreeSet<_> =
            named.filter_map(|(_, (.., node))| node.syntax.qualname.rsplit('.').next()).collect();
        all().filter_map(move |(module, (unit, _, node))| {
            let mut words = module.text[node.syntax.body.range()]
                .split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            words.any(|word| names.contains(word)).then_some(unit)
        })
    }
}
