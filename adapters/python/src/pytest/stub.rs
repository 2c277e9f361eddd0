//! Stubs in pytest's idiom. They hold the real signature, and placeholders for every value.
//!
//! A stub follows a test that is there already: its class, its fixtures and its imports. If that test reaches the
//! function some other way than by calling it, such as through a client, the stub starts as a copy of it.

use std::collections::HashMap;
use std::path::Path;

use sm_sdk::syntax::{Syntax, Tree, ancestors, children, descendants, named_children, one_line};
use sm_sdk::{Error, Gap, Result, Span, StubRequest};

use super::test_file::{Model, TestFile};
use crate::operators::raised_type;
use crate::syntax::{calls, is_docstring, parse_tree};

pub fn write_all(request: &StubRequest) -> Result<Vec<String>> {
    let (tree, mut files) = (parse_tree(&request.path, &request.module.text)?, HashMap::new());
    let mut top = named_children(tree.root_node());
    top.retain(|statement| !matches!(statement.kind(), "function_definition" | "decorated_definition"));
    let write = |gap: &Gap| {
        let file = gap
            .test_file
            .as_ref()
            .and_then(|file| files.entry(file.clone()).or_insert_with(|| TestFile::read(file).ok()).as_ref());
        let model = file.zip(gap.model.as_ref()).and_then(|(file, name)| file.find(name));
        Stub { request, tree: &tree, top: &top, gap, file, model }.write()
    };
    request.gaps.iter().map(write).collect()
}

struct Stub<'a> {
    request: &'a StubRequest,
    tree: &'a Tree,
    /// The module's statements, but for its functions.
    top: &'a [Syntax<'a>],
    gap: &'a Gap,
    file: Option<&'a TestFile>,
    model: Option<Model<'a>>,
}

