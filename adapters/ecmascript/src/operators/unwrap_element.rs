//! A component that wraps others, and may decide whether they show, gives way to its children.

use sm_sdk::operators::UNWRAP_ELEMENT;
use sm_sdk::syntax::{Syntax, named_children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use super::drop_attribute::does_something;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        let mut parts = named_children(place.syntax);
        parts.retain(|part| !place.source(*part).trim().is_empty());
        let [open, inside @ .., close] = &parts[..] else { return None };
        let name = place.source(open.child_by_field_name("name")?);
        let lists = |list| place.operators.lists(UNWRAP_ELEMENT, list, name);
        let is_element = |part: &Syntax<'_>| part.kind().ends_with("_element");
        // An element that only reacts to events hides nothing.
        let is_steered = named_children(*open)
            .into_iter()
            .any(|part| does_something(place, part) && !place.source(part).starts_with("on"));
        let may_decide = lists("guards") || is_steered && inside.iter().any(is_element) && !lists("skip");
        if inside.is_empty() || !name.starts_with(char::is_uppercase) || !may_decide {
            return None;
        }
        let edits = match inside {
            [only] if is_element(only) => {
                [(open.start_byte()..only.start_byte(), ""), (only.end_byte()..close.end_byte(), "")]
            }
            _ => [(open.byte_range(), "<>"), (close.byte_range(), "</>")],
        };
        let mutant = Mutant::new(edits.map(|(part, new)| Edit::replace(part, new)).into(), &[name]);
        Some(place.site_at(UNWRAP_ELEMENT, "element", span(*open), mutant))
    };
    Vec::from_iter((place.syntax.kind() == "jsx_element").then(site).flatten())
}
