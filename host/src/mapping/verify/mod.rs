//! Checks that proposed tests really close their gaps, each alone and then all together.

mod apply;
mod new_tests;
mod proposal;
mod verifier;

use std::sync::Mutex;

pub use apply::apply;
pub use new_tests::verify as verify_new_tests;
pub use proposal::{Proposal, read as read_proposals};
use verifier::{Effect, Submission, Verifier};

use crate::error::{Error, Result, nearest};
use crate::mapping::job;
use crate::project::context::Context;
use crate::project::frozen::lock_project;
use crate::project::scope::{Scope, Selection};
use sm_engine::lock;
use sm_model::Focus;
use sm_model::Map;
use sm_model::Survey;
use sm_model::{CellId, Joint, Ruling, Verification};

const CUT_SHORT: &str = "the budget ran out, or the type checker did not end, before that could be told";

/// Gives the survey that the proposals were held against, too.
pub fn verify(
    context: &Context,
    selection: &Selection,
    proposals: &[Proposal],
) -> Result<(Verification, Survey)> {
    if proposals.is_empty() {
        return Err(Error::input("there is no proposal to verify"));
    }
    let _lock = lock_project(context)?;
    let scope = Scope::now(context, selection)?;
    // To count what a test closes takes every survivor.
    let focus = Focus { verdicts_only: context.rubric.triage.is_none(), ..Focus::default() };
    let before = job::survey(context, &scope, &focus)?;
    let verifier = Verifier { context, scope: &scope, before: &before };
    let (mut verdicts, mut submissions) = (Vec::new(), Vec::new());
    for (index, proposal) in proposals.iter().enumerate() {
        let label = proposal.label.clone().unwrap_or_else(|| format!("proposal {}", index + 1));
        verdicts.push(Ruling {
            node_id: proposal.node_id.clone(),
            level: proposal.level.clone(),
            label,
            ..Ruling::default()
        });
        match admit(&verifier, proposal)? {
            Admission::Admitted(submission) => submissions.push((index, submission)),
            Admission::Refused(reason) => verdicts[index].reason = reason,
        }
    }
    let effects = try_each(&verifier, &Vec::from_iter(submissions.iter().map(|(_, submission)| submission)));
    context.console.finish();
    for ((index, submission), effect) in submissions.iter().zip(effects?) {
        rule(&mut verdicts[*index], submission, &effect);
    }
    let accepted: Vec<_> = submissions
        .iter()
        .filter(|(index, _)| verdicts[*index].accepted)
        .map(|(_, submission)| submission)
        .collect();
    let joint = (accepted.len() >= 2).then(|| try_together(&verifier, &accepted)).transpose();
    context.console.finish();
    let (map, joint) = (Map::of(&before), joint?);
    Ok((Verification { module: map.name().to_owned(), map_ref: map.reference(), verdicts, joint }, before))
}

enum Admission<'a> {
    Admitted(Submission<'a>),
    /// There is nothing to try, for this reason.
    Refused(String),
}

fn admit<'a>(verifier: &Verifier<'_>, proposal: &'a Proposal) -> Result<Admission<'a>> {
    let Proposal { node_id, level, .. } = proposal;
    let Some(cell) = verifier.before.cells().find(|cell| cell.level.name == *level && cell.id() == *node_id)
    else {
        let known: Vec<_> =
            verifier.before.cells().map(|cell| format!("{} at {}", cell.id(), cell.level.name)).collect();
        let near =
            nearest(&format!("{node_id} at {level}"), known.iter().map(String::as_str)).unwrap_or("none");
        return Ok(Admission::Refused(format!(
            "unknown-target: the map has no such cell; the nearest is {near}"
        )));
    };
    if !cell.verdict().is_gap() {
        return Ok(Admission::Refused(format!("not-a-gap: this cell is {}", cell.verdict())));
    }
    let job = verifier.scope.job_of(&cell.module.path);
    let test_file = proposal.test_file(verifier.context, cell, &verifier.before.suites[job])?;
    Ok(Admission::Admitted(Submission {
        job,
        cell: (node_id.clone(), level.clone()),
        test_file: Some(test_file),
        source: &proposal.candidate_src,
    }))
}

