//! What may be told of a sealed test's failure.
//!
//! Runtimes quote source in their messages, in ways that no list could hold. So nothing is told unless it is
//! of a kind that cannot quote the sealed source: the name of an error's type, plain data, prose
//! that the author wrote as a value, or prose that has no word in common with that source.

use std::collections::HashSet;

use crate::seal::score::TestResult;

pub const DID_NOT_RUN: &str = "the suite could not be loaded, or did not run to its end";
pub const KEPT_FROM_RUNNING: &str = "the commit's settings or hooks kept this test from running";
const WITHHELD: &str = "(withheld, as it may quote the test)";
/// A longer text is taken for output, which may hold a traceback.
const LONGEST_TEXT: usize = 200;
/// A word this long counts as the source's even where it is part of a longer one, since runtimes cut words short.
const TELLING_LENGTH: usize = 4;
const ENDINGS_OF_ERRORS: [&str; 5] = ["Error", "Exception", "Warning", "Failed", "Exit"];
/// How the runtimes print values, and the comparisons that the Python adapter puts before one.
const WORDS_OF_VALUES: &str = "True False None true false null undefined NaN nan Infinity inf b e in is not";
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The source of the sealed suites.
pub struct Secret {
    source: String,
    words: HashSet<String>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

impl Secret {
    pub fn new(source: String) -> Self {
        Self { words: words(&source).map(String::from).collect(), source }
    }

    /// `test`, with all that might quote the source withheld. Its assertion stays, for the last cycle.
    pub fn screen(&self, test: &TestResult) -> TestResult {
        let value = |text: &String, known: &[&str]| {
            if self.is_data(text, known) || self.is_safe_text(text, known) {
                text.clone()
            } else {
                WITHHELD.into()
            }
        };
        let is_written_out = self.is_literal(test.expected.trim_matches(QUOTES));
        let is_one_line = !test.expected.contains(['\n', '\\']);
        let expected = if is_written_out && is_one_line {
            test.expected.clone()
        } else {
            value(&test.expected, &[&test.name])
        };
        let actual = value(&test.actual, &[&test.name, &expected]);
        let message = self.message(&test.message, &[&test.name, &expected, &actual]);
        TestResult { expected, actual, message, ..test.clone() }
    }

    /// The type of the error, and what it says if that is safe. `known` holds what is told anyway.
    fn message(&self, message: &str, known: &[&str]) -> String {
        let (kind, detail) = message.split_once(": ").unwrap_or((message, ""));
        let is_name = words(kind).next() == Some(kind);
        let is_type = is_name && (ENDINGS_OF_ERRORS.iter().any(|end| kind.ends_with(end)) || !self.has(kind));
        match (is_type, is_type && (detail == WITHHELD || self.is_safe_text(detail, known))) {
            (_, true) => message.to_owned(),
            (true, false) => format!("{kind}: {WITHHELD}"),
            _ if [DID_NOT_RUN, KEPT_FROM_RUNNING].contains(&message) => message.to_owned(),
            _ if self.is_safe_text(message, known) => message.to_owned(),
            _ => WITHHELD.to_owned(),
        }
    }

    fn has(&self, word: &str) -> bool {
        self.words.contains(word) || word.len() >= TELLING_LENGTH && self.source.contains(word)
    }

    /// Whether `text` stands in the source as a whole string.
    fn is_literal(&self, text: &str) -> bool {
        let is_quoted =
            |quote: &char| !text.contains(*quote) && self.source.contains(&format!("{quote}{text}{quote}"));
        QUOTES.iter().any(is_quoted)
    }

    fn is_safe_text(&self, text: &str, known: &[&str]) -> bool {
        if text.len() > LONGEST_TEXT || text.contains(['\n', '\\']) {
            return false;
        }
        let is_known = |word: &str| known.iter().any(|text| words(text).any(|other| other == word));
        // Code has brackets and operators. With them, even words that are known could spell out a line.
        let is_prose = !text.contains(['(', '[', '{', '=', ';']);
        let is_safe_word =
            |word: &str| !self.has(word) || is_prose && (is_known(word) || self.is_literal(word));
        // A string of the author's may be a script.
        is_prose && self.is_literal(text) || words(text).all(is_safe_word)
    }

    /// Whether `text` is numbers, safe strings, and lists, mappings and records of those.
    fn is_data(&self, text: &str, known: &[&str]) -> bool {
        let mut rest = text.trim_start_matches(['<', '>', '!', '=']);
        while let Some(first) = rest.chars().next() {
            let length = if QUOTES.contains(&first) {
                let inside = rest[1..].find(first).map(|end| &rest[1..=end]);
                match inside.filter(|inside| self.is_safe_text(inside, known)) {
                    Some(inside) => inside.len() + 2,
                    None => return false,
                }
            } else if let Some(word) = words(rest).next().filter(|word| rest.starts_with(word)) {
                let after = &rest[word.len()..];
                let is_record = first.is_uppercase() && after.trim_start().starts_with(['(', '{', '[']);
                let is_field = after.starts_with('=') && !after[1..].starts_with(['=', '>', ' ']);
                let is_value =
                    first.is_ascii_digit() || WORDS_OF_VALUES.split(' ').any(|known| known == word);
                if !(is_value || is_record || is_field) {
                    return false;
                }
                word.len() + usize::from(is_field)
            } else if first.is_whitespace() || "[]{}(),:.+-±".contains(first) {
                first.len_utf8()
            } else {
                return false;
            };
            rest = &rest[length..];
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"
        const hidden = { r: greet("bob") };
        assert.ok(greet(hidden) === 99, "it should greet by name");
        expect(hidden.r).toBe("Hello, Bob");
        run("import calc\nassert calc.half(hidden) == 2");
        run("import calc; assert hidden");
    "#;

    fn told(expected: &str, actual: &str, message: &str) -> [String; 3] {
        let [expected, actual, message] = [expected, actual, message].map(String::from);
        let test = TestResult { name: "greet".into(), expected, actual, message, ..Default::default() };
        let secret = Secret::new(SOURCE.into());
        let once = secret.screen(&test);
        assert_eq!(secret.screen(&once).message, once.message, "screening again changes nothing");
        [once.expected, once.actual, once.message]
    }

    #[test]
    fn values_types_and_the_authors_own_message_are_told() {
        let harmless = [
            ["99", "-1.5e-3", "AssertionError: expected 7 to be 99"],
            ["'Hello, Bob'", "Hello bob", "AssertionError: it should greet by name"],
            ["[Point(x=1), {'k': None}]", "Object {\n  \"k\": true,\n}", "ZeroDivisionError: float division"],
        ];
        for [expected, actual, message] in harmless {
            assert_eq!(told(expected, actual, message), [expected, actual, message]);
        }
    }

    #[test]
    fn whatever_quotes_the_source_is_withheld() {
        let quotations = [
            "hidden.r.map is not a function",
            "() => greet(hidden) === 99 could not be cloned",
            "greet(99)",
            "Traceback:\n  assert calc.half(hidden) == 2",
            "Command '['python', '-c', 'import calc\\nassert']' returned 1",
            "'assert calc.half(hidden) == 2'",
            "[Function hidden]",
            "cannot read hidd...",
        ];
        for text in quotations {
            let told = told(text, text, &format!("TypeError: {text}"));
            assert_eq!(told, [WITHHELD, WITHHELD, &format!("TypeError: {WITHHELD}")], "{text}");
        }
        assert_eq!(told("", "", "hidden")[2], WITHHELD);
        assert_eq!(told("", "'import calc; assert hidden'", "")[1], WITHHELD);
    }
}
