//! `raise X(...)` raises a plain `Exception` with another message.

use sm_sdk::Site;
use sm_sdk::operators::SWAP_ERROR;
use sm_sdk::syntax::named_children;

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    if place.syntax.kind() != "raise_statement" {
        return Vec::new();
    }
    let site =
        |&error| place.raise_site(SWAP_ERROR, vec![vec![place.replace_word(error, r#"Exception("?")"#)]]);
    Vec::from_iter(named_children(place.syntax).first().map(site))
}
