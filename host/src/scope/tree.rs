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

/// What a walk through a folder found. All paths are relative to the root.
#[derive(Default)]
pub struct Listing {
    /// Sorted.
    pub files: Vec<String>,
    /// Files whose names are not UTF-8, spelled as nearly as may be.
    pub misnamed: Vec<String>,
    /// Folders that could not be opened, each with the cause.
    pub closed: Vec<(String, String)>,
}

/// The files under `folder` that `.gitignore` lets through, sorted, as paths relative to `root`.
pub fn files(root: &Path, folder: &Path) -> Vec<String> {
    list(root, folder).files
}

pub fn list(root: &Path, folder: &Path) -> Listing {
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
    let spelled = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();
    let mut listing = Listing::default();
    for entry in walk.build() {
        match entry {
            Ok(entry) if !entry.path().is_file() => {}
            Ok(entry) => match relative(root, entry.path()) {
                Some(path) => listing.files.push(path),
                None => listing.misnamed.push(spelled(entry.path())),
            },
            Err(ignore::Error::WithPath { path, err }) if err.is_io() => {
                listing.closed.push((spelled(&path), err.to_string()));
            }
            Err(_) => {}
        }
    }
    listing.files.sort();
    listing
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
