//! Functions, and the code that each owns. A closure belongs to the function around it.

use sm_sdk::syntax::{self, Syntax, ancestors, descendants, is_field, named_children, span};
use sm_sdk::{Module, Node, Operators};

use crate::operators::{self, Place};

pub fn read(root: Syntax<'_>, text: &str, operators: &Operators) -> Module {
    // A doc comment may hold a test, so it counts as code.
    let is_comment = |part: &Syntax<'_>| is_comment(*part) && part.child_by_field_name("doc").is_none();
    let comments = descendants(root, |_| true).into_iter().filter(is_comment).map(span).collect();
    let mut module = Module {
        text: text.to_owned(),
        comments,
        syntax_error: syntax::first_error(root),
        ..Default::default()
    };
    let functions = functions(root, text);
    for (node, &function) in functions.iter().enumerate() {
        let (name, body, parts) = (field(function, "name"), field(function, "body"), owned(function, text));
        let place = |&syntax| Place { syntax, function, text, operators, node };
        module.sites.extend(parts.iter().map(place).flat_map(operators::at));
        module.statements.extend(parts.iter().filter(|part| is_statement(**part)).map(Syntax::start_byte));
        let mut names = Vec::from_iter(ancestors(function).filter_map(|outer| name_of(outer, text)));
        names.reverse();
        names.push(&text[name.byte_range()]);
        module.nodes.push(Node {
            qualname: names.join("."),
            span: span(function),
            header: (function.start_byte()..body.start_byte()).into(),
            body: span(body),
            parent: ancestors(function).find_map(|outer| functions.iter().position(|&other| other == outer)),
            signature: syntax::one_line(&text[name.start_byte()..body.start_byte()]),
            complexity: 1 + parts.iter().filter(|part| is_decision(**part)).count() as u32,
            loops: parts.iter().any(|part| matches!(part.kind(), "while_expression" | "loop_expression")),
            shape_hash: syntax::shape_hash(function, Some(name), text),
            unreadable: function.has_error(),
            ..Default::default()
        });
    }
    module
}

/// What `syntax` holds in a field that its kind always has.
pub fn field<'t>(syntax: Syntax<'t>, name: &str) -> Syntax<'t> {
    syntax.child_by_field_name(name).unwrap_or(syntax)
}

pub fn is_comment(syntax: Syntax<'_>) -> bool {
    matches!(syntax.kind(), "line_comment" | "block_comment")
}

/// The product's functions, in source order: not tests, nor what only tests have, nor `Debug`.
pub fn functions<'t>(root: Syntax<'t>, text: &str) -> Vec<Syntax<'t>> {
    let is_debug = |item: Syntax<'_>| {
        item.kind() == "impl_item"
            && item
                .child_by_field_name("trait")
                .is_some_and(|name| text[name.byte_range()].ends_with("Debug"))
    };
    let is_product =
        |item: Syntax<'_>| !(item.kind().ends_with("_item") && (is_for_tests(item, text) || is_debug(item)));
    let mut found = descendants(root, is_product);
    found.retain(|item| item.kind() == "function_item" && is_product(*item));
    found
}

pub fn is_for_tests(item: Syntax<'_>, text: &str) -> bool {
    attributes(item).any(|attribute| {
        let words = text[attribute.byte_range()].replace(char::is_whitespace, "");
        let name = words.split(['(', ']']).next().unwrap_or_default();
        ["test", "bench", "test_case"].iter().any(|end| name.ends_with(end)) || needs_tests(&words)
    })
}

pub fn attributes(item: Syntax<'_>) -> impl Iterator<Item = Syntax<'_>> {
    let before =
        std::iter::successors(item.prev_sibling(), Syntax::prev_sibling).filter(|one| !is_comment(*one));
    before.take_while(|one| one.kind() == "attribute_item")
}

/// The body of `function`, and the code in that which runs when it is called, in source order. Macros' arguments are no
/// code that can be read, and what a `cfg` selects may not be there at all.
pub fn owned<'t>(function: Syntax<'t>, text: &str) -> Vec<Syntax<'t>> {
    let is_selected = |part: Syntax<'_>| {
        let own = if part.kind() == "match_arm" { named_children(part) } else { Vec::new() };
        attributes(part).chain(own).any(|one| text[one.byte_range()].starts_with("#[cfg"))
    };
    let is_code = |part: Syntax<'_>| {
        let kind = part.kind();
        let is_pattern = is_field(part, "pattern") && kind != "match_pattern"
            || part.parent().is_some_and(|outer| outer.kind() == "match_pattern")
                && !is_field(part, "condition");
        !(kind.ends_with("_item")
            || kind.ends_with("_type")
            || matches!(
                kind,
                "token_tree" | "const_block" | "type_arguments" | "macro_definition" | "use_declaration"
            )
            || is_comment(part)
            || is_pattern
            || is_field(part, "length")
            || is_field(part, "field")
            || is_selected(part))
    };
    let mut parts = descendants(field(function, "body"), |part| part.is_named() && is_code(part));
    parts.retain(|&part| part.is_named() && is_code(part));
    parts
}

/// Whether it is a statement of a block, or the value that ends one.
pub fn is_statement(syntax: Syntax<'_>) -> bool {
    syntax.parent().is_some_and(|outer| outer.kind() == "block")
        && !matches!(syntax.kind(), "label" | "empty_statement")
}

fn name_of<'a>(outer: Syntax<'_>, text: &'a str) -> Option<&'a str> {
    let name = match outer.kind() {
        "function_item" | "trait_item" | "mod_item" => field(outer, "name"),
        "impl_item" => {
            let (implemented, is_name) = (field(outer, "type"), ["type_identifier", "primitive_type"]);
            descendants(implemented, |_| true).into_iter().find(|part| is_name.contains(&part.kind()))?
        }
        _ => return None,
    };
    Some(&text[name.byte_range()])
}

fn is_decision(syntax: Syntax<'_>) -> bool {
    match syntax.kind() {
        "if_expression" | "while_expression" | "for_expression" | "match_arm" | "try_expression" => true,
        "binary_expression" => matches!(field(syntax, "operator").kind(), "&&" | "||"),
        _ => false,
    }
}

pub fn is_const(function: Syntax<'_>, text: &str) -> bool {
    text[function.start_byte()..field(function, "name").start_byte()].contains("const ")
}

/// Whether `attribute`, without its spaces, is a `cfg` that only holds in a build of the tests.
fn needs_tests(attribute: &str) -> bool {
    let all = attribute.strip_prefix("#[cfg(all(").unwrap_or_default();
    let mut depth = 0;
    let is_outermost = |letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0 || depth < 0
    };
    attribute.starts_with("#[cfg(test)") || all.split(is_outermost).any(|part| part == "test")
}
