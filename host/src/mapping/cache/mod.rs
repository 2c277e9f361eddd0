//! The cache in `.sm/`: whole results, baselines and single outcomes. It may fail in any way at any time, since the
//! answer is always to run again.

mod checksum;
mod environment;
mod inputs;
mod outcomes;
mod recent;
mod recording;
mod results;

use std::path::{Path, PathBuf};

use environment::{Environment, Outline};
use inputs::Inputs;
pub use inputs::{hash_of_file, project_files};
pub use recording::Recording;
pub use results::JobResult;
use results::Results;
use serde_json::json;
use sm_engine::Input;
use sm_model::{Focus, digest};

use crate::error::Result;
use crate::project::context::Context;
use crate::project::scope::Job;
use crate::system::files;

const KEPT_ENVIRONMENTS: usize = 4;

/// The cache of one job.
pub struct Cache<'a> {
    context: &'a Context,
    job: &'a Job,
    /// The folder for this suite in this environment. `None` when the cache is off, or cannot be had.
    folder: Option<PathBuf>,
    /// The tools and the settings, and the files. `None` when nothing may be kept or reused.
    basis: Option<(Environment, Inputs<'a>)>,
}

impl<'a> Cache<'a> {
    /// `root` is the scope's.
    pub fn open(context: &'a Context, root: &'a Path, job: &'a Job) -> Self {
        let state = context.config.cache.then(|| files::state_folder(&context.root));
        if state == Some(None) {
            context.console.detail("nothing is cached, because .sm cannot be written");
        }
        let environment = state.iter().flatten().next().and_then(|_| Environment::of(context, job));
        let suite = state.flatten().map(|state| state.join("cache").join(suite_name(job)));
        let hash = environment.as_ref().map_or("", |environment| &environment.hash);
        let folder = suite.and_then(|suite| own_folder(&suite, hash, job));
        let environment = environment.filter(|_| folder.is_some() && job.candidates.is_empty());
        let basis = environment.map(|environment| (environment, Inputs::now(context, root, job)));
        Self { context, job, folder, basis }
    }

    /// If this environment is new only for its variables, says which they are. Nothing else would tell a user.
    pub fn explain_new_environment(&self) {
        let Some((folder, (Environment { outline, .. }, _))) = self.folders().next().zip(self.basis.as_ref())
        else {
            return;
        };
        let Some(state) = files::state_folder(&self.context.root) else { return };
        // It hints at the values of secrets, so it stays out of the folder that CI carries around.
        let file = state.join("environments").join(suite_name(self.job));
        let last = std::fs::read_to_string(&file).ok().and_then(|line| checksum::from_line::<Outline>(&line));
        let names = Vec::from_iter(last.iter().flat_map(|last| outline.changed_variables(last))).join(", ");
        if !names.is_empty() && recent::latest_first(&folder).is_empty() {
            self.context
                .console
                .note(&format!("the cache starts anew, since these variables have changed: {names}"));
        }
        self.mention_failure(files::write(&file, checksum::to_line(outline)));
    }

    /// Where the adapter may keep things. A copy of another commit shares it with the working tree.
    pub fn adapter_folder(&self) -> Option<PathBuf> {
        let suite = self.folders().next()?.parent()?.to_owned();
        let folder = suite.with_file_name(self.job.adapter.name());
        std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).ok()
    }

    /// A copy of another commit starts from what the working tree has found out, too.
    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let of_checkout = self.folder.iter().filter(|_| self.job.is_of_commit());
        of_checkout.filter_map(|own| Some(own.parent()?.to_owned())).chain(self.folder.clone())
    }

    fn results(&self) -> Option<Results<'_>> {
        let settings = digest(json!((&self.context.rubric, &self.context.config.ignore)).to_string());
        Some(Results {
            folder: self.folder.as_ref().filter(|_| self.basis.is_some())?,
            job: self.job,
            settings,
        })
    }

    /// The result of an earlier command that holds this one's, if nothing that it rests on has changed.
    pub fn last_result(&self, focus: &Focus) -> Option<JobResult> {
        let ((_, inputs), results) = (self.basis.as_ref()?, self.results()?);
        let is_same = |(input, hash): &(Input, String)| inputs.hash(input) == *hash;
        self.folders().find_map(|folder| Results { folder: &folder, ..results.clone() }.find(focus, is_same))
    }

    /// The latest such result under this rubric, whatever else has changed since.
    pub fn outdated_result(&self, focus: &Focus) -> Option<JobResult> {
        let results = self.results()?;
        let folders = recent::latest_first(results.folder.parent()?);
        folders.iter().find_map(|folder| Results { folder, ..results.clone() }.find(focus, |_| true))
    }

    /// `inputs` are what [`Recording::finish`] gave.
    pub fn keep_result(&self, focus: &Focus, result: &JobResult, inputs: Vec<(Input, String)>) {
        self.mention_failure(self.results().map_or(Ok(()), |results| results.keep(focus, result, inputs)));
    }

    /// The results of other commands may rest on a test that has turned out to be flaky.
    pub fn forget_results(&self) {
        for (results, folder) in self.results().iter().cycle().zip(self.folders()) {
            Results { folder: &folder, ..results.clone() }.forget_all();
        }
    }

    fn mention_failure(&self, written: Result<()>) {
        if let Err(error) = written {
            self.context.console.detail(&format!("the cache could not be written: {error}"));
        }
    }
}

fn suite_name(job: &Job) -> String {
    digest(json!([job.adapter.name(), job.prefix, job.tests]).to_string())[..16].to_owned()
}

/// Makes the folder for one environment, so that an editor's results and a terminal's do not push each other out.
fn own_folder(suite: &Path, environment: &str, job: &Job) -> Option<PathBuf> {
    let of_checkout = suite.join(&digest(environment)[..16]);
    if !of_checkout.exists() {
        recent::latest_first(suite)
            .iter()
            .skip(KEPT_ENVIRONMENTS - 1)
            .for_each(|old| drop(std::fs::remove_dir_all(old)));
    }
    let folder = if job.is_of_commit() { of_checkout.join("copy") } else { of_checkout };
    std::fs::create_dir_all(&folder).ok().map(|()| folder)
}
