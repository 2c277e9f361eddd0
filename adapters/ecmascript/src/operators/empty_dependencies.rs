//! A hook's list of dependencies becomes `[]`, so that the hook never runs again.

use sm_sdk::operators::EMPTY_DEPENDENCIES;
use sm_sdk::syntax::{Syntax, ancestors, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::calls;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let lists = |list, syntax: Syntax<'_>| {
        place.operators.lists(EMPTY_DEPENDENCIES, list, &calls::name(syntax, place.text))
    };
    let is_of_a_hook = place.syntax.kind() == "array"
        && place.syntax.prev_named_sibling().is_some()
        && ancestors(place.syntax)
            .nth(1)
            .is_some_and(|call| call.kind() == "call_expression" && lists("hooks", call));
    if !is_of_a_hook || named_children(place.syntax).into_iter().all(|entry| lists("stable", entry)) {
        return Vec::new();
    }
    let mutant = Mutant::new(vec![Edit::replace(span(place.syntax), "[]")], &[]);
    vec![place.site_at(EMPTY_DEPENDENCIES, "dependencies", span(place.syntax), mutant)]
}
