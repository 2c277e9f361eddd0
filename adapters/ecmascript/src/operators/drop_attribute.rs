//! A JSX element loses an attribute that does something. Those that only style or describe it stay.

use sm_sdk::operators::DROP_ATTRIBUTE;
use sm_sdk::syntax::{Syntax, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        let mutant = Mutant::new(vec![Edit::replace(span(place.syntax), "")], &[]);
        place.site_at(DROP_ATTRIBUTE, "attribute", span(place.syntax), mutant)
    };
    Vec::from_iter(does_something(place, place.syntax).then(site))
}

/// It does if the rubric lists it, or if its value is worked out and the rubric does not leave it out.
pub fn does_something(place: &Place<'_>, attribute: Syntax<'_>) -> bool {
    let parts = if attribute.kind() == "jsx_attribute" { named_children(attribute) } else { return false };
    let lists = |list| {
        parts.first().is_some_and(|&name| place.operators.lists(DROP_ATTRIBUTE, list, place.source(name)))
    };
    let value =
        parts.get(1).filter(|value| value.kind() == "jsx_expression").and_then(|value| value.named_child(0));
    let is_worked_out = value.is_some_and(|value| {
        !matches!(
            value.kind(),
            "string" | "number" | "true" | "false" | "object" | "jsx_element" | "jsx_self_closing_element"
        )
    });
    let spelled = place.source(attribute).replace('\'', "\"");
    let is_default = spelled.ends_with("={false}")
        || place.operators.names(DROP_ATTRIBUTE, "defaults").any(|listed| listed == spelled);
    !is_default && (lists("names") || is_worked_out && !lists("skip"))
}
