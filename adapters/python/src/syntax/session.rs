//! Calls that tell a database session, such as SQLAlchemy's, to do what it does anyway.

use sm_sdk::Operators;
use sm_sdk::operators::DROP_EFFECT;
use sm_sdk::syntax::{Syntax, ancestors, descendants, named_children};

use super::calls;

/// Whether `statement` adds a row that its function has loaded, or refreshes one straight after a commit.
pub fn repeats_itself(statement: Syntax<'_>, text: &str, operators: &Operators) -> bool {
    let lists = |list, call: Syntax<'_>| {
        call.kind() == "call" && operators.lists(DROP_EFFECT, list, &calls::name(call, text))
    };
    let Some(call) = calls::made_by(statement) else { return false };
    let arguments = call.child_by_field_name("arguments").map(named_children).unwrap_or_default();
    let [row] = arguments[..] else { return false };
    if lists("refreshes", call) {
        return statement
            .prev_named_sibling()
            .and_then(calls::made_by)
            .is_some_and(|last| lists("commits", last));
    }
    let is_loaded = |value: Option<Syntax<'_>>| {
        let awaited = |value: Syntax<'_>| value.kind() == "await";
        value
            .and_then(|value| if awaited(value) { value.child(1) } else { Some(value) })
            .is_some_and(|call| lists("loads", call))
    };
    lists("attaches", call) && {
        let values = values_of(row, text);
        !values.is_empty() && values.into_iter().all(is_loaded)
    }
}

/// What its function binds the variable `name` to, in each place. It is `None` where that is not one plain value.
fn values_of<'t>(name: Syntax<'t>, text: &str) -> Vec<Option<Syntax<'t>>> {
    let function = ancestors(name).find(|outer| outer.kind() == "function_definition");
    let parts = function.map(|function| descendants(function, |_| true)).unwrap_or_default();
    let value = |mention: Syntax<'t>| {
        let holder = mention.parent()?;
        let is_first = holder.named_child(0) == Some(mention);
        match holder.kind() {
            "assignment" if is_first => Some(holder.child_by_field_name("right")),
            "named_expression" | "for_statement" if is_first => Some(None),
            kind => (kind.contains("pattern") || kind.contains("parameter")).then_some(None),
        }
    };
    parts
        .into_iter()
        .filter(|part| text[part.byte_range()] == text[name.byte_range()])
        .filter_map(value)
        .collect()
}
