//! The sites of one piece of syntax.
//!
//! Each mutant puts one expression or statement in place of another, so that it can go behind a switch. Only the compiler
//! knows the types, so every site is tentative.

mod effects;
mod errors;
mod logic;
mod results;

use sm_sdk::operators::SKIP_NOISE;
use sm_sdk::syntax::{Syntax, ancestors, is_field, named_children, span};
use sm_sdk::{Edit, Mutant, Operators, Site};

use crate::nodes::field;

/// Calls and macros that check, wait or reserve. Nobody would write a test for them, or for their arguments.
const NOISE: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne unreachable unimplemented \
    todo dbg drop sleep with_capacity reserve reserve_exact shrink_to_fit black_box";

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub syntax: Syntax<'a>,
    pub function: Syntax<'a>,
    pub text: &'a str,
    pub operators: &'a Operators,
    pub node: usize,
}

pub fn at(place: Place<'_>) -> Vec<Site> {
    let mut sites = Vec::new();
    if !place.outward().any(is_noise) {
        sites.extend([results::at, effects::at, logic::at, errors::at].into_iter().flat_map(|at| at(place)));
    }
    sites.retain(|site| place.operators.has(&site.operator));
    sites
}

fn is_noise(place: Place<'_>) -> bool {
    let is_quiet_guard = || {
        let branch = place.parent();
        let mut body = named_children(field(branch.syntax, "consequence")).into_iter();
        branch.is_lone_if() && body.all(|statement| effects::is_emit(place.at(statement).unwrapped()))
    };
    let is_listed = |name: &str| has_word(NOISE, name) || place.operators.lists(SKIP_NOISE, "calls", name);
    place.operators.has(SKIP_NOISE)
        && (place.callee().is_some_and(is_listed)
            || is_field(place.syntax, "condition") && (place.source().contains("cfg!(") || is_quiet_guard()))
}

fn has_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|one| one == word)
}

impl<'a> Place<'a> {
    fn at(self, syntax: Syntax<'a>) -> Self {
        Self { syntax, ..self }
    }

    fn field(self, name: &str) -> Self {
        self.at(field(self.syntax, name))
    }

    fn parent(self) -> Self {
        self.at(self.syntax.parent().unwrap_or(self.syntax))
    }

    /// This, and what is around it in its function.
    fn outward(self) -> impl Iterator<Item = Self> {
        let all = std::iter::once(self.syntax).chain(ancestors(self.syntax));
        all.take_while(move |outer| *outer != self.function).map(move |outer| self.at(outer))
    }

    fn kind(self) -> &'a str {
        self.syntax.kind()
    }

    fn source(self) -> &'a str {
        &self.text[self.syntax.byte_range()]
    }

    /// Its source, in brackets if an operator beside it could take it apart.
    fn operand(self) -> String {
        let loose = ["binary", "unary", "reference", "type_cast", "range", "closure", "if", "match", "block"];
        let is_loose = loose.iter().any(|start| self.kind().starts_with(start));
        if is_loose { format!("({})", self.source()) } else { self.source().to_owned() }
    }

    /// The expression of a statement, and else itself.
    fn unwrapped(self) -> Self {
        let inner = self.syntax.named_child(0).filter(|_| self.kind() == "expression_statement");
        inner.map_or(self, |inner| self.at(inner))
    }

    /// The path of the function or the macro that this calls, or the name of its method.
    fn path(self) -> Option<&'a str> {
        let callee = match self.kind() {
            "call_expression" => self.field("function").field("function"),
            "macro_invocation" => self.field("macro"),
            _ => return None,
        };
        Some(callee.field("field").source())
    }

    /// The last part of that.
    fn callee(self) -> Option<&'a str> {
        self.path()?.rsplit("::").next()
    }

    fn receiver(self) -> Option<Self> {
        let callee = self.field("function").field("function");
        (self.kind() == "call_expression" && callee.kind() == "field_expression")
            .then(|| callee.field("value"))
    }

    fn first_argument(self) -> Option<Self> {
        Some(self.at(*named_children(self.syntax.child_by_field_name("arguments")?).first()?))
    }

    fn is_lone_if(self) -> bool {
        self.kind() == "if_expression" && self.syntax.child_by_field_name("alternative").is_none()
    }

    /// The statement that this is all of, if the code after its `if` can run in its stead.
    fn guarded_statement(self) -> Option<Self> {
        let statement =
            Some(self.parent()).filter(|outer| outer.kind() == "expression_statement").unwrap_or(self);
        (statement.parent().kind() == "block" && statement.parent().parent().is_lone_if())
            .then_some(statement)
    }

    /// A mutant with `text` in place of this.
    fn becomes(self, text: impl Into<String>, subjects: &[&str]) -> Mutant {
        Mutant::new(vec![Edit::replace(span(self.syntax), text)], subjects)
    }

    /// A mutant with the same effect as `mutant`, whose edits lie in this.
    fn rewritten(self, mutant: Mutant) -> Mutant {
        let text = Edit::apply_within(&mutant.edits, self.text, span(self.syntax)).unwrap_or_default();
        Mutant { edits: vec![Edit::replace(span(self.syntax), text)], ..mutant }
    }

    fn site(self, operator: &str, kind: &str, mutant: Mutant) -> Site {
        Site { tentative: true, ..Site::of(self.node, operator, kind, span(self.syntax), mutant) }
    }
}
