//! The project's files as they were when a command began, reduced to hashes.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use sm_engine::{Input, lock};
use sm_model::digest;
use sm_sdk::Baseline;
use sm_sdk::process::{entries, stamps};

use super::environment::is_volatile;
use crate::project::context::Context;
use crate::project::frozen::redirected_outputs;
use crate::project::scope::Job;
use crate::project::tree;

/// A larger file is known by its size and its time of change.
const MAX_HASHED_BYTES: u64 = 16 << 20;
/// Two saves within this time may leave a file with the same time of change.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);

pub struct Inputs<'a> {
    context: &'a Context,
    root: &'a Path,
    job: &'a Job,
    /// The hash of each file that git does not ignore.
    pub files: BTreeMap<String, String>,
    /// The hash of each other input, from when it was first asked for.
    others: Mutex<HashMap<Input, String>>,
}

impl<'a> Inputs<'a> {
    /// `root` is the scope's.
    pub fn now(context: &'a Context, root: &'a Path, job: &'a Job) -> Self {
        let inputs =
            Self { context, root, job, files: project_files(context, root), others: Mutex::default() };
        // A module that git ignores can still be named.
        inputs.modules().for_each(|path| drop(inputs.hash(&Input::Content(path))));
        inputs
    }

    /// Whether `input` is no longer as it was when first asked for. Only what is not copied can change.
    pub fn has_changed(&self, input: &Input) -> bool {
        let is_live = |path: &String| {
            !self.root.join(path).canonicalize().is_ok_and(|real| real.starts_with(self.root))
        };
        matches!(input, Input::Content(path) | Input::Presence(path) | Input::Listing(path) if is_live(path))
            && self.hash(input) != self.work_out(input)
    }

    pub fn modules(&self) -> impl Iterator<Item = String> {
        self.job.modules.iter().map(|target| self.job.path_of(target))
    }

    pub fn hash(&self, input: &Input) -> String {
        if let Input::Content(path) = input
            && let Some(hash) = self.files.get(path)
        {
            return hash.clone();
        }
        lock(&self.others).entry(input.clone()).or_insert_with(|| self.work_out(input)).clone()
    }

    fn work_out(&self, input: &Input) -> String {
        let names = |names: BTreeSet<String>| short_digest(Vec::from_iter(names).join("\0"));
        match input {
            Input::Content(path) => hash_of_file(&self.root.join(path)),
            Input::Presence(path) => {
                let kind =
                    self.root.join(path).metadata().map(|meta| if meta.is_dir() { "folder" } else { "file" });
                kind.unwrap_or_default().into()
            }
            Input::Listing(path) => {
                let all = entries(&self.root.join(path))
                    .filter_map(|entry| Some(entry.file_name()?.to_string_lossy().into_owned()));
                names(all.filter(|name| !self.context.walker.foreign_folders.contains(name)).collect())
            }
            Input::Variable(name) => short_digest(format!("{:?}", std::env::var_os(name))),
            Input::Names => names(self.files.keys().cloned().collect()),
            Input::DataNames => {
                names(self.files.keys().filter(|path| !self.is_code(path)).cloned().collect())
            }
        }
    }

    /// Whether `path` is in one of the job's languages.
    pub fn is_code(&self, path: &str) -> bool {
        let mut extensions =
            self.job.adapter.description.languages.iter().flat_map(|language| &language.extensions);
        Path::new(path).extension().is_some_and(|own| extensions.any(|extension| own == &**extension))
    }

    /// What the tests of `baseline` depend on, but for the files that their digests stand for.
    ///
    /// `opened` are the project's files that any program has opened meanwhile, if that is known.
    pub fn of(&self, baseline: &Baseline, opened: Option<Vec<PathBuf>>) -> BTreeSet<Input> {
        let mut inputs = self.files_of(baseline, opened);
        let read = inputs
            .iter()
            .filter_map(|input| if let Input::Content(path) = input { Some(path.clone()) } else { None });
        let tests = baseline.tests.iter().map(|test| tree::join(&self.job.prefix, &test.file));
        let paths = BTreeSet::from_iter(read.chain(tests).chain(self.modules()));
        for path in paths.iter().filter(|path| self.files.contains_key(*path)) {
            inputs.extend(volatile_variables_in(&content(&self.root.join(path))).map(Input::Variable));
        }
        inputs
    }

    fn files_of(&self, baseline: &Baseline, opened: Option<Vec<PathBuf>>) -> BTreeSet<Input> {
        let name = |file: &PathBuf| self.job.name_of(self.root, file);
        let opened = opened.map(|files| BTreeSet::from_iter(files.iter().map(name)));
        let mut inputs: BTreeSet<_> = baseline.files_read.iter().map(name).map(Input::Content).collect();
        let Some(sought) = &baseline.files_sought else {
            inputs.extend(
                self.files.keys().cloned().chain(self.modules()).map(Input::Content).chain([Input::Names]),
            );
            inputs.extend(opened.into_iter().flatten().map(Input::Content));
            return inputs;
        };
        inputs.extend(self.of_lookups(sought, &baseline.folders_listed, baseline));
        // The adapter reads each module to measure it, and knows if the tests load one, unless they do so out of sight.
        let has_others = baseline.tests.iter().any(|test| test.starts_processes);
        let is_all_seen = !has_others && !baseline.tests.iter().any(|test| test.is_opaque);
        let modules: BTreeSet<_> = self.modules().collect();
        inputs.extend((has_others || opened.is_none()).then_some(Input::DataNames));
        let may_be_opened =
            || self.files.keys().filter(|path| !is_all_seen || !self.is_code(path)).cloned().collect();
        let opened = opened.unwrap_or_else(may_be_opened).into_iter();
        inputs.extend(opened.filter(|path| !is_all_seen || !modules.contains(path)).map(Input::Content));
        for path in self.test_files(baseline).filter(|path| !modules.contains(path)) {
            inputs.remove(&Input::Content(path));
        }
        inputs
    }

