//! One node at one level, which is what a verdict is about.

use sm_rubric::{Fate, Level, Signal, Verdict};

use crate::{Module, Node, Outcome, Site};

/// A node's id and the name of a level.
pub type CellId = (String, String);

/// One node at one level.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub module: &'a Module,
    pub node: &'a Node,
    pub level: &'a Level,
}

impl<'a> Cell<'a> {
    /// Its node's id.
    pub fn id(&self) -> String {
        self.module.id(self.node)
    }

    pub fn key(&self) -> CellId {
        (self.id(), self.level.name.clone())
    }

    /// Its sites, with those that are ignored. A delay counts only if there was a timing test to try it on.
    pub fn all_sites(self) -> impl Iterator<Item = &'a Site> {
        self.node
            .sites
            .iter()
            .map(|&index| &self.module.sites[index])
            .filter(|site| site.level == self.level.name)
            .filter(|site| !site.is_delay || site.mutants.iter().any(|mutant| mutant.outcome.is_some()))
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
            Signal::Mutation | Signal::Delay => Verdict::of_cell(self.sites().map(Site::verdict)),
        }
    }

    /// Whether views are to say that it is proven, and that none of its mutants died by an assertion.
    pub fn rests_on_crashes(&self) -> bool {
        let mut outcomes = self.sites().flat_map(|site| &site.mutants).flat_map(|mutant| &mutant.outcome);
        self.module.has_triage
            && self.level.signal == Signal::Mutation
            && self.verdict() == Verdict::Proven
            && !outcomes.any(Outcome::is_by_assertion)
    }

    /// How many of its gaps' mutants are still to be killed.
    pub fn open_mutants(&self) -> u64 {
        let mutants = self.gaps().flat_map(|site| &site.mutants);
        mutants.filter(|mutant| matches!(mutant.fate(), Fate::Survived | Fate::Unknown)).count() as u64
    }

    /// How many of its sites are proven, if views are to say so: under a concise rubric, when not all are.
    pub fn share(&self) -> Option<Share> {
        let share = Share::among(self.sites().map(Site::verdict));
        (self.module.is_concise && share.proven < share.applicable).then_some(share)
    }
}

/// How many of some cells or sites are proven, of those that apply.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Share {
    pub proven: u64,
    pub applicable: u64,
}

impl Share {
    pub fn of<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Self {
        Self::among(cells.map(|cell| cell.verdict()))
    }

    fn among(verdicts: impl Iterator<Item = Verdict>) -> Self {
        verdicts.fold(Self::default(), |share, verdict| Self {
            proven: share.proven + u64::from(verdict == Verdict::Proven),
            applicable: share.applicable + u64::from(verdict != Verdict::NotApplicable),
        })
    }

    /// For sorting, worst first. With nothing to prove, a module comes last.
    pub fn rank(self) -> (u64, std::cmp::Reverse<u64>) {
        (
            // sm: ignore[nudge-value] any large scale will do
            (1_000_000 * self.proven).checked_div(self.applicable).unwrap_or(u64::MAX),
            std::cmp::Reverse(self.applicable),
        )
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {}", self.proven, self.applicable)
    }
}
