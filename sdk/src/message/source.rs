//! Modules, nodes, sites and mutants.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A range of bytes in [`Module::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    /// The first byte.
    pub start: usize,
    /// One past the last byte.
    pub end: usize,
}

impl Span {
    /// The same bytes, for slicing.
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// Whether all of `other` lies in this span.
    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, end: range.end }
    }
}

/// Text to put in place of a span.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edit {
    /// What goes.
    pub span: Span,
    /// What comes.
    pub text: String,
}

impl Edit {
    /// Puts `text` in place of `span`.
    pub fn replace(span: impl Into<Span>, text: impl Into<String>) -> Self {
        Self { span: span.into(), text: text.into() }
    }

    /// Puts `text` before the byte at `offset`.
    pub fn insert(offset: usize, text: impl Into<String>) -> Self {
        Self::replace(offset..offset, text)
    }

    /// Makes `edits` in the part of `text` that `within` covers. Gives `None` when they overlap, lie
    /// outside it, or split a character.
    pub fn apply_within(edits: &[Self], text: &str, within: Span) -> Option<String> {
        let mut edits: Vec<_> = edits.iter().collect();
        edits.sort_by_key(|edit| edit.span);
        let (mut edited, mut done) = (String::new(), within.start);
        for edit in edits {
            edited.push_str(text.get(done..edit.span.start)?);
            edited.push_str(&edit.text);
            done = edit.span.end;
        }
        Some(edited + text.get(done..within.end)?)
    }

    /// Makes `edits` in `text`.
    pub fn apply(edits: &[Self], text: &str) -> crate::Result<String> {
        Self::apply_within(edits, text, (0..text.len()).into())
            .ok_or_else(|| crate::Error::fault("a mutant's edits overlap, or lie outside its module"))
    }
}

/// The operators that the rubric asks for, each with its table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Operators(BTreeMap<String, Value>);

impl Operators {
    /// Whether the rubric asks for `operator`.
    pub fn has(&self, operator: &str) -> bool {
        self.0.contains_key(operator)
    }

    /// The list called `list` in the table of `operator`.
    pub fn names(&self, operator: &str, list: &str) -> impl Iterator<Item = &str> {
        let list = self.0.get(operator).and_then(|table| table[list].as_array());
        list.into_iter().flatten().filter_map(Value::as_str)
    }

    /// Whether that list has a pattern for `name`, which may be dotted. A pattern stands for the whole name or for
    /// its last parts, and may begin or end with `*`. One with no dot is held against the last part alone.
    pub fn lists(&self, operator: &str, list: &str, name: &str) -> bool {
        let tails = || std::iter::once(name).chain(name.match_indices('.').map(|(dot, _)| &name[dot + 1..]));
        self.names(operator, list).any(|pattern| {
            tails().any(|tail| pattern.contains('.') == tail.contains('.') && fits(pattern, tail))
        })
    }

    /// The number called `key` in the table of `operator`.
    pub fn number(&self, operator: &str, key: &str) -> Option<f64> {
        self.0.get(operator)?[key].as_f64()
    }

    /// What the table of [`SWAP_OPERATOR`](crate::operators::SWAP_OPERATOR) turns `from` into.
    pub fn swap(&self, from: &str) -> Option<&str> {
        self.pair(crate::operators::SWAP_OPERATOR, "swaps", from)
    }

    /// What the pairs called `key` in the table of `operator` turn `from` into.
    pub(crate) fn pair(&self, operator: &str, key: &str, from: &str) -> Option<&str> {
        self.0.get(operator)?[key][from].as_str()
    }

    /// Whether calling `method` on a receiver whose last name is `receiver` is an emit.
    pub fn is_emit(&self, receiver: &str, method: &str) -> bool {
        let plain = |name: &str| name.trim_start_matches(['_', '#']).to_lowercase();
        // The rule against noise gets these lists too, so that emits are known where they are no sites.
        [crate::operators::DROP_EMIT, crate::operators::SKIP_NOISE].into_iter().any(|table| {
            self.names(table, "receivers").any(|name| fits(&plain(name), &plain(receiver)))
                && self.names(table, "methods").any(|name| name == method)
        })
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(end), _) => name.ends_with(end),
        (_, Some(start)) => name.starts_with(start),
        _ => pattern == name,
    }
}

impl FromIterator<(String, Value)> for Operators {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(tables: I) -> Self {
        Self(tables.into_iter().collect())
    }
}

