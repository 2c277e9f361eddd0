//! Chooses the arguments that may stand in a call's place.

use crate::Operators;
use crate::operators::{SKIP_FUTILE, UNWRAP_CALL};
use crate::syntax::Syntax;

/// Those of the `arguments` of the call `name` that it may be working on. The adapter has left the literals out.
pub fn inputs_among<'a>(
    mut arguments: Vec<Syntax<'a>>,
    name: &str,
    text: &str,
    operators: &Operators,
) -> Vec<Syntax<'a>> {
    let is_function = |argument: &Syntax<'_>| {
        operators.lists(UNWRAP_CALL, "function_first", name) && argument.prev_named_sibling().is_none()
    };
    // In JavaScript, a lone argument with a capital is as often a component, as in `withAuth(Page)`.
    let may_be_component =
        matches!(&arguments[..], [lone] if lone.parent().is_some_and(|all| all.kind() == "arguments"));
    let is_type = |argument: &Syntax<'_>| {
        let word = &text[argument.byte_range()];
        operators.has(SKIP_FUTILE)
            && !may_be_component
            && argument.kind() == "identifier"
            && word.starts_with(char::is_uppercase)
            && word.contains(char::is_lowercase)
    };
    arguments.retain(|argument| !is_function(argument) && !is_type(argument));
    if !operators.lists(UNWRAP_CALL, "any_argument", name) {
        arguments.truncate(1);
    }
    arguments
}
