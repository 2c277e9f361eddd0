//! `raise X(...)` becomes `raise GeneratorExit(...)`, which `except Exception` does not catch.

use sm_sdk::Site;
use sm_sdk::operators::SWAP_RAISED_TYPE;
use sm_sdk::syntax::{Syntax, named_children};

use super::Place;
use crate::syntax::unbracketed;

/// A bare `raise` is a site too, with no mutant.
pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "raise_statement" {
        return Vec::new();
    }
    let swap = raised_type(place.syntax).map(|raised| vec![place.replace_word(raised, "GeneratorExit")]);
    vec![place.raise_site(SWAP_RAISED_TYPE, Vec::from_iter(swap))]
}

/// What names the type in `raise X(...)`, `raise X` or `raise a.X`.
pub fn raised_type(raise: Syntax<'_>) -> Option<Syntax<'_>> {
    let raised = unbracketed(*named_children(raise).first()?);
    match raised.kind() {
        "call" => raised.child_by_field_name("function"),
        "identifier" | "attribute" => Some(raised),
        _ => None,
    }
}
