//! A file of tests, read for the ways in which a new test should follow it.

use std::path::Path;

use sm_sdk::syntax::{self, Syntax, Tree, ancestors, descendants, named_children};
use sm_sdk::{Error, Result};

use super::imports::Import;
use crate::runner::timing::is_test;
use crate::syntax::functions::is_function;
use crate::syntax::parse_tree;

pub struct TestFile {
    text: String,
    tree: Tree,
    /// The titles around each test and its own, as far as they are written out, and where its call is.
    tests: Vec<(Titles, std::ops::Range<usize>)>,
}

type Titles = Vec<(String, bool)>;

/// The call that defines one test.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    file: &'a TestFile,
    call: Syntax<'a>,
}

fn arguments(call: Syntax<'_>) -> Vec<Syntax<'_>> {
    call.child_by_field_name("arguments").map(named_children).unwrap_or_default()
}

fn callback(call: Syntax<'_>) -> Option<Syntax<'_>> {
    arguments(call).into_iter().find(|argument| is_function(*argument))
}

fn is_suite(call: Syntax<'_>, text: &str) -> bool {
    let first_name = text[call.byte_range()].split(|letter: char| !letter.is_alphanumeric()).next();
    call.kind() == "call_expression"
        && matches!(first_name, Some("describe" | "suite"))
        && callback(call).is_some()
}

/// The part of a title before any placeholder, and whether that is all of it.
fn title(call: Syntax<'_>, text: &str) -> (String, bool) {
    let literal = arguments(call)
        .into_iter()
        .next()
        .filter(|title| matches!(title.kind(), "string" | "template_string"));
    let inside = literal.and_then(|title| text.get(title.start_byte() + 1..title.end_byte() - 1));
    let start = inside.and_then(|inside| inside.split(['%', '$', '\\']).next()).unwrap_or_default();
    (start.to_owned(), inside == Some(start))
}

impl TestFile {
    pub fn read(file: &Path) -> Result<Self> {
        let path = file.display().to_string();
        let bytes = std::fs::read(file).map_err(|error| Error::input(format!("{path}: {error}")))?;
        let text = syntax::decode_utf8(&path, &bytes)?;
        let tree = parse_tree(&path, &text)?;
        let calls = descendants(tree.root_node(), |_| true)
            .into_iter()
            .filter(|call| is_test(*call, &text) && callback(*call).is_some());
        let with_titles = |call: Syntax<'_>| {
            let suites = Vec::from_iter(ancestors(call).filter(|outer| is_suite(*outer, &text)));
            (
                suites.into_iter().rev().chain([call]).map(|part| title(part, &text)).collect(),
                call.byte_range(),
            )
        };
        let tests = calls.map(with_titles).collect();
        Ok(Self { text, tree, tests })
    }

    fn spell(&self, syntax: Syntax<'_>) -> &str {
        &self.text[syntax.byte_range()]
    }

    fn lines(&self, syntax: Syntax<'_>) -> Vec<String> {
        sm_sdk::syntax::lines_at_margin(syntax, &self.text, "template_string")
    }

    /// The test with this name, which is its file and its titles.
    pub fn find(&self, test: &str) -> Option<Model<'_>> {
        let wanted = Vec::from_iter(test.split(" > ").skip(1));
        let fits = |((start, is_whole), wanted): (&(String, bool), &&str)| {
            if *is_whole { wanted == start } else { wanted.starts_with(start) }
        };
        let like = self
            .tests
            .iter()
            .filter(|(titles, _)| titles.len() == wanted.len() && titles.iter().zip(&wanted).all(fits));
        let (_, place) = like
            .rev()
            .max_by_key(|(titles, _)| titles.iter().map(|(start, _)| start.len()).sum::<usize>())?;
        let found = self.tree.root_node().named_descendant_for_byte_range(place.start, place.end)?;
        Some(Model { file: self, call: found })
    }

    fn imports(&self) -> Vec<Import<'_>> {
        Import::all(self.tree.root_node(), &self.text)
    }

    /// Whether an import gives it this name.
    pub fn imports_name(&self, wanted: &str) -> bool {
        let mut names = self.imports().into_iter().flat_map(|import| import.names);
        names.any(|name| self.spell(name).rsplit([' ', ':']).next() == Some(wanted))
    }

    /// What it imports from.
    pub fn specifiers(&self) -> impl Iterator<Item = &str> {
        self.imports().into_iter().map(|import| import.module)
    }

    /// The statement that takes `names` from `module`, in this file's manner.
    pub fn import_of(&self, names: &str, module: &str) -> String {
        let (imports, module) = (self.imports(), serde_json::json!(module));
        if !imports.is_empty() && imports.iter().all(Import::is_require) {
            return format!("const {names} = require({module});");
        }
        format!("import {names} from {module};")
    }
}

