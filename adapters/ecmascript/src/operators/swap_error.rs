//! `throw new X(...)` throws a plain `Error` with another message.

use sm_sdk::operators::SWAP_ERROR;
use sm_sdk::syntax::span;
use sm_sdk::{Edit, Site};

use super::Place;
use super::swap_raised_type::is_rethrow;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "throw_statement" || is_rethrow(place.syntax, place.text) {
        return Vec::new();
    }
    vec![
        place.throw_site(
            SWAP_ERROR,
            vec![vec![Edit::replace(span(place.syntax), r#"throw new Error("?");"#)]],
        ),
    ]
}
