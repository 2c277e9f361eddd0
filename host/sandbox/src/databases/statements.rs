//! The statements that name a database, and the count of what statements have written.

use std::io;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is sound")
}

/// The statements of `text`, each with the semicolon that ends it.
fn statements(text: &[u8]) -> Vec<&[u8]> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?s-u)\b[eE]'(?:[^'\\]|\\.)*'|'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|\$(?:[A-Za-z_]\w*)?\$|;"#)
    });
    let (mut all, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(token) = TOKEN.find_at(text, at) {
        at = token.end();
        match token.as_bytes() {
            b";" => all.push(&text[std::mem::replace(&mut start, at)..at]),
            tag @ [b'$', ..] => {
                at +=
                    text[at..].windows(tag.len()).position(|end| end == tag).map_or(0, |end| end + tag.len())
            }
            _ => {}
        }
    }
    all.push(&text[start..]);
    all
}

/// `text`, with what `own` gives in place of each database that it creates, drops, alters or copies.
pub fn with_own_databases(
    text: &[u8],
    mut own: impl FnMut(&str) -> io::Result<String>,
) -> io::Result<Vec<u8>> {
    const START: &str = r"(?is-u)^(?:\s|--[^\n]*|/\*.*?\*/)*";
    const NAME: &str = r#"(?:"((?:[^"]|"")+)"|([\w$\x80-\xff]+))"#;
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\bdatabase\b"));
    // Each kind of statement, and then what comes before a database's name in it.
    static KINDS: LazyLock<[[Regex; 2]; 2]> = LazyLock::new(|| {
        let plain = r"(?:create|drop|alter|(?:grant|revoke|comment|security)\s[^']*?\bon|alter\s+(?:role|user)\s[^']*?\bin)\s+database\b";
        let before = r"'[^']*'|(\b(?:database(?:\s+if\s+exists)?\s+|template(?:\s*=\s*|\s+)|rename\s+to\s+))";
        let kinds = [[plain, before], [r"do\b", r"(\b(?:alter|on|in)\s+database\s+)"]];
        kinds.map(|[start, before]| {
            [pattern(&format!("{START}{start}")), pattern(&format!("(?i-u){before}{NAME}"))]
        })
    });
    if !WORD.is_match(text) {
        return Ok(text.to_vec());
    }
    let (mut changed, mut failure) = (Vec::new(), None);
    let mut replace = |found: &Captures<'_>| {
        let quoted = found.get(2).map(|name| String::from_utf8_lossy(name.as_bytes()).replace("\"\"", "\""));
        match quoted
            .or(found.get(3).map(|name| String::from_utf8_lossy(name.as_bytes()).to_ascii_lowercase()))
        {
            Some(name) if !["template0", "default"].contains(&&*name) => {
                [&found[1], own(&name).map_err(|error| failure = Some(error)).unwrap_or_default().as_bytes()]
                    .concat()
            }
            _ => found[0].to_vec(),
        }
    };
    for statement in statements(text) {
        match KINDS.iter().find(|[start, _]| start.is_match(statement)) {
            Some([_, name]) => changed.extend_from_slice(&name.replace_all(statement, &mut replace)),
            None => changed.extend_from_slice(statement),
        }
    }
    failure.map_or(Ok(changed), Err)
}

/// The indexes of the parameters of `text` that are compared with `datname`.
pub fn lookup_parameters(text: &[u8]) -> Vec<usize> {
    static LOOKUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\bdatname\s*=\s*\$(\d+)"));
    LOOKUP
        .captures_iter(text)
        .filter_map(|found| str::from_utf8(&found[1]).ok()?.parse::<usize>().ok()?.checked_sub(1))
        .collect()
}

/// `text`, in which each `datname = 'NAME'` asks about what `own` gives. So does one that ends that database's connections.
pub fn with_own_lookups(text: &[u8], mut own: impl FnMut(&str) -> io::Result<String>) -> Vec<u8> {
    static LOOKUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)(\bdatname\s*=\s*')([^']+)"));
    let replace = |found: &Captures<'_>| match own(&String::from_utf8_lossy(&found[2])) {
        Ok(name) => [&found[1], name.as_bytes()].concat(),
        Err(_) => found[0].to_vec(),
    };
    LOOKUP.replace_all(text, replace).into_owned()
}

