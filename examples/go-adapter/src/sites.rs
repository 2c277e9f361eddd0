//! The sites at one place in the tree, and their mutants.

use sm_sdk::operators::{
    DROP_EMIT, EMPTY_HANDLER, NUDGE_CONSTANT, RETURN_NOTHING, SWAP_OPERATOR, SWAP_RAISED_TYPE,
};
use sm_sdk::syntax::{Chain, Syntax, Tree, ancestors, bracket, descendants, named_children, span};
use sm_sdk::{Edit, Operators, Site, Span};

use crate::errors;

pub fn at(syntax: Syntax<'_>, text: &str, operators: &Operators, node: usize) -> Vec<Site> {
    let site = |operator, kind, mutants| Site {
        probe: statement_start(syntax),
        ..Site::new(node, operator, kind, span(syntax), mutants)
    };
    let raise = |value: Syntax<'_>, other: &str| {
        vec![
            site(SWAP_RAISED_TYPE, "raise", vec![vec![Edit::replace(span(value), other)]]),
            site(NUDGE_CONSTANT, "raise", errors::nudges(value, text)),
        ]
    };
    match syntax.kind() {
        "return_statement" => match errors::returned_error(syntax, text) {
            Some(error) => raise(error, "nil"),
            None => Vec::from_iter(
                return_zero(syntax, text).map(|edit| site(RETURN_NOTHING, "return", vec![vec![edit]])),
            ),
        },
        "expression_statement" if is_emit(syntax, text, operators) => {
            vec![site(DROP_EMIT, "emit", vec![vec![Edit::replace(span(syntax), "{}")]])]
        }
        "expression_statement" => {
            errors::panic_value(syntax, text).map(|value| raise(value, "struct{}{}")).unwrap_or_default()
        }
        "binary_expression" if errors::is_check(syntax, text) => {
            let Some(body) = syntax.parent().and_then(|branch| branch.child_by_field_name("consequence"))
            else {
                return Vec::new();
            };
            let handler = match errors::nudges(body, text) {
                nudges if !nudges.is_empty() => site(NUDGE_CONSTANT, "except", nudges),
                _ if named_children(body).is_empty() => {
                    Site { vacuous: true, ..site(EMPTY_HANDLER, "except", Vec::new()) }
                }
                _ => site(EMPTY_HANDLER, "except", vec![vec![Edit::replace(span(body), "{}")]]),
            };
            vec![Site { probe: (body.start_byte() + 1..body.start_byte() + 2).into(), ..handler }]
        }
        "binary_expression" => Vec::from_iter(
            swap(syntax, operators)
                .map(|(span, edits)| Site { span, ..site(SWAP_OPERATOR, "operator", vec![edits]) }),
        ),
        _ => Vec::new(),
    }
}

/// Go counts blocks of statements, which do not cover a `case`'s own expressions or an `else if`'s start.
fn statement_start(syntax: Syntax<'_>) -> Span {
    let is_statement = |outer: &Syntax<'_>| {
        outer.kind() == "if_statement"
            || outer.parent().is_some_and(|parent| parent.kind() == "statement_list")
    };
    let start =
        std::iter::once(syntax).chain(ancestors(syntax)).find(is_statement).unwrap_or(syntax).start_byte();
    (start..start + 1).into()
}

fn return_zero(statement: Syntax<'_>, text: &str) -> Option<Edit> {
    let values = *named_children(statement).first()?;
    let zero = |kind: &str| match kind {
        "bool" => "false".to_owned(),
        "string" => "\"\"".to_owned(),
        "byte" | "rune" | "int" | "int32" | "int64" | "uint" | "uint32" | "uint64" | "float32"
        | "float64" => "0".to_owned(),
        _ if kind == "error"
            || kind == "any"
            || ["*", "[]", "map[", "func("].iter().any(|start| kind.starts_with(start)) =>
        {
            "nil".to_owned()
        }
        _ => format!("*new({kind})"),
    };
    let is_zero = |value: Syntax<'_>| {
        matches!(&text[value.byte_range()], "nil" | "false" | "0" | "\"\"")
            || text[value.byte_range()].ends_with("{}")
    };
    let is_own = !ancestors(statement).any(|outer| outer.kind() == "func_literal");
    let zeros: Vec<_> = errors::result_types(statement, text).into_iter().map(zero).collect();
    (is_own && !named_children(values).into_iter().all(is_zero))
        .then(|| Edit::replace(span(values), zeros.join(", ")))
}

