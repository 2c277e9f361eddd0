//! Makes a plan, with the stubs that the adapters write for its gaps.

use sm_model::{Cell, Module, Plan, Remains, Survey};
use sm_sdk::abi::Request;
use sm_sdk::{Gap, StubRequest};

use crate::error::{Kind, Result};
use crate::project::context::Context;

pub fn plan(context: &Context, survey: &Survey) -> Result<Plan> {
    Plan::of(survey, |module, gaps| stubs(context, module, gaps))
}

/// An adapter that writes no stubs gives none.
fn stubs(context: &Context, module: &Module, gaps: &[Cell<'_>]) -> Result<Vec<String>> {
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
