//! One source file, and its functions.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use sm_sdk::{Edit, Lines, Span};

use crate::{Mutant, Site};

/// One source file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    /// From the root.
    pub path: String,
    pub language: String,
    pub text: String,
    /// In source order.
    #[serde(default)]
    pub comments: Vec<Span>,
    pub covered_lines: u64,
    pub num_statements: u64,
    /// In source order.
    pub nodes: Vec<Node>,
    pub sites: Vec<Site>,
    /// The tests that ran any of it. Nodes and sites refer to them by index.
    pub tests: Vec<TestName>,
    /// Whether its rubric is [concise](sm_rubric::Rubric::concise).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_concise: bool,
    /// Whether its rubric has a [triage](sm_rubric::Triage).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_triage: bool,
    /// Where its statements start, if its rubric is concise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub statements: Vec<usize>,
    #[serde(skip)]
    pub(crate) lines: OnceLock<Lines>,
}

/// How many statements no mutant was made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Unmeasured {
    pub outside_functions: usize,
    pub in_functions_with_no_site: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestName {
    pub name: String,
    /// From the root.
    pub file: String,
}

/// One function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    /// The qualname, numbered if it repeats.
    pub name: String,
    pub syntax: sm_sdk::Node,
    /// False for one that `--diff` left out.
    pub is_selected: bool,
    pub executed: bool,
    /// The detection levels that it meets.
    pub detected: Vec<String>,
    /// The sites that count for it.
    pub sites: Vec<usize>,
    pub tests: Vec<usize>,
}

/// A mutant as the lines that it changes.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub line: usize,
    pub before: String,
    pub after: String,
    /// What a test must do to notice it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub advice: String,
    /// How many more mutants of this cell and line survived, and are not shown.
    #[serde(skip_serializing_if = "is_zero")]
    pub others: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Unmeasured {
    /// Functions that `--diff` left out do not count.
    pub fn of<'a>(modules: impl IntoIterator<Item = &'a Module>) -> Self {
        let mut all = Self::default();
        for module in modules {
            for offset in &module.statements {
                match module
                    .nodes
                    .iter()
                    .rfind(|node| !node.syntax.is_declaration && node.syntax.span.range().contains(offset))
                {
                    None => all.outside_functions += 1,
                    Some(node) => {
                        let has_no_site = node.sites.iter().all(|&site| module.sites[site].is_delay);
                        all.in_functions_with_no_site += usize::from(node.is_selected && has_no_site);
                    }
                }
            }
        }
        all
    }
}

impl std::fmt::Display for Unmeasured {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { outside_functions: outside, in_functions_with_no_site: inside } = self;
        let plural = if *outside == 1 { "" } else { "s" };
        write!(
            f,
            "Not measured: {outside} statement{plural} outside any function, and {inside} in functions with no site."
        )
    }
}

impl TestName {
    /// `test` is of the project in the folder `prefix`.
    pub fn of(test: &sm_sdk::Test, prefix: &str) -> Self {
        let file = if prefix.is_empty() { test.file.clone() } else { format!("{prefix}/{}", test.file) };
        Self { name: test.name.clone(), file }
    }
}

impl Node {
    /// A node that has no sites yet. `earlier` is how many nodes before it have the same qualname.
    pub fn new(syntax: sm_sdk::Node, earlier: usize) -> Self {
        let name = match earlier {
            0 => syntax.qualname.clone(),
            _ => format!("{}~{}", syntax.qualname, earlier + 1),
        };
        let (detected, sites, tests) = (Vec::new(), Vec::new(), Vec::new());
        Self { name, syntax, is_selected: true, executed: false, detected, sites, tests }
    }
}

impl Module {
    /// Marks `function`, which the adapter's grammar missed or cut short, as unreadable. It is added if need be.
    pub fn add_misread(&mut self, function: sm_sdk::Node) {
        if !crate::inventory::fits(&function, &self.text) {
            return;
        }
        let is_same = |node: &&mut Node| {
            let header = node.syntax.header;
            node.syntax.qualname == function.qualname
                && header.start < function.header.end
                && function.header.start < header.end
        };
        if let Some(node) = self.nodes.iter_mut().find(is_same) {
            node.syntax.unreadable = true;
            node.sites.clear();
            return;
        }
        let earlier = self.nodes.iter().filter(|node| node.syntax.qualname == function.qualname).count();
        self.nodes.push(Node::new(sm_sdk::Node { parent: None, ..function }, earlier));
    }

    /// Its path from the folder of its project, which is `prefix` from the root. Adapters know it by this.
    pub fn path_in(&self, prefix: &str) -> &str {
        self.path.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('/')).unwrap_or(&self.path)
    }

    /// The node with this index, and then those that it is nested in.
    pub fn enclosing(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&inner| self.nodes[inner].syntax.parent)
    }

    /// The last of those.
    pub fn outermost(&self, node: usize) -> usize {
        self.nodes[node].syntax.parent.map_or(node, |outer| self.outermost(outer))
    }

    pub fn selected(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.is_selected)
    }

    pub fn id(&self, node: &Node) -> String {
        format!("{}::{}", self.path, node.name)
    }

    /// How far into its function `site` begins.
    pub(crate) fn place_of(&self, site: &Site) -> usize {
        site.span.start.wrapping_sub(self.nodes[site.node].syntax.span.start)
    }

    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::new(&self.text))
    }

    /// The line of the byte at `offset`, counted from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.lines().number(offset)
    }

    /// `span`, widened to whole lines.
    fn whole_lines(&self, span: Span) -> Span {
        let start = self.text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
        (start..self.text[span.end..].find(['\r', '\n']).map_or(self.text.len(), |more| span.end + more))
            .into()
    }

    /// The line that `span` starts on, trimmed.
    pub fn excerpt(&self, span: Span) -> &str {
        self.text[self.whole_lines((span.start..span.start).into()).range()].trim()
    }

    pub fn change(&self, mutant: &Mutant) -> Change {
        let edited = mutant.span();
        let lines = self.whole_lines(edited);
        let in_words = [Edit::replace(edited, format!("<{}>", mutant.description))];
        let edits = if mutant.description.is_empty() { &mutant.edits[..] } else { &in_words };
        let after = Edit::apply_within(edits, &self.text, lines).unwrap_or_default();
        let before = &self.text[lines.range()];
        let indent = &before[..before.len() - before.trim_start().len()];
        let dedent = |text: &str| {
            text.lines().map(|line| line.strip_prefix(indent).unwrap_or(line)).collect::<Vec<_>>().join("\n")
        };
        Change {
            line: self.line(edited.start),
            before: dedent(before),
            after: dedent(&after),
            advice: mutant.advice.clone(),
            others: 0,
        }
    }

    pub fn test_names(&self, tests: &[usize]) -> Vec<&str> {
        tests.iter().map(|&test| &*self.tests[test].name).collect()
    }

    /// `path::qualname#kind:ordinal`, counted in source order for each kind.
    pub fn site_id(&self, node: &Node, site: &Site) -> String {
        let sites = node.sites.iter().map(|&index| &self.sites[index]);
        let ordinal = sites
            .filter(|other| other.kind == site.kind && other.level == site.level && other.span < site.span)
            .count();
        format!("{}#{}:{ordinal}", self.id(node), site.kind)
    }
}
