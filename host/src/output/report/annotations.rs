//! GitHub's workflow commands, which put a gap beside its line. It shows only ten a step, so the worst come first.

use std::cmp::Reverse;

use sm_model::Survey;
use sm_model::ratchet::{Ratchet, Setback};

use super::{ShownGap, path_in_repository, shown_gaps};
use crate::output::text::plain_lines;

fn command(file: &str, line: usize, title: &str, message: &str) -> String {
    let data = |text: &str| plain_lines(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    format!("::warning file={},line={line},title={}::{}\n", property(file), property(title), data(message))
}

/// `prefix` is the project's folder from the top of its repository.
pub fn render(survey: &Survey, prefix: &str) -> String {
    let annotation = |gap: &ShownGap<'_>| {
        let (module, title) = (gap.cell.module, format!("{} {}", gap.cell.level.name, gap.verdict));
        command(&path_in_repository(prefix, &module.path), module.line(gap.span.start), &title, &gap.message)
    };
    let mut gaps = shown_gaps(survey);
    gaps.sort_by_key(|gap| {
        (gap.cell.level.ranks_last, gap.verdict, Reverse(gap.cell.node.syntax.complexity))
    });
    gaps.iter().map(annotation).collect()
}

pub fn of_ratchet(ratchet: &Ratchet, prefix: &str) -> String {
    let annotation = |(kind, setback): (&str, &Setback)| {
        let edit = setback.edit.iter().map(|edit| format!(" `{}`. {}", edit.after.trim(), edit.advice));
        let message = setback.why.clone() + edit.collect::<String>().trim_end();
        command(
            &path_in_repository(prefix, &setback.path),
            setback.line,
            &format!("{} {kind}", setback.level),
            &message,
        )
    };
    let all = [("proof lost", &ratchet.lost), ("new gap", &ratchet.new), ("no-signal", &ratchet.silenced)];
    all.into_iter()
        .flat_map(|(kind, all)| all.iter().map(move |setback| (kind, setback)))
        .map(annotation)
        .collect()
}
