//! Finds the functions of a module, and what each of them owns.

use sm_sdk::operators::NAME_CALLBACKS;
use sm_sdk::syntax::{self, Syntax, children, span};
use sm_sdk::{Module, Node, Operators, Site};

use super::functions::{binding, is_class, is_function};
use super::noise::Noise;
use super::{calls, holds_no_sites};

/// One piece of syntax inside a node.
pub struct Place<'a> {
    pub syntax: Syntax<'a>,
    /// The whole module.
    pub text: &'a str,
    /// The rubric's tables.
    pub operators: &'a Operators,
    /// The index of the node.
    pub node: usize,
    /// Whether it is inside an anonymous function, whose returns are not the node's.
    pub is_in_callback: bool,
    /// Whether it is in a declaration or a decorator, and not in a function's body.
    pub is_declared: bool,
}

pub type SiteFinder = fn(&Place<'_>) -> Vec<Site>;

/// The nodes alone.
pub fn list(root: Syntax<'_>, text: &str) -> Vec<Node> {
    read(root, text, &Operators::default(), |_| Vec::new()).nodes
}

/// `sites_at` is asked about each place in a node.
pub fn read(root: Syntax<'_>, text: &str, operators: &Operators, sites_at: SiteFinder) -> Module {
    let module = Module {
        text: text.to_owned(),
        comments: syntax::comments(root),
        syntax_error: syntax::first_error(root),
        ..Default::default()
    };
    let mut reader = Reader { text, operators, sites_at, module };
    reader.visit(root, Scope::default());
    reader.module
}

struct Reader<'a> {
    text: &'a str,
    operators: &'a Operators,
    sites_at: SiteFinder,
    module: Module,
}

#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    prefix: &'a str,
    /// The nearest node around.
    function: Option<usize>,
    /// False inside a class, whose body belongs to no function.
    is_owned: bool,
    /// Inside an anonymous function, whose returns are not the node's.
    is_in_callback: bool,
    is_noise: bool,
}

impl Reader<'_> {
    fn visit(&mut self, syntax: Syntax<'_>, scope: Scope<'_>) {
        if holds_no_sites(syntax, self.text) {
            return;
        }
        let bound = (is_function(syntax) || is_class(syntax)).then(|| binding(syntax, self.text)).flatten();
        let is_loose = is_function(syntax) && scope.function.is_none() && self.operators.has(NAME_CALLBACKS);
        let bound = bound.or_else(|| is_loose.then(|| (calls::callback_name(syntax, self.text), syntax)));
        self.module.statements.extend(does_something(syntax).then(|| syntax.start_byte()));
        let is_noise = scope.is_noise || Noise { text: self.text, operators: self.operators }.covers(syntax);
        let prefix = bound.as_ref().map(|(name, _)| format!("{}{name}.", scope.prefix));
        let mut inner = Scope { prefix: prefix.as_deref().unwrap_or(scope.prefix), is_noise, ..scope };
        match bound {
            _ if is_class(syntax) => inner.is_owned = false,
            Some((name, holder)) => {
                inner = Scope {
                    function: Some(self.module.nodes.len()),
                    is_owned: true,
                    is_in_callback: false,
                    ..inner
                };
                self.add_node(syntax, holder, &name, scope);
            }
            None => inner.is_in_callback |= is_function(syntax),
        }
        if let Some(node) = inner.function.filter(|_| inner.is_owned) {
            self.module.nodes[node].complexity += u32::from(is_decision(syntax));
            self.module.nodes[node].loops |= matches!(syntax.kind(), "while_statement" | "do_statement");
            let (text, operators, is_in_callback) = (self.text, self.operators, inner.is_in_callback);
            if !is_noise {
                self.module.sites.extend((self.sites_at)(&Place {
                    syntax,
                    text,
                    operators,
                    node,
                    is_in_callback,
                    is_declared: false,
                }));
            }
        }
        for child in children(syntax) {
            self.visit(child, inner);
        }
    }

    fn add_node(&mut self, function: Syntax<'_>, holder: Syntax<'_>, name: &str, scope: Scope<'_>) {
        let body = span(function.child_by_field_name("body").unwrap_or(function));
        // In TypeScript a method's decorators stand before it, and not inside it.
        let decorators = std::iter::successors(Some(holder), |later| {
            later.prev_named_sibling().filter(|earlier| earlier.kind() == "decorator")
        });
        let after_name = ["type_parameters", "parameters", "parameter"]
            .iter()
            .find_map(|field| function.child_by_field_name(field));
        let parameters = &self.text[after_name.map_or(body.start, |first| first.start_byte())..body.start];
        let parameters = syntax::one_line(parameters.trim_end().trim_end_matches("=>"));
        let is_bare = function.child_by_field_name("parameter").is_some();
        self.module.nodes.push(Node {
            qualname: format!("{}{name}", scope.prefix),
            span: (decorators.last().unwrap_or(holder).start_byte()..holder.end_byte()).into(),
            header: (holder.start_byte()..body.start).into(),
            body,
            parent: scope.function,
            signature: if is_bare { format!("{name}({parameters})") } else { format!("{name}{parameters}") },
            complexity: 1,
            shape_hash: syntax::shape_hash(function, function.child_by_field_name("name"), self.text),
            definition: definition(function, holder).map(span),
            unreadable: function.has_error(),
            ..Default::default()
        });
    }
}

/// The statement or the member that defines `function`, if that does nothing but give it a name.
fn definition<'t>(function: Syntax<'t>, holder: Syntax<'t>) -> Option<Syntax<'t>> {
    let parent = holder.parent()?;
    let statement = match holder.kind() {
        "function_declaration" | "generator_function_declaration" => holder,
        "variable_declarator" if function.parent() == Some(holder) && parent.named_child_count() == 1 => {
            parent
        }
        "method_definition" if parent.kind() == "class_body" => {
            let mut parts = children(holder).into_iter().chain(holder.prev_named_sibling());
            let is_active = |part: Syntax<'_>| matches!(part.kind(), "decorator" | "computed_property_name");
            return (!parts.any(is_active)).then_some(holder);
        }
        _ => return None,
    };
    Some(statement.parent().filter(|outer| outer.kind() == "export_statement").unwrap_or(statement))
}

/// Whether `syntax` is a statement other than an import or an export, or gives a variable or a field a value.
fn does_something(syntax: Syntax<'_>) -> bool {
    match syntax.kind() {
        "export_statement" | "variable_declarator" | "field_definition" | "public_field_definition" => syntax
            .child_by_field_name("value")
            .is_some_and(|value| !is_function(value) && value.kind() != "identifier"),
        kind => kind.ends_with("_statement") && kind != "empty_statement",
    }
}

fn is_decision(syntax: Syntax<'_>) -> bool {
    match syntax.kind() {
        "if_statement" | "for_statement" | "for_in_statement" | "while_statement" | "do_statement"
        | "catch_clause" | "ternary_expression" | "switch_case" => true,
        "binary_expression" => {
            syntax.child_by_field_name("operator").is_some_and(|token| matches!(token.kind(), "&&" | "||"))
        }
        _ => false,
    }
}
