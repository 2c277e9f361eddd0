//! What of the real file system is copied, and what is only linked.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, FileType, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use ignore::WalkBuilder;
use ignore::gitignore::Gitignore;
use sm_sdk::process::entries;

use super::{Rule, Way, git, has_changed_since};
use crate::paths::within;

/// A larger file is linked.
const MOST_FILE_BYTES: u64 = 256 << 20;
const MOST_IGNORED_FILE_BYTES: u64 = 16 << 20;
/// In a folder that git ignores, the files are linked if it holds more than this, in bytes or in entries.
const MOST_IGNORED_BYTES: u64 = 64 << 20;
const MOST_ENTRIES: usize = 5000;
/// If it holds more entries than this, its folders are linked too.
const MOST_LINKED_FILES: usize = 100_000;
/// Where programs keep their folders, from the home. One with few entries is a real folder, which a test may remove.
const PROGRAMS_FOLDERS: [&str; 5] = [".cache", ".config", ".local", ".local/share", ".local/state"];
const MOST_PROGRAMS_ENTRIES: usize = 200;
/// A folder above the project that has more entries than this, such as `/tmp`, gets no link for each.
const MOST_NEIGHBOURS: usize = 2000;

/// Where a project is. All the paths are real ones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// The folder to copy: the top of the repository.
    pub top: PathBuf,
    /// Whether it is no project's alone, as the home is. Each large folder in it is then linked.
    pub is_vast: bool,
    /// A repository that belongs to it, and that no `.git` there leads to.
    pub repository: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// The names of folders that hold installed packages or caches.
    pub foreign_folders: Vec<String>,
    /// The names of files that make the folder which holds them such a folder.
    pub foreign_markers: Vec<String>,
    /// The device and the inode of each file to leave out.
    pub left_out: Vec<(u64, u64)>,
}

impl Layout {
    /// Whether `folder` holds installed packages or a cache.
    pub fn is_foreign(&self, folder: &Path) -> bool {
        self.has_foreign_name(folder)
            || self.foreign_markers.iter().any(|marker| folder.join(marker).exists())
    }

    fn has_foreign_name(&self, entry: &Path) -> bool {
        entry.file_name().is_some_and(|own| self.foreign_folders.iter().any(|name| own == name.as_str()))
    }
}

/// What holds for one whole pass over the real files.
pub(crate) struct Plan<'a> {
    layout: &'a Layout,
    /// The copy that is being made.
    copy: &'a Path,
    repositories: Vec<PathBuf>,
    /// Paths that are the copy's own, though they would be links.
    owned: BTreeSet<PathBuf>,
    since: SystemTime,
    /// The project's files and folders that have changed since then, but for those that git ignores.
    pub changed: RefCell<Vec<PathBuf>>,
}

/// The rule for the entries of one folder.
pub(crate) struct Place<'a> {
    plan: &'a Plan<'a>,
    zone: Zone,
}

#[derive(Clone)]
enum Zone {
    /// On the way to the project, to the home, or to what is owned.
    Above,
    /// In the project, under these `.gitignore` files, the outermost first.
    Project(Vec<Rc<Gitignore>>),
    Ignored,
    /// In a large folder that git ignores.
    Data,
    /// Among installed packages, with this many levels still to look into.
    Packages(u8),
    Repository,
}

impl<'a> Plan<'a> {
    pub fn new(layout: &'a Layout, copy: &'a Path, owned: &BTreeSet<PathBuf>, since: SystemTime) -> Self {
        let repositories =
            Vec::from_iter(git::repository_of(&layout.top).into_iter().chain(layout.repository.clone()));
        let needed = [&layout.top].into_iter().chain(&layout.home).chain(&repositories).chain(owned);
        let owned = needed.flat_map(|path| path.ancestors().map(Path::to_owned)).collect();
        Self { layout, copy, repositories, owned, since, changed: RefCell::default() }
    }

