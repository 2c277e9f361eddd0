//! The gaps of a map, ranked, each with a stub; and the brief for whoever writes the tests.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};
use sm_evidence::reference;
use sm_rubric::Verdict;

use crate::{Cell, Change, Finding, Flaw, Map, Module, Share, Survey, Unmeasured};

const ACCEPTANCE: &str = "A proposed test is accepted when the suite with it is green on the real code, each \
    time it runs; when its cell goes from a gap to proven; and when no proven cell drops. It is read as if \
    appended to the test file, so it can use that file's imports, and needs a name of its own. Fill each \
    <PLACEHOLDER> from what the code is meant to do, not from what it happens to return, and never read the \
    module's source text. `sm verify` decides.";

#[derive(Serialize)]
pub struct Plan {
    pub module: String,
    source_evidence_ref: String,
    pub items: Vec<Item>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff_base: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmeasured: Option<Unmeasured>,
    #[serde(skip)]
    pub has_triage: bool,
}

#[derive(Serialize)]
pub struct Item {
    pub node_id: String,
    pub level: String,
    pub verdict: Verdict,
    pub complexity: u32,
    /// How many of the node's levels are gaps.
    pub deficit: usize,
    /// How many of the node's levels are not `n/a`.
    pub applicable: usize,
    /// How many of the cell's sites are proven.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sites: Option<Share>,
    pub signature: String,
    #[serde(flatten)]
    pub draft: Draft,
    #[serde(flatten)]
    pub remains: Remains,
    #[serde(skip)]
    pub obligation: String,
    #[serde(skip)]
    ranks_last: bool,
}

/// Where to begin with the test for a gap.
#[derive(Clone, Default, Serialize)]
pub struct Draft {
    pub stub: String,
    /// The file that a candidate will join.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_file: Option<String>,
    /// The shortest test there that runs the function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Example>,
}

#[derive(Clone, Serialize)]
pub struct Example {
    pub name: String,
    pub source: String,
    /// What it has failed to check.
    pub missed: String,
}

/// What keeps a cell from being proven.
#[derive(Clone, Default, Serialize)]
pub struct Remains {
    /// The edits that no test noticed.
    pub survivors: Vec<Change>,
    /// The tests that ran those edits.
    pub tests: BTreeSet<String>,
    pub unproven: Vec<Unproven>,
}

/// A site that has no surviving edit to show.
#[derive(Clone, Serialize)]
pub struct Unproven {
    pub line: usize,
    pub source: String,
    pub why: String,
}

impl Remains {
    pub fn of(cell: Cell<'_>) -> Self {
        let (module, mut remains) = (cell.module, Self::default());
        for site in cell.sites().filter(|site| site.verdict() == Verdict::GapUnasserted) {
            remains.tests.extend(module.test_names(&site.tests).into_iter().map(String::from));
        }
        // `verify` wants every survivor dead, so whoever writes the test must see them all.
        let findings = if module.has_triage { cell.all_findings(|_| true) } else { cell.findings(|_| true) };
        for Finding { site, line, flaw, .. } in findings {
            match flaw {
                Flaw::Survivor(_, change) => remains.survivors.push(change),
                Flaw::Shortfall(why) => {
                    remains.unproven.push(Unproven {
                        line,
                        source: module.excerpt(site.span).to_owned(),
                        why,
                    });
                }
            }
        }
        remains.unproven.dedup_by(|later, first| (later.line, &later.why) == (first.line, &first.why));
        remains
    }
}

impl Plan {
    /// `write_drafts` gives a draft for each of a module's gaps, or none at all.
    pub fn of<E>(
        survey: &Survey,
        write_drafts: impl Fn(&Module, &[Cell<'_>]) -> Result<Vec<Draft>, E>,
    ) -> Result<Self, E> {
        let mut items = Vec::new();
        for module in &survey.modules {
            let gaps: Vec<_> = survey.cells_of(module).filter(|cell| cell.verdict().is_gap()).collect();
            let drafts = write_drafts(module, &gaps)?.into_iter().chain(std::iter::repeat(Draft::default()));
            for (cell, draft) in gaps.iter().zip(drafts) {
                let verdicts = || survey.rubric.levels.iter().map(|level| Cell { level, ..*cell }.verdict());
                items.push(Item {
                    node_id: cell.id(),
                    level: cell.level.name.clone(),
                    verdict: cell.verdict(),
                    complexity: cell.node.syntax.complexity,
                    deficit: verdicts().filter(|verdict| verdict.is_gap()).count(),
                    applicable: verdicts().filter(|verdict| *verdict != Verdict::NotApplicable).count(),
                    signature: cell.node.syntax.signature.clone(),
                    sites: cell.share(),
                    ranks_last: cell.level.ranks_last,
                    draft,
                    remains: Remains::of(*cell),
                    obligation: cell.level.obligation.clone(),
                });
            }
        }
        items.sort_by_cached_key(|item| {
            (
                Reverse(item.complexity),
                Reverse(item.deficit),
                item.verdict,
                item.ranks_last,
                item.node_id.clone(),
                item.level.clone(),
            )
        });
        let map = Map::of(survey);
        Ok(Self {
            module: map.name().to_owned(),
            source_evidence_ref: map.reference(),
            items,
            diff_base: survey.diff_base.clone(),
            unmeasured: survey.unmeasured(),
            has_triage: survey.rubric.triage.is_some(),
        })
    }

    pub fn brief(&self) -> Value {
        let gap = |item: &Item| {
            let Item { node_id, level, verdict, signature, draft, obligation, remains, .. } = item;
            json!({
                "node_id": node_id,
                "level": level,
                "verdict": verdict,
                "signature": signature,
                "stub": draft.stub,
                "test_file": draft.test_file,
                "example": draft.example,
                "obligation": obligation,
                "why": item.why(),
                "survivors": remains.survivors,
                "unproven": remains.unproven,
                "tests": remains.tests,
            })
        };
        let mut brief = json!({
            "module": self.module,
            "map_ref": self.source_evidence_ref,
            "plan_ref": reference(&json!(self)),
            "acceptance": ACCEPTANCE,
            "gaps": Vec::from_iter(self.items.iter().map(gap)),
        });
        self.diff_base.iter().for_each(|base| brief["diff_base"] = json!(base));
        brief
    }
}

impl Item {
    pub fn why(&self) -> &'static str {
        match self.verdict {
            Verdict::GapUnasserted => "Tests run this code, and still pass when it is broken.",
            _ => "No test runs this code.",
        }
    }
}
