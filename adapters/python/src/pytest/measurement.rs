//! From the worker's lines to the reach of each probe.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde::Deserialize;
use sm_sdk::process::real_path;
use sm_sdk::{
    Baseline, BaselineRequest, Coverage, Error, Held, Lines, Node, Reach, Result, Span, Suite, Test,
};

use crate::syntax::{nodes, parse_tree};

#[derive(Deserialize)]
pub struct Measurement {
    tests: Vec<Test>,
    modules: BTreeMap<PathBuf, Measured>,
    tools: Vec<String>,
    memory_bytes: u64,
    files_read: Vec<PathBuf>,
    files_sought: Vec<PathBuf>,
    folders_listed: Vec<PathBuf>,
    test_files: Vec<String>,
    warnings: Vec<String>,
    /// Whether merely loading the project takes a file or a port.
    is_shared: bool,
    offers_leader: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Measured {
    /// The first and the last line of each.
    statements: Vec<(usize, usize)>,
    /// The lines that have run, as far as the project's own coverage report would count them.
    counted: BTreeSet<usize>,
    functions: Vec<Function>,
    unreadable: Option<String>,
    ran: BTreeSet<usize>,
    contexts: Vec<Context>,
    other_copy: Option<String>,
}

/// A function as Python's own parser sees it.
#[derive(Deserialize)]
struct Function {
    qualname: String,
    line: usize,
    last_line: usize,
}

/// The lines that ran in one context, and whom they are credited to.
#[derive(Deserialize)]
struct Context {
    lines: Vec<usize>,
    #[serde(flatten)]
    credit: Reach,
}

impl Measurement {
    pub fn into_baseline(mut self, suite: &Suite, request: &BaselineRequest) -> Result<Baseline> {
        let mut coverage = BTreeMap::new();
        for (path, probes) in &request.probes {
            let nothing = Measured::default();
            let measured = self.modules.get(&real_path(&suite.project.root, path)).unwrap_or(&nothing);
            if let Some(copy) = &measured.other_copy {
                return Err(Error::suite(format!("the tests import another copy of {path}: {copy}")).hint(
                    "install the project in editable mode (`pip install -e .`), or put its folder on PYTHONPATH",
                ));
            }
            let text = suite.module(path)?;
            let misread = measured.misread(path, text)?;
            coverage.insert(path.clone(), Coverage { misread, ..measured.coverage(text, probes) });
        }
        // A leader holds all along what loading has opened.
        for test in self.tests.iter_mut().filter(|_| self.is_shared) {
            (test.exclusive, test.held) = (true, Held::Shared);
        }
        self.warnings.iter().for_each(|warning| suite.warn(warning));
        Ok(Baseline {
            tests: self.tests,
            coverage,
            tools: self.tools,
            memory_bytes: self.memory_bytes,
            files_read: self.files_read,
            files_sought: Some(self.files_sought),
            folders_listed: self.folders_listed,
            test_files: self.test_files,
            offers_leader: self.offers_leader,
            ..Default::default()
        })
    }
}

impl Measured {
    /// The functions that the grammar has not found on the lines where Python finds them.
    fn misread(&self, path: &str, text: &str) -> Result<Vec<Node>> {
        let lines = Lines::new(text);
        let found = nodes::list(parse_tree(path, text)?.root_node(), text);
        // Python normalises names that are not ASCII, so their depth has to do.
        let place = |name: &str, first, last| (name.matches('.').count(), first, last);
        let found: BTreeSet<_> = found
            .iter()
            .map(|node| {
                place(&node.qualname, lines.number(node.header.start), *lines.numbers(node.span).end())
            })
            .collect();
        let as_node = |function: &Function| {
            let start_of = |line| lines.start(line).unwrap_or(text.len());
            let header = (start_of(function.line)..start_of(function.line + 1)).into();
            let span = (start_of(function.line)..start_of(function.last_line + 1)).into();
            Node::unreadable(&function.qualname, span, header)
        };
        let is_missing = |function: &&Function| {
            !found.contains(&place(&function.qualname, function.line, function.last_line))
        };
        Ok(self.functions.iter().filter(is_missing).map(as_node).collect())
    }

    fn coverage(&self, text: &str, probes: &[Span]) -> Coverage {
        let lines = Lines::new(text);
        let mut by_line: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, context) in self.contexts.iter().enumerate() {
            context.lines.iter().for_each(|&line| by_line.entry(line).or_default().push(index));
        }
        let reach = |numbers: RangeInclusive<usize>, ran: &BTreeSet<usize>| {
            let contexts: BTreeSet<_> =
                by_line.range(numbers.clone()).flat_map(|(_, indexes)| indexes).collect();
            let credit = Reach::union(contexts.into_iter().map(|&index| &self.contexts[index].credit));
            Reach { ran: ran.range(numbers).next().is_some(), ..credit }
        };
        let statement = |&(first, last): &(usize, usize)| {
            let start = lines.start(first).unwrap_or(text.len());
            (text.len() - text[start..].trim_start().len(), reach(first..=last, &self.counted))
        };
        let statements: Vec<_> = self.statements.iter().map(statement).collect();
        Coverage {
            covered_lines: statements.iter().filter(|(_, reach)| reach.ran).count() as u64,
            num_statements: statements.len() as u64,
            statements,
            reach: probes.iter().map(|&probe| reach(lines.numbers(probe), &self.ran)).collect(),
            unreadable: self.unreadable.clone(),
            ..Default::default()
        }
    }
}
