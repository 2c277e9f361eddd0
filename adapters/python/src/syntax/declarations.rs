//! Finds what a module declares: its classes, the statements at its top, and what stands around each function.

use sm_sdk::declared::Declaration;
use sm_sdk::operators::DECLARATIONS;
use sm_sdk::syntax::{Syntax, ancestors, descendants, named_children};

use super::calls;
use super::noise::Noise;

pub fn find<'a>(root: Syntax<'a>, noise: Noise<'a>) -> Vec<Declaration<'a>> {
    let is_open = |outer: Syntax<'_>| {
        outer.kind() != "expression_statement" && !noise.covers(outer) && !is_left_out(outer, noise)
    };
    let statements = descendants(root, is_open).into_iter().filter(|inner| !inner.has_error());
    let declare = |syntax: Syntax<'a>| match syntax.kind() {
        "function_definition" if is_open(syntax) => Some(of_function(syntax)),
        _ if ancestors(syntax).any(|outer| outer.kind() == "function_definition") => None,
        "class_definition" if is_open(syntax) => of_class(syntax, noise.text),
        "expression_statement" if ancestors(syntax).all(|outer| outer.kind() != "class_definition") => {
            let value = syntax.named_child(0)?;
            let name = match value.kind() {
                "assignment" => calls::name(value.child_by_field_name("left")?, noise.text),
                "call" => calls::name(value, noise.text) + "()",
                _ => return None,
            };
            (!name.is_empty()).then(|| Declaration { name: Some(name), whole: syntax, parts: vec![syntax] })
        }
        _ => None,
    };
    statements.filter_map(declare).collect()
}

/// Whether it is a class, such as an enumeration or a migration, whose bases the rubric lists.
fn is_left_out(class: Syntax<'_>, Noise { text, operators }: Noise<'_>) -> bool {
    let bases = class.child_by_field_name("superclasses").map(named_children).unwrap_or_default();
    bases.into_iter().any(|base| operators.lists(DECLARATIONS, "bases", &calls::name(base, text)))
}

fn decorators(definition: Syntax<'_>) -> Vec<Syntax<'_>> {
    let whole = definition.parent().filter(|whole| whole.kind() == "decorated_definition");
    whole.into_iter().flat_map(named_children).filter(|part| part.kind() == "decorator").collect()
}

/// The calls in the annotations under `syntax`, as in `Annotated[int, Field(le=100)]`.
fn calls_in_types(syntax: Syntax<'_>) -> impl Iterator<Item = Syntax<'_>> {
    let types = descendants(syntax, |inner| inner.kind() != "type")
        .into_iter()
        .filter(|inner| inner.kind() == "type");
    types
        .flat_map(|kind| descendants(kind, |inner| inner.kind() != "call"))
        .filter(|inner| inner.kind() == "call")
}

/// Its decorators themselves are sites already.
fn of_function(function: Syntax<'_>) -> Declaration<'_> {
    let mut parts =
        Vec::from_iter(decorators(function).into_iter().filter_map(|decorator| decorator.named_child(0)));
    parts.extend(function.child_by_field_name("parameters").into_iter().flat_map(calls_in_types));
    Declaration { name: None, whole: function, parts }
}

fn of_class<'a>(class: Syntax<'a>, text: &str) -> Option<Declaration<'a>> {
    let classes =
        std::iter::once(class).chain(ancestors(class)).filter(|outer| outer.kind() == "class_definition");
    let mut names = Vec::from_iter(
        classes.filter_map(|class| Some(&text[class.child_by_field_name("name")?.byte_range()])),
    );
    names.reverse();
    let mut parts = decorators(class);
    parts.extend(class.child_by_field_name("superclasses"));
    let members = named_children(class.child_by_field_name("body")?);
    parts.extend(members.into_iter().filter(|member| member.kind() == "expression_statement"));
    let whole = class.parent().filter(|whole| whole.kind() == "decorated_definition").unwrap_or(class);
    Some(Declaration { name: Some(names.join(".")), whole, parts })
}
