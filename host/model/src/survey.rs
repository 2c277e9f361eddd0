//! All that a run found out, down to single mutants. Maps, plans and reports are views of it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sm_rubric::{Rubric, Verdict};

use crate::{Cell, Module, Mutant, TestName, Unmeasured};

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
    pub suites: Vec<SuiteSummary>,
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
pub struct SuiteSummary {
    pub tests: Vec<TestName>,
    /// For each test, a text that changes with its code, if the adapter gives one.
    #[serde(default)]
    pub digests: Vec<String>,
    /// The project's files that the tests use, but for those that the digests stand for. `None` if any may count.
    #[serde(default)]
    pub files_used: Option<BTreeSet<String>>,
    /// The names of the tests that `--skip-failing` left out.
    pub skipped: Vec<String>,
    /// The names of the tests that the runner itself skipped.
    #[serde(default)]
    pub idle: BTreeSet<String>,
    /// The names of the tests that have changed their result with no change of code.
    #[serde(default)]
    pub flaky: Vec<String>,
    /// How many mutants the budget left no time for.
    #[serde(default)]
    pub untried: usize,
    /// Whether the runs or the type checker were stopped. A gap may then be false, even if `untried` is 0.
    #[serde(default)]
    pub is_cut_short: bool,
    /// How many outcomes of a first answer are still to be confirmed.
    #[serde(skip)]
    pub postponed: usize,
    /// The hash of the files that hold the tests.
    pub sources: String,
    pub seconds: f64,
    /// Whether two runs of it could get in each other's way.
    pub is_exclusive: bool,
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

    pub fn postponed(&self) -> usize {
        self.suites.iter().map(|suite| suite.postponed).sum()
    }

    pub fn untried(&self) -> usize {
        self.suites.iter().map(|suite| suite.untried).sum()
    }

    /// Whether some of its verdicts may not be final.
    pub fn is_unfinished(&self) -> bool {
        self.suites.iter().any(|suite| suite.untried > 0 || suite.is_cut_short)
    }

    /// Why a comparison of this with `other` would show nothing for sure, if that is so.
    pub fn cut_short(&self, other: &Self) -> Option<String> {
        let is_unfinished = self.is_unfinished() || other.is_unfinished();
        match self.untried() + other.untried() {
            0 => is_unfinished
                .then(|| "the budget ran out, or the type checker did not come to its end".into()),
            untried => Some(format!("the budget ran out with {untried} of the mutants untried")),
        }
    }

    /// Whether none of its functions has a site, whichever of them are selected.
    pub fn measures_nothing(&self) -> bool {
        self.modules.iter().flat_map(|module| &module.sites).all(|site| site.is_delay)
    }

    /// Names each cell that [rests on crashes](Cell::rests_on_crashes).
    pub fn weak_cells(&self) -> Vec<String> {
        let weak = self.cells().filter(Cell::rests_on_crashes);
        weak.map(|cell| format!("{}, {}", cell.id(), cell.level.name)).collect()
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

    /// `None` under a rubric whose views do not say so.
    pub fn unmeasured(&self) -> Option<Unmeasured> {
        self.rubric.concise.then(|| Unmeasured::of(&self.modules))
    }

    pub fn mutants(&self) -> impl Iterator<Item = &Mutant> {
        self.modules.iter().flat_map(|module| &module.sites).flat_map(|site| &site.mutants)
    }
}
