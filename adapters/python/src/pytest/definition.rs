//! The one `def` or `lambda` that the worker compiles for a mutant, in place of the whole module.

use std::collections::BTreeSet;

use serde::Serialize;
use sm_sdk::syntax::{Syntax, Tree, ancestors, descendants, span};
use sm_sdk::{Edit, Lines, Span};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Definition {
    name: String,
    /// The line of its first decorator, or else of `def`.
    line: usize,
    /// Its mutated source, with its indentation.
    text: String,
    /// The indentation of its body, unless that is on the line of its header.
    indent: Option<String>,
    /// The classes and functions around it, from the outside in, each as a keyword and a name.
    scopes: Vec<(&'static str, String)>,
    /// The first and the last line of each of its `while` loops that cannot be waiting for something outside.
    loops: Vec<(usize, usize)>,
    /// The names that those loops use.
    loop_names: BTreeSet<String>,
    /// If the mutant is a new default, the parameter and the literal.
    default: Option<(String, String)>,
}

impl Definition {
    /// What it replaces: a function's code, or one of its defaults.
    pub fn place(&self) -> (usize, String, Option<String>) {
        (self.line, self.name.clone(), self.default.as_ref().map(|(parameter, _)| parameter.clone()))
    }
}

/// The innermost `def` whose body holds all of `edits`. Or else such a lambda, or the `def` that they give a new default.
pub fn around(tree: &Tree, text: &str, edits: &[Edit]) -> Option<Definition> {
    let start = edits.iter().map(|edit| edit.span.start).min()?;
    let edited = Span { start, end: edits.iter().map(|edit| edit.span.end).max()? };
    let token = tree.root_node().descendant_for_byte_range(edited.start, edited.start + 1)?;
    let mut functions = ancestors(token).filter(|outer| outer.kind() == "function_definition");
    let holds = |outer: &Syntax<'_>, kind| {
        outer.kind() == kind
            && outer.child_by_field_name("body").is_some_and(|body| span(body).contains(edited))
    };
    let holder = ancestors(token).find(|outer| holds(outer, "function_definition"));
    if holder.is_none()
        && let Some(lambda) = ancestors(token).filter(|outer| holds(outer, "lambda")).last()
    {
        return of_lambda(lambda, text, edits);
    }
    let (function, default) = match (holder, edits) {
        (Some(holder), _) => (holder, None),
        (None, [edit]) if edit.span == span(token) => {
            let parameter = token.parent().filter(|parent| parent.kind().ends_with("default_parameter"))?;
            let function = functions
                .next()
                .filter(|function| parameter.parent() == function.child_by_field_name("parameters"))?;
            (function, Some((name(parameter, text)?, edit.text.clone())))
        }
        (None, _) => return None,
    };
    let whole =
        function.parent().filter(|parent| parent.kind() == "decorated_definition").unwrap_or(function);
    let lines = Lines::new(text);
    let line_start = |syntax: Syntax<'_>| lines.start(lines.number(syntax.start_byte()));
    let from_line_start = line_start(whole)?..whole.end_byte();
    let loops: Vec<_> = descendants(function, |_| true)
        .into_iter()
        .filter(|inner| inner.kind() == "while_statement" && calls_nothing(*inner, text))
        .collect();
    let names = loops
        .iter()
        .flat_map(|&found| descendants(found, |_| true))
        .filter(|inner| inner.kind() == "identifier");
    let body = function.child_by_field_name("body")?;
    let before_body = &text[line_start(body)?..body.start_byte()];
    Some(Definition {
        name: name(function, text)?,
        line: lines.number(whole.start_byte()),
        text: Edit::apply_within(edits, text, from_line_start.into())?,
        indent: before_body.trim().is_empty().then(|| before_body.to_owned()),
        scopes: scopes(function, text),
        default,
        loop_names: names.map(|name| text[name.byte_range()].to_owned()).collect(),
        loops: loops.iter().map(|found| lines.numbers(span(*found)).into_inner()).collect(),
    })
}

/// `None` if another lambda begins on its line, since Python's code objects would not tell the two apart.
fn of_lambda(lambda: Syntax<'_>, text: &str, edits: &[Edit]) -> Option<Definition> {
    let (lines, scopes) = (Lines::new(text), scopes(lambda, text));
    let line = lines.number(lambda.start_byte());
    let whole_line = &text[lines.start(line)?..lines.start(line + 1).unwrap_or(text.len())];
    let mutated = Edit::apply_within(edits, text, span(lambda))?;
    (whole_line.matches("lambda").count() == 1).then(|| Definition {
        name: "<lambda>".into(),
        line,
        text: format!("{}({mutated})", " ".repeat(scopes.len())),
        scopes,
        ..Definition::default()
    })
}

fn scopes(function: Syntax<'_>, text: &str) -> Vec<(&'static str, String)> {
    let scope = |outer: Syntax<'_>| match outer.kind() {
        "class_definition" => Some(("class", name(outer, text)?)),
        "function_definition" => Some(("def", name(outer, text)?)),
        _ => None,
    };
    let mut scopes: Vec<_> = ancestors(function).filter_map(scope).collect();
    scopes.reverse();
    scopes
}

fn name(named: Syntax<'_>, text: &str) -> Option<String> {
    Some(text[named.child_by_field_name("name")?.byte_range()].to_owned())
}

fn calls_nothing(block: Syntax<'_>, text: &str) -> bool {
    const PURE: [&str; 6] = ["abs(", "int(", "isinstance(", "len(", "max(", "min("];
    descendants(block, |_| true).iter().all(|inner| match inner.kind() {
        "call" => PURE.iter().any(|start| text[inner.byte_range()].starts_with(start)),
        // In a class, such a name is stored under another.
        "identifier" => !text[inner.byte_range()].starts_with("__"),
        kind => !matches!(kind, "await" | "yield" | "for_statement"),
    })
}
