//! An object that is written out as an argument loses one property, which is the nearest thing to a keyword.

use sm_sdk::declared::without;
use sm_sdk::operators::DROP_KEYWORD;
use sm_sdk::syntax::span;
use sm_sdk::{Mutant, Site};

use super::Place;
use crate::syntax::calls;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        let object = place
            .syntax
            .parent()
            .filter(|object| object.parent().is_some_and(|all| all.kind() == "arguments"))?;
        // Such a value may well be the default. A number or a boolean is nudged instead.
        let value = place.syntax.child_by_field_name("value").map_or("", |value| value.kind());
        let is_plain = matches!(value, "true" | "false" | "number" | "null" | "undefined");
        let is_default =
            place.operators.names(DROP_KEYWORD, "defaults").any(|one| one == place.source(place.syntax));
        let call = calls::name(object.parent()?.parent()?, place.text);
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
