//! `<` becomes `<=` and `>` becomes `>=`, and the other way round.

use sm_sdk::Site;
use sm_sdk::conditions::boundaries;
use sm_sdk::operators::SHIFT_BOUNDARY;

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "binary_expression" {
        return Vec::new();
    }
    let site = |(span, mutant)| place.site_at(SHIFT_BOUNDARY, "operator", span, mutant);
    boundaries(place.syntax, place.text).into_iter().map(site).collect()
}
