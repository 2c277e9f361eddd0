//! The sites at one place in the tree, and their mutants.

use sm_sdk::operators::{
    DROP_EMIT, EMPTY_HANDLER, MUTE_EMIT, NUDGE_CONSTANT, RAISE_AGAIN, RETURN_NOTHING, SWAP_ERROR,
    SWAP_OPERATOR, SWAP_RAISED_TYPE,
};
use sm_sdk::syntax::{Chain, Syntax, ancestors, bracket, descendants, named_children, span};
use sm_sdk::{Edit, Mutant, Operators, Site, Span};

use crate::{effects, errors, logic};

/// One piece of syntax in a function.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub syntax: Syntax<'a>,
    pub text: &'a str,
    pub operators: &'a Operators,
    pub node: usize,
}

impl Place<'_> {
    pub fn site(&self, operator: &str, kind: &str, part: Span, mutant: Mutant) -> Site {
        Site { probe: statement_start(self.syntax), ..Site::of(self.node, operator, kind, part, mutant) }
    }

    /// A site whose one mutant has `text` in place of all of this syntax.
    pub fn replaced(&self, operator: &str, kind: &str, text: &str) -> Site {
        let whole = span(self.syntax);
        self.site(operator, kind, whole, Mutant::new(vec![Edit::replace(whole, text)], &[]))
    }
}

/// The host keeps the sites of the operators that its rubric names, and drops the others.
pub fn at(place: Place<'_>) -> Vec<Site> {
    if logic::is_noise(place) {
        Vec::new()
    } else {
        [basic(place), effects::at(place), logic::at(place)].concat()
    }
}

/// Those of version 2, and those of version 3 that share a site with one of them.
fn basic(place @ Place { syntax, text, operators, node }: Place<'_>) -> Vec<Site> {
    let site = |operator, kind, mutants| Site {
        probe: statement_start(syntax),
        ..Site::new(node, operator, kind, span(syntax), mutants)
    };
    let raise = |value: Syntax<'_>, other: &str| {
        vec![
            site(SWAP_RAISED_TYPE, "raise", vec![vec![Edit::replace(span(value), other)]]),
            site(SWAP_ERROR, "raise", vec![errors::swapped(value)]),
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
        "expression_statement" if is_emit(syntax, text, operators) => vec![silenced(place)],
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
            let again = errors::raised_again(syntax, body, text);
            let again = again.map(|edit| site(RAISE_AGAIN, "except", vec![vec![edit]]));
            let handler = Some(handler).filter(|handler| !(handler.vacuous && operators.has(RAISE_AGAIN)));
            let probe = (body.start_byte() + 1..body.start_byte() + 2).into();
            handler.into_iter().chain(again).map(|site| Site { probe, ..site }).collect()
        }
        "binary_expression" if logic::is_forced(place) => Vec::new(),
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
    let is_zero = |value: Syntax<'_>| {
        matches!(&text[value.byte_range()], "nil" | "false" | "0" | "\"\"")
            || text[value.byte_range()].ends_with("{}")
    };
    let is_own = !ancestors(statement).any(|outer| outer.kind() == "func_literal");
    let zeros: Vec<_> = errors::result_types(statement, text).into_iter().map(errors::zero).collect();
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

/// A call of `log.Print…`, or of a level of `slog` or of a logger.
pub fn is_emit(statement: Syntax<'_>, text: &str, operators: &Operators) -> bool {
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
        Some(operators.is_emit(receiver, level) || operators.is_emit(receiver, method))
    };
    check().unwrap_or(false)
}

/// Arguments that call something are still evaluated.
fn silenced(place: Place<'_>) -> Site {
    let mut calls =
        descendants(place.syntax, |_| true).into_iter().filter(|inner| inner.kind() == "call_expression");
    match (calls.next().and_then(|emit| emit.child_by_field_name("function")), calls.next()) {
        (Some(callee), Some(_)) => {
            let edits = vec![Edit::replace(span(callee), "func(...interface{}) {}")];
            place.site(MUTE_EMIT, "emit", span(place.syntax), Mutant::in_words(edits, "emit nothing"))
        }
        _ => place.replaced(DROP_EMIT, "emit", "{}"),
    }
}