messages! {
    /// Asks for one source file to be read.
    pub struct ParseRequest {
        /// The file, by its absolute path.
        pub file: PathBuf,
        /// What to call it in messages.
        pub path: String,
        /// One of the adapter's languages.
        pub language: String,
        /// The operators to find sites for. Sites of others are dropped by the host.
        pub operators: Operators,
    }

    /// One source file, as the adapter reads it.
    pub struct Module {
        /// The file, decoded to UTF-8.
        pub text: String,
        /// Its functions, in source order.
        pub nodes: Vec<Node>,
        /// The places where it can be broken.
        pub sites: Vec<Site>,
        /// Its comments, where the host looks for `sm: ignore`.
        pub comments: Vec<Span>,
        /// The first place that the grammar cannot read, if there is one.
        pub syntax_error: Option<Span>,
        /// Where each statement starts, but for imports and bare declarations. Views count those that no site is near.
        pub statements: Vec<usize>,
    }

    /// A function.
    pub struct Node {
        /// The names of what encloses it and its own, joined by dots. The host numbers those that repeat.
        pub qualname: String,
        /// All of it, with its decorators.
        pub span: Span,
        /// From its keyword or name to the start of its body.
        pub header: Span,
        /// What runs when it is called.
        pub body: Span,
        /// The index of the node that it is nested in.
        pub parent: Option<usize>,
        /// Its name and parameters, on one line.
        pub signature: String,
        /// One, plus one for each decision that it owns.
        pub complexity: u32,
        /// Whether it owns a loop with no fixed count. Its mutants may take long, and so are tried first.
        pub loops: bool,
        /// 16 hex digits over its structure, without positions, comments or its own name.
        pub shape_hash: String,
        /// What can be learnt of its body without running it, such as its docstring. After an edit that leaves this
        /// the same, only the tests that call the function can go another way.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub facade: String,
        /// The statement that defines it, if that does nothing but give it a name. Adding one undoes little in the cache.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub definition: Option<Span>,
        /// Whether the grammar cannot read some of it.
        pub unreadable: bool,
        /// Whether it is no function, but a class's body or a statement that holds logic. Its `body` is then empty.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        pub is_declaration: bool,
    }

    /// One place where one operator applies. At each level, sites of one span and kind count as one.
    pub struct Site {
        /// The index of the node that owns it.
        pub node: usize,
        /// The operator.
        pub operator: String,
        /// What it is, in a word: `return`, `operator`, `raise`, `except`, `emit`.
        pub kind: String,
        /// Where it is.
        pub span: Span,
        /// What to ask coverage about, to know whether it ran.
        pub probe: Span,
        /// Whether it counts for the enclosing nodes too, as an error branch does.
        pub counts_outward: bool,
        /// Whether the code already is what the operator would make of it, as an empty handler is. No test
        /// can tell the two apart, so the site is a gap.
        pub vacuous: bool,
        /// Whether only the compiler can tell if the operator applies. If no mutant builds, it is no site.
        pub tentative: bool,
        /// The ways to break it.
        pub mutants: Vec<Mutant>,
    }

    /// One way to break a site.
    pub struct Mutant {
        /// The edits, which do not overlap.
        pub edits: Vec<Edit>,
        /// Words to show in place of all that the edits span, if they are too ugly to read.
        pub description: String,
        /// What `$0` and `$1` stand for in the rubric's advice. Without them, `$0` is the site's text.
        pub subjects: Vec<String>,
        /// Code that every test which could notice the mutant runs, where that is not the site's probe.
        /// If nothing ran it, the mutant survives with no run.
        pub probe: Option<Span>,
    }
}

impl Mutant {
    /// A mutant with these edits and [`subjects`](Self::subjects).
    pub fn new(edits: Vec<Edit>, subjects: &[&str]) -> Self {
        Self {
            edits,
            subjects: subjects.iter().map(|&subject| subject.to_owned()).collect(),
            ..Self::default()
        }
    }

    /// A mutant that is shown as its [`description`](Self::description).
    pub fn in_words(edits: Vec<Edit>, description: &str) -> Self {
        Self { edits, description: description.to_owned(), ..Self::default() }
    }
}

impl Node {
    /// A function of which only the name and the place are known.
    pub fn unreadable(qualname: &str, span: Span, header: Span) -> Self {
        let signature = qualname.rsplit('.').next().unwrap_or(qualname).to_owned();
        let qualname = qualname.to_owned();
        Self {
            qualname,
            span,
            header,
            body: span,
            signature,
            complexity: 1,
            unreadable: true,
            ..Self::default()
        }
    }
}

impl Site {
    /// A site of `operator` in `node`, with one mutant for each list of edits.
    pub fn new(node: usize, operator: &str, kind: &str, span: Span, mutants: Vec<Vec<Edit>>) -> Self {
        let mutants = mutants.into_iter().map(|edits| Mutant::new(edits, &[])).collect();
        let (operator, kind) = (operator.to_owned(), kind.to_owned());
        Self { node, operator, kind, span, probe: span, mutants, ..Self::default() }
    }

    /// A site of `operator` in `node`, with one mutant.
    pub fn of(node: usize, operator: &str, kind: &str, span: Span, mutant: Mutant) -> Self {
        Self { mutants: vec![mutant], ..Self::new(node, operator, kind, span, Vec::new()) }
    }
}

/// Finds the lines of a text.
#[derive(Clone, Debug)]
pub struct Lines(Vec<usize>);

impl Lines {
    /// Indexes `text`.
    pub fn new(text: &str) -> Self {
        Self(std::iter::once(0).chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect())
    }

    /// The line, counted from 1, that holds the byte at `offset`.
    pub fn number(&self, offset: usize) -> usize {
        self.0.partition_point(|&start| start <= offset)
    }

    /// The first and the last line of `span`.
    pub fn numbers(&self, span: Span) -> std::ops::RangeInclusive<usize> {
        self.number(span.start)..=self.number(span.end.saturating_sub(1).max(span.start))
    }

    /// The offset at which the line `number` starts, if the text has that line.
    pub fn start(&self, number: usize) -> Option<usize> {
        self.0.get(number.checked_sub(1)?).copied()
    }
}
