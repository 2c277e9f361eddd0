//! From paths and settings to jobs: which modules to map, with which adapter, against which tests.

mod foreign;
mod parted;
mod resolver;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use resolver::Resolver;
use sm_sdk::{Project, SourceFile};

use crate::error::{Error, Result};
use crate::project::adapters::Adapter;
use crate::project::context::Context;
use crate::project::frozen::{Frozen, Lifetime};
use crate::project::git::Git;
use crate::project::settings::FILE_NAME;
use crate::project::tree;
use sm_model::{LeftOut, Omission};

/// A project that is still changing after this many copies is taken as it is.
const MOST_COPIES: usize = 10;

/// What a command is about.
#[derive(Clone)]
pub struct Scope {
    /// The folder that holds the code: the context's root, or its [frozen](Self::frozen_in) copy.
    pub root: PathBuf,
    pub jobs: Vec<Job>,
    /// Jobs that were left out, because their language has no tests here and another has.
    pub untested: Vec<Job>,
    /// The source files that no job has.
    pub left_out: Vec<LeftOut>,
    /// Whether the user named exactly one file, which gives a map and not a project map.
    pub is_one_file: bool,
    pub frozen: Option<Arc<Frozen>>,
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
    /// The copy that its project is in. Its tests can be run only if it has one.
    pub frozen: Option<Arc<Frozen>>,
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
    /// Its project where the user has it, with the tools that are installed there.
    pub fn real_project(&self) -> Project {
        let root = self.frozen.as_ref().map(|frozen| frozen.moment.real_path(&self.project.root));
        let root = root.unwrap_or(self.project.root.clone());
        Project {
            copy_of: self.project.copy_of.clone().filter(|checkout| *checkout != root),
            root,
            ..self.project.clone()
        }
    }

    pub fn is_of_commit(&self) -> bool {
        self.frozen.as_ref().is_some_and(|frozen| frozen.is_of_commit)
    }

    /// What the cache calls a file that its tests use: a path from the scope's `root`, if it is in the repository.
    pub fn name_of(&self, root: &Path, file: &Path) -> String {
        match &self.frozen {
            Some(frozen) if frozen.moment.real_path(file) != file => tree::path_from(root, file),
            _ => file.to_string_lossy().into_owned(),
        }
    }

    /// The path of one of its modules, from the scope's root.
    pub fn path_of(&self, target: &Target) -> String {
        tree::join(&self.prefix, &target.path)
    }
}

impl Scope {
    /// The index of the job that has the module at `path`.
    pub fn job_of(&self, path: &str) -> usize {
        let holds_it = |job: &Job| job.modules.iter().any(|target| job.path_of(target) == path);
        self.jobs.iter().position(holds_it).unwrap_or(0)
    }

    /// Freezes the scope that `read` gives. It reads again if the project has changed meanwhile, so that all which it
    /// has found out is true of the copy. `first` is what it has given already, and when it began that.
    pub fn at_one_moment<T>(
        context: &Context,
        mut first: Option<(SystemTime, (Self, T))>,
        read: impl Fn() -> Result<(Self, T)>,
    ) -> Result<(Self, T)> {
        for copies in 1.. {
            let (since, (scope, more)) =
                first.take().map_or_else(|| Ok::<_, Error>((SystemTime::now(), read()?)), Ok)?;
            let frozen = Frozen::take(context, &context.root, Lifetime::Kept, since)?;
            // A log may never stop changing, so only code is waited for.
            let is_code = |path: &&PathBuf| context.adapters.for_file(&path.to_string_lossy()).is_ok();
            let restless = frozen.moment.changed.iter().find(|path| copies < 3 || is_code(path));
            if let Some(path) = restless.filter(|_| copies == MOST_COPIES) {
                let path = path.display();
                context
                    .console
                    .warn(&format!("{path} kept changing while sm copied it, so this may mix two versions"));
            } else if restless.is_some() {
                context.interrupt.check()?;
                std::thread::sleep(std::time::Duration::from_millis(10 * copies as u64));
                continue;
            }
            return Ok((scope.frozen_in(frozen), more));
        }
        unreachable!("the last copy is taken")
    }

    /// The selection, in a copy of the project as it is now.
    pub fn now(context: &Context, selection: &Selection) -> Result<Self> {
        if context.is_tracked_only {
            let frozen = Frozen::take(context, &context.root, Lifetime::Kept, SystemTime::now())?;
            Git::open(&context.root)?.remove_untracked(&frozen.moment)?;
            return Self::of_frozen(context, selection, frozen);
        }
        Ok(Self::at_one_moment(context, None, || Ok((Self::resolve(context, selection)?, ())))?.0)
    }

    /// The selection in `frozen`, which may be of a commit that lacks some of it.
    pub fn of_frozen(context: &Context, selection: &Selection, frozen: Frozen) -> Result<Self> {
        Ok(Self::resolve_in(context, selection, &frozen.root)
            .map_err(|error| frozen.as_real(error))?
            .frozen_in(frozen))
    }

    /// The same scope, with its files read from `frozen`.
    pub fn frozen_in(mut self, frozen: Frozen) -> Self {
        let frozen = Arc::new(frozen);
        for job in self.jobs.iter_mut().chain(&mut self.untested) {
            let real = frozen.moment.real_path(&job.project.root);
            job.project.root = frozen.moment.place_of(&real);
            job.project.copy_of.get_or_insert(real);
            job.frozen = Some(frozen.clone());
        }
        Self { root: frozen.root.clone(), frozen: Some(frozen), ..self }
    }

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
        Ok(Self { root: root.to_owned(), jobs, untested, left_out, is_one_file, frozen: None })
    }
}
