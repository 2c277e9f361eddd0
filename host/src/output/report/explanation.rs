//! The detail about one node's mutants, which the map leaves out.

use serde_json::{Value, json};

use sm_model::{Cell, Mutant, Outcome, Site, Survey};

/// `survey` has one node selected.
pub fn render(survey: &Survey) -> Value {
    let level = |cell: Cell<'_>| {
        let mutant = |mutant: &Mutant| {
            let change = cell.module.change(mutant);
            let killer = match &mutant.outcome {
                Some(Outcome::Killed { test, .. }) => test.as_ref(),
                _ => None,
            };
            let outcome = json!(mutant.outcome)["outcome"].as_str().unwrap_or("not-tried").to_owned();
            let mut described = json!({
                "operator": mutant.operator,
                "line": change.line,
                "before": change.before,
                "after": change.after,
                "outcome": outcome,
                "killed_by": killer,
            });
            if mutant.outcome == Some(Outcome::Survived) && !change.advice.is_empty() {
                described["advice"] = json!(change.advice);
            }
            described
        };
        let site = |site: &Site| {
            json!({
                "id": cell.module.site_id(cell.node, site),
                "line": cell.module.line(site.span.start),
                "verdict": site.ignored.is_none().then(|| site.verdict()),
                "reason": site.ignored.clone().or_else(|| site.shortfall()),
                "tests": cell.module.test_names(&site.tests),
                "mutants": Vec::from_iter(site.mutants.iter().map(mutant)),
            })
        };
        json!({
            "level": cell.level.name,
            "verdict": cell.verdict(),
            "sites": Vec::from_iter(cell.all_sites().map(site)),
        })
    };
    let node = survey.cells().next();
    json!({
        "node_id": node.map(|cell| cell.id()),
        "shape_hash": node.map(|cell| &cell.node.syntax.shape_hash),
        "levels": Vec::from_iter(survey.cells().map(level)),
    })
}
