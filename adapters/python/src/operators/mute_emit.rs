//! An emit whose arguments call something is not made, and its arguments are still evaluated.

use sm_sdk::operators::MUTE_EMIT;
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use super::drop_emit::{can_go_whole, emit, is_awaited};

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = || {
        let call = emit(place).filter(|&call| !can_go_whole(call))?;
        let start = call.parent().filter(|_| is_awaited(call)).unwrap_or(call).start_byte();
        let edit =
            Edit::replace(start..call.child_by_field_name("function")?.end_byte(), "(lambda *_, **__: None)");
        Some(place.site_at(MUTE_EMIT, "emit", place.statement, Mutant::in_words(vec![edit], "emit nothing")))
    };
    Vec::from_iter(site())
}
