//! Finds where the marks and the switches go.

use std::collections::BTreeMap;

use sm_sdk::syntax::{Syntax, ancestors, descendants, is_field, named_children, span};
use sm_sdk::{Edit, Result, Span};

use super::{Function, Point, Shape, Way, Weave};
use crate::nodes::{self, attributes, field, is_statement};

impl Weave {
    pub fn new(path: &str, text: &str, first: usize, mutants: Vec<Vec<Edit>>) -> Result<Self> {
        let tree = crate::parse_tree(path, text)?;
        let (mut functions, mut points, mut by_span) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (function, syntax) in nodes::functions(tree.root_node(), text).into_iter().enumerate() {
            let depth = ancestors(syntax).filter(|outer| outer.kind() == "mod_item").count();
            let prefix = if depth == 0 { "self::".into() } else { "super::".repeat(depth) };
            let is_opaque = syntax.has_error() || nodes::is_const(syntax, text) || allocates(syntax, text);
            functions.push(Function { span: span(syntax), is_opaque, prefix });
            points.push(Point {
                span: span(field(syntax, "body")),
                function,
                shape: Shape::Entry,
                is_turn: false,
            });
            for part in nodes::owned(syntax, text) {
                points.extend(mark(part).map(|shape| Point {
                    span: span(part),
                    function,
                    shape,
                    is_turn: is_turn(part),
                }));
                by_span.entry(span(part)).or_insert((part, function));
            }
        }
        let mut switches = BTreeMap::new();
        let mut way_of = |edits: &[Edit]| {
            let [Edit { span: edited, .. }] = *edits else { return None };
            let function = functions.iter().rposition(|function| function.span.contains(edited))?;
            let (span, shape) = match by_span.get(&edited) {
                Some(&(syntax, _)) if alone_gives_a_type(syntax, text) => return None,
                Some(&(syntax, _)) => unit(syntax, text)?,
                None => (edited.start == edited.end).then_some((edited, Shape::Statement))?,
            };
            let add = || {
                points.push(Point { span, function, shape, is_turn: false });
                points.len() - 1
            };
            (!functions[function].is_opaque).then(|| Way::Switched(*switches.entry(span).or_insert_with(add)))
        };
        let with_way = |edits: Vec<Edit>| {
            let way = way_of(&edits).unwrap_or(Way::Alone);
            (edits, way)
        };
        let mutants = mutants.into_iter().map(with_way).collect();
        Ok(Self { path: path.into(), text: text.into(), first, functions, points, mutants })
    }
}

fn mark(syntax: Syntax<'_>) -> Option<Shape> {
    if is_statement(syntax) {
        // An attribute would come to stand on the mark.
        return attributes(syntax).next().is_none().then_some(Shape::Before);
    }
    is_branch_value(syntax).then_some(Shape::Braced)
}

/// Whether `marked` begins the body of a loop, or is that of a closure, which an iterator may call for ever.
fn is_turn(marked: Syntax<'_>) -> bool {
    let is_loop =
        |outer: Syntax<'_>| matches!(outer.kind(), "loop_expression" | "while_expression" | "for_expression");
    marked.parent().is_some_and(|holder| {
        holder.kind() == "closure_expression"
            || holder.parent().is_some_and(is_loop) && named_children(holder).first() == Some(&marked)
    })
}

fn is_branch_value(syntax: Syntax<'_>) -> bool {
    match syntax.parent().map(|outer| outer.kind()) {
        Some("match_arm") => is_field(syntax, "value"),
        Some("closure_expression") => {
            is_field(syntax, "body")
                && !syntax.prev_named_sibling().is_some_and(|before| is_field(before, "return_type"))
        }
        _ => false,
    }
}

/// The least code around `edited` that means the same in an arm of a `match`. A receiver or a borrowed value does not,
/// since its temporaries would end too soon.
fn unit(edited: Syntax<'_>, text: &str) -> Option<(Span, Shape)> {
    let shape = |syntax: Syntax<'_>| {
        let outer = syntax.parent()?;
        let lends_its_type =
            matches!(outer.kind(), "unary_expression" | "reference_expression" | "type_cast_expression");
        let is_value = match syntax.kind() {
            "expression_statement" => {
                let is_last = named_children(outer).last() == Some(&syntax);
                return Some(if is_last && !text[syntax.byte_range()].ends_with(';') {
                    Shape::Value
                } else {
                    Shape::Statement
                });
            }
            "let_condition" | "let_chain" | "let_declaration" => false,
            "binary_expression" | "integer_literal" | "float_literal" | "boolean_literal"
            | "string_literal" => !lends_its_type,
            _ => {
                matches!(outer.kind(), "block" | "return_expression" | "let_chain")
                    || outer.kind() == "let_declaration" && is_field(syntax, "value")
                    || is_field(syntax, "condition")
                    || is_branch_value(syntax)
            }
        };
        is_value.then_some(Shape::Value)
    };
    let outward = std::iter::once(edited).chain(ancestors(edited));
    outward
        .take_while(|outer| outer.kind() != "function_item")
        .find_map(|outer| Some((span(outer), shape(outer)?)))
}

/// Whether it is a method of an allocator. A point would call that again.
fn allocates(function: Syntax<'_>, text: &str) -> bool {
    let mut traits = ancestors(function).filter_map(|outer| outer.child_by_field_name("trait"));
    traits.any(|name| text[name.byte_range()].ends_with("GlobalAlloc"))
}

/// Whether `statement` may be all that says what a new collection holds, as the one `push` to a `Vec::new()` does. Without
/// it the code would not build, though it does while the real code is in another arm.
fn alone_gives_a_type(statement: Syntax<'_>, text: &str) -> bool {
    let source = |syntax: Syntax<'_>| &text[syntax.byte_range()];
    let Some((callee, _)) = source(statement).split_once('(') else { return false };
    let Some((name, _)) = callee.split_once('.') else { return false };
    let Some(function) = ancestors(statement).find(|outer| outer.kind() == "function_item") else {
        return false;
    };
    let parts = descendants(function, |_| true);
    let is_empty = |part: &Syntax<'_>| {
        let value = source(field(*part, "value"));
        part.kind() == "let_declaration"
            && source(field(*part, "pattern")) == name
            && part.child_by_field_name("type").is_none()
            && (["::new()", "::default()", "vec![]"].iter().any(|end| value.ends_with(end))
                || value.contains("::with_capacity("))
            && !value.contains("::<")
            && ["Vec", "vec!", "Map", "Set", "Heap", "List"].iter().any(|kind| value.contains(kind))
    };
    let is_handed_on = |part: &Syntax<'_>| {
        let holders = ["block", "return_expression", "shorthand_field_initializer", "field_initializer"];
        source(*part) == name && part.parent().is_some_and(|outer| holders.contains(&outer.kind()))
    };
    parts.iter().any(is_empty)
        && source(function).matches(&format!("{callee}(")).count() == 1
        && !(parts.iter().any(is_handed_on) || source(function).contains(&format!("Ok({name})")))
}
