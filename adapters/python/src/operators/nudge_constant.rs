//! One number, boolean or `None` in a `raise` or in a handler is changed.

use sm_sdk::operators::NUDGE_CONSTANT;
use sm_sdk::syntax::{Syntax, descendants, plus_one, span};
use sm_sdk::{Edit, Site};

use super::Place;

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
    let nudge = |constant: Syntax<'_>| {
        let changed = match constant.kind() {
            "integer" | "float" => plus_one(&place.text[constant.byte_range()]),
            "true" => "False".into(),
            "false" => "True".into(),
            "none" => "0".into(),
            _ => return None,
        };
        Some(vec![Edit::replace(span(constant), changed)])
    };
    descendants(place.syntax, |_| true).into_iter().filter_map(nudge).collect()
}
