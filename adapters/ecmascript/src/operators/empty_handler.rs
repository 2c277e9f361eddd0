//! The body of a handler that has no constant to nudge becomes `{}`.

use sm_sdk::operators::{EMPTY_HANDLER, RAISE_AGAIN};
use sm_sdk::syntax::{named_children, span};
use sm_sdk::{Edit, Site};

use super::{Place, nudge_constant};

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let Some(body) = place.handler_body().filter(|_| nudge_constant::mutants(place).is_empty()) else {
        return Vec::new();
    };
    let only_leaves = matches!(named_children(body)[..], [only] if named_children(only).is_empty()
        && matches!(only.kind(), "continue_statement" | "break_statement" | "return_statement"));
    // Throwing again is the way to break such a handler, where the rubric has that.
    if (only_leaves || place.noise().is_idle(body)) && place.operators.has(RAISE_AGAIN) {
        return Vec::new();
    }
    let vacuous = named_children(body).is_empty();
    let mutants = if vacuous { Vec::new() } else { vec![vec![Edit::replace(span(body), "{}")]] };
    vec![Site { vacuous, ..place.handler_site(EMPTY_HANDLER, body, mutants) }]
}
