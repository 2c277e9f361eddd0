//! A statement that is there for what it does becomes an empty one.

use sm_sdk::operators::DROP_EFFECT;
use sm_sdk::syntax::{Syntax, ancestors, descendants, named_children, span};
use sm_sdk::{Edit, Site};

use super::Place;
use crate::syntax::calls;
use crate::syntax::functions::{is_function, unwrapped};

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let is_statement = place.syntax.kind() == "expression_statement";
    let value = is_statement.then(|| named_children(place.syntax).pop()).flatten();
    let site =
        |_| place.statement_site(DROP_EFFECT, "effect", vec![vec![Edit::replace(span(place.syntax), ";")]]);
    Vec::from_iter(value.filter(|&value| is_effect(place, unwrapped(value))).map(site))
}

fn is_effect(place: &Place<'_>, value: Syntax<'_>) -> bool {
    if let Some(call) = calls::made_by(value) {
        // No constructor can do without its `super(…)`.
        return !calls::is_emit(call, place.text, place.operators)
            && calls::name(call, place.text) != "super";
    }
    match value.kind() {
        "augmented_assignment_expression"
        | "update_expression"
        | "yield_expression"
        | "await_expression"
        | "new_expression" => true,
        "unary_expression" => place.source(value).starts_with("delete"),
        "sequence_expression" => {
            named_children(value).into_iter().any(|part| is_effect(place, unwrapped(part)))
        }
        "assignment_expression" => {
            value.child_by_field_name("left").map(unwrapped).is_some_and(|target| match target.kind() {
                "identifier" => !is_local(place, target),
                _ => descendants(target, |_| true)
                    .iter()
                    .any(|part| matches!(part.kind(), "member_expression" | "subscript_expression")),
            })
        }
        _ => false,
    }
}

/// Whether the function nearest to `variable` declares it.
fn is_local(place: &Place<'_>, variable: Syntax<'_>) -> bool {
    let Some(function) = ancestors(variable).find(|outer| is_function(*outer)) else { return false };
    let inside = descendants(function, |inner| {
        inner == function || !is_function(inner) && inner.kind() != "expression_statement"
    });
    let patterns = inside.into_iter().filter_map(|inner| match inner.kind() {
        "variable_declarator" => inner.child_by_field_name("name"),
        "for_in_statement" => inner.child_by_field_name("left"),
        "formal_parameters" => Some(inner),
        _ => inner.child_by_field_name("parameter").filter(|_| inner == function || !is_function(inner)),
    });
    patterns
        .flat_map(|pattern| descendants(pattern, |_| true))
        .any(|name| place.source(name) == place.source(variable))
}