impl<'a> Stub<'a> {
    fn text(&self) -> &'a str {
        &self.request.module.text
    }

    fn at(&self, span: Span) -> Option<Syntax<'a>> {
        self.tree.root_node().descendant_for_byte_range(span.start, span.start + 1)
    }

    fn is_test_case(&self) -> bool {
        self.model.is_some_and(Model::is_test_case)
    }

    fn write(&self) -> Result<String> {
        let (text, gap) = (self.text(), self.gap);
        let node =
            self.request.module.nodes.get(gap.node).ok_or_else(|| Error::fault("there is no such node"))?;
        let is_function = |outer: &Syntax<'_>| outer.kind() == "function_definition";
        // A nested function is reached through the outermost one around it.
        let function = self.at(node.header).and_then(|keyword| ancestors(keyword).filter(is_function).last());
        let other = || match node
            .qualname
            .split('.')
            .next()
            .filter(|name| node.is_declaration && !name.ends_with(')'))
        {
            Some(name) => {
                Call { statement: format!("<A USE OF {name}>"), needs: name.into(), ..Call::default() }
            }
            None if node.is_declaration => Call { statement: "<ACTUAL>".into(), ..Call::default() },
            None => Call { statement: "<THE LAMBDA>(<ARGUMENTS>)".into(), ..Call::default() },
        };
        let call = function.map_or_else(other, |function| Call::of(function, text, self.model));
        let own_call = self.model.and_then(|model| model.callee(&call.name)).map(|(_, call)| call);
        let mut functions = self.at(node.header).into_iter().flat_map(ancestors).filter(is_function);
        let route = functions.find_map(|function| route(function, text));
        let is_direct = own_call.is_some() || self.request.calls_directly && function.is_some_and(is_pure);
        let copied = self.model.filter(|_| route.is_some() || gap.is_run_by_model && !is_direct);

        let mut body = Vec::from_iter(gap.advice.iter().map(|advice| format!("# {advice}")));
        if let Some(model) = copied {
            let goal = if gap.is_run_by_model { "reaches" } else { "does not reach" };
            body.push(format!(
                "# This is a copy of a test that {goal} {}. Change what it does, and check more.",
                node.qualname
            ));
            body.extend(
                route.filter(|route| !route.is_empty()).map(|route| format!("# It is served by `{route}`.")),
            );
            body.extend(
                gap.sites
                    .iter()
                    .filter(|(kind, _)| kind == "raise" || kind == "except")
                    .map(|(_, span)| self.goal(*span)),
            );
            body.extend(self.around_copy(model.body(None)));
        } else {
            if let Some(function) = function.filter(|_| node.parent.is_some()) {
                body.push(format!(
                    "# {} is nested, so reach it through {}.",
                    node.qualname,
                    name(function, text)
                ));
            }
            let arranged = self.model.filter(|model| !model.is_parametrized()).zip(own_call);
            body.extend(arranged.map(|(model, call)| model.body(Some(call))).unwrap_or_default());
            for lines in gap.sites.iter().map(|(kind, span)| self.check(kind, *span, &call)) {
                if !body.windows(lines.len()).any(|written| written == lines) {
                    body.extend(lines);
                }
            }
        }
        let imports = self.imports(&body, Some(&*call.needs).filter(|_| copied.is_none()));
        Ok(self.wrap(&node.qualname, [imports, body].concat(), copied.is_some()))
    }

    fn goal(&self, span: Span) -> String {
        format!("# Reach `{}`", one_line(self.text()[span.range()].lines().next().unwrap_or_default()))
    }

    /// The lines that would notice a change to one site.
    fn check(&self, kind: &str, span: Span, call: &Call) -> Vec<String> {
        match kind {
            "raise" => self.raising(self.at(span).and_then(|keyword| keyword.parent()), call),
            "emit" => self.emitting(span, vec![call.statement.clone()]),
            _ if call.only_raises => self.raising(None, call),
            "effect" => vec![call.statement.clone(), "assert <STATE> == <EXPECTED>".into()],
            "except" => [vec![self.goal(span)], call.assertion()].concat(),
            _ => call.assertion(),
        }
    }

    fn raising(&self, statement: Option<Syntax<'_>>, call: &Call) -> Vec<String> {
        let raised = statement
            .and_then(raised_type)
            .map(|name| &self.text()[name.byte_range()])
            .filter(|name| names_a_type(name));
        let catcher = if self.is_test_case() { "self.assertRaises" } else { "pytest.raises" };
        vec![
            format!("with {catcher}({}):", raised.unwrap_or("<ERROR_TYPE>")),
            format!("    {}", call.statement),
        ]
    }

    /// `lines`, with a check of what the emit at `span` says.
    fn emitting(&self, span: Span, lines: Vec<String>) -> Vec<String> {
        let (opening, check) = match (self.text()[span.range()].starts_with("warn"), self.is_test_case()) {
            (true, true) => ("with self.assertWarnsRegex(<CATEGORY>, <MESSAGE>):", None),
            (true, false) => ("with pytest.warns(<CATEGORY>, match=<MESSAGE>):", None),
            (false, true) => (
                "with self.assertLogs(<LOGGER>, logging.DEBUG) as logs:",
                Some("assert <MESSAGE> in str(logs.output)"),
            ),
            (false, false) => {
                ("with caplog.at_level(logging.DEBUG):", Some("assert <MESSAGE> in caplog.text"))
            }
        };
        let inside = lines.iter().map(|line| format!("    {line}"));
        [opening.to_owned()].into_iter().chain(inside).chain(check.map(String::from)).collect()
    }

    fn around_copy(&self, lines: Vec<String>) -> Vec<String> {
        match self.gap.sites.iter().find(|(kind, _)| kind == "emit") {
            Some((_, span)) => self.emitting(*span, lines),
            None => [lines, vec!["assert <ACTUAL> == <EXPECTED>".into()]].concat(),
        }
    }

    /// The imports that `body` lacks, to go inside the test. `needed` is the name that it calls.
    fn imports(&self, body: &[String], needed: Option<&str>) -> Vec<String> {
        let lacks = |name: &str| !name.is_empty() && self.file.is_some_and(|file| !file.imports_name(name));
        let code = Vec::from_iter(body.iter().filter(|line| !line.starts_with('#')));
        let is_used = |module: &&str| code.iter().any(|line| line.contains(&format!("{module}.")));
        let libraries =
            ["asyncio", "logging", "pytest"].into_iter().filter(|module| lacks(module)).filter(is_used);
        let errors = code
            .iter()
            .filter(|_| needed.is_some())
            .filter_map(|line| line.split_once("aises(")?.1.split([')', '.']).next());
        let is_of_module = |error: &&str| {
            self.top.iter().any(|part| {
                let text = &self.text()[part.byte_range()];
                name(*part, self.text()) == *error
                    || part.kind().starts_with("import")
                        && text.split([' ', ',', '\n', '(', ')']).any(|word| word == *error)
            })
        };
        let mut names =
            Vec::from_iter(needed.into_iter().chain(errors.filter(is_of_module)).filter(|name| lacks(name)));
        names.sort_unstable();
        names.dedup();
        let own =
            (!names.is_empty()).then(|| format!("from {} import {}", self.dotted_name(), names.join(", ")));
        libraries.map(|module| format!("import {module}")).chain(own).collect()
    }

    /// What the module is imported as: what the test file calls it, or else its place among packages.
    fn dotted_name(&self) -> String {
        let file = self.request.file.with_extension("");
        let module = if file.ends_with("__init__") { file.parent().unwrap_or(&file) } else { &file };
        let last = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.file.and_then(|file| file.dotted_name(&last(module))).unwrap_or_else(|| {
            let packages =
                module.ancestors().skip(1).take_while(|folder| folder.join("__init__.py").is_file());
            packages.fold(last(module), |name, package| format!("{}.{name}", last(package)))
        })
    }

    /// The test around `body`, in a class if its model is in one.
    fn wrap(&self, qualname: &str, body: Vec<String>, is_copy: bool) -> String {
        let words =
            qualname.split(|letter: char| letter.is_ascii_punctuation() && letter != '_' || letter == ' ');
        let words = words.filter(|part| !part.is_empty()).map(|part| part.trim_matches('_'));
        let name = format!("{}_{}", Vec::from_iter(words).join("_"), self.gap.level.replace('-', "_"));
        let capitalised = |word: &str| {
            word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
        };
        let class_name = |name: &str| format!("Test{}", name.split('_').map(capitalised).collect::<String>());
        let function_name = |name: &str| format!("test_{}", name.to_lowercase());
        let is_taken = |name: &String| {
            self.file
                .is_some_and(|file| file.defines(&function_name(name)) || file.defines(&class_name(name)))
        };
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        let name =
            std::iter::once(name.clone()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default();
        let class = self.model.and_then(|model| model.class_like(&class_name(&name)));

        // A test that has nothing to do with the function lends its class and no more.
        let followed = self.model.filter(|_| is_copy || self.gap.is_run_by_model);
        let alone = || (Vec::new(), Vec::from_iter(class.is_some().then(|| "self".to_owned())));
        let (mut lines, mut parameters) = followed.map_or_else(alone, |model| model.header(is_copy));
        if body.iter().any(|line| line.contains("caplog."))
            && !parameters.iter().any(|name| name.starts_with("caplog"))
        {
            parameters.push("caplog".into());
        }
        let keyword = if followed.is_some_and(Model::is_async) { "async def" } else { "def" };
        lines.push(format!("{keyword} {}({}):", function_name(&name), parameters.join(", ")));
        let indented = |lines: Vec<String>| lines.into_iter().map(|line| format!("    {line}"));
        lines.extend(indented(body));
        let lines = match class {
            Some(class) => class.into_iter().chain(indented(lines)).collect(),
            None => lines,
        };
        lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
    }
}

