//! A delta for people, in a terminal or in a pull request.

use crate::output::text::{BOLD, columns, mark, markdown_code, plain, styled};
use sm_model::{Delta, Move};

/// Lets a bot find its own comment again.
pub const MARKER: &str = "<!-- shadow-mirror-delta -->";
/// GitHub refuses a comment of more than 65,536 characters.
pub const MARKDOWN_ROWS: usize = 60;
pub const WEAK: &str = "Proven only by crashes, so no test asserts what this does";
const NO_CHANGE: &str = "No cell regressed, and no gap opened or closed.\n";

fn sections(delta: &Delta) -> impl Iterator<Item = (String, &[Move])> {
    let sections = [
        ("Regressed", &delta.regressed),
        ("New gaps", &delta.new_gaps),
        ("Proof lost to no-signal", &delta.silenced),
        ("Closed", &delta.closed),
    ];
    sections
        .into_iter()
        .filter(|(_, moves)| !moves.is_empty())
        .map(|(title, moves)| (format!("{title} ({})", moves.len()), &moves[..]))
}

/// What follows the sections, or stands in their place.
fn conclusion(delta: &Delta) -> Option<String> {
    match &delta.unfinished {
        Some(cause) => Some(format!("This comparison is not complete, since {cause}.\n")),
        None => sections(delta).next().is_none().then(|| NO_CHANGE.into()),
    }
}

fn before(moved: &Move) -> &'static str {
    moved.base.map_or("new", |verdict| verdict.name())
}

pub fn text(delta: &Delta) -> String {
    let row = |moved: &Move| {
        let change = format!("{} → {}", before(moved), moved.head);
        vec![
            format!("  {}", mark(moved.head)),
            plain(&moved.node_id),
            plain(&moved.level),
            change,
            format!("complexity {}", moved.complexity),
        ]
    };
    let mut parts: Vec<_> = sections(delta)
        .map(|(title, moves)| {
            format!("{}\n{}", styled(BOLD, title), columns(&Vec::from_iter(moves.iter().map(row))))
        })
        .collect();
    parts.extend(conclusion(delta));
    if !delta.renamed.is_empty() {
        let lines: String =
            delta.renamed.iter().map(|(from, to)| format!("  {} → {}\n", plain(from), plain(to))).collect();
        parts.push(format!("{}\n{lines}", styled(BOLD, "Probably renamed, so their old gaps count as new")));
    }
    if !delta.weak.is_empty() {
        let lines: String = delta.weak.iter().map(|cell| format!("  {}\n", plain(cell))).collect();
        parts.push(format!("{}\n{lines}", styled(BOLD, WEAK)));
    }
    parts.join("\n")
}

pub fn markdown(delta: &Delta) -> String {
    let mut text = format!("{MARKER}\n### Shadow Mirror\n");
    for (title, moves) in sections(delta) {
        text += &format!(
            "\n#### {title}\n\n| Node | Level | Before | After | Complexity |\n|---|---|---|---|---:|\n"
        );
        for moved in moves.iter().take(MARKDOWN_ROWS) {
            let (node, level) = (markdown_code(&moved.node_id), markdown_code(&moved.level));
            text += &format!(
                "| {node} | {level} | {} | {} {} | {} |\n",
                before(moved),
                moved.head.mark(),
                moved.head,
                moved.complexity
            );
        }
        if moves.len() > MARKDOWN_ROWS {
            text += &format!("\n… and {} more.\n", moves.len() - MARKDOWN_ROWS);
        }
    }
    text.extend(conclusion(delta).map(|line| format!("\n{line}")));
    if !delta.renamed.is_empty() {
        text += "\n#### Probably renamed, so their old gaps count as new\n\n";
        text.extend(
            delta
                .renamed
                .iter()
                .take(MARKDOWN_ROWS)
                .map(|(from, to)| format!("- {} → {}\n", markdown_code(from), markdown_code(to))),
        );
    }
    if !delta.weak.is_empty() {
        text += &format!("\n#### {WEAK}\n\n");
        text.extend(delta.weak.iter().take(MARKDOWN_ROWS).map(|cell| format!("- {}\n", markdown_code(cell))));
    }
    text
}
