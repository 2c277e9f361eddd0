//! A statement `await x` becomes `void x`.

use sm_sdk::operators::DROP_AWAIT;
use sm_sdk::syntax::{named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        place
            .syntax
            .parent()
            .filter(|parent| parent.kind() == "expression_statement" && !place.noise().is_idle(*parent))?;
        let (keyword, awaited) = (place.syntax.child(0)?, named_children(place.syntax).pop()?);
        let mutant = Mutant::new(vec![Edit::replace(span(keyword), "void")], &[place.source(awaited)]);
        Some(place.site_at(DROP_AWAIT, "await", span(place.syntax), mutant))
    };
    Vec::from_iter((place.syntax.kind() == "await_expression").then(site).flatten())
}