/// The decorator by which a web framework calls `function`. It is empty for a view that has none.
fn route(function: Syntax<'_>, text: &str) -> Option<String> {
    const VERBS: [&str; 5] = ["get", "post", "put", "patch", "delete"];
    let decorators = function
        .parent()
        .filter(|outer| outer.kind() == "decorated_definition")
        .map(children)
        .unwrap_or_default()
        .into_iter()
        .filter(|one| one.kind() == "decorator");
    let is_route = |decorator: &String| {
        let callee = decorator.split('(').next().and_then(|callee| callee.rsplit_once('.'));
        let takes_a_path = decorator
            .split_once('(')
            .is_some_and(|(_, rest)| rest.starts_with("'/") || rest.starts_with("\"/"));
        takes_a_path
            || callee.is_some_and(|(_, last)| {
                VERBS.contains(&last) || last.ends_with("route") || last.ends_with("handler")
            })
    };
    let class = ancestors(function).find(|outer| outer.kind() == "class_definition");
    let bases = class
        .and_then(|class| class.child_by_field_name("superclasses"))
        .map_or("", |bases| &text[bases.byte_range()]);
    let is_view = ["View", "Resource"].iter().any(|base| bases.contains(base))
        || arguments(function, text, 0).trim_start_matches("<self>, ").starts_with("<request>");
    decorators.map(|one| one_line(&text[one.byte_range()])).find(is_route).or(is_view.then(String::new))
}

/// Whether it stands by itself, and has no statement that is there for what it does.
fn is_pure(function: Syntax<'_>) -> bool {
    let acts = |inner: &Syntax<'_>| {
        matches!(inner.kind(), "await" | "with_statement" | "global_statement")
            || calls::made_by(*inner).is_some()
    };
    function.parent().is_some_and(|outer| outer.kind() == "module")
        && !descendants(function, |_| true).iter().any(acts)
}

fn names_a_type(name: &str) -> bool {
    name.rsplit('.').next().is_some_and(|last| last.trim_start_matches('_').starts_with(char::is_uppercase))
}

fn name<'a>(definition: Syntax<'_>, text: &'a str) -> &'a str {
    definition.child_by_field_name("name").map_or("", |name| &text[name.byte_range()])
}

