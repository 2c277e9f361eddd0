//! A statement that only logs becomes an empty one.

use sm_sdk::operators::DROP_EMIT;
use sm_sdk::syntax::{Syntax, descendants, named_children, span};
use sm_sdk::{Edit, Site};

use super::Place;
use crate::syntax::functions::unwrapped;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "expression_statement" || is_emit(place) != Some(true) {
        return Vec::new();
    }
    vec![place.statement_site(DROP_EMIT, "emit", vec![vec![Edit::replace(span(place.syntax), ";")]])]
}

/// `None` if the statement is no call of a method at all.
fn is_emit(&Place { syntax, text, operators, .. }: &Place<'_>) -> Option<bool> {
    let call = named_children(syntax).pop().filter(|call| call.kind() == "call_expression")?;
    let callee = call.child_by_field_name("function")?;
    let receiver = unwrapped(callee.child_by_field_name("object")?);
    let method = callee.child_by_field_name("property")?;
    let last_name = receiver.child_by_field_name("property").unwrap_or(receiver);
    let is_effect = |inner: &Syntax<'_>| {
        matches!(inner.kind(), "call_expression" | "new_expression" | "await_expression")
    };
    let has_effects = descendants(call.child_by_field_name("arguments")?, |_| true).iter().any(is_effect);
    Some(!has_effects && operators.is_emit(&text[last_name.byte_range()], &text[method.byte_range()]))
}
