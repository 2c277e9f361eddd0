//! `return x` gives another value of the type that `x` turns out to have, and so does the value of an arrow function.

use sm_sdk::operators::CHANGE_RESULT;
use sm_sdk::syntax::{Syntax, ancestors, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::nudge_constant::nudged;
use super::{Place, return_nothing};
use crate::syntax::calls;
use crate::syntax::functions::{is_function, unwrapped};

/// `toEqual` cannot see an entry that is undefined, and React's elements only look like plain objects.
const CHANGE: &str = concat!(
    r#"((v, t = typeof v) => t === "boolean" ? !v : t === "number" && v + 1 > v || t === "bigint" ? ++v"#,
    r#" : t === "string" ? v + "x" : !v || t !== "object" ? null : Array.isArray(v) ? v.length ? v.slice(0, -1) : null"#,
    r#" : Object.getPrototypeOf(v) !== Object.prototype || v.$$typeof ? null"#,
    r#" : (t = Object.entries(v).filter((e) => e[1] !== undefined)).length ? Object.fromEntries(t.slice(0, -1)) : null)"#,
);

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let value = match place.syntax.kind() {
        _ if place.is_in_callback => None,
        "return_statement" => named_children(place.syntax).pop(),
        "arrow_function" => {
            place.syntax.child_by_field_name("body").filter(|body| body.kind() != "statement_block")
        }
        _ => None,
    };
    let site = |value| {
        let whole = if place.syntax.kind() == "return_statement" { place.syntax } else { value };
        Some(place.site_at(CHANGE_RESULT, "return", span(whole), mutant(place, value)?))
    };
    Vec::from_iter(value.and_then(site))
}

fn mutant(place: &Place<'_>, value: Syntax<'_>) -> Option<Mutant> {
    let (inner, subjects) = (unwrapped(value), [place.source(value)]);
    if let Some(other) = nudged(inner, place.text) {
        return Some(Mutant::new(vec![Edit::replace(span(inner), other)], &subjects));
    }
    let nothing = return_nothing::mutants(value, place.text)?.concat();
    let name = calls::made_by(inner).map(|call| calls::name(call, place.text));
    let is_arbitrary =
        place.operators.names(CHANGE_RESULT, "arbitrary").any(|one| Some(one) == name.as_deref());
    if is_function(inner) || inner.kind().starts_with("jsx_") || is_arbitrary || is_an_effect(place, inner) {
        return Some(Mutant::new(nothing, &subjects));
    }
    let edits =
        vec![Edit::insert(value.start_byte(), format!("{CHANGE}((")), Edit::insert(value.end_byte(), "))")];
    Some(Mutant {
        description: "a slightly different value, or null".into(),
        ..Mutant::new(edits, &subjects)
    })
}

/// Whether `value` is there for what it does. No test would look at it, so the mutant leaves it undone.
fn is_an_effect(place: &Place<'_>, value: Syntax<'_>) -> bool {
    let declared = ancestors(value)
        .find(|outer| is_function(*outer))
        .and_then(|function| function.child_by_field_name("return_type"));
    let is_void =
        |declared| matches!(place.source(declared).trim_start_matches([':', ' ']), "void" | "Promise<void>");
    let is_listed = |call| {
        let lists = |list| place.operators.lists(CHANGE_RESULT, list, &calls::name(call, place.text));
        lists("effects") && !lists("values")
    };
    let assigns = matches!(
        value.kind(),
        "assignment_expression" | "augmented_assignment_expression" | "update_expression"
    );
    declared.is_some_and(is_void)
        || calls::made_by(value).is_some_and(is_listed)
        || assigns && place.syntax.kind() == "arrow_function"
        || place.source(value).starts_with("void ")
}
