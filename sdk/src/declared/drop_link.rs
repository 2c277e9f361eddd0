//! A declared chain, such as `z.string().email().min(5)`, loses one link.

use super::{Break, Spot};
use crate::operators::{DROP_LINK, NUDGE_LIMIT};
use crate::{Edit, Mutant, Span};

pub fn breaks(spot: Spot<'_>) -> Vec<Break> {
    let link = || {
        let callee = spot.syntax.child_by_field_name("function")?;
        let receiver =
            callee.child_by_field_name("object").filter(|receiver| spot.at(*receiver).is_call())?;
        let (name, arguments) = (spot.dotted_name(), spot.syntax.child_by_field_name("arguments")?);
        // A limit that is nudged both ways tells more.
        let is_limit = spot.operators.lists(NUDGE_LIMIT, "links", &name)
            && arguments.named_child(0).is_some_and(|first| matches!(first.kind(), "integer" | "number"));
        if is_limit || spot.operators.lists(DROP_LINK, "skip", &name) {
            return None;
        }
        let dot = receiver.end_byte() + spot.text[receiver.end_byte()..callee.end_byte()].rfind('.')?;
        let part = Span { start: dot, end: spot.syntax.end_byte() };
        Some((part, Mutant::new(vec![Edit::replace(part, "")], &[])))
    };
    Vec::from_iter((spot.is_declared && spot.is_call()).then(link).flatten())
}
