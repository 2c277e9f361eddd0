//! A `break` or a `continue` becomes an empty statement.

use sm_sdk::operators::DROP_JUMP;
use sm_sdk::syntax::{Syntax, ancestors, named_children, span};
use sm_sdk::{Edit, Site};

use super::Place;

const LOOPS: [&str; 4] = ["for_statement", "for_in_statement", "while_statement", "do_statement"];

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if !matches!(place.syntax.kind(), "break_statement" | "continue_statement")
        || changes_nothing(place.syntax)
    {
        return Vec::new();
    }
    vec![place.statement_site(DROP_JUMP, "jump", vec![vec![Edit::replace(span(place.syntax), ";")]])]
}

/// Whether `jump` goes where the code would go anyway: a `continue` at a loop's end, or a `break` at that of a `switch`.
fn changes_nothing(jump: Syntax<'_>) -> bool {
    let is_break = jump.kind() == "break_statement";
    let is_target =
        |outer: &Syntax<'_>| LOOPS.contains(&outer.kind()) || is_break && outer.kind() == "switch_statement";
    let is_last = |inner: Syntax<'_>| {
        let is_list =
            |parent: &Syntax<'_>| parent.kind() == "statement_block" || parent.kind().starts_with("switch_");
        inner.parent().filter(is_list).is_none_or(|list| named_children(list).last() == Some(&inner))
    };
    let ends_a_loop =
        is_break && ancestors(jump).find(is_target).is_some_and(|target| target.kind() != "switch_statement");
    !ends_a_loop
        && jump.child_by_field_name("label").is_none()
        && std::iter::once(jump).chain(ancestors(jump)).take_while(|outer| !is_target(outer)).all(is_last)
}
