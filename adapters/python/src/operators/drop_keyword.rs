//! A call loses one keyword argument.

use sm_sdk::declared::without;
use sm_sdk::operators::{DROP_KEYWORD, SKIP_FUTILE};
use sm_sdk::syntax::{Syntax, ancestors, descendants, named_children, span};
use sm_sdk::{Mutant, Site};

use super::Place;
use crate::syntax::calls;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let value =
        place.syntax.child_by_field_name("value").filter(|_| place.syntax.kind() == "keyword_argument");
    // Such a value may well be the default. A number or a boolean is nudged instead.
    let is_plain =
        |value: Syntax<'_>| matches!(value.kind(), "true" | "false" | "integer" | "float" | "none");
    let is_default =
        || place.operators.names(DROP_KEYWORD, "defaults").any(|one| one == place.source(place.syntax));
    if value.is_none_or(is_plain)
        || is_default()
        || place.operators.has(SKIP_FUTILE) && is_required(place).unwrap_or(false)
    {
        return Vec::new();
    }
    vec![place.site_at(DROP_KEYWORD, "keyword", span(place.syntax), Mutant::new(without(place.syntax), &[]))]
}

/// Whether the call goes to a function or a class of this module that has no default for the keyword.
fn is_required(place: &Place<'_>) -> Option<bool> {
    let name_of = |syntax: Syntax<'_>| syntax.child_by_field_name("name").map(|name| place.source(name));
    let (keyword, call) = (name_of(place.syntax)?, calls::name(ancestors(place.syntax).nth(1)?, place.text));
    let called = call.strip_prefix("self.").unwrap_or(&call);
    let is_called = |function: &Syntax<'_>| {
        let class = ancestors(*function).nth(1).filter(|_| name_of(*function) == Some("__init__"));
        function.kind() == "function_definition" && name_of(class.unwrap_or(*function)) == Some(called)
    };
    let holds_definitions = |outer: Syntax<'_>| {
        matches!(outer.kind(), "module" | "class_definition" | "block" | "decorated_definition")
    };
    let functions = Vec::from_iter(
        descendants(ancestors(place.syntax).last()?, holds_definitions).into_iter().filter(is_called),
    );
    let [function] = functions[..] else { return None };
    let has_no_default = |parameter: Syntax<'_>| match parameter.kind() {
        "identifier" | "typed_parameter" => {
            place.source(parameter.named_child(0).unwrap_or(parameter)) == keyword
        }
        _ => false,
    };
    Some(named_children(function.child_by_field_name("parameters")?).into_iter().any(has_no_default))
}
