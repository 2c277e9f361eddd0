//! A module, reduced to the hashes by which the cache tells one edit from another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sm_model::{Module, Node};
use sm_sdk::Span;

use super::hash;

/// An outermost function, or a module as a whole, by the hash of its name.
pub type Unit = u64;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// The hash of all that the module does when it is loaded, other than to name its functions.
    pub top: u64,
    pub functions: BTreeMap<Unit, Function>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub text: u64,
    /// The hash of all that can be seen of it without running its body.
    pub visible: u64,
}

/// The outermost functions of `module`, each with its index.
pub fn functions(module: &Module) -> impl Iterator<Item = (Unit, usize, &Node)> {
    let outermost = module.nodes.iter().enumerate().filter(|(_, node)| node.syntax.parent.is_none());
    outermost.map(|(index, node)| (unit_of(module, node), index, node))
}

pub fn unit_of(module: &Module, node: &Node) -> Unit {
    hash((&module.path, &node.name))
}

impl Outline {
    pub fn of(module: &Module) -> Self {
        let function = |(unit, _, Node { syntax, .. }): (Unit, usize, &Node)| {
            let text = |span: Span| module.text.get(span.range());
            let whole = syntax.definition.unwrap_or(syntax.span);
            let header = text((whole.start..syntax.header.end).into());
            // A declaration is a part of the top, and may have functions in it.
            let own = Some(syntax.span).filter(|_| !syntax.is_declaration).and_then(text);
            (unit, Function { text: hash(own), visible: hash((header, &syntax.facade)) })
        };
        Self { top: hash(top(module)), functions: functions(module).map(function).collect() }
    }
}

/// Whether the two texts of a module differ only in their functions, which may be others.
pub fn have_one_top(one: &Module, other: &Module) -> bool {
    top(one) == top(other)
}

/// What is left of `module` without its plain definitions, the bodies of its other functions, and the
/// comments around those.
fn top(module: &Module) -> String {
    let (text, mut pieces, mut done) = (&module.text, Vec::new(), 0);
    let is_blank = |from: usize, to: usize| text.get(from..to).is_some_and(|gap| gap.trim().is_empty());
    for (_, _, Node { syntax, .. }) in functions(module) {
        let Span { mut start, mut end } = syntax.definition.unwrap_or(syntax.body);
        if start < done {
            continue;
        }
        let (before, after) =
            module.comments.split_at(module.comments.partition_point(|one| one.start < start));
        // A comment on a file's first lines may be meant for a tool.
        let is_ordinary =
            |comment: &&Span| comment.start >= done && (done > 0 || syntax.definition.is_none());
        for comment in before.iter().rev().take_while(is_ordinary) {
            start = if is_blank(comment.end, start) { comment.start } else { break };
        }
        let own_end = end;
        for comment in after.iter().skip_while(|comment| comment.start < own_end) {
            end = if is_blank(end, comment.start) { comment.end } else { break };
        }
        pieces.push(&text[done..start]);
        done = end;
    }
    pieces.push(&text[done..]);
    // The indentation of a piece's first line may mean something.
    let trimmed = pieces.into_iter().map(|piece| piece.trim_end().trim_start_matches(['\r', '\n']));
    // sm: ignore[functional] tops are only compared with each other
    trimmed.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("\n")
}
