//! A function loses one decorator, unless that only declares something.

use sm_sdk::operators::DROP_DECORATOR;
use sm_sdk::syntax::{Syntax, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::calls;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "decorator" || only_declares(place, place.syntax) {
        return Vec::new();
    }
    let Some(value) = named_children(place.syntax).pop() else { return Vec::new() };
    let decorator = place.syntax.start_byte()..value.end_byte();
    // The function's code keeps its first line, by which it is known.
    let edits = vec![Edit::replace(span(value), "(lambda function: function)")];
    let mutant = Mutant {
        description: "no decorator".into(),
        ..Mutant::new(edits, &[&place.text[decorator.clone()]])
    };
    vec![place.header_site(DROP_DECORATOR, "decorator", decorator.into(), mutant)]
}

pub fn only_declares(place: &Place<'_>, decorator: Syntax<'_>) -> bool {
    let name = named_children(decorator).pop().map(|value| calls::name(value, place.text));
    name.is_some_and(|name| place.operators.lists(DROP_DECORATOR, "skip", &name))
}
