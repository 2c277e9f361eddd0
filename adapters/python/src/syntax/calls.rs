//! Calls: what they are named, and which of them are emits.

use sm_sdk::Operators;
use sm_sdk::syntax::{Syntax, named_children};

use super::unbracketed;

/// The dotted name of what `syntax` calls or refers to, without the arguments of the calls on the way: `a.b().c`.
pub fn name(syntax: Syntax<'_>, text: &str) -> String {
    fn spelled(syntax: Syntax<'_>, text: &str) -> String {
        let part =
            |field| syntax.child_by_field_name(field).map(|part| spelled(part, text)).unwrap_or_default();
        match syntax.kind() {
            "identifier" => text[syntax.byte_range()].to_owned(),
            "attribute" => format!("{}.{}", part("object"), part("attribute")),
            "call" => part("function") + "()",
            _ => String::new(),
        }
    }
    spelled(syntax.child_by_field_name("function").unwrap_or(syntax), text)
}

/// The call that is all of `statement`, with or without `await`.
pub fn made_by(statement: Syntax<'_>) -> Option<Syntax<'_>> {
    let [value] = named_children(statement)[..] else { return None };
    let mut value = Some(unbracketed(value)).filter(|_| statement.kind() == "expression_statement")?;
    if value.kind() == "await" {
        value = unbracketed(named_children(value).pop()?);
    }
    (value.kind() == "call").then_some(value)
}

pub fn is_emit(call: Syntax<'_>, text: &str, operators: &Operators) -> bool {
    match name(call, text).rsplit('.').collect::<Vec<_>>()[..] {
        [method, receiver, ..] => operators.is_emit(receiver, method),
        // As after `from warnings import warn`.
        [function] => function == "warn" && operators.is_emit("warnings", function),
        [] => false,
    }
}
