//! Stubs in the idiom of the project's runner. They hold the real signature, and placeholders for every value.
//!
//! A stub follows a test that is there already: its hooks, its fixtures and its imports. If that test reaches the
//! function some other way than by calling it, such as by rendering it, the stub starts as a copy of it.

use std::collections::HashMap;
use std::path::Path;

use serde_json::json;
use sm_sdk::syntax::{Syntax, Tree, ancestors, named_children, one_line};
use sm_sdk::{Error, Gap, Result, Span, StubRequest};

use super::call::Call;
use super::test_file::{Model, TestFile};
use crate::runner::package::{Package, Runner};
use crate::syntax::functions::{is_function, unwrapped};
use crate::syntax::parse_tree;

pub fn write_all(request: &StubRequest) -> Result<Vec<String>> {
    let (tree, mut files) = (parse_tree(&request.path, &request.module.text)?, HashMap::new());
    let write = |gap: &Gap| {
        let file = gap
            .test_file
            .as_ref()
            .and_then(|file| files.entry(file.clone()).or_insert_with(|| TestFile::read(file).ok()).as_ref());
        let model = file.zip(gap.model.as_ref()).and_then(|(file, name)| file.find(name));
        Stub { request, tree: &tree, gap, file, model, runner: runner_of(request, gap, file) }.write()
    };
    request.gaps.iter().map(write).collect()
}

/// The runner that the test file imports or the user has named, or else that of the nearest package which has one.
fn runner_of(request: &StubRequest, gap: &Gap, file: Option<&TestFile>) -> Runner {
    let is_imported =
        |runner: &Runner| file.is_some_and(|file| file.specifiers().any(|name| name == globals(*runner).0));
    let mut folders = gap.test_file.as_ref().unwrap_or(&request.file).ancestors();
    let is_named = |runner: &Runner| request.runner.as_deref() == Some(runner.name());
    let imported = Runner::ALL.into_iter().find(is_imported).or(Runner::ALL.into_iter().find(is_named));
    imported.or_else(|| folders.find_map(|folder| Package::at(folder).runner())).unwrap_or(Runner::Vitest)
}

/// The module that has a runner's globals, and the one of them that makes spies.
fn globals(runner: Runner) -> (&'static str, &'static str) {
    match runner {
        Runner::Vitest => ("vitest", "vi"),
        Runner::Jest => ("@jest/globals", "jest"),
        Runner::Mocha => ("mocha", "sinon"),
        Runner::NodeTest => ("node:test", "mock"),
    }
}

/// A line of a stub's own that uses `expect`, with `node:assert` in its place.
fn with_assert(line: &str) -> Option<String> {
    let (start, rest) = line.split_once("expect(")?;
    if let Some(actual) = rest.strip_suffix(").toEqual(<EXPECTED>);") {
        return Some(format!("{start}assert.deepStrictEqual({actual}, <EXPECTED>);"));
    }
    let (action, error) = rest.strip_suffix(");")?.rsplit_once(".toThrow(")?;
    let error = if error == "<MESSAGE>" { "{ message: <MESSAGE> }" } else { error };
    Some(match action.strip_suffix(").rejects") {
        Some(promise) => format!("{start}assert.rejects({promise}, {error});"),
        None => format!("{start}assert.throws({}, {error});", action.strip_suffix(')')?),
    })
}

struct Stub<'a> {
    runner: Runner,
    request: &'a StubRequest,
    tree: &'a Tree,
    gap: &'a Gap,
    file: Option<&'a TestFile>,
    model: Option<Model<'a>>,
}

