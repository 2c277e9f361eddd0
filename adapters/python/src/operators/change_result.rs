//! `return x` gives another value of the type that `x` turns out to have.

use sm_sdk::operators::{CHANGE_RESULT, SKIP_FUTILE};
use sm_sdk::syntax::{Syntax, ancestors, descendants, named_children, plus_one, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::{calls, is_literal, statements, unbracketed};

/// It uses no built-in name, since the module may have its own meaning for one.
const CHANGE: &str = concat!(
    r#"(lambda v: not v if (t := v.__class__.__name__) == "bool""#,
    r#" else v + 1 if t in ("int", "float", "Decimal", "Fraction") and v + 1 != v and v == v"#,
    r#" else v + "x" if t == "str" else v + b"x" if t == "bytes""#,
    r#" else v[:-1] if t == "list" and v else {k: v[k] for k in [*v][:-1]} if t == "dict" and v else None)"#,
);

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let value = match place.syntax.kind() {
        "return_statement" => named_children(place.syntax).pop(),
        "lambda" => place.syntax.child_by_field_name("body").filter(|body| span(*body) == place.body),
        _ => None,
    };
    let site =
        |whole, value| Some(place.site_at(CHANGE_RESULT, "return", span(whole), mutant(place, value)?));
    let tuple = value.filter(|value| place.operators.has(SKIP_FUTILE) && is_tuple(*value));
    let entries = tuple.map(|tuple| worked_out(tuple, place.text)).unwrap_or_default();
    if entries.is_empty() {
        return Vec::from_iter(value.and_then(|value| site(place.syntax, value)));
    }
    entries.into_iter().filter_map(|entry| site(entry, entry)).collect()
}

/// The entries of a tuple that are no constants. Each is a result, and `None` for them all would only crash the caller.
fn worked_out<'t>(tuple: Syntax<'t>, text: &str) -> Vec<Syntax<'t>> {
    let is_worked_out = |entry: &Syntax<'_>| {
        let is_formatted = descendants(*entry, |_| true).iter().any(|part| part.kind() == "interpolation");
        (is_formatted || !is_literal(*entry)) && !text[entry.byte_range()].starts_with('*')
    };
    let parts = |entry| if is_tuple(entry) { worked_out(entry, text) } else { vec![entry] };
    named_children(unbracketed(tuple)).into_iter().flat_map(parts).filter(is_worked_out).collect()
}

fn is_tuple(value: Syntax<'_>) -> bool {
    matches!(unbracketed(value).kind(), "tuple" | "expression_list")
}

fn mutant(place: &Place<'_>, value: Syntax<'_>) -> Option<Mutant> {
    let (inner, subjects) = (unbracketed(value), [place.source(value)]);
    let is_arbitrary = || {
        let name = calls::name(inner, place.text);
        place.operators.names(CHANGE_RESULT, "arbitrary").any(|listed| listed == name)
    };
    let other = match inner.kind() {
        "none" => return None,
        "true" => "False".to_owned(),
        "false" => "True".to_owned(),
        "integer" => plus_one(place.source(inner)),
        "tuple" | "expression_list" | "set" | "set_comprehension" | "generator_expression" | "lambda" => {
            "None".to_owned()
        }
        "call" | "await" if is_arbitrary() || gives_nothing(place, inner) => "None".to_owned(),
        _ => {
            let edits = vec![
                Edit::insert(value.start_byte(), format!("{CHANGE}((")),
                Edit::insert(value.end_byte(), "))"),
            ];
            return Some(Mutant {
                description: "a slightly different value, or None".into(),
                ..Mutant::new(edits, &subjects)
            });
        }
    };
    Some(Mutant::new(vec![place.replace_word(value, &other)], &subjects))
}

/// Whether `call` is returned only for what it does, so that the mutant should leave it undone. It is so if the
/// function is declared to return `None`, or calls a method of its class that returns nothing.
fn gives_nothing(place: &Place<'_>, call: Syntax<'_>) -> bool {
    let is_function = |syntax: &Syntax<'_>| syntax.kind() == "function_definition";
    let field = |syntax: Syntax<'_>, name| syntax.child_by_field_name(name).map(|part| place.source(part));
    let gives_something = |inner: &Syntax<'_>| match inner.kind() {
        "return_statement" => inner.named_child_count() > 0,
        // One that raises or does nothing may be there for a subclass to write.
        "block" => statements(*inner).is_empty(),
        kind => matches!(kind, "yield" | "raise_statement" | "pass_statement" | "ellipsis"),
    };
    let Some(function) = ancestors(call).find(is_function) else { return false };
    let name = calls::name(call, place.text);
    let class = ancestors(function).find(|outer| outer.kind() == "block").map(named_children);
    let is_called = |method: &Syntax<'_>| {
        is_function(method)
            && name.strip_prefix("self.").is_some_and(|name| field(*method, "name") == Some(name))
    };
    let method = class.and_then(|members| members.into_iter().find(is_called));
    field(function, "return_type") == Some("None")
        || method.is_some_and(|method| !descendants(method, |_| true).iter().any(gives_something))
}
