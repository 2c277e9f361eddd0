//! One number, boolean or `None` in a `raise` or in a handler is changed.

use sm_sdk::operators::{NUDGE_CONSTANT, SKIP_NOISE};
use sm_sdk::syntax::{Syntax, descendants, is_field, plus_one, span};
use sm_sdk::{Edit, Site};

use super::Place;
use crate::syntax::noise::is_text;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    match place.handler_body() {
        Some(body) => {
            let mutants = Some(mutants(place)).filter(|mutants| !mutants.is_empty());
            Vec::from_iter(mutants.map(|mutants| place.handler_site(NUDGE_CONSTANT, body, mutants)))
        }
        None if place.syntax.kind() == "raise_statement" => {
            vec![place.raise_site(NUDGE_CONSTANT, mutants(place))]
        }
        None => Vec::new(),
    }
}

/// One mutant for each constant at or under `place`.
pub fn mutants(place: &Place<'_>) -> Vec<Vec<Edit>> {
    let is_noise = |inner: Syntax<'_>| match inner.parent().map(|parent| parent.kind()) {
        _ if !place.operators.has(SKIP_NOISE) || inner == place.syntax => false,
        // What an error carries is noise to the other operators alone.
        Some("raise_statement") => is_field(inner, "cause"),
        _ => is_text(inner) || place.noise().covers(inner),
    };
    let nudge = |constant: Syntax<'_>| {
        let changed = if constant.kind() == "none" { "0".into() } else { nudged(constant, place.text)? };
        (!is_noise(constant)).then(|| vec![Edit::replace(span(constant), changed)])
    };
    descendants(place.syntax, |inner| !is_noise(inner)).into_iter().filter_map(nudge).collect()
}

/// `None` unless `constant` is a number or a boolean.
pub fn nudged(constant: Syntax<'_>, text: &str) -> Option<String> {
    match constant.kind() {
        "integer" | "float" => Some(plus_one(&text[constant.byte_range()])),
        "true" => Some("False".into()),
        "false" => Some("True".into()),
        _ => None,
    }
}
