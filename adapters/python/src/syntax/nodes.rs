//! Finds the functions of a module, and what each of them owns.

use sm_sdk::operators::NAME_CALLBACKS;
use sm_sdk::syntax::{self, Syntax, ancestors, children, descendants, named_children, span};
use sm_sdk::{Module, Node, Operators, Site, Span};

use super::noise::Noise;
use super::{calls, is_docstring};

/// One piece of syntax inside a function.
pub struct Place<'a> {
    pub syntax: Syntax<'a>,
    /// The whole module.
    pub text: &'a str,
    /// The rubric's tables.
    pub operators: &'a Operators,
    /// The index of the function.
    pub node: usize,
    /// The simple statement, or the header, that it is in. Coverage is asked about this.
    pub statement: Span,
    /// The function's body.
    pub body: Span,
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
    reader.visit(root, &Scope { prefix: "", function: None, is_owned: false, is_noise: false }, span(root));
    reader.module
}

struct Reader<'a> {
    text: &'a str,
    operators: &'a Operators,
    sites_at: SiteFinder,
    module: Module,
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    prefix: &'a str,
    /// The nearest function around.
    function: Option<usize>,
    /// False inside a class, whose body belongs to no function.
    is_owned: bool,
    is_noise: bool,
}

impl Reader<'_> {
    /// `statement` is what coverage is asked about: the simple statement, or the header, that `syntax` is in.
    fn visit(&mut self, syntax: Syntax<'_>, scope: &Scope<'_>, statement: Span) {
        let definition = syntax.child_by_field_name("definition").unwrap_or(syntax);
        if matches!(definition.kind(), "function_definition" | "class_definition") {
            return self.visit_definition(syntax, definition, scope);
        }
        if syntax.is_error() {
            self.salvage(syntax, scope);
        }
        let kind = syntax.kind();
        let starts_statement = kind.ends_with("_statement")
            || matches!(kind, "elif_clause" | "except_clause" | "except_group_clause" | "case_clause");
        let statement = if starts_statement { header(syntax) } else { statement };
        self.module.statements.extend(does_something(syntax, self.text).then(|| syntax.start_byte()));
        let mut scope = Scope { is_noise: scope.is_noise || self.is_noise(syntax), ..*scope };
        let is_callback = kind == "lambda" && syntax.is_named() && scope.function.is_none();
        if is_callback && self.operators.has(NAME_CALLBACKS) {
            scope = Scope { function: Some(self.add_lambda(syntax, &scope)), is_owned: true, ..scope };
        }
        if let Some(node) = scope.function.filter(|_| scope.is_owned) {
            self.module.nodes[node].complexity += u32::from(is_decision(syntax));
            self.module.nodes[node].loops |= kind == "while_statement";
            self.add_sites(syntax, &scope, statement);
        }
        for child in children(syntax) {
            self.visit(child, &scope, statement);
        }
    }

    fn is_noise(&self, syntax: Syntax<'_>) -> bool {
        Noise { text: self.text, operators: self.operators }.covers(syntax)
    }

    fn add_sites(&mut self, syntax: Syntax<'_>, scope: &Scope<'_>, statement: Span) {
        if let Some(node) = scope.function.filter(|_| scope.is_owned && !scope.is_noise) {
            let (text, operators, body) = (self.text, self.operators, self.module.nodes[node].body);
            self.module.sites.extend((self.sites_at)(&Place {
                syntax,
                text,
                operators,
                node,
                statement,
                body,
                is_declared: false,
            }));
        }
    }

    /// Gives the index of the new node.
    fn add_lambda(&mut self, lambda: Syntax<'_>, scope: &Scope<'_>) -> usize {
        let body = span(lambda.child_by_field_name("body").unwrap_or(lambda));
        let header = Span { start: lambda.start_byte(), end: body.start };
        self.module.nodes.push(Node {
            qualname: format!("{}{}", scope.prefix, lambda_name(lambda, self.text)),
            span: span(lambda),
            header,
            body,
            signature: syntax::one_line(self.text[header.range()].trim_end().trim_end_matches(':')),
            complexity: 1,
            shape_hash: syntax::shape_hash(lambda, None, self.text),
            unreadable: lambda.has_error(),
            ..Default::default()
        });
        self.module.nodes.len() - 1
    }

    fn visit_definition(&mut self, whole: Syntax<'_>, definition: Syntax<'_>, scope: &Scope<'_>) {
        let name = definition.child_by_field_name("name");
        let qualname = format!("{}{}", scope.prefix, name.map_or("", |name| &self.text[name.byte_range()]));
        let prefix = format!("{qualname}.");
        let header = header(definition);
        let is_noise = scope.is_noise || self.is_noise(definition);
        let mut inner = Scope { prefix: &prefix, function: scope.function, is_owned: false, is_noise };
        if definition.kind() == "function_definition" {
            inner = Scope { function: Some(self.module.nodes.len()), is_owned: true, ..inner };
            let from_name = name.map_or(header.start, |name| name.start_byte())..header.end;
            let end = last_token(definition).end_byte();
            let body = definition.child_by_field_name("body").and_then(block_span);
            self.module.nodes.push(Node {
                qualname,
                span: (whole.start_byte()..end).into(),
                header,
                body: body.unwrap_or((end..end).into()),
                parent: scope.function,
                signature: syntax::one_line(self.text[from_name].trim_end_matches(':')),
                complexity: 1,
                shape_hash: syntax::shape_hash(whole, name, self.text),
                facade: visible_parts(definition, self.text),
                definition: only_binds_a_name(whole).then_some((whole.start_byte()..end).into()),
                unreadable: whole.has_error(),
                ..Default::default()
            });
        }
        let statement = (whole.start_byte()..header.end).into();
        self.add_sites(definition, &inner, statement);
        let decorators = children(whole).into_iter().filter(|child| child.kind() == "decorator");
        for child in decorators.chain(children(definition)) {
            self.visit(child, &inner, statement);
        }
    }

    /// Lists a function that the grammar could not even recognise, so that it does not vanish from the map.
    fn salvage(&mut self, error: Syntax<'_>, scope: &Scope<'_>) {
        for pair in children(error).windows(2) {
            if pair[0].kind() == "def" && pair[1].kind() == "identifier" {
                let header = (pair[0].start_byte()..pair[1].end_byte()).into();
                let name = &self.text[pair[1].byte_range()];
                let node = Node::unreadable(&format!("{}{name}", scope.prefix), header, header);
                self.module.nodes.push(Node { parent: scope.function, ..node });
            }
        }
    }
}

