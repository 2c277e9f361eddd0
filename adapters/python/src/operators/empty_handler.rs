//! The body of a handler that has no constant to nudge becomes `pass`.

use sm_sdk::operators::EMPTY_HANDLER;
use sm_sdk::{Edit, Site};

use super::{Place, nudge_constant};

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let Some(body) = place.handler_body().filter(|_| nudge_constant::mutants(place).is_empty()) else {
        return Vec::new();
    };
    let vacuous = &place.text[body.range()] == "pass";
    let mutants = if vacuous { Vec::new() } else { vec![vec![Edit::replace(body, "pass")]] };
    vec![Site { vacuous, ..place.handler_site(EMPTY_HANDLER, body, mutants) }]
}