    /// The rule for `/`, and for any entry that is a link unless it is owned.
    pub fn above(&'a self) -> Place<'a> {
        Place { plan: self, zone: Zone::Above }
    }

    /// Where `link` leads, if that is to the project's own code, as a link between a workspace's packages does.
    fn own_target(&self, link: &Path) -> Option<PathBuf> {
        let (target, top) = (link.canonicalize().ok()?, &self.layout.top);
        let mut folders = target.ancestors().take_while(|folder| folder != top);
        (target.starts_with(top) && !folders.any(|folder| self.layout.is_foreign(folder))).then_some(target)
    }
}

impl Place<'_> {
    fn folder(&self, zone: Zone) -> Way<Self> {
        Way::Folder(Self { plan: self.plan, zone })
    }

    fn link(&self, entry: &Path) -> Way<Self> {
        match self.plan.owned.contains(entry).then(|| entry.metadata().ok()).flatten() {
            Some(meta) if meta.is_dir() => self.folder(Zone::Above),
            Some(meta) if meta.is_file() => Way::File(meta),
            _ => Way::Link(entry.to_owned()),
        }
    }

    fn is_programs_folder(&self, folder: &Path) -> bool {
        let from_home = self.plan.layout.home.as_ref().and_then(|home| folder.strip_prefix(home).ok());
        let is_placed = from_home.and_then(Path::parent).and_then(Path::to_str).is_some_and(|parent| {
            PROGRAMS_FOLDERS.contains(&parent) || parent.is_empty() && is_hidden(folder)
        });
        is_placed && entries(folder).nth(MOST_PROGRAMS_ENTRIES).is_none()
    }

    fn project(&self, folder: &Path, outer: &[Rc<Gitignore>]) -> io::Result<Way<Self>> {
        self.note_change(folder, &folder.metadata()?);
        let file = Some(folder.join(".gitignore")).filter(|file| file.is_file());
        let own = file.map(|file| Rc::new(Gitignore::new(file).0));
        Ok(self.folder(Zone::Project(outer.iter().cloned().chain(own).collect())))
    }

    fn note_change(&self, entry: &Path, meta: &Metadata) {
        if has_changed_since(meta, self.plan.since) {
            self.plan.changed.borrow_mut().push(entry.to_owned());
        }
    }

