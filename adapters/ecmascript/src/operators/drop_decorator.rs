//! A method loses one decorator, unless that only declares something. So does a class, a field or a parameter.

use sm_sdk::operators::DROP_DECORATOR;
use sm_sdk::syntax::{Syntax, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::{calls, declarations};

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let (decorators, probe) = match (place.syntax.kind(), place.syntax.child_by_field_name("body")) {
        ("method_definition", Some(body)) => (declarations::decorators(place.syntax), body),
        ("decorator", _) if place.is_declared => (vec![place.syntax], place.syntax),
        _ => return Vec::new(),
    };
    let site = |decorator: Syntax<'_>| {
        let name = calls::name(named_children(decorator).pop()?, place.text);
        let mutant = Mutant::new(vec![Edit::replace(span(decorator), "")], &[]);
        let site = Site::of(place.node, DROP_DECORATOR, "decorator", span(decorator), mutant);
        (!place.operators.lists(DROP_DECORATOR, "skip", &name)).then_some(Site { probe: span(probe), ..site })
    };
    decorators.into_iter().filter_map(site).collect()
}
