//! A call loses one keyword argument.

use sm_sdk::operators::DROP_KEYWORD;
use sm_sdk::syntax::{children, span};
use sm_sdk::{Edit, Mutant, Site};

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        // Such a value may well be the default. A number or a boolean is nudged instead.
        let is_plain = matches!(
            place.syntax.child_by_field_name("value")?.kind(),
            "true" | "false" | "integer" | "float" | "none"
        );
        let all = children(place.syntax.parent().filter(|_| !is_plain)?);
        let mut later = all.iter().skip_while(|other| **other != place.syntax).skip(1);
        let end = later.next().filter(|next| next.kind() == ",").unwrap_or(&place.syntax).end_byte();
        let mutant = Mutant::new(vec![Edit::replace(place.syntax.start_byte()..end, "")], &[]);
        Some(place.site_at(DROP_KEYWORD, "keyword", span(place.syntax), mutant))
    };
    Vec::from_iter((place.syntax.kind() == "keyword_argument").then(site).flatten())
}
