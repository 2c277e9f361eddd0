//! What stays up: the servers that answer other programs, and the loop that maps after each save.

pub mod follow;
pub mod lsp;
pub mod mcp;

/// `json`, with U+FFFD for each half of a character. JavaScript writes those, and they are valid JSON, but no Rust text.
fn with_whole_characters(json: &str) -> std::borrow::Cow<'_, str> {
    static ESCAPE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)").expect("the pattern is sound")
    });
    ESCAPE.replace_all(json, |found: &regex::Captures<'_>| {
        found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned()
    })
}
