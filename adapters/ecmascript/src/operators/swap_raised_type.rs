//! `throw new X(...)` throws a value that is no `Error`, but has the same message.

use sm_sdk::operators::SWAP_RAISED_TYPE;
use sm_sdk::syntax::{Syntax, ancestors, named_children};
use sm_sdk::{Edit, Site};

use super::Place;
use crate::syntax::functions::unwrapped;

/// A rethrow is a site too, with no mutant.
pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "throw_statement" {
        return Vec::new();
    }
    vec![place.throw_site(SWAP_RAISED_TYPE, Vec::from_iter(mutant(place.syntax, place.text)))]
}

fn mutant(throw: Syntax<'_>, text: &str) -> Option<Vec<Edit>> {
    let value = *named_children(throw).first()?;
    let thrown = unwrapped(value);
    let is_swappable =
        matches!(thrown.kind(), "new_expression" | "call_expression" | "member_expression" | "identifier");
    (is_swappable && !is_rethrow(throw, text)).then(|| {
        vec![Edit::insert(value.start_byte(), "{ message: ("), Edit::insert(value.end_byte(), ").message }")]
    })
}

/// Whether `throw` throws what a handler around it has caught.
pub fn is_rethrow(throw: Syntax<'_>, text: &str) -> bool {
    let thrown = named_children(throw).first().map(|&value| &text[unwrapped(value).byte_range()]);
    let handlers = ancestors(throw).filter(|outer| outer.kind() == "catch_clause");
    handlers
        .filter_map(|handler| handler.child_by_field_name("parameter"))
        .any(|name| Some(&text[name.byte_range()]) == thrown)
}
