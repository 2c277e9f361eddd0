//! One number, boolean or `null` in a `throw` or in a handler is changed.

use sm_sdk::operators::{NUDGE_CONSTANT, SKIP_NOISE};
use sm_sdk::syntax::{Syntax, descendants, plus_one, span};
use sm_sdk::{Edit, Site};

use super::Place;
use crate::syntax::holds_no_sites;
use crate::syntax::noise::is_text;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    match place.handler_body() {
        Some(body) => {
            let mutants = Some(mutants(place)).filter(|mutants| !mutants.is_empty());
            Vec::from_iter(mutants.map(|mutants| place.handler_site(NUDGE_CONSTANT, body, mutants)))
        }
        None if place.syntax.kind() == "throw_statement" => {
            vec![place.throw_site(NUDGE_CONSTANT, mutants(place))]
        }
        None => Vec::new(),
    }
}

/// One mutant for each constant at or under `place`.
pub fn mutants(place: &Place<'_>) -> Vec<Vec<Edit>> {
    let is_noise = |inner: Syntax<'_>| {
        // What an error carries is noise to the other operators alone.
        let is_error = || inner.parent().is_some_and(|parent| parent.kind() == "throw_statement");
        place.operators.has(SKIP_NOISE)
            && inner != place.syntax
            && (is_text(inner) || !is_error() && place.noise().covers(inner))
    };
    let nudge = |constant: Syntax<'_>| {
        let is_null = constant.is_named() && constant.kind() == "null";
        let changed = if is_null { "0".into() } else { nudged(constant, place.text)? };
        (!is_noise(constant)).then(|| vec![Edit::replace(span(constant), changed)])
    };
    let inside = descendants(place.syntax, |inner| !holds_no_sites(inner, place.text) && !is_noise(inner));
    inside.into_iter().filter_map(nudge).collect()
}

/// `None` unless `constant` is a number or a boolean.
pub fn nudged(constant: Syntax<'_>, text: &str) -> Option<String> {
    let literal = &text[constant.byte_range()];
    match constant.kind() {
        _ if !constant.is_named() => None,
        "number" if literal.ends_with('n') => Some(format!("({literal} + 1n)")),
        "number" => Some(plus_one(literal)),
        "true" => Some("false".into()),
        "false" => Some("true".into()),
        _ => None,
    }
}
