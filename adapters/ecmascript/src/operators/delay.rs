//! A function waits before it begins, the first few times that each test calls it.

use sm_sdk::operators::DELAY;
use sm_sdk::syntax::span;
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::functions::is_function;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let is_node = is_function(place.syntax) && !place.is_in_callback;
    let Some(body) = is_node.then(|| place.syntax.child_by_field_name("body")).flatten() else {
        return Vec::new();
    };
    let edits = match body.kind() {
        "statement_block" => vec![Edit::insert(body.start_byte() + 1, format!("{};", wait(place)))],
        _ => vec![
            Edit::insert(body.start_byte(), format!("({}, ", wait(place))),
            Edit::insert(body.end_byte(), ")"),
        ],
    };
    vec![Site::of(place.node, DELAY, "delay", span(body), Mutant::in_words(edits, "after a delay"))]
}

/// It blocks the thread, which no fake timer can cut short.
fn wait(place: &Place<'_>) -> String {
    let [seconds, calls] = ["seconds", "calls"].map(|key| place.operators.number(DELAY, key).unwrap_or(1.0));
    let block = format!("Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, {})", seconds * 1000.0);
    let test = "globalThis.__vitest_worker__?.current ?? Atomics";
    format!("((test) => (test.delays = (test.delays ?? 0) + 1) > {calls} || {block})({test})")
}
