//! Proposed tests, read as if appended to a test file.

use std::collections::BTreeMap;

use sm_sdk::syntax::{Syntax, descendants, named_children, one_line, span, with_imports_on_top};
use sm_sdk::{Candidate, CandidateRequest, Error, Result};

use super::bindings;
use crate::syntax::{encoding, parse_tree};

pub fn join(request: &CandidateRequest) -> Result<Candidate> {
    let path = request.file.display().to_string();
    let bytes = std::fs::read(&request.file).map_err(|error| Error::input(format!("{path}: {error}")))?;
    let mut text = encoding::decode(&path, &bytes)?;
    let (mut only_adds, mut replaced) = (true, Vec::new());
    for addition in &request.additions {
        only_adds &= adds_only_tests(&path, &text, addition)?;
        let old_length = text.len();
        text = format!("{text}{}\n\n{}\n", if text.ends_with('\n') { "" } else { "\n" }, addition.trim_end());
        let tree = parse_tree(&path, &text)?;
        replaced.extend(bindings::rebound_after(tree.root_node(), &text, old_length));
        let imports =
            named_children(tree.root_node()).into_iter().filter(|one| one.kind().starts_with("import_"));
        text = with_imports_on_top(&text, imports.map(span), old_length);
    }
    Ok(Candidate { text, only_adds, replaced, ..Default::default() })
}

/// True for new tests and classes of tests, and for imports that the file has already or that cannot run the project's code.
fn adds_only_tests(path: &str, text: &str, addition: &str) -> Result<bool> {
    const HARMLESS: [&str; 6] = ["pytest", "logging", "time", "asyncio", "datetime", "math"];
    let (before, added) = (parse_tree(path, text)?, parse_tree(path, addition)?);
    let statements: BTreeMap<_, _> = named_children(before.root_node())
        .into_iter()
        .map(|old| (one_line(&text[old.byte_range()]), old))
        .collect();
    let is_new =
        |name: &str| !text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
    let is_harmless = |statement: Syntax<'_>| {
        let source = one_line(&addition[statement.byte_range()]);
        let definition = statement.child_by_field_name("definition").unwrap_or(statement);
        match definition.kind() {
            "import_statement" | "import_from_statement" => {
                statements.contains_key(&source)
                    || source
                        .strip_prefix("import ")
                        .is_some_and(|name| HARMLESS.contains(&name) && is_new(name))
            }
            "function_definition" | "class_definition" => {
                let name =
                    definition.child_by_field_name("name").map_or("", |name| &addition[name.byte_range()]);
                let at_import = descendants(statement, |inner| {
                    inner.parent().is_none_or(|outer| outer.kind() != "function_definition")
                        || inner.kind() != "block"
                });
                let is_mark = |call: &Syntax<'_>| addition[call.byte_range()].starts_with("pytest.mark.");
                name.to_lowercase().starts_with("test")
                    && is_new(name)
                    && at_import.iter().filter(|inner| inner.kind() == "call").all(is_mark)
            }
            _ => false,
        }
    };
    Ok(!added.root_node().has_error() && named_children(added.root_node()).into_iter().all(is_harmless))
}