impl<'a> Stub<'a> {
    fn at(&self, span: Span) -> Option<Syntax<'a>> {
        self.tree.root_node().named_descendant_for_byte_range(span.start, span.end)
    }

    /// The text of a field of what the statement at `span` makes or calls.
    fn inside(&self, span: Span, field: &str) -> Option<&'a str> {
        let part = unwrapped(*named_children(self.at(span)?).first()?).child_by_field_name(field)?;
        Some(&self.request.module.text[part.byte_range()])
    }

    fn write(&self) -> Result<String> {
        let (text, nodes, gap) = (&self.request.module.text, &self.request.module.nodes, self.gap);
        let node = nodes.get(gap.node).ok_or_else(|| Error::fault("there is no such node"))?;
        // A nested function is reached through the outermost one around it.
        let outermost =
            std::iter::successors(Some(node), |inner| nodes.get(inner.parent?)).last().unwrap_or(node);
        let function =
            self.at(outermost.body).and_then(|body| ancestors(body).find(|outer| is_function(*outer)));
        let call = match function.filter(|_| !node.is_declaration) {
            Some(function) => Call::of(function, outermost, text, self.model),
            None => Call::of_declaration(node, self.tree.root_node(), text),
        };
        let own_call = self
            .model
            .and_then(|model| model.callee(&call.name))
            .map(|(_, call)| call)
            .filter(|_| !call.is_rendered);
        // A callback, such as a route's handler, has no name that a test could call it by.
        let is_out_of_reach = call.name.starts_with('<') || call.is_private && own_call.is_none();
        let is_direct = own_call.is_some() || self.request.calls_directly && call.is_pure;
        let copied = self.model.filter(|_| is_out_of_reach || gap.is_run_by_model && !is_direct);

        let mut body = Vec::from_iter(gap.advice.iter().map(|advice| format!("// {advice}")));
        if let Some(model) = copied {
            let goal = if gap.is_run_by_model { "reaches" } else { "does not reach" };
            body.push(format!(
                "// This is a copy of a test that {goal} {}. Change what it does, and check more.",
                node.qualname
            ));
            body.extend(
                gap.sites
                    .iter()
                    .filter(|(kind, _)| kind == "raise" || kind == "except")
                    .map(|(_, span)| self.goal(*span)),
            );
            body.extend(match gap.sites.iter().find(|(kind, _)| kind == "emit") {
                Some((_, span)) => self.emitting(*span, model.body(None)),
                None => [model.body(None), vec!["expect(<ACTUAL>).toEqual(<EXPECTED>);".into()]].concat(),
            });
        } else {
            body.extend(node.parent.map(|_| {
                format!("// {} is nested, so reach it through {}.", node.qualname, outermost.qualname)
            }));
            let arranged = self.model.filter(|model| !model.has_cases()).zip(own_call);
            body.extend(arranged.map(|(model, call)| model.body(Some(call))).unwrap_or_default());
            for lines in gap.sites.iter().map(|(kind, span)| self.check(kind, *span, &call)) {
                if !body.windows(lines.len()).any(|written| written == lines) {
                    body.extend(lines);
                }
            }
        }
        if self.runner.runs_apart() {
            body = body.into_iter().map(|line| with_assert(&line).unwrap_or(line)).collect();
        }
        let lines = self.wrap(&node.qualname, body, copied.is_some());
        let imports = self.imports(&lines, call.needs.as_ref().filter(|_| copied.is_none()));
        Ok(imports.iter().chain(&lines).map(|line| format!("{}\n", line.trim_end())).collect())
    }

    fn goal(&self, span: Span) -> String {
        format!(
            "// Reach `{}`.",
            one_line(self.request.module.text[span.range()].lines().next().unwrap_or_default())
        )
    }

    /// The lines that would notice a change to one site.
    fn check(&self, kind: &str, span: Span, call: &Call) -> Vec<String> {
        match kind {
            "raise" => match self.inside(span, "constructor").unwrap_or("<ERROR_TYPE>") {
                // Where a mutant throws an `Error` too, only the message can tell the two apart.
                "Error" if !self.gap.advice.is_empty() => vec![call.throws("<MESSAGE>")],
                thrown => vec![call.throws(thrown)],
            },
            "emit" => self.emitting(span, vec![format!("{};", call.value())]),
            _ if call.only_throws => vec![call.throws("<MESSAGE>")],
            "effect" => vec![format!("{};", call.value()), "expect(<STATE>).toEqual(<EXPECTED>);".into()],
            "except" => [vec![self.goal(span)], call.assertion()].concat(),
            _ => call.assertion(),
        }
    }

    /// `lines`, with a check of what the emit at `span` says.
    fn emitting(&self, span: Span, lines: Vec<String>) -> Vec<String> {
        let (receiver, method) = self
            .inside(span, "function")
            .and_then(|callee| callee.rsplit_once('.'))
            .unwrap_or(("<LOGGER>", "<METHOD>"));
        if self.runner.runs_apart() {
            let receiver = if receiver == "console" { receiver } else { "<LOGGER>" };
            let before = [
                format!("const [said, {method}Before] = [[], {receiver}.{method}];"),
                format!("{receiver}.{method} = (message) => said.push(message);"),
            ];
            let after = [
                format!("{receiver}.{method} = {method}Before;"),
                "assert.deepStrictEqual(said, [<MESSAGE>]);".into(),
            ];
            return [&before[..], &lines, &after].concat();
        }
        let (spy, receiver) =
            (format!("{method}Spy"), if receiver == "console" { receiver } else { "<LOGGER>" });
        let checks =
            [format!("expect({spy}).toHaveBeenCalledWith(<MESSAGE>);"), format!("{spy}.mockRestore();")];
        [format!("const {spy} = {}.spyOn({receiver}, {});", globals(self.runner).1, json!(method))]
            .into_iter()
            .chain(lines)
            .chain(checks)
            .collect()
    }

    /// The test around `body`, in suites that have the set-up of its model's.
    fn wrap(&self, qualname: &str, body: Vec<String>, is_copy: bool) -> Vec<String> {
        let followed = self.model.filter(|_| is_copy || self.gap.is_run_by_model);
        let usual = if self.runner == Runner::Mocha || self.file.is_some_and(|file| file.imports_name("it")) {
            "it"
        } else {
            "test"
        };
        let (callee, parameters) = followed.map_or((usual.into(), "()"), |model| model.header(is_copy));
        let keyword = if body.iter().any(|line| line.contains("await ")) { "async " } else { "" };
        let block = |opening: String, inside: Vec<String>| {
            let inside = inside.into_iter().map(|line| format!("  {line}"));
            Vec::from_iter(opening.lines().map(String::from).chain(inside).chain(["});".into()]))
        };
        let test = block(
            format!(
                "{callee}({}, {keyword}{parameters} => {{",
                json!(format!("{qualname}: {}", self.gap.level))
            ),
            body,
        );
        let suites = followed.map(Model::shared_set_up).unwrap_or_default().into_iter();
        suites.rfold(test, |inner, set_up| {
            block(format!("describe({}, () => {{", json!(qualname)), [set_up, inner].concat())
        })
    }

    /// The imports that `lines` lack. `needed` is what they call, and whether that is a default export.
    fn imports(&self, lines: &[String], needed: Option<&(String, bool)>) -> Vec<String> {
        let Some(file) = self.file else { return Vec::new() };
        let from = |module: &str, names: &[&str]| {
            let is_used = |name: &str| {
                lines.iter().any(|line| {
                    line.split([' ', '(', '.']).any(|word| word == name)
                        && !line.trim_start().starts_with("//")
                })
            };
            let lacking = Vec::from_iter(
                names.iter().copied().filter(|name| is_used(name) && !file.imports_name(name)),
            );
            (!lacking.is_empty()).then(|| file.import_of(&format!("{{ {} }}", lacking.join(", ")), module))
        };
        // A file that imports nothing from the runner has its globals.
        let (module, spies) = globals(self.runner);
        let of_runner =
            from(module, &["expect", "test", spies]).filter(|_| file.specifiers().any(|own| own == module));
        let of_react = from("@testing-library/react", &["render", "renderHook"]).filter(|_| needed.is_some());
        let own = needed.filter(|(name, _)| !file.imports_name(name)).map(|(name, is_default)| {
            let names = if *is_default { name.clone() } else { format!("{{ {name} }}") };
            file.import_of(&names, &self.specifier(file))
        });
        let lacks_assert = self.runner.runs_apart() && !file.imports_name("assert");
        let of_node = lacks_assert.then(|| file.import_of("assert", "node:assert"));
        of_runner.into_iter().chain(of_node).chain(of_react).chain(own).collect()
    }

    /// What the test file calls the module, or else the way there.
    fn specifier(&self, file: &TestFile) -> String {
        let (module, folder) = (
            self.request.file.with_extension(""),
            self.gap.test_file.as_deref().and_then(Path::parent).unwrap_or(Path::new("")),
        );
        let common = folder.ancestors().find(|above| module.starts_with(above)).unwrap_or(folder);
        let up = "../".repeat(folder.components().count() - common.components().count());
        let way = format!(
            "{}{}",
            if up.is_empty() { "./" } else { &up },
            module.strip_prefix(common).unwrap_or(&module).display()
        );
        let is_it = |specifier: &&str| {
            specifier.strip_prefix(&way).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        file.specifiers().find(is_it).map_or(way.clone(), String::from)
    }
}
