//! Neutral programs, written out by an adapter as a real project.

use std::collections::BTreeMap;
use std::sync::Arc;

use sm_rubric::{Fate, Rubric, Verdict};
use sm_sdk::abi::Request;
use sm_sdk::neutral::Program;
use sm_sdk::operators::NEW_IN_VERSION_4;
use sm_sdk::{Project, RenderRequest, Rendered};
use tempfile::TempDir;

use super::{Version, evaluator};
use crate::error::{Error, Result};
use crate::mapping::job;
use crate::project::adapters::Adapter;
use crate::project::context::Context;
use crate::project::frozen::{Frozen, Lifetime};
use crate::project::scope::{Job, Scope, Target};
use crate::system::files;
use sm_model::Focus;
use sm_model::Survey;

/// One language of one adapter.
#[derive(Clone)]
pub struct Subject {
    pub adapter: Arc<Adapter>,
    pub language: String,
}

/// The verdicts of one program. Under version 2 they are by level. Version 3 has so many operators that one
/// gap would hide the mistakes of a whole level, so there they are by operator.
pub type Cells = BTreeMap<String, Verdict>;

pub struct SampleProject {
    pub scope: Scope,
    pub rendered: Rendered,
    _folder: TempDir,
}

impl SampleProject {
    pub fn build(context: &Context, subject: &Subject, programs: &[Program], spread: bool) -> Result<Self> {
        let folder = files::scratch()?;
        let root = folder.path().join("project");
        std::fs::create_dir(&root).map_err(|error| Error::in_file(&root, error))?;
        let project = Project {
            root: root.clone(),
            copy_of: Some(context.here.clone()),
            runner: context.config.runner.clone(),
            tools: files::tools(),
            ..Default::default()
        };
        let request = RenderRequest {
            project,
            language: subject.language.clone(),
            programs: programs.to_vec(),
            spread,
            ..Default::default()
        };
        let rendered: Rendered = subject.adapter.ask(&Request::Render { request })?;
        if rendered.modules.len() != programs.len() {
            return Err(Error::input("it did not render one module for each program"));
        }
        for file in rendered.modules.iter().chain(&rendered.tests).chain(&rendered.support) {
            files::write(&root.join(&file.path), &file.text)?;
        }
        let target = |module: &sm_sdk::SourceFile| Target {
            path: module.path.clone(),
            language: subject.language.clone(),
            is_named: true,
        };
        let job = Job {
            adapter: subject.adapter.clone(),
            project: rendered.project.clone(),
            prefix: String::new(),
            modules: rendered.modules.iter().map(target).collect(),
            tests: Vec::new(),
            has_tests: true,
            candidates: Vec::new(),
            frozen: None,
        };
        Ok(Self {
            scope: Scope {
                root,
                jobs: vec![job],
                untested: Vec::new(),
                left_out: Vec::new(),
                is_one_file: false,
                frozen: None,
            },
            rendered,
            _folder: folder,
        })
    }

    pub fn job(&self) -> &Job {
        &self.scope.jobs[0]
    }

    /// Its scope, in a copy that its tests can run in.
    pub fn frozen(&self, context: &Context) -> Result<Scope> {
        let frozen =
            Frozen::take(context, &self.scope.root, Lifetime::Disposable, std::time::SystemTime::now())?;
        Ok(self.scope.clone().frozen_in(frozen))
    }

    /// Really maps it, and gives the cells of each program in order.
    pub fn map(&self, context: &Context, version: Version) -> Result<Vec<Cells>> {
        let cells_of = match version {
            Version::Two => by_level,
            Version::Three => by_operator,
            Version::Four => by_new_operator,
        };
        let survey = job::survey(context, &self.frozen(context)?, &Focus::default())?;
        Ok(self.rendered.modules.iter().map(|file| cells_of(&survey, &file.path)).collect())
    }
}

fn by_level(survey: &Survey, path: &str) -> Cells {
    let modules = survey.modules.iter().filter(|module| module.path == path && module.nodes.len() == 1);
    modules
        .flat_map(|module| survey.cells_of(module))
        .map(|cell| (cell.level.name.clone(), cell.verdict()))
        .collect()
}

fn by_operator(survey: &Survey, path: &str) -> Cells {
    let mut cells = Cells::new();
    let sites = survey.modules.iter().filter(|module| module.path == path).flat_map(|module| &module.sites);
    for site in sites.filter(|site| site.verdict() != Verdict::NotApplicable) {
        for mutant in
            site.mutants.iter().filter(|mutant| !site.is_tentative || mutant.fate() != Fate::NotBuilt)
        {
            let verdict = Verdict::of_site(site.ran, [mutant.fate()]);
            cells
                .entry(mutant.operator.clone())
                .and_modify(|worst| *worst = verdict.min(*worst))
                .or_insert(verdict);
        }
    }
    cells
}

fn by_new_operator(survey: &Survey, path: &str) -> Cells {
    let is_new = |(operator, _): &(String, _)| NEW_IN_VERSION_4.contains(&operator.as_str());
    by_operator(survey, path).into_iter().filter(is_new).collect()
}

/// The cells that the evaluator works out.
pub fn expected(rubric: &Rubric, program: &Program, version: Version) -> Cells {
    let verdicts = evaluator::verdicts(program, version).unwrap_or_default();
    if version != Version::Two {
        return verdicts.into_iter().map(|(operator, verdict)| (operator.to_owned(), verdict)).collect();
    }
    let verdict = |operators: &[String]| {
        Verdict::of_cell(operators.iter().filter_map(|operator| verdicts.get(operator.as_str()).copied()))
    };
    rubric.levels.iter().map(|level| (level.name.clone(), verdict(&level.operators))).collect()
}
