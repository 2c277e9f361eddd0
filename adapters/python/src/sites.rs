//! The sites at one place in the tree, and their mutants.

use sm_sdk::operators::{
    DROP_EMIT, EMPTY_HANDLER, NUDGE_CONSTANT, RETURN_NOTHING, SWAP_OPERATOR, SWAP_RAISED_TYPE,
};
use sm_sdk::syntax::{self, Syntax, children, descendants, named_children, span};
use sm_sdk::{Edit, Operators, Site, Span};

use crate::nodes::block_span;
use crate::swaps;

pub fn at(syntax: Syntax<'_>, text: &str, operators: &Operators, node: usize, statement: Span) -> Vec<Site> {
    let site = |operator, kind, span, mutants| Site {
        probe: statement,
        ..Site::new(node, operator, kind, span, mutants)
    };
    let branch =
        |operator, kind, mutants| Site { counts_outward: true, ..site(operator, kind, statement, mutants) };
    match syntax.kind() {
        "return_statement" => {
            let value = named_children(syntax).pop().filter(|value| unbracketed(*value).kind() != "none");
            let mutant = value.map(|value| vec![vec![replace_word(value, "None", text)]]);
            Vec::from_iter(mutant.map(|mutant| site(RETURN_NOTHING, "return", statement, mutant)))
        }
        "binary_operator" | "boolean_operator" | "comparison_operator" => swaps::at(syntax, text, operators)
            .into_iter()
            .map(|(span, edits)| site(SWAP_OPERATOR, "operator", span, vec![edits]))
            .collect(),
        "raise_statement" => {
            let swap = raised_type(syntax).map(|raised| vec![replace_word(raised, "GeneratorExit", text)]);
            vec![
                branch(SWAP_RAISED_TYPE, "raise", Vec::from_iter(swap)),
                branch(NUDGE_CONSTANT, "raise", nudges(syntax, text)),
            ]
        }
        "except_clause" | "except_group_clause" => {
            let Some(body) = children(syntax).pop().and_then(block_span) else { return Vec::new() };
            let nudges = nudges(syntax, text);
            let handler = match &text[body.range()] {
                _ if !nudges.is_empty() => branch(NUDGE_CONSTANT, "except", nudges),
                "pass" => Site { vacuous: true, ..branch(EMPTY_HANDLER, "except", Vec::new()) },
                _ => branch(EMPTY_HANDLER, "except", vec![vec![Edit::replace(body, "pass")]]),
            };
            vec![Site { probe: body, ..handler }]
        }
        "expression_statement" if is_emit(syntax, text, operators) => {
            vec![site(DROP_EMIT, "emit", statement, vec![vec![Edit::replace(statement, "pass")]])]
        }
        _ => Vec::new(),
    }
}

pub fn unbracketed(syntax: Syntax<'_>) -> Syntax<'_> {
    match named_children(syntax)[..] {
        [inner] if syntax.kind() == "parenthesized_expression" => unbracketed(inner),
        _ => syntax,
    }
}

/// Keeps the new word from running into the keyword before it, as in `return(x)`.
fn replace_word(syntax: Syntax<'_>, word: &str, text: &str) -> Edit {
    let is_joined = text[..syntax.start_byte()].ends_with(char::is_alphabetic);
    Edit::replace(span(syntax), if is_joined { format!(" {word}") } else { word.to_owned() })
}

/// What names the type in `raise X(...)`, `raise X` or `raise a.X`.
pub fn raised_type(raise: Syntax<'_>) -> Option<Syntax<'_>> {
    let raised = unbracketed(*named_children(raise).first()?);
    match raised.kind() {
        "call" => raised.child_by_field_name("function"),
        "identifier" | "attribute" => Some(raised),
        _ => None,
    }
}

fn nudges(syntax: Syntax<'_>, text: &str) -> Vec<Vec<Edit>> {
    let nudge = |constant: Syntax<'_>| {
        let changed = match constant.kind() {
            "integer" | "float" => syntax::plus_one(&text[constant.byte_range()]),
            "true" => "False".into(),
            "false" => "True".into(),
            "none" => "0".into(),
            _ => return None,
        };
        Some(vec![Edit::replace(span(constant), changed)])
    };
    descendants(syntax, |_| true).into_iter().filter_map(nudge).collect()
}

fn is_emit(statement: Syntax<'_>, text: &str, operators: &Operators) -> bool {
    let check = || {
        let [call] = named_children(statement)[..] else { return None };
        let call = Some(unbracketed(call)).filter(|call| call.kind() == "call")?;
        let callee = call.child_by_field_name("function")?;
        let (receiver, method) =
            (callee.child_by_field_name("object")?, callee.child_by_field_name("attribute")?);
        let last_name = receiver.child_by_field_name("attribute").unwrap_or(receiver);
        let arguments = descendants(call.child_by_field_name("arguments")?, |_| true);
        Some(
            operators.is_emit(&text[last_name.byte_range()], &text[method.byte_range()])
                && !arguments.iter().any(|inner| matches!(inner.kind(), "call" | "await")),
        )
    };
    check().unwrap_or(false)
}
