//! The language: from a file's text to its tree and its nodes. Nothing here knows of a test runner.

pub mod calls;
pub mod component;
pub mod declarations;
pub mod functions;
mod mask;
pub mod misread;
pub mod nodes;
pub mod noise;

use sm_sdk::Result;
use sm_sdk::syntax::{Syntax, Tree, count_errors};

/// The language that a file is in.
pub fn language_of(path: &str, text: &str) -> &'static str {
    match path.rsplit('.').next() {
        _ if component::is_one(path) => component::language(text),
        Some("ts" | "mts" | "cts") => "typescript",
        Some("tsx") => "tsx",
        _ => "javascript",
    }
}

/// Parses `text`. Where the grammar lags behind the language, it is given a masked copy with the same offsets.
pub fn parse_tree(path: &str, text: &str) -> Result<Tree> {
    let (language, code) =
        (language_of(path, text), component::is_one(path).then(|| component::code(path, text)));
    let text = code.as_deref().unwrap_or(text);
    let grammar = match language {
        "typescript" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        _ => tree_sitter_javascript::LANGUAGE,
    };
    let parse = |text: &str| sm_sdk::syntax::parse(&grammar.into(), path, text);
    let tree = parse(text)?;
    let masked = tree.root_node().has_error().then(|| mask::simplified(text, language)).flatten();
    let is_better = |masked: &Tree| count_errors(masked.root_node()) < count_errors(tree.root_node());
    Ok(masked.as_deref().map(parse).transpose()?.filter(is_better).unwrap_or(tree))
}

/// Whether `syntax` is the block that holds a source file's own tests.
pub fn is_test_block(syntax: Syntax<'_>, text: &str) -> bool {
    let condition = syntax.child_by_field_name("condition").filter(|_| syntax.kind() == "if_statement");
    condition.is_some_and(|condition| {
        text[condition.byte_range()].trim_matches(['(', ' ', ')']) == "import.meta.vitest"
    })
}

/// Whether `syntax` is a type, a module specifier or test code, in which nothing is a site.
pub fn holds_no_sites(syntax: Syntax<'_>, text: &str) -> bool {
    match syntax.kind() {
        "type_annotation"
        | "type_arguments"
        | "type_parameters"
        | "type_alias_declaration"
        | "interface_declaration"
        | "literal_type"
        | "ambient_declaration"
        | "import_statement" => true,
        "call_expression" => syntax
            .child_by_field_name("function")
            .is_some_and(|callee| matches!(&text[callee.byte_range()], "import" | "require")),
        _ => is_test_block(syntax, text),
    }
}

/// Whether another statement could be put beside `statement`, with no braces added.
pub fn is_in_block(statement: Syntax<'_>) -> bool {
    statement.parent().is_some_and(|parent| {
        matches!(parent.kind(), "statement_block" | "program" | "switch_case" | "switch_default")
    })
}
