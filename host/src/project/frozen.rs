//! The project at one moment, or as one commit has it. The host reads it there, and sandboxes are made from it.

use std::fs::{File, TryLockError};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use sm_sandbox::{Layout, Moment, Sandbox, Store};
use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::project::context::Context;
use crate::project::git::Git;
use crate::system::files;

pub struct Frozen {
    pub moment: Arc<Moment>,
    /// The copy of the root.
    pub root: PathBuf,
    /// Whether it is of a commit, and not of the working tree.
    pub is_of_commit: bool,
    /// The folder of a copy that must not outlast the command.
    _folder: Option<TempDir>,
}

/// How long the copies stay on the disk.
#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    /// For the next command to refresh.
    Kept,
    Disposable,
}

impl Frozen {
    /// `root` is the context's, or that of a project which `sm` has made. The caller has been reading it `since` then.
    pub fn take(context: &Context, root: &Path, lifetime: Lifetime, since: SystemTime) -> Result<Self> {
        Self::of_layout(context, layout(context, root), root, lifetime, since)
    }

    /// The files of `commit`, with those of the working tree that git ignores, which no commit has.
    pub fn of_commit(context: &Context, git: &Git, commit: &str, lifetime: Lifetime) -> Result<Self> {
        let layout = Layout {
            top: git.top.clone(),
            repository: Some(git.repository()?),
            ..layout(context, &context.root)
        };
        let frozen = Self::of_layout(context, layout, &context.root, lifetime, SystemTime::now())?;
        git.check_out(commit, &frozen.moment)?;
        std::fs::create_dir_all(&frozen.root).map_err(|error| Error::in_file(&frozen.root, error))?;
        Ok(Self { is_of_commit: true, ..frozen })
    }

    fn of_layout(
        context: &Context,
        layout: Layout,
        root: &Path,
        lifetime: Lifetime,
        since: SystemTime,
    ) -> Result<Self> {
        let folder = (lifetime == Lifetime::Disposable).then(files::scratch).transpose()?;
        let store = folder.as_ref().map_or_else(
            || store(context, &layout.top),
            |folder| Store::open(folder.path()).map_err(cannot_copy),
        )?;
        let moment = Arc::new(Moment::take(&store, layout, since).map_err(cannot_copy)?);
        Ok(Self { root: moment.place_of(root), moment, is_of_commit: false, _folder: folder })
    }

    /// `error`, with the project's real paths.
    pub fn as_real(&self, error: Error) -> Error {
        error.reworded(|text| self.moment.with_real_paths(text))
    }
}

pub fn cannot_copy(error: std::io::Error) -> Error {
    Error::input(format!("the project cannot be copied for its tests: {error}"))
        .hint("make room on that disk, or set XDG_CACHE_HOME to a folder on another")
}

/// Where the copies of the repository at `top` are kept: in the user's cache, or else in a temporary folder.
/// Runners look upwards for their settings, so no other project may lie above the copies.
pub fn store(context: &Context, top: &Path) -> Result<Store> {
    let name = format!("sm-sandboxes-{}", rustix::process::geteuid().as_raw());
    let spare = ["/var/tmp".into(), std::env::temp_dir()].map(|folder| folder.join(&name));
    let is_project =
        |folder: &Path| context.walker.root_markers.iter().any(|name| folder.join(name).exists());
    let is_apart = |folder: &PathBuf| {
        folder.ancestors().find_map(|folder| folder.canonicalize().ok()).is_some_and(|real| {
            !real.starts_with(top)
                && !real.ancestors().any(|above| !top.starts_with(above) && is_project(above))
        })
    };
    let mut places = Vec::from_iter(
        [files::tools().with_file_name("sandboxes")].into_iter().chain(spare).filter(is_apart),
    );
    // Servers of files, and many patterns, refuse a path that has a hidden folder in it.
    let is_hidden = |path: &Path| path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    places.sort_by_key(|place| is_hidden(place) && !is_hidden(top));
    places.into_iter().find_map(|folder| Store::open(&folder).ok()).ok_or_else(|| {
        Error::in_file(top, "there is no folder outside every project for the copies that its tests run in")
            .hint("set XDG_CACHE_HOME to a folder elsewhere that you may write to")
    })
}

pub fn layout(context: &Context, root: &Path) -> Layout {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let common = [Sandbox::temporary_folders(), Vec::from_iter(home.clone())].concat();
    let is_vast = |folder: &Path| common.iter().any(|other| other.starts_with(folder));
    // A repository of a user's settings, in the home, is not that of each project below.
    let is_top = |folder: &&Path| folder.join(".git").exists() && !is_vast(folder);
    let settings = context.config.folder(root);
    let top = root
        .ancestors()
        .find(is_top)
        .or(Some(settings).filter(|folder| root.starts_with(folder) && !is_vast(folder)));
    let top = top.unwrap_or(root);
    Layout {
        top: top.to_owned(),
        is_vast: is_vast(top),
        repository: None,
        home,
        foreign_folders: context.walker.foreign_folders.clone(),
        foreign_markers: context.walker.foreign_markers.clone(),
        left_out: redirected_outputs(),
    }
}

/// The device and the inode of each file that this process prints to. Such a file is no part of the project.
pub fn redirected_outputs() -> Vec<(u64, u64)> {
    let inode = |stream: BorrowedFd<'_>| {
        let meta = File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
        Some((meta.dev(), meta.ino()))
    };
    [inode(std::io::stdout().as_fd()), inode(std::io::stderr().as_fd())].into_iter().flatten().collect()
}

/// One `sm` at a time runs a project's tests, since two might share a port or a database. This waits for the lock on
/// the root itself, which a read-only checkout has too. It is held until dropped.
pub fn lock_project(context: &Context) -> Result<Option<File>> {
    let Ok(folder) = File::open(&context.root) else { return Ok(None) };
    let is_taken = || matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
    if is_taken() {
        context.console.note("waiting for another sm that is running this project's tests");
        while is_taken() {
            context.interrupt.check()?;
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    Ok(Some(folder))
}
