//! Calls that tell SQLAlchemy's session to do what it does anyway.

use sm_sdk::Operators;
use sm_sdk::operators::DROP_EFFECT;
use sm_sdk::syntax::{Syntax, ancestors, descendants, named_children};

use super::calls;

/// Whether `statement` adds a row that its function has loaded.
pub fn repeats_itself(statement: Syntax<'_>, text: &str, operators: &Operators) -> bool {
    let lists = |list, call: Syntax<'_>| {
        call.kind() == "call" && operators.lists(DROP_EFFECT, list, &calls::name(call, text))
    };
    let is_candidate = |&call: &Syntax<'_>| {
        lists("attaches", call) && operators.names(DROP_EFFECT, "signs").any(|sign| text.contains(sign))
    };
    let Some(call) = calls::made_by(statement).filter(is_candidate) else { return false };
    let arguments = call.child_by_field_name("arguments").map(named_children).unwrap_or_default();
    let [row] = arguments[..] else { return false };
    let function = ancestors(call).find(|outer| outer.kind() == "function_definition");
    let parts = function.map(|function| descendants(function, |_| true)).unwrap_or_default();
    // The end of a `with` may close the session.
    if parts.iter().any(|part| part.kind() == "with_statement" || lists("detaches", *part)) {
        return false;
    }
    let name = calls::name(call, text);
    let session = name.trim_end_matches(|letter| letter != '.');
    let is_loaded = |value: Option<Syntax<'_>>| {
        let load = value.and_then(|value| if value.kind() == "await" { value.child(1) } else { Some(value) });
        load.is_some_and(|load| {
            lists("finds", load) || lists("loads", load) && text[load.byte_range()].starts_with(session)
        })
    };
    let values = values_of(row, &parts, text);
    row.kind() == "identifier" && !values.is_empty() && values.into_iter().all(is_loaded)
}

/// What the `parts` of a function bind the variable `name` to. It is `None` where that is not one plain value.
fn values_of<'t>(name: Syntax<'t>, parts: &[Syntax<'t>], text: &str) -> Vec<Option<Syntax<'t>>> {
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
        .iter()
        .copied()
        .filter(|part| text[part.byte_range()] == text[name.byte_range()])
        .filter_map(value)
        .collect()
}
