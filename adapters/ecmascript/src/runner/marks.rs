//! Marks: calls that are added to a module so that it tells on itself. `worker/marks.cjs` hears them.
//!
//! | Mark | What it says |
//! |---|---|
//! | `3s17`, `3f2` | A statement or a function of the fourth module ran, by Istanbul's numbers. |
//! | `r5` | The mutant with this stamp is in place. The stamp tells it from one that a cache might still serve. |
//! | `l` | A loop went round. |

use sm_sdk::syntax::{Syntax, Tree, ancestors, descendants, named_children};
use sm_sdk::{Edit, SourceFile, Span};

use crate::syntax::functions::{is_class, is_function};
use crate::syntax::{component, is_in_block};

const NOTHING: &str = "void 0;";

/// An expression that is harmless wherever its function's text may be evaluated.
fn mark(name: &str) -> String {
    format!("typeof __sm__ == \"function\" && __sm__(\"{name}\")")
}

fn in_place(offset: usize, stamp: u64) -> Edit {
    Edit::insert(offset, format!(";{};", mark(&format!("r{stamp}"))))
}

/// Marks that the statement with the mutant in it was reached. In a worker that stays, a cache outside the
/// project's modules could answer in place of a mutant that was merely loaded.
pub fn reached(tree: &Tree, edits: &[Edit], stamp: u64) -> Option<Edit> {
    let edited = edits.iter().map(|edit| edit.span).min().unwrap_or_default();
    let is_place = |syntax: &Syntax<'_>| {
        // A declaration of a function is hoisted, and so is never reached.
        is_in_block(*syntax)
            && (syntax.kind().ends_with("_statement")
                || matches!(syntax.kind(), "lexical_declaration" | "variable_declaration"))
    };
    let token = tree.root_node().descendant_for_byte_range(edited.start, edited.start + 1);
    let statement = token.and_then(|token| std::iter::once(token).chain(ancestors(token)).find(is_place));
    statement.map(|statement| in_place(statement.start_byte(), stamp))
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
            (Some(body), _) => Some(Edit::insert(body.start_byte() + 1, mark("l") + ";")),
            (None, Some(condition)) => Some(Edit::insert(condition.start_byte() + 1, mark("l") + ",")),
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
/// In a component it goes beside the mutant, since each script runs at a time of its own.
pub fn loaded(tree: &Tree, path: &str, edits: &[Edit], stamp: u64) -> Edit {
    let edited = edits.iter().map(|edit| edit.span.start).min().filter(|_| component::is_one(path));
    let is_place = |statement: &Syntax<'_>| {
        statement.kind() != "hash_bang_line"
            && !is_directive(*statement)
            && Some(statement.end_byte()) > edited
    };
    let first = named_children(tree.root_node()).into_iter().find(is_place);
    in_place(first.map_or(0, |statement| statement.start_byte()), stamp)
}

fn is_directive(statement: Syntax<'_>) -> bool {
    statement.kind() == "expression_statement"
        && statement.named_child(0).is_some_and(|value| value.kind() == "string")
}

/// A statement in each empty `catch`, since Istanbul counts nothing else there. It counts no class or decorator either,
/// so a module that has a class gets one at its end, which stands for its loading.
pub struct Fillers(pub Vec<Edit>);

impl Fillers {
    pub fn of(tree: &Tree, SourceFile { path, text, .. }: &SourceFile) -> Self {
        let all = descendants(tree.root_node(), |_| true);
        let has_class = all.iter().copied().any(is_class) && !component::is_one(path);
        let last = has_class.then(|| Edit::insert(text.len(), format!("\n{NOTHING}")));
        let names = Vec::from_iter(all.iter().filter_map(|&field| name_keepers(field, text)).flatten());
        let handlers = all.into_iter().filter(|inner| inner.kind() == "catch_clause");
        let empty = handlers
            .filter_map(|handler| handler.child_by_field_name("body"))
            .filter(|body| named_children(*body).is_empty());
        let mut edits = Vec::from_iter(
            empty.map(|body| Edit::insert(body.start_byte() + 1, NOTHING)).chain(names).chain(last),
        );
        edits.sort_by_key(|edit| edit.span);
        Self(edits)
    }

    /// Where a span of the filled text was. A filler itself shrinks to nothing.
    pub fn original(&self, start: usize, end: usize) -> Span {
        let back = |offset: usize| {
            self.0.iter().fold(offset, |offset, filler| {
                offset - offset.saturating_sub(filler.span.start).min(filler.text.len())
            })
        };
        (back(start)..back(end)).into()
    }
}

/// A function or a class with no name takes that of the field which holds it, and would lose that behind a counter.
/// So it becomes `({ "save": () => {} })["save"]`.
fn name_keepers(field: Syntax<'_>, text: &str) -> Option<[Edit; 2]> {
    let value = field.child_by_field_name("value").filter(|_| field.kind().ends_with("field_definition"))?;
    let key = field.child_by_field_name("name").or(field.child_by_field_name("property"))?;
    let has_no_name = (is_function(value) || is_class(value)) && value.child_by_field_name("name").is_none();
    let name = serde_json::json!(text[key.byte_range()].trim_matches(['"', '\'']));
    (has_no_name && key.kind() != "computed_property_name").then(|| {
        [
            Edit::insert(value.start_byte(), format!("({{ {name}: ")),
            Edit::insert(value.end_byte(), format!(" }})[{name}]")),
        ]
    })
}