/// Follows one connection's transaction by the server's answers.
#[derive(Default)]
pub struct Transaction {
    /// How many statements have written since each savepoint that is in force.
    levels: Vec<i64>,
    outermost: i64,
    is_rolling_back: bool,
}

impl Transaction {
    /// By how much the number of statements whose writes stand has changed, with this message of the server's.
    pub fn hear(&mut self, kind: u8, body: &[u8]) -> i64 {
        const READING: &str = "SELECT SHOW SET RESET BEGIN START COMMIT FETCH MOVE DECLARE CLOSE PREPARE DEALLOCATE DISCARD LOCK EXPLAIN";
        let word = body.split(|byte| b" \0".contains(byte)).next().unwrap_or_default();
        match (kind, word) {
            (b'C', b"SAVEPOINT") => self.levels.push(0),
            (b'C', b"RELEASE") => {
                let inner = self.levels.pop().unwrap_or(0);
                *self.innermost() += inner;
            }
            (b'C', b"ROLLBACK") => self.is_rolling_back = true,
            (b'C', _) if !READING.split(' ').any(|known| known.as_bytes() == word) => {
                *self.innermost() += 1;
                return 1;
            }
            (b'Z', b"I") => {
                let ended = std::mem::take(self);
                return if ended.is_rolling_back {
                    -ended.outermost - ended.levels.iter().sum::<i64>()
                } else {
                    0
                };
            }
            (b'Z', _) if std::mem::take(&mut self.is_rolling_back) => {
                return -std::mem::take(self.innermost());
            }
            _ => {}
        }
        0
    }

    fn innermost(&mut self) -> &mut i64 {
        self.levels.last_mut().unwrap_or(&mut self.outermost)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_statements_about_databases_are_changed() {
        let changed = |text: &str| {
            let own = |name: &str| Ok(format!("<{name}>"));
            String::from_utf8(with_own_lookups(&with_own_databases(text.as_bytes(), own).unwrap(), own))
                .unwrap()
        };
        assert_eq!(
            changed(r#"/* x */ CREATE DATABASE "Test ""a" TEMPLATE = Shop"#),
            r#"/* x */ CREATE DATABASE <Test "a> TEMPLATE = <shop>"#
        );
        assert_eq!(
            changed("drop database if exists a with (force)"),
            "drop database if exists <a> with (force)"
        );
        assert_eq!(
            changed("set a = ';'; alter database a set b = 'template c'; alter table d rename to e"),
            "set a = ';'; alter database <a> set b = 'template c'; alter table d rename to e"
        );
        assert_eq!(
            changed("do $x$ begin null; alter role a in database b reset all; end $x$"),
            "do $x$ begin null; alter role a in database <b> reset all; end $x$"
        );
        assert_eq!(changed("create database a template template0"), "create database <a> template template0");
        assert_eq!(
            changed("select 1 from pg_database where datname='a'"),
            "select 1 from pg_database where datname='<a>'"
        );
        assert_eq!(
            changed("insert into notes values ('drop database a')"),
            "insert into notes values ('drop database a')"
        );
    }

    #[test]
    fn a_write_stands_unless_it_is_rolled_back() {
        let standing = |answers: &str| -> i64 {
            let mut transaction = Transaction::default();
            answers
                .split(' ')
                .map(|word| transaction.hear(if word.len() == 1 { b'Z' } else { b'C' }, word.as_bytes()))
                .sum()
        };
        assert_eq!(standing("SELECT I INSERT I"), 1);
        assert_eq!(standing("BEGIN T INSERT T SAVEPOINT T UPDATE T RELEASE T ROLLBACK I"), 0);
        assert_eq!(standing("BEGIN T INSERT T SAVEPOINT T UPDATE T ROLLBACK T COMMIT I"), 1);
    }
}
