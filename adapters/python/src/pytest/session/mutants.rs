//! Prepares mutants for the worker: the definition to swap in, and the whole text for a process that imports it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use sm_sdk::process::{real_path, stash};
use sm_sdk::syntax::Tree;
use sm_sdk::{Edit, Overlay, Result, Suite};

use super::super::definition::{self, Definition};
use super::super::protocol::{Carried, Mutant};
use crate::syntax::parse_tree;

#[derive(Default)]
pub struct Mutants {
    trees: HashMap<String, Tree>,
    /// A leader is told all that it carries at each stop, and most of that is as it was.
    definitions: HashMap<(String, Vec<Edit>), Option<Definition>>,
    /// For each module that a leader has carried mutants of, their last edits and the file that holds the result.
    texts: HashMap<String, (Vec<Edit>, PathBuf)>,
}

impl Mutants {
    pub fn one(&mut self, suite: &Suite, Overlay { path, edits, .. }: &Overlay) -> Result<Mutant> {
        let text = stash(&suite.scratch, "mutant", &Edit::apply(edits, suite.module(path)?)?)?;
        Ok(Mutant {
            file: real_path(&suite.project.root, path),
            definition: self.definition(suite, path, edits)?,
            text,
        })
    }

    /// Each definition that `overlays` change, with all its mutants in it.
    pub fn by_definition(&mut self, suite: &Suite, overlays: &[Overlay]) -> Result<Vec<Carried>> {
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for (index, Overlay { path, edits, .. }) in overlays.iter().enumerate() {
            let place = self.definition(suite, path, edits)?.as_ref().map(Definition::place);
            groups.entry((path, place)).or_default().push(index);
        }
        let mut carried = Vec::new();
        for ((path, place), members) in groups {
            let edits = edits_of(members.iter().map(|&index| &overlays[index]));
            let definition = self.definition(suite, path, &edits)?.filter(|all| Some(all.place()) == place);
            carried.push(Carried { file: real_path(&suite.project.root, path), definition, members });
        }
        Ok(carried)
    }

    /// For each module that `overlays` change, the scratch file that holds it with all its mutants.
    pub fn by_module(&mut self, suite: &Suite, overlays: &[Overlay]) -> Result<BTreeMap<PathBuf, PathBuf>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        overlays.iter().for_each(|overlay| groups.entry(&overlay.path).or_default().push(overlay));
        let mut files = BTreeMap::new();
        for (path, group) in groups {
            let edits = edits_of(group);
            if self.texts.get(path).is_none_or(|(last, _)| *last != edits) {
                let number = suite.modules.iter().position(|module| module.path == *path).unwrap_or(0);
                let file = stash(
                    &suite.scratch,
                    &format!("carried{number}"),
                    &Edit::apply(&edits, suite.module(path)?)?,
                )?;
                self.texts.insert(path.clone(), (edits, file));
            }
            files.insert(real_path(&suite.project.root, path), self.texts[path].1.clone());
        }
        Ok(files)
    }

    fn definition(&mut self, suite: &Suite, path: &str, edits: &[Edit]) -> Result<Option<Definition>> {
        let (key, text) = ((path.to_owned(), edits.to_vec()), suite.module(path)?);
        if !self.trees.contains_key(path) {
            self.trees.insert(path.to_owned(), parse_tree(path, text)?);
        }
        Ok(self
            .definitions
            .entry(key)
            .or_insert_with(|| definition::around(&self.trees[path], text, edits))
            .clone())
    }
}

fn edits_of<'a>(overlays: impl IntoIterator<Item = &'a Overlay>) -> Vec<Edit> {
    overlays.into_iter().flat_map(|overlay| overlay.edits.iter().cloned()).collect()
}
