//! A statement that only logs becomes `pass`.

use sm_sdk::operators::DROP_EMIT;
use sm_sdk::syntax::{Syntax, descendants};
use sm_sdk::{Edit, Site};

use super::Place;
use crate::syntax::calls;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = |_| place.site(DROP_EMIT, "emit", vec![vec![Edit::replace(place.statement, "pass")]]);
    Vec::from_iter(emit(place).filter(|&call| can_go_whole(call)).map(site))
}

/// The emit that is all of the statement at `place`.
pub fn emit<'a>(place: &Place<'a>) -> Option<Syntax<'a>> {
    let call = (place.syntax.kind() == "expression_statement").then(|| calls::made_by(place.syntax))??;
    calls::is_emit(call, place.text, place.operators).then_some(call)
}

/// Whether `emit` is not awaited, and its arguments call nothing.
pub fn can_go_whole(emit: Syntax<'_>) -> bool {
    let arguments = emit.child_by_field_name("arguments").map(|all| descendants(all, |_| true));
    !is_awaited(emit) && !arguments.iter().flatten().any(|inner| matches!(inner.kind(), "call" | "await"))
}

pub fn is_awaited(emit: Syntax<'_>) -> bool {
    emit.parent().is_some_and(|parent| parent.kind() == "await")
}
