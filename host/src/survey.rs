//! All that a run found out, down to single mutants. Maps, plans and reports are views of it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sm_rubric::{Fate, Level, Rubric, Signal, Verdict};
use sm_sdk::{Edit, End, Lines, Span};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    pub rubric: Rubric,
    /// Sorted by path.
    pub modules: Vec<Module>,
    pub is_one_file: bool,
    pub diff_base: Option<String>,
    /// The languages and the tools that ran.
    pub instrumentation: BTreeSet<String>,
    /// One for each job of the scope, in order.
    pub suites: Vec<Roster>,
    pub left_out: Vec<LeftOut>,
}

/// A source file that is in no map.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeftOut {
    /// From the root.
    pub path: String,
    pub cause: Omission,
    /// What is wrong with it, where the cause leaves that open.
    pub detail: String,
}

/// Why a source file is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Omission {
    Unreadable,
    NameIsNotUtf8,
    NoAdapter,
    NoTests,
}

impl LeftOut {
    pub fn new(path: impl Into<String>, cause: Omission) -> Self {
        Self { path: path.into(), cause, detail: String::new() }
    }

    pub fn unreadable(path: impl Into<String>, detail: String) -> Self {
        Self { detail, ..Self::new(path, Omission::Unreadable) }
    }
}

impl std::fmt::Display for Omission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Unreadable => "unreadable",
            Self::NameIsNotUtf8 => "a name that is not UTF-8",
            Self::NoAdapter => "no adapter",
            Self::NoTests => "no tests in its language",
        })
    }
}

/// One suite, as it ran on the real code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Roster {
    pub tests: Vec<TestName>,
    /// The names of the tests that `--skip-failing` left out.
    pub skipped: Vec<String>,
    /// The hash of the files that hold them.
    pub sources: String,
    pub seconds: f64,
    /// Whether two runs of it could get in each other's way.
    pub is_exclusive: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    /// From the root.
    pub path: String,
    pub language: String,
    pub text: String,
    /// In source order. They are needed only while the module is judged.
    #[serde(skip)]
    pub comments: Vec<Span>,
    pub covered_lines: u64,
    pub num_statements: u64,
    /// In source order.
    pub nodes: Vec<Node>,
    pub sites: Vec<Site>,
    /// The tests that ran any of it. Nodes and sites refer to them by index.
    pub tests: Vec<TestName>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestName {
    pub name: String,
    /// From the root.
    pub file: String,
}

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// The node that owns it.
    pub node: usize,
    pub level: String,
    pub kind: String,
    pub span: Span,
    pub probe: Span,
    pub ran: bool,
    pub vacuous: bool,
    /// The reason, if the user asked to leave it out.
    pub ignored: Option<String>,
    pub mutants: Vec<Mutant>,
    pub tests: Vec<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mutant {
    pub operator: String,
    pub edits: Vec<Edit>,
    /// None if it was not tried.
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Outcome {
    Killed {
        test: Option<String>,
        end: End,
        detail: String,
    },
    Survived,
    NotBuilt {
        detail: String,
    },
    /// It was stopped before it could change the user's files.
    Refused {
        reason: String,
    },
    /// It could not be judged this time.
    Unknown {
        reason: String,
    },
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

impl Outcome {
    /// Whether another run would give the same, so that it may be cached.
    pub fn is_settled(&self) -> bool {
        !matches!(self, Self::Unknown { .. })
    }
}

/// One node at one level.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub module: &'a Module,
    pub node: &'a Node,
    pub level: &'a Level,
}

/// A mutant as the lines that it changes.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub line: usize,
    pub before: String,
    pub after: String,
}

impl Survey {
    pub fn cells_of<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = Cell<'a>> {
        module
            .selected()
            .flat_map(move |node| self.rubric.levels.iter().map(move |level| Cell { module, node, level }))
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.modules.iter().flat_map(|module| self.cells_of(module))
    }

    pub fn has_gap(&self) -> bool {
        self.cells().any(|cell| cell.verdict().is_gap())
    }

    /// Whether there is a cell or a source file that could not be measured.
    pub fn has_no_signal(&self) -> bool {
        !self.left_out.is_empty() || self.cells().any(|cell| cell.verdict() == Verdict::NoSignal)
    }

    pub fn left_out_by_cause(&self) -> BTreeMap<Omission, Vec<&LeftOut>> {
        let mut by_cause: BTreeMap<_, Vec<_>> = BTreeMap::new();
        self.left_out.iter().for_each(|file| by_cause.entry(file.cause).or_default().push(file));
        by_cause
    }

    pub fn mutants(&self) -> impl Iterator<Item = &Mutant> {
        self.modules.iter().flat_map(|module| &module.sites).flat_map(|site| &site.mutants)
    }
}

impl Module {
    /// Marks `function`, which the adapter's grammar missed or cut short, as unreadable. It is added if need be.
    pub fn add_misread(&mut self, function: sm_sdk::Node) {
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
        self.nodes.push(Node::new(function, earlier));
    }

