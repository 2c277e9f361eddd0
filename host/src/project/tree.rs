//! The files of a project, and the paths between them.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::project::adapters::Registry;

/// The folders of version control, and `sm`'s own.
pub const FOREIGN_FOLDERS: [&str; 3] = [".git", ".hg", ".sm"];
/// A folder that holds one of these is a cache or an environment, of any language.
const FOREIGN_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "conda-meta"];

/// Lists a project's own files. It passes over foreign folders, whether or not git ignores them.
#[derive(Clone)]
pub struct Walker {
    pub foreign_folders: Vec<String>,
    pub foreign_markers: Vec<String>,
    /// The names that show a folder to be some project's.
    pub root_markers: Vec<String>,
}

/// What a walk through a folder found. Paths that are text are relative to the root.
#[derive(Default)]
pub struct Listing {
    /// Sorted.
    pub files: Vec<String>,
    /// Absolute, with the one that was walked.
    pub folders: Vec<PathBuf>,
    /// Files whose names are not UTF-8, spelled as nearly as may be.
    pub misnamed: Vec<String>,
    /// Folders that could not be opened, each with the cause.
    pub closed: Vec<(String, String)>,
}

impl Walker {
    /// One that also passes over what any of the `adapters` calls foreign.
    pub fn new(adapters: &Registry) -> Self {
        let mut foreign_folders = Vec::from(FOREIGN_FOLDERS.map(String::from));
        let mut foreign_markers = Vec::from(FOREIGN_MARKERS.map(String::from));
        let mut root_markers = Vec::from([".git", "node_modules"].map(String::from));
        for adapter in adapters.working() {
            root_markers.extend_from_slice(&adapter.description.root_markers);
            foreign_folders.extend_from_slice(&adapter.description.foreign_folders);
            foreign_markers.extend_from_slice(&adapter.description.foreign_markers);
        }
        Self { foreign_folders, foreign_markers, root_markers }
    }

    /// The files under `folder` that git tracks or `.gitignore` lets through, sorted, as paths relative to `root`.
    pub fn files(&self, root: &Path, folder: &Path) -> Vec<String> {
        self.list(root, folder).files
    }

    pub fn list(&self, root: &Path, folder: &Path) -> Listing {
        let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let mut walk = WalkBuilder::new(folder);
        walk.hidden(false)
            .ignore(false)
            .require_git(is_in_repository)
            .parents(is_in_repository || folder != root);
        let Self { foreign_folders, foreign_markers, .. } = self.clone();
        walk.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let is_marked =
                is_folder && foreign_markers.iter().any(|marker| entry.path().join(marker).exists());
            !is_marked && !foreign_folders.iter().any(|name| entry.file_name() == name.as_str())
        });
        let spelled = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned();
        let mut listing = Listing::default();
        for entry in walk.build() {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {
                    listing.folders.push(entry.into_path())
                }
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
        let is_foreign = |place: &Path| {
            self.foreign_folders.iter().any(|name| place.ends_with(name))
                || self.foreign_markers.iter().any(|marker| place.join(marker).exists())
        };
        let is_own = |file: &&PathBuf| {
            file.is_file() && !file.ancestors().take_while(|place| *place != folder).any(is_foreign)
        };
        let tracked = if is_in_repository { super::git::tracked_but_ignored(folder) } else { Vec::new() };
        listing.files.extend(tracked.iter().filter(is_own).filter_map(|file| relative(root, file)));
        listing.files.sort();
        listing.files.dedup();
        listing
    }
}

/// `file` as a path from `root`, if it is inside it. The root itself is the empty path.
pub fn relative(root: &Path, file: &Path) -> Option<String> {
    Some(file.strip_prefix(root).ok()?.to_str()?.to_owned())
}

/// `file` as a path from `root`, which it need not be inside. Both are absolute.
pub fn path_from(root: &Path, file: &Path) -> String {
    let way = |(up, folder): (usize, &Path)| {
        Some("../".repeat(up) + &file.strip_prefix(folder).ok()?.to_string_lossy())
    };
    root.ancestors().enumerate().find_map(way).unwrap_or_default()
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
