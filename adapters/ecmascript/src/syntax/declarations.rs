//! Finds what a module declares: its classes, the statements at its top, and the decorators around each method.

use sm_sdk::declared::Declaration;
use sm_sdk::syntax::{Syntax, ancestors, descendants, named_children};

use super::functions::{binding, is_class, is_function};
use super::{calls, holds_no_sites};

pub fn find<'a>(root: Syntax<'a>, text: &str) -> Vec<Declaration<'a>> {
    let all = descendants(root, |outer| !is_function(outer) && !holds_no_sites(outer, text));
    let is_at_top = |syntax| {
        ancestors(syntax).all(|outer| {
            matches!(
                outer.kind(),
                "program" | "export_statement" | "lexical_declaration" | "variable_declaration"
            )
        })
    };
    let statement = |name, syntax| Some(Declaration { name: Some(name), whole: syntax, parts: vec![syntax] });
    let declare = |syntax: Syntax<'a>| match syntax.kind() {
        "method_definition" => Some(Declaration { name: None, whole: syntax, parts: of_method(syntax) }),
        _ if is_class(syntax) => of_class(syntax, text),
        _ if !is_at_top(syntax) => None,
        "variable_declarator" => {
            let name = syntax.child_by_field_name("name").filter(|name| name.kind() == "identifier")?;
            statement(text[name.byte_range()].to_owned(), syntax)
        }
        "export_statement" => statement("default".into(), syntax.child_by_field_name("value")?),
        "expression_statement" => {
            let arguments = named_children(calls::made_by(syntax)?.child_by_field_name("arguments")?);
            // A handler that is written out has the name of the call.
            let end = if arguments.iter().copied().any(is_function) { ".arguments" } else { "" };
            statement(calls::callback_name(*arguments.last()?, text) + end, syntax)
        }
        _ => None,
    };
    all.into_iter().filter(|inner| !inner.has_error()).filter_map(declare).collect()
}

fn is_decorator(syntax: &Syntax<'_>) -> bool {
    syntax.kind() == "decorator"
}

/// The decorators of a class or a method. They stand inside it, or else before it.
pub fn decorators(definition: Syntax<'_>) -> Vec<Syntax<'_>> {
    let before = std::iter::successors(definition.prev_named_sibling(), Syntax::prev_named_sibling);
    let before = before.filter(|other| !other.is_extra()).take_while(is_decorator);
    before.chain(named_children(definition).into_iter().filter(is_decorator)).collect()
}

/// Its own decorators are sites already, and those of its parameters are not.
fn of_method(method: Syntax<'_>) -> Vec<Syntax<'_>> {
    let own = decorators(method).into_iter().filter_map(|decorator| decorator.named_child(0));
    let parameters = method.child_by_field_name("parameters").map(named_children).unwrap_or_default();
    own.chain(parameters.into_iter().flat_map(named_children).filter(is_decorator)).collect()
}

fn of_class<'a>(class: Syntax<'a>, text: &str) -> Option<Declaration<'a>> {
    let mut parts = decorators(class);
    parts.sort_by_key(Syntax::start_byte);
    let whole = if parts.first().is_some_and(|first| first.start_byte() < class.start_byte()) {
        class.parent()?
    } else {
        class
    };
    let members = named_children(class.child_by_field_name("body")?);
    parts.extend(members.into_iter().filter(|member| member.kind().ends_with("field_definition")));
    Some(Declaration { name: Some(binding(class, text)?.0), whole, parts })
}
