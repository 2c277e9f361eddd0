//! What every adapter does with a tree-sitter tree.

use std::fmt::Write;

use sha2::{Digest, Sha256};
pub use tree_sitter::{Language as Grammar, Node as Syntax, Tree};

use crate::{Edit, Error, ParseRequest, Result, Span};

/// The largest source file that is read.
const MAX_SOURCE_BYTES: u64 = 8 << 20;
/// The deepest syntax tree that is read. Code that recurses over a tree can rely on it.
pub const MAX_DEPTH: u32 = 1000;

/// The bytes of the file that `request` names.
pub fn read(request: &ParseRequest) -> Result<Vec<u8>> {
    let unreadable = |error| Error::input(format!("{}: {error}", request.path));
    if request.file.metadata().map_err(unreadable)?.len() > MAX_SOURCE_BYTES {
        return Err(Error::input(format!("{} is larger than {} MiB", request.path, MAX_SOURCE_BYTES >> 20))
            .hint("if it is generated, add it to `exclude` in sm.toml"));
    }
    std::fs::read(&request.file).map_err(unreadable)
}

/// Decodes the file called `path` as UTF-8, without its byte order mark.
pub fn decode_utf8(path: &str, bytes: &[u8]) -> Result<String> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let line = bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count() + 1;
        Error::input(format!("{path}:{line}: this is not UTF-8")).hint("save the file as UTF-8")
    })
}

/// Parses the file called `path`. A tree with errors in it is still a tree.
pub fn parse(grammar: &Grammar, path: &str, text: &str) -> Result<Tree> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(grammar).map_err(|error| Error::fault(error.to_string()))?;
    let tree = parser.parse(text, None).ok_or_else(|| Error::fault("the parser gave up"))?;
    let mut pending = vec![(tree.root_node(), 0)];
    while let Some((syntax, depth)) = pending.pop() {
        if depth > MAX_DEPTH {
            let line = syntax.start_position().row + 1;
            return Err(Error::input(format!(
                "{path}:{line}: the code is nested more than {MAX_DEPTH} deep"
            ))
            .hint("if it is generated, add it to `exclude` in sm.toml"));
        }
        if syntax.descendant_count() as u32 + depth > MAX_DEPTH {
            pending.extend(children(syntax).into_iter().map(|child| (child, depth + 1)));
        }
    }
    Ok(tree)
}

/// The bytes that `syntax` covers.
pub fn span(syntax: Syntax<'_>) -> Span {
    syntax.byte_range().into()
}

/// Whether `syntax` is what its parent holds in `field`.
pub fn is_field(syntax: Syntax<'_>, field: &str) -> bool {
    syntax.parent().and_then(|parent| parent.child_by_field_name(field)) == Some(syntax)
}

