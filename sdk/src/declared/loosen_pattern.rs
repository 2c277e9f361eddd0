//! A regular expression loses an anchor, or takes more in one of its classes or counts.

use std::ops::Range;

use super::{Break, Spot};
use crate::operators::LOOSEN_PATTERN;
use crate::syntax::ancestors;
use crate::{Edit, Mutant, Span};

/// A long pattern would have dozens of mutants. So many of its classes and counts are loosened, and all its anchors.
const MOST_LOOSENED: usize = 6;

pub fn breaks(spot: Spot<'_>) -> Vec<Break> {
    let Some((pattern, is_raw)) =
        pattern(spot).filter(|(pattern, _)| !spot.text[pattern.range()].contains('\n'))
    else {
        return Vec::new();
    };
    let source = &spot.text[pattern.range()];
    let (mut loosened, implied) = (0, implied_anchors(spot));
    let is_wanted = |(part, new): &(Range<usize>, String)| {
        loosened += usize::from(!new.is_empty());
        if new.is_empty() { !implied.contains(&&source[part.clone()]) } else { loosened <= MOST_LOOSENED }
    };
    let as_break = |(part, new): (Range<usize>, String)| {
        let edits = vec![Edit::replace(pattern.start + part.start..pattern.start + part.end, new)];
        (spot.syntax.byte_range().into(), Mutant::new(edits, &[spot.source(), &source[part]]))
    };
    loosenings(source, if is_raw { "\\" } else { "\\\\" })
        .into_iter()
        .filter(is_wanted)
        .map(as_break)
        .collect()
}

/// The text of the pattern, and whether a backslash stands for itself there.
fn pattern(spot: Spot<'_>) -> Option<(Span, bool)> {
    if spot.syntax.kind() == "regex" {
        return Some((spot.syntax.child_by_field_name("pattern")?.byte_range().into(), true));
    }
    let (content, lists) =
        (spot.content()?, |list, name: &str| spot.operators.lists(LOOSEN_PATTERN, list, name));
    let is_pattern = spot.argument_of().is_some_and(|(call, place)| place == 0 && lists("calls", &call))
        || spot.label().is_some_and(|label| lists("keywords", &label));
    let is_raw = spot.text[spot.syntax.start_byte()..content.start].contains(['r', 'R']);
    is_pattern.then_some((content, is_raw || spot.syntax.parent()?.kind() == "jsx_attribute"))
}

/// Python's `match` begins at the start anyway, and its `fullmatch` ends at the end too.
fn implied_anchors(spot: Spot<'_>) -> &'static [&'static str] {
    let call = spot.argument_of().map(|(call, _)| call).unwrap_or_default();
    let holder = ancestors(spot.syntax).nth(2).filter(|holder| holder.kind() == "assignment");
    let name = holder.and_then(|holder| spot.at(holder).key());
    let is_used = |method: &str| {
        call == format!("re.{method}")
            || name.is_some_and(|name| spot.text.contains(&format!("{name}.{method}(")))
    };
    match ["search", "sub", "findall", "match", "fullmatch"].into_iter().find(|method| is_used(method)) {
        Some("match") => &["^", "\\A"],
        Some("fullmatch") => &["^", "\\A", "$", "\\Z"],
        _ => &[],
    }
}

/// Each part of `pattern` that can be loosened, with what it becomes. `escape` is how a backslash is spelled.
fn loosenings(pattern: &str, escape: &str) -> Vec<(Range<usize>, String)> {
    let length = |rest: &str| {
        let after = rest.strip_prefix(escape).unwrap_or(rest);
        let letter = if after.starts_with(escape) {
            escape.len()
        } else {
            after.chars().next().map_or(0, char::len_utf8)
        };
        rest.len() - after.len() + letter
    };
    let (mut found, mut start, mut last) = (Vec::new(), 0, "");
    while start < pattern.len() {
        let mut end = start + length(&pattern[start..]);
        let closer = [("[", "]"), ("{", "}")].into_iter().find(|(opener, _)| *opener == &pattern[start..end]);
        while end < pattern.len() && closer.is_some_and(|(_, closer)| last != closer) {
            last = &pattern[end..end + length(&pattern[end..])];
            end += last.len();
        }
        let part = &pattern[start..end];
        let new = match part.strip_prefix(escape).unwrap_or_default() {
            "A" | "Z" => vec![String::new()],
            "d" | "w" => vec![".".into()],
            _ if matches!(part, "^" | "$") && pattern.len() > 1 => vec![String::new()],
            _ if part == "+" && !matches!(last, "+" | "*" | "?" | "}") => vec!["*".into()],
            _ if part.starts_with('[') && !part.contains("\\S") => vec![".".into()],
            _ => wider_counts(part).unwrap_or_default(),
        };
        found.extend(new.into_iter().map(|new| (start..end, new)));
        (start, last) = (end, part);
    }
    found
}

/// `None` unless `part` is a count such as `{3}`, `{3,}` or `{3,8}`.
fn wider_counts(part: &str) -> Option<Vec<String>> {
    let inner = part.strip_prefix('{')?.strip_suffix('}')?;
    let (least, most) = inner.split_once(',').unwrap_or((inner, inner));
    let fewer = least.parse::<u32>().ok()?.checked_sub(1).map(|fewer| format!("{{{fewer},{most}}}"));
    let more = most.parse::<u32>().ok().map(|most| format!("{{{least},{}}}", u64::from(most) + 1));
    Some(fewer.into_iter().chain(more).collect())
}

#[test]
fn anchors_classes_and_counts_are_loosened_and_what_is_escaped_is_not() {
    let all = |pattern: &str, escape| {
        let apply = |(part, new): (Range<usize>, String)| {
            format!("{}{new}{}", &pattern[..part.start], &pattern[part.end..])
        };
        Vec::from_iter(loosenings(pattern, escape).into_iter().map(apply))
    };
    assert_eq!(all(r"^[^\]$]+\$", "\\"), [r"[^\]$]+\$", r"^.+\$", r"^[^\]$]*\$"]);
    assert_eq!(all(r"é\\d{2}$", "\\\\"), ["é.{2}$", r"é\\d{1,2}$", r"é\\d{2,3}$", r"é\\d{2}"]);
    assert_eq!(all("a{0,}[", "\\"), ["a{0,}."]);
}
