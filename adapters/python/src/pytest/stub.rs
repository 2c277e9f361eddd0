//! Stubs in pytest's idiom. They hold the real signature, and placeholders for every value.

use sm_sdk::syntax::{Syntax, Tree, ancestors, children, descendants, named_children};
use sm_sdk::{Error, Gap, Module, Result, Span};

use crate::operators::raised_type;

pub fn write(tree: &Tree, module: &Module, gap: &Gap) -> Result<String> {
    let text = &module.text;
    let at = |span: Span| tree.root_node().descendant_for_byte_range(span.start, span.start + 1);
    let node = module.nodes.get(gap.node).ok_or_else(|| Error::fault("there is no such node"))?;
    let is_function = |outer: &Syntax<'_>| outer.kind() == "function_definition";
    // A nested function is reached through the outermost one around it.
    let function = at(node.header).and_then(|keyword| ancestors(keyword).filter(is_function).last());
    let lambda = || Call { statement: "<THE LAMBDA>(<ARGUMENTS>)".into(), observed: None };
    let call = function.map_or_else(lambda, |function| Call::of(function, text));

    let mut body = Vec::from_iter(gap.advice.iter().map(|advice| format!("# {advice}")));
    if let Some(function) = function.filter(|_| node.parent.is_some()) {
        body.push(format!("# {} is nested, so reach it through {}.", node.qualname, name(function, text)));
    }
    let mut fixtures = "";
    for (kind, span) in &gap.sites {
        let lines = match kind.as_str() {
            "raise" => {
                let raised = at(*span).and_then(|keyword| raised_type(keyword.parent()?));
                let raised = raised.map(|name| &text[name.byte_range()]).filter(|name| names_a_type(name));
                vec![
                    format!("with pytest.raises({}):", raised.unwrap_or("<ERROR_TYPE>")),
                    format!("    {}", call.statement),
                ]
            }
            "effect" => vec![call.statement.clone(), "assert <STATE> == <EXPECTED>".into()],
            "emit" if text[span.range()].starts_with("warn") => {
                vec![
                    "with pytest.warns(<CATEGORY>, match=<MESSAGE>):".into(),
                    format!("    {}", call.statement),
                ]
            }
            "emit" => {
                fixtures = "caplog";
                let lines = [
                    "with caplog.at_level(logging.DEBUG):",
                    &format!("    {}", call.statement),
                    "assert <MESSAGE> in caplog.text",
                ];
                lines.map(String::from).into()
            }
            "except" => [
                vec![format!("# Reach `{}`", sm_sdk::syntax::one_line(&text[span.range()]))],
                call.assertion(),
            ]
            .concat(),
            _ => call.assertion(),
        };
        if !body.windows(lines.len()).any(|written| written == lines) {
            body.extend(lines);
        }
    }
    let test = node
        .qualname
        .split(|letter: char| letter.is_ascii_punctuation() && letter != '_' || letter == ' ')
        .filter(|part| !part.is_empty())
        .map(|part| part.trim_matches('_').to_lowercase())
        .collect::<Vec<_>>()
        .join("_");
    let body: String = body.iter().map(|line| format!("    {line}\n")).collect();
    Ok(format!("def test_{test}_{}({fixtures}):\n{body}", gap.level.replace('-', "_")))
}

fn names_a_type(name: &str) -> bool {
    name.rsplit('.').next().is_some_and(|last| last.trim_start_matches('_').starts_with(char::is_uppercase))
}

fn name<'a>(definition: Syntax<'_>, text: &'a str) -> &'a str {
    definition.child_by_field_name("name").map_or("", |name| &text[name.byte_range()])
}

/// How a test calls one function.
struct Call {
    statement: String,
    /// What to compare afterwards, when the call itself gives no value.
    observed: Option<&'static str>,
}

impl Call {
    fn of(function: Syntax<'_>, text: &str) -> Self {
        let own_name = name(function, text);
        let classes: Vec<_> =
            ancestors(function).filter(|outer| outer.kind() == "class_definition").collect();
        let class = classes.iter().rev().map(|class| name(*class, text)).collect::<Vec<_>>().join(".");
        let decorators = function.parent().map(children).unwrap_or_default();
        let has = |suffix: &str| {
            decorators
                .iter()
                .any(|one| one.kind() == "decorator" && text[one.byte_range()].trim_end().ends_with(suffix))
        };
        let takes_receiver = !class.is_empty() && !has("staticmethod");
        let arguments = arguments(function, text, usize::from(takes_receiver));
        let instance = format!("<{class} instance>");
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
        Self { statement, observed }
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
