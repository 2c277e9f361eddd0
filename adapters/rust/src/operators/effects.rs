//! Statements that are there for what they do, emits, and the delay.

use sm_sdk::operators::{DELAY, DROP_EFFECT, DROP_EMIT, DROP_JUMP};
use sm_sdk::syntax::span;
use sm_sdk::{Edit, Mutant, Site};

use super::{Place, errors, has_word, results};

const EMITS: &str = "trace debug info warn error log event";

pub fn is_emit(place: Place<'_>) -> bool {
    let (Some(path), Some(name)) = (place.path(), place.callee()) else { return false };
    match place.receiver() {
        Some(receiver) => place.operators.is_emit(receiver.field("field").source(), name),
        None if place.kind() == "macro_invocation" => {
            has_word(EMITS, name) && (path == name || path.contains("log::") || path.contains("tracing::"))
        }
        None => false,
    }
}

pub fn at(place: Place<'_>) -> Vec<Site> {
    if place.parent().syntax == place.function {
        return Vec::from_iter(delay(place));
    }
    let statement = Some(place.parent()).filter(|outer| outer.kind() == "expression_statement");
    let is_unit_result =
        place.function.child_by_field_name("return_type").is_none() && results::is_result(place);
    let dropped = match statement {
        Some(statement) => statement.becomes("", &[place.source()]),
        None if place.parent().source().starts_with("let _ =") => place.becomes("()", &[]),
        None if is_unit_result || is_emit(place) || place.kind().contains("assignment") => {
            place.becomes("()", &[])
        }
        None => return Vec::new(),
    };
    let (operator, kind) = match place.kind() {
        _ if is_emit(place) => (DROP_EMIT, "emit"),
        _ if errors::is_raise(place) => return Vec::new(),
        "call_expression"
        | "macro_invocation"
        | "await_expression"
        | "try_expression"
        | "compound_assignment_expr" => (DROP_EFFECT, "effect"),
        "assignment_expression" if place.field("left").kind() != "identifier" => (DROP_EFFECT, "effect"),
        "break_expression" | "continue_expression" if place.guarded_statement().is_some() => {
            (DROP_JUMP, "jump")
        }
        _ => return Vec::new(),
    };
    vec![place.site(operator, kind, dropped)]
}

fn delay(body: Place<'_>) -> Option<Site> {
    let (calls, seconds) = (body.operators.number(DELAY, "calls")?, body.operators.number(DELAY, "seconds")?);
    let text = format!(
        "{{ use std::sync::atomic::*; static CALLS: AtomicUsize = AtomicUsize::new(0); \
        if CALLS.fetch_add(1, Ordering::Relaxed) < {calls} {{ std::thread::sleep(std::time::Duration::from_secs_f64({seconds:?})); }} }}"
    );
    let edit = Edit::insert(span(body.syntax).start + 1, text);
    Some(body.site(DELAY, "delay", Mutant::in_words(vec![edit], "wait")))
}
