//! `return x` becomes `return None`.

use sm_sdk::Site;
use sm_sdk::operators::RETURN_NOTHING;
use sm_sdk::syntax::named_children;

use super::Place;
use crate::syntax::unbracketed;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "return_statement" {
        return Vec::new();
    }
    let value = named_children(place.syntax).pop().filter(|value| unbracketed(*value).kind() != "none");
    let site = |value| place.site(RETURN_NOTHING, "return", vec![vec![place.replace_word(value, "None")]]);
    Vec::from_iter(value.map(site))
}
