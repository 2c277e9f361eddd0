//! Makes nodes of a module's declarations, and gives each function the sites in its decorators.

use super::Spot;
use super::drop_entry::{TABLES, is_limit, is_plain_table, is_text};
use crate::operators::DECLARATIONS;
use crate::syntax::{Syntax, ancestors, children, descendants, named_children, shape_hash, span};
use crate::{Module, Node, Site, Span};

/// A class, a statement at the top of a module, or what is declared around a function.
pub struct Declaration<'a> {
    /// The name that it binds. With `None`, it is the function whose node has the body of `whole`.
    pub name: Option<String>,
    pub whole: Syntax<'a>,
    /// The statements, decorators and calls in it that may hold sites, in source order.
    pub parts: Vec<Syntax<'a>>,
}

/// Adds those of `declarations` that have a site to `module`, whose functions are read already.
///
/// `root` is the spot of the whole tree. `sites_at` gives the sites at a piece of syntax in a part, or `None` if all of
/// that is noise. For a function's declaration it gets the function's body too.
pub fn add_declarations<'a>(
    module: &mut Module,
    root: Spot<'a>,
    declarations: Vec<Declaration<'a>>,
    sites_at: impl Fn(Syntax<'a>, Syntax<'a>, Option<Span>) -> Option<Vec<Site>>,
) {
    for Declaration { name, whole, parts } in declarations {
        let body = whole.child_by_field_name("body").map(span).filter(|_| name.is_none());
        let has_body = |node: &Node| {
            body.is_some_and(|body| body.contains(node.body)) && node.header.start < whole.end_byte()
        };
        let node =
            if name.is_some() { Some(module.nodes.len()) } else { module.nodes.iter().position(has_body) };
        let Some(node) = node else { continue };
        let (body, mut end) = (body.map(|_| module.nodes[node].body), None);
        for part in parts {
            let (mut sites, mut pending, mut unmeasured) = (Vec::new(), vec![part], Vec::new());
            while let Some(syntax) = pending.pop() {
                let spot = root.at(syntax);
                let Some(own) = (!holds_no_logic(spot)).then(|| sites_at(syntax, part, body)).flatten()
                else {
                    // What comes before a link that only documents, as `.describe(…)` does, still counts.
                    let callee = syntax.child_by_field_name("function");
                    pending.extend(callee.and_then(|callee| callee.child_by_field_name("object")));
                    continue;
                };
                sites.extend(own);
                if is_plain_table(spot) {
                    unmeasured.extend(named_children(syntax).iter().rev().skip(1).map(Syntax::start_byte));
                } else {
                    pending.extend(children(syntax).into_iter().rev());
                }
            }
            if !sites.is_empty() {
                let is_in_function =
                    |offset: &usize| module.nodes.iter().any(|node| node.body.range().contains(offset));
                module
                    .statements
                    .retain(|offset| !part.byte_range().contains(offset) || is_in_function(offset));
                module.statements.extend(unmeasured.into_iter().filter(|_| name.is_some()));
                module.sites.extend(sites.into_iter().map(|site| Site { node, ..site }));
                end = Some(part.end_byte());
            }
        }
        module.nodes.extend(name.zip(end).map(|(name, end)| node_of(name, whole, end, root.text)));
    }
    sort(module);
}

/// Whether this is a function, which is a node of its own, or only documents or tunes something.
fn holds_no_logic(spot: Spot<'_>) -> bool {
    let lists = |list, name: &str| spot.operators.lists(DECLARATIONS, list, name);
    spot.syntax.child_by_field_name("body").is_some()
        || spot.is_call() && lists("calls", &spot.dotted_name())
        || spot.key().is_some_and(|key| lists("names", &key.to_lowercase())) && !is_field_with_rules(spot)
}

/// Whether this is a field of a model or a schema, such as `title = Field(min_length=1)`, whatever it is called.
fn is_field_with_rules(spot: Spot<'_>) -> bool {
    let is_field = match spot.syntax.kind() {
        "assignment" => ancestors(spot.syntax).any(|outer| outer.kind() == "class_definition"),
        kind => kind == "pair" || kind.ends_with("field_definition"),
    };
    let has_limit =
        |table: Spot<'_>| named_children(table.syntax).into_iter().any(|entry| is_limit(table.at(entry)));
    let is_rule = |part: Spot<'_>| {
        part.is_call() && !is_text(part) || part.syntax.kind() == "object" && has_limit(part)
    };
    let parts = || descendants(spot.syntax, |inner| !TABLES.contains(&inner.kind()));
    is_field && parts().into_iter().any(|part| is_rule(spot.at(part)))
}

/// It ends with its last part that has a site, so that a class's methods are mostly not in it.
fn node_of(name: String, whole: Syntax<'_>, end: usize, text: &str) -> Node {
    let start = whole.start_byte();
    Node {
        signature: name.clone(),
        qualname: name,
        span: (start..end).into(),
        header: (start..start).into(),
        body: (start..start).into(),
        complexity: 1,
        shape_hash: shape_hash(whole, whole.child_by_field_name("name"), text),
        is_declaration: true,
        ..Default::default()
    }
}

/// Puts the nodes back in source order.
fn sort(module: &mut Module) {
    let mut nodes = Vec::from_iter(std::mem::take(&mut module.nodes).into_iter().enumerate());
    nodes.sort_by_key(|(_, node)| node.span.start);
    let mut places = vec![0; nodes.len()];
    nodes.iter().enumerate().for_each(|(new, (old, _))| places[*old] = new);
    module.nodes.extend(
        nodes.into_iter().map(|(_, node)| Node { parent: node.parent.map(|old| places[old]), ..node }),
    );
    module.sites.iter_mut().for_each(|site| site.node = places[site.node]);
    module.statements.sort_unstable();
}
