//! A function waits before it begins, the first few times that each test calls it.

use sm_sdk::operators::DELAY;
use sm_sdk::syntax::span;
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::statements;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let edits = match place.syntax.child_by_field_name("body") {
        Some(body) if place.syntax.kind() == "function_definition" => {
            let Some(first) = statements(body).first().map(|first| first.start_byte()) else {
                return Vec::new();
            };
            let indent = place.text[..first].rsplit('\n').next().unwrap_or_default();
            let separator = if indent.trim().is_empty() { format!("\n{indent}") } else { "; ".to_owned() };
            vec![Edit::insert(first, wait(place) + &separator)]
        }
        Some(body) if place.syntax.kind() == "lambda" && span(body) == place.body => {
            vec![
                Edit::insert(body.start_byte(), format!("({}, ", wait(place))),
                Edit::insert(body.end_byte(), ")[1]"),
            ]
        }
        _ => return Vec::new(),
    };
    vec![Site::of(place.node, DELAY, "delay", place.body, Mutant::in_words(edits, "after a delay"))]
}

/// It keeps the processor busy, so that every clock sees it, and reads one that tests do not replace.
fn wait(place: &Place<'_>) -> String {
    let [seconds, calls] = ["seconds", "calls"].map(|key| place.operators.number(DELAY, key).unwrap_or(1.0));
    let turns = format!(
        r#"b.globals().setdefault("_delays " + os.environ.get("PYTEST_CURRENT_TEST", ""), b.iter(b.range({calls:.0})))"#
    );
    let spin = format!(
        "b.any(os.times()[4] > end for end in [os.times()[4] + {seconds}] for _ in b.iter(b.int, 1))"
    );
    format!(
        r#"(lambda b, os: b.next({turns}, None) is None or {spin})(__import__("builtins"), __import__("os"))"#
    )
}
