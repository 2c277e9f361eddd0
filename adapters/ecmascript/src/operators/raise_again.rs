//! A handler throws what it has caught.

use sm_sdk::operators::RAISE_AGAIN;
use sm_sdk::syntax::{Syntax, named_children, span};
use sm_sdk::{Edit, Site};

use super::Place;
use super::swap_raised_type::is_rethrow;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let rethrows = |last: Syntax<'_>| last.kind() == "throw_statement" && is_rethrow(last, place.text);
    let body = place.handler_body().filter(|&body| !named_children(body).pop().is_some_and(rethrows));
    let mutants = || vec![vec![Edit::replace(span(place.syntax), "catch (error) { throw error; }")]];
    Vec::from_iter(body.map(|body| place.handler_site(RAISE_AGAIN, body, mutants())))
}
