//! A method loses one decorator, unless that only declares something.

use sm_sdk::operators::DROP_DECORATOR;
use sm_sdk::syntax::{Syntax, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::calls;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let is_method = place.syntax.kind() == "method_definition";
    let Some(body) = is_method.then(|| place.syntax.child_by_field_name("body")).flatten() else {
        return Vec::new();
    };
    let is_decorator = |other: &Syntax<'_>| other.kind() == "decorator";
    // In TypeScript they stand before the method, and in JavaScript inside it.
    let before = std::iter::successors(place.syntax.prev_named_sibling(), Syntax::prev_named_sibling);
    let before = before.filter(|other| !other.is_extra()).take_while(is_decorator);
    let site = |decorator: Syntax<'_>| {
        let name = calls::name(named_children(decorator).pop()?, place.text);
        let mutant = Mutant::new(vec![Edit::replace(span(decorator), "")], &[]);
        let site = Site::of(place.node, DROP_DECORATOR, "decorator", span(decorator), mutant);
        (!place.operators.lists(DROP_DECORATOR, "skip", &name)).then_some(Site { probe: span(body), ..site })
    };
    before.chain(named_children(place.syntax).into_iter().filter(is_decorator)).filter_map(site).collect()
}
