//! What a function returns, what it does, and how long it takes: sites of version 3.

use sm_sdk::operators::{CHANGE_RESULT, DELAY, DROP_EFFECT, DROP_JUMP, DROP_RAISE};
use sm_sdk::syntax::{Syntax, is_field, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use crate::errors;
use crate::sites::{Place, is_emit};

pub fn at(place @ Place { syntax, text, operators, .. }: Place<'_>) -> Vec<Site> {
    // Without its last `return` or `panic`, a function does not compile.
    let dropped = |operator, kind| Some(Site { tentative: true, ..place.replaced(operator, kind, "{}") });
    let is_listed = syntax.parent().is_some_and(|parent| parent.kind() == "statement_list");
    let site = match syntax.kind() {
        "return_statement" if errors::returned_error(syntax, text).is_some() => dropped(DROP_RAISE, "raise"),
        "return_statement" => changed_result(place),
        "expression_statement" if errors::panic_value(syntax, text).is_some() => dropped(DROP_RAISE, "raise"),
        "expression_statement" if is_emit(syntax, text, operators) => None,
        "expression_statement"
        | "inc_statement"
        | "dec_statement"
        | "send_statement"
        | "defer_statement"
        | "go_statement"
            if is_listed =>
        {
            dropped(DROP_EFFECT, "effect")
        }
        "assignment_statement" if is_listed && lasts(syntax) => dropped(DROP_EFFECT, "effect"),
        "short_var_declaration" if is_field(syntax, "initializer") => checked_call(place),
        "break_statement" | "continue_statement" => dropped(DROP_JUMP, "jump"),
        "block" if syntax.parent().is_some_and(|parent| parent.kind().ends_with("_declaration")) => {
            Some(delay(place))
        }
        _ => None,
    };
    Vec::from_iter(site)
}

/// Whether `assignment` adds to something, or sets more than a variable.
fn lasts(assignment: Syntax<'_>) -> bool {
    let targets = assignment.child_by_field_name("left").map(named_children).unwrap_or_default();
    assignment.child_by_field_name("operator").is_some_and(|operator| operator.kind() != "=")
        || targets.iter().all(|target| target.kind() != "identifier")
}

/// In `if err := save(); err != nil`, the call is there for what it does.
fn checked_call(place @ Place { syntax, text, .. }: Place<'_>) -> Option<Site> {
    let (targets, call) = (syntax.child_by_field_name("left")?, syntax.child_by_field_name("right")?);
    let edits = vec![
        Edit::insert(call.start_byte(), "func() error { if false { return "),
        Edit::insert(call.end_byte(), " }; return nil }()"),
    ];
    let site = place.site(DROP_EFFECT, "effect", span(call), Mutant::in_words(edits, "no call"));
    (&text[targets.byte_range()] == "err").then_some(site)
}

/// The first result is changed by its declared type.
fn changed_result(place @ Place { syntax, text, .. }: Place<'_>) -> Option<Site> {
    let (values, types) = (named_children(named_children(syntax).pop()?), errors::result_types(syntax, text));
    let (value, kind) = (values.first().filter(|_| values.len() == types.len())?, types[0]);
    let source = &text[value.byte_range()];
    let other = match kind {
        "bool" => format!("!({source})"),
        "string" => format!("({source}) + \"x\""),
        _ if errors::is_number(kind) => format!("({source}) + 1"),
        _ if source == "nil" || source.ends_with("{}") => return None,
        _ => errors::zero(kind),
    };
    let mutant = Mutant::new(vec![Edit::replace(span(*value), other)], &[source]);
    Some(place.site(CHANGE_RESULT, "return", span(syntax), mutant))
}

fn delay(place: Place<'_>) -> Site {
    let [seconds, calls] = ["seconds", "calls"].map(|key| place.operators.number(DELAY, key).unwrap_or(1.0));
    let (body, start) = (span(place.syntax), place.syntax.start_byte() + 1);
    let edits = vec![Edit::insert(start, format!(" shadowMirrorWait({seconds}, {calls}); "))];
    let site = place.site(DELAY, "delay", body, Mutant::in_words(edits, "after a delay"));
    Site { probe: (start..start + 1).into(), ..site }
}
