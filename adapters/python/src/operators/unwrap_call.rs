//! `f(x)` becomes `x`, and so does `x.m()`, where the result is used.

use sm_sdk::declared::inputs_among;
use sm_sdk::operators::{FORCE_CONDITION, UNWRAP_CALL};
use sm_sdk::syntax::{Syntax, ancestors, descendants, is_field, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use super::force_condition::CONDITIONS;
use crate::syntax::{calls, is_literal};

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "call" {
        return Vec::new();
    }
    let whole = place.syntax.parent().filter(|parent| parent.kind() == "await").unwrap_or(place.syntax);
    let holder = whole.parent().map_or("", |holder| holder.kind());
    let name = calls::name(place.syntax, place.text);
    if matches!(holder, "expression_statement" | "with_item" | "as_pattern")
        || place.operators.lists(UNWRAP_CALL, "skip", &name)
        || holder.starts_with("for_") && place.operators.lists(UNWRAP_CALL, "gathers", &name)
        || place.operators.has(FORCE_CONDITION) && CONDITIONS.is_forced(whole, place.text)
    {
        return Vec::new();
    }
    let site = |input: Syntax<'_>| {
        let is_tight = matches!(input.kind(), "identifier" | "attribute" | "subscript" | "call");
        let (open, close) =
            if is_tight && !place.source(input).contains('\n') { ("", "") } else { ("(", ")") };
        let before = Edit::replace(whole.start_byte()..input.start_byte(), open);
        let edits = vec![before, Edit::replace(input.end_byte()..whole.end_byte(), close)];
        place.site_at(
            UNWRAP_CALL,
            "call",
            span(whole),
            Mutant::new(edits, &[place.source(whole), place.source(input)]),
        )
    };
    inputs(place, &name).into_iter().map(site).collect()
}

/// What the call may be working on: its receiver, and its first argument that is no literal.
fn inputs<'a>(place: &Place<'a>, name: &str) -> Vec<Syntax<'a>> {
    let listed = place.syntax.child_by_field_name("arguments").filter(|all| all.kind() == "argument_list");
    let mut arguments = listed.map(named_children).unwrap_or_default();
    let is_constructor = name
        .rsplit('.')
        .next()
        .is_some_and(|last| last.trim_start_matches('_').starts_with(char::is_uppercase));
    if is_constructor && arguments.len() > 1 {
        return Vec::new();
    }
    let is_input = |argument: &Syntax<'_>| {
        !is_literal(*argument)
            && !matches!(argument.kind(), "keyword_argument" | "list_splat" | "dictionary_splat")
    };
    arguments.retain(is_input);
    let arguments = inputs_among(arguments, name, place.text, place.operators);
    let receiver =
        place.syntax.child_by_field_name("function").and_then(|callee| callee.child_by_field_name("object"));
    let is_copy = arguments.is_empty() && place.operators.lists(UNWRAP_CALL, "copies", name);
    let receiver =
        receiver.filter(|receiver| !is_literal(*receiver) && (is_copy || !is_namespace(place, *receiver)));
    receiver.into_iter().chain(arguments).collect()
}

/// Whether `receiver` only says where a function is to be found, as `self`, a class or a module does.
fn is_namespace(place: &Place<'_>, receiver: Syntax<'_>) -> bool {
    let name = calls::name(receiver, place.text);
    if receiver.kind() == "call" || name.is_empty() {
        return name == "super";
    }
    let first = name.split('.').next().unwrap_or_default();
    let is_imported = || {
        let top_level = ancestors(receiver).last().map(named_children).unwrap_or_default();
        let imports = top_level.into_iter().filter(|statement| statement.kind().starts_with("import_"));
        let imports = imports.flat_map(named_children).filter(|part| !is_field(*part, "module_name"));
        imports.flat_map(|import| descendants(import, |_| true)).any(|part| place.source(part) == first)
    };
    let is_parameter = || {
        let lists = ancestors(receiver).filter_map(|outer| outer.child_by_field_name("parameters"));
        let mut names =
            lists.flat_map(named_children).map(|parameter| parameter.named_child(0).unwrap_or(parameter));
        names.any(|name| place.source(name) == first)
    };
    matches!(&*name, "self" | "cls")
        || first.starts_with(char::is_uppercase)
        || is_imported() && !is_parameter()
}
