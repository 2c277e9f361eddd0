//! The tools and the settings, reduced to a hash that is the same in any checkout and on any machine that has them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sm_model::digest;
use sm_sdk::abi::Request;
use sm_sdk::operators::TIMING_TEST;
use sm_sdk::process::stamps;

use crate::project::adapters::Origin;
use crate::project::context::Context;
use crate::project::scope::Job;
use crate::system::files;

/// Variables that differ between two terminals, editors or CI runs, and that tests have no business reading.
const VOLATILE: &str = "_ PWD OLDPWD SHLVL HOSTNAME WINDOWID STY TMUX* SSH_* TERM TERM_* TERMINFO* COLORTERM ITERM_* KITTY_* \
    WEZTERM_* ALACRITTY_* GHOSTTY_* GNOME_TERMINAL_* KONSOLE_* VTE_* WT_* ZELLIJ* STARSHIP_* PS1 VSCODE_* ELECTRON_* NVIM* \
    VIM* MYVIMRC HELIX_* XDG_SESSION_* INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID SM_JOBS GIT_AUTHOR_* GITHUB_RUN_* \
    GITHUB_SHA GITHUB_REF* GITHUB_HEAD_REF GITHUB_BASE_REF GITHUB_EVENT_* GITHUB_ACTOR* GITHUB_TRIGGERING_ACTOR \
    GITHUB_WORKFLOW_* GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY GITHUB_ARTIFACTS* RUNNER_NAME RUNNER_TRACKING_ID \
    ImageVersion ACTIONS_* CI_JOB_* CI_PIPELINE_* CI_COMMIT_* CI_MERGE_REQUEST_* CI_RUNNER_* CI_CONCURRENT_* \
    PYENV_DIR INIT_CWD DIRENV_* __MISE_* ATUIN_* MCFLY_* P9K_* _P9K_* POSH_*";

pub struct Environment {
    pub hash: String,
    pub outline: Outline,
}

/// Enough of an environment to tell a user how the next one differs.
#[derive(Serialize, Deserialize)]
pub struct Outline {
    /// The hash of all but the variables.
    rest: String,
    /// One byte of each value's hash, which is enough to see that it has changed.
    variables: BTreeMap<String, String>,
}

impl Environment {
    /// `None` if the adapter cannot tell when its tools change.
    pub fn of(context: &Context, job: &Job) -> Option<Self> {
        let project = job.real_project();
        let key = (job.adapter.name().to_owned(), project.root.clone());
        let ask = || job.adapter.ask(&Request::Fingerprint { project }).ok();
        let packages = sm_engine::lock(&context.fingerprints).entry(key).or_insert_with(ask).clone()?;
        let library = match &job.adapter.origin {
            Origin::Library(file) => Some(build_of(file.clone())?),
            Origin::Linked => None,
        };
        let (config, project) = (&context.config, &job.project);
        // The rest of the rubric only says which mutants there are, and each is known by its edits.
        let rubric = &context.rubric;
        let measuring = (rubric.version, rubric.operators(), rubric.table(TIMING_TEST, job.adapter.name()));
        let rest = json!([
            (build_of(crate::system::environment::binary()?)?, library),
            packages,
            (&project.interpreter, &project.runner, &project.runner_args, &project.env, &job.tests),
            (measuring, config.isolate, config.skip_failing, config.limits, &config.writable),
            (config.shared_databases, &config.services),
        ]);
        let hash = |text: &str| digest(text.replace(&*context.root.to_string_lossy(), "<root>"));
        let mut variables: BTreeMap<_, _> = std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), hash(&value.to_string_lossy())))
            .filter(|(name, _)| !is_volatile(name))
            .collect();
        let rest = hash(&rest.to_string());
        let hash = digest(json!([rest, variables]).to_string());
        variables.values_mut().for_each(|value| value.truncate(2));
        Some(Self { hash, outline: Outline { rest, variables } })
    }
}

impl Outline {
    /// The names of the variables that differ in `other`. It is empty if anything else does too.
    pub fn changed_variables(&self, other: &Self) -> BTreeSet<String> {
        let names = self.variables.keys().chain(other.variables.keys());
        let differs = |name: &&String| self.variables.get(*name) != other.variables.get(*name);
        names.filter(|_| self.rest == other.rest).filter(differs).cloned().collect()
    }
}

pub fn is_volatile(name: &str) -> bool {
    let matches =
        |pattern: &str| pattern.strip_suffix('*').map_or(name == pattern, |prefix| name.starts_with(prefix));
    VOLATILE.split_whitespace().any(matches)
}

/// The hash of a program or a library. It is worked out only once for each copy.
fn build_of(file: PathBuf) -> Option<String> {
    let note = files::tools().with_file_name("builds").join(digest(stamps([file.clone()])));
    std::fs::read_to_string(&note).ok().or_else(|| {
        let hash = digest(std::fs::read(file).ok()?);
        let _ = files::write(&note, &hash);
        Some(hash)
    })
}
