//! A statement `await x` becomes `x`.

use sm_sdk::operators::DROP_AWAIT;
use sm_sdk::syntax::named_children;
use sm_sdk::{Edit, Mutant, Site};

use super::Place;
use crate::syntax::calls;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let is_emit = |call| calls::is_emit(call, place.text, place.operators);
    let site = || {
        let statement = place.syntax.parent().filter(|parent| parent.kind() == "expression_statement")?;
        let awaited =
            named_children(place.syntax).pop().filter(|_| !calls::made_by(statement).is_some_and(is_emit))?;
        let edit = Edit::replace(place.syntax.start_byte()..awaited.start_byte(), "");
        Some(place.site_at(
            DROP_AWAIT,
            "await",
            place.statement,
            Mutant::new(vec![edit], &[place.source(awaited)]),
        ))
    };
    Vec::from_iter((place.syntax.kind() == "await").then(site).flatten())
}
