//! Everything outside `sm` that a result can depend on, reduced to hashes.

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::json;
use sm_sdk::abi::Request;
use sm_sdk::process::stamps;

use crate::project::adapters::Origin;
use crate::project::context::Context;
use crate::project::scope::Job;
use sm_model::digest;

/// A larger file is known by its size and its time of change.
const MAX_HASHED_BYTES: u64 = 16 << 20;

/// Variables that differ between two shells or two CI runs, and that tests have no business reading.
const VOLATILE: &str = "_ PWD OLDPWD SHLVL WINDOWID STY TMUX* SSH_* TERM_SESSION_ID ITERM_* VSCODE_* \
    XDG_SESSION_* INVOCATION_ID JOURNAL_STREAM SM_JOBS GIT_AUTHOR_* GITHUB_RUN_* GITHUB_SHA GITHUB_WORKFLOW_SHA \
    GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY RUNNER_NAME RUNNER_TRACKING_ID \
    ACTIONS_* CI_JOB_* CI_PIPELINE_* CI_COMMIT_*";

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

/// The tools and the settings. `None` if the adapter cannot tell when its tools change.
pub fn environment(context: &Context, job: &Job) -> Option<String> {
    let packages: String = job.adapter.ask(&Request::Fingerprint { project: job.project.clone() }).ok()?;
    let library = match &job.adapter.origin {
        Origin::Library(file) => Some(file.clone()),
        Origin::Linked => None,
    };
    let is_volatile = |name: &str| {
        VOLATILE.split_whitespace().any(|pattern| {
            pattern.strip_suffix('*').map_or(name == pattern, |prefix| name.starts_with(prefix))
        })
    };
    let variables = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
    let (config, project) = (&context.config, &job.project);
    let inputs = json!([
        stamps([crate::system::environment::binary()?].into_iter().chain(library)),
        packages,
        variables.filter(|(name, _)| !is_volatile(name)).collect::<BTreeMap<_, _>>(),
        (&project.interpreter, &project.runner_args, &project.env, &job.tests, &job.candidates),
        (&context.rubric, config.isolate, config.skip_failing, config.limits, &config.ignore),
    ]);
    Some(digest(inputs.to_string()))
}

/// The hash of each file of the project that git does not ignore.
pub fn project_files(context: &Context, root: &Path) -> BTreeMap<String, String> {
    let inode = |stream: std::os::fd::BorrowedFd<'_>| {
        let meta = std::fs::File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
        Some((meta.dev(), meta.ino()))
    };
    let redirected = [inode(std::io::stdout().as_fd()), inode(std::io::stderr().as_fd())];
    let hash = |path: String| {
        let file = root.join(&path);
        let is_redirected =
            file.metadata().is_ok_and(|meta| redirected.contains(&Some((meta.dev(), meta.ino()))));
        let content = content(&file);
        let is_output = is_redirected || is_own_output(&content);
        (!is_output).then(|| (path, digest(content)))
    };
    context.walker.files(root, root).into_iter().filter_map(hash).collect()
}

/// What stands for the content of `file`, which need not exist.
pub fn content(file: &Path) -> Vec<u8> {
    match file.metadata() {
        Ok(meta) if meta.is_file() && meta.len() <= MAX_HASHED_BYTES => {
            std::fs::read(file).unwrap_or_default()
        }
        Ok(meta) if meta.is_file() => stamps([file.to_owned()]).into_bytes(),
        Ok(_) => b"\0not a file".into(),
        Err(_) => b"\0absent".into(),
    }
}
