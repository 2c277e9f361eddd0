//! A statement that only logs becomes `pass`.

use sm_sdk::operators::DROP_EMIT;
use sm_sdk::syntax::{descendants, named_children};
use sm_sdk::{Edit, Site};

use super::Place;
use crate::syntax::unbracketed;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "expression_statement" || is_emit(place) != Some(true) {
        return Vec::new();
    }
    vec![place.site(DROP_EMIT, "emit", vec![vec![Edit::replace(place.statement, "pass")]])]
}

/// `None` if the statement is no call of a method at all.
fn is_emit(&Place { syntax, text, operators, .. }: &Place<'_>) -> Option<bool> {
    let [call] = named_children(syntax)[..] else { return None };
    let call = Some(unbracketed(call)).filter(|call| call.kind() == "call")?;
    let callee = call.child_by_field_name("function")?;
    let (receiver, method) =
        (callee.child_by_field_name("object")?, callee.child_by_field_name("attribute")?);
    let last_name = receiver.child_by_field_name("attribute").unwrap_or(receiver);
    let arguments = descendants(call.child_by_field_name("arguments")?, |_| true);
    let has_effects = arguments.iter().any(|inner| matches!(inner.kind(), "call" | "await"));
    Some(!has_effects && operators.is_emit(&text[last_name.byte_range()], &text[method.byte_range()]))
}