impl<'a> Model<'a> {
    pub fn source(self) -> String {
        self.file.lines(self.call).join("\n")
    }

    /// Its callee, such as `it`, and its function's parameters. Its cases are left out, unless it `keeps_cases`.
    pub fn header(self, keeps_cases: bool) -> (String, &'a str) {
        let callee = self
            .call
            .child_by_field_name("function")
            .map_or("test".into(), |callee| self.file.lines(callee).join("\n"));
        let parameters = callback(self.call).and_then(|function| function.child_by_field_name("parameters"));
        if self.has_cases() && !keeps_cases {
            return (callee.split('.').next().unwrap_or_default().to_owned(), "()");
        }
        (callee, parameters.map_or("()", |parameters| self.file.spell(parameters)))
    }

    pub fn has_cases(self) -> bool {
        self.call.child_by_field_name("function").is_some_and(|callee| callee.kind() == "call_expression")
    }

    /// What calls a function or a class by its `name` in it: `cart.add` in `cart.add(1)`.
    pub fn callee(self, name: &str) -> Option<(&'a str, Syntax<'a>)> {
        descendants(callback(self.call)?, |_| true).into_iter().find_map(|call| {
            let callee = self
                .file
                .spell(call.child_by_field_name("function").or(call.child_by_field_name("constructor"))?);
            (callee.rsplit('.').next() == Some(name) && !callee.contains(").")).then_some((callee, call))
        })
    }

    /// The lines of its body. With an `end`, those of the statements before the one that holds it, but for assertions.
    pub fn body(self, end: Option<Syntax<'_>>) -> Vec<String> {
        let Some(body) = callback(self.call).and_then(|function| function.child_by_field_name("body")) else {
            return Vec::new();
        };
        let statements = if body.kind() == "statement_block" { named_children(body) } else { vec![body] };
        let is_wanted = |statement: &Syntax<'_>| {
            let asserts = self.file.spell(*statement).trim_start_matches("await ").starts_with("expect");
            end.is_none_or(|end| statement.end_byte() <= end.start_byte() && !asserts)
        };
        statements.into_iter().filter(is_wanted).flat_map(|statement| self.file.lines(statement)).collect()
    }

    /// The lines of all but the tests in the suites around it, the outermost first: their variables and their hooks.
    pub fn shared_set_up(self) -> Vec<Vec<String>> {
        let text = &self.file.text;
        let bodies = ancestors(self.call)
            .filter(|outer| is_suite(*outer, text))
            .filter_map(|suite| callback(suite)?.child_by_field_name("body"));
        let is_shared = |statement: &Syntax<'_>| {
            statement.kind() != "comment"
                && !descendants(*statement, |_| true)
                    .into_iter()
                    .any(|part| is_test(part, text) || is_suite(part, text))
        };
        let lines = |body| {
            Vec::from_iter(
                named_children(body)
                    .into_iter()
                    .filter(is_shared)
                    .flat_map(|statement| self.file.lines(statement)),
            )
        };
        let mut all = Vec::from_iter(bodies.map(lines).filter(|lines| !lines.is_empty()));
        all.reverse();
        all
    }
}
