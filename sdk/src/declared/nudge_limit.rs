//! A declared limit, such as `min_length=8` or `.max(100)`, is made one more, and one less.

use super::{Break, Spot};
use crate::operators::NUDGE_LIMIT;

pub fn breaks(spot: Spot<'_>) -> Vec<Break> {
    let is_number = matches!(spot.syntax.kind(), "integer" | "number");
    let Some(limit) = is_number.then(|| spot.source().replace('_', "").parse::<i64>().ok()).flatten() else {
        return Vec::new();
    };
    let lists = |list, name: &str| spot.operators.lists(NUDGE_LIMIT, list, name);
    // A local variable that is called `max` may be anything.
    let is_variable = spot
        .syntax
        .parent()
        .is_some_and(|holder| matches!(holder.kind(), "assignment" | "variable_declarator"));
    let is_limit = spot.label().is_some_and(|label| lists("keywords", &label))
        && (spot.is_declared || !is_variable)
        || spot
            .argument_of()
            .is_some_and(|(call, _)| lists("calls", &call) || call.contains("().") && lists("links", &call));
    let others = [limit.checked_sub(1), limit.checked_add(1)].into_iter().flatten();
    others.filter(|_| is_limit).map(|other| spot.replaced(other.to_string())).collect()
}
