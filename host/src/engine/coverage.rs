//! What to ask the baseline about a module, and what its answers mean for nodes and sites.

use std::collections::BTreeMap;

use sm_rubric::{Rubric, Signal};
use sm_sdk::{Baseline, Coverage, Reach, Span, Status};

use crate::scope::tree;
use crate::survey::{Module, TestName};

/// Each node from its header on, then each node's body, then each site.
pub fn probes(module: &Module) -> Vec<Span> {
    let nodes = module.nodes.iter().map(|node| &node.syntax);
    let from_header = nodes.clone().map(|node| Span { start: node.header.start, end: node.span.end });
    from_header.chain(nodes.map(|node| node.body)).chain(module.sites.iter().map(|site| site.probe)).collect()
}

/// The answers to [`probes`].
#[derive(Clone, Copy)]
pub struct Answers<'a> {
    nodes: &'a [Reach],
    pub bodies: &'a [Reach],
    pub sites: &'a [Reach],
}

impl<'a> Answers<'a> {
    pub fn new(module: &Module, coverage: &'a Coverage) -> Self {
        let (nodes, rest) = coverage.reach.split_at(module.nodes.len());
        let (bodies, sites) = rest.split_at(module.nodes.len());
        Self { nodes, bodies, sites }
    }
}

pub fn apply(module: &mut Module, coverage: &Coverage, baseline: &Baseline, rubric: &Rubric, prefix: &str) {
    let answers = Answers::new(module, coverage);
    (module.covered_lines, module.num_statements) = (coverage.covered_lines, coverage.num_statements);
    let mut numbers = BTreeMap::new();
    let mut number = |reach: &Reach| {
        let mut tests: Vec<_> = reach
            .tests
            .iter()
            .chain(reach.users.iter().filter(|user| reach.tests.binary_search(user).is_err()))
            .copied()
            .collect();
        for test in &mut tests {
            *test = *numbers.entry(*test).or_insert_with(|| {
                let test = &baseline.tests[*test];
                module.tests.push(TestName { name: test.name.clone(), file: tree::join(prefix, &test.file) });
                module.tests.len() - 1
            });
        }
        tests
    };
    for (index, node) in module.nodes.iter_mut().enumerate() {
        let passing = || {
            answers.bodies[index]
                .tests
                .iter()
                .map(|&test| &baseline.tests[test])
                .filter(|test| test.status == Status::Passed)
        };
        let is_met = |operators: &[String]| {
            passing().flat_map(|test| &test.detected).any(|found| operators.contains(found))
        };
        let levels = rubric
            .levels
            .iter()
            .filter(|level| level.signal == Signal::Detection && is_met(&level.operators));
        node.detected = levels.map(|level| level.name.clone()).collect();
        node.executed = answers.nodes[index].ran;
        node.tests = number(&answers.bodies[index]);
    }
    for (site, reach) in module.sites.iter_mut().zip(answers.sites) {
        site.ran = reach.ran;
        site.tests = number(reach);
    }
}
