//! One number or boolean outside the error branches is changed.

use sm_sdk::operators::NUDGE_VALUE;
use sm_sdk::syntax::{Syntax, ancestors, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use super::nudge_constant::nudged;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = |changed| {
        let constant = span(place.syntax);
        place.site_at(
            NUDGE_VALUE,
            "constant",
            constant,
            Mutant::new(vec![Edit::replace(constant, changed)], &[]),
        )
    };
    Vec::from_iter(nudged(place.syntax, place.text).filter(|_| !is_left_to_others(place)).map(site))
}

/// Error branches and results have operators of their own. `while (true)` and `void 0` are no values.
fn is_left_to_others(place: &Place<'_>) -> bool {
    let mut outward = ancestors(place.syntax).filter(|outer| outer.kind() != "parenthesized_expression");
    let is_error_branch = |outer: Syntax<'_>| matches!(outer.kind(), "throw_statement" | "catch_clause");
    outward.next().is_some_and(|holder| match holder.kind() {
        "return_statement" | "arrow_function" if !place.is_in_callback => true,
        "while_statement" | "do_statement" => true,
        _ => place.source(holder) == "void 0" || is_error_branch(holder),
    }) || outward.any(is_error_branch)
}
