//! Which functions are nodes, and what they are called.

use sm_sdk::syntax::{Syntax, named_children};

/// These take a callback, and give something other than a function that wraps it.
const CALLBACK_TAKERS: [&str; 27] = [
    "map",
    "flatMap",
    "filter",
    "find",
    "findIndex",
    "findLast",
    "findLastIndex",
    "reduce",
    "reduceRight",
    "some",
    "every",
    "forEach",
    "sort",
    "toSorted",
    "from",
    "groupBy",
    "then",
    "catch",
    "finally",
    "replace",
    "replaceAll",
    "setTimeout",
    "setInterval",
    "setImmediate",
    "requestAnimationFrame",
    "queueMicrotask",
    "useMemo",
];

pub fn is_function(syntax: Syntax<'_>) -> bool {
    syntax.is_named()
        && matches!(
            syntax.kind(),
            "function_declaration"
                | "generator_function_declaration"
                | "method_definition"
                | "arrow_function"
                | "function_expression"
                | "generator_function"
        )
}

pub fn is_class(syntax: Syntax<'_>) -> bool {
    syntax.is_named() && matches!(syntax.kind(), "class_declaration" | "abstract_class_declaration" | "class")
}

/// Brackets and type assertions, which change no value.
pub fn is_transparent(syntax: Syntax<'_>) -> bool {
    matches!(
        syntax.kind(),
        "parenthesized_expression" | "as_expression" | "satisfies_expression" | "non_null_expression"
    )
}

pub fn unwrapped(syntax: Syntax<'_>) -> Syntax<'_> {
    named_children(syntax)
        .first()
        .filter(|_| is_transparent(syntax))
        .map_or(syntax, |inner| unwrapped(*inner))
}

/// The name of a function or a class, with the syntax that gives it that name. `None` for a mere callback.
pub fn binding<'t>(definition: Syntax<'t>, text: &str) -> Option<(String, Syntax<'t>)> {
    let spelled =
        |name: Syntax<'_>| sm_sdk::syntax::one_line(text[name.byte_range()].trim_matches(['"', '\'']));
    let own_name = definition.child_by_field_name("name").map(spelled);
    if definition.kind().ends_with("_declaration") || definition.kind() == "method_definition" {
        return Some((own_name?, definition));
    }
    let mut value = definition;
    loop {
        let holder = value.parent()?;
        let is = |field| holder.child_by_field_name(field) == Some(value);
        let name = match holder.kind() {
            _ if is_transparent(holder) => None,
            "arguments" if is_wrapper(holder, text) => {
                value = holder;
                None
            }
            "variable_declarator" if is("value") => {
                Some(holder.child_by_field_name("name").filter(|name| name.kind() == "identifier")?)
            }
            "pair" if is("value") => holder.child_by_field_name("key"),
            "field_definition" if is("value") => holder.child_by_field_name("property"),
            "public_field_definition" if is("value") => holder.child_by_field_name("name"),
            "assignment_expression" if is("right") => {
                let target = holder.child_by_field_name("left")?;
                Some(
                    target
                        .child_by_field_name("property")
                        .or((target.kind() == "identifier").then_some(target))?,
                )
            }
            "export_statement" => return Some((own_name.unwrap_or("default".into()), holder)),
            _ => return None,
        };
        match name {
            Some(name) => return Some((spelled(name), holder)),
            None => value = value.parent()?,
        }
    }
}

/// Whether these are the arguments of a call such as `memo(f)` or `React.forwardRef(f)`.
fn is_wrapper(arguments: Syntax<'_>, text: &str) -> bool {
    let check = || {
        let callee = arguments
            .parent()
            .filter(|call| call.kind() == "call_expression")?
            .child_by_field_name("function")?;
        let name = &text[callee.child_by_field_name("property").unwrap_or(callee).byte_range()];
        // A method of a value, as opposed to a function of a library, is given a callback.
        let is_library = |object: Syntax<'_>| {
            let is_at_top = !sm_sdk::syntax::ancestors(object).any(is_function);
            object.kind() == "identifier"
                && (is_at_top
                    || text[object.byte_range()].starts_with(|c: char| c.is_uppercase() || c == '_'))
        };
        let functions = named_children(arguments)
            .into_iter()
            .filter(|argument| is_function(unwrapped(*argument)))
            .count();
        Some(
            functions <= 1
                && !CALLBACK_TAKERS.contains(&name)
                && callee.child_by_field_name("object").is_none_or(is_library),
        )
    };
    check().unwrap_or(false)
}
