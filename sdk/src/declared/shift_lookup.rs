//! A query's lookup gets its neighbour: `created__gte` becomes `created__gt`, and `{ lt: end }` becomes `{ lte: end }`.

use super::{Break, Spot};
use crate::operators::SHIFT_LOOKUP;
use crate::{Edit, Mutant};

pub fn breaks(spot: Spot<'_>) -> Vec<Break> {
    let shift = || {
        let key = spot
            .syntax
            .named_child(0)
            .filter(|_| matches!(spot.syntax.kind(), "keyword_argument" | "pair"))?;
        let name = spot.at(key).source().trim_end_matches(['"', '\'', ']']);
        let lookup = match spot.syntax.kind() {
            "pair" => name.rsplit(['$', '.', '"', '\'', '_']).next()?,
            _ => name.rsplit_once("__")?.1,
        };
        let (other, end) =
            (spot.operators.pair(SHIFT_LOOKUP, "swaps", lookup)?, key.start_byte() + name.len());
        let value = spot.at(spot.syntax.child_by_field_name("value")?).source();
        let mutant =
            Mutant::new(vec![Edit::replace(end - lookup.len()..end, other)], &[spot.at(key).source(), value]);
        Some((key.byte_range().into(), mutant))
    };
    Vec::from_iter(shift())
}
