//! An emit whose arguments call something is not made, and its arguments are still evaluated.

use sm_sdk::operators::MUTE_EMIT;
use sm_sdk::syntax::span;
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use super::drop_emit::{can_go_whole, emit};

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        let callee =
            emit(place).filter(|&call| !can_go_whole(place, call))?.child_by_field_name("function")?;
        let mutant = Mutant::in_words(vec![Edit::replace(span(callee), "(() => {})")], "emit nothing");
        Some(place.site_at(MUTE_EMIT, "emit", span(place.syntax), mutant))
    };
    Vec::from_iter(site())
}
