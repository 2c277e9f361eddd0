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
    let has_caught_it = |outer: Syntax<'_>| {
        let caught = outer.child_by_field_name("parameter").filter(|_| outer.kind() == "catch_clause");
        caught.is_some_and(|name| text[name.byte_range()] == text[thrown.byte_range()])
    };
    let is_swappable =
        matches!(thrown.kind(), "new_expression" | "call_expression" | "member_expression" | "identifier");
    (is_swappable && !ancestors(throw).any(has_caught_it)).then(|| {
        vec![Edit::insert(value.start_byte(), "{ message: ("), Edit::insert(value.end_byte(), ").message }")]
    })
}