/// How a test calls one function.
#[derive(Default)]
struct Call {
    /// The last name in the call, and the name that a test must have imported to make it.
    name: String,
    needs: String,
    statement: String,
    only_raises: bool,
    /// What to compare afterwards, when the call itself gives no value.
    observed: Option<&'static str>,
}

impl Call {
    fn of(function: Syntax<'_>, text: &str, model: Option<Model<'_>>) -> Self {
        let own_name = name(function, text);
        let classes: Vec<_> =
            ancestors(function).filter(|outer| outer.kind() == "class_definition").collect();
        let class = classes.iter().rev().map(|class| name(*class, text)).collect::<Vec<_>>().join(".");
        let decorators = function
            .parent()
            .filter(|outer| outer.kind() == "decorated_definition")
            .map(children)
            .unwrap_or_default();
        let has = |suffix: &str| {
            decorators
                .iter()
                .any(|one| one.kind() == "decorator" && text[one.byte_range()].trim_end().ends_with(suffix))
        };
        let takes_receiver = !class.is_empty() && !has("staticmethod");
        let arguments = arguments(function, text, usize::from(takes_receiver));
        let receiver = model
            .filter(|model| !model.is_parametrized())
            .and_then(|model| model.callee(own_name)?.0.rsplit_once('.'));
        let instance = receiver.map_or(format!("<{class} instance>"), |(receiver, _)| receiver.to_owned());
        let mut observed = None;
        let mut statement = match own_name {
            _ if class.is_empty() => format!("{own_name}({arguments})"),
            _ if has(".setter") => {
                observed = Some("<STATE>");
                format!("{instance}.{own_name} = {arguments}")
            }
            _ if has("property") => format!("{instance}.{own_name}"),
            "__init__" | "__new__" => format!("{class}({arguments}).<ATTRIBUTE>"),
            _ if has("staticmethod") || has("classmethod") => format!("{class}.{own_name}({arguments})"),
            _ => format!("{instance}.{own_name}({arguments})"),
        };
        let owned = descendants(function, |inner| {
            inner == function || !matches!(inner.kind(), "function_definition" | "lambda")
        });
        let yields = owned.iter().any(|inner| inner.kind() == "yield");
        statement = match (text[function.byte_range()].starts_with("async"), yields) {
            (true, false) if model.is_some_and(Model::is_async) => format!("await {statement}"),
            (true, true) => format!("asyncio.run(anext({statement}))"),
            (true, false) => format!("asyncio.run({statement})"),
            (false, true) => format!("list({statement})"),
            (false, false) => statement,
        };
        let returns =
            owned.iter().any(|inner| inner.kind() == "return_statement" && inner.named_child_count() > 0);
        if !returns && !yields && own_name != "__init__" {
            observed = Some("<STATE>");
        }
        let mut actions = owned.iter().filter(|inner| {
            matches!(inner.kind(), "expression_statement" | "raise_statement") && !is_docstring(**inner)
        });
        let only_raises = !returns
            && !yields
            && actions.clone().next().is_some()
            && actions.all(|action| action.kind() == "raise_statement");
        let last_class = class.rsplit('.').next().filter(|_| matches!(own_name, "__init__" | "__new__"));
        let needs = if class.is_empty() { own_name } else { class.split('.').next().unwrap_or_default() };
        Self {
            name: last_class.unwrap_or(own_name).into(),
            needs: needs.into(),
            statement,
            only_raises,
            observed,
        }
    }

    fn assertion(&self) -> Vec<String> {
        match self.observed {
            Some(observed) => vec![self.statement.clone(), format!("assert {observed} == <EXPECTED>")],
            None => vec![format!("assert {} == <EXPECTED>", self.statement)],
        }
    }
}

/// A placeholder for each parameter, after the first `skipped`.
fn arguments(function: Syntax<'_>, text: &str, skipped: usize) -> String {
    let parameters = function.child_by_field_name("parameters").map(named_children).unwrap_or_default();
    let mut by_keyword = false;
    let mut placeholders = Vec::new();
    for parameter in parameters.into_iter().skip(skipped) {
        let source = &text[parameter.byte_range()];
        let bare = source.trim_start_matches('*');
        let (stars, name) =
            (&source[..source.len() - bare.len()], bare.split([':', '=']).next().unwrap_or(bare).trim());
        match (stars, name) {
            (_, "" | "/") => {}
            ("", _) if by_keyword => placeholders.push(format!("{name}=<{name}>")),
            _ => placeholders.push(format!("{stars}<{name}>")),
        }
        by_keyword |= stars == "*";
    }
    placeholders.join(", ")
}
