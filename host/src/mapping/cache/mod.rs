//! The cache in `.sm/`: whole results, and single outcomes. It may fail in any way at any time, since the answer
//! is always to run again.

mod checksum;
mod inputs;
mod outcomes;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use outcomes::OutcomeFile;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sm_model::{Focus, LeftOut, Module, SuiteSummary, digest};
use sm_sdk::Baseline;

use crate::error::Result;
use crate::project::context::Context;
use crate::project::scope::Job;
use crate::project::tree;
use crate::system::files;

/// How many results of different commands are kept for one suite.
const KEPT_RESULTS: usize = 8;

/// What one job adds to a survey.
#[derive(Default, Serialize, Deserialize)]
pub struct JobResult {
    pub modules: Vec<Module>,
    pub instrumentation: BTreeSet<String>,
    pub suite: SuiteSummary,
    pub left_out: Vec<LeftOut>,
}

#[derive(Serialize, Deserialize)]
struct KeptResult<R> {
    key: String,
    /// The hashes of the files that the tests read, and that the key does not cover.
    also_read: BTreeMap<PathBuf, String>,
    result: R,
}

/// The cache of one job.
pub struct Cache<'a> {
    context: &'a Context,
    root: &'a Path,
    job: &'a Job,
    /// This suite's folder. `None` when the cache is off, or cannot be had.
    folder: Option<PathBuf>,
    /// The hash of the tools and the settings. `None` when nothing may be kept or reused.
    environment: Option<String>,
    /// The hash of each file of the project, as it was when the job began.
    files: BTreeMap<String, String>,
}

impl<'a> Cache<'a> {
    /// `root` is the scope's.
    pub fn open(context: &'a Context, root: &'a Path, job: &'a Job) -> Self {
        let suite =
            json!([job.adapter.name(), job.prefix, job.tests, job.project.copy_of.is_some()]).to_string();
        let state = context.config.cache.then(|| files::state_folder(&context.root));
        if state == Some(None) {
            context.console.detail("nothing is cached, because .sm cannot be written");
        }
        let folder = state.flatten().map(|state| state.join("cache").join(&digest(suite)[..16]));
        let may_keep = folder.is_some() && job.candidates.is_empty();
        let environment = may_keep.then(|| inputs::environment(context, job)).flatten();
        let files = environment.iter().flat_map(|_| inputs::project_files(context, root)).collect();
        Self { context, root, job, folder, environment, files }
    }

    /// Where the adapter may keep things. A disposable copy has none, since its paths never come again.
    pub fn adapter_folder(&self) -> Option<PathBuf> {
        let suite = self.folder.as_ref().filter(|_| self.job.project.copy_of.is_none())?;
        let folder = suite.with_file_name(self.job.adapter.name());
        std::fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).ok()
    }

    /// The engine's store, for a run that starts from `baseline`.
    pub fn outcomes(&self, baseline: &Baseline) -> OutcomeFile {
        let Some(folder) = &self.folder else { return OutcomeFile::default() };
        let mut others = self.files.clone();
        self.job.modules.iter().for_each(|target| drop(others.remove(&self.job.path_of(target))));
        let hash = |environment| digest(json!([environment, others, self.also_read(baseline)]).to_string());
        OutcomeFile::open(folder.join("outcomes"), self.environment.as_ref().map(hash))
    }

    pub fn close(&self, outcomes: OutcomeFile) {
        self.mention_failure(outcomes.close(self.environment.is_some() && self.is_tree_unchanged()));
    }

    /// The last result of this very command, if nothing at all has changed. A full result also serves for verdicts.
    pub fn last_result(&self, focus: &Focus) -> Option<JobResult> {
        let in_full = focus.verdicts_only.then(|| Focus { verdicts_only: false, ..focus.clone() });
        [focus].into_iter().chain(&in_full).find_map(|focus| {
            let (file, key) = self.place_of_result(focus)?;
            let kept: KeptResult<JobResult> = checksum::from_line(&std::fs::read_to_string(file).ok()?)?;
            let is_same =
                |(file, hash): (&PathBuf, &String)| digest(inputs::content(&self.root.join(file))) == *hash;
            (kept.key == key && kept.also_read.iter().all(is_same)).then_some(kept.result)
        })
    }

    pub fn keep_result(&self, focus: &Focus, result: &JobResult, baseline: &Baseline) {
        let Some((file, key)) = self.place_of_result(focus).filter(|_| self.is_tree_unchanged()) else {
            return;
        };
        let kept = KeptResult { key, also_read: self.also_read(baseline), result };
        self.mention_failure(files::write(&file, checksum::to_line(&kept)));
        let mut all = self.result_files();
        all.sort_by_cached_key(|other| other.metadata().and_then(|meta| meta.modified()).ok());
        all.iter().rev().skip(KEPT_RESULTS).for_each(|old| drop(std::fs::remove_file(old)));
    }

    /// The results of other commands may rest on a test that has turned out to be flaky.
    pub fn forget_results(&self) {
        self.result_files().iter().for_each(|file| drop(std::fs::remove_file(file)));
    }

    fn result_files(&self) -> Vec<PathBuf> {
        let files = self.folder.iter().flat_map(|folder| sm_sdk::process::entries(folder));
        files.filter(|file| file.extension().is_some_and(|extension| extension == "findings")).collect()
    }

    /// The file and the key of a whole result.
    fn place_of_result(&self, focus: &Focus) -> Option<(PathBuf, String)> {
        let (folder, environment) = (self.folder.as_ref()?, self.environment.as_ref()?);
        let targets: Vec<_> =
            self.job.modules.iter().map(|target| (&target.path, &target.language, target.is_named)).collect();
        let command = digest(json!([targets, focus]).to_string());
        // A module that git ignores can still be named.
        let hash = |path| digest(inputs::content(&self.job.project.root.join(path)));
        let modules: Vec<_> = self.job.modules.iter().map(|target| hash(&target.path)).collect();
        let key = digest(json!([environment, self.files, command, modules]).to_string());
        Some((folder.join(format!("{}.findings", &command[..16])), key))
    }

    /// If a file was saved while the tests ran, nobody knows which text they saw.
    fn is_tree_unchanged(&self) -> bool {
        inputs::project_files(self.context, self.root) == self.files
    }

    fn also_read(&self, baseline: &Baseline) -> BTreeMap<PathBuf, String> {
        let hash = |file: &PathBuf| match tree::relative(self.root, file) {
            Some(path) if self.files.contains_key(&path) => None,
            path => Some((path.map_or(file.clone(), PathBuf::from), digest(inputs::content(file)))),
        };
        baseline.files_read.iter().filter_map(hash).collect()
    }

    fn mention_failure(&self, written: Result<()>) {
        if let Err(error) = written {
            self.context.console.detail(&format!("the cache could not be written: {error}"));
        }
    }
}
