//! From a source file to its nodes, sites and mutants, sorted into the rubric's levels.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;
use sm_rubric::{Rubric, Signal};
use sm_sdk::abi::Request;
use sm_sdk::{Edit, Operators, ParseRequest};

use super::ignoring;
use crate::adapters::Adapter;
use crate::context::Context;
use crate::error::{Error, Kind, Result};
use crate::scope::{Job, Target, tree};
use crate::survey::{Module, Mutant, Node, Site};

/// The rubric's operators with their tables, provided that the adapter knows them all.
pub fn operators(rubric: &Rubric, adapter: &Adapter) -> Result<Operators> {
    let known = &adapter.description.operators;
    let with_table = |operator: &str| {
        if !known.iter().any(|name| name == operator) {
            return Err(Error::input(format!(
                "the rubric asks for the operator `{operator}`, which the {} adapter lacks",
                adapter.name()
            ))
            .hint(format!("it knows {}; choose another rubric, or a newer adapter", known.join(", "))));
        }
        Ok((operator.to_owned(), json!(rubric.table(operator, adapter.name()))))
    };
    rubric.operators().into_iter().map(with_table).collect()
}

/// Parses one module. Nothing has run yet.
pub fn read(context: &Context, job: &Job, target: &Target, operators: &Operators) -> Result<Module> {
    let path = tree::join(&job.prefix, &target.path);
    let request = ParseRequest {
        file: job.project.root.join(&target.path),
        path: path.clone(),
        language: target.language.clone(),
        operators: operators.clone(),
        ..Default::default()
    };
    let parsed: sm_sdk::Module =
        job.adapter.ask(&Request::Parse { request }).map_err(|error| match error.kind {
            Kind::Input => Error { kind: Kind::Unreadable, ..error },
            _ => error,
        })?;
    if !is_consistent(&parsed) {
        return Err(Error::input(format!(
            "the {} adapter failed: its spans do not fit {path}",
            job.adapter.name()
        )));
    }
    let mut module = Module {
        path,
        language: target.language.clone(),
        text: parsed.text,
        comments: parsed.comments,
        covered_lines: 0,
        num_statements: 0,
        nodes: named(parsed.nodes),
        sites: Vec::new(),
        tests: Vec::new(),
    };
    add_sites(&mut module, &parsed.sites, &context.rubric);
    ignoring::mark(context, &mut module)?;
    if let Some(error) = parsed.syntax_error {
        let place = format!("{}:{}", module.path, module.line(error.start));
        let effect = if module.nodes.iter().any(|node| node.syntax.unreadable) {
            "; the function there is no-signal"
        } else {
            ""
        };
        context
            .console
            .warn(&format!("{place}: this is a syntax error, or syntax that is new to sm{effect}"));
    }
    Ok(module)
}

pub fn fits(node: &sm_sdk::Node, text: &str) -> bool {
    [node.span, node.header, node.body].into_iter().all(|span| text.get(span.range()).is_some())
}

/// Whether the rest of the host can index and slice by what the adapter said.
fn is_consistent(module: &sm_sdk::Module) -> bool {
    let fits = |span: sm_sdk::Span| module.text.get(span.range()).is_some();
    let node_fits = |(index, node): (usize, &sm_sdk::Node)| {
        self::fits(node, &module.text) && node.parent.is_none_or(|parent| parent < index)
    };
    let site_fits = |site: &sm_sdk::Site| {
        let mut edits = site.mutants.iter().flat_map(|mutant| &mutant.edits);
        site.node < module.nodes.len()
            && fits(site.span)
            && fits(site.probe)
            && edits.all(|edit: &Edit| fits(edit.span))
    };
    module.nodes.iter().enumerate().all(node_fits)
        && module.sites.iter().all(site_fits)
        && module.comments.iter().chain(&module.syntax_error).copied().all(fits)
}

fn named(nodes: Vec<sm_sdk::Node>) -> Vec<Node> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let name = |syntax: sm_sdk::Node| {
        let earlier = *seen.entry(syntax.qualname.clone()).and_modify(|count| *count += 1).or_insert(0);
        Node::new(syntax, earlier)
    };
    nodes.into_iter().map(name).collect()
}

fn add_sites(module: &mut Module, sites: &[sm_sdk::Site], rubric: &Rubric) {
    let mut merged: BTreeMap<_, (Site, bool)> = BTreeMap::new();
    for (order, level) in
        rubric.levels.iter().enumerate().filter(|(_, level)| level.signal == Signal::Mutation)
    {
        let is_readable = |site: &&sm_sdk::Site| !module.nodes[site.node].syntax.unreadable;
        for site in sites.iter().filter(|site| level.operators.contains(&site.operator)).filter(is_readable) {
            let (into, _) = merged.entry((site.span, order, &site.kind, site.node)).or_insert_with(|| {
                let (level, kind, mutants, tests) =
                    (level.name.clone(), site.kind.clone(), Vec::new(), Vec::new());
                let sm_sdk::Site { node, span, probe, counts_outward, .. } = *site;
                (
                    Site {
                        node,
                        level,
                        kind,
                        span,
                        probe,
                        ran: false,
                        vacuous: false,
                        ignored: None,
                        mutants,
                        tests,
                    },
                    counts_outward,
                )
            });
            into.vacuous |= site.vacuous;
            let mutant = |mutant: &sm_sdk::Mutant| Mutant {
                operator: site.operator.clone(),
                edits: mutant.edits.clone(),
                outcome: None,
            };
            into.mutants.extend(site.mutants.iter().map(mutant));
        }
    }
    for (site, counts_outward) in merged.into_values() {
        let mut next = Some(site.node);
        while let Some(node) = next.map(|index| &mut module.nodes[index]) {
            node.sites.push(module.sites.len());
            next = node.syntax.parent.filter(|_| counts_outward);
        }
        module.sites.push(site);
    }
}
