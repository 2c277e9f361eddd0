//! Finds the functions of a module, and what each of them owns.

use sm_sdk::syntax::{self, Syntax, children, span};
use sm_sdk::{Module, Node, Operators, Site, Span};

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
}

type SiteFinder = fn(&Place<'_>) -> Vec<Site>;

/// The nodes alone.
pub fn list(root: Syntax<'_>, text: &str) -> Vec<Node> {
    read(root, text, &Operators::default(), |_| Vec::new()).nodes
}

/// `sites_at` is asked about each place in a node.
pub fn read(root: Syntax<'_>, text: &str, operators: &Operators, sites_at: SiteFinder) -> Module {
    let mut reader = Reader { text, operators, sites_at, nodes: Vec::new(), sites: Vec::new() };
    reader.visit(root, &Scope { prefix: "", function: None, is_owned: false }, span(root));
    Module {
        text: text.to_owned(),
        nodes: reader.nodes,
        sites: reader.sites,
        comments: syntax::comments(root),
        syntax_error: syntax::first_error(root),
        ..Default::default()
    }
}

struct Reader<'a> {
    text: &'a str,
    operators: &'a Operators,
    sites_at: SiteFinder,
    nodes: Vec<Node>,
    sites: Vec<Site>,
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    prefix: &'a str,
    /// The nearest function around.
    function: Option<usize>,
    /// False inside a class, whose body belongs to no function.
    is_owned: bool,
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
        if let Some(node) = scope.function.filter(|_| scope.is_owned) {
            self.nodes[node].complexity += u32::from(is_decision(syntax));
            self.nodes[node].loops |= kind == "while_statement";
            let (text, operators) = (self.text, self.operators);
            self.sites.extend((self.sites_at)(&Place { syntax, text, operators, node, statement }));
        }
        for child in children(syntax) {
            self.visit(child, scope, statement);
        }
    }

    fn visit_definition(&mut self, whole: Syntax<'_>, definition: Syntax<'_>, scope: &Scope<'_>) {
        let name = definition.child_by_field_name("name");
        let qualname = format!("{}{}", scope.prefix, name.map_or("", |name| &self.text[name.byte_range()]));
        let prefix = format!("{qualname}.");
        let header = header(definition);
        let mut inner = Scope { prefix: &prefix, function: scope.function, is_owned: false };
        if definition.kind() == "function_definition" {
            inner = Scope { function: Some(self.nodes.len()), is_owned: true, ..inner };
            let from_name = name.map_or(header.start, |name| name.start_byte())..header.end;
            let end = last_token(definition).end_byte();
            let body = definition.child_by_field_name("body").and_then(block_span);
            self.nodes.push(Node {
                qualname,
                span: (whole.start_byte()..end).into(),
                header,
                body: body.unwrap_or((end..end).into()),
                parent: scope.function,
                signature: syntax::one_line(self.text[from_name].trim_end_matches(':')),
                complexity: 1,
                shape_hash: syntax::shape_hash(whole, name, self.text),
                unreadable: whole.has_error(),
                ..Default::default()
            });
        }
        let decorators = children(whole).into_iter().filter(|child| child.kind() == "decorator");
        for child in decorators.chain(children(definition)) {
            self.visit(child, &inner, (whole.start_byte()..header.end).into());
        }
    }

    /// Lists a function that the grammar could not even recognise, so that it does not vanish from the map.
    fn salvage(&mut self, error: Syntax<'_>, scope: &Scope<'_>) {
        for pair in children(error).windows(2) {
            if pair[0].kind() == "def" && pair[1].kind() == "identifier" {
                let header = (pair[0].start_byte()..pair[1].end_byte()).into();
                let name = &self.text[pair[1].byte_range()];
                let node = Node::unreadable(&format!("{}{name}", scope.prefix), header, header);
                self.nodes.push(Node { parent: scope.function, ..node });
            }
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
