//! The lines that a change has added, edited or removed, and that nothing shows to be checked.

use std::collections::BTreeSet;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use sm_rubric::Fate;

use super::reach::{is_import, words};
use crate::{Module, Survey};

/// Each module that has such lines, with their numbers. Then each with its other changed lines, so that all are named.
pub fn changed(base: &Survey, head: &Survey) -> (Vec<String>, Vec<String>) {
    const TITLES: [&str; 4] = [
        "",
        "with mutants, but none that a test kills: ",
        "removed from the base: ",
        "moved, which no mutant does: ",
    ];
    let (mut untouched, mut checked) = (Vec::new(), Vec::new());
    for module in &head.modules {
        let old = base.modules.iter().find(|old| old.path == module.path);
        // sm: ignore[force-condition] this only saves time
        if old.is_none_or(|old| old.text != module.text) {
            let [lists @ .., others] = numbers(module, old);
            let line = |title: &str, numbers: &[usize]| {
                (!numbers.is_empty()).then(|| format!("{}: {title}{}", module.path, ranges(numbers)))
            };
            untouched
                .extend(TITLES.into_iter().zip(&lists).filter_map(|(title, numbers)| line(title, numbers)));
            checked.extend(line("", &others));
        }
    }
    let gone = base.modules.iter().filter(|old| head.modules.iter().all(|module| module.path != old.path));
    untouched.extend(gone.map(|old| format!("{}: removed", old.path)));
    (untouched, checked)
}

fn ranges(numbers: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(numbers.chunk_by(|one, next| one + 1 == *next).map(range)).join(", ")
}

/// The changed lines with no mutant, those with no killed one, those of `old` that nothing has replaced, those that
/// have only come to stand elsewhere, or in another block, and the rest.
fn numbers(module: &Module, old: Option<&Module>) -> [Vec<usize>; 5] {
    let (before, after) = (old.map(lines_of_code).unwrap_or_default(), lines_of_code(module));
    let mutants = || module.sites.iter().filter(|site| !site.is_delay).flat_map(|site| &site.mutants);
    let lines_of = |mutant: &crate::Mutant| module.lines().numbers(mutant.span());
    let touched = BTreeSet::from_iter(mutants().flat_map(lines_of));
    let checked =
        BTreeSet::from_iter(mutants().filter(|mutant| mutant.fate() == Fate::Killed).flat_map(lines_of));
    let headers = BTreeSet::from_iter(
        module
            .nodes
            .iter()
            .filter(|node| !node.syntax.is_declaration)
            .map(|node| module.line(node.syntax.header.end.saturating_sub(1))),
    );
    let [old_texts, new_texts] = [&before, &after].map(|lines| with_depths(lines));
    let parts = capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts);
    let parts =
        Vec::from_iter(parts.iter().map(|part| part.as_tag_tuple()).filter(|part| part.0 != DiffTag::Equal));
    let gone = parts.iter().flat_map(|(_, removed, _)| &before[removed.clone()]);
    let gone = BTreeSet::from_iter(gone.map(|(text, ..)| text.trim_start()));
    let mut lists: [Vec<usize>; 5] = Default::default();
    for (tag, removed, added) in parts {
        // Nothing tells which of them the fewer new lines stand for.
        let has_shrunk = removed.len() > added.len();
        lists[2].extend(before[removed].iter().filter(|_| has_shrunk).map(|(_, number, _)| number));
        for (text, number, _) in &after[added] {
            // The header of a new function does nothing by itself.
            let is_idle = tag == DiffTag::Insert
                && (headers.contains(number) || only_serves_new_code(text, module, old));
            match checked.contains(number) {
                true if gone.contains(text.trim_start()) => lists[3].push(*number),
                false if !is_idle => lists[usize::from(touched.contains(number))].push(*number),
                _ => lists[4].push(*number),
            }
        }
    }
    // In a string or a list, even a blank line or a comma may matter.
    let [old_lines, new_lines] =
        [old.map_or("", |old| &old.text), &module.text].map(|text| Vec::from_iter(text.lines()));
    let named = BTreeSet::from_iter([0, 1, 3, 4].into_iter().flat_map(|list| lists[list].clone()));
    for part in capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines) {
        let (tag, removed, added) = part.as_tag_tuple();
        if tag == DiffTag::Delete {
            lists[2].extend(removed.map(|index| index + 1));
        } else if tag != DiffTag::Equal && !added.clone().any(|index| named.contains(&(index + 1))) {
            lists[0].extend(added.map(|index| index + 1));
        }
    }
    lists.map(|numbers| Vec::from_iter(BTreeSet::from_iter(numbers)))
}

/// Whether `line` imports names that the file had no use for until now. Another import may hide a name, or be there for its effects.
fn only_serves_new_code(line: &str, module: &Module, old: Option<&Module>) -> bool {
    let rest = line.rsplit_once("import ").map_or(line, |(_, rest)| rest);
    let names = rest.split_once(" from ").map_or(rest, |(names, _)| names);
    let count = |module: &Module, name: &str| words(&module.text).filter(|word| *word == name).count();
    let is_new_and_used = |entry: &str| {
        let bound = words(entry.rsplit_once(" as ").map_or(entry, |(_, alias)| alias))
            .find(|word| !["", "type"].contains(word));
        bound.is_none_or(|name| {
            old.is_none_or(|old| count(old, name) == 0)
                && count(module, name) > words(line).filter(|word| *word == name).count()
        })
    };
    is_import(line) && !names.contains(['"', '\'']) && names.split(',').all(is_new_and_used)
}

/// A line, its number, and how many brackets are open before it.
type Line<'a> = (&'a str, usize, isize);

fn with_depths<'a>(lines: &[Line<'a>]) -> Vec<(&'a str, isize)> {
    lines.iter().map(|&(text, _, depth)| (text, depth)).collect()
}

fn lines_of_code(module: &Module) -> Vec<Line<'_>> {
    let starts_line = |start: usize| {
        module.text[..start].rsplit('\n').next().is_some_and(|before| before.trim().is_empty())
    };
    let comments = module.comments.iter().filter(|comment| starts_line(comment.start));
    let comments = BTreeSet::from_iter(comments.flat_map(|&comment| module.lines().numbers(comment)));
    let lines =
        module.text.lines().map(str::trim_end).zip(1..).filter(|(_, number)| !comments.contains(number));
    let with_depth = |depth: &mut isize, (text, number): (_, usize)| {
        let count = |brackets: [char; 3]| str::matches(text, brackets).count() as isize;
        Some((
            text,
            number,
            std::mem::replace(depth, *depth + count(['{', '(', '[']) - count(['}', ')', ']'])),
        ))
    };
    lines
        .scan(0, with_depth)
        .filter(|(text, ..)| !text.chars().all(|letter| letter.is_whitespace() || ")]},;".contains(letter)))
        .collect()
}
