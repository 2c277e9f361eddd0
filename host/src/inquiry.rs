//! From what a user asks about to a survey of it: some paths, what changed in them, or one node.

use std::collections::BTreeMap;

use crate::context::Context;
use crate::engine::{self, Focus, JobRun};
use crate::error::{Error, Result, nearest};
use crate::git::Git;
use crate::scope::{Job, Scope, Selection, tree};
use crate::survey::Survey;

pub fn survey(
    context: &Context,
    selection: &Selection,
    diff_base: Option<&str>,
    focus: Focus,
) -> Result<Survey> {
    let scope = Scope::resolve(context, selection)?;
    let changes = diff_base.map(|base| {
        let git = Git::open(&context.root)?;
        let is_mapped = |path: &str| {
            let is_in =
                |job: &Job| job.modules.iter().any(|target| tree::join(&job.prefix, &target.path) == path);
            scope.jobs.iter().any(is_in) || scope.left_out.iter().any(|file| file.path == path)
        };
        git.changes(&git.merge_base(base).or_else(|_| git.commit(base))?, is_mapped)
    });
    let survey = engine::survey(context, &scope, &Focus { changes: changes.transpose()?, ..focus })?;
    Ok(Survey { diff_base: diff_base.map(String::from), ..survey })
}

/// A survey in which only the node called `name` is selected: `path::qualname`, or the end of one.
pub fn survey_node(context: &Context, mut selection: Selection, name: &str) -> Result<Survey> {
    let (path, qualname) = name
        .split('#')
        .next()
        .filter(|_| name.contains(':'))
        .unwrap_or(name)
        .rsplit_once("::")
        .unwrap_or(("", name));
    if !path.is_empty() {
        selection.paths =
            vec![Some(context.root.join(path)).filter(|file| file.exists()).unwrap_or(path.into())];
    }
    let (scope, everything) = (Scope::resolve(context, &selection)?, Focus::default());
    let mut nodes = Vec::new();
    for job in &scope.jobs {
        for module in JobRun::read(context, job, &everything)?.modules {
            let place = |node: &crate::survey::Node| {
                (
                    module.id(node),
                    node.name.clone(),
                    module.path.clone(),
                    2 * module.line(node.syntax.header.start),
                )
            };
            nodes.extend(module.nodes.iter().map(place));
        }
    }
    let mut found: Vec<_> = nodes.iter().filter(|node| node.1 == qualname).collect();
    if found.is_empty() {
        found = nodes.iter().filter(|node| node.1.ends_with(&format!(".{qualname}"))).collect();
    }
    let (id, _, path, line) = match found[..] {
        [only] => only,
        [] => {
            let hint = nearest(qualname, nodes.iter().map(|node| &*node.1))
                .map(|near| format!("did you mean `{near}`?"));
            return Err(Error { hint, ..Error::input(format!("there is no node `{name}`")) });
        }
        _ => {
            let ids: Vec<_> = found.iter().map(|node| &*node.0).collect();
            return Err(Error::input(format!("`{name}` could be {}", crate::view::text::some_of(&ids, 5)))
                .hint("give the whole id"));
        }
    };
    let focus =
        Focus { changes: Some(BTreeMap::from([(path.clone(), vec![*line..=*line])])), ..Focus::default() };
    let mut survey = engine::survey(context, &scope, &focus)?;
    for module in &mut survey.modules {
        let own = id.strip_prefix(&format!("{}::", module.path));
        module.nodes.iter_mut().for_each(|node| node.is_selected = own == Some(&node.name));
    }
    Ok(survey)
}
