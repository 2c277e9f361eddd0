//! One standalone page. The template escapes all that it is given, and its script reads only the page.

use std::collections::BTreeMap;

use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};
use sm_rubric::Verdict;

use crate::error::{Error, Result};
use crate::output::text::{percent, some_of};
use sm_model::{Cause, Cell, Change, Finding, Flaw, Item, Module, Outcome, Plan, Share, Survey};

/// How many of the plan's gaps the page opens with.
const NEXT_GAPS: usize = 5;
/// Likewise for its findings, under a rubric with a triage.
const FIRST_CAUSES: usize = 10;

pub fn render(survey: &Survey, plan: &Plan) -> Result<String> {
    let mut modules: Vec<_> = survey.modules.iter().collect();
    modules.sort_by_cached_key(|module| Share::of(survey.cells_of(module)).rank());
    let counted = |verdict| {
        json!({
            "verdict": describe(verdict),
            "count": survey.cells().filter(|cell| cell.verdict() == verdict).count(),
        })
    };
    let next = |item: &Item| {
        let number =
            modules.iter().position(|module| item.node_id.starts_with(&format!("{}::", module.path)));
        json!({ "item": item, "verdict": describe(item.verdict), "module": number.map(|index| index + 1) })
    };
    let causes = if survey.rubric.triage.is_some() { survey.causes() } else { Vec::new() };
    let numbers =
        BTreeMap::from_iter(modules.iter().zip(1..).map(|(module, number)| (&*module.path, number)));
    let place =
        |&(path, line): &(&str, usize)| json!({ "path": path, "line": line, "module": numbers[path] });
    let cause = |Cause { cell, finding, elsewhere }: &Cause<'_>| {
        let (edit, why) = match &finding.flaw {
            Flaw::Survivor(_, change) => (Some(change), "no test noticed this edit"),
            Flaw::Shortfall(why) => (None, &**why),
        };
        json!({
            "place": place(&(&cell.module.path, finding.line)),
            "elsewhere": Vec::from_iter(elsewhere.iter().map(place)),
            "node": cell.node.name,
            "level": cell.level.name,
            "verdict": describe(finding.site.verdict()),
            "source": cell.module.excerpt(finding.site.span),
            "edit": edit,
            "why": why,
            "draft": plan.items.iter().find(|item| item.node_id == cell.id() && item.level == cell.level.name).map(|item| &item.draft),
        })
    };
    let page = json!({
        "causes": Vec::from_iter(causes.iter().take(FIRST_CAUSES).map(cause)),
        "findings": causes.len(),
        "rejected": survey.mutants().filter(|mutant| mutant.outcome == Some(Outcome::Rejected)).count(),
        "next": Vec::from_iter(plan.items.iter().take(NEXT_GAPS).map(next)),
        "gaps": plan.items.len(),
        "title": sm_model::Map::of(survey).subject(),
        "rubric": survey.rubric,
        "left_out": crate::output::terminal::table::left_out(survey),
        "unmeasured": survey.unmeasured().map(|unmeasured| unmeasured.to_string()),
        "verdicts": Verdict::ALL.map(counted),
        "modules": Vec::from_iter(modules.iter().map(|one| module(survey, one))),
        "style": include_str!("page.css"),
        "script": include_str!("page.js"),
    });
    let mut templates = Environment::new();
    templates.add_filter("pieces", pieces);
    let rendered = templates.render_named_str("page.html", include_str!("page.html"), Serde(page));
    rendered.map_err(|error| Error::input(format!("the report could not be made: {error}")))
}

/// The pieces of a sentence. Every second one stood between backticks, and is code.
fn pieces(sentence: &str) -> Vec<String> {
    let pieces = Vec::from_iter(sentence.split('`').map(String::from));
    if pieces.len() % 2 == 1 { pieces } else { vec![sentence.to_owned()] }
}

fn describe(verdict: Verdict) -> Value {
    json!({
        "name": verdict,
        "mark": verdict.mark(),
        "class": verdict.name().replace('/', "-"),
        "rank": verdict as u8,
    })
}

/// What to say beside each line of a module, by the number of the line.
fn notes(survey: &Survey, module: &Module) -> BTreeMap<usize, Vec<Value>> {
    let mut notes: BTreeMap<usize, Vec<Value>> = BTreeMap::new();
    for cell in survey.cells_of(module) {
        let mut note = |line, verdict, text: String, edit: Value| {
            let note =
                json!({ "verdict": describe(verdict), "level": cell.level.name, "text": text, "edit": edit });
            let of_line = notes.entry(line).or_default();
            if !of_line.contains(&note) {
                of_line.push(note);
            }
        };
        for Finding { site, line, flaw, .. } in cell.findings(|site| cell.owns(site)) {
            match flaw {
                Flaw::Survivor(_, Change { after, advice, .. }) => {
                    let tests = some_of(&module.test_names(&site.tests), 5);
                    let edit = json!({ "after": after, "advice": advice, "tests": tests });
                    note(line, site.verdict(), "no test noticed this edit".into(), edit);
                }
                Flaw::Shortfall(why) => note(line, site.verdict(), why, Value::Null),
            }
        }
        for site in cell.all_sites().filter(|site| cell.owns(site)) {
            if let Some(reason) = &site.ignored {
                note(
                    module.line(site.span.start),
                    Verdict::NotApplicable,
                    format!("ignored: {reason}"),
                    Value::Null,
                );
            }
        }
    }
    notes
}

fn module(survey: &Survey, module: &Module) -> Value {
    let mut notes = notes(survey, module);
    let node = |node: &sm_model::Node| {
        let cells = survey.rubric.levels.iter().map(|level| {
            let cell = Cell { module, node, level };
            let mut described = describe(cell.verdict());
            described["share"] = json!(cell.share().map(|share| share.to_string()));
            described["is_weak"] = json!(cell.rests_on_crashes());
            described
        });
        json!({
            "name": node.name,
            "line": module.line(node.syntax.header.start),
            "complexity": node.syntax.complexity,
            "cells": Vec::from_iter(cells),
        })
    };
    let share = Share::of(survey.cells_of(module));
    let by_level = survey
        .rubric
        .levels
        .iter()
        .map(|level| Share::of(survey.cells_of(module).filter(|cell| cell.level.name == level.name)));
    let source = module.text.lines().enumerate().map(
        |(index, text)| json!({ "text": text, "notes": notes.remove(&(index + 1)).unwrap_or_default() }),
    );
    json!({
        "path": module.path,
        "lines": percent(module.covered_lines, module.num_statements),
        "proven": percent(share.proven, share.applicable),
        "share": share,
        "levels": Vec::from_iter(by_level),
        "nodes": Vec::from_iter(module.selected().map(node)),
        "source": Vec::from_iter(source),
    })
}
