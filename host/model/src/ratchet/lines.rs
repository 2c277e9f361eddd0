//! The lines that a change has added, edited or removed, and that nothing shows to be checked.

use std::collections::BTreeSet;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use sm_rubric::Fate;

use super::reach::is_import;
use crate::{Module, Survey};

/// Each module that has such lines, with their numbers.
pub fn untouched(base: &Survey, head: &Survey) -> Vec<String> {
    let mut found = Vec::new();
    for module in &head.modules {
        let old = base.modules.iter().find(|old| old.path == module.path);
        if old.is_none_or(|old| old.text != module.text) {
            let titles = ["", "with mutants, but none that a test kills: ", "removed from the base: "];
            let lists =
                titles.into_iter().zip(numbers(module, old)).filter(|(_, numbers)| !numbers.is_empty());
            found.extend(
                lists.map(|(title, numbers)| format!("{}: {title}{}", module.path, ranges(&numbers))),
            );
        }
    }
    let gone = base.modules.iter().filter(|old| head.modules.iter().all(|module| module.path != old.path));
    found.extend(gone.map(|old| format!("{}: removed", old.path)));
    found
}

fn ranges(numbers: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(numbers.chunk_by(|one, next| one + 1 == *next).map(range)).join(", ")
}

/// The changed lines with no mutant, those with no killed one, and those of `old` that nothing has replaced.
fn numbers(module: &Module, old: Option<&Module>) -> [Vec<usize>; 3] {
    let (before, after) = (old.map(lines_of_code).unwrap_or_default(), lines_of_code(module));
    let mutants = || module.sites.iter().filter(|site| !site.is_delay).flat_map(|site| &site.mutants);
    let lines_of = |mutant: &crate::Mutant| module.lines().numbers(mutant.span());
    let touched = BTreeSet::from_iter(mutants().flat_map(lines_of));
    let checked =
        BTreeSet::from_iter(mutants().filter(|mutant| mutant.fate() == Fate::Killed).flat_map(lines_of));
    let headers = BTreeSet::from_iter(
        module.nodes.iter().map(|node| module.line(node.syntax.header.end.saturating_sub(1))),
    );
    let [old_texts, new_texts] =
        [&before, &after].map(|lines| Vec::from_iter(lines.iter().map(|(text, _)| *text)));
    let mut lists: [Vec<usize>; 3] = Default::default();
    for (tag, removed, added) in
        capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts).iter().map(|part| part.as_tag_tuple())
    {
        if tag != DiffTag::Equal {
            lists[2].extend(before[removed].iter().skip(added.len()).map(|(_, number)| number));
            // The header of a new function, and a new import, do nothing by themselves.
            let is_idle = |(text, number): &&(&str, usize)| {
                tag == DiffTag::Insert && (headers.contains(number) || is_import(text))
            };
            for (_, number) in after[added].iter().filter(|line| !is_idle(line) && !checked.contains(&line.1))
            {
                lists[usize::from(touched.contains(number))].push(*number);
            }
        }
    }
    lists
}

/// Each with its number.
fn lines_of_code(module: &Module) -> Vec<(&str, usize)> {
    let starts_line = |start: usize| {
        module.text[..start].rsplit('\n').next().is_some_and(|before| before.trim().is_empty())
    };
    let comments = module.comments.iter().filter(|comment| starts_line(comment.start));
    let comments = BTreeSet::from_iter(comments.flat_map(|&comment| module.lines().numbers(comment)));
    let lines = module.text.lines().map(str::trim_end).zip(1..);
    lines
        .filter(|(text, number)| text.contains(char::is_alphanumeric) && !comments.contains(number))
        .collect()
}
