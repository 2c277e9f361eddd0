//! Checks that proposed tests really close their gaps, each alone and then all together.

mod proposal;
mod trial;

use std::sync::Mutex;

pub use proposal::{Proposal, read as read_proposals};
use serde::Serialize;
use sm_evidence::Phase;
use trial::{CellId, Entry, Finding, Trial};

use crate::context::Context;
use crate::engine::{self, Focus};
use crate::error::{Error, Result, nearest};
use crate::evidence::Claim;
use crate::interrupt::lock;
use crate::map::Map;
use crate::plan::Remains;
use crate::scope::{Scope, Selection, tree};
use crate::survey::Survey;

#[derive(Serialize)]
pub struct Verification {
    module: String,
    map_ref: String,
    pub verdicts: Vec<Ruling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub joint: Option<Joint>,
}

#[derive(Default, Serialize)]
pub struct Ruling {
    pub node_id: String,
    pub level: String,
    pub label: String,
    pub accepted: bool,
    /// Whether the suite with it is green.
    valid: bool,
    closed: bool,
    pub regressions: Vec<CellId>,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_file: Option<String>,
    #[serde(flatten)]
    pub remains: Remains,
}

#[derive(Serialize)]
pub struct Joint {
    pub n: usize,
    valid: bool,
    all_closed: bool,
    pub safe: bool,
    regressions: Vec<CellId>,
    pub reason: String,
}

impl Verification {
    pub fn is_success(&self) -> bool {
        self.verdicts.iter().all(|ruling| ruling.accepted)
            && self.joint.as_ref().is_none_or(|joint| joint.safe)
    }

    pub fn claim(&self, survey: &Survey) -> Claim {
        let accepted = self.verdicts.iter().filter(|ruling| ruling.accepted).count();
        let hypothesis = format!("the proposed tests close their gaps in {}", Map::of(survey).subject());
        Claim::from_survey(
            survey,
            Phase::Review,
            self.is_success(),
            hypothesis,
            format!("proposals: {}, accepted: {accepted}", self.verdicts.len()),
        )
    }
}

/// Gives the survey that the proposals were held against, too.
pub fn verify(
    context: &Context,
    selection: &Selection,
    proposals: &[Proposal],
) -> Result<(Verification, Survey)> {
    if proposals.is_empty() {
        return Err(Error::input("there is no proposal to verify"));
    }
    let scope = Scope::resolve(context, selection)?;
    let before = engine::survey(context, &scope, &Focus::verdicts())?;
    let _turn = engine::take_turn(context, &scope.root)?;
    let trial = Trial { context, scope: &scope, before: &before };
    let (mut verdicts, mut entries) = (Vec::new(), Vec::new());
    for (index, proposal) in proposals.iter().enumerate() {
        let label = proposal.label.clone().unwrap_or_else(|| format!("proposal {}", index + 1));
        verdicts.push(Ruling {
            node_id: proposal.node_id.clone(),
            level: proposal.level.clone(),
            label,
            ..Ruling::default()
        });
        match admit(&trial, proposal)? {
            Ok(entry) => entries.push((index, entry)),
            Err(reason) => verdicts[index].reason = reason,
        }
    }
    let findings = try_each(&trial, &Vec::from_iter(entries.iter().map(|(_, entry)| entry)));
    context.console.finish();
    for ((index, entry), finding) in entries.iter().zip(findings?) {
        verdicts[*index].rule(entry, finding);
    }
    let accepted: Vec<_> =
        entries.iter().filter(|(index, _)| verdicts[*index].accepted).map(|(_, entry)| entry).collect();
    let joint = (accepted.len() >= 2).then(|| try_together(&trial, &accepted)).transpose();
    context.console.finish();
    let (map, joint) = (Map::of(&before), joint?);
    Ok((Verification { module: map.name().to_owned(), map_ref: map.reference(), verdicts, joint }, before))
}

