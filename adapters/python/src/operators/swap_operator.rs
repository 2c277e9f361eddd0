//! One arithmetic, comparison or boolean operator becomes another, and the grouping around it stays.

use sm_sdk::operators::{FORCE_CONDITION, SWAP_OPERATOR};
use sm_sdk::syntax::{Chain, Syntax, bracket, children, one_line, span};
use sm_sdk::{Edit, Operators, Site, Span};

use super::Place;
use super::force_condition::CONDITIONS;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if !matches!(place.syntax.kind(), "binary_operator" | "boolean_operator" | "comparison_operator") {
        return Vec::new();
    }
    let is_logic = place.syntax.kind() != "binary_operator";
    if is_logic && place.operators.has(FORCE_CONDITION) && CONDITIONS.is_forced(place.syntax, place.text) {
        return Vec::new();
    }
    let site = |(span, edits)| Site { span, ..place.site(SWAP_OPERATOR, "operator", vec![edits]) };
    swaps(place.syntax, place.text, place.operators).into_iter().map(site).collect()
}

/// The swaps of the operators of one expression, each with its operator's span.
fn swaps(expression: Syntax<'_>, text: &str, operators: &Operators) -> Vec<(Span, Vec<Edit>)> {
    if expression.kind() == "comparison_operator" {
        let tokens = children(expression).into_iter().filter(|child| !child.is_named());
        let swap = |token: Syntax<'_>| {
            let to = operators.swap(&one_line(token.kind()))?;
            Some((span(token), vec![replace(token, to, text)]))
        };
        return tokens.filter_map(swap).collect();
    }
    Vec::from_iter(binary(expression, text, operators))
}

fn binary(expression: Syntax<'_>, text: &str, operators: &Operators) -> Option<(Span, Vec<Edit>)> {
    let from = expression.child_by_field_name("operator")?.kind();
    let to = operators.swap(from)?;
    let Chain { tokens, operands, .. } = Chain::of(expression, expression.kind() == "boolean_operator")?;
    let parent = expression.parent()?;
    let mut edits: Vec<_> = tokens.iter().map(|token| replace(*token, to, text)).collect();
    if precedence(from) != precedence(to) {
        // The grammar reads `await a ** b` as `await (a ** b)`, and Python does not.
        let whole = if parent.kind() == "await" { parent } else { expression };
        let is_operation =
            |other: &Syntax<'_>| other.kind() == expression.kind() || other.kind() == "unary_operator";
        if whole.parent().as_ref().is_some_and(is_operation) {
            edits.extend(bracket(span(whole)));
        }
        let loose = operands.into_iter().filter(|operand| operand.kind() == expression.kind());
        edits.extend(loose.flat_map(|operand| bracket(span(operand))));
    }
    Some((span(tokens[0]), edits))
}

/// Operators of one precedence get one answer.
fn precedence(operator: &str) -> &str {
    match operator {
        "+" | "-" => "+",
        "*" | "/" | "//" | "%" | "@" => "*",
        other => other,
    }
}

/// A word needs spaces that the symbol it replaces may not have had.
fn replace(token: Syntax<'_>, to: &str, text: &str) -> Edit {
    let needs_spaces =
        to.starts_with(char::is_alphabetic) && !text[token.start_byte()..].starts_with(char::is_alphabetic);
    Edit::replace(span(token), if needs_spaces { format!(" {to} ") } else { to.to_owned() })
}
