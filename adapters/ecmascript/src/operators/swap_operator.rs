//! One arithmetic, comparison or logical operator becomes another, and the grouping around it stays.

use sm_sdk::operators::{FORCE_CONDITION, SWAP_OPERATOR};
use sm_sdk::syntax::{Chain, Syntax, ancestors, bracket, span};
use sm_sdk::{Edit, Operators, Site, Span};

use super::Place;
use super::force_condition::CONDITIONS;
use crate::syntax::is_in_block;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "binary_expression" {
        return Vec::new();
    }
    let operator = place.syntax.child_by_field_name("operator").map_or("", |operator| operator.kind());
    let is_logic = !matches!(operator, "+" | "-" | "*" | "/" | "%" | "**");
    if is_logic && place.operators.has(FORCE_CONDITION) && CONDITIONS.is_forced(place.syntax, place.text) {
        return Vec::new();
    }
    let site = |(span, edits)| Site::new(place.node, SWAP_OPERATOR, "operator", span, vec![edits]);
    Vec::from_iter(swap(place.syntax, place.text, place.operators).map(site))
}

/// The operators that can be swapped, from the loosest to the tightest: their names in the rubric, and here.
const LADDER: [&[(&str, &str)]; 7] = [
    &[("or", "||")],
    &[("and", "&&")],
    &[("==", "=="), ("!=", "!="), ("===", "==="), ("!==", "!==")],
    &[("<", "<"), ("<=", "<="), (">", ">"), (">=", ">=")],
    &[("+", "+"), ("-", "-")],
    &[("*", "*"), ("/", "/"), ("%", "%")],
    &[("**", "**")],
];

fn find(is_meant: impl Fn(&(&str, &str)) -> bool) -> Option<(usize, &'static (&'static str, &'static str))> {
    LADDER
        .iter()
        .enumerate()
        .find_map(|(precedence, rung)| Some((precedence, rung.iter().find(|pair| is_meant(pair))?)))
}

/// The swap of one expression's operator, with that operator's span.
fn swap(expression: Syntax<'_>, text: &str, operators: &Operators) -> Option<(Span, Vec<Edit>)> {
    let spelled = expression.child_by_field_name("operator")?.kind();
    let (old_precedence, (name, _)) = find(|(_, own)| *own == spelled)?;
    let swapped = operators.swap(name)?;
    let (new_precedence, (_, to)) = find(|(name, _)| *name == swapped)?;
    let chain = Chain::of(expression, matches!(spelled, "&&" | "||"))?;
    // `a+-b` must not become `a--b`, nor `a*/x/` the start of a comment.
    let replace = |token: &Syntax<'_>| {
        let is_crowded = text[token.end_byte()..].starts_with(['+', '-', '/', '*', '!'])
            || text[..token.start_byte()].ends_with(['+', '-', '/']);
        Edit::replace(span(*token), if is_crowded { format!(" {to} ") } else { (*to).to_owned() })
    };
    let mut edits: Vec<_> = chain.tokens.iter().map(replace).collect();
    if old_precedence != new_precedence {
        // Beside `&&` and `||`, only each other bind loosely enough to matter.
        let competes = |other: &Syntax<'_>| {
            let operator =
                other.child_by_field_name("operator").filter(|_| other.kind() == "binary_expression");
            operator.is_some_and(|token| new_precedence > 1 || matches!(token.kind(), "&&" | "||"))
        };
        let whole = expression.parent().filter(competes).map(|_| expression);
        edits.extend(
            whole
                .into_iter()
                .chain(chain.operands.iter().copied().filter(competes))
                .flat_map(|inner| bracket(span(inner))),
        );
        // A line that starts with a bracket continues the one before, unless that ends in a semicolon.
        let statement = ancestors(expression)
            .take_while(|outer| outer.start_byte() == expression.start_byte())
            .find(|outer| outer.kind() == "expression_statement");
        if let Some(opening) = edits.iter_mut().find(|edit| edit.span.start == expression.start_byte())
            && statement
                .is_some_and(|statement| statement.prev_named_sibling().is_some() && is_in_block(statement))
        {
            opening.text.insert(0, ';');
        }
    }
    Some((span(chain.tokens[0]), edits))
}
