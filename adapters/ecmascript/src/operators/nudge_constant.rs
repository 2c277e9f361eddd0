//! One number, boolean or `null` in a `throw` or in a handler is changed.

use sm_sdk::operators::NUDGE_CONSTANT;
use sm_sdk::syntax::{Syntax, descendants, plus_one, span};
use sm_sdk::{Edit, Site};

use super::Place;
use crate::syntax::holds_no_sites;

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
    let nudge = |constant: Syntax<'_>| {
        let literal = &place.text[constant.byte_range()];
        let changed = match constant.kind() {
            _ if !constant.is_named() => return None,
            "number" if literal.ends_with('n') => format!("({literal} + 1n)"),
            "number" => plus_one(literal),
            "true" => "false".into(),
            "false" => "true".into(),
            "null" => "0".into(),
            _ => return None,
        };
        Some(vec![Edit::replace(span(constant), changed)])
    };
    descendants(place.syntax, |inner| !holds_no_sites(inner, place.text))
        .into_iter()
        .filter_map(nudge)
        .collect()
}
