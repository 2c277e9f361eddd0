//! The folders that `sm` keeps things in.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::write;
use crate::error::{Error, Result};

/// A private folder that is removed on drop, or after this process is killed. Its path is a real one.
pub fn scratch() -> Result<TempDir> {
    let parent = std::env::temp_dir();
    let private = PermissionsExt::from_mode(0o700);
    let folder = parent
        .canonicalize()
        .and_then(|parent| tempfile::Builder::new().prefix("sm-").permissions(private).tempdir_in(parent))
        .map_err(|error| {
            Error::in_file(&parent, error).hint("set TMPDIR to a folder that you may write to")
        })?;
    sm_sdk::process::remove_if_killed(folder.path());
    Ok(folder)
}

/// The project's `.sm/`, which ignores itself in git. A read-only checkout has none.
pub fn state_folder(root: &Path) -> Option<PathBuf> {
    let folder = root.join(".sm");
    let ignore = folder.join(".gitignore");
    (ignore.is_file() || write(&ignore, "*\n").is_ok()).then_some(folder)
}

/// `sm`'s folder under the XDG base that `variable` names, or else under `fallback` in the home folder.
fn user_folder(variable: &str, fallback: &str) -> PathBuf {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.unwrap_or_else(|| std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(fallback)).join("sm")
}

/// Where adapters keep the tools that they install.
pub fn tools() -> PathBuf {
    user_folder("XDG_CACHE_HOME", ".cache").join("tools")
}

pub fn user_data() -> PathBuf {
    user_folder("XDG_DATA_HOME", ".local/share")
}
