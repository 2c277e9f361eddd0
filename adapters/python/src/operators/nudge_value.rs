//! One number or boolean outside the error branches is changed.

use sm_sdk::operators::NUDGE_VALUE;
use sm_sdk::syntax::{Syntax, ancestors, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use super::drop_decorator::only_declares;
use super::nudge_constant::nudged;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let Some(changed) = nudged(place.syntax, place.text).filter(|_| !is_left_to_others(place.syntax)) else {
        return Vec::new();
    };
    let (constant, mutant) =
        (span(place.syntax), Mutant::new(vec![Edit::replace(span(place.syntax), changed)], &[]));
    if place.body.contains(constant) {
        return vec![place.site_at(NUDGE_VALUE, "constant", constant, mutant)];
    }
    let mut site = place.header_site(NUDGE_VALUE, "constant", constant, mutant);
    if is_seen_only_by_callers(place) {
        site.mutants[0].probe = None;
    }
    vec![site]
}

/// Error branches and results have operators of their own, and `while True` is no value.
fn is_left_to_others(constant: Syntax<'_>) -> bool {
    let mut outward =
        ancestors(constant).map(|outer| outer.kind()).take_while(|&kind| kind != "function_definition");
    matches!(constant.parent().map(|parent| parent.kind()), Some("return_statement" | "while_statement"))
        || outward.any(|kind| matches!(kind, "raise_statement" | "except_clause" | "except_group_clause"))
}

/// Whether the constant is all of a default, in a function that is made once and that no decorator looks into.
fn is_seen_only_by_callers(place: &Place<'_>) -> bool {
    let functions: Vec<_> =
        ancestors(place.syntax).filter(|outer| outer.kind() == "function_definition").collect();
    let [function] = functions[..] else { return false };
    let around = function.parent().map(named_children).unwrap_or_default();
    place.syntax.parent().is_some_and(|parent| parent.kind().ends_with("default_parameter"))
        && around.into_iter().all(|other| other.kind() != "decorator" || only_declares(place, other))
}
