//! From the worker's lines to the reach of each probe.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Deserialize;
use sm_sdk::process::real_path;
use sm_sdk::{Baseline, BaselineRequest, Coverage, Error, Lines, Reach, Result, Span, Suite, Test};

#[derive(Deserialize)]
pub struct Measurement {
    tests: Vec<Test>,
    modules: BTreeMap<PathBuf, Measured>,
    python: String,
    pytest: String,
    coverage: Option<String>,
    memory: u64,
    read: Vec<PathBuf>,
    written: Vec<PathBuf>,
    /// Whether merely loading the project takes a file or a port.
    is_shared: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Measured {
    statements: u64,
    covered: u64,
    unreadable: Option<String>,
    ran: BTreeSet<usize>,
    contexts: Vec<Context>,
    other_copy: Option<String>,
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
            coverage.insert(path.clone(), measured.coverage(suite.module(path)?, probes));
        }
        self.tests.iter_mut().for_each(|test| test.exclusive |= self.is_shared);
        let mut tools = vec![format!("cpython@{}", self.python), format!("pytest@{}", self.pytest)];
        tools.extend(self.coverage.map(|version| format!("coverage.py@{version}")));
        Ok(Baseline {
            tests: self.tests,
            coverage,
            tools,
            memory_bytes: self.memory,
            files_read: self.read,
            files_written: self.written,
            ..Default::default()
        })
    }
}

impl Measured {
    fn coverage(&self, text: &str, probes: &[Span]) -> Coverage {
        let lines = Lines::new(text);
        let mut by_line: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, context) in self.contexts.iter().enumerate() {
            context.lines.iter().for_each(|&line| by_line.entry(line).or_default().push(index));
        }
        let reach = |&probe: &Span| {
            let contexts: BTreeSet<_> =
                by_line.range(lines.numbers(probe)).flat_map(|(_, indexes)| indexes).collect();
            let credit = Reach::union(contexts.into_iter().map(|&index| &self.contexts[index].credit));
            Reach { ran: self.ran.range(lines.numbers(probe)).next().is_some(), ..credit }
        };
        Coverage {
            covered_lines: self.covered,
            num_statements: self.statements,
            reach: probes.iter().map(reach).collect(),
            unreadable: self.unreadable.clone(),
            ..Default::default()
        }
    }
}
