//! What the ratchet has found, for people: in a terminal or in a pull request.

use sm_model::ratchet::{Ratchet, Setback};

use super::delta::{MARKDOWN_ROWS, MARKER};
use super::table::{advice, clip, diff};
use crate::output::text::{BOLD, markdown_code, plain, some_of, styled};

const TESTS_NAMED: usize = 3;
const RULES: &str = "New rules that ignore sites";

fn sections(ratchet: &Ratchet) -> impl Iterator<Item = (String, &[Setback])> {
    let sections = [
        ("Proof that was lost", &ratchet.lost),
        ("New gaps in changed code", &ratchet.new),
        ("Proof lost to no-signal", &ratchet.silenced),
        ("Newly ignored", &ratchet.ignored),
    ];
    sections
        .into_iter()
        .filter(|(_, all)| !all.is_empty())
        .map(|(title, all)| (format!("{title} ({})", all.len()), &all[..]))
}

fn conclusion(ratchet: &Ratchet) -> &'static str {
    if ratchet.has_failed() {
        "The change leaves the code less proven than it was."
    } else {
        "The ratchet found no lost proof and no new gap in what the change can reach."
    }
}

fn function(setback: &Setback) -> &str {
    setback.node_id.strip_prefix(&setback.path).unwrap_or_default().trim_start_matches("::")
}

pub fn text(ratchet: &Ratchet) -> String {
    let describe = |setback: &Setback| {
        let place = styled(BOLD, format!("{}:{}", plain(&setback.path), setback.line));
        let code = match &setback.edit {
            Some(edit) if setback.tests.is_empty() => diff(edit) + &advice(edit),
            Some(edit) => format!(
                "{}{}    Missed by {}\n",
                diff(edit),
                advice(edit),
                some_of(&setback.tests, TESTS_NAMED)
            ),
            None => format!("      {}\n", clip(&setback.source)),
        };
        format!(
            "  {place} {}, {}: {}\n{code}",
            plain(function(setback)),
            plain(&setback.level),
            plain(&setback.why)
        )
    };
    let section = |title: &str, lines: String| format!("{}\n{lines}\n", styled(BOLD, title));
    let mut text: String =
        sections(ratchet).map(|(title, all)| section(&title, all.iter().map(describe).collect())).collect();
    if !ratchet.ignore_rules.is_empty() {
        text +=
            &section(RULES, ratchet.ignore_rules.iter().map(|rule| format!("  {}\n", plain(rule))).collect());
    }
    text + conclusion(ratchet) + "\n"
}

/// Unless it `stands_alone`, it follows the Markdown of a delta.
pub fn markdown(ratchet: &Ratchet, stands_alone: bool) -> String {
    let code = |text: &str| if text.is_empty() { String::new() } else { markdown_code(&clip(text.trim())) };
    let row = |setback: &Setback| {
        let place = markdown_code(&format!("{}:{}", setback.path, setback.line));
        let (before, after) = match &setback.edit {
            Some(edit) => (code(&edit.before), format!("no test noticed {}", code(&edit.after))),
            None => (code(&setback.source), code(&setback.why)),
        };
        let tests = setback.edit.as_ref().map(|_| some_of(&setback.tests, 2)).unwrap_or_default();
        format!(
            "| {place} {} | {} | {before} | {after} | {} |\n",
            code(function(setback)),
            code(&setback.level),
            code(&tests)
        )
    };
    let mut text = if stands_alone { format!("{MARKER}\n### Shadow Mirror\n") } else { String::new() };
    text += &format!("\n{}\n", conclusion(ratchet));
    let most = MARKDOWN_ROWS / 3;
    for (title, all) in sections(ratchet) {
        text += &format!(
            "\n#### {title}\n\n| Where | Level | Code | Finding | Missed by |\n|---|---|---|---|---|\n"
        );
        text.extend(all.iter().take(most).map(row));
        text.extend((all.len() > most).then(|| format!("\n… and {} more.\n", all.len() - most)));
    }
    if !ratchet.ignore_rules.is_empty() {
        text += &format!("\n#### {RULES}\n\n");
        text.extend(ratchet.ignore_rules.iter().map(|rule| format!("- {}\n", markdown_code(rule))));
    }
    text
}
