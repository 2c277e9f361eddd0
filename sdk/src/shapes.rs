//! Matches statements against the shapes in a rubric's tables.
//!
//! A shape is source text without its braces and semicolons. `$0` to `$9` each stand for one piece of syntax, which is
//! spelled the same wherever that number recurs. `$_` stands for any piece.

use crate::syntax::{Syntax, descendants};

/// What each number stands for.
type Pieces<'a> = [Option<&'a str>; 10];

/// Whether `statement` has one of `shapes`.
pub fn has_any<'s>(statement: Syntax<'_>, mut shapes: impl Iterator<Item = &'s str>, text: &str) -> bool {
    let start = &text[statement.start_byte()..];
    let may_fit = |shape: &str| {
        start.starts_with(shape.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default())
    };
    shapes.any(|shape| may_fit(shape) && has_shape(statement, shape, text))
}

fn has_shape(statement: Syntax<'_>, shape: &str, text: &str) -> bool {
    let mut parts = descendants(statement, |_| true);
    parts.retain(|part| !part.is_extra() && !matches!(part.kind(), "{" | "}" | ";"));
    fit(&parts, shape, Pieces::default(), text).is_some()
}

/// `parts` are what is left of a statement, in source order, each before those inside it.
fn fit<'a>(parts: &[Syntax<'_>], shape: &str, pieces: Pieces<'a>, text: &'a str) -> Option<Pieces<'a>> {
    let shape = shape.trim_start();
    let Some((part, later)) = parts.split_first() else { return shape.is_empty().then_some(pieces) };
    let spelling = &text[part.byte_range()];
    let as_a_piece = || {
        let ((name, rest), mut pieces) = (shape.strip_prefix('$')?.split_at_checked(1)?, pieces);
        let differs = |number: usize| *pieces[number].get_or_insert(spelling) != spelling;
        if !part.is_named() || name.parse().is_ok_and(differs) {
            return None;
        }
        fit(&later[later.partition_point(|other| other.start_byte() < part.end_byte())..], rest, pieces, text)
    };
    let by_its_parts = || match part.child_count() {
        0 => fit(later, shape.strip_prefix(spelling)?, pieces, text),
        _ => fit(later, shape, pieces, text),
    };
    as_a_piece().or_else(by_its_parts)
}
