//! Conditions, boundaries, calls and numbers: sites of version 3.

use sm_sdk::conditions::{Conditions, Decision, Forcing, boundaries};
use sm_sdk::operators::{FORCE_CONDITION, NUDGE_VALUE, SHIFT_BOUNDARY, SKIP_NOISE, UNWRAP_CALL};
use sm_sdk::syntax::{Syntax, ancestors, is_field, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use crate::errors;
use crate::sites::{Place, is_emit};

const CONDITIONS: Conditions = Conditions::new(decision, " || true", " && false");

/// A check of an error is a handler, and no condition.
fn decision(syntax: Syntax<'_>, text: &str) -> Option<Decision> {
    match syntax.parent().filter(|_| syntax.is_named())?.kind() {
        "if_statement" if is_field(syntax, "condition") && !errors::is_check(syntax, text) => {
            Some(Decision::Branch)
        }
        "for_clause" if is_field(syntax, "condition") => Some(Decision::Loop),
        "for_statement" if syntax.kind().ends_with("_expression") => Some(Decision::Loop),
        _ => None,
    }
}

/// Whether forcing takes the place of swapping the operator of this expression.
pub fn is_forced(place: Place<'_>) -> bool {
    place.operators.has(FORCE_CONDITION) && CONDITIONS.is_forced(place.syntax, place.text)
}

/// Whether this is in the arguments of an emit, or in the condition of a guard that only holds emits.
pub fn is_noise(Place { syntax, text, operators, .. }: Place<'_>) -> bool {
    let emits = |statement: Syntax<'_>| is_emit(statement, text, operators);
    let only_emits = |branch: Syntax<'_>| {
        let body = branch.child_by_field_name("consequence").map(named_children).unwrap_or_default();
        branch.child_by_field_name("alternative").is_none()
            && body.into_iter().flat_map(named_children).all(emits)
    };
    let is_quiet = |inner: Syntax<'_>| match inner.parent() {
        Some(outer) if outer.kind() == "if_statement" => {
            is_field(inner, "condition") && !errors::is_check(inner, text) && only_emits(outer)
        }
        outer => outer.is_some_and(|outer| outer.kind() == "expression_statement" && emits(outer)),
    };
    operators.has(SKIP_NOISE) && std::iter::once(syntax).chain(ancestors(syntax)).any(is_quiet)
}

pub fn at(place @ Place { syntax, text, .. }: Place<'_>) -> Vec<Site> {
    let forced = |Forcing { span, mutant, .. }| place.site(FORCE_CONDITION, "condition", span, mutant);
    let mut sites: Vec<_> = CONDITIONS.forcings(syntax, text).into_iter().map(forced).collect();
    match syntax.kind() {
        "binary_expression" => {
            let shifted = |(span, mutant)| place.site(SHIFT_BOUNDARY, "operator", span, mutant);
            sites.extend(boundaries(syntax, text).into_iter().map(shifted));
        }
        "call_expression" if !is_forced(place) => sites.extend(unwrapped(place)),
        "int_literal" | "float_literal" | "true" | "false" if !is_left_to_others(syntax, text) => {
            let nudged = |edits| place.site(NUDGE_VALUE, "constant", span(syntax), Mutant::new(edits, &[]));
            sites.extend(errors::nudges(syntax, text).into_iter().map(nudged));
        }
        _ => {}
    }
    sites
}

/// Only the compiler knows whether a call's argument has the type of its result, so the site is tentative.
fn unwrapped(place @ Place { syntax, text, .. }: Place<'_>) -> Option<Site> {
    let argument = *named_children(syntax.child_by_field_name("arguments")?).first()?;
    let name = &text[syntax.child_by_field_name("function")?.byte_range()];
    if syntax.parent()?.kind().ends_with("_statement")
        || argument.kind().ends_with("_literal")
        || errors::is_number(name)
        || place.operators.lists(UNWRAP_CALL, "skip", name)
    {
        return None;
    }
    let [whole, input] = [syntax, argument].map(|part| &text[part.byte_range()]);
    let mutant = Mutant::new(vec![Edit::replace(span(syntax), format!("({input})"))], &[whole, input]);
    Some(Site { tentative: true, ..place.site(UNWRAP_CALL, "call", span(syntax), mutant) })
}

/// Results and error branches have operators of their own.
fn is_left_to_others(constant: Syntax<'_>, text: &str) -> bool {
    let is_error_branch = |outer: Syntax<'_>| match outer.kind() {
        "return_statement" => errors::returned_error(outer, text).is_some(),
        "expression_statement" => errors::panic_value(outer, text).is_some(),
        "block" if is_field(outer, "consequence") => {
            let condition = outer.parent().and_then(|branch| branch.child_by_field_name("condition"));
            condition.is_some_and(|condition| errors::is_check(condition, text))
        }
        _ => false,
    };
    ancestors(constant).nth(1).is_some_and(|outer| outer.kind() == "return_statement")
        && constant.parent().is_some_and(|values| values.kind() == "expression_list")
        || ancestors(constant).any(is_error_branch)
}
