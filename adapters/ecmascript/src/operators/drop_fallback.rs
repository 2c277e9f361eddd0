//! `a ?? b` becomes `a`.

use sm_sdk::operators::DROP_FALLBACK;
use sm_sdk::syntax::span;
use sm_sdk::{Edit, Mutant, Site};

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        let [value, operator, fallback] =
            ["left", "operator", "right"].map(|field| place.syntax.child_by_field_name(field));
        let (value, fallback) = (value?, fallback.filter(|fallback| fallback.kind() != "undefined")?);
        let operator = operator.filter(|operator| operator.kind() == "??")?;
        let edit = Edit::replace(value.end_byte()..fallback.end_byte(), "");
        let mutant = Mutant::new(vec![edit], &[place.source(value), place.source(fallback)]);
        Some(place.site_at(DROP_FALLBACK, "operator", span(operator), mutant))
    };
    Vec::from_iter((place.syntax.kind() == "binary_expression").then(site).flatten())
}
