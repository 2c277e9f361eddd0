//! The files of a project.

use std::path::Path;

use ignore::WalkBuilder;

/// Folders that are never a project's own, whether or not git ignores them.
const FOREIGN: [&str; 11] = [
    ".git",
    ".hg",
    ".sm",
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
];
/// A folder that holds one of these is an environment or a cache.
const FOREIGN_MARKERS: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

/// The files under `folder` that `.gitignore` lets through, sorted, as paths relative to `root`.
pub fn files(root: &Path, folder: &Path) -> Vec<String> {
    let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let mut walk = WalkBuilder::new(folder);
    walk.hidden(false)
        .ignore(false)
        .require_git(is_in_repository)
        .parents(is_in_repository || folder != root);
    walk.filter_entry(|entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_marked = is_folder && FOREIGN_MARKERS.iter().any(|marker| entry.path().join(marker).exists());
        !is_marked && !FOREIGN.iter().any(|name| entry.file_name() == *name)
    });
    let files = walk.build().flatten().filter(|entry| entry.path().is_file());
    let mut paths: Vec<_> = files.filter_map(|entry| relative(root, entry.path())).collect();
    paths.sort();
    paths
}

/// `file` as a path from `root`, if it is inside it. The root itself is the empty path.
pub fn relative(root: &Path, file: &Path) -> Option<String> {
    Some(file.strip_prefix(root).ok()?.to_str()?.to_owned())
}

pub fn is_inside(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

pub fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() { path.to_owned() } else { format!("{folder}/{path}") }
}

/// `path` as a path from `folder`, which it need not be inside.
pub fn rebase(path: &str, folder: &str) -> String {
    match relative(Path::new(folder), Path::new(path)) {
        Some(inside) if inside.is_empty() => ".".to_owned(),
        Some(inside) => inside,
        None if Path::new(path).is_absolute() => path.to_owned(),
        None => "../".repeat(folder.split('/').count()) + path,
    }
}