fn swap(expression: Syntax<'_>, operators: &Operators) -> Option<(Span, Vec<Edit>)> {
    const WORDS: [(&str, &str); 2] = [("and", "&&"), ("or", "||")];
    let from = expression.child_by_field_name("operator")?.kind();
    let word = WORDS.iter().find(|(_, own)| *own == from);
    let to = operators.swap(word.map_or(from, |(name, _)| name))?;
    let to = WORDS.iter().find(|(name, _)| *name == to).map_or(to, |(_, own)| own);
    let chain = Chain::of(expression, word.is_some())?;
    let mut edits: Vec<_> = chain
        .tokens
        .iter()
        .map(|token| {
            Edit::replace(
                span(*token),
                if token.next_sibling().is_some_and(|next| {
                    next.start_byte() == token.end_byte() && next.kind() == "unary_expression"
                }) {
                    format!("{to} ")
                } else {
                    to.to_owned()
                },
            )
        })
        .collect();
    if word.is_some() {
        let is_logic = |other: &Syntax<'_>| {
            other.child_by_field_name("operator").is_some_and(|token| matches!(token.kind(), "&&" | "||"))
        };
        let whole = expression.parent().filter(is_logic).map(|_| expression);
        edits.extend(
            whole
                .into_iter()
                .chain(chain.operands.into_iter().filter(is_logic))
                .flat_map(|inner| bracket(span(inner))),
        );
    }
    Some((span(chain.tokens[0]), edits))
}

/// A call of `log.Print…`, or of a level of `slog` or of a logger, whose arguments call nothing.
fn is_emit(statement: Syntax<'_>, text: &str, operators: &Operators) -> bool {
    let check = || {
        let call = named_children(statement).pop()?;
        let callee = call.child_by_field_name("function")?;
        let receiver = text[callee.child_by_field_name("operand")?.byte_range()].rsplit('.').next()?;
        let method = &text[callee.child_by_field_name("field")?.byte_range()];
        let level =
            method.trim_end_matches("Context").trim_end_matches("ln").trim_end_matches('f').to_lowercase();
        let (receiver, level) = (
            if receiver == "slog" { "log" } else { receiver },
            if level == "print" { "log" } else { &level },
        );
        let arguments = descendants(call.child_by_field_name("arguments")?, |_| true);
        Some(
            (operators.is_emit(receiver, level) || operators.is_emit(receiver, method))
                && !arguments.iter().any(|inner| inner.kind() == "call_expression"),
        )
    };
    check().unwrap_or(false)
}

/// Go refuses a variable or an import that is not used. So the code that a mutant takes out stays beside
/// it, where it cannot run.
pub fn keep_names_in_use(tree: &Tree, text: &str, edits: &[Edit]) -> Option<Vec<Edit>> {
    let [edit] = edits else { return None };
    let edited = tree.root_node().named_descendant_for_byte_range(edit.span.start, edit.span.end)?;
    let edited =
        std::iter::once(edited).chain(ancestors(edited).take_while(|outer| span(*outer) == edit.span));
    let edited = edited
        .filter(|inner| inner.kind() != "statement_list")
        .last()
        .filter(|inner| span(*inner) == edit.span)?;
    if edited.kind() == "block" {
        return Some(vec![Edit::replace(edit.span, format!("{{ if false {} }}", &text[edit.span.range()]))]);
    }
    let statement = std::iter::once(edited)
        .chain(ancestors(edited))
        .find(|outer| outer.kind().ends_with("_statement"))?;
    matches!(statement.kind(), "return_statement" | "expression_statement").then(|| {
        vec![
            Edit::insert(
                statement.start_byte(),
                format!("if false {{ {} }}; ", &text[statement.byte_range()]),
            ),
            edit.clone(),
        ]
    })
}
