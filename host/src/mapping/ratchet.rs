//! `sm review --ratchet`: tries only the mutants that a change can reach, on both sides.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::json;
use sm_model::ratchet::Ratchet;
use sm_model::ratchet::reach::{self, Elsewhere};
use sm_model::{Focus, MutantId, Survey};

use super::cache::{hash_of_file, project_files};
use super::job;
use super::review::Base;
use crate::error::Result;
use crate::project::context::Context;
use crate::project::frozen::lock_project;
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

    let (reached, tried) = (
        reach::mutants(&before, &head, &elsewhere(context, [&base.scope, &scope], &before, &head)),
        tried.take(),
    );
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

    let old_rules =
        Config::load(&base.scope.root, &json!({})).map(|config| config.ignore).unwrap_or_default();
    let new_rules = context.config.ignore.iter().filter(|rule| !old_rules.contains(rule));
    Ok(Ratchet { ignore_rules: new_rules.map(describe).collect(), ..Ratchet::between(&before, &head) })
}

fn add_outcomes(
    survey: &mut Survey,
    mutants: BTreeSet<MutantId>,
    try_them: impl FnOnce(&Focus) -> Result<Survey>,
) -> Result<()> {
    if !mutants.is_empty() {
        for tried in try_them(&Focus { mutants: Some(mutants), ..Focus::default() })?.modules {
            survey
                .modules
                .iter_mut()
                .filter(|module| module.path == tried.path)
                .for_each(|module| *module = tried.clone());
        }
    }
    Ok(())
}

fn elsewhere(context: &Context, scopes: [&Scope; 2], before: &Survey, head: &Survey) -> Elsewhere {
    let used = before.suites.iter().chain(&head.suites).flat_map(|suite| suite.files_used.iter().flatten());
    let above = Vec::from_iter(used.filter(|path| path.starts_with("../")));
    let [old, new] = scopes.map(|Scope { root, .. }| {
        let mut files = project_files(context, root);
        files.extend(above.iter().map(|&path| (path.clone(), hash_of_file(&root.join(path)))));
        files
    });
    let modules: BTreeSet<_> =
        before.modules.iter().chain(&head.modules).map(|module| &module.path).collect();
    let is_used = |path: &String| {
        let mut suites = before.suites.iter().chain(&head.suites);
        suites.any(|suite| suite.files_used.as_ref().is_none_or(|used| used.contains(path)))
    };
    let mut changed = old.keys().chain(new.keys()).filter(|&path| old.get(path) != new.get(path));
    let has_other_top = |module: &&sm_model::Module| {
        before.modules.iter().any(|old| old.path == module.path && !sm_engine::have_one_top(old, module))
    };
    Elsewhere {
        modules: head.modules.iter().filter(has_other_top).map(|module| module.path.clone()).collect(),
        is_anything_reached: changed.any(|path| !modules.contains(path) && is_used(path)),
    }
}

fn describe(IgnoreRule { path, node, levels, reason }: &IgnoreRule) -> String {
    let levels = if levels.is_empty() { "all levels".into() } else { levels.join(", ") };
    let (node, path) = (node.as_deref().unwrap_or("*"), path.as_deref().unwrap_or("*"));
    format!("{levels} of {node} in {path}: {reason}")
}
