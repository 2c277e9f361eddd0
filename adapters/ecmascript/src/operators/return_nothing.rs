//! `return x` becomes `return null`, and so does the value of an arrow function.

use sm_sdk::operators::RETURN_NOTHING;
use sm_sdk::syntax::{Syntax, named_children, span};
use sm_sdk::{Edit, Site};

use super::Place;
use crate::syntax::functions::unwrapped;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || match place.syntax.kind() {
        _ if place.is_in_callback => None,
        "return_statement" => {
            let mutants = mutants(named_children(place.syntax).pop()?, place.text)?;
            Some(place.statement_site(RETURN_NOTHING, "return", mutants))
        }
        "arrow_function" => {
            let value =
                place.syntax.child_by_field_name("body").filter(|body| body.kind() != "statement_block")?;
            Some(Site::new(place.node, RETURN_NOTHING, "return", span(value), mutants(value, place.text)?))
        }
        _ => None,
    };
    Vec::from_iter(site())
}

/// `None` if `value` is nothing already.
pub fn mutants(value: Syntax<'_>, text: &str) -> Option<Vec<Vec<Edit>>> {
    let is_joined = text[..value.start_byte()].ends_with(char::is_alphabetic);
    // Without its own semicolon, `null` could run on into the next line where the old value could not.
    let runs_on = text[value.end_byte()..].trim_start().starts_with(['(', '[', '`']);
    let null = format!("{}null{}", if is_joined { " " } else { "" }, if runs_on { ";" } else { "" });
    let is_nothing = matches!(unwrapped(value).kind(), "null" | "undefined");
    (!is_nothing).then(|| vec![vec![Edit::replace(span(value), null)]])
}
