//! `f(x)` becomes `x`, and so does `x.m()`, where the result is used.

use sm_sdk::declared::inputs_among;
use sm_sdk::operators::{FORCE_CONDITION, UNWRAP_CALL};
use sm_sdk::syntax::{Syntax, ancestors, descendants, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use super::force_condition::CONDITIONS;
use crate::syntax::calls;
use crate::syntax::functions::{is_function, is_transparent, unwrapped};

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let call = place.syntax;
    if call.kind() != "call_expression" {
        return Vec::new();
    }
    let holder = ancestors(call).find(|outer| !is_transparent(*outer) && outer.kind() != "await_expression");
    let name = calls::name(call, place.text);
    let is_gathered = |holder: Syntax<'_>| {
        holder.kind() == "for_in_statement"
            && call.child_by_field_name("arguments").is_some_and(|all| all.named_child_count() == 1)
            && place.operators.lists(UNWRAP_CALL, "gathers", &name)
    };
    if holder.is_some_and(|holder| calls::drops_its_value(holder, place.text) || is_gathered(holder))
        || place.operators.lists(UNWRAP_CALL, "skip", &name)
        || place.operators.has(FORCE_CONDITION) && CONDITIONS.is_forced(call, place.text)
    {
        return Vec::new();
    }
    let site = |input: Syntax<'_>| {
        let is_tight = matches!(
            input.kind(),
            "identifier" | "member_expression" | "subscript_expression" | "call_expression"
        );
        let (open, close) =
            if is_tight || input.start_byte() == call.start_byte() { ("", "") } else { ("(", ")") };
        let before = Edit::replace(call.start_byte()..input.start_byte(), open);
        let edits = vec![before, Edit::replace(input.end_byte()..call.end_byte(), close)];
        place.site_at(
            UNWRAP_CALL,
            "call",
            span(call),
            Mutant::new(edits, &[place.source(call), place.source(input)]),
        )
    };
    inputs(place, &name).into_iter().map(site).collect()
}

/// What the call may be working on: its receiver, and its first argument that is no literal.
fn inputs<'a>(place: &Place<'a>, name: &str) -> Vec<Syntax<'a>> {
    let listed = place.syntax.child_by_field_name("arguments").filter(|all| all.kind() == "arguments");
    let mut arguments = listed.map(named_children).unwrap_or_default();
    arguments.retain(|argument| !is_literal(*argument) && argument.kind() != "spread_element");
    let arguments = inputs_among(arguments, name, place.text, place.operators);
    let receiver =
        place.syntax.child_by_field_name("function").and_then(|callee| callee.child_by_field_name("object"));
    let is_copy = arguments.is_empty() && place.operators.lists(UNWRAP_CALL, "copies", name);
    let receiver =
        receiver.filter(|receiver| !is_literal(*receiver) && (is_copy || !is_namespace(place, *receiver)));
    receiver.into_iter().chain(arguments).collect()
}

fn is_literal(value: Syntax<'_>) -> bool {
    let value = unwrapped(value);
    match value.kind() {
        "string" | "number" | "regex" | "true" | "false" | "null" | "undefined" | "object" => true,
        "array" => value.named_child_count() == 0,
        _ => is_function(value),
    }
}

/// Whether `receiver` only says where a function is to be found, as `this`, a class or a module does.
fn is_namespace(place: &Place<'_>, receiver: Syntax<'_>) -> bool {
    let name = place.source(receiver);
    let is_imported = || {
        let top_level = ancestors(receiver).last().map(named_children).unwrap_or_default();
        let imports = top_level.into_iter().filter(|statement| statement.kind() == "import_statement");
        imports.flat_map(|import| descendants(import, |_| true)).any(|part| place.source(part) == name)
    };
    matches!(name, "this" | "super")
        || receiver.kind() == "identifier" && (name.starts_with(char::is_uppercase) || is_imported())
}
