//! A declared list or table loses one entry, a route one of its middlewares, and a class one of its mixins.

use super::{Break, Spot};
use crate::operators::{DROP_ENTRY, NUDGE_LIMIT};
use crate::syntax::{Syntax, ancestors, is_field, named_children};
use crate::{Edit, Mutant};

pub const TABLES: [&str; 6] = ["list", "tuple", "set", "dictionary", "array", "object"];

pub fn breaks(spot: Spot<'_>) -> Vec<Break> {
    let lists = |list, name: &str| spot.operators.lists(DROP_ENTRY, list, name);
    let mut entries = named_children(spot.syntax);
    match spot.syntax.kind() {
        "arguments" if is_route(spot) => entries = entries[1..entries.len() - 1].to_vec(),
        _ if !spot.is_declared => return Vec::new(),
        "expression_statement"
            if entries.iter().any(|&call| lists("statements", &spot.at(call).dotted_name())) =>
        {
            let (part, nothing) =
                (spot.syntax.byte_range(), if entries[0].kind() == "call" { "pass" } else { ";" });
            return vec![(part.clone().into(), Mutant::new(vec![Edit::replace(part, nothing)], &[]))];
        }
        "argument_list" if is_field(spot.syntax, "superclasses") && entries.len() > 1 => {
            entries.retain(|&base| lists("mixins", &spot.at(base).dotted_name()));
        }
        _ if entries.len() == 1 && spot.label().is_some_and(|label| lists("never_empty", &label)) => {
            return Vec::new();
        }
        _ if is_plain_table(spot) => entries = Vec::from_iter(entries.pop()),
        _ if is_table(spot.syntax) => entries.retain(|&entry| !only_names_code(entry)),
        _ => return Vec::new(),
    }
    entries.into_iter().map(|entry| spot.at(entry).dropped()).collect()
}

/// The arguments of `router.get("/path", middleware, handler)`.
fn is_route(arguments: Spot<'_>) -> bool {
    let all = named_children(arguments.syntax);
    let is_handler = |last: &Syntax<'_>| !matches!(last.kind(), "object" | "string");
    let call = arguments.syntax.parent().map(|call| arguments.at(call));
    all.len() > 2
        && arguments.at(all[0]).content().is_some_and(|path| arguments.text[path.range()].starts_with('/'))
        && all.last().is_some_and(is_handler)
        && call.is_some_and(|call| arguments.operators.lists(DROP_ENTRY, "routes", &call.dotted_name()))
}

/// An object among a call's arguments holds keywords, and a table in a list is a row of that.
fn is_table(syntax: Syntax<'_>) -> bool {
    let mut outward = ancestors(syntax).take_while(|outer| !outer.kind().ends_with("_statement"));
    TABLES.contains(&syntax.kind())
        && syntax.parent().is_some_and(|holder| !TABLES.contains(&holder.kind()))
        && !(syntax.kind() == "object" && outward.any(|outer| outer.kind() == "arguments"))
}

/// Without such an entry, whatever uses it can only crash. A function is a node of its own.
fn only_names_code(entry: Syntax<'_>) -> bool {
    let value = entry.child_by_field_name("value").filter(|_| entry.kind() == "pair").unwrap_or(entry);
    entry.kind() == "shorthand_property_identifier" || value.child_by_field_name("body").is_some()
}

/// Whether this entry's key names a limit.
pub fn is_limit(entry: Spot<'_>) -> bool {
    entry.key().is_some_and(|key| entry.operators.lists(NUDGE_LIMIT, "keywords", &key.to_lowercase()))
}

/// Whether this call only gives a text, as `_("Name")` does.
pub fn is_text(call: Spot<'_>) -> bool {
    call.operators.lists(DROP_ENTRY, "texts", &call.dotted_name())
}

/// Whether this is a table that holds nothing but data.
pub fn is_plain_table(spot: Spot<'_>) -> bool {
    fn is_data(spot: Spot<'_>) -> bool {
        let inner = || named_children(spot.syntax).into_iter().map(|part| spot.at(part));
        match spot.syntax.kind() {
            "pair" => !is_limit(spot) && inner().next_back().is_some_and(is_data),
            "call" | "call_expression" => is_text(spot),
            "string"
            | "concatenated_string"
            | "template_string"
            | "integer"
            | "float"
            | "number"
            | "true"
            | "false"
            | "none"
            | "null"
            | "unary_operator"
            | "unary_expression" => true,
            kind => TABLES.contains(&kind) && inner().all(is_data),
        }
    }
    is_table(spot.syntax) && is_data(spot)
}
