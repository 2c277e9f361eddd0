//! A statement that is there for what it does becomes `pass`.

use sm_sdk::operators::DROP_EFFECT;
use sm_sdk::syntax::{Syntax, ancestors, descendants, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use super::drop_emit::emit;
use crate::syntax::{session, unbracketed};

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = |part, edits| place.site_at(DROP_EFFECT, "effect", part, Mutant::new(edits, &[]));
    let dropped = || vec![site(place.statement, vec![Edit::replace(place.statement, "pass")])];
    let value = match place.syntax.kind() {
        "delete_statement" | "expression_statement" => named_children(place.syntax).pop().map(unbracketed),
        _ => None,
    };
    let Some(value) = value else { return Vec::new() };
    match value.kind() {
        _ if place.syntax.kind() == "delete_statement" && outlives_the_call(place, value) => dropped(),
        // An emit has a level of its own.
        "call" | "await"
            if emit(place).is_none()
                && !session::repeats_itself(place.syntax, place.text, place.operators) =>
        {
            dropped()
        }
        "augmented_assignment" => dropped(),
        "yield" if is_in_context_manager(place) => {
            let given = value.child(1).filter(|given| !matches!(given.kind(), "none" | "from"));
            Vec::from_iter(given.map(|given| site(place.statement, vec![place.replace_word(given, "None")])))
        }
        // The function must stay a generator.
        "yield" => {
            let edits =
                vec![Edit::insert(value.start_byte(), "False and ("), Edit::insert(value.end_byte(), ")")];
            vec![site(place.statement, edits)]
        }
        "assignment" => {
            let links = std::iter::successors(Some(value), |link| link.child_by_field_name("right"));
            let links = links.take_while(|link| link.kind() == "assignment");
            let targets: Vec<_> = links
                .filter_map(|link| link.child_by_field_name("left").zip(link.child_by_field_name("right")))
                .collect();
            let lasting = targets.iter().filter(|(target, _)| outlives_the_call(place, *target));
            // In `a = self.b = c`, only the one target goes.
            let without = |&(target, rest): &(Syntax<'_>, Syntax<'_>)| match targets.len() {
                1 => dropped(),
                _ => {
                    vec![site(span(target), vec![Edit::replace(target.start_byte()..rest.start_byte(), "")])]
                }
            };
            lasting.flat_map(without).collect()
        }
        _ => Vec::new(),
    }
}

/// One that did not yield would fail any test, whatever it asserts.
fn is_in_context_manager(place: &Place<'_>) -> bool {
    let function = ancestors(place.syntax).find(|outer| outer.kind() == "function_definition");
    let beside = function.and_then(|function| function.parent()).map(named_children).unwrap_or_default();
    beside
        .into_iter()
        .any(|one| one.kind() == "decorator" && place.source(one).trim_end().ends_with("contextmanager"))
}

/// Whether all of `target` is attributes, items, or variables that are declared `global` or `nonlocal`.
fn outlives_the_call(place: &Place<'_>, target: Syntax<'_>) -> bool {
    match target.kind() {
        "attribute" | "subscript" => true,
        "identifier" => {
            let is_function = |outer: &Syntax<'_>| outer.kind() == "function_definition";
            let body =
                ancestors(target).find(is_function).and_then(|function| function.child_by_field_name("body"));
            let holds_statements =
                |inner: Syntax<'_>| !is_function(&inner) && inner.kind() != "expression_statement";
            let inside = body.map(|body| descendants(body, holds_statements)).unwrap_or_default();
            let declarations = inside
                .into_iter()
                .filter(|inner| matches!(inner.kind(), "global_statement" | "nonlocal_statement"));
            declarations.flat_map(named_children).any(|name| place.source(name) == place.source(target))
        }
        "pattern_list" | "tuple_pattern" | "expression_list" => {
            named_children(target).into_iter().all(|part| outlives_the_call(place, part))
        }
        _ => false,
    }
}
