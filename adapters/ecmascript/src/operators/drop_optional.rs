//! `a?.b` becomes `a.b`.

use sm_sdk::operators::DROP_OPTIONAL;
use sm_sdk::syntax::{children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let plain = match place.syntax.kind() {
        "member_expression" => ".",
        "subscript_expression" | "call_expression" => "",
        _ => return Vec::new(),
    };
    let [value, token, ..] = children(place.syntax)[..] else { return Vec::new() };
    let site = || {
        let mutant = Mutant::new(vec![Edit::replace(span(token), plain)], &[place.source(value)]);
        place.site_at(DROP_OPTIONAL, "operator", span(token), mutant)
    };
    Vec::from_iter((place.source(token) == "?.").then(site))
}
