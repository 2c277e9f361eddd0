//! How a test calls one function, with a placeholder for every value.

use sm_sdk::Node;
use sm_sdk::syntax::{Syntax, ancestors, children, descendants, named_children, one_line};

use super::test_file::Model;
use crate::syntax::functions::{binding, is_class, is_function};

#[derive(Default)]
pub struct Call {
    /// The last name in the call.
    pub name: String,
    /// The name that a test must have imported to make it, and whether that is the default export.
    pub needs: Option<(String, bool)>,
    /// Whether its module does not export it.
    pub is_private: bool,
    /// Whether React calls it: it is a component or a hook.
    pub is_rendered: bool,
    pub only_throws: bool,
    /// Whether it stands by itself, and has no statement that is there for what it does.
    pub is_pure: bool,
    expression: String,
    is_async: bool,
    gives_value: bool,
}

impl Call {
    pub fn of(function: Syntax<'_>, node: &Node, text: &str, model: Option<Model<'_>>) -> Self {
        let (name, holder) = binding(function, text).unwrap_or((format!("<{}>", node.qualname), function));
        let has = |keyword: &str| {
            [function, holder].into_iter().flat_map(children).any(|token| token.kind() == keyword)
        };
        let class = ancestors(holder)
            .nth(1)
            .filter(|outer| is_class(*outer))
            .map(|class| binding(class, text).map_or("<CLASS>".into(), |(name, _)| name));
        let is_member = holder.parent().is_some_and(|parent| parent.kind() == "object");
        let spelled = model
            .filter(|model| !model.has_cases())
            .and_then(|model| model.callee(&name)?.0.strip_suffix(&name));
        let receiver = match &class {
            _ if (class.is_some() || is_member) && spelled.is_some() => {
                spelled.unwrap_or_default().to_owned()
            }
            Some(class) if has("static") => format!("{class}."),
            Some(class) => format!("<{class} instance>."),
            None if is_member => "<OBJECT>.".to_owned(),
            None => String::new(),
        };
        let is_word = name.chars().all(|letter| letter.is_alphanumeric() || "_$#".contains(letter))
            && !name.starts_with(char::is_numeric);
        let member = match receiver.strip_suffix('.').filter(|_| !is_word && !name.starts_with(['[', '<'])) {
            Some(object) => format!("{object}[{}]", serde_json::json!(name)),
            None if name.starts_with('[') => format!("{}{name}", receiver.trim_end_matches('.')),
            None => format!("{receiver}{name}"),
        };
        let arguments = arguments(function, text);
        let is_plain = class.is_none() && !is_member;
        let has_markup = descendants(function, |_| true).iter().any(|inner| inner.kind().starts_with("jsx_"));
        let is_component = is_plain && has_markup && name.starts_with(char::is_uppercase);
        let is_hook =
            is_plain && name.strip_prefix("use").is_some_and(|rest| rest.starts_with(char::is_uppercase));
        let top = class
            .clone()
            .or(is_plain.then(|| name.clone()))
            .filter(|top| top != "default" && !top.starts_with('<'));
        let export = top.as_ref().map(|top| export_of(top, function, text));
        let (is_private, needs) = (export == Some(None), top.zip(export.flatten()));
        let last_name = class.clone().filter(|_| name == "constructor").unwrap_or(name.clone());
        let mut expression = match (&*name, class) {
            _ if is_component => format!("render(<{name} {{...<PROPS>}} />).container.innerHTML"),
            _ if is_hook => format!("renderHook(() => {name}({arguments})).result.current"),
            ("constructor", Some(class)) => format!("new {class}({arguments}).<PROPERTY>"),
            ("default", None) => format!("<DEFAULT_EXPORT>({arguments})"),
            _ if has("get") => member,
            _ if has("set") => format!("{member} = {arguments}"),
            _ => format!("{member}({arguments})"),
        };
        if has("*") {
            expression = format!("Array.{}({expression})", if has("async") { "fromAsync" } else { "from" });
        }
        let owned = descendants(function, |inner| inner == function || !is_function(inner));
        let returns =
            owned.iter().any(|inner| inner.kind() == "return_statement" && inner.named_child_count() > 0);
        let gives_value =
            returns || has("*") || name == "constructor" || !text[node.body.range()].starts_with('{');
        let mut actions =
            owned.iter().filter(|inner| matches!(inner.kind(), "expression_statement" | "throw_statement"));
        let only_throws = !gives_value
            && actions.clone().next().is_some()
            && actions.all(|action| action.kind() == "throw_statement");
        let is_rendered = is_component || is_hook;
        Self {
            name: last_name,
            needs,
            is_private,
            is_rendered,
            is_pure: is_plain
                && !is_rendered
                && !has("async")
                && owned.iter().all(|inner| inner.kind() != "expression_statement"),
            only_throws,
            expression,
            is_async: has("async"),
            gives_value,
        }
    }

    /// A use of what a declaration binds. `root` is its module.
    pub fn of_declaration(node: &Node, root: Syntax<'_>, text: &str) -> Self {
        let (name, export) =
            (node.qualname.clone(), root.child(0).and_then(|inner| export_of(&node.qualname, inner, text)));
        let expression = format!("<A USE OF {name}>");
        Self {
            needs: export.map(|is_default| (name.clone(), is_default)),
            name,
            expression,
            gives_value: true,
            ..Self::default()
        }
    }

    pub fn value(&self) -> String {
        format!("{}{}", if self.is_async { "await " } else { "" }, self.expression)
    }

    pub fn assertion(&self) -> Vec<String> {
        if self.gives_value {
            return vec![format!("expect({}).toEqual(<EXPECTED>);", self.value())];
        }
        vec![format!("{};", self.value()), "expect(<STATE>).toEqual(<EXPECTED>);".into()]
    }

    pub fn throws(&self, error: &str) -> String {
        if self.is_async {
            return format!("await expect({}).rejects.toThrow({error});", self.expression);
        }
        format!("expect(() => {}).toThrow({error});", self.expression)
    }
}

/// Whether the module around `syntax` exports `name` as its default. `None` if it does not export it.
fn export_of(name: &str, syntax: Syntax<'_>, text: &str) -> Option<bool> {
    let statements = ancestors(syntax).last().map(named_children).unwrap_or_default();
    let names_it = |statement: &Syntax<'_>| {
        let parts = descendants(*statement, |inner| {
            !matches!(inner.kind(), "statement_block" | "class_body" | "arrow_function")
        });
        parts.iter().any(|part| part.kind().ends_with("identifier") && &text[part.byte_range()] == name)
    };
    let exports = statements.into_iter().filter(|statement| {
        let source = &text[statement.byte_range()];
        statement.kind() == "export_statement"
            || source.starts_with("module.exports")
            || source.starts_with("exports.")
    });
    exports.filter(names_it).map(|export| text[export.byte_range()].starts_with("export default")).min()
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
