//! Makes one tree of files equal to another, and touches only what differs.

mod files;
mod git;
mod layout;
mod verbatim;

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, FileType, Metadata, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) use files::Files;
pub use layout::Layout;
pub(crate) use layout::Plan;
use verbatim::Verbatim;

/// A file's time of change moves in ticks of at most this length, or of two seconds where it has no fraction.
const TICK: Duration = Duration::from_millis(20);

/// What a copy has in the place of one entry.
pub(crate) enum Way<R> {
    Nothing,
    File(Metadata),
    Link(PathBuf),
    Text(String),
    /// A folder whose entries follow this rule.
    Folder(R),
    /// A folder that holds one file, with this path and this text.
    FolderOf(&'static str, String),
}

pub(crate) trait Rule: Sized {
    fn way(&self, entry: &Path, kind: FileType) -> io::Result<Way<Self>>;

    /// Narrows the entries of a folder that has this rule.
    fn choose(&self, _folder: &Path, _entries: &mut Vec<(OsString, FileType)>) {}
}

#[derive(Default)]
pub(crate) struct Copier {
    /// For each pair of files that were made equal, a hash of both their stamps. A change to either breaks it.
    equal: HashSet<u64>,
    /// Those of them that have been met since this was loaded.
    met: HashSet<u64>,
    /// The size of the files that have been met.
    pub bytes: u64,
}

impl Copier {
    pub fn load(file: &Path) -> Self {
        let bytes = fs::read(file).unwrap_or_default();
        Self {
            equal: bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect(),
            ..Self::default()
        }
    }

    /// If it fails, the next command copies more.
    pub fn save(&self, file: &Path) {
        if self.met != self.equal || !file.exists() {
            let _ = fs::write(file, Vec::from_iter(self.met.iter().flat_map(|pair| pair.to_le_bytes())));
        }
    }

    /// Makes `to` what `rule` makes of `from`, which need not exist.
    pub fn copy<R: Rule>(&mut self, from: &Path, to: &Path, rule: &R) -> io::Result<()> {
        match from.symlink_metadata() {
            Ok(meta) => self.copy_entry(from, meta.file_type(), to, rule),
            Err(_) => remove(to),
        }
    }

    fn copy_entry<R: Rule>(&mut self, from: &Path, kind: FileType, to: &Path, rule: &R) -> io::Result<()> {
        let copied = rule.way(from, kind).and_then(|way| match way {
            Way::Nothing => remove(to),
            Way::File(meta) => self.copy_file(from, &meta, to),
            Way::Link(target) => link(&target, to),
            Way::Text(text) => write(&text, to),
            Way::Folder(inner) => self.copy_folder(from, to, &inner),
            Way::FolderOf(path, text) => {
                let (mut place, mut names) = (to.to_owned(), Path::new(path).iter());
                names.try_for_each(|name| {
                    make_folder(&place, |other| other == name).map(|()| place.push(name))
                })?;
                write(&text, &place)
            }
        });
        match copied {
            Err(error) if error.kind() == ErrorKind::NotFound && !from.exists() => remove(to),
            // What the user may not read, the tests may not either.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && File::open(from).is_err() => {
                link(from, to)
            }
            Err(error) if error.get_ref().is_none() => {
                Err(io::Error::new(error.kind(), format!("{}: {}", to.display(), error.kind())))
            }
            copied => copied,
        }
    }

    fn copy_folder<R: Rule>(&mut self, from: &Path, to: &Path, rule: &R) -> io::Result<()> {
        let named = |entry: fs::DirEntry| Some((entry.file_name(), entry.file_type().ok()?));
        let mut entries = Vec::from_iter(from.read_dir()?.flatten().filter_map(named));
        rule.choose(from, &mut entries);
        entries.sort_by(|one, other| one.0.cmp(&other.0));
        make_folder(to, |name| entries.binary_search_by(|(other, _)| other.as_os_str().cmp(name)).is_ok())?;
        let mode = from.metadata()?.mode() | 0o700;
        if to.metadata()?.mode() != mode {
            fs::set_permissions(to, Permissions::from_mode(mode))?;
        }
        entries
            .iter()
            .try_for_each(|(name, kind)| self.copy_entry(&from.join(name), *kind, &to.join(name), rule))
    }

    /// A file is written in place, since a process that waits may have it open.
    fn copy_file(&mut self, from: &Path, meta: &Metadata, to: &Path) -> io::Result<()> {
        self.bytes += meta.len();
        let old = to.symlink_metadata().ok();
        if let Some(pair) =
            old.as_ref().map(|old| stamp(meta) ^ stamp(old)).filter(|pair| self.equal.contains(pair))
        {
            self.met.insert(pair);
            return Ok(());
        }
        let is_settled = !has_changed_since(meta, SystemTime::now());
        if !(old.is_some_and(|old| old.is_file() && old.nlink() == 1) && fs::copy(from, to).is_ok()) {
            remove(to)?;
            fs::copy(from, to)?;
        }
        let copy = File::open(to)?;
        copy.set_modified(meta.modified()?)?;
        if is_settled {
            let pair = stamp(meta) ^ stamp(&copy.metadata()?);
            self.equal.insert(pair);
            self.met.insert(pair);
        }
        Ok(())
    }
}

fn stamp(meta: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (meta.ino(), meta.len(), meta.mtime(), meta.mtime_nsec(), meta.ctime(), meta.ctime_nsec())
        .hash(&mut hasher);
    hasher.finish()
}

/// Whether it may have changed at `time` or later. A time of change in the future tells nothing, and counts as old.
pub(crate) fn has_changed_since(meta: &Metadata, time: SystemTime) -> bool {
    let changed = UNIX_EPOCH + Duration::new(meta.ctime().max(0).cast_unsigned(), meta.ctime_nsec() as u32);
    let tick = if meta.ctime_nsec() == 0 { Duration::from_secs(2) } else { TICK };
    changed + tick >= time && changed <= SystemTime::now() + tick
}

/// Makes `folder` a real folder that its owner may change, with only the entries that `is_wanted`.
fn make_folder(folder: &Path, is_wanted: impl Fn(&std::ffi::OsStr) -> bool) -> io::Result<()> {
    let Some(meta) = folder.symlink_metadata().ok().filter(Metadata::is_dir) else {
        return remove(folder).and_then(|()| fs::create_dir(folder));
    };
    if meta.mode() & 0o700 != 0o700 {
        fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    }
    let mut others = folder.read_dir()?.flatten().filter(|entry| !is_wanted(&entry.file_name()));
    others.try_for_each(|entry| remove(&entry.path()))
}

fn link(target: &Path, to: &Path) -> io::Result<()> {
    if to.read_link().is_ok_and(|old| old == target) {
        return Ok(());
    }
    remove(to).and_then(|()| symlink(target, to))
}

fn write(text: &str, to: &Path) -> io::Result<()> {
    if !to.is_symlink() && fs::read(to).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    remove(to).and_then(|()| fs::write(to, text))
}

/// Removes whatever is at `path`, even a folder that a test has made read-only. It follows no link.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(meta) if meta.is_dir() => make_folder(path, |_| false).and_then(|()| fs::remove_dir(path)),
        Ok(_) => fs::remove_file(path),
    }
}
