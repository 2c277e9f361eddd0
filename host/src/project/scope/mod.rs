//! From paths and settings to jobs: which modules to map, with which adapter, against which tests.

mod foreign;
mod parted;
mod resolver;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use resolver::Resolver;
use sm_sdk::{Project, SourceFile};

use crate::error::{Error, Result};
use crate::project::adapters::Adapter;
use crate::project::context::Context;
use crate::project::settings::FILE_NAME;
use crate::project::tree;
use sm_model::{LeftOut, Omission};

/// What a command is about.
#[derive(Clone)]
pub struct Scope {
    /// The folder that holds the code: the context's root, or a disposable copy of it.
    pub root: PathBuf,
    pub jobs: Vec<Job>,
    /// Jobs that were left out, because their language has no tests here and another has.
    pub untested: Vec<Job>,
    /// The source files that no job has.
    pub left_out: Vec<LeftOut>,
    /// Whether the user named exactly one file, which gives a map and not a project map.
    pub is_one_file: bool,
}

/// One suite, and the modules that are judged by it.
#[derive(Clone)]
pub struct Job {
    pub adapter: Arc<Adapter>,
    pub project: Project,
    /// The project's folder, from the scope's root. The paths below are from the project's folder.
    pub prefix: String,
    pub modules: Vec<Target>,
    /// None means those that the runner chooses.
    pub tests: Vec<String>,
    /// False when there seem to be no tests at all.
    pub has_tests: bool,
    pub candidates: Vec<SourceFile>,
}

#[derive(Clone)]
pub struct Target {
    pub path: String,
    pub language: String,
    /// Whether the user named this very file. One that was only found may be passed over with a warning.
    pub is_named: bool,
}

/// The paths that a command was given, relative to the context's `here`.
#[derive(Clone, Default)]
pub struct Selection {
    pub paths: Vec<PathBuf>,
    pub tests: Vec<PathBuf>,
}

impl Job {
    /// The path of one of its modules, from the scope's root.
    pub fn path_of(&self, target: &Target) -> String {
        tree::join(&self.prefix, &target.path)
    }
}

impl Scope {
    pub fn resolve(context: &Context, selection: &Selection) -> Result<Self> {
        let scope = Self::resolve_in(context, selection, &context.root)?;
        if scope.jobs.is_empty() {
            let known = context.adapters.languages().join(", ");
            return Err(context.adapters.broken().next().cloned().unwrap_or_else(|| {
                Error::input("there is no source file to map").hint(format!(
                    "name a file or a folder, or set `sources` in {FILE_NAME}; the languages are {known}"
                ))
            }));
        }
        context.adapters.broken().for_each(|error| context.console.warn(&error.message));
        Ok(scope)
    }

    /// The same selection in `root`, which may be a copy from another commit and lack some of it.
    pub fn resolve_in(context: &Context, selection: &Selection, root: &Path) -> Result<Self> {
        let resolver = Resolver { context, root };
        let locate = |paths: &[PathBuf]| resolver.locate(&context.here, paths);
        let (paths, tests) = (locate(&selection.paths)?, locate(&selection.tests)?);
        if let Some(outside) = paths.iter().find(|path| Path::new(path).is_absolute()) {
            return Err(Error::input(format!("{outside} is outside the project root, {}", root.display()))
                .hint("pass --cwd with the project's root"));
        }
        let (mut jobs, mut left_out) = (Vec::new(), Vec::new());
        for project in resolver.projects()? {
            left_out.extend(resolver.left_out(&project, &paths)?);
            jobs.extend(resolver.jobs(&project, &paths, &tests)?);
        }
        // A language with sources and no tests, such as the scripts of a Python project's docs, is not meant.
        let any_has_tests = jobs.iter().any(|job| job.has_tests);
        let is_meant =
            |job: &Job| job.has_tests || !any_has_tests || job.modules.iter().any(|target| target.is_named);
        let (jobs, untested): (_, Vec<Job>) = jobs.into_iter().partition(is_meant);
        for job in &untested {
            let paths = job.modules.iter().map(|target| job.path_of(target));
            left_out.extend(paths.map(|path| LeftOut::new(path, Omission::NoTests)));
        }
        let is_one_file = matches!(&paths[..], [only] if context.root.join(only).is_file());
        Ok(Self { root: root.to_owned(), jobs, untested, left_out, is_one_file })
    }
}
