//! A file of tests, read for the ways in which a new test should follow it.

use std::path::Path;

use sm_sdk::syntax::{Syntax, Tree, ancestors, descendants, named_children};
use sm_sdk::{Error, Result};

use crate::syntax::{encoding, is_docstring, parse_tree};

pub struct TestFile {
    text: String,
    tree: Tree,
}

/// One test function.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    file: &'a TestFile,
    function: Syntax<'a>,
}

/// A function or a class, without its decorators.
fn definition(statement: Syntax<'_>) -> Syntax<'_> {
    statement.child_by_field_name("definition").unwrap_or(statement)
}

fn with_decorators(definition: Syntax<'_>) -> Syntax<'_> {
    definition.parent().filter(|outer| outer.kind() == "decorated_definition").unwrap_or(definition)
}

fn members(definition: Syntax<'_>) -> Vec<Syntax<'_>> {
    named_children(definition.child_by_field_name("body").unwrap_or(definition))
}

impl TestFile {
    pub fn read(file: &Path) -> Result<Self> {
        let path = file.display().to_string();
        let bytes = std::fs::read(file).map_err(|error| Error::input(format!("{path}: {error}")))?;
        let text = encoding::decode(&path, &bytes)?;
        Ok(Self { tree: parse_tree(&path, &text)?, text })
    }

    fn spell(&self, syntax: Syntax<'_>) -> &str {
        &self.text[syntax.byte_range()]
    }

    fn name(&self, statement: Syntax<'_>) -> &str {
        definition(statement).child_by_field_name("name").map_or("", |name| self.spell(name))
    }

    fn lines(&self, syntax: Syntax<'_>) -> Vec<String> {
        sm_sdk::syntax::lines_at_margin(syntax, &self.text, "string")
    }

    /// The test with this node id, if it is written in this file.
    pub fn find(&self, test: &str) -> Option<Model<'_>> {
        let mut names = test.split_once("::")?.1.split('[').next()?.split("::");
        let function = names.try_fold(self.tree.root_node(), |outer, name| {
            members(outer).into_iter().rfind(|member| self.name(*member) == name).map(definition)
        })?;
        (function.kind() == "function_definition").then_some(Model { file: self, function })
    }

    /// Whether a function or a class at its top has this name.
    pub fn defines(&self, name: &str) -> bool {
        members(self.tree.root_node()).into_iter().any(|member| self.name(member) == name)
    }

    fn imports(&self) -> impl Iterator<Item = Syntax<'_>> {
        named_children(self.tree.root_node())
            .into_iter()
            .filter(|statement| statement.kind().starts_with("import_"))
    }

    /// Whether an import at its top gives it this name.
    pub fn imports_name(&self, wanted: &str) -> bool {
        self.imports().any(|import| {
            let mut cursor = import.walk();
            let mut names = import.children_by_field_name("name", &mut cursor);
            names.any(|name| self.spell(name.child_by_field_name("alias").unwrap_or(name)) == wanted)
        })
    }

    /// What it calls the module whose last name is `stem`, if it imports that or something from it.
    pub fn dotted_name(&self, stem: &str) -> Option<String> {
        self.imports().find_map(|import| {
            let from = import.child_by_field_name("module_name").map(|module| self.spell(module));
            let names = descendants(import, |_| true).into_iter().filter(|part| part.kind() == "dotted_name");
            let name =
                names.map(|name| self.spell(name)).find(|name| name.rsplit('.').next() == Some(stem))?;
            Some(match from {
                Some(from) if from.ends_with(name) => from.to_owned(),
                Some(from) => format!("{}.{name}", from.strip_suffix('.').unwrap_or(from)),
                None => name.to_owned(),
            })
        })
    }
}

impl<'a> Model<'a> {
    pub fn source(self) -> String {
        self.file.lines(with_decorators(self.function)).join("\n")
    }

    pub fn is_async(self) -> bool {
        self.file.spell(self.function).starts_with("async")
    }

    fn class(self) -> Option<Syntax<'a>> {
        ancestors(self.function).find(|outer| outer.kind() == "class_definition")
    }

    /// Whether it has `unittest`'s methods, and none of pytest's fixtures.
    pub fn is_test_case(self) -> bool {
        let bases = self.class().and_then(|class| class.child_by_field_name("superclasses"));
        let has_methods = || self.class().is_some_and(|class| self.file.spell(class).contains("self.assert"));
        bases.is_some_and(|bases| self.file.spell(bases).contains("TestCase") || has_methods())
    }

    /// What calls a function or a class by its `name` in it: `cart.add` in `cart.add(1)`.
    pub fn callee(self, name: &str) -> Option<(&'a str, Syntax<'a>)> {
        let calls = descendants(self.function, |_| true).into_iter().filter(|inner| inner.kind() == "call");
        let mut callees =
            calls.filter_map(|call| Some((self.file.spell(call.child_by_field_name("function")?), call)));
        // A client's `get` is not that of the view that it reaches.
        callees.find(|(callee, _)| {
            callee.rsplit('.').next() == Some(name) && !callee.to_lowercase().contains("client.")
        })
    }

    fn decorators(self, definition: Syntax<'a>) -> impl Iterator<Item = Syntax<'a>> {
        let parts = named_children(with_decorators(definition)).into_iter();
        parts.filter(|part| part.kind() == "decorator")
    }

    pub fn is_parametrized(self) -> bool {
        self.decorators(self.function).any(|decorator| self.file.spell(decorator).contains("parametrize"))
    }

    /// The lines of its decorators, and its parameters. Its cases are left out of both, unless it `keeps_cases`.
    pub fn header(self, keeps_cases: bool) -> (Vec<String>, Vec<String>) {
        let is_dropped =
            |decorator: &Syntax<'_>| !keeps_cases && self.file.spell(*decorator).contains("parametrize");
        let (dropped, kept): (Vec<_>, Vec<_>) = self.decorators(self.function).partition(is_dropped);
        let names = dropped.iter().filter_map(|decorator| {
            descendants(*decorator, |_| true)
                .into_iter()
                .find(|part| part.kind() == "argument_list")?
                .named_child(0)
        });
        let names = names.flat_map(|names| {
            self.file.spell(names).split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        });
        let names = Vec::from_iter(names);
        let parameters =
            self.function.child_by_field_name("parameters").map(named_children).unwrap_or_default();
        let parameters =
            parameters.into_iter().filter(|part| part.kind() != "comment").map(|part| self.file.spell(part));
        let parameters =
            parameters.filter(|parameter| !names.contains(&parameter.split(':').next().unwrap_or_default()));
        (
            kept.into_iter().flat_map(|decorator| self.file.lines(decorator)).collect(),
            parameters.map(String::from).collect(),
        )
    }

    /// The lines of its body. With an `end`, those of the statements before the one that holds it, but for assertions.
    pub fn body(self, end: Option<Syntax<'_>>) -> Vec<String> {
        let is_wanted = |statement: &Syntax<'_>| {
            let asserts = self.file.spell(*statement).trim_start_matches("self.").starts_with("assert");
            !is_docstring(*statement)
                && end.is_none_or(|end| statement.end_byte() <= end.start_byte() && !asserts)
        };
        members(self.function)
            .into_iter()
            .filter(is_wanted)
            .flat_map(|statement| self.file.lines(statement))
            .collect()
    }

    /// The lines that begin a class called `name`, which has all of this test's own class but its tests.
    pub fn class_like(self, name: &str) -> Option<Vec<String>> {
        let class = self.class()?;
        let bases = class.child_by_field_name("superclasses").map_or("", |bases| self.file.spell(bases));
        let mut lines =
            Vec::from_iter(self.decorators(class).flat_map(|decorator| self.file.lines(decorator)));
        lines.push(format!("class {name}{bases}:"));
        let is_shared = |member: &Syntax<'_>| {
            !self.file.name(*member).to_lowercase().starts_with("test")
                && !is_docstring(*member)
                && member.kind() != "comment"
        };
        for member in members(class).into_iter().filter(is_shared) {
            lines.extend(
                self.file.lines(member).into_iter().map(|line| format!("    {line}")).chain([String::new()]),
            );
        }
        Some(lines)
    }
}
