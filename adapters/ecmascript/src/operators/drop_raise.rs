//! A `throw` becomes an empty statement.

use sm_sdk::operators::DROP_RAISE;
use sm_sdk::syntax::span;
use sm_sdk::{Edit, Site};

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || place.throw_site(DROP_RAISE, vec![vec![Edit::replace(span(place.syntax), ";")]]);
    Vec::from_iter((place.syntax.kind() == "throw_statement").then(site))
}
