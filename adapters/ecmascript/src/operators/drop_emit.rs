//! A statement that only logs becomes an empty one.

use sm_sdk::operators::DROP_EMIT;
use sm_sdk::syntax::{Syntax, descendants, span};
use sm_sdk::{Edit, Site};

use super::Place;
use crate::syntax::calls;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site =
        |_| place.statement_site(DROP_EMIT, "emit", vec![vec![Edit::replace(span(place.syntax), ";")]]);
    Vec::from_iter(emit(place).filter(|&call| can_go_whole(place, call)).map(site))
}

/// The emit that is all of the statement at `place`.
pub fn emit<'a>(place: &Place<'a>) -> Option<Syntax<'a>> {
    let call = (place.syntax.kind() == "expression_statement").then(|| calls::made_by(place.syntax))??;
    calls::is_emit(call, place.text, place.operators).then_some(call)
}

/// Whether `emit` stands alone in its statement, and its arguments call nothing.
pub fn can_go_whole(place: &Place<'_>, emit: Syntax<'_>) -> bool {
    let is_effect = |inner: &Syntax<'_>| {
        matches!(inner.kind(), "call_expression" | "new_expression" | "await_expression")
    };
    let arguments = emit.child_by_field_name("arguments").map(|all| descendants(all, |_| true));
    let is_plain =
        emit.child_by_field_name("function").is_some_and(|callee| callee.kind() == "member_expression");
    is_plain && emit.parent() == Some(place.syntax) && !arguments.iter().flatten().any(is_effect)
}