/// A lambda is named for the variable, the key or the call that takes it. A call also gives its first string.
fn lambda_name(lambda: Syntax<'_>, text: &str) -> String {
    let content = |string: Syntax<'_>| {
        let content = named_children(string).into_iter().find(|part| part.kind() == "string_content");
        content
            .filter(|_| string.kind() == "string")
            .map(|content| syntax::one_line(&text[content.byte_range()]))
    };
    let name = |holder: Syntax<'_>| match holder.kind() {
        "assignment" => Some(calls::name(holder.child_by_field_name("left")?, text)),
        "pair" => content(holder.child_by_field_name("key")?),
        "call" => {
            let first_string =
                named_children(holder.child_by_field_name("arguments")?).into_iter().find_map(content);
            Some(format!("{}({})", calls::name(holder, text), first_string.unwrap_or_default()))
        }
        _ => None,
    };
    ancestors(lambda).find_map(name).filter(|name| !name.is_empty()).unwrap_or("lambda".into())
}

/// Whether `syntax` is a statement, other than an import, a docstring or a bare declaration.
fn does_something(syntax: Syntax<'_>, text: &str) -> bool {
    let is_bare =
        |value: Syntax<'_>| value.kind() == "assignment" && value.child_by_field_name("right").is_none();
    match syntax.kind().strip_suffix("_statement") {
        None
        | Some("import" | "import_from" | "future_import" | "pass" | "global" | "nonlocal" | "type_alias") => {
            false
        }
        _ => {
            !is_docstring(syntax)
                && &text[syntax.byte_range()] != "..."
                && !syntax.named_child(0).is_some_and(is_bare)
        }
    }
}

/// A compound statement up to its colon, or all of a simple one.
fn header(statement: Syntax<'_>) -> Span {
    let colon = children(statement).into_iter().find(|child| child.kind() == ":");
    (statement.start_byte()..colon.unwrap_or(statement).end_byte()).into()
}

/// A block without the comments before and after its statements.
pub fn block_span(block: Syntax<'_>) -> Option<Span> {
    Some((children(block).first()?.start_byte()..last_token(block).end_byte()).into())
}

fn last_token(syntax: Syntax<'_>) -> Syntax<'_> {
    std::iter::successors(Some(syntax), |outer| children(*outer).pop()).last().unwrap_or(syntax)
}

fn is_decision(syntax: Syntax<'_>) -> bool {
    match syntax.kind() {
        "if_statement"
        | "elif_clause"
        | "for_statement"
        | "while_statement"
        | "except_clause"
        | "except_group_clause"
        | "conditional_expression"
        | "assert_statement"
        | "case_clause"
        | "for_in_clause"
        | "boolean_operator" => true,
        "if_clause" => syntax.parent().is_some_and(|parent| parent.kind() != "case_clause"),
        _ => false,
    }
}

/// The docstring of `function`, and whether it is a generator.
fn visible_parts(function: Syntax<'_>, text: &str) -> String {
    let Some(body) = function.child_by_field_name("body") else { return String::new() };
    let docstring = named_children(body).into_iter().next().filter(|first| is_docstring(*first));
    let own = descendants(body, |inner| !matches!(inner.kind(), "function_definition" | "lambda"));
    let kind = if own.iter().any(|inner| inner.kind() == "yield") { "generator" } else { "" };
    format!("{kind}{}", docstring.map_or("", |docstring| &text[docstring.byte_range()]))
}

/// Whether `definition` has no decorator, and calls nothing for its defaults or its annotations.
fn only_binds_a_name(definition: Syntax<'_>) -> bool {
    let header = descendants(definition, |inner| inner.kind() != "block");
    !header.iter().any(|inner| matches!(inner.kind(), "decorator" | "call" | "named_expression"))
}
