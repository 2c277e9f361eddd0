//! Stubs in vitest's idiom. They hold the real signature, and placeholders for every value.

use serde_json::json;
use sm_sdk::syntax::{Syntax, Tree, ancestors, children, descendants, named_children, one_line};
use sm_sdk::{Error, Gap, Module, Node, Result, Span};

use crate::syntax::functions::{binding, is_class, is_function, unwrapped};

pub fn write(tree: &Tree, module: &Module, gap: &Gap) -> Result<String> {
    let (text, nodes) = (&module.text, &module.nodes);
    let at = |span: Span| tree.root_node().named_descendant_for_byte_range(span.start, span.end);
    let node = nodes.get(gap.node).ok_or_else(|| Error::fault("there is no such node"))?;
    // A nested function is reached through the outermost one around it.
    let outermost =
        std::iter::successors(Some(node), |inner| nodes.get(inner.parent?)).last().unwrap_or(node);
    let function = at(outermost.body).and_then(|body| ancestors(body).find(|outer| is_function(*outer)));
    let call = Call::of(function.ok_or_else(|| Error::fault("the node is no function"))?, outermost, text);

    let mut body = Vec::from_iter(gap.advice.iter().map(|advice| format!("// {advice}")));
    body.extend(
        node.parent
            .map(|_| format!("// {} is nested, so reach it through {}.", node.qualname, outermost.qualname)),
    );
    for (kind, span) in &gap.sites {
        let inside = |field| {
            at(*span).and_then(|statement| {
                unwrapped(*named_children(statement).first()?).child_by_field_name(field)
            })
        };
        let spelled = |syntax: Syntax<'_>| &text[syntax.byte_range()];
        let lines = match kind.as_str() {
            "raise" => match inside("constructor").map_or("<ERROR_TYPE>", spelled) {
                // Where a mutant throws an `Error` too, only the message can tell the two apart.
                "Error" if !gap.advice.is_empty() => vec![call.throws("<MESSAGE>")],
                thrown => vec![call.throws(thrown)],
            },
            "effect" => vec![format!("{};", call.value()), "expect(<STATE>).toEqual(<EXPECTED>);".into()],
            "emit" => {
                let (receiver, method) = inside("function")
                    .and_then(|callee| spelled(callee).rsplit_once('.'))
                    .unwrap_or(("<LOGGER>", "<METHOD>"));
                let spy = format!("{method}Spy");
                vec![
                    format!(
                        "const {spy} = vi.spyOn({}, {});",
                        if receiver == "console" { receiver } else { "<LOGGER>" },
                        json!(method)
                    ),
                    format!("{};", call.value()),
                    format!("expect({spy}).toHaveBeenCalledWith(<MESSAGE>);"),
                    format!("{spy}.mockRestore();"),
                ]
            }
            "except" => {
                [vec![format!("// Reach `{}`.", one_line(&text[span.range()]))], call.assertion()].concat()
            }
            _ => call.assertion(),
        };
        if !body.windows(lines.len()).any(|written| written == lines) {
            body.extend(lines);
        }
    }
    let body: String = body.iter().map(|line| format!("  {line}\n")).collect();
    let title = json!(format!("{}: {}", node.qualname, gap.level));
    Ok(format!("test({title}, {}() => {{\n{body}}});\n", if call.is_async { "async " } else { "" }))
}

/// How a test calls one function.
struct Call {
    expression: String,
    is_async: bool,
    gives_value: bool,
}

impl Call {
    fn of(function: Syntax<'_>, node: &Node, text: &str) -> Self {
        let (name, holder) = binding(function, text).unwrap_or((format!("<{}>", node.qualname), function));
        let has = |keyword: &str| {
            [function, holder].into_iter().flat_map(children).any(|token| token.kind() == keyword)
        };
        let class = ancestors(holder)
            .nth(1)
            .filter(|outer| is_class(*outer))
            .map(|class| binding(class, text).map_or("<CLASS>".into(), |(name, _)| name));
        let is_member = holder.parent().is_some_and(|parent| parent.kind() == "object");
        let receiver = match &class {
            Some(class) if has("static") => format!("{class}."),
            Some(class) => format!("<{class} instance>."),
            None if is_member => "<OBJECT>.".to_owned(),
            None => String::new(),
        };
        let arguments = arguments(function, text);
        let mut expression = match (&*name, class) {
            ("constructor", Some(class)) => format!("new {class}({arguments}).<PROPERTY>"),
            ("default", None) => format!("<DEFAULT_EXPORT>({arguments})"),
            _ if has("get") => format!("{receiver}{name}"),
            _ if has("set") => format!("{receiver}{name} = {arguments}"),
            _ => format!("{receiver}{name}({arguments})"),
        };
        if has("*") {
            expression = format!("Array.{}({expression})", if has("async") { "fromAsync" } else { "from" });
        }
        let owned = descendants(function, |inner| inner == function || !is_function(inner));
        let returns =
            owned.iter().any(|inner| inner.kind() == "return_statement" && inner.named_child_count() > 0);
        let gives_value =
            returns || has("*") || name == "constructor" || !text[node.body.range()].starts_with('{');
        Self { expression, is_async: has("async"), gives_value }
    }

    fn value(&self) -> String {
        format!("{}{}", if self.is_async { "await " } else { "" }, self.expression)
    }

    fn assertion(&self) -> Vec<String> {
        if self.gives_value {
            return vec![format!("expect({}).toEqual(<EXPECTED>);", self.value())];
        }
        vec![format!("{};", self.value()), "expect(<STATE>).toEqual(<EXPECTED>);".into()]
    }

    fn throws(&self, error: &str) -> String {
        if self.is_async {
            return format!("await expect({}).rejects.toThrow({error});", self.expression);
        }
        format!("expect(() => {}).toThrow({error});", self.expression)
    }
}

/// A placeholder for each parameter.
fn arguments(function: Syntax<'_>, text: &str) -> String {
    let listed = function.child_by_field_name("parameters").map(named_children);
    let placeholder = |parameter: Syntax<'_>| {
        let pattern = ["pattern", "left"]
            .iter()
            .find_map(|field| parameter.child_by_field_name(field))
            .unwrap_or(parameter);
        match one_line(&text[pattern.byte_range()]) {
            name if name == "this" => None,
            name if name.starts_with("...") => Some(format!("...<{}>", &name[3..])),
            name => Some(format!("<{name}>")),
        }
    };
    let parameters = listed.unwrap_or_else(|| Vec::from_iter(function.child_by_field_name("parameter")));
    parameters.into_iter().filter_map(placeholder).collect::<Vec<_>>().join(", ")
}
