//! The lines that a change has added or edited, and that no mutant touches.

use std::collections::{BTreeSet, HashSet};

use super::reach::is_import;
use crate::{Module, Survey};

/// Each module that has such lines, with their numbers. A line that has only moved has not changed.
pub fn untouched(base: &Survey, head: &Survey) -> Vec<String> {
    let describe = |module: &Module| {
        let old = base.modules.iter().find(|old| old.path == module.path).map_or("", |old| &old.text);
        let numbers = if old == module.text { Vec::new() } else { numbers_in(module, old) };
        let ranges = numbers.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        (!numbers.is_empty()).then(|| format!("{}: {}", module.path, Vec::from_iter(ranges).join(", ")))
    };
    head.modules.iter().filter_map(describe).collect()
}

fn numbers_in(module: &Module, old: &str) -> Vec<usize> {
    let (lines, old) = (module.lines(), HashSet::<_>::from_iter(old.lines().map(str::trim)));
    let edits = module
        .sites
        .iter()
        .filter(|site| !site.is_delay)
        .flat_map(|site| &site.mutants)
        .map(|mutant| mutant.span());
    let headers =
        module.nodes.iter().map(|node| node.syntax.header.end.saturating_sub(1)).map(|end| (end..end).into());
    let comments = module.comments.iter().copied().filter(|comment| {
        module.text[..comment.start].rsplit('\n').next().is_some_and(|before| before.trim().is_empty())
    });
    let covered =
        BTreeSet::from_iter(edits.chain(headers).chain(comments).flat_map(|span| lines.numbers(span)));
    let is_new_code =
        |line: &str| line.contains(char::is_alphanumeric) && !old.contains(line) && !is_import(line);
    module
        .text
        .lines()
        .zip(1..)
        .filter(|(line, number)| is_new_code(line.trim()) && !covered.contains(number))
        .map(|(_, number)| number)
        .collect()
}