/// The children of `syntax`, tokens among them, without comments.
pub fn children(syntax: Syntax<'_>) -> Vec<Syntax<'_>> {
    syntax.children(&mut syntax.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

/// The named children of `syntax`, without comments.
pub fn named_children(syntax: Syntax<'_>) -> Vec<Syntax<'_>> {
    children(syntax).into_iter().filter(Syntax::is_named).collect()
}

/// `syntax` and all under it, in source order, but nothing under those for which `enter` is false.
pub fn descendants<'t>(syntax: Syntax<'t>, enter: impl Fn(Syntax<'t>) -> bool) -> Vec<Syntax<'t>> {
    let (mut found, mut cursor) = (Vec::new(), syntax.walk());
    loop {
        found.push(cursor.node());
        if enter(cursor.node()) && cursor.goto_first_child() {
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return found;
            }
        }
    }
}

/// What encloses `syntax`, from the inside out.
pub fn ancestors(syntax: Syntax<'_>) -> impl Iterator<Item = Syntax<'_>> {
    std::iter::successors(syntax.parent(), Syntax::parent)
}

/// The first place under `syntax` that the grammar could not read.
pub fn first_error(syntax: Syntax<'_>) -> Option<Span> {
    let parts = descendants(syntax, |inner| inner.has_error());
    let error = parts.into_iter().find(|inner| inner.is_error() || inner.is_missing());
    error.or(syntax.has_error().then_some(syntax)).map(span)
}

/// How many places under `syntax` the grammar could not read. A mutant must add none.
pub fn count_errors(syntax: Syntax<'_>) -> usize {
    descendants(syntax, |inner| inner.has_error())
        .iter()
        .filter(|inner| inner.is_error() || inner.is_missing())
        .count()
}

/// The comments under `syntax`.
pub fn comments(syntax: Syntax<'_>) -> Vec<Span> {
    descendants(syntax, |_| true).into_iter().filter(|inner| inner.kind() == "comment").map(span).collect()
}

/// The lines of `syntax`, as they would be at the left margin. A line end inside a node of the kind `string` parts no
/// lines, so that indenting them changes no value.
pub fn lines_at_margin(syntax: Syntax<'_>, text: &str, string: &str) -> Vec<String> {
    let first_line = &text[syntax.start_byte() - syntax.start_position().column..];
    let margin = &first_line[..first_line.len() - first_line.trim_start().len()];
    let strings =
        Vec::from_iter(descendants(syntax, |_| true).into_iter().filter(|inner| inner.kind() == string));
    let (mut lines, mut offset) = (Vec::<String>::new(), syntax.start_byte());
    for piece in text[syntax.byte_range()].split_inclusive('\n') {
        let line = piece.trim_end_matches(['\r', '\n']);
        let is_inside =
            strings.iter().any(|string| string.start_byte() < offset && offset < string.end_byte());
        match lines.last_mut().filter(|_| is_inside) {
            Some(last) => *last += &format!("\n{line}"),
            None => lines.push(line.strip_prefix(margin).unwrap_or(line).to_owned()),
        }
        offset += piece.len();
    }
    lines
}

/// `text` with each run of white space made one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Puts `inner` between brackets.
pub fn bracket(inner: Span) -> [Edit; 2] {
    [Edit::insert(inner.start, "("), Edit::insert(inner.end, ")")]
}

/// A binary expression, or a run of one operator such as `a and b and c`, which is one site.
#[derive(Debug)]
#[non_exhaustive]
pub struct Chain<'t> {
    /// Its operators, in source order. There is at least one.
    pub tokens: Vec<Syntax<'t>>,
    /// What they join.
    pub operands: Vec<Syntax<'t>>,
}

impl<'t> Chain<'t> {
    /// The chain that `expression` heads, in a grammar with the fields `left`, `operator` and `right`.
    /// `None` if it is a link of a longer one. Unless `links`, a chain is one expression.
    pub fn of(expression: Syntax<'t>, links: bool) -> Option<Self> {
        let operator = |syntax: Syntax<'t>| syntax.child_by_field_name("operator");
        let kind = operator(expression)?.kind();
        let is_link = |other: Syntax<'t>| {
            links
                && other.kind() == expression.kind()
                && operator(other).is_some_and(|token| token.kind() == kind)
        };
        if expression.parent().is_some_and(is_link) {
            return None;
        }
        let (mut chain, mut pending) = (Self { tokens: Vec::new(), operands: Vec::new() }, vec![expression]);
        while let Some(link) = pending.pop() {
            chain.tokens.extend(operator(link));
            for side in ["left", "right"].iter().filter_map(|field| link.child_by_field_name(field)) {
                if is_link(side) { pending.push(side) } else { chain.operands.push(side) }
            }
        }
        chain.tokens.sort_by_key(Syntax::start_byte);
        Some(chain)
    }
}

/// The hash of a function's structure. It leaves out `name`, comments, and what formatters change:
/// commas, semicolons, quotes, and the brackets around an expression.
pub fn shape_hash(function: Syntax<'_>, name: Option<Syntax<'_>>, text: &str) -> String {
    const LAYOUT: [&str; 8] = [",", ";", "(", ")", "\"", "'", "string_start", "string_end"];
    fn feed(syntax: Syntax<'_>, name: Option<Syntax<'_>>, text: &str, hash: &mut Sha256) {
        let kind = syntax.kind();
        if Some(syntax) == name || LAYOUT.contains(&kind) || kind.trim().is_empty() {
            return;
        }
        let is_bracket = kind == "parenthesized_expression";
        if !is_bracket {
            hash.update(kind);
            hash.update("[");
        }
        if syntax.child_count() == 0 || kind == "string_content" {
            hash.update(text[syntax.byte_range()].replace('\r', ""));
        } else {
            children(syntax).into_iter().for_each(|child| feed(child, name, text, hash));
        }
        if !is_bracket {
            hash.update("]");
        }
    }
    let mut hash = Sha256::new();
    feed(function, name, text, &mut hash);
    hash.finalize()[..8].iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// The number one greater than `literal`, as one would write it, for a number in C-like notation.
pub fn plus_one(literal: &str) -> String {
    let digits = literal.replace('_', "");
    match (digits.parse::<u64>(), digits.parse::<f64>()) {
        (Ok(whole), _) if !digits.starts_with('0') || whole == 0 => (u128::from(whole) + 1).to_string(),
        (Err(_), Ok(real)) if real < 1e15 => format!("{:?}", real + 1.0),
        _ => format!("({literal} + 1)"),
    }
}

/// A test file with those of its `imports` that begin after its first `old` bytes moved up behind the earlier ones.
#[doc(hidden)]
pub fn with_imports_on_top(text: &str, imports: impl IntoIterator<Item = Span>, old: usize) -> String {
    let line_end = |offset: usize| text[offset..].find('\n').map_or(text.len(), |more| offset + more + 1);
    let (earlier, later): (Vec<_>, Vec<_>) = imports.into_iter().partition(|import| import.start < old);
    let Some(place) = earlier.last().map(|last| line_end(last.end)) else { return text.to_owned() };
    let mut edits = Vec::new();
    for import in later.into_iter().filter(|import| text[..import.start].ends_with('\n')) {
        let (lines, rest) = text[import.start..].split_at(line_end(import.end) - import.start);
        let is_known = earlier.iter().any(|other| text[other.range()] == text[import.range()]);
        edits.push(Edit::replace(import.start..text.len() - rest.trim_start_matches('\n').len(), ""));
        edits.extend((!is_known).then(|| Edit::insert(place, lines)));
    }
    Edit::apply(&edits, text).unwrap_or_else(|_| text.to_owned())
}
