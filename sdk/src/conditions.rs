//! Forced conditions and shifted boundaries, which are the same in every language that is spelled like C or Python.

use crate::operators::FORCE_CONDITION;
use crate::syntax::{Chain, Syntax, bracket, children, descendants, named_children, one_line, span};
use crate::{Edit, Mutant, Operators, Span, shapes};

/// What a condition decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Which way to go. It is forced both ways.
    Branch,
    /// Whether to go round again. It is only forced false.
    Loop,
}

/// The conditions of one language.
#[derive(Clone, Copy, Debug)]
pub struct Conditions {
    decision: fn(Syntax<'_>, &str) -> Option<Decision>,
    always: &'static str,
    never: &'static str,
}

/// One condition, or one part of it, with the edit that forces it. That still evaluates it, so the mutant differs
/// from the real code only where the part goes the other way.
#[derive(Debug)]
#[non_exhaustive]
pub struct Forcing {
    /// The part.
    pub span: Span,
    /// Its mutant.
    pub mutant: Mutant,
    /// The way that the whole condition goes, on the real code, wherever the mutant differs. `None` if it may be either.
    pub differs_when: Option<bool>,
}

impl Forcing {
    /// Whether it only takes away a short cut, and so changes no result. It is a forcing of `condition`. The rubric
    /// lists the shapes of such guards: whole statements, and pairs of operands whose first is needless.
    pub fn only_drops_a_short_cut(&self, condition: Syntax<'_>, operators: &Operators, text: &str) -> bool {
        let statement = condition.parent().filter(|_| self.differs_when == Some(false));
        let part = condition.named_descendant_for_byte_range(self.span.start, self.span.end);
        let pair =
            part.and_then(|part| part.parent().filter(|pair| pair.child_by_field_name("left") == Some(part)));
        let mut guards = statement.into_iter().chain(pair);
        guards.any(|one| shapes::has_any(one, operators.names(FORCE_CONDITION, "short_cuts"), text))
    }
}

impl Conditions {
    /// `decision` says whether a piece of syntax in a text is all of a condition. `always` and `never` are what
    /// to write after one to force it, such as ` || true` and ` && false`.
    pub const fn new(
        decision: fn(Syntax<'_>, &str) -> Option<Decision>,
        always: &'static str,
        never: &'static str,
    ) -> Self {
        Self { decision, always, never }
    }

    /// The forcings of `syntax`, if it is all of a condition or heads a chain whose value is used. None of them
    /// is implied by another: for `a and b` they are `a` true, `b` true, and the whole false.
    pub fn forcings(&self, syntax: Syntax<'_>, text: &str) -> Vec<Forcing> {
        let Some(decision) = (self.decision)(syntax, text) else { return self.of_value(syntax, text) };
        let whole = unbracketed(syntax);
        let operands = chain(whole).map(|(_, operands)| operands).unwrap_or_default();
        let mut forcings = Vec::new();
        for value in [true, false].into_iter().filter(|&value| !value || decision == Decision::Branch) {
            for (part, forced) in parts(whole, value) {
                let is_direct = part == whole || operands.iter().any(|&operand| unbracketed(operand) == part);
                forcings.extend(self.force(part, forced, is_direct.then_some(!value), text));
            }
        }
        forcings
    }

    /// Whether `expression` is forced both ways, so that negating it would show nothing more.
    pub fn is_forced(&self, expression: Syntax<'_>, text: &str) -> bool {
        self.served(expression, text)
            .map_or(joiner(expression).is_some(), |decision| decision == Decision::Branch)
    }

    /// In `a or b`, where the value is used, `a` is a condition and `b` is a value that can be left out.
    fn of_value(&self, syntax: Syntax<'_>, text: &str) -> Vec<Forcing> {
        let Some((is_and, mut leading)) = chain(syntax).filter(|_| self.served(syntax, text).is_none())
        else {
            return Vec::new();
        };
        let (Some(last), Some(before)) = (leading.pop(), leading.last()) else { return Vec::new() };
        let edits = vec![Edit::replace(before.end_byte()..last.end_byte(), "")];
        let rest = &text[syntax.start_byte()..before.end_byte()];
        let mutant = Mutant::new(edits, &[rest, if is_and { "true" } else { "false" }]);
        let parts = leading.iter().flat_map(|&operand| parts(unbracketed(operand), is_and));
        let forced = parts.filter_map(|(part, value)| self.force(part, value, None, text));
        let dropped = Forcing { span: span(last), mutant, differs_when: None };
        let is_used = syntax.parent().is_some_and(|outer| outer.kind() != "expression_statement");
        let settled = (is_used && may_be_a_truth(last)).then(|| self.settle(syntax, !is_and, text));
        forced.chain([dropped]).chain(settled).collect()
    }

    /// Forces a whole chain, as in `True or a or b`. Without it, `return a or b` would need no test in which both are false.
    fn settle(&self, chain: Syntax<'_>, value: bool, text: &str) -> Forcing {
        let words = if value { self.always } else { self.never }.split_whitespace().rev();
        let space = if text[..chain.start_byte()].ends_with(char::is_alphabetic) { " " } else { "" };
        let start = words.fold(space.to_owned(), |start, word| start + word + " ");
        let subjects = [&text[chain.byte_range()], if value { "false" } else { "true" }];
        let mutant = Mutant::new(vec![Edit::insert(chain.start_byte(), start)], &subjects);
        Forcing { span: span(chain), mutant, differs_when: None }
    }

    /// The decision that `expression` is a part of.
    fn served(&self, expression: Syntax<'_>, text: &str) -> Option<Decision> {
        let (mut inner, mut is_leading) = (expression, false);
        loop {
            if let Some(decision) = (self.decision)(inner, text) {
                return Some(decision);
            }
            let is_logic = |outer: &Syntax<'_>| {
                joiner(*outer).is_some() || negated(*outer).is_some() || unbracketed(*outer) != *outer
            };
            let Some(outer) = inner.parent().filter(is_logic) else {
                return is_leading.then_some(Decision::Branch);
            };
            is_leading |= joiner(outer).is_some() && outer.child_by_field_name("left") == Some(inner);
            inner = outer;
        }
    }