    pub fn selected(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.is_selected)
    }

    pub fn id(&self, node: &Node) -> String {
        format!("{}::{}", self.path, node.name)
    }

    pub fn lines(&self) -> Lines {
        Lines::new(&self.text)
    }

    /// The line of the byte at `offset`, counted from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1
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
        let after = Edit::apply_within(&mutant.edits, &self.text, lines).unwrap_or_default();
        let before = &self.text[lines.range()];
        let indent = &before[..before.len() - before.trim_start().len()];
        let dedent = |text: &str| {
            text.lines().map(|line| line.strip_prefix(indent).unwrap_or(line)).collect::<Vec<_>>().join("\n")
        };
        Change { line: self.line(edited.start), before: dedent(before), after: dedent(&after) }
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

impl<'a> Cell<'a> {
    pub fn id(&self) -> String {
        self.module.id(self.node)
    }

    /// Its sites, with those that are ignored.
    pub fn all_sites(self) -> impl Iterator<Item = &'a Site> {
        self.node
            .sites
            .iter()
            .map(|&index| &self.module.sites[index])
            .filter(|site| site.level == self.level.name)
    }

    pub fn sites(self) -> impl Iterator<Item = &'a Site> {
        self.all_sites().filter(|site| site.ignored.is_none())
    }

    /// Whether to show `site` with this cell. A nested function's are shown with that function.
    pub fn owns(&self, site: &Site) -> bool {
        let owner = &self.module.nodes[site.node];
        std::ptr::eq(owner, self.node) || !owner.is_selected
    }

    pub fn gaps(self) -> impl Iterator<Item = &'a Site> {
        self.sites().filter(|site| site.verdict().is_gap())
    }

    pub fn verdict(&self) -> Verdict {
        match self.level.signal {
            Signal::Detection => Verdict::of_detection(self.node.detected.contains(&self.level.name)),
            Signal::Mutation if self.node.syntax.unreadable => Verdict::NoSignal,
            Signal::Mutation => Verdict::of_cell(self.sites().map(Site::verdict)),
        }
    }
}

impl Site {
    pub fn verdict(&self) -> Verdict {
        Verdict::of_site(
            self.ran,
            self.mutants.iter().map(Mutant::fate).chain(self.vacuous.then_some(Fate::Survived)),
        )
    }

    pub fn survivors(&self) -> impl Iterator<Item = &Mutant> {
        self.mutants.iter().filter(|mutant| mutant.fate() == Fate::Survived)
    }

    /// What is wrong with it, unless it is proven or has a surviving edit to show.
    pub fn shortfall(&self) -> Option<String> {
        match self.verdict() {
            Verdict::GapUnasserted if self.vacuous => {
                Some("it does nothing, so no test can miss it".to_owned())
            }
            Verdict::GapUnexercised => Some(format!("no test runs this {}", self.noun())),
            Verdict::NoSignal => Some(self.silence()),
            _ => None,
        }
    }

    /// Its kind, in words that fit any language.
    fn noun(&self) -> &str {
        match self.kind.as_str() {
            "except" => "handler",
            "raise" => "error path",
            kind => kind,
        }
    }

    fn silence(&self) -> String {
        let reason = |mutant: &Mutant| match &mutant.outcome {
            Some(Outcome::Unknown { reason }) => Some(reason.clone()),
            Some(Outcome::Refused { reason }) => Some(format!("sm stopped its mutant: {reason}")),
            None => Some("its mutant was not tried".to_owned()),
            _ => None,
        };
        self.mutants.iter().find_map(reason).unwrap_or_else(|| match self.mutants.len() {
            0 => format!("this {} has nothing that can be changed", self.noun()),
            _ => "its mutant does not compile".to_owned(),
        })
    }
}

impl Mutant {
    /// From its first edit to its last.
    pub fn span(&self) -> Span {
        let spans = self.edits.iter().map(|edit| edit.span);
        spans.reduce(|all, one| (all.start.min(one.start)..all.end.max(one.end)).into()).unwrap_or_default()
    }

    pub fn fate(&self) -> Fate {
        match self.outcome {
            Some(Outcome::Killed { .. }) => Fate::Killed,
            Some(Outcome::Survived) => Fate::Survived,
            Some(Outcome::NotBuilt { .. }) => Fate::NotBuilt,
            _ => Fate::Unknown,
        }
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Killed { test, end, detail } => {
                let how = match end {
                    End::OutOfCpu | End::OutOfTime => "it ran out of time",
                    End::OutOfMemory => "it ran out of memory",
                    _ => detail.lines().next().unwrap_or("it failed"),
                };
                write!(f, "killed by {}: {how}", test.as_deref().unwrap_or("loading the suite"))
            }
            Self::Survived => f.write_str("survived"),
            Self::NotBuilt { detail } => {
                write!(f, "does not compile: {}", detail.lines().next().unwrap_or_default())
            }
            Self::Unknown { reason } | Self::Refused { reason } => write!(f, "no signal: {reason}"),
        }
    }
}
