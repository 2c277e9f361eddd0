//! This process's own environment: its variables, and where its binary is.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;

/// The variables that tie git to one repository. git sets them for its hooks. A test that inherited them and
/// ran `git commit` in a folder of its own would commit to the user's branch.
const REPOSITORY_VARIABLES: [&str; 16] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

static NAMED_REPOSITORY: OnceLock<Vec<(&str, OsString)>> = OnceLock::new();

/// Takes git's repository variables out of this process, and so out of all that it or any adapter starts.
///
/// It must be the first thing that `main` does.
pub fn leave_repository() {
    let absolute = |name| Some((name, std::path::absolute(std::env::var_os(name)?).ok()?.into()));
    let mut named: Vec<_> = ["GIT_DIR", "GIT_WORK_TREE"].into_iter().filter_map(absolute).collect();
    if let ([("GIT_DIR", _)], Ok(here)) = (&named[..], std::env::current_dir()) {
        // git would take the current folder for the top, which is wrong in a hook that has changed folder.
        let top = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
        named.push(("GIT_WORK_TREE", top.into()));
    }
    NAMED_REPOSITORY.get_or_init(|| named);
    for name in REPOSITORY_VARIABLES {
        // SAFETY: no other thread exists yet, so nothing can be reading the environment.
        unsafe { std::env::remove_var(name) };
    }
}

/// The variables with which `sm`'s own git finds the repository that `sm` was started in, if they were set.
pub fn named_repository() -> &'static [(&'static str, OsString)] {
    NAMED_REPOSITORY.get().map_or(&[], Vec::as_slice)
}

/// The real path of this binary. Without `/proc`, it is found as the shell found it.
pub fn binary() -> Option<PathBuf> {
    let as_called = || {
        let name = PathBuf::from(std::env::args_os().next()?);
        if name.components().count() > 1 { Some(name) } else { sm_sdk::process::find_program(name) }
    };
    std::env::current_exe().ok().or_else(as_called)?.canonicalize().ok()
}
