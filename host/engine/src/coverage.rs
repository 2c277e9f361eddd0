//! What to ask the baseline about a module, and what its answers mean for nodes and sites.

use std::collections::BTreeMap;

use sm_model::{Module, TestName};
use sm_rubric::{Level, Signal};
use sm_sdk::{Baseline, Coverage, Reach, Span, Status};

use crate::Options;

/// The spans to ask about: each node from its header on, then each node's body, then each site.
pub fn probes(module: &Module) -> Vec<Span> {
    let nodes = module.nodes.iter().map(|node| &node.syntax);
    let from_header = nodes.clone().map(|node| Span { start: node.header.start, end: node.span.end });
    from_header.chain(nodes.map(|node| node.body)).chain(module.sites.iter().map(|site| site.probe)).collect()
}

/// The answers to [`probes`]: who ran each node, each node's body, and each site.
#[derive(Clone, Copy)]
pub struct Reaches<'a> {
    nodes: &'a [Reach],
    pub bodies: &'a [Reach],
    pub sites: &'a [Reach],
}

impl<'a> Reaches<'a> {
    pub fn new(module: &Module, coverage: &'a Coverage) -> Self {
        let (nodes, rest) = coverage.reach.split_at(module.nodes.len());
        let (bodies, sites) = rest.split_at(module.nodes.len());
        Self { nodes, bodies, sites }
    }
}

/// Notes in `module` what ran, and which tests ran it.
pub fn apply<'a>(module: &mut Module, baseline: &'a Baseline, options: Options<'_>) -> Reaches<'a> {
    let coverage = &baseline.coverage[module.path_in(options.prefix)];
    let reaches = Reaches::new(module, coverage);
    (module.covered_lines, module.num_statements) = (coverage.covered_lines, coverage.num_statements);
    // A module keeps the names of its own tests alone, so the baseline's indexes become the module's.
    let mut own_indexes = BTreeMap::new();
    let mut tests_of = |reach: &Reach| -> Vec<usize> {
        let users = reach.users.iter().filter(|user| reach.tests.binary_search(user).is_err());
        let own_index = |&test: &usize| {
            *own_indexes.entry(test).or_insert_with(|| {
                module.tests.push(TestName::of(&baseline.tests[test], options.prefix));
                module.tests.len() - 1
            })
        };
        reach.tests.iter().chain(users).map(own_index).collect()
    };
    for (index, node) in module.nodes.iter_mut().enumerate() {
        let met =
            options.rubric.levels.iter().filter(|level| is_met(level, &reaches.bodies[index], baseline));
        node.detected = met.map(|level| level.name.clone()).collect();
        node.executed = reaches.nodes[index].ran;
        node.tests = tests_of(&reaches.bodies[index]);
    }
    for (site, reach) in module.sites.iter_mut().zip(reaches.sites) {
        site.ran = reach.ran;
        site.tests = tests_of(reach);
    }
    reaches
}

/// A level with no mutants is met when a passing test of the kind that it detects has itself run the body.
fn is_met(level: &Level, body: &Reach, baseline: &Baseline) -> bool {
    let passing =
        body.tests.iter().map(|&test| &baseline.tests[test]).filter(|test| test.status == Status::Passed);
    level.signal == Signal::Detection
        && passing.flat_map(|test| &test.detected).any(|kind| level.operators.contains(kind))
}
