//! An object that is written out as an argument loses one property, which is the nearest thing to a keyword.

use sm_sdk::declared::without;
use sm_sdk::operators::DROP_KEYWORD;
use sm_sdk::syntax::{Syntax, named_children, span};
use sm_sdk::{Mutant, Site};

use super::Place;
use crate::syntax::calls;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        let object = place.syntax.parent()?;
        let holder = object.parent().filter(|holder| opens(place, *holder));
        let outermost = holder.and_then(|holder| holder.parent()).unwrap_or(object);
        let arguments = outermost.parent().filter(|all| all.kind() == "arguments")?;
        // Such a value may well be the default. A number or a boolean is nudged instead.
        let value = place.syntax.child_by_field_name("value").map_or("", |value| value.kind());
        let is_plain = matches!(value, "true" | "false" | "number" | "null" | "undefined");
        let is_default =
            place.operators.names(DROP_KEYWORD, "defaults").any(|one| one == place.source(place.syntax));
        let call = calls::name(arguments.parent()?, place.text);
        let is_skipped = place.operators.lists(DROP_KEYWORD, "skip", &call);
        let mutant =
            (!is_plain && !is_default && !is_skipped).then(|| Mutant::new(without(place.syntax), &[]))?;
        let site = place.site_at(DROP_KEYWORD, "keyword", span(place.syntax), mutant);
        Some(Site { probe: (object.start_byte()..object.start_byte() + 1).into(), ..site })
    };
    Vec::from_iter(
        matches!(place.syntax.kind(), "pair" | "shorthand_property_identifier").then(site).flatten(),
    )
}

/// Whether this is a keyword such as `params: { page, size }`, which also loses its own keywords one by one.
fn opens(place: &Place<'_>, pair: Syntax<'_>) -> bool {
    let is_listed = |key| place.operators.lists(DROP_KEYWORD, "opens", place.source(key));
    pair.child_by_field_name("key").is_some_and(is_listed)
        && pair.child_by_field_name("value").is_some_and(|value| named_children(value).len() > 1)
}
