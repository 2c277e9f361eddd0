//! A string that is looked up, compared, or made a state gets one more letter. Prose is left alone.

use super::{Break, Spot};
use crate::operators::CHANGE_STRING;
use crate::syntax::{Syntax, children, is_field};
use crate::{Edit, Mutant};

pub fn breaks(spot: Spot<'_>) -> Vec<Break> {
    let is_word = |content: &crate::Span| {
        let word = &spot.text[content.range()];
        word.contains(char::is_alphabetic) && !word.contains([' ', '\\', '\n'])
    };
    let content = spot.content().filter(is_word).filter(|_| decides(spot).unwrap_or(false));
    let change = |content: crate::Span| {
        (spot.syntax.byte_range().into(), Mutant::new(vec![Edit::insert(content.end, "x")], &[]))
    };
    Vec::from_iter(content.map(change))
}

fn decides(spot: Spot<'_>) -> Option<bool> {
    let holder = spot.syntax.parent()?;
    let compares = |expression: Syntax<'_>| {
        let kinds = ["==", "!=", "===", "!==", "in", "not in"];
        children(expression).iter().any(|token| kinds.contains(&token.kind()))
    };
    Some(match holder.kind() {
        // Forcing the comparison has the same effect.
        "comparison_operator" | "binary_expression" => {
            compares(holder)
                && !(spot.is_forced)(holder, spot.text)
                && !spot.at(holder).source().contains("typeof ")
        }
        "list" | "tuple" | "set" => {
            holder.parent().is_some_and(|outer| outer.kind() == "comparison_operator")
        }
        "array" => holder.parent().is_some_and(|outer| spot.at(outer).source().ends_with("].includes")),
        // In Python a wrong key can only raise an error.
        "subscript_expression" => is_field(spot.syntax, "index"),
        "switch_case" | "case_pattern" => true,
        _ => spot.argument_of().is_some_and(|(call, place)| {
            let lists = |list| spot.operators.lists(CHANGE_STRING, list, &call);
            let is_path = spot.source().contains(['/']);
            place == 0 && lists("lookups") && !lists("skip") && !is_path
        }),
    })
}
