//! What a function returns. Its declared type says how to change that.

use sm_sdk::operators::{CHANGE_RESULT, DROP_EFFECT, RETURN_NOTHING};
use sm_sdk::syntax::{is_field, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::{Place, errors, has_word};

const NUMBERS: &str = "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize";

/// Whether its value is the function's. A block or a branch hands that on to its parts.
pub fn is_result(place: Place<'_>) -> bool {
    let is_handed_on = |inner: Place<'_>| {
        let outer = inner.parent();
        match outer.kind() {
            "block" => named_children(outer.syntax).last() == Some(&inner.syntax),
            "expression_statement" => !outer.source().ends_with(';'),
            "if_expression" => !is_field(inner.syntax, "condition"),
            "match_arm" => is_field(inner.syntax, "value"),
            "match_expression" => is_field(inner.syntax, "body"),
            kind => matches!(kind, "else_clause" | "match_block" | "unsafe_block"),
        }
    };
    let is_leaf =
        !["block", "if_", "match_", "else_", "expression_", "return_", "let_", "loop_", "while_", "for_"]
            .iter()
            .any(|start| place.kind().trim_start_matches("unsafe_").starts_with(start));
    let top = place.outward().find(|&inner| !is_handed_on(inner)).unwrap_or(place).parent();
    let is_in_closure =
        || top.outward().any(|outer| matches!(outer.kind(), "closure_expression" | "async_block"));
    is_leaf && (top.syntax == place.function || top.kind() == "return_expression" && !is_in_closure())
}

pub fn at(place: Place<'_>) -> Vec<Site> {
    let declared = place.function.child_by_field_name("return_type").filter(|_| is_result(place));
    let Some(declared) = declared.filter(|_| !errors::is_raise(place)) else { return Vec::new() };
    let (mut value, mut declared) = (place, place.at(declared));
    // What `Ok` or `Some` holds is the value.
    while let (Some("Ok" | "Some"), Some(inner), Some(held)) =
        (value.callee(), value.first_argument(), held(declared))
    {
        (value, declared) = (inner, held);
    }
    let name = &place.text[crate::nodes::field(place.function, "name").byte_range()];
    let is_blank =
        matches!(value.source(), "()" | "None" | "self") || matches!(value.callee(), Some("default"));
    let is_empty_maker =
        matches!(name, "new" | "default") && place.at(place.function).field("parameters").source() == "()";
    if is_blank || is_empty_maker {
        return Vec::new();
    }
    if name_of(declared).ends_with("Result") && held(declared).is_none_or(|held| held.source() == "()") {
        return vec![place.site(DROP_EFFECT, "effect", value.becomes("Ok(())", &[]))];
    }
    let site = |operator, text: Option<(String, &str)>| {
        let (text, description) = text?;
        let mutant = Mutant::in_words(vec![Edit::replace(span(value.syntax), text)], description);
        Some(place.site(operator, "return", Mutant { subjects: vec![place.source().into()], ..mutant }))
    };
    let sites = [site(CHANGE_RESULT, changed(value, declared)), site(RETURN_NOTHING, blank(value, declared))];
    sites.into_iter().flatten().collect()
}

/// The name of a type, without its path and its parameters.
fn name_of<'a>(declared: Place<'a>) -> &'a str {
    let plain = if declared.kind() == "generic_type" { declared.field("type") } else { declared };
    plain.field("name").source()
}

fn held(declared: Place<'_>) -> Option<Place<'_>> {
    let parameters = named_children(declared.syntax.child_by_field_name("type_arguments")?);
    Some(declared.at(parameters.into_iter().find(|parameter| parameter.kind() != "lifetime")?))
}

/// The new text, with words for it where that is ugly.
type Change = Option<(String, &'static str)>;

fn changed(value: Place<'_>, declared: Place<'_>) -> Change {
    let (operand, source) = (value.operand(), value.source());
    let is_literal = value.kind().ends_with("_literal");
    Some(match name_of(declared) {
        "bool" => (format!("!{operand}"), ""),
        "f32" | "f64" => (format!("{operand} + 1.0"), ""),
        name if has_word(NUMBERS, name) && is_literal => (format!("{operand} + 1"), ""),
        name if has_word(NUMBERS, name) => (format!("{name}::wrapping_add({source}, 1)"), "one more"),
        "String" => (format!("std::convert::identity::<String>({source}) + \"x\""), "one more letter"),
        "Vec" if !is_empty(value) => {
            (format!("{{ let mut all: Vec<_> = {source}; all.pop(); all }}"), "all but the last entry")
        }
        name if name.starts_with('&') && name.ends_with("str") && is_literal => ("\"x\"".into(), ""),
        _ => return blank(value, declared),
    })
}

/// The value is still worked out, since that may have effects.
fn blank(value: Place<'_>, declared: Place<'_>) -> Change {
    let source = value.source();
    let is_blank = matches!(source, "false" | "0" | "0.0" | "\"\"") || is_empty(value);
    Some(match name_of(declared) {
        _ if is_blank || crate::nodes::is_const(value.function, value.text) => return None,
        _ if declared.source().starts_with("impl ") => return None,
        "Option" => (format!("Option::filter({source}, |_| false)"), "None"),
        name if name.ends_with("Result") => {
            let text = format!(
                "core::result::Result::map({source}, |mut old| {{ core::mem::take(&mut old); old }})"
            );
            (text, "Ok with the default value")
        }
        _ => (format!("Some({source}).filter(|_| false).unwrap_or_default()"), "the default value"),
    })
}

/// Whether it is a new collection or text, with nothing in it.
fn is_empty(value: Place<'_>) -> bool {
    let kind = value.source().strip_suffix("::new()").unwrap_or_default();
    value.source() == "vec![]"
        || ["Vec", "VecDeque", "String", "Map", "Set"].iter().any(|end| kind.ends_with(end))
}
