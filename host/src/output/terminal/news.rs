//! What `sm watch` says after a save: the gaps that have closed, and those that have opened.

use std::collections::BTreeSet;

use sm_model::Survey;
use sm_rubric::Verdict;

use super::table::{clip, totals};
use crate::output::report::{ShownGap, shown_gaps};
use crate::output::text::{GREEN, RED, plain, styled};

const MOST_LINES: usize = 20;

/// `None` if there is nothing new, and no answer `is_awaited`.
pub fn render(before: &Survey, after: &Survey, is_awaited: bool) -> Option<String> {
    let (old, new) = (shown_gaps(before), shown_gaps(after));
    let unknown: BTreeSet<_> =
        after.cells().filter(|cell| cell.verdict() == Verdict::NoSignal).map(|cell| cell.key()).collect();
    let mut closed = lacking(&old, &new);
    closed.retain(|gap| !unknown.contains(&gap.cell.key()));
    let news =
        lines(&styled(GREEN, "closed"), &closed) + &lines(&styled(RED, "opened"), &lacking(&new, &old));
    if news.is_empty() {
        return (is_awaited || totals(before) != totals(after))
            .then(|| format!("No gap opened or closed.\n{}", totals(after)));
    }
    Some(news + &totals(after))
}

/// Those of `gaps` that `others` has no match for, wherever their lines have moved.
fn lacking<'a>(gaps: &'a [ShownGap<'a>], others: &[ShownGap<'_>]) -> Vec<&'a ShownGap<'a>> {
    let name = |gap: &ShownGap<'_>| (gap.cell.key(), gap.message.clone());
    let mut unmatched = Vec::from_iter(others.iter().map(name));
    unmatched.sort();
    gaps.iter()
        .filter(|gap| unmatched.binary_search(&name(gap)).map(|index| unmatched.remove(index)).is_err())
        .collect()
}

fn lines(title: &str, gaps: &[&ShownGap<'_>]) -> String {
    let line = |gap: &&ShownGap<'_>| {
        let (module, level) = (gap.cell.module, plain(&gap.cell.level.name));
        format!(
            "{title} {}:{} {level}, {}\n",
            plain(&module.path),
            module.line(gap.span.start),
            clip(&gap.message)
        )
    };
    let more = gaps.len().checked_sub(MOST_LINES).filter(|&more| more > 0);
    gaps.iter().take(MOST_LINES).map(line).chain(more.map(|more| format!("{title} {more} more\n"))).collect()
}
