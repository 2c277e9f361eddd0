//! The siblings that the rubric itself names: those of a method, a quantifier and a unit of time.

use crate::declared::{Break, Spot};
use crate::operators::SWAP_SIBLING;
use crate::syntax::named_children;
use crate::{Edit, Mutant};

/// Dropping such a call only raises an error further on, so that shows nothing of what the call is for.
pub fn other_method(spot: Spot<'_>) -> Option<Break> {
    let name = spot.is_call().then(|| spot.dotted_name())?;
    let name = Some(name).filter(|name| spot.operators.lists(SWAP_SIBLING, "calls", name))?;
    spot.operators.names(SWAP_SIBLING, "signs").find(|sign| spot.text.contains(sign))?;
    let method = name.rsplit('.').next()?;
    calling(spot, method, spot.operators.pair(SWAP_SIBLING, "swaps", method)?)
}

/// `any` and `all` agree on a list of one, which is what many tests pass.
pub fn other_quantifier(spot: Spot<'_>) -> Option<Break> {
    let name = spot.is_call().then(|| spot.dotted_name())?;
    let end = &name[name.rfind('.').unwrap_or(0)..];
    calling(spot, end.trim_start_matches('.'), spot.operators.pair(SWAP_SIBLING, "quantifiers", end)?)
}

/// Has this call go to `new`. Its callee ends in `old`.
fn calling(call: Spot<'_>, old: &str, new: &str) -> Option<Break> {
    let callee = call.at(call.syntax.child_by_field_name("function")?);
    let start = callee.syntax.start_byte() + callee.source().strip_suffix(old)?.len();
    let edit = Edit::replace(start..start + old.len(), new);
    Some((call.syntax.byte_range().into(), Mutant::new(vec![edit], &[old, new])))
}

/// `timedelta(days=n)` gets the next smaller unit, and the next larger. A number that is written out is nudged instead.
pub fn other_units(spot: Spot<'_>) -> Vec<Break> {
    let swap = || {
        let (unit, value) = (spot.key()?, spot.syntax.child_by_field_name("value")?);
        let (call, _) = spot.argument_of().filter(|_| !matches!(value.kind(), "integer" | "float"))?;
        let units = Vec::from_iter(spot.operators.names(SWAP_SIBLING, "units"));
        let place = units.iter().position(|one| *one == unit)?;
        let given = named_children(spot.syntax.parent()?);
        let name = spot.at(spot.syntax.named_child(0)?);
        let neighbours = units[place.saturating_sub(1)..units.len().min(place + 2)].iter();
        let others = neighbours.filter(|&&other| given.iter().all(|&one| spot.at(one).key() != Some(other)));
        let breaks = others.map(|other| name.replaced((*other).to_owned()));
        spot.operators.lists(SWAP_SIBLING, "durations", &call).then(|| breaks.collect())
    };
    swap().unwrap_or_default()
}
