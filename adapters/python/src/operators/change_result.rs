//! `return x` gives another value of the type that `x` turns out to have.

use sm_sdk::operators::CHANGE_RESULT;
use sm_sdk::syntax::{Syntax, named_children, plus_one, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::unbracketed;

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
        |value| Some(place.site_at(CHANGE_RESULT, "return", span(place.syntax), mutant(place, value)?));
    Vec::from_iter(value.and_then(site))
}

fn mutant(place: &Place<'_>, value: Syntax<'_>) -> Option<Mutant> {
    let (inner, subjects) = (unbracketed(value), [place.source(value)]);
    let other = match inner.kind() {
        "none" => return None,
        "true" => "False".to_owned(),
        "false" => "True".to_owned(),
        "integer" => plus_one(place.source(inner)),
        "tuple" | "expression_list" | "set" | "set_comprehension" | "generator_expression" | "lambda" => {
            "None".to_owned()
        }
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
