//! Functions and methods. A function literal belongs to the function around it.

use sm_sdk::syntax::{self, Syntax, descendants, named_children, span};
use sm_sdk::{Module, Node, Operators};

use crate::sites::{self, Place};

pub fn read(root: Syntax<'_>, text: &str, operators: &Operators) -> Module {
    let mut module = Module {
        text: text.to_owned(),
        comments: syntax::comments(root),
        syntax_error: syntax::first_error(root),
        ..Default::default()
    };
    for function in named_children(root)
        .into_iter()
        .filter(|top| matches!(top.kind(), "function_declaration" | "method_declaration"))
    {
        let (Some(name), Some(body)) =
            (function.child_by_field_name("name"), function.child_by_field_name("body"))
        else {
            continue;
        };
        let in_receiver = function
            .child_by_field_name("receiver")
            .map(|receiver| descendants(receiver, |_| true))
            .unwrap_or_default();
        let receiver = in_receiver.into_iter().find(|inner| inner.kind() == "type_identifier");
        let owned = descendants(body, |_| true);
        module.sites.extend(owned.iter().flat_map(|inner| {
            sites::at(Place { syntax: *inner, text, operators, node: module.nodes.len() })
        }));
        let statements = owned
            .iter()
            .filter(|inner| inner.kind() == "statement_list")
            .flat_map(|list| named_children(*list));
        module.statements.extend(statements.map(|statement| statement.start_byte()));
        module.nodes.push(Node {
            qualname: receiver
                .into_iter()
                .chain([name])
                .map(|part| &text[part.byte_range()])
                .collect::<Vec<_>>()
                .join("."),
            span: span(function),
            header: (function.start_byte()..body.start_byte()).into(),
            body: span(body),
            signature: syntax::one_line(&text[name.start_byte()..body.start_byte()]),
            complexity: 1 + owned.iter().filter(|inner| is_decision(**inner)).count() as u32,
            shape_hash: syntax::shape_hash(function, Some(name), text),
            unreadable: function.has_error(),
            ..Default::default()
        });
    }
    module
}

fn is_decision(syntax: Syntax<'_>) -> bool {
    matches!(
        syntax.kind(),
        "if_statement"
            | "for_statement"
            | "expression_case"
            | "type_case"
            | "communication_case"
            | "&&"
            | "||"
    )
}
