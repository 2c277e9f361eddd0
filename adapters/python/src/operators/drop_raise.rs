//! A `raise` becomes `pass`.

use sm_sdk::operators::DROP_RAISE;
use sm_sdk::{Edit, Site};

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || place.raise_site(DROP_RAISE, vec![vec![Edit::replace(place.statement, "pass")]]);
    Vec::from_iter((place.syntax.kind() == "raise_statement").then(site))
}
