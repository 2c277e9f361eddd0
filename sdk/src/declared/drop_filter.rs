//! A query loses one of its filters.

use super::{Break, Spot};
use crate::operators::DROP_FILTER;
use crate::syntax::ancestors;

pub fn breaks(spot: Spot<'_>) -> Vec<Break> {
    let is_filter = match (spot.syntax.kind(), spot.argument_of()) {
        ("pair" | "shorthand_property_identifier", _) => {
            let holder = ancestors(spot.syntax).nth(1).and_then(|holder| spot.at(holder).key());
            holder.is_some_and(|key| spot.operators.lists(DROP_FILTER, "keys", key))
        }
        // A comparison that is passed on, and not decided, is part of a query.
        ("keyword_argument" | "comparison_operator" | "call" | "call_expression", Some((call, _))) => {
            let is_alone = spot.syntax.parent().is_some_and(|all| all.named_child_count() == 1);
            // The only argument of a call in a chain is dropped with that call.
            spot.operators.lists(DROP_FILTER, "calls", &call)
                && call != "filter"
                && !(is_alone && (spot.is_call() || call.contains("()")))
        }
        _ => false,
    };
    Vec::from_iter(is_filter.then(|| spot.dropped()))
}
