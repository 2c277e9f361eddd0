//! Text that is added to a module so that it tells on itself.

use sm_sdk::syntax::{Syntax, Tree, ancestors, descendants, named_children};
use sm_sdk::{Edit, Span};

use crate::syntax::functions::is_function;
use crate::syntax::is_in_block;

const NOTHING: &str = "void 0;";

/// The stamp tells this mutant from an earlier one that a cache might still serve.
fn mark(offset: usize, stamp: u64) -> Edit {
    Edit::insert(offset, format!(";globalThis.__sm_ran__ = {stamp};"))
}

/// Marks that the statement with the mutant in it was reached. In a worker that stays, a cache outside the
/// project's modules could answer in place of a mutant that was merely loaded.
pub fn reached(tree: &Tree, edits: &[Edit], stamp: u64) -> Edit {
    let edited = edits.iter().map(|edit| edit.span).min().unwrap_or_default();
    let is_place = |syntax: &Syntax<'_>| {
        // A declaration of a function is hoisted, and so is never reached.
        is_in_block(*syntax)
            && (syntax.kind().ends_with("_statement")
                || matches!(syntax.kind(), "lexical_declaration" | "variable_declaration"))
    };
    let token = tree.root_node().descendant_for_byte_range(edited.start, edited.start + 1);
    let statement = token.and_then(|token| std::iter::once(token).chain(ancestors(token)).find(is_place));
    statement.map_or_else(|| loaded(tree, stamp), |statement| mark(statement.start_byte(), stamp))
}

/// Has each loop around the mutant, or beside it in its function, count its steps. The worker can then break
/// one off that never ends, and go on to the test's teardown.
pub fn steps(tree: &Tree, edits: &[Edit]) -> Vec<Edit> {
    let edited = edits.iter().map(|edit| edit.span).min().unwrap_or_default();
    let token = tree.root_node().descendant_for_byte_range(edited.start, edited.start + 1);
    let function = token.and_then(|token| ancestors(token).filter(|outer| is_function(*outer)).last());
    let is_loop =
        |inner: &Syntax<'_>| matches!(inner.kind(), "while_statement" | "do_statement" | "for_statement");
    let loops = function.into_iter().flat_map(|function| descendants(function, |_| true)).filter(is_loop);
    let mut marks = Vec::new();
    for found in loops {
        let body = found.child_by_field_name("body").filter(|body| body.kind() == "statement_block");
        let condition = found.child_by_field_name("condition").filter(|_| found.kind() != "for_statement");
        marks.extend(match (body, condition) {
            (Some(body), _) => Some(Edit::insert(body.start_byte() + 1, "globalThis.__sm_step__ = 0;")),
            (None, Some(condition)) => {
                Some(Edit::insert(condition.start_byte() + 1, "globalThis.__sm_step__ = 0,"))
            }
            (None, None) => None,
        });
    }
    let is_replaced = |mark: &Edit| {
        edits.iter().any(|edit| edit.span.start < mark.span.start && mark.span.start < edit.span.end)
    };
    marks.retain(|mark| !is_replaced(mark));
    marks
}

/// Marks that the module was loaded. It comes after any directive, such as `"use strict"`.
pub fn loaded(tree: &Tree, stamp: u64) -> Edit {
    let is_prologue = |statement: Syntax<'_>| statement.kind() == "hash_bang_line" || is_directive(statement);
    let first = named_children(tree.root_node()).into_iter().find(|statement| !is_prologue(*statement));
    mark(first.map_or(0, |statement| statement.start_byte()), stamp)
}

pub fn is_directive(statement: Syntax<'_>) -> bool {
    statement.kind() == "expression_statement"
        && statement.named_child(0).is_some_and(|value| value.kind() == "string")
}

/// A statement in each empty `catch`, since Istanbul counts nothing else there.
pub struct Fillers(pub Vec<Edit>);

impl Fillers {
    pub fn of(tree: &Tree) -> Self {
        let handlers = descendants(tree.root_node(), |_| true)
            .into_iter()
            .filter(|inner| inner.kind() == "catch_clause");
        let empty = handlers
            .filter_map(|handler| handler.child_by_field_name("body"))
            .filter(|body| named_children(*body).is_empty());
        Self(empty.map(|body| Edit::insert(body.start_byte() + 1, NOTHING)).collect())
    }

    /// Where a span of the filled text was. A filler itself shrinks to nothing.
    pub fn original(&self, start: usize, end: usize) -> Span {
        let back = |offset: usize| {
            self.0.iter().fold(offset, |offset, filler| {
                offset - offset.saturating_sub(filler.span.start).min(NOTHING.len())
            })
        };
        (back(start)..back(end)).into()
    }
}
