//! Makes a plan, with the stubs that the adapters write for its gaps.

use std::collections::BTreeMap;

use sm_model::{Cell, Module, Plan, Remains, Survey, TestName};
use sm_sdk::abi::Request;
use sm_sdk::{Gap, StubRequest};

use crate::error::{Kind, Result};
use crate::project::context::Context;

pub fn plan(context: &Context, survey: &Survey) -> Result<Plan> {
    Plan::of(survey, |module, gaps| stubs(context, module, gaps))
}

/// An adapter that writes no stubs gives none.
pub fn stubs(context: &Context, module: &Module, gaps: &[Cell<'_>]) -> Result<Vec<String>> {
    if gaps.is_empty() {
        return Ok(Vec::new());
    }
    let gap = |cell: &Cell<'_>| Gap {
        node: module.nodes.iter().position(|node| std::ptr::eq(node, cell.node)).unwrap_or(0),
        level: cell.level.name.clone(),
        sites: cell.gaps().map(|site| (site.kind.clone(), site.span)).collect(),
        advice: advice(*cell),
        ..Default::default()
    };
    let nodes = module.nodes.iter().map(|node| node.syntax.clone()).collect();
    let request = StubRequest {
        path: module.path.clone(),
        module: sm_sdk::Module { text: module.text.clone(), nodes, ..Default::default() },
        gaps: gaps.iter().map(gap).collect(),
        ..Default::default()
    };
    let stubs = context.adapters.by_name(&module.language)?.0.ask(&Request::Stubs { request });
    stubs.or_else(|error| if error.kind == Kind::Unsupported { Ok(Vec::new()) } else { Err(error) })
}

/// The advice for the survivors that views show, each sentence once.
fn advice(cell: Cell<'_>) -> Vec<String> {
    let mut sentences = Vec::new();
    for change in Remains::of(cell).survivors {
        if !change.advice.is_empty() && !sentences.contains(&change.advice) {
            sentences.push(change.advice);
        }
    }
    sentences
}

/// The file for a new test of `cell`: the one with most of the `suite`'s tests of its node, of its module, or at all.
pub fn test_file(context: &Context, cell: Cell<'_>, suite: &[TestName]) -> Option<String> {
    let mut weights: BTreeMap<&str, [usize; 3]> = BTreeMap::new();
    let of_node = cell.node.tests.iter().map(|&test| (0, &cell.module.tests[test]));
    let tests = of_node
        .chain(cell.module.tests.iter().map(|test| (1, test)))
        .chain(suite.iter().map(|test| (2, test)));
    // A doctest's file is no place for a test.
    let is_test_file = |file: &str| file != cell.module.path && context.adapters.for_file(file).is_ok();
    tests
        .filter(|(_, test)| is_test_file(&test.file))
        .for_each(|(rank, test)| weights.entry(&test.file).or_default()[rank] += 1);

    weights.into_iter().rev().max_by_key(|(_, weight)| *weight).map(|(file, _)| file.to_owned())
}
