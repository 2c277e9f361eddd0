//! `sm verify` with no proposals: judges the tests that the working tree has, and the last commit does not.

use std::collections::{BTreeMap, BTreeSet};

use sm_model::{Focus, Map, Ruling, Survey, Verification};

use super::rule;
use super::verifier::{Submission, Verifier};
use crate::error::{Error, Result};
use crate::mapping::job;
use crate::mapping::review::Base;
use crate::output::text::some_of;
use crate::project::context::Context;
use crate::project::frozen::lock_project;
use crate::project::scope::{Scope, Selection};

/// There is a ruling on each gap that the tests make smaller, or on each that they run if they make none smaller.
pub fn verify(context: &Context, selection: &Selection) -> Result<(Verification, Survey)> {
    let _lock = lock_project(context)?;
    let (scope, base) = (Scope::now(context, selection)?, Base::check_out(context, selection, "HEAD")?);
    let head = job::survey(context, &scope, &Focus { cells: Some(BTreeSet::new()), ..Focus::default() })?;
    let mut before = base.survey(context, &Focus::default())?;
    let known = BTreeSet::from_iter(
        before.suites.iter().flat_map(|suite| suite.tests.iter().map(|test| &test.name).zip(&suite.digests)),
    );
    let tests =
        head.suites.iter().flat_map(|suite| suite.tests.iter().map(|test| &test.name).zip(&suite.digests));
    let new = BTreeSet::from_iter(tests.filter(|test| !known.contains(test)).map(|(name, _)| &**name));
    let closed =
        BTreeSet::from_iter(before.cells().filter(|cell| !cell.verdict().is_gap()).map(|cell| cell.key()));
    let mut wanted = BTreeMap::<_, Vec<_>>::new();
    for cell in head.cells().filter(|cell| !closed.contains(&cell.key()) && cell.sites().next().is_some()) {
        let mut names = cell.module.test_names(&cell.node.tests);
        names.retain(|name| new.contains(name));
        // Any test may notice code that runs only as it is loaded or compiled.
        let is_loaded = cell.node.syntax.is_declaration || cell.node.executed && cell.node.tests.is_empty();
        if !names.is_empty() || is_loaded && !new.is_empty() {
            let submission = Submission {
                job: scope.job_of(&cell.module.path),
                cell: cell.key(),
                test_file: None,
                source: "",
            };
            let label = if is_loaded { "the new tests".into() } else { some_of(&names, 2) };
            wanted.entry(submission.job).or_default().push((submission, label));
        }
    }
    if wanted.is_empty() {
        let cause =
            if new.is_empty() { "no test is new since the last commit" } else { "the new tests run no gap" };
        return Err(
            Error::input(cause).hint("write a test for a gap that `sm plan` shows, or pass --proposals")
        );
    }
    // A project that had no tests then has no suite there.
    if before.suites.len() != head.suites.len() {
        before.suites.clone_from(&head.suites);
    }
    let (verifier, mut verdicts) = (Verifier { context, scope: &scope, before: &before }, Vec::new());
    for own in wanted.values() {
        let submissions = Vec::from_iter(own.iter().map(|(submission, _)| submission));
        let effect = verifier.effect_of(&submissions, context.config.workers())?;
        for (submission, label) in own {
            let (node_id, level) = submission.cell.clone();
            let ruling =
                verdicts.push_mut(Ruling { node_id, level, label: label.clone(), ..Ruling::default() });
            rule(ruling, submission, &effect);
        }
    }
    context.console.finish();
    let has_helped = |ruling: &Ruling| ruling.closed || ruling.closes.is_some_and(|share| share.proven > 0);
    if verdicts.iter().any(has_helped) {
        verdicts.retain(has_helped);
    }
    let map = Map::of(&before);
    Ok((
        Verification { module: map.name().to_owned(), map_ref: map.reference(), verdicts, joint: None },
        before,
    ))
}
