//! Holds the grammar's tree against the functions that another parser has found.

use sm_sdk::syntax::{Syntax, Tree, ancestors, children, named_children, span};
use sm_sdk::{Lines, Node, Span};

use super::functions::is_function;
use super::nodes;

/// A function, as another parser sees it.
pub struct Function {
    /// Empty if that parser knows of none.
    pub name: String,
    pub start: usize,
    pub body: Span,
}

/// Those of `functions` that would be missing from the map, or in it without all their body.
pub fn among(functions: &[Function], tree: &Tree, text: &str) -> Vec<Node> {
    let (nodes, lines) = (nodes::list(tree.root_node(), text), Lines::new(text));
    let mut misread: Vec<Node> = Vec::new();
    for function in functions {
        let is_accounted_for = counterpart(tree.root_node(), function.body).is_some_and(|found| {
            let is_node =
                || nodes.iter().any(|node| Some(node.body) == found.child_by_field_name("body").map(span));
            // Next to an error, the name that would make it a node may have been lost.
            let statement = ancestors(found).take_while(|outer| outer.parent().is_some()).last();
            let is_callback = !tree.root_node().is_error() && !statement.unwrap_or(found).has_error();
            is_callback || is_node()
        });
        let is_part_of_unreadable = function.name.is_empty()
            && nodes.iter().chain(&misread).any(|node| node.unreadable && node.span.contains(function.body));
        if !is_accounted_for && !is_part_of_unreadable {
            let name = match &*function.name {
                "" => format!("(line {})", lines.number(function.start)),
                name => name.to_owned(),
            };
            let header = Span { start: function.start.min(function.body.start), end: function.body.start };
            misread.push(Node::unreadable(&name, Span { end: function.body.end, ..header }, header));
        }
    }
    misread
}

/// The function of the tree that has this body.
fn counterpart(root: Syntax<'_>, body: Span) -> Option<Syntax<'_>> {
    let has_it = |function: &Syntax<'_>| {
        // The other parser leaves out the brackets around an arrow's value.
        let unbracket = |outer: &Syntax<'_>| outer.kind() == "parenthesized_expression";
        let mut layers = std::iter::successors(function.child_by_field_name("body"), |outer| {
            named_children(*outer).pop().filter(|_| unbracket(outer))
        });
        // The grammar counts a comment after a block's closing brace as part of the block.
        let end = |layer: Syntax<'_>| {
            let last_token = std::iter::successors(Some(layer), |outer| children(*outer).pop()).last();
            last_token.unwrap_or(layer).end_byte()
        };
        is_function(*function)
            && layers.any(|layer| (layer.start_byte(), end(layer)) == (body.start, body.end))
    };
    ancestors(root.descendant_for_byte_range(body.start, body.end)?).find(has_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn misread(text: &str, name: &str, body: &str) -> Vec<String> {
        let start = text.find(body).unwrap();
        let function = Function { name: name.into(), start, body: (start..start + body.len()).into() };
        among(&[function], &crate::syntax::parse_tree("a.ts", text).unwrap(), text)
            .into_iter()
            .map(|node| node.qualname)
            .collect()
    }

    #[test]
    fn nodes_and_callbacks_are_accounted_for() {
        assert!(misread("const f = () => ((a + 1));", "", "a + 1").is_empty());
        assert!(misread("class A { m() { a } // note\n}", "m", "{ a }").is_empty());
        assert!(misread("list.map(function () { return 1 });", "", "{ return 1 }").is_empty());
    }

    #[test]
    fn a_function_that_the_tree_lacks_is_named_as_well_as_may_be() {
        assert_eq!(misread("/* function f() { lost } */", "f", "{ lost }"), ["f"]);
        assert_eq!(misread("\n/* () => { lost } */", "", "{ lost }"), ["(line 2)"]);
    }
}
