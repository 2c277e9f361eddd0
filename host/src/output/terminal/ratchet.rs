//! What the ratchet has found, for people: in a terminal or in a pull request.

use sm_model::ratchet::{Ratchet, Setback};

use super::delta::{MARKDOWN_ROWS, MARKER, WEAK};
use super::table::{advice, also_at, clip, diff};
use crate::output::text::{BOLD, markdown_code, plain, some_of, styled};

const TESTS_NAMED: usize = 3;

fn sections(ratchet: &Ratchet) -> impl Iterator<Item = (String, &[Setback])> {
    let sections = [
        ("Proof that was lost", &ratchet.lost),
        ("New gaps in changed code", &ratchet.new),
        ("Proof lost to no-signal, or never measured", &ratchet.silenced),
        ("Newly ignored", &ratchet.ignored),
        ("Deleted or rewritten, with no test to notice (lines of the base)", &ratchet.deleted),
    ];
    sections
        .into_iter()
        .filter(|(_, all)| !all.is_empty())
        .map(|(title, all)| (format!("{title} ({})", all.len()), &all[..]))
}

fn lists(ratchet: &Ratchet) -> impl Iterator<Item = (&str, &Vec<String>)> {
    let lists = [
        ("New rules that ignore sites", &ratchet.ignore_rules),
        ("Taken out of the ratchet's sight", &ratchet.out_of_sight),
        ("Changed lines that no mutant touches, or that no test checks", &ratchet.untouched),
        (
            "Changed lines that only declare, or where a mutant dies; the change itself may have no test",
            &ratchet.checked,
        ),
        (WEAK, &ratchet.weak),
    ];
    lists.into_iter().filter(|(_, all)| !all.is_empty())
}

fn conclusion(ratchet: &Ratchet) -> String {
    match &ratchet.unfinished {
        _ if ratchet.has_lost_proof() => "The change leaves the code less proven than it was.".into(),
        Some(cause) => format!("The ratchet cannot pass the change, since {cause}."),
        None if ratchet.has_failed() => "The change keeps code from being checked, which --strict does not allow. An ignore needs a reason.".into(),
        None => "The ratchet found no lost proof and no new gap in what the change can reach.".into(),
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
            "  {place} {}, {}: {}\n{code}{}",
            plain(function(setback)),
            plain(&setback.level),
            plain(&setback.why),
            also_at(&setback.elsewhere)
        )
    };
    let section = |title: &str, lines: String| format!("{}\n{lines}\n", styled(BOLD, title));
    let mut text: String =
        sections(ratchet).map(|(title, all)| section(&title, all.iter().map(describe).collect())).collect();
    text.extend(
        lists(ratchet).map(|(title, all)| {
            section(title, all.iter().map(|line| format!("  {}\n", plain(line))).collect())
        }),
    );
    text + &conclusion(ratchet) + "\n"
}

/// Unless it `stands_alone`, it follows the Markdown of a delta.
pub fn markdown(ratchet: &Ratchet, stands_alone: bool) -> String {
    let code = |text: &str| if text.is_empty() { String::new() } else { markdown_code(&clip(text.trim())) };
    let row = |setback: &Setback| {
        let place = markdown_code(&some_of(
            &[&[format!("{}:{}", setback.path, setback.line)], &setback.elsewhere[..]].concat(),
            5,
        ));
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
    for (title, all) in lists(ratchet) {
        text += &format!("\n#### {title}\n\n");
        text.extend(all.iter().take(most).map(|line| format!("- {}\n", markdown_code(&clip(line)))));
        text.extend((all.len() > most).then(|| format!("\n… and {} more.\n", all.len() - most)));
    }
    text
}
