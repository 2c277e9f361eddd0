//! The body of a handler that has no constant to nudge becomes `pass`.

use sm_sdk::operators::{EMPTY_HANDLER, RAISE_AGAIN};
use sm_sdk::syntax::children;
use sm_sdk::{Edit, Site};

use super::{Place, nudge_constant};

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let Some(body) = place.handler_body().filter(|_| nudge_constant::mutants(place).is_empty()) else {
        return Vec::new();
    };
    let is_idle = children(place.syntax).pop().is_some_and(|block| place.noise().is_idle(block))
        || matches!(&place.text[body.range()], "..." | "continue" | "break" | "return");
    // Raising again is the way to break such a handler, where the rubric has that.
    if is_idle && place.operators.has(RAISE_AGAIN) {
        return Vec::new();
    }
    let vacuous = &place.text[body.range()] == "pass";
    let mutants = if vacuous { Vec::new() } else { vec![vec![Edit::replace(body, "pass")]] };
    vec![Site { vacuous, ..place.handler_site(EMPTY_HANDLER, body, mutants) }]
}
