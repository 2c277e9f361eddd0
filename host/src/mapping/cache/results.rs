//! Whole results, which need no test to run while nothing that they rest on has changed.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sm_engine::Input;
use sm_model::{Focus, LeftOut, Module, SuiteSummary};

use super::checksum::{from_line, to_line};
use super::recent::RecentFiles;
use crate::error::Result;
use crate::project::scope::Job;

/// What one job adds to a survey.
#[derive(Default, Serialize, Deserialize)]
pub struct JobResult {
    /// Each has a line of its own, so that only the wanted ones are read.
    #[serde(skip)]
    pub modules: Vec<Module>,
    /// The tools that ran, as `name@version`.
    pub tools: Vec<String>,
    pub suite: SuiteSummary,
    pub left_out: Vec<LeftOut>,
}

#[derive(Serialize, Deserialize)]
struct Label {
    /// The hash of the rubric and of the rules that ignore sites.
    settings: String,
    inputs: Vec<(Input, String)>,
    /// The path and the language of each module that was asked for.
    targets: BTreeSet<(String, String)>,
    focus: String,
    /// The paths of the modules that follow.
    modules: Vec<String>,
}

#[derive(Clone)]
pub struct Results<'a> {
    pub folder: &'a Path,
    pub job: &'a Job,
    pub settings: String,
}

impl Results<'_> {
    fn files(&self) -> RecentFiles<'_> {
        RecentFiles { folder: self.folder, extension: "findings" }
    }

    fn targets(&self) -> BTreeSet<(String, String)> {
        self.job.modules.iter().map(|target| (self.job.path_of(target), target.language.clone())).collect()
    }

    /// The part of an earlier result that `focus` asks for, provided that each of its inputs `is_same`.
    pub fn find(&self, focus: &Focus, is_same: impl Fn(&(Input, String)) -> bool) -> Option<JobResult> {
        let (targets, name) = (self.targets(), |focus: &Focus| json!(focus).to_string());
        let wider = [Focus::default(), Focus { verdicts_only: focus.verdicts_only, ..Focus::default() }];
        let can_narrow = focus.shard.is_none() && focus.mutants.is_none();
        self.files().labelled().find_map(|(label, mut lines): (Label, _)| {
            let serves = label.targets == targets && label.focus == name(focus)
                || can_narrow
                    && label.targets.is_superset(&targets)
                    && wider.iter().any(|one| name(one) == label.focus);
            // A file that cannot be read is an error once the user names it.
            let mut named = self.job.modules.iter().filter(|target| target.is_named);
            let has_named = named.all(|target| label.modules.contains(&self.job.path_of(target)));
            (label.settings == self.settings && serves && has_named && label.inputs.iter().all(&is_same))
                .then_some(())?;
            let is_wanted = |path: &String| {
                targets.range((path.clone(), String::new())..).next().is_some_and(|(own, _)| own == path)
            };
            let mut result: JobResult = from_line(&lines.next()?)?;
            result.left_out.retain(|file| is_wanted(&file.path));
            for path in &label.modules {
                let line = lines.next()?;
                if is_wanted(path) {
                    result.modules.push(focus.narrowed(from_line(&line)?));
                }
            }
            Some(result)
        })
    }

    pub fn keep(&self, focus: &Focus, result: &JobResult, inputs: Vec<(Input, String)>) -> Result<()> {
        let (targets, focus) = (self.targets(), json!(focus).to_string());
        let modules = result.modules.iter().map(|module| module.path.clone()).collect();
        let name = json!([&targets, &focus]).to_string();
        let label = Label { settings: self.settings.clone(), inputs, targets, focus, modules };
        let lines = [to_line(&label), to_line(result)].into_iter().chain(result.modules.iter().map(to_line));
        self.files().put(&name, lines.collect())
    }

    pub fn forget_all(&self) {
        self.files().keep_only(0);
    }
}
