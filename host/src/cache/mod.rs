//! The cache in `.sm/`. It may fail in any way at any time: the answer is always to run again.

mod footprint;
mod inputs;
mod log;
mod outcomes;
mod units;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use outcomes::{Outcomes, Recall};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sm_sdk::Baseline;

use crate::context::Context;
use crate::engine::{Findings, Focus};
use crate::files::{self, digest};
use crate::scope::{Job, Scope, tree};

/// How many results of different commands are kept for one suite.
const KEPT_FINDINGS: usize = 8;

pub struct Cache<'a> {
    root: &'a Path,
    job: &'a Job,
    /// This suite's folder. `None` when the cache is off, or cannot be had.
    folder: Option<PathBuf>,
    /// `None` when nothing may be kept or reused, though old killers are still good hints.
    environment: Option<String>,
    files: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Snapshot<F> {
    key: String,
    /// The hashes of files that the tests read and that the key does not cover.
    also_read: BTreeMap<PathBuf, String>,
    findings: F,
}

impl<'a> Cache<'a> {
    pub fn open(context: &Context, scope: &'a Scope, job: &'a Job) -> Self {
        let suite =
            json!([job.adapter.name(), job.prefix, job.tests, job.project.copy_of.is_some()]).to_string();
        let state = context.config.cache.then(|| files::state_folder(&context.root)).flatten();
        let folder = state.map(|state| state.join("cache").join(&digest(suite)[..16]));
        let environment = folder
            .as_ref()
            .filter(|_| job.candidates.is_empty())
            .and_then(|_| inputs::environment(context, job));
        let files = if environment.is_some() { inputs::project_files(&scope.root) } else { BTreeMap::new() };
        Self { root: &scope.root, job, folder, environment, files }
    }

    /// A cache that holds nothing and keeps nothing.
    pub fn none(scope: &'a Scope, job: &'a Job) -> Self {
        Self { root: &scope.root, job, folder: None, environment: None, files: BTreeMap::new() }
    }

    /// Where the adapter may keep things. A disposable copy's paths never come again.
    pub fn adapter_folder(&self) -> Option<PathBuf> {
        let folder = self
            .folder
            .as_ref()
            .filter(|_| self.job.project.copy_of.is_none())?
            .with_file_name(self.job.adapter.name());
        std::fs::create_dir_all(&folder).ok().and_then(|()| folder.canonicalize().ok())
    }

    /// The hash of all but the job's modules.
    pub fn surroundings(&self) -> Option<String> {
        let mut files = self.files.clone();
        self.job
            .modules
            .iter()
            .for_each(|target| drop(files.remove(&tree::join(&self.job.prefix, &target.path))));
        Some(digest(json!([self.environment.as_ref()?, files]).to_string()))
    }

    /// The file and the key of a whole result.
    fn snapshot(&self, focus: &Focus) -> Option<(PathBuf, String)> {
        let targets = self.job.modules.iter().map(|target| (&target.path, &target.language));
        let command = digest(json!([targets.clone().collect::<Vec<_>>(), focus]).to_string());
        // A module that git ignores can still be named.
        let modules: Vec<_> =
            targets.map(|(path, _)| digest(inputs::content(&self.job.project.root.join(path)))).collect();
        let key = digest(json!([self.environment.as_ref()?, self.files, command, modules]).to_string());
        Some((self.folder.as_ref()?.join(format!("{}.findings", &command[..16])), key))
    }

    /// The last result of this very command, if nothing at all has changed.
    pub fn findings(&self, focus: &Focus) -> Option<Findings> {
        let (file, key) = self.snapshot(focus)?;
        let snapshot: Snapshot<Findings> = unseal(&std::fs::read_to_string(file).ok()?)?;
        let is_same =
            |(file, hash): (&PathBuf, &String)| digest(inputs::content(&self.root.join(file))) == *hash;
        (snapshot.key == key && snapshot.also_read.iter().all(is_same)).then_some(snapshot.findings)
    }

    pub fn keep_findings(&self, focus: &Focus, findings: &Findings, baseline: &Baseline) {
        let Some((file, key)) = self.snapshot(focus).filter(|_| self.is_tree_unchanged()) else { return };
        let _ = files::write(&file, seal(&Snapshot { key, also_read: self.also_read(baseline), findings }));
        let mut kept: Vec<_> = sm_sdk::process::entries(file.parent().unwrap_or(&file)).collect();
        kept.retain(|other| other.extension() == file.extension());
        kept.sort_by_cached_key(|other| {
            std::cmp::Reverse(other.metadata().and_then(|meta| meta.modified()).ok())
        });
        kept.iter().skip(KEPT_FINDINGS).for_each(|old| drop(std::fs::remove_file(old)));
    }

    /// A result is of no known tree if a file was saved while the tests ran.
    fn is_tree_unchanged(&self) -> bool {
        inputs::project_files(self.root) == self.files
    }

    fn also_read(&self, baseline: &Baseline) -> BTreeMap<PathBuf, String> {
        let hash = |file: &PathBuf| match tree::relative(self.root, file) {
            Some(path) if self.files.contains_key(&path) => None,
            path => Some((path.map_or(file.clone(), PathBuf::from), digest(inputs::content(file)))),
        };
        baseline.files_read.iter().filter_map(hash).collect()
    }
}

fn short(text: &str) -> String {
    digest(text)[..32].to_owned()
}

/// One line of JSON behind its own hash, so that damage is noticed.
fn seal(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).unwrap_or_default();
    format!("{} {json}\n", &digest(&json)[..16])
}

fn unseal<T: DeserializeOwned>(line: &str) -> Option<T> {
    let (hash, json) = line.trim_end().split_once(' ')?;
    (digest(json)[..16] == *hash).then(|| serde_json::from_str(json).ok()).flatten()
}
