//! The body of a handler becomes `raise`.

use sm_sdk::operators::RAISE_AGAIN;
use sm_sdk::syntax::{children, named_children};
use sm_sdk::{Edit, Site};

use super::Place;

pub fn sites(place: &Place<'_>) -> Vec<Site> {
    let site = |body| {
        let last = named_children(children(place.syntax).pop()?).pop()?;
        let caught = place.text[place.statement.range()]
            .trim_end_matches(':')
            .rsplit_once(" as ")
            .map(|(_, name)| name.trim());
        let raised = place
            .source(last)
            .strip_prefix("raise")
            .map(str::trim)
            .filter(|_| last.kind() == "raise_statement");
        let does_already = raised.is_some_and(|raised| raised.is_empty() || Some(raised) == caught);
        (!does_already)
            .then(|| place.handler_site(RAISE_AGAIN, body, vec![vec![Edit::replace(body, "raise")]]))
    };
    Vec::from_iter(place.handler_body().and_then(site))
}
