//! Vue and Svelte components. Their code is in script blocks, and all the rest is passed over.

use std::ops::Range;

/// A script inside one of these is not the component's own.
const OTHER_BLOCKS: [&str; 3] = ["template", "style", "svelte:head"];

pub struct Script<'a> {
    /// Its opening tag.
    tag: &'a str,
    body: Range<usize>,
}

impl Script<'_> {
    fn has(&self, attribute: &str, value: &str) -> bool {
        let plain = self.tag.replace(['"', '\'', '>'], "");
        plain.split_whitespace().any(|pair| pair.split_once('=') == Some((attribute, value)))
    }
}

pub fn is_one(path: &str) -> bool {
    path.ends_with(".vue") || path.ends_with(".svelte")
}

/// The length of the tag that `rest` begins with. An attribute may hold a `>`.
fn tag_length(rest: &str) -> usize {
    let mut quote = None;
    let ends_it = |letter: char| {
        quote = match (quote, letter) {
            (None, '"' | '\'') => Some(letter),
            (Some(open), _) if open == letter => None,
            _ => quote,
        };
        letter == '>' && quote.is_none()
    };
    rest.find(ends_it).map_or(rest.len(), |end| end + 1)
}

fn scripts(text: &str) -> Vec<Script<'_>> {
    let (mut found, mut next, mut depth) = (Vec::new(), 0, 0_usize);
    while let Some(start) = text[next..].find('<').map(|offset| next + offset) {
        let rest = &text[start..];
        let name = rest[1..]
            .split(|letter: char| letter.is_whitespace() || letter == '>')
            .next()
            .unwrap_or_default();
        let until =
            |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |length| from + length);
        next = start + 1;
        if name.starts_with("!--") {
            next = until(start, "-->");
        } else if name == "script" {
            let tag = &rest[..tag_length(rest)];
            next = if tag.ends_with("/>") { start + tag.len() } else { until(start + tag.len(), "</script") };
            found.extend((depth == 0).then_some(Script { tag, body: start + tag.len()..next }));
        } else if OTHER_BLOCKS.contains(&name) && !rest[..tag_length(rest)].ends_with("/>") {
            depth += 1;
        } else if name.strip_prefix('/').is_some_and(|name| OTHER_BLOCKS.contains(&name)) {
            depth = depth.saturating_sub(1);
        }
    }
    found
}

/// The language of a component's scripts.
pub fn language(text: &str) -> &'static str {
    let scripts = scripts(text);
    let has = |lang: &str| scripts.iter().any(|script| script.has("lang", lang));
    match () {
        () if has("tsx") => "tsx",
        () if has("ts") || has("typescript") => "typescript",
        () => "javascript",
    }
}

/// The text of any module, cut so that every second piece is a script.
pub fn pieces(path: &str, text: &str) -> Vec<String> {
    if !is_one(path) {
        return vec![String::new(), text.to_owned()];
    }
    let cuts = scripts(text).into_iter().flat_map(|script| [script.body.start, script.body.end]);
    let cuts = Vec::from_iter([0].into_iter().chain(cuts).chain([text.len()]));
    cuts.windows(2).map(|pair| text[pair[0]..pair[1]].to_owned()).collect()
}

/// The scripts of a component at their own offsets and lines, with blanks for the rest.
pub fn code(path: &str, text: &str) -> String {
    let blank =
        |piece: &str| String::from_iter(piece.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
    let pieces = pieces(path, text).into_iter().enumerate();
    pieces.map(|(index, piece)| if index % 2 == 0 { blank(&piece) } else { piece }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "<!-- <script>no</script> -->\n<template><template #é><script>no</script></template>it's</template>\n\
        <script lang='ts'>one</script>\n<script setup\n  generic=\"T extends A<B>\">two</script><script src='a.js' />\n";

    #[test]
    fn only_the_components_own_scripts_are_code_and_they_keep_their_places() {
        let code = code("a.vue", TEXT);
        assert_eq!(Vec::from_iter(code.split_whitespace()), ["one", "two"]);
        assert_eq!((code.find("two"), code.lines().count()), (TEXT.find("two"), TEXT.lines().count()));
        assert_eq!(pieces("a.vue", TEXT).concat(), TEXT);
    }

    #[test]
    fn the_language_is_that_of_the_scripts() {
        assert_eq!(
            [TEXT, "<script>a</script><style lang=\"ts\"></style>"].map(language),
            ["typescript", "javascript"]
        );
    }
}
