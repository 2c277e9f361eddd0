//! A method gives way to the sibling that is often taken for it: `session.commit()` becomes `session.flush()`.
//!
//! Dropping such a call only raises an error further on, so that shows nothing of what the call is for.

use super::{Break, Spot};
use crate::operators::SWAP_SIBLING;
use crate::{Edit, Mutant};

pub fn breaks(spot: Spot<'_>) -> Vec<Break> {
    let swap = || {
        let callee = spot.syntax.child_by_field_name("function")?;
        let name =
            Some(spot.dotted_name()).filter(|name| spot.operators.lists(SWAP_SIBLING, "calls", name))?;
        spot.operators.names(SWAP_SIBLING, "signs").find(|sign| spot.text.contains(sign))?;
        let method = name.rsplit('.').next()?;
        let sibling = spot.operators.pair(SWAP_SIBLING, "swaps", method)?;
        let edit = Edit::replace(callee.end_byte() - method.len()..callee.end_byte(), sibling);
        Some((spot.syntax.byte_range().into(), Mutant::new(vec![edit], &[spot.source(), sibling])))
    };
    Vec::from_iter(swap())
}