/// Most of the work on a submission is done by one process, so they run side by side where their tests allow it.
fn try_each(verifier: &Verifier<'_>, submissions: &[&Submission<'_>]) -> Result<Vec<Effect>> {
    let workers = verifier.context.config.workers();
    let lanes = if verifier.before.suites.iter().any(|suite| suite.is_exclusive) {
        1
    } else {
        workers.min(submissions.len()).max(1)
    };
    let queue = Mutex::new(submissions.iter().enumerate());
    let next = || lock(&queue).next();
    let lane = |_: &mut ()| {
        std::iter::from_fn(next)
            .map(|(index, submission)| Ok((index, verifier.effect_of(&[submission], workers / lanes)?)))
            .collect::<Result<Vec<_>>>()
    };
    let mut effects: Vec<_> = sm_engine::on_each(&mut vec![(); lanes], lane)?.into_iter().flatten().collect();
    effects.sort_by_key(|(index, _)| *index);
    // Two that shared something may have failed each other.
    let exclusive = effects.iter().filter(|(_, effect)| effect.is_exclusive).count();
    let settle = |(index, effect): (usize, Effect)| {
        if lanes > 1 && exclusive > 1 && effect.is_exclusive {
            verifier.effect_of(&[submissions[index]], workers)
        } else {
            Ok(effect)
        }
    };
    effects.into_iter().map(settle).collect()
}

fn spell(cells: &[CellId]) -> String {
    let names: Vec<_> = cells.iter().map(|(node, level)| format!("{node} at {level}")).collect();
    crate::output::text::some_of(&names, 3)
}

fn rule(ruling: &mut Ruling, submission: &Submission<'_>, effect: &Effect) {
    ruling.valid = effect.red.is_none();
    ruling.closed = ruling.valid && !effect.is_cut_short && !effect.open.contains_key(&submission.cell);
    ruling.closes = effect.closes.get(&submission.cell).copied();
    ruling.accepted = ruling.closed && effect.regressions.is_empty();
    ruling.reason = match &effect.red {
        Some(red) => format!("suite-not-green: {red}"),
        None if effect.is_cut_short => format!("not-closed: {CUT_SHORT}"),
        None if ruling.accepted => "accepted: it closes its cell, and no proven cell drops".into(),
        None if !effect.regressions.is_empty() => {
            format!(
                "regression: {} is no longer proven; does it reuse the name of a test or a helper?",
                spell(&effect.regressions)
            )
        }
        None if let Some(share) = ruling.closes.filter(|share| effect.has_new_test || share.proven > 0) => {
            format!("not-closed: it closes {share}, and these are left")
        }
        None if !effect.has_new_test => "no-test: it adds no test that runs".into(),
        None => "not-closed: it passes, but its cell is still not proven".into(),
    };
    ruling.remains = effect.open.get(&submission.cell).cloned().unwrap_or_default();
    ruling.regressions.clone_from(&effect.regressions);
    ruling.test_file.clone_from(&submission.test_file);
}

fn try_together(verifier: &Verifier<'_>, accepted: &[&Submission<'_>]) -> Result<Joint> {
    let (mut red, mut open, mut regressions) = (None, Vec::new(), Vec::new());
    for job in 0..verifier.scope.jobs.len() {
        let submissions: Vec<_> =
            accepted.iter().copied().filter(|submission| submission.job == job).collect();
        if submissions.len() >= 2 {
            let effect = verifier.effect_of(&submissions, verifier.context.config.workers())?;
            red = red.or(effect.red).or(effect.is_cut_short.then(|| CUT_SHORT.into()));
            open.extend(effect.open.into_keys());
            regressions.extend(effect.regressions);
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
