//! A Shadow Score report for people. Both forms are made from the report's JSON.

use serde_json::Value;

use super::CATEGORIES;
use crate::output::text::{markdown_code, plain};

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The report's facts, a line each. `quote` keeps users' text as text.
fn facts(document: &Value, quote: fn(&str) -> String) -> Vec<String> {
    let (run, hardening, proof) = (&document["report"], &document["hardening"], &document["proof"]);
    let totals = |title: &str, tests: &Value| {
        tests.is_object().then(|| {
            format!("{title}: {} passed, {} failed, of {}", tests["passed"], tests["failed"], tests["total"])
        })
    };
    let lines = [
        run["advisory_reason"].as_str().map(|reason| format!("ADVISORY: {}", quote(reason))),
        totals("Sealed tests", &document["sealed_tests"]),
        totals("Open tests", &document["open_tests"]),
        run.get("conformance_level").map(|level| format!("Conformance level: {level}")),
        run.get("independence").map(|kind| {
            format!(
                "Independence: {}, with the implementer {}",
                text(kind),
                quote(&text(&run["implementer_model"]))
            )
        }),
        run.get("spec_ambiguity").map(|share| format!("Ambiguity of the specification: {share}")),
        hardening.get("max_cycles").map(|most| {
            format!(
                "Hardening: {} of {most} cycles, from {}, at {} points a cycle",
                hardening["cycles_completed"],
                hardening["initial_shadow_score"],
                hardening["hardening_velocity"]
            )
        }),
        proof.get("applicable").map(|all| {
            format!(
                "Of {all} cells, the sealed tests prove {} and the open tests {}",
                proof["proven_by_sealed"], proof["proven_by_open"]
            )
        }),
    ];
    let only_sealed = list(&proof["only_sealed"])
        .iter()
        .map(|cell| format!("Only the sealed tests prove {} at {}", quote(&text(&cell[0])), text(&cell[1])));
    lines
        .into_iter()
        .flatten()
        .chain(only_sealed)
        .chain(list(&run["notes"]).iter().map(|note| format!("Note: {}", text(note))))
        .collect()
}

fn headline(document: &Value) -> String {
    format!("Shadow Score: {}% ({})", document["report"]["shadow_score"], text(&document["report"]["level"]))
}

pub fn summary(document: &Value) -> String {
    let failure = |test: &Value| {
        format!(
            "  ✗ {}: {}\n",
            plain(&text(&test["test_name"])),
            plain(text(&test["message"]).lines().next().unwrap_or_default())
        )
    };
    format!(
        "{}\n{}\n{}",
        headline(document),
        facts(document, plain).join("\n"),
        list(&document["failures"]).iter().map(failure).collect::<String>()
    )
}

pub fn markdown(document: &Value) -> String {
    let mut page =
        format!("## {}\n\n- {}\n", headline(document), facts(document, markdown_code).join("\n- "));
    if !list(&document["failures"]).is_empty() {
        page += "\n| Failed test | Category | Expected | Actual | Message |\n|---|---|---|---|---|\n";
    }
    for test in list(&document["failures"]) {
        let cells =
            ["test_name", "category", "expected", "actual", "message"].map(|field| text(&test[field]));
        page += &format!(
            "| {} |\n",
            cells.map(|cell| if cell.is_empty() { cell } else { markdown_code(&cell) }).join(" | ")
        );
    }
    if let Some(comparison) = document.get("coverage_comparison") {
        page += "\n| Category | Sealed | Open | Delta |\n|---|---:|---:|---:|\n";
        page.extend(CATEGORIES.map(|name| {
            format!(
                "| {name} | {} | {} | {} |\n",
                comparison[name]["sealed"], comparison[name]["open"], comparison[name]["delta"]
            )
        }));
    }
    page
}
