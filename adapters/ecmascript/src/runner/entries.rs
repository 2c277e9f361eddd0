//! Has each function say that it was entered. The cache keeps an outcome while those stay the same.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::Deserialize;
use sm_sdk::process::real_path;
use sm_sdk::syntax::{ancestors, descendants, named_children};
use sm_sdk::{Edit, Lines, Result, Run, RunReport, Suite, Visit};

use super::marks::{is_directive, mark};
use crate::syntax::functions::is_function;
use crate::syntax::{is_test_block, parse_tree};

/// The marks that were heard in one test, or else between two.
#[derive(Deserialize)]
pub struct Stretch<Test> {
    pub test: Option<Test>,
    pub marks: Vec<String>,
}

#[derive(Default)]
pub struct Entries {
    /// The module and a line of each function.
    functions: Vec<(String, usize)>,
    marks: HashMap<String, Vec<Vec<Edit>>>,
}

impl Entries {
    pub fn of(suite: &Suite) -> Result<Self> {
        let mut entries = Self::default();
        for module in &suite.modules {
            let (tree, lines) = (parse_tree(&module.path, &module.text)?, Lines::new(&module.text));
            let all = descendants(tree.root_node(), |inner| !is_test_block(inner, &module.text));
            let all = all.into_iter().filter(|inner| is_function(*inner));
            let marks = entries.marks.entry(module.path.clone()).or_default();
            for function in all.filter(|function| !ancestors(*function).any(|outer| outer.is_error())) {
                let Some(body) = function.child_by_field_name("body") else { continue };
                let mark = mark(&format!("e{}", entries.functions.len()));
                entries.functions.push((module.path.clone(), lines.number(body.start_byte())));
                marks.push(if body.kind() == "statement_block" {
                    let directives =
                        named_children(body).into_iter().take_while(|first| is_directive(*first));
                    let start = directives.last().map_or(body.start_byte() + 1, |last| last.end_byte());
                    vec![Edit::insert(start, format!(";{mark};"))]
                } else {
                    vec![
                        Edit::insert(body.start_byte(), format!("({mark}, ")),
                        Edit::insert(body.end_byte(), ")"),
                    ]
                });
            }
        }
        Ok(entries)
    }

    /// The text of each module with its marks, by its real path.
    pub fn texts(&self, suite: &Suite) -> Result<BTreeMap<PathBuf, String>> {
        let marked = |path: &String| Edit::apply(&self.marks_beside(path, &[]), suite.module(path)?);
        self.marks.keys().map(|path| Ok((real_path(&suite.project.root, path), marked(path)?))).collect()
    }

    /// The marks of a module that `edits` leave room for. The function that they edit needs none.
    pub fn marks_beside(&self, path: &str, edits: &[Edit]) -> Vec<Edit> {
        let is_clear = |mark: &Edit| !edits.iter().any(|edit| edit.span.contains(mark.span));
        self.marks
            .get(path)
            .into_iter()
            .flatten()
            .filter(|marks| marks.iter().all(is_clear))
            .flatten()
            .cloned()
            .collect()
    }

    /// Fills in what `report` says of the functions that `run` entered.
    pub fn account(&self, stretches: &[Stretch<String>], run: &Run, report: &mut RunReport) {
        let places: HashMap<_, _> = run.tests.iter().flatten().zip(0..).collect();
        let (mut by_all, mut by_tests) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        let function = |mark: &String| self.functions.get(mark.strip_prefix('e')?.parse::<usize>().ok()?);
        for Stretch { test, marks } in stretches {
            for (path, line) in marks.iter().filter_map(function) {
                match test.as_ref().and_then(|test| places.get(test)) {
                    Some(&place) => by_tests.entry((path, *line)).or_default().push(place),
                    None => by_all.entry(path.clone()).or_default().push(*line),
                }
            }
        }
        let visit = |((path, line), tests): ((&String, _), _)| Visit {
            path: path.clone(),
            line,
            tests,
            ..Default::default()
        };
        (report.entered, report.visits) = (Some(by_all), by_tests.into_iter().map(visit).collect());
    }
}
