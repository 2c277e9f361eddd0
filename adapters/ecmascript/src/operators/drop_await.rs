//! A statement `await x` becomes `void x`.

use sm_sdk::operators::DROP_AWAIT;
use sm_sdk::syntax::{Syntax, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::calls;
use crate::syntax::functions::is_function;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        let statement = place.syntax.parent().filter(|parent| parent.kind() == "expression_statement")?;
        if place.noise().is_idle(statement) || ends_what_nothing_waits_for(place, statement) {
            return None;
        }
        let (keyword, awaited) = (place.syntax.child(0)?, named_children(place.syntax).pop()?);
        let mutant = Mutant::new(vec![Edit::replace(span(keyword), "void")], &[place.source(awaited)]);
        Some(place.site_at(DROP_AWAIT, "await", span(place.syntax), mutant))
    };
    Vec::from_iter((place.syntax.kind() == "await_expression").then(site).flatten())
}

/// Whether `last` is the last thing that a callback does, as in `socket.on("end", async () => { await close(); })`.
fn ends_what_nothing_waits_for(place: &Place<'_>, last: Syntax<'_>) -> bool {
    let Some(outer) = last.parent() else { return false };
    let is_last = match outer.kind() {
        "if_statement" | "else_clause" => true,
        "statement_block" => named_children(outer).pop() == Some(last),
        _ => false,
    };
    if is_last {
        return ends_what_nothing_waits_for(place, outer);
    }
    let call = outer.parent().filter(|all| all.kind() == "arguments").and_then(|all| all.parent());
    call.filter(|_| is_function(outer)).is_some_and(|call| {
        call.parent().is_some_and(|holder| calls::drops_its_value(holder, place.text))
            && place.operators.lists(DROP_AWAIT, "never_wait", &calls::name(call, place.text))
    })
}
