//! `sm review --ratchet`: tries only the mutants that a change can reach, on both sides.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::json;
use sm_model::ratchet::Ratchet;
use sm_model::ratchet::reach::{self, Elsewhere};
use sm_model::{Focus, MutantId, Survey, lacks_reason};

use super::cache::{hash_of_file, project_files};
use super::review::Base;
use super::{job, sight};
use crate::error::Result;
use crate::project::context::Context;
use crate::project::frozen::lock_project;
use crate::project::git::Git;
use crate::project::scope::{Scope, Selection};
use crate::project::settings::{Config, IgnoreRule};

pub fn review(context: &Context, selection: &Selection, base: &str) -> Result<Ratchet> {
    let _lock = lock_project(context)?;
    let (scope, base) = (Scope::now(context, selection)?, Base::check_out(context, selection, base)?);
    let coverage_only = Focus { cells: Some(BTreeSet::new()), ..Focus::default() };
    // Unless tests have changed, the base's text is enough to tell what is reached.
    let (written, tried) = (base.prepare_survey(context, &coverage_only)?, RefCell::new(BTreeSet::new()));
    let surely_reached = |modules| {
        let mutants = reach::mutants(&written, &Survey { modules, ..written.clone() }, &Elsewhere::default());
        tried.borrow_mut().extend(mutants.iter().cloned());
        Focus { mutants: Some(mutants), ..Focus::default() }
    };
    let mut head = job::survey_choosing(context, &scope, &coverage_only, Some(&surely_reached))?;
    let mut before = base.survey(context, &coverage_only)?;

    let changed = changed_files(context, [&base.scope, &scope], &before, &head);
    let (reached, tried) =
        (reach::mutants(&before, &head, &elsewhere(&changed, &before, &head)), tried.take());
    // The findings must not depend on whether the head came from the cache.
    for (path, site, mutant) in &tried - &reached {
        let modules = head.modules.iter_mut().filter(|module| module.path == path);
        modules.for_each(|module| module.sites[site].mutants[mutant].outcome = None);
    }
    if !reached.is_subset(&tried) {
        add_outcomes(&mut head, reached, |focus| job::survey(context, &scope, focus))?;
    }
    let doubts = Ratchet::doubts(&before, &head);
    add_outcomes(&mut before, doubts, |focus| base.survey(context, focus))?;

    let mut ratchet = Ratchet::between(&before, &head);
    note_settings(&mut ratchet, context, [&base.scope, &scope]);
    let tests = BTreeSet::from_iter(head.suites.iter().flat_map(|suite| &suite.tests).map(|test| &test.file));
    let is_unmapped = |path: &&String| {
        !tests.contains(path)
            && before.modules.iter().chain(&head.modules).all(|module| module.path != **path)
    };
    let unmapped = Vec::from_iter(changed.iter().filter(is_unmapped));
    let with_text = |&path: &&String| {
        context.adapters.for_file(path).ok()?;
        Some((path.clone(), std::fs::read_to_string(scope.root.join(path)).ok()?))
    };
    ratchet.out_of_sight.extend(sight::moves(
        &before,
        &head,
        &Vec::from_iter(unmapped.iter().filter_map(with_text)),
    ));
    ratchet
        .untouched
        .extend(unmapped.iter().map(|path| format!("{path}: it has changed, and is not mapped")));
    // Whatever else has changed is named too: a test, a file's mode, an empty file, or a package that git tracks.
    let lines = ratchet.untouched.iter().chain(&ratchet.checked);
    let mut others = &changed | &BTreeSet::from_iter(Git::open(&context.root)?.paths_changed(&base.commit)?);
    others.retain(|path| {
        !lines.clone().any(|line| line.strip_prefix(path).is_some_and(|rest| rest.starts_with(": ")))
    });
    ratchet.untouched.extend(others.iter().map(|path| format!("{path}: it has changed")));
    Ok(ratchet)
}

/// Both sides are mapped under the head's settings, so what those have changed shows only here.
fn note_settings(ratchet: &mut Ratchet, context: &Context, [base, head]: [&Scope; 2]) {
    let load = |scope: &Scope| Config::load(&scope.root, &json!({})).unwrap_or_default();
    let (old, new) = (load(base), load(head));
    let rules = Vec::from_iter(new.ignore.iter().filter(|rule| !old.ignore.contains(rule)));
    ratchet.has_ignore_without_reason |= rules.iter().any(|rule| lacks_reason(&rule.reason));
    ratchet.ignore_rules = rules.into_iter().map(describe).collect();
    ratchet.out_of_sight = sight::narrowed_settings(&old, &new);
    // The head's rubric may be a flag's, and then the settings choose nothing.
    if let (Ok(before), Ok(after)) = (old.read_rubric(&base.root), new.read_rubric(&head.root))
        && after.version == context.rubric.version
    {
        ratchet.out_of_sight.extend(sight::lower_rubric(&before, &after));
    }
}

fn add_outcomes(
    survey: &mut Survey,
    mutants: BTreeSet<MutantId>,
    try_them: impl FnOnce(&Focus) -> Result<Survey>,
) -> Result<()> {
    if !mutants.is_empty() {
        let more = try_them(&Focus { mutants: Some(mutants), ..Focus::default() })?;
        for (suite, more) in survey.suites.iter_mut().zip(&more.suites) {
            (suite.untried, suite.is_cut_short) = (more.untried, more.is_cut_short);
        }
        for tried in more.modules {
            survey
                .modules
                .iter_mut()
                .filter(|module| module.path == tried.path)
                .for_each(|module| *module = tried.clone());
        }
    }
    Ok(())
}

fn changed_files(context: &Context, scopes: [&Scope; 2], before: &Survey, head: &Survey) -> BTreeSet<String> {
    let used = before.suites.iter().chain(&head.suites).flat_map(|suite| suite.files_used.iter().flatten());
    let above = Vec::from_iter(used.filter(|path| path.starts_with("../")));
    let [old, new] = scopes.map(|Scope { root, .. }| {
        let mut files = project_files(context, root);
        files.extend(above.iter().map(|&path| (path.clone(), hash_of_file(&root.join(path)))));
        files
    });
    old.keys().chain(new.keys()).filter(|&path| old.get(path) != new.get(path)).cloned().collect()
}

fn elsewhere(changed: &BTreeSet<String>, before: &Survey, head: &Survey) -> Elsewhere {
    let modules: BTreeSet<_> =
        before.modules.iter().chain(&head.modules).map(|module| &module.path).collect();
    let is_used = |path: &String| {
        let mut suites = before.suites.iter().chain(&head.suites);
        suites.any(|suite| suite.files_used.as_ref().is_none_or(|used| used.contains(path)))
    };
    let has_other_top = |module: &&sm_model::Module| {
        before.modules.iter().any(|old| old.path == module.path && !sm_engine::have_one_top(old, module))
    };
    Elsewhere {
        modules: head.modules.iter().filter(has_other_top).map(|module| module.path.clone()).collect(),
        is_anything_reached: changed.iter().any(|path| !modules.contains(path) && is_used(path)),
    }
}

fn describe(IgnoreRule { path, node, levels, reason }: &IgnoreRule) -> String {
    let levels = if levels.is_empty() { "all levels".into() } else { levels.join(", ") };
    let (node, path) = (node.as_deref().unwrap_or("*"), path.as_deref().unwrap_or("*"));
    format!("{levels} of {node} in {path}: {reason}")
}
