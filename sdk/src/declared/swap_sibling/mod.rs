//! A name gives way to a sibling that is often taken for it: `commit()` to `flush()`, `project_id` to `owner_id`, or
//! `Role.ADMIN` to `Role.USER`. Unlike most other edits, this mostly keeps the types, and seldom crashes.

mod choices;
mod names;
mod values;

use super::{Break, Spot};

pub fn breaks(spot: Spot<'_>) -> Vec<Break> {
    let finders = [names::other_method, names::other_quantifier, values::other_value, choices::other_choice];
    finders.into_iter().find_map(|find| find(spot)).into_iter().chain(names::other_units(spot)).collect()
}
