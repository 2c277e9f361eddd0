//! Proposed tests, read as if appended to a test file.

use std::collections::BTreeSet;

use sm_sdk::syntax::{self, Syntax, ancestors, named_children, span};
use sm_sdk::{Candidate, CandidateRequest, Edit, Error, Result, Span};

use super::imports::Import;
use crate::syntax::parse_tree;

/// The runners hoist these over the whole file.
const HOISTED: [&str; 8] = [
    "vi.mock",
    "vi.unmock",
    "vi.hoisted",
    "jest.mock(",
    "jest.unmock",
    "jest.deepUnmock",
    "jest.enableAutomock",
    "jest.disableAutomock",
];

pub fn join(request: &CandidateRequest) -> Result<Candidate> {
    let path = request.file.display().to_string();
    let bytes = std::fs::read(&request.file).map_err(|error| Error::input(format!("{path}: {error}")))?;
    let mut text = syntax::decode_utf8(&path, &bytes)?;
    let mut only_adds = true;
    for addition in &request.additions {
        let (before, added) = (parse_tree(&path, &text)?, parse_tree(&path, addition)?);
        let known: BTreeSet<_> =
            imports(before.root_node(), &text).into_iter().map(|(what, _)| what).collect();
        // A candidate may repeat an import of the file's, which would be a second declaration of that name.
        let (repeated, new): (Vec<_>, Vec<_>) =
            imports(added.root_node(), addition).into_iter().partition(|(what, _)| known.contains(what));
        let statement = |name: Syntax<'_>| {
            ancestors(name).find(|outer| outer.parent() == Some(added.root_node())).map(span)
        };
        let still_needed: BTreeSet<_> = new.iter().filter_map(|(_, name)| statement(*name)).collect();
        let whole_line = |Span { start, end }| {
            Edit::replace(start..end + usize::from(addition[end..].starts_with('\n')), "")
        };
        let remove = |(_, name)| {
            statement(name).filter(|whole| !still_needed.contains(whole)).map_or(removal(name), whole_line)
        };
        let mut edits: Vec<_> = repeated.into_iter().map(remove).collect();
        edits.dedup();
        let is_plain_test = |statement: Syntax<'_>| {
            let source = &addition[statement.byte_range()];
            Import::of(statement, addition).is_some_and(|import| !import.names.is_empty())
                || ["test(", "it(", "test.each", "it.each", "describe("]
                    .iter()
                    .any(|start| source.starts_with(start))
        };
        only_adds &= new.iter().all(|((module, _), _)| {
            module == "vitest" || module == "@jest/globals" || known.iter().any(|(own, _)| own == module)
        }) && named_children(added.root_node()).into_iter().all(is_plain_test);
        only_adds &= !HOISTED.iter().any(|call| addition.contains(call));
        let added = Edit::apply(&edits, addition)?;
        // A file without semicolons would take these for more of its last statement.
        let stop = if added.trim_start().starts_with(['(', '[', '`']) { ";" } else { "" };
        let old_length = text.len();
        text = format!("{text}{}\n{stop}{}\n", if text.ends_with('\n') { "" } else { "\n" }, added.trim());
        let tree = parse_tree(&path, &text)?;
        let imports =
            Vec::from_iter(Import::all(tree.root_node(), &text).iter().map(|import| span(import.statement)));
        text = syntax::with_imports_on_top(&text, imports, old_length);
    }
    Ok(Candidate { text, only_adds, ..Default::default() })
}

/// Each name that is imported, as its module and its spelling.
fn imports<'t>(root: Syntax<'t>, text: &'t str) -> Vec<((String, String), Syntax<'t>)> {
    let names = |Import { module, names, .. }: Import<'t>| {
        let module = module.strip_suffix(".js").or(module.strip_suffix(".ts")).unwrap_or(module);
        names
            .into_iter()
            .map(move |name| ((module.to_owned(), syntax::one_line(&text[name.byte_range()])), name))
    };
    Import::all(root, text).into_iter().flat_map(names).collect()
}

/// Takes one name out of an import, and leaves an import that still parses.
fn removal(name: Syntax<'_>) -> Edit {
    match name.next_sibling().filter(|next| next.kind() == ",") {
        Some(comma) => Edit::replace(name.start_byte()..comma.end_byte(), ""),
        None => Edit::replace(
            span(name),
            if matches!(name.kind(), "identifier" | "namespace_import") { "{}" } else { "" },
        ),
    }
}
