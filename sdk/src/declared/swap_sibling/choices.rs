//! One choice of a fixed set gives way to the first other that the module names: a member such as `Role.ADMIN`, a state
//! such as `status="paid"`, or a target such as that of `redirect("home")`.

use crate::declared::{Break, Spot, change_status};
use crate::operators::SWAP_SIBLING;
use crate::syntax::{Syntax, ancestors, descendants, is_field, named_children};

/// A choice is passed on or stored if it is in one of these. One that is compared has its condition forced instead.
const HOLDERS: [&str; 9] = [
    "argument_list",
    "arguments",
    "keyword_argument",
    "pair",
    "assignment",
    "assignment_expression",
    "jsx_expression",
    "list",
    "array",
];
/// No more mentions of a set are looked at, so that a huge module is still read quickly.
const MOST_MENTIONS: usize = 50;

pub fn other_choice(spot: Spot<'_>) -> Option<Break> {
    let holder = spot.syntax.parent().filter(|holder| HOLDERS.contains(&holder.kind()))?;
    let is_label = is_field(spot.syntax, "left") || is_field(spot.syntax, "key");
    let (set, root) = (set_of(spot).filter(|_| !is_label)?, ancestors(holder).last()?);
    let mentions = spot.text.match_indices(set).take(MOST_MENTIONS);
    let around = mentions
        .filter_map(|(at, _)| root.descendant_for_byte_range(at, at + set.len()))
        .filter(|mention| !mention.is_extra())
        .filter_map(|mention| ancestors(mention).find(|outer| outer.kind() != "string"));
    let beside = Vec::from_iter(named_children(holder).into_iter().map(|one| plain(spot.at(one))));
    // A target that takes other arguments could only crash.
    let count = |one: Spot<'_>| {
        one.content().and(one.argument_of()).and(one.syntax.parent()).map(|all| all.named_child_count())
    };
    let is_sibling = |other: &Spot<'_>| {
        set_of(*other) == Some(set) && !beside.contains(&plain(*other)) && count(*other) == count(spot)
    };
    let near = |syntax| descendants(syntax, |inner: Syntax<'_>| inner.child_by_field_name("body").is_none());
    let sibling = around.flat_map(near).map(|other| spot.at(other)).find(is_sibling)?;
    // A string keeps its own quotes, since the other kind may end an f-string around it.
    Some(spot.replaced(match spot.content().zip(sibling.content()) {
        Some((old, new)) => {
            let whole = spot.syntax.byte_range();
            [whole.start..old.start, new.range(), old.end..whole.end].map(|part| &spot.text[part]).concat()
        }
        None => sibling.source().to_owned(),
    }))
}

fn plain(spot: Spot<'_>) -> &str {
    spot.content().map_or(spot.source(), |content| &spot.text[content.range()])
}

/// The text that names the set from which this is a choice: its class, its key, or the function that takes it.
fn set_of(spot: Spot<'_>) -> Option<&str> {
    let lists = |list, name: &str| spot.operators.lists(SWAP_SIBLING, list, name);
    if matches!(spot.syntax.kind(), "attribute" | "member_expression") {
        let (class, member) = spot.source().rsplit_once('.')?;
        let is_name = |name: &str| {
            name.starts_with(char::is_uppercase)
                && name.chars().all(|one| one.is_alphanumeric() || one == '_')
        };
        let is_member = is_name(class.rsplit('.').next()?) && is_name(member);
        let is_other_kind = lists("namespaces", class) || change_status::is_status(spot);
        return (is_member && !is_other_kind && !is_field(spot.syntax, "function")).then_some(class);
    }
    let word = &spot.text[spot.content()?.range()];
    let is_word = !word.is_empty() && !word.contains([' ', '\\', '\n', '"', '\'', '{', '}', '#']);
    let is_text = spot.source().starts_with(['"', '\'', 'f']);
    let holder = spot.syntax.parent().filter(|_| is_word && is_text)?;
    match spot.argument_of() {
        Some((call, 0)) if lists("choosers", &call) && !lists("no_choosers", &call) => {
            Some(spot.at(holder.parent()?.child_by_field_name("function")?).source())
        }
        _ => spot.at(holder).key().filter(|key| spot.label().is_some() && lists("states", key)),
    }
}