/// The inner error is the reason why there is nothing to try.
fn admit<'a>(trial: &Trial<'_>, proposal: &'a Proposal) -> Result<std::result::Result<Entry<'a>, String>> {
    let Proposal { node_id, level, .. } = proposal;
    let Some(cell) = trial.before.cells().find(|cell| cell.level.name == *level && cell.id() == *node_id)
    else {
        let known: Vec<_> =
            trial.before.cells().map(|cell| format!("{} at {}", cell.id(), cell.level.name)).collect();
        let near =
            nearest(&format!("{node_id} at {level}"), known.iter().map(String::as_str)).unwrap_or("none");
        return Ok(Err(format!("unknown-target: the map has no such cell; the nearest is {near}")));
    };
    if !cell.verdict().is_gap() {
        return Ok(Err(format!("not-a-gap: this cell is {}", cell.verdict())));
    }
    let holds_it = |job: &crate::scope::Job| {
        job.modules.iter().any(|target| tree::join(&job.prefix, &target.path) == cell.module.path)
    };
    let job = trial.scope.jobs.iter().position(holds_it).unwrap_or(0);
    let test_file = proposal.test_file(trial.context, cell, &trial.before.suites[job])?;
    Ok(Ok(Entry { job, cell: (node_id.clone(), level.clone()), test_file, source: &proposal.candidate_src }))
}

/// Most of a trial is one process, so trials run side by side where their tests allow it.
fn try_each(trial: &Trial<'_>, entries: &[&Entry<'_>]) -> Result<Vec<Finding>> {
    let workers = trial.context.config.workers();
    let lanes = if trial.before.suites.iter().any(|suite| suite.is_exclusive) {
        1
    } else {
        workers.min(entries.len()).max(1)
    };
    let queue = Mutex::new(entries.iter().enumerate());
    let next = || lock(&queue).next();
    let lane = |_: &mut ()| {
        std::iter::from_fn(next)
            .map(|(index, entry)| Ok((index, trial.run(&[entry], workers / lanes)?)))
            .collect::<Result<Vec<_>>>()
    };
    let mut findings: Vec<_> = engine::on_each(&mut vec![(); lanes], lane)?.into_iter().flatten().collect();
    findings.sort_by_key(|(index, _)| *index);
    // Two that shared something may have failed each other.
    let suspects = findings.iter().filter(|(_, finding)| finding.is_exclusive).count();
    let settle = |(index, finding): (usize, Finding)| {
        if lanes > 1 && suspects > 1 && finding.is_exclusive {
            trial.run(&[entries[index]], workers)
        } else {
            Ok(finding)
        }
    };
    findings.into_iter().map(settle).collect()
}

fn spell(cells: &[CellId]) -> String {
    let names: Vec<_> = cells.iter().map(|(node, level)| format!("{node} at {level}")).collect();
    crate::view::text::some_of(&Vec::from_iter(names.iter().map(String::as_str)), 3)
}

impl Ruling {
    fn rule(&mut self, entry: &Entry<'_>, mut finding: Finding) {
        self.valid = finding.red.is_none();
        self.closed = self.valid && finding.open.is_empty();
        self.accepted = self.closed && finding.regressions.is_empty();
        self.reason = match finding.red {
            Some(red) => format!("suite-not-green: {red}"),
            None if self.accepted => "accepted: it closes its cell, and no proven cell drops".into(),
            None if !finding.regressions.is_empty() => {
                format!(
                    "regression: {} is no longer proven; does it reuse the name of a test or a helper?",
                    spell(&finding.regressions)
                )
            }
            None if !finding.has_new_test => "no-test: it adds no test that runs".into(),
            None => "not-closed: it passes, but its cell is still not proven".into(),
        };
        self.remains = finding.open.remove(&entry.cell).unwrap_or_default();
        self.regressions = finding.regressions;
        self.test_file = Some(entry.test_file.clone());
    }
}

fn try_together(trial: &Trial<'_>, accepted: &[&Entry<'_>]) -> Result<Joint> {
    let (mut red, mut open, mut regressions) = (None, Vec::new(), Vec::new());
    for job in 0..trial.scope.jobs.len() {
        let entries: Vec<_> = accepted.iter().copied().filter(|entry| entry.job == job).collect();
        if entries.len() >= 2 {
            let finding = trial.run(&entries, trial.context.config.workers())?;
            red = red.or(finding.red);
            open.extend(finding.open.into_keys());
            regressions.extend(finding.regressions);
        }
    }
    let (valid, all_closed) = (red.is_none(), red.is_none() && open.is_empty());
    let reason = match red {
        Some(red) => format!("joint-suite-not-green: {red}"),
        None if !regressions.is_empty() => {
            format!("joint-regression: together they undo {}", spell(&regressions))
        }
        None if !all_closed => format!(
            "joint-not-closed: together they leave {} open; do two of them share a name?",
            spell(&open)
        ),
        None => "safe: together they close all their cells, and no proven cell drops".into(),
    };
    Ok(Joint {
        n: accepted.len(),
        valid,
        all_closed,
        safe: all_closed && regressions.is_empty(),
        regressions,
        reason,
    })
}
