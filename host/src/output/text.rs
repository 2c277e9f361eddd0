//! Keeps users' text as text, and lays it out.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use sm_rubric::Verdict;
use unicode_width::UnicodeWidthStr;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

/// One line of text that cannot steer a terminal.
pub fn plain(text: &str) -> String {
    let is_steering = |letter: char| {
        letter.is_control() && letter != '\t'
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(
            |letter| if is_steering(letter) { letter.escape_default().collect() } else { letter.to_string() },
        )
        .collect()
}

/// [`plain`], for text of several lines.
pub fn plain_lines(text: &str) -> String {
    text.lines().map(plain).collect::<Vec<_>>().join("\n")
}

pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn style_of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::GapUnasserted => RED,
        Verdict::GapUnexercised => YELLOW,
        Verdict::NoSignal => AnsiColor::Magenta.on_default(),
        Verdict::Proven => GREEN,
        Verdict::NotApplicable => DIM,
    }
}

pub fn mark(verdict: Verdict) -> String {
    styled(style_of(verdict), verdict.mark())
}

/// `1 gap`, `2 gaps`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Rounded down, so that 100% means all.
pub fn percent(part: u64, whole: u64) -> String {
    (100 * part).checked_div(whole).map_or("–".to_owned(), |share| format!("{share}%"))
}

/// The first few of `names`, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown = names.iter().take(most).map(|name| plain(name.as_ref())).collect::<Vec<_>>().join(", ");
    if names.len() > most { format!("{shown} and {} more", names.len() - most) } else { shown }
}

/// Rows of cells, which may be styled, in left-aligned columns.
pub fn columns(rows: &[Vec<String>]) -> String {
    let width = |cell: &String| anstream::adapter::strip_str(cell).map(UnicodeWidthStr::width).sum::<usize>();
    let widest = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(width).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, widest)| format!("{cell}{}", " ".repeat(widest - width(cell) + 2)));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A Markdown code span that holds any text, and is safe in a table.
pub fn markdown_code(text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{space}{}{space}{fence}", plain(text).replace('|', "\\|"))
}

/// Indented JSON that cannot steer a terminal. JSON itself escapes only the first 32 characters.
pub fn pretty_json(document: &serde_json::Value) -> String {
    let escaped = |letter: char| {
        if ('\u{7f}'..='\u{9f}').contains(&letter) {
            format!("\\u{:04x}", u32::from(letter))
        } else {
            letter.to_string()
        }
    };
    format!("{document:#}\n").chars().map(escaped).collect()
}