    /// What depends on the paths that were `sought` and the folders that were `listed`.
    pub fn of_lookups(&self, sought: &[PathBuf], listed: &[PathBuf], baseline: &Baseline) -> Vec<Input> {
        let name = |file: &PathBuf| self.job.name_of(self.root, file);
        // The folders above the project are there wherever it is, and the cache cannot rest on itself.
        let (state, roots) = (self.root.join(".sm"), [self.root, &self.context.root]);
        let sought = sought
            .iter()
            .filter(|path| !roots.iter().any(|root| root.starts_with(path)) && !path.starts_with(&state));
        let test_files = BTreeSet::from_iter(self.test_files(baseline));
        let sought = sought.map(name).filter(|path| !test_files.contains(path)).map(Input::Presence);
        sought.chain(without_walked_foreign_folders(listed).map(name).map(Input::Listing)).collect()
    }

    pub fn test_files(&self, baseline: &Baseline) -> impl Iterator<Item = String> {
        baseline.test_files.iter().map(|path| tree::join(&self.job.prefix, path))
    }
}

/// The variables that the environment's hash leaves out, and that `text` names. The tests may read those.
fn volatile_variables_in(text: &[u8]) -> impl Iterator<Item = String> {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    let names = words.filter(|word| word.len() > 2 && !word[..2].iter().any(u8::is_ascii_lowercase));
    names.flat_map(str::from_utf8).filter(|name| is_volatile(name)).map(String::from)
}

/// Leaves out the folders of version control and of `sm`, where a test came into them by walking the folder above.
/// Those change all the time.
fn without_walked_foreign_folders(listed: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
    let is_walked = |folder: &&PathBuf| {
        tree::FOREIGN_FOLDERS.iter().any(|name| folder.ends_with(name))
            && listed.iter().any(|other| folder.parent() == Some(other))
    };
    let walked = Vec::from_iter(listed.iter().filter(is_walked));
    listed.iter().filter(move |path| !walked.iter().any(|folder| path.starts_with(folder)))
}

/// The file need not exist.
pub fn hash_of_file(file: &Path) -> String {
    short_digest(content(file))
}

fn short_digest(bytes: impl AsRef<[u8]>) -> String {
    digest(bytes)[..24].to_owned()
}

/// Saving a map beside the code is no change to the project. `sm`'s JSON is one line with one of these marks.
fn is_own_output(content: &[u8]) -> bool {
    const MARKS: [&str; 3] = [r#""rubric_version":"#, r#"_ref":"sha256:"#, r#""name":"Shadow Mirror""#];
    const STARTS: [&str; 2] = ["<!doctype html><!-- sm -->", "<!-- shadow-mirror-delta -->"];
    let Ok(text) = str::from_utf8(content) else { return false };
    STARTS.iter().any(|start| text.starts_with(start))
        || text.starts_with("{\"")
            && text.lines().count() == 1
            && MARKS.iter().any(|mark| text.contains(mark))
}

/// A file is read again only if it has changed.
fn hash_unless_output(file: &Path) -> Option<String> {
    type Known = HashMap<PathBuf, (String, Option<String>)>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    let stamp = stamps([file.to_owned()]);
    if let Some((_, hash)) = lock(&KNOWN).get(file).filter(|(then, _)| *then == stamp) {
        return hash.clone();
    }
    let age = file.metadata().ok().and_then(|meta| meta.modified().ok()?.elapsed().ok());
    let hash = Some(content(file)).filter(|content| !is_own_output(content)).map(short_digest);
    if age > Some(CLOCK_GRAIN) {
        lock(&KNOWN).insert(file.to_owned(), (stamp, hash.clone()));
    }
    hash
}

/// The hash of each file of the project that git does not ignore.
pub fn project_files(context: &Context, root: &Path) -> BTreeMap<String, String> {
    let redirected = redirected_outputs();
    let hash = |path: String| {
        let file = root.join(&path);
        let is_redirected = file.metadata().is_ok_and(|meta| redirected.contains(&(meta.dev(), meta.ino())));
        let hash = (!is_redirected).then(|| hash_unless_output(&file)).flatten()?;
        Some((path, hash))
    };
    context.walker.files(root, root).into_iter().filter_map(hash).collect()
}

/// What stands for the content of `file`, which need not exist.
fn content(file: &Path) -> Vec<u8> {
    match file.metadata() {
        Ok(meta) if meta.is_file() && meta.len() <= MAX_HASHED_BYTES => {
            std::fs::read(file).unwrap_or_default()
        }
        Ok(meta) if meta.is_file() => {
            format!("{:?}", (meta.len(), meta.ctime(), meta.ctime_nsec())).into_bytes()
        }
        Ok(_) => b"\0not a file".into(),
        Err(_) => b"\0absent".into(),
    }
}
