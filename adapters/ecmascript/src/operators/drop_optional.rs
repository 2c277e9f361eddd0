//! `a?.b` becomes `a.b`.

use sm_sdk::operators::{DROP_OPTIONAL, SKIP_FUTILE};
use sm_sdk::syntax::{Syntax, ancestors, children, descendants, is_field, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::functions::is_function;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let plain = match place.syntax.kind() {
        "member_expression" => ".",
        "subscript_expression" | "call_expression" => "",
        _ => return Vec::new(),
    };
    let [value, token, ..] = children(place.syntax)[..] else { return Vec::new() };
    let site = || {
        let mutant = Mutant::new(vec![Edit::replace(span(token), plain)], &[place.source(value)]);
        place.site_at(DROP_OPTIONAL, "operator", span(token), mutant)
    };
    Vec::from_iter((place.source(token) == "?." && !is_behind_its_guard(place, value)).then(site))
}

/// Whether this is reached only when `value` is truthy: under `if (value)`, after `value &&`, or after `if (!value) return`.
fn is_behind_its_guard(place: &Place<'_>, value: Syntax<'_>) -> bool {
    let (value, negated) = (place.source(value), format!("!{}", place.source(value)));
    let has_operand = |condition: Syntax<'_>, joiner, wanted: &str| {
        let is_joined = |outer: Syntax<'_>| {
            outer.kind() == "parenthesized_expression"
                || outer.child_by_field_name("operator").is_some_and(|token| token.kind() == joiner)
        };
        descendants(condition, is_joined).into_iter().any(|operand| place.source(operand) == wanted)
    };
    let leaves_without = |statement: Syntax<'_>| {
        let taken =
            statement.child_by_field_name("consequence").filter(|_| statement.kind() == "if_statement");
        let last = taken.map(|taken| {
            named_children(taken).pop().filter(|_| taken.kind() == "statement_block").unwrap_or(taken)
        });
        last.is_some_and(|last| {
            matches!(last.kind(), "return_statement" | "throw_statement" | "continue_statement")
        }) && statement
            .child_by_field_name("condition")
            .is_some_and(|condition| has_operand(condition, "||", &negated))
    };
    let is_guarded = |inner: Syntax<'_>| {
        let Some(outer) = inner.parent() else { return false };
        let is_and = outer.child_by_field_name("operator").is_some_and(|token| token.kind() == "&&");
        let guard = match () {
            () if is_field(inner, "consequence") => outer.child_by_field_name("condition"),
            () => outer.child_by_field_name("left").filter(|_| is_and && is_field(inner, "right")),
        };
        let mut earlier = std::iter::successors(inner.prev_named_sibling(), Syntax::prev_named_sibling);
        (guard.is_some_and(|guard| has_operand(guard, "&&", value)) || earlier.any(leaves_without))
            && !place.source(outer).contains(&format!("{value} = "))
    };
    let outward = std::iter::once(place.syntax).chain(ancestors(place.syntax));
    place.operators.has(SKIP_FUTILE) && outward.take_while(|outer| !is_function(*outer)).any(is_guarded)
}