    /// `None` for a constant, as in `while True`.
    fn force(
        &self,
        part: Syntax<'_>,
        value: bool,
        differs_when: Option<bool>,
        text: &str,
    ) -> Option<Forcing> {
        const LOOSE: [&str; 7] =
            ["conditional", "ternary", "named", "assignment", "augmented", "sequence", "yield"];
        if matches!(part.kind(), "true" | "false" | "integer" | "number") {
            return None;
        }
        let is_loose = LOOSE.iter().any(|start| part.kind().starts_with(start))
            || matches!((operator(part), value), (Some("??"), _) | (Some("or" | "||"), false));
        let is_operand =
            part.parent().is_some_and(|outer| joiner(outer).is_some() || negated(outer).is_some());
        let mut edits = Vec::from_iter(is_loose.then(|| bracket(span(part))).into_iter().flatten());
        edits.push(Edit::insert(part.end_byte(), if value { self.always } else { self.never }));
        edits.extend(is_operand.then(|| bracket(span(part))).into_iter().flatten());
        // As in `x if(a)and b else y`, a word may follow with no space.
        if text[part.end_byte()..].starts_with(char::is_alphabetic) {
            edits.push(Edit::insert(part.end_byte(), " "));
        }
        let mutant = Mutant::new(edits, &[&text[part.byte_range()], if value { "false" } else { "true" }]);
        Some(Forcing { span: span(part), mutant, differs_when })
    }
}

/// The finest parts of `condition` that move it towards `value`, each with what it is forced to.
fn parts(condition: Syntax<'_>, value: bool) -> Vec<(Syntax<'_>, bool)> {
    if let Some(inner) = negated(condition).map(unbracketed).filter(|inner| joiner(*inner).is_some()) {
        return parts(inner, !value);
    }
    let Some((is_and, operands)) = chain(condition) else { return vec![(condition, value)] };
    let of_operands = operands.into_iter().map(|operand| parts(unbracketed(operand), value));
    // One false operand makes a whole `and` false, so only operands that have parts of their own say more.
    let finer: Vec<_> = of_operands.filter(|parts| is_and == value || parts.len() > 1).flatten().collect();
    if finer.is_empty() { vec![(condition, value)] } else { finer }
}

/// Whether `operand` may be a condition. It is not if it is plainly a default value, such as a literal.
fn may_be_a_truth(operand: Syntax<'_>) -> bool {
    const KINDS: [&str; 14] = [
        "await",
        "non_null",
        "as_",
        "identifier",
        "attribute",
        "member",
        "selector",
        "subscript",
        "call",
        "comparison",
        "binary",
        "boolean",
        "not",
        "unary",
    ];
    KINDS.iter().any(|start| unbracketed(operand).kind().starts_with(start))
}

/// Whether each operand of `condition`, or else `condition` itself, holds one of `phrases` as whole words.
/// A phrase does not count where it is only passed on: in an argument, a function, a collection or markup.
pub fn is_all_about(condition: Syntax<'_>, phrases: &[&str], text: &str) -> bool {
    const CARRIERS: [&str; 8] =
        ["argument", "function", "lambda", "object", "dictionary", "array", "list", "jsx"];
    let condition = unbracketed(condition);
    if joiner(condition).is_some() || negated(condition).is_some() {
        return named_children(condition).into_iter().all(|operand| is_all_about(operand, phrases, text));
    }
    let is_carrier = |part: &Syntax<'_>| CARRIERS.iter().any(|kind| part.kind().contains(kind));
    let mut carriers = descendants(condition, |part| !is_carrier(&part));
    carriers.retain(is_carrier);
    let (source, is_word) =
        (&text[condition.byte_range()], |letter: char| letter.is_alphanumeric() || letter == '_');
    let mut found = phrases.iter().flat_map(|phrase| source.match_indices(phrase));
    found.any(|(at, phrase)| {
        !source[..at].ends_with(is_word)
            && !source[at + phrase.len()..].starts_with(is_word)
            && !carriers.iter().any(|carrier| carrier.byte_range().contains(&(condition.start_byte() + at)))
    })
}

/// Whether `condition` can hold only where one of `phrases` does.
pub fn requires(condition: Syntax<'_>, phrases: &[&str], text: &str) -> bool {
    let condition = unbracketed(condition);
    let mut operands = named_children(condition).into_iter();
    match joiner(condition) {
        Some(true) => operands.any(|operand| requires(operand, phrases, text)),
        Some(false) => operands.all(|operand| requires(operand, phrases, text)),
        None => negated(condition).is_none() && is_all_about(condition, phrases, text),
    }
}

fn operator(expression: Syntax<'_>) -> Option<&str> {
    Some(expression.child_by_field_name("operator")?.kind())
}

/// True for an `and`, and false for an `or`.
fn joiner(expression: Syntax<'_>) -> Option<bool> {
    match operator(expression)? {
        "and" | "&&" => Some(true),
        "or" | "||" => Some(false),
        _ => None,
    }
}

/// The [`joiner`] and the operands of the chain that `expression` heads.
fn chain(expression: Syntax<'_>) -> Option<(bool, Vec<Syntax<'_>>)> {
    let (is_and, mut operands) = (joiner(expression)?, Chain::of(expression, true)?.operands);
    operands.sort_by_key(Syntax::start_byte);
    Some((is_and, operands))
}

fn negated(expression: Syntax<'_>) -> Option<Syntax<'_>> {
    let is_negation = expression.kind() == "not_operator" || operator(expression) == Some("!");
    is_negation.then(|| named_children(expression).pop())?
}

fn unbracketed(syntax: Syntax<'_>) -> Syntax<'_> {
    let inner = (syntax.kind() == "parenthesized_expression").then(|| named_children(syntax).pop()).flatten();
    inner.map_or(syntax, unbracketed)
}

/// A mutant for each `<`, `<=`, `>` and `>=` of `comparison`, with that operator's span. There is none where
/// either side will do when they are equal, as in `a if a > b else b`.
pub fn boundaries(comparison: Syntax<'_>, text: &str) -> Vec<(Span, Mutant)> {
    let shift = |three: &[Syntax<'_>]| {
        let shifted = match three[1].kind() {
            "<" => "<=",
            "<=" => "<",
            ">" => ">=",
            ">=" => ">",
            _ => return None,
        };
        let sides = [three[0], three[2]].map(|side| &text[side.byte_range()]);
        let mutant = Mutant::new(vec![Edit::replace(span(three[1]), shifted)], &sides);
        (!picks_a_side(comparison, sides, text)).then_some((span(three[1]), mutant))
    };
    children(comparison).windows(3).filter_map(shift).collect()
}

/// Whether all that `comparison` decides is to take one of its sides, or to set one to the other.
fn picks_a_side(comparison: Syntax<'_>, [left, right]: [&str; 2], text: &str) -> bool {
    let outward = std::iter::successors(Some(comparison), Syntax::parent);
    let condition =
        outward.take_while(|outer| unbracketed(*outer) == comparison).last().unwrap_or(comparison);
    let others = condition.parent().map(named_children).unwrap_or_default();
    let spelled = |other: &Syntax<'_>| {
        one_line(text[other.byte_range()].trim_matches(['{', '}', ';', ' ', '\t', '\r', '\n']))
    };
    let branches: Vec<_> = others.iter().filter(|other| **other != condition).map(spelled).collect();
    [[left, right], [right, left]]
        .iter()
        .any(|[one, other]| branches == [*one, *other] || branches == [format!("{one} = {other}")])
}
