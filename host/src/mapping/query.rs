//! From what a user asks about to a survey of it: some paths, what changed in them, or one node.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use sm_model::{ChangedLines, Focus, Module, Node, Survey};

use super::{job, sources};
use crate::error::{Error, Result, nearest};
use crate::output::text::some_of;
use crate::project::context::Context;
use crate::project::frozen::lock_project;
use crate::project::git::Git;
use crate::project::scope::{Scope, Selection};
use crate::project::settings::FILE_NAME;

/// With a `diff_base`, only the functions that differ from that commit are selected.
pub fn survey(
    context: &Context,
    selection: &Selection,
    diff_base: Option<&str>,
    focus: Focus,
) -> Result<Survey> {
    let survey = survey_of(context, || read(context, selection, diff_base, focus.clone()))?;
    for rule in context.config.ignore.iter().filter(|_| selection.paths.is_empty() && diff_base.is_none()) {
        if !survey.modules.iter().any(|module| module.has_function_under(&rule.borrowed())) {
            let [node, path] = [&rule.node, &rule.path].map(|pattern| pattern.as_deref().unwrap_or("*"));
            context
                .console
                .warn(&format!("{FILE_NAME}: the rule to ignore `{node}` in `{path}` matches no function"));
        }
    }
    Ok(Survey { diff_base: diff_base.map(String::from), ..survey })
}

/// The survey of what `read` finds in the project. No copy is made if the cache has it.
fn survey_of(context: &Context, read: impl Fn() -> Result<(Scope, Focus)>) -> Result<Survey> {
    let (since, first) = (SystemTime::now(), read()?);
    if let Some(survey) = job::cached_survey(context, &first.0, &first.1) {
        return Ok(survey);
    }
    let _lock = lock_project(context)?;
    let (scope, focus) = Scope::at_one_moment(context, Some((since, first)), read)?;
    job::survey(context, &scope, &focus)
}

fn read(
    context: &Context,
    selection: &Selection,
    diff_base: Option<&str>,
    mut focus: Focus,
) -> Result<(Scope, Focus)> {
    let scope = Scope::resolve(context, selection)?;
    if let Some(base) = diff_base {
        let git = Git::open(&context.root)?;
        let mapped = scope.jobs.iter().flat_map(|job| job.modules.iter().map(|target| job.path_of(target)));
        let sources: BTreeSet<_> =
            mapped.chain(scope.left_out.iter().map(|file| file.path.clone())).collect();
        let commit = git.merge_base(base).or_else(|_| git.commit(base))?;
        focus.changes = Some(git.changes(&commit, |path| sources.contains(path))?);
    }
    Ok((scope, focus))
}

/// A survey in which only the node called `name` is selected: `path::qualname`, or the end of one.
pub fn survey_node(context: &Context, mut selection: Selection, name: &str) -> Result<Survey> {
    // A site's id is its node's, and then `#kind:ordinal`.
    let node_id = name.split('#').next().filter(|_| name.contains(':')).unwrap_or(name);
    let (path, qualname) = node_id.rsplit_once("::").unwrap_or(("", name));
    if !path.is_empty() {
        let from_root = Some(context.root.join(path)).filter(|file| file.exists());
        selection.paths = vec![from_root.unwrap_or(path.into())];
    }
    let found = RefCell::default();
    let mut survey = survey_of(context, || {
        let (scope, mut modules) = (Scope::resolve(context, &selection)?, Vec::new());
        for job in &scope.jobs {
            modules.extend(sources::read(context, job, &Focus::default())?.modules);
        }
        let (module, node) = find_node(&modules, qualname, name)?;
        found.replace((module.path.clone(), node.name.clone()));
        let header = ChangedLines::line(module.line(node.syntax.header.start));
        Ok((
            scope,
            Focus {
                changes: Some(BTreeMap::from([(module.path.clone(), vec![header])])),
                ..Focus::default()
            },
        ))
    })?;
    // That line also selects the functions around it.
    let (path, name) = found.take();
    for module in &mut survey.modules {
        module.nodes.iter_mut().for_each(|node| node.is_selected = module.path == path && node.name == name);
    }
    Ok(survey)
}

/// The one node that is called `qualname`, or else whose name ends in it. `asked` is what the user wrote.
fn find_node<'a>(modules: &'a [Module], qualname: &str, asked: &str) -> Result<(&'a Module, &'a Node)> {
    let all = || modules.iter().flat_map(|module| module.nodes.iter().map(move |node| (module, node)));
    let mut found: Vec<_> = all().filter(|(_, node)| node.name == qualname).collect();
    if found.is_empty() {
        found = all().filter(|(_, node)| node.name.ends_with(&format!(".{qualname}"))).collect();
    }
    match found[..] {
        [only] => Ok(only),
        [] => {
            let hint = nearest(qualname, all().map(|(_, node)| &*node.name))
                .map(|near| format!("did you mean `{near}`?"));
            Err(Error { hint, ..Error::input(format!("there is no node `{asked}`")) })
        }
        _ => {
            let ids: Vec<_> = found.iter().map(|(module, node)| module.id(node)).collect();
            Err(Error::input(format!("`{asked}` could be {}", some_of(&ids, 5))).hint("give the whole id"))
        }
    }
}
