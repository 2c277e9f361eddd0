//! A statement `await x` becomes `void x`. From rubric 4 on, a variable that is checked at once gets the promise itself.

use sm_sdk::operators::DROP_AWAIT;
use sm_sdk::syntax::{Syntax, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::calls;
use crate::syntax::functions::is_function;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        let holder = place.syntax.parent()?;
        let is_statement = holder.kind() == "expression_statement"
            && !place.noise().is_idle(holder)
            && !ends_what_nothing_waits_for(place, holder);
        let new = if is_statement { "void" } else { is_checked_next(place, holder)?.then_some("")? };
        let (keyword, awaited) = (place.syntax.child(0)?, named_children(place.syntax).pop()?);
        let mutant = Mutant::new(vec![Edit::replace(span(keyword), new)], &[place.source(awaited)]);
        Some(place.site_at(DROP_AWAIT, "await", span(place.syntax), mutant))
    };
    Vec::from_iter((place.syntax.kind() == "await_expression").then(site).flatten())
}

/// Whether the statement after that of `variable` has one of the rubric's guards on it.
fn is_checked_next(place: &Place<'_>, variable: Syntax<'_>) -> Option<bool> {
    let name = variable.child_by_field_name("name").filter(|_| variable.kind() == "variable_declarator")?;
    let next = std::iter::successors(variable.parent(), Syntax::next_named_sibling)
        .skip(1)
        .find(|next| !next.is_extra())?;
    let condition = place.source(next.child_by_field_name("condition")?);
    let mut guards = place.operators.names(DROP_AWAIT, "guards");
    Some(guards.any(|guard| guard.replace("$0", place.source(name)) == condition))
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
