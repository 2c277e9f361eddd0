//! What to ask the baseline about a module, and what its answers mean for nodes and sites.

use std::collections::BTreeMap;

use sm_model::{Module, Outcome, Site, TestName};
use sm_rubric::{Level, Rubric, Signal};
use sm_sdk::{Baseline, Coverage, Reach, Span, Status};

use crate::Options;

/// The spans to ask about: each node from its header on, then each node's body, each site, and each mutant that has a probe.
pub fn probes(module: &Module) -> Vec<Span> {
    let nodes = module.nodes.iter().map(|node| &node.syntax);
    let from_header = nodes.clone().map(|node| Span { start: node.header.start, end: node.span.end });
    let of_mutants = module.sites.iter().flat_map(|site| &site.mutants).filter_map(|mutant| mutant.probe);
    let of_sites = module.sites.iter().map(|site| site.probe);
    from_header.chain(nodes.map(|node| node.body)).chain(of_sites).chain(of_mutants).collect()
}

/// The answers to [`probes`]: who ran each node, each node's body, and each site.
#[derive(Clone, Copy)]
pub struct Reaches<'a> {
    nodes: &'a [Reach],
    pub bodies: &'a [Reach],
    pub sites: &'a [Reach],
    mutants: &'a [Reach],
}

impl<'a> Reaches<'a> {
    pub fn new(module: &Module, coverage: &'a Coverage) -> Self {
        let (nodes, rest) = coverage.reach.split_at(module.nodes.len());
        let (bodies, rest) = rest.split_at(module.nodes.len());
        let (sites, mutants) = rest.split_at(module.sites.len());
        Self { nodes, bodies, sites, mutants }
    }

    /// For each mutant of each site, who could notice it.
    pub fn of_mutants(&self, module: &Module) -> Vec<Vec<&'a Reach>> {
        let mut probed = self.mutants.iter();
        let of_site = |(site, of_site): (&Site, &'a Reach)| {
            site.mutants
                .iter()
                .map(|mutant| mutant.probe.and_then(|_| probed.next()).unwrap_or(of_site))
                .collect()
        };
        module.sites.iter().zip(self.sites).map(of_site).collect()
    }
}

/// Notes in `module` what ran, and which tests ran it.
pub fn note_coverage<'a>(
    module: &mut Module,
    baseline: &'a Baseline,
    rubric: &Rubric,
    prefix: &str,
) -> Reaches<'a> {
    let coverage = &baseline.coverage[module.path_in(prefix)];
    let reaches = Reaches::new(module, coverage);
    (module.covered_lines, module.num_statements) = (coverage.covered_lines, coverage.num_statements);
    // A module keeps the names of its own tests alone, so the baseline's indexes become the module's.
    let mut own_indexes = BTreeMap::new();
    let mut tests_of = |reach: &Reach| -> Vec<usize> {
        let users = reach.users.iter().filter(|user| reach.tests.binary_search(user).is_err());
        let own_index = |&test: &usize| {
            *own_indexes.entry(test).or_insert_with(|| {
                module.tests.push(TestName::of(&baseline.tests[test], prefix));
                module.tests.len() - 1
            })
        };
        reach.tests.iter().chain(users).map(own_index).collect()
    };
    for (index, node) in module.nodes.iter_mut().enumerate() {
        let met = rubric.levels.iter().filter(|level| is_met(level, &reaches.bodies[index], baseline));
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

/// If the tests may run `module` out of sight, nothing shows that they miss a part of it.
pub fn doubt_gaps(module: &mut Module, baseline: &Baseline, options: Options<'_>) {
    let Some(reason) = &baseline.coverage[module.path_in(options.prefix)].unseen else { return };
    for site in module.sites.iter_mut().filter(|site| !site.is_delay) {
        for mutant in &mut site.mutants {
            if !site.ran || mutant.outcome == Some(Outcome::Survived) {
                mutant.outcome = Some(Outcome::Unknown { reason: reason.clone() });
            }
        }
        site.ran = true;
    }
}

/// A level with no mutants is met when a passing test of the kind that it detects has itself run the body.
fn is_met(level: &Level, body: &Reach, baseline: &Baseline) -> bool {
    level.signal == Signal::Detection && !detected_tests(level, body, baseline).is_empty()
}

/// The passing tests of the kind that `level` detects, among those that themselves ran what `reach` describes.
pub fn detected_tests(level: &Level, reach: &Reach, baseline: &Baseline) -> Vec<usize> {
    let is_detected = |&index: &usize| {
        let test = &baseline.tests[index];
        test.status == Status::Passed && test.detected.iter().any(|kind| level.operators.contains(kind))
    };
    reach.tests.iter().copied().filter(is_detected).collect()
}
