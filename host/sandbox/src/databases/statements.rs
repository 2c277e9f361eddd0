//! The statements that name a database, and the count of what statements have written.

use std::io;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is sound")
}

/// `text`, with what `own` gives in place of each database that it creates, drops, alters or copies.
pub fn with_own_databases(
    text: &[u8],
    mut own: impl FnMut(&str) -> io::Result<String>,
) -> io::Result<Vec<u8>> {
    static ABOUT_ONE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?is-u)^(?:\s|--[^\n]*|/\*.*?\*/)*(?:(?:create|drop|alter)|(?:grant|revoke|comment)\s[^;']*?\bon)\s+database\b",
        )
    });
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i-u)(\b(?:database(?:\s+if\s+exists)?\s+|template(?:\s*=\s*|\s+)|rename\s+to\s+))(?:"((?:[^"]|"")+)"|([\w$\x80-\xff]+))"#,
        )
    });
    if !ABOUT_ONE.is_match(text) {
        return Ok(text.to_vec());
    }
    let mut failure = None;
    let replaced = NAME.replace_all(text, |found: &Captures<'_>| {
        let quoted = found.get(2).map(|name| String::from_utf8_lossy(name.as_bytes()).replace("\"\"", "\""));
        let name = quoted.unwrap_or_else(|| String::from_utf8_lossy(&found[3]).to_ascii_lowercase());
        if ["template0", "default"].contains(&&*name) {
            return found[0].to_vec();
        }
        [&found[1], own(&name).map_err(|error| failure = Some(error)).unwrap_or_default().as_bytes()].concat()
    });
    failure.map_or(Ok(replaced.into_owned()), Err)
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