    fn is_ignored(&self, entry: &Path, is_folder: bool) -> bool {
        let Zone::Project(files) = &self.zone else { return true };
        let mut matches = files.iter().rev().map(|file| file.matched(entry, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }

    fn way_of_folder(&self, entry: &Path) -> io::Result<Way<Self>> {
        // git's patterns for folders match no link, so only the entries of a folder are linked where that is cheap.
        let links = |levels| match entries(entry).nth(MOST_ENTRIES) {
            Some(_) if !self.plan.layout.has_foreign_name(entry) => self.link(entry),
            _ => self.folder(Zone::Packages(levels)),
        };
        Ok(match &self.zone {
            Zone::Repository if git::holds_objects(entry) => {
                Way::FolderOf("info/alternates", format!("{}\n", entry.display()))
            }
            // Git LFS borrows its objects through the same file.
            Zone::Repository if entry.ends_with("lfs") && entry.with_file_name("HEAD").is_file() => {
                Way::Nothing
            }
            Zone::Repository => self.folder(Zone::Repository),
            _ if entry.ends_with(".git") => self.folder(Zone::Repository),
            _ if entry.file_name().is_some_and(|name| name == ".sm") => Way::Nothing,
            _ if self.plan.layout.is_foreign(entry) => links(1),
            Zone::Project(_) if self.plan.layout.is_vast && is_large(entry) => links(0),
            Zone::Project(outer) if !self.is_ignored(entry, true) => self.project(entry, outer)?,
            Zone::Project(_) if is_large(entry) => match below(entry).nth(MOST_LINKED_FILES) {
                Some(_) => links(0),
                None => self.folder(Zone::Data),
            },
            Zone::Data => self.folder(Zone::Data),
            _ => self.folder(Zone::Ignored),
        })
    }

    fn way_of_file(&self, entry: &Path) -> io::Result<Way<Self>> {
        let (meta, Plan { layout, copy, .. }) = (entry.symlink_metadata()?, self.plan);
        if layout.left_out.contains(&(meta.dev(), meta.ino())) {
            return Ok(Way::Nothing);
        }
        if has_changed_since(&meta, self.plan.since) && !self.is_ignored(entry, false) {
            self.note_change(entry, &meta);
        }
        if let Some(text) = git::may_hold_paths(entry).then(|| fs::read_to_string(entry).ok()).flatten() {
            return Ok(Way::Text(git::with_paths(&text, |path| within(copy, path))));
        }
        let is_small = meta.len() <= MOST_IGNORED_FILE_BYTES
            || matches!(self.zone, Zone::Repository)
            || meta.len() <= MOST_FILE_BYTES && !layout.is_vast && !self.is_ignored(entry, false);
        Ok(if is_small { Way::File(meta) } else { self.link(entry) })
    }

    fn way_of_link(&self, entry: &Path) -> io::Result<Way<Self>> {
        let (target, Plan { layout, copy, owned, .. }) = (entry.read_link()?, self.plan);
        if matches!(self.zone, Zone::Repository) {
            // git would write through it to the user's repository.
            return match entry.canonicalize() {
                Ok(real) if real.is_file() => Ok(Way::File(real.metadata()?)),
                Ok(real) if real.is_dir() && !entry.starts_with(&real) => self.way_of_folder(entry),
                _ => Ok(Way::Nothing),
            };
        }
        Ok(match entry.canonicalize().ok().filter(|real| real.starts_with(&layout.top)) {
            Some(real) if target.is_absolute() => Way::Link(within(copy, &real)),
            None if owned.contains(entry) => self.link(entry),
            _ => Way::Link(target),
        })
    }
}

impl Rule for Place<'_> {
    fn way(&self, entry: &Path, kind: FileType) -> io::Result<Way<Self>> {
        let plan = self.plan;
        let holds_own_link =
            || entries(entry).any(|inner| inner.is_symlink() && plan.own_target(&inner).is_some());
        Ok(match self.zone {
            _ if entry == plan.layout.top => self.project(entry, &[])?,
            _ if plan.repositories.iter().any(|repository| repository == entry) => {
                self.folder(Zone::Repository)
            }
            Zone::Packages(_) if kind.is_symlink() => plan
                .own_target(entry)
                .map_or_else(|| self.link(entry), |real| Way::Link(within(plan.copy, &real))),
            // Tools keep their caches in hidden folders there.
            Zone::Packages(1) if kind.is_dir() && (is_hidden(entry) || holds_own_link()) => {
                self.folder(Zone::Packages(0))
            }
            Zone::Above if kind.is_dir() && self.is_programs_folder(entry) => self.folder(Zone::Above),
            Zone::Above | Zone::Packages(_) => self.link(entry),
            Zone::Data if kind.is_file() => self.link(entry),
            _ if kind.is_dir() => self.way_of_folder(entry)?,
            _ if kind.is_file() => self.way_of_file(entry)?,
            _ if plan.layout.has_foreign_name(entry) && entry.is_dir() && !entry.ends_with(".git") => {
                self.folder(Zone::Packages(1))
            }
            _ if kind.is_symlink() => self.way_of_link(entry)?,
            _ => self.link(entry),
        })
    }

    fn choose(&self, folder: &Path, entries: &mut Vec<(OsString, FileType)>) {
        let Plan { layout, owned, .. } = self.plan;
        let is_on_the_way = layout.top.starts_with(folder) && layout.top != folder;
        if entries.len() > MOST_NEIGHBOURS && is_on_the_way && layout.home.as_deref() != Some(folder) {
            entries.retain(|(name, _)| owned.contains(&folder.join(name)));
        }
    }
}

fn is_hidden(entry: &Path) -> bool {
    entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn below(folder: &Path) -> impl Iterator<Item = ignore::DirEntry> {
    WalkBuilder::new(folder).standard_filters(false).build().flatten()
}

fn is_large(folder: &Path) -> bool {
    let mut bytes = 0;
    below(folder).enumerate().any(|(count, entry)| {
        let size = entry.metadata().map_or(0, |meta| meta.len());
        bytes += if size <= MOST_IGNORED_FILE_BYTES { size } else { 0 };
        bytes > MOST_IGNORED_BYTES || count > MOST_ENTRIES
    })
}
