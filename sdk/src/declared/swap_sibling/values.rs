//! A value that is passed on gives way to another of its kind in the same function: `project_id` to `owner_id`.

use std::collections::BTreeSet;

use crate::declared::{Break, Spot};
use crate::operators::SWAP_SIBLING;
use crate::syntax::{Syntax, ancestors, descendants, is_field, named_children};

const VALUES: [&str; 3] = ["identifier", "attribute", "member_expression"];
/// No more siblings of one value are weighed, since each takes a walk through the function.
const MOST_SIBLINGS: usize = 3;

/// There is none if the two are likely to be equal.
pub fn other_value(spot: Spot<'_>) -> Option<Break> {
    let is_passed = || spot.argument_of().is_some() || spot.syntax.parent().is_some_and(is_keyword);
    if spot.is_declared || !is_value(spot) || !is_passed() {
        return None;
    }
    let function = ancestors(spot.syntax).find(|outer| outer.child_by_field_name("parameters").is_some())?;
    let siblings = with_same_type(spot, function).into_iter().chain(with_same_ending(spot, function));
    let mut seen = BTreeSet::from([spot.source()]);
    let mut others = siblings.filter(|other| seen.insert(other.source())).take(MOST_SIBLINGS);
    let sibling = others.find(|&other| !may_be_equal(spot, other, function))?;
    Some(spot.replaced(sibling.source().to_owned()))
}

fn is_keyword(syntax: Syntax<'_>) -> bool {
    matches!(syntax.kind(), "keyword_argument" | "pair")
}

/// Whether this is a whole variable or field, as `a` or `a.b.c` is, and no class, constant, label or callee.
fn is_value(spot: Spot<'_>) -> bool {
    let is_whole = |holder: Syntax<'_>| {
        !VALUES.contains(&holder.kind())
            && !is_field(spot.syntax, "function")
            && (!is_keyword(holder) || is_field(spot.syntax, "value"))
    };
    VALUES.contains(&spot.syntax.kind())
        && !spot.source().split('.').any(|part| part.starts_with(char::is_uppercase))
        && spot.source().chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter))
        && spot.syntax.parent().is_some_and(is_whole)
}

/// If this is a parameter of `function`, those that are declared with its type.
fn with_same_type<'a>(spot: Spot<'a>, function: Syntax<'a>) -> Vec<Spot<'a>> {
    let typed = |parameter: Syntax<'a>| {
        let name = parameter.named_child(0).filter(|name| name.kind() == "identifier")?;
        Some((spot.at(name), spot.at(parameter.child_by_field_name("type")?).source()))
    };
    let parameters = function.child_by_field_name("parameters").map(named_children).unwrap_or_default();
    let all = Vec::from_iter(parameters.into_iter().filter_map(typed));
    let own = all.iter().find(|(name, _)| name.source() == spot.source()).map(|&(_, kind)| kind);
    all.into_iter().filter(|&(_, kind)| Some(kind) == own).map(|(name, _)| name).collect()
}

/// The values that `function` has named before this statement and that end in the same listed word, the nearest first.
fn with_same_ending<'a>(spot: Spot<'a>, function: Syntax<'a>) -> Vec<Spot<'a>> {
    let ending = last_word(spot.source());
    if !spot.operators.lists(SWAP_SIBLING, "endings", &ending) {
        return Vec::new();
    }
    let is_statement =
        |outer: &Syntax<'_>| outer.kind().ends_with("_statement") || outer.kind().ends_with("_declaration");
    let start = ancestors(spot.syntax).find(is_statement).unwrap_or(spot.syntax).start_byte();
    // What another branch or an inner function names may be out of reach here, and a type or an import is no value.
    let is_in_reach = |inner: Syntax<'_>| {
        let is_apart = ["block", "type", "import", "case"].iter().any(|word| inner.kind().contains(word));
        inner.byte_range().contains(&spot.syntax.start_byte())
            || !is_apart && inner.child_by_field_name("body").is_none()
    };
    let earlier = descendants(function, is_in_reach).into_iter().filter(|other| other.end_byte() <= start);
    let is_sibling = |other: &Spot<'_>| {
        is_value(*other)
            && other.syntax.parent() != Some(function)
            && !spot.source().starts_with(&format!("{}.", other.source()))
            && last_word(other.source()) == ending
    };
    earlier.rev().map(|other| spot.at(other)).filter(is_sibling).collect()
}

/// The end of a name in lower case, whether its words are joined by `.`, by `_` or by capitals.
fn last_word(name: &str) -> String {
    let rest = name.rsplit(['.', '_']).next().unwrap_or(name);
    let capital = rest.trim_end_matches(char::is_uppercase).rfind(char::is_uppercase);
    rest[capital.unwrap_or(0)..].to_lowercase()
}

/// Whether `function` gets one from the other, as in `user = find(user_id)`, or compares the two.
fn may_be_equal(one: Spot<'_>, other: Spot<'_>, function: Syntax<'_>) -> bool {
    let whole = [one.source(), other.source()];
    let roots = whole.map(|name| name.split('.').next().unwrap_or(name));
    let holds = |syntax: Syntax<'_>, name: &str| {
        descendants(syntax, |_| true).into_iter().any(|part| one.at(part).source() == name)
    };
    let ties = |syntax: Syntax<'_>| match syntax.kind() {
        "assignment" | "assignment_expression" | "variable_declarator" | "named_expression" => {
            let [first, second] = if roots[0] == roots[1] { whole } else { roots };
            let gets =
                |target, from| syntax.child(0).is_some_and(|left| holds(left, target)) && holds(syntax, from);
            gets(first, second) || gets(second, first)
        }
        "comparison_operator" | "binary_expression" => whole.iter().all(|name| holds(syntax, name)),
        _ => false,
    };
    descendants(function, |_| true).into_iter().any(ties)
}
