//! A refusal, such as `abort(403)` or `res.status(401)`, gets another status.

use super::{Break, Spot};
use crate::operators::CHANGE_STATUS;
use crate::syntax::{ancestors, descendants, named_children};

pub fn breaks(spot: Spot<'_>) -> Vec<Break> {
    // A number in an error branch is nudged already.
    let is_nudged = || {
        let kinds = ["raise_statement", "except_clause", "throw_statement", "catch_clause"];
        spot.source().parse::<u16>().is_ok()
            && ancestors(spot.syntax).any(|outer| kinds.contains(&outer.kind()))
    };
    if !is_status(spot) || is_nudged() {
        return Vec::new();
    }
    let is_bad_request = spot.source().contains("400") || spot.source().contains("BAD_REQUEST");
    vec![spot.replaced(if is_bad_request { "409" } else { "400" }.into())]
}

/// Whether `statement` gives the status of a refusal, and holds no function.
pub fn is_refusal(statement: Spot<'_>) -> bool {
    let parts = descendants(statement.syntax, |inner| inner.child_by_field_name("body").is_none());
    statement.operators.has(CHANGE_STATUS) && parts.into_iter().any(|part| is_status(statement.at(part)))
}

/// Whether this is the status of an error, by number or by name, in a place where a status goes.
pub fn is_status(spot: Spot<'_>) -> bool {
    let lists = |list, name: &str| spot.operators.lists(CHANGE_STATUS, list, name);
    let is_of_an_error = match spot.syntax.kind() {
        "integer" | "number" => spot.source().parse().is_ok_and(|status| (400..600).contains(&status)),
        "attribute" | "member_expression" | "identifier" => lists("statuses", spot.source()),
        _ => false,
    };
    // Flask takes `return body, 403`.
    let is_returned = || {
        spot.syntax.parent().is_some_and(|list| {
            list.kind() == "expression_list" && named_children(list).get(1) == Some(&spot.syntax)
        })
    };
    is_of_an_error
        && (spot.argument_of().is_some_and(|(call, _)| lists("calls", &call))
            || spot.label().is_some_and(|label| lists("keywords", &label))
            || is_returned())
}
