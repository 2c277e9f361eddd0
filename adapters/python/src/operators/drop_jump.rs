//! A `break` or a `continue` becomes `pass`.

use sm_sdk::operators::DROP_JUMP;
use sm_sdk::syntax::{Syntax, ancestors, named_children};
use sm_sdk::{Edit, Site};

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let is_jump = match place.syntax.kind() {
        "break_statement" => true,
        "continue_statement" => !ends_its_turn(place.syntax),
        _ => false,
    };
    Vec::from_iter(
        is_jump.then(|| place.site(DROP_JUMP, "jump", vec![vec![Edit::replace(place.statement, "pass")]])),
    )
}

/// Whether its loop would go round again after `statement` anyway.
fn ends_its_turn(statement: Syntax<'_>) -> bool {
    let outward = std::iter::once(statement).chain(ancestors(statement));
    let is_loop = |outer: Syntax<'_>| matches!(outer.kind(), "for_statement" | "while_statement");
    outward.take_while(|outer| !is_loop(*outer)).all(|inner| {
        // The `else` of an inner loop is not a part of that loop's turn, and more may follow it.
        if inner.kind() == "else_clause" && inner.parent().is_some_and(is_loop) {
            return false;
        }
        let block = inner.parent().filter(|parent| parent.kind() == "block" && inner.kind() != "case_clause");
        block.is_none_or(|block| named_children(block).last() == Some(&inner))
    })
}
