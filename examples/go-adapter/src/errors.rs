//! Go's error paths: a returned error or a `panic` raises, and a check of `err` or of `recover()` handles.

use sm_sdk::Edit;
use sm_sdk::syntax::{self, Syntax, ancestors, descendants, named_children, span};

/// The types that the function around `statement` returns, one for each result.
pub fn result_types<'a>(statement: Syntax<'_>, text: &'a str) -> Vec<&'a str> {
    let function = ancestors(statement)
        .find(|outer| matches!(outer.kind(), "function_declaration" | "method_declaration" | "func_literal"));
    let Some(result) = function.and_then(|function| function.child_by_field_name("result")) else {
        return Vec::new();
    };
    if result.kind() != "parameter_list" {
        return vec![&text[result.byte_range()]];
    }
    let of_declaration = |declaration: Syntax<'_>| {
        let kind = declaration.child_by_field_name("type").map_or("", |kind| &text[kind.byte_range()]);
        vec![kind; named_children(declaration).len().saturating_sub(1).max(1)]
    };
    named_children(result).into_iter().flat_map(of_declaration).collect()
}

/// The error that a `return` gives, unless that is `nil`.
pub fn returned_error<'t>(statement: Syntax<'t>, text: &str) -> Option<Syntax<'t>> {
    let (values, types) =
        (named_children(*named_children(statement).first()?), result_types(statement, text));
    values
        .last()
        .copied()
        .filter(|last| values.len() == types.len() && types.last() == Some(&"error") && last.kind() != "nil")
}

/// The argument of a statement that is a call of `panic`.
pub fn panic_value<'t>(statement: Syntax<'t>, text: &str) -> Option<Syntax<'t>> {
    let call = named_children(statement).pop()?;
    let is_panic = &text[call.child_by_field_name("function")?.byte_range()] == "panic";
    named_children(call.child_by_field_name("arguments")?).pop().filter(|_| is_panic)
}

/// Whether `comparison` is all of the condition in `if err != nil` or `if r := recover(); r != nil`.
pub fn is_check(comparison: Syntax<'_>, text: &str) -> bool {
    let spelled = |owner: Syntax<'_>, field| {
        owner.child_by_field_name(field).map_or("", |part| &text[part.byte_range()])
    };
    let Some(branch) = comparison.parent().filter(|parent| parent.kind() == "if_statement") else {
        return false;
    };
    let left = spelled(comparison, "left");
    let is_error = left == "err"
        || left.ends_with("Err")
        || left == "recover()"
        || spelled(branch, "initializer").ends_with("recover()");
    is_error && spelled(comparison, "operator") == "!=" && spelled(comparison, "right") == "nil"
}

/// One mutant for each number and boolean, but none for the zero values that go with a returned error.
pub fn nudges(syntax: Syntax<'_>, text: &str) -> Vec<Vec<Edit>> {
    let is_filler = |inner: Syntax<'_>| {
        let statement = inner
            .parent()
            .and_then(|values| values.parent())
            .filter(|outer| outer.kind() == "return_statement");
        statement.and_then(|statement| returned_error(statement, text)).is_some_and(|error| error != inner)
    };
    let nudge = |constant: Syntax<'_>| {
        let changed = match constant.kind() {
            "int_literal" | "float_literal" => syntax::plus_one(&text[constant.byte_range()]),
            "true" => "false".into(),
            "false" => "true".into(),
            _ => return None,
        };
        (!is_filler(constant)).then(|| vec![Edit::replace(span(constant), changed)])
    };
    descendants(syntax, |_| true).into_iter().filter_map(nudge).collect()
}

/// The zero value of a type.
pub fn zero(kind: &str) -> String {
    let can_be_nil = ["error", "any"].contains(&kind)
        || ["*", "[]", "map[", "func("].iter().any(|start| kind.starts_with(start));
    match kind {
        "bool" => "false".to_owned(),
        "string" => "\"\"".to_owned(),
        _ if is_number(kind) => "0".to_owned(),
        _ if can_be_nil => "nil".to_owned(),
        _ => format!("*new({kind})"),
    }
}

pub fn is_number(kind: &str) -> bool {
    "byte rune int int32 int64 uint uint32 uint64 float32 float64".split(' ').any(|number| number == kind)
}

/// A plain error takes the place of `error`. The session gives each mutant's file what this names.
pub fn swapped(error: Syntax<'_>) -> Vec<Edit> {
    vec![Edit::replace(span(error), "anotherError{}")]
}

/// The `handler` of `check` passes its error on, unless it ends by returning one already.
pub fn raised_again(check: Syntax<'_>, handler: Syntax<'_>, text: &str) -> Option<Edit> {
    let error = &text[check.child_by_field_name("left")?.byte_range()];
    let last = named_children(handler).pop().and_then(|list| named_children(list).pop());
    if last.is_some_and(|last| last.kind() == "return_statement" && returned_error(last, text).is_some()) {
        return None;
    }
    let statement = match result_types(check, text).split_last() {
        Some((&"error", others)) if error.to_lowercase().ends_with("err") => {
            format!("return {}{error}", others.iter().map(|kind| zero(kind) + ", ").collect::<String>())
        }
        _ => format!("panic({error})"),
    };
    Some(Edit::replace(span(handler), format!("{{ {statement} }}")))
}
