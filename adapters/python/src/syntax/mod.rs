//! The language: from a file's bytes to its tree and its nodes. Nothing here knows of pytest.

pub mod calls;
pub mod declarations;
pub mod encoding;
mod mask;
pub mod nodes;
pub mod noise;
pub mod session;

use sm_sdk::Result;
use sm_sdk::syntax::{Syntax, Tree, count_errors, named_children};

/// Parses `text`. Where the grammar lags behind Python, it is given a masked copy with the same offsets.
pub fn parse_tree(path: &str, text: &str) -> Result<Tree> {
    let parse = |text: &str| sm_sdk::syntax::parse(&tree_sitter_python::LANGUAGE.into(), path, text);
    let mut best = parse(text)?;
    for form in best.root_node().has_error().then(|| mask::simpler_forms(text)).into_iter().flatten() {
        let tree = parse(&form)?;
        if count_errors(tree.root_node()) < count_errors(best.root_node()) {
            best = tree;
        }
    }
    Ok(best)
}

/// `syntax` without the brackets around it.
pub fn unbracketed(syntax: Syntax<'_>) -> Syntax<'_> {
    match named_children(syntax)[..] {
        [inner] if syntax.kind() == "parenthesized_expression" => unbracketed(inner),
        _ => syntax,
    }
}

/// The statements of a block, without its docstring.
pub fn statements(block: Syntax<'_>) -> Vec<Syntax<'_>> {
    named_children(block).into_iter().skip_while(|statement| is_docstring(*statement)).collect()
}

pub fn is_docstring(statement: Syntax<'_>) -> bool {
    statement.kind() == "expression_statement"
        && statement
            .named_child(0)
            .is_some_and(|value| matches!(value.kind(), "string" | "concatenated_string"))
}

/// Whether `syntax` is a value that is written out, and not one that is worked out.
pub fn is_literal(syntax: Syntax<'_>) -> bool {
    match syntax.kind() {
        "unary_operator" => named_children(syntax).into_iter().all(is_literal),
        "list" | "tuple" | "dictionary" => syntax.named_child_count() == 0,
        "string"
        | "concatenated_string"
        | "integer"
        | "float"
        | "true"
        | "false"
        | "none"
        | "ellipsis"
        | "lambda" => true,
        _ => false,
    }
}
