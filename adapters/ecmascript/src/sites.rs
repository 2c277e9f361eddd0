//! The sites at one place in the tree, and their mutants.

use sm_sdk::operators::{
    DROP_EMIT, EMPTY_HANDLER, NUDGE_CONSTANT, RETURN_NOTHING, SWAP_OPERATOR, SWAP_RAISED_TYPE,
};
use sm_sdk::syntax::{self, Syntax, ancestors, descendants, named_children, span};
use sm_sdk::{Edit, Operators, Site, Span};

use crate::functions::unwrapped;
use crate::swaps;

/// Types and module specifiers hold no sites.
pub fn holds_none(syntax: Syntax<'_>, text: &str) -> bool {
    match syntax.kind() {
        "type_annotation"
        | "type_arguments"
        | "type_parameters"
        | "type_alias_declaration"
        | "interface_declaration"
        | "literal_type"
        | "ambient_declaration"
        | "import_statement" => true,
        "call_expression" => syntax
            .child_by_field_name("function")
            .is_some_and(|callee| matches!(&text[callee.byte_range()], "import" | "require")),
        _ => false,
    }
}

pub fn at(
    syntax: Syntax<'_>,
    text: &str,
    operators: &Operators,
    node: usize,
    is_in_callback: bool,
) -> Vec<Site> {
    // Coverage is asked about a statement's first byte, so that the functions inside it do not answer.
    let probe = Span { start: syntax.start_byte(), end: syntax.start_byte() + 1 };
    let statement =
        |operator, kind, mutants| Site { probe, ..Site::new(node, operator, kind, span(syntax), mutants) };
    let branch =
        |operator, kind, mutants| Site { counts_outward: true, ..statement(operator, kind, mutants) };
    match syntax.kind() {
        "return_statement" if !is_in_callback => {
            let mutant = named_children(syntax).pop().and_then(|value| return_null(value, text));
            Vec::from_iter(mutant.map(|mutant| statement(RETURN_NOTHING, "return", mutant)))
        }
        "arrow_function" if !is_in_callback => {
            let body = syntax.child_by_field_name("body").filter(|body| body.kind() != "statement_block");
            Vec::from_iter(body.and_then(|body| {
                Some(Site::new(node, RETURN_NOTHING, "return", span(body), return_null(body, text)?))
            }))
        }
        "binary_expression" => Vec::from_iter(
            swaps::at(syntax, text, operators)
                .map(|(span, edits)| Site::new(node, SWAP_OPERATOR, "operator", span, vec![edits])),
        ),
        "throw_statement" => vec![
            branch(SWAP_RAISED_TYPE, "raise", Vec::from_iter(throw_plain_object(syntax, text))),
            branch(NUDGE_CONSTANT, "raise", nudges(syntax, text)),
        ],
        "catch_clause" => {
            let Some(body) = syntax.child_by_field_name("body") else { return Vec::new() };
            let nudges = nudges(syntax, text);
            let handler = match named_children(body)[..] {
                _ if !nudges.is_empty() => branch(NUDGE_CONSTANT, "except", nudges),
                [] => Site { vacuous: true, ..branch(EMPTY_HANDLER, "except", Vec::new()) },
                _ => branch(EMPTY_HANDLER, "except", vec![vec![Edit::replace(span(body), "{}")]]),
            };
            vec![Site { span: (syntax.start_byte()..body.start_byte()).into(), probe: span(body), ..handler }]
        }
        "expression_statement" if is_emit(syntax, text, operators) => {
            vec![statement(DROP_EMIT, "emit", vec![vec![Edit::replace(span(syntax), ";")]])]
        }
        _ => Vec::new(),
    }
}

fn return_null(value: Syntax<'_>, text: &str) -> Option<Vec<Vec<Edit>>> {
    let is_joined = text[..value.start_byte()].ends_with(char::is_alphabetic);
    // Without its own semicolon, `null` could run on into the next line where the old value could not.
    let runs_on = text[value.end_byte()..].trim_start().starts_with(['(', '[', '`']);
    let null = format!("{}null{}", if is_joined { " " } else { "" }, if runs_on { ";" } else { "" });
    (!matches!(unwrapped(value).kind(), "null" | "undefined"))
        .then(|| vec![vec![Edit::replace(span(value), null)]])
}

/// Throws a value that is no `Error`, but has the same message. A rethrow has no such mutant.
fn throw_plain_object(throw: Syntax<'_>, text: &str) -> Option<Vec<Edit>> {
    let value = *named_children(throw).first()?;
    let thrown = unwrapped(value);
    let is_caught = |outer: Syntax<'_>| {
        outer.kind() == "catch_clause"
            && outer
                .child_by_field_name("parameter")
                .is_some_and(|name| text[name.byte_range()] == text[thrown.byte_range()])
    };
    let is_swappable =
        matches!(thrown.kind(), "new_expression" | "call_expression" | "member_expression" | "identifier");
    (is_swappable && !ancestors(throw).any(is_caught)).then(|| {
        vec![Edit::insert(value.start_byte(), "{ message: ("), Edit::insert(value.end_byte(), ").message }")]
    })
}

fn nudges(syntax: Syntax<'_>, text: &str) -> Vec<Vec<Edit>> {
    let nudge = |constant: Syntax<'_>| {
        let literal = &text[constant.byte_range()];
        let changed = match constant.kind() {
            _ if !constant.is_named() => return None,
            "number" if literal.ends_with('n') => format!("({literal} + 1n)"),
            "number" => syntax::plus_one(literal),
            "true" => "false".into(),
            "false" => "true".into(),
            "null" => "0".into(),
            _ => return None,
        };
        Some(vec![Edit::replace(span(constant), changed)])
    };
    descendants(syntax, |inner| !holds_none(inner, text)).into_iter().filter_map(nudge).collect()
}

fn is_emit(statement: Syntax<'_>, text: &str, operators: &Operators) -> bool {
    let check = || {
        let call = named_children(statement).pop().filter(|call| call.kind() == "call_expression")?;
        let callee = call.child_by_field_name("function")?;
        let (receiver, method) =
            (unwrapped(callee.child_by_field_name("object")?), callee.child_by_field_name("property")?);
        let last_name = receiver.child_by_field_name("property").unwrap_or(receiver);
        let arguments = descendants(call.child_by_field_name("arguments")?, |_| true);
        Some(
            operators.is_emit(&text[last_name.byte_range()], &text[method.byte_range()])
                && !arguments.iter().any(|inner| {
                    matches!(inner.kind(), "call_expression" | "new_expression" | "await_expression")
                }),
        )
    };
    check().unwrap_or(false)
}
