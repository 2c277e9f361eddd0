//! Calls: what they are named, and which of them are emits.

use sm_sdk::Operators;
use sm_sdk::syntax::{Syntax, ancestors, named_children, one_line};

use super::functions::unwrapped;

/// The dotted name of what `syntax` calls or refers to, without the arguments of the calls on the way: `a.b().c`.
pub fn name(syntax: Syntax<'_>, text: &str) -> String {
    fn spelled(syntax: Syntax<'_>, text: &str) -> String {
        let syntax = unwrapped(syntax);
        let part =
            |field| syntax.child_by_field_name(field).map(|part| spelled(part, text)).unwrap_or_default();
        match syntax.kind() {
            "member_expression" => format!("{}.{}", part("object"), part("property")),
            "call_expression" => part("function") + "()",
            "new_expression" => part("constructor") + "()",
            kind if kind.ends_with("identifier") || matches!(kind, "this" | "super") => {
                text[syntax.byte_range()].to_owned()
            }
            _ => String::new(),
        }
    }
    let callee = syntax.child_by_field_name("function").or(syntax.child_by_field_name("constructor"));
    spelled(callee.unwrap_or(syntax), text)
}

/// The call that `value` is, with or without `await` or `void`.
pub fn made_by(value: Syntax<'_>) -> Option<Syntax<'_>> {
    let value = unwrapped(value);
    let is_void = value.child_by_field_name("operator").is_some_and(|operator| operator.kind() == "void");
    if is_void || matches!(value.kind(), "await_expression" | "expression_statement") {
        return made_by(named_children(value).pop()?);
    }
    (value.kind() == "call_expression").then_some(value)
}

/// Whether `holder` is a statement, or `void x`.
pub fn drops_its_value(holder: Syntax<'_>, text: &str) -> bool {
    holder.kind() == "expression_statement" || text[holder.byte_range()].starts_with("void ")
}

pub fn is_emit(call: Syntax<'_>, text: &str, operators: &Operators) -> bool {
    match name(call, text).rsplit('.').collect::<Vec<_>>()[..] {
        [method, receiver, ..] => operators.is_emit(receiver, method),
        _ => false,
    }
}

/// A function with no name is named for the call that takes it, and for that call's first string: `router.get(/a)`.
pub fn callback_name(function: Syntax<'_>, text: &str) -> String {
    let is_call = |outer: &Syntax<'_>| matches!(outer.kind(), "call_expression" | "new_expression");
    let arguments = ancestors(function).find(is_call).and_then(|call| call.child_by_field_name("arguments"));
    let Some((arguments, call)) = arguments
        .filter(|all| all.start_byte() < function.start_byte())
        .and_then(|all| Some((all, all.parent()?)))
    else {
        return "anonymous".into();
    };
    let first_string =
        named_children(arguments).into_iter().find(|one| matches!(one.kind(), "string" | "template_string"));
    let first_string =
        first_string.map(|string| one_line(text[string.byte_range()].trim_matches(['"', '\'', '`'])));
    // In `app.get(…).post(…)`, a handler keeps its name when another is added before it.
    let name = name(call, text);
    let name = match (name.split_once(['.', '(']), name.rsplit_once("().")) {
        (Some((first, _)), Some((_, last))) => format!("{first}.{last}"),
        _ => name.replace("()", ""),
    };
    format!("{name}({})", first_string.unwrap_or_default())
}
