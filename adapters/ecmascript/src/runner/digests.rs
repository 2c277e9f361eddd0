//! Gives each test a digest of its own code and of the rest of its file, without the other tests there.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use sm_sdk::syntax::{Syntax, descendants, named_children};
use sm_sdk::{Lines, Result};

use super::timing::{is_test, lines_of_call};
use crate::syntax::parse_tree;

/// Each of `tests` is given by its titles, and by the line that the runner found it on.
pub fn digests(file: &str, text: &str, tests: &[(&[String], Option<usize>)]) -> Result<Vec<String>> {
    let (tree, lines) = (parse_tree(file, text)?, Lines::new(text));
    let wanted: BTreeSet<_> = tests.iter().filter_map(|(_, line)| *line).collect();
    let (mut own, mut taken) = (HashMap::<_, Vec<_>>::new(), BTreeMap::new());
    let statements = descendants(tree.root_node(), |_| true);
    // The inner ones go first, so that a suite finds its tests taken already.
    for statement in statements.into_iter().rev().filter(|inner| inner.kind() == "expression_statement") {
        let Some(call) = statement.named_child(0) else { continue };
        let found = is_test(call, text).then(|| wanted.range(lines_of_call(call, &lines)));
        let found = Vec::from_iter(found.into_iter().flatten());
        found.iter().for_each(|&&line| own.entry(line).or_default().push(&text[statement.byte_range()]));
        let holds_only_tests =
            |body| named_children(body).iter().all(|inner| taken.contains_key(&inner.start_byte()));
        if !found.is_empty() || body_of_plain_suite(call, text).is_some_and(holds_only_tests) {
            let comments = std::iter::successors(statement.prev_sibling(), Syntax::prev_sibling);
            // A comment at the top of a file may choose its environment.
            let is_plain =
                |before: &Syntax<'_>| before.kind() == "comment" && !text[before.byte_range()].contains('@');
            taken.extend(
                comments
                    .take_while(is_plain)
                    .chain([statement])
                    .map(|part| (part.start_byte(), part.end_byte())),
            );
        }
    }
    let (mut rest, mut done) = (Vec::new(), 0);
    for (start, end) in taken.into_iter().chain([(text.len(), text.len())]) {
        rest.extend(text.get(done..start).map(str::trim).filter(|piece| !piece.is_empty()));
        done = done.max(end);
    }
    let (hasher, mut seen) = (BuildHasherDefault::<DefaultHasher>::new(), HashMap::new());
    let (rest, whole) = (hasher.hash_one((file, rest)), hasher.hash_one(text));
    let digest = |(titles, line): &(&[String], Option<usize>)| {
        let own = line.and_then(|line| own.get(&line)).map_or(whole, |own| hasher.hash_one(own));
        let hash = hasher.hash_one((rest, own, titles));
        format!("{hash:x}-{}", seen.entry(hash).and_modify(|count| *count += 1).or_insert(0))
    };
    Ok(tests.iter().map(digest).collect())
}

/// The block in `describe("title", () => { … })`.
fn body_of_plain_suite<'t>(call: Syntax<'t>, text: &str) -> Option<Syntax<'t>> {
    let callee = call.child_by_field_name("function")?;
    let [title, callback] = named_children(call.child_by_field_name("arguments")?)[..] else { return None };
    let is_plain = &text[callee.byte_range()] == "describe" && title.kind() == "string";
    callback.child_by_field_name("body").filter(|body| is_plain && body.kind() == "statement_block")
}

/// Those of the test `files`, each given with its text, that hold only tests, and that no other names in a string.
pub fn not_imported(files: &BTreeMap<&str, String>) -> Vec<String> {
    fn last_name(path: &str) -> &str {
        path.rsplit('/').next().unwrap_or(path)
    }
    fn stem(name: &str) -> &str {
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }
    let paths =
        files.values().flat_map(|text| text.split(['"', '\'', '`'])).filter(|part| part.contains('/'));
    let named: BTreeSet<_> = paths.map(last_name).flat_map(|name| [name, stem(name)]).collect();
    let is_alone = |(file, text): &(&&str, &String)| {
        !named.contains(stem(last_name(file))) && !text.contains("import.meta.vitest")
    };
    files.iter().filter(is_alone).map(|(&file, _)| file.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str =
        "const n = 1;\nit('a', () => f(n));\ndescribe('s', () => {\n  it('b', () => f(2));\n});\n";

    fn digests_of(text: &str) -> Vec<String> {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains("it("));
        digests("a.test.js", text, &Vec::from_iter(lines.map(|(number, _)| (&[][..], Some(number))))).unwrap()
    }

    #[test]
    fn a_test_keeps_its_digest_until_it_or_the_rest_of_its_file_changes() {
        let kept =
            |text: &str| Vec::from_iter(digests_of(TEXT).iter().map(|old| digests_of(text).contains(old)));
        assert_eq!(
            kept(&format!("// New.\ndescribe('t', () => {{\n  it('c', g);\n}});\n{TEXT}")),
            [true, true]
        );
        assert_eq!(kept(&TEXT.replace("f(2)", "f(3)")), [true, false]);
        assert_eq!(kept(&TEXT.replace("n = 1", "n = 2")), [false, false]);
        assert_eq!(kept(&TEXT.replace("  it('b'", "  beforeEach(g);\n  it('b'")), [false, false]);
    }

    #[test]
    fn a_file_that_another_imports_is_more_than_its_tests() {
        let files = [("a.test.ts", "import './b.test.js'".into()), ("b.test.ts", "import './a'".into())];
        assert_eq!(not_imported(&files.into()), ["a.test.ts"]);
    }
}
