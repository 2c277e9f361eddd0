//! The folder in which copies stay between commands, and the bound on its size.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sm_sdk::process::entries;

use crate::copy::remove;

/// The copies that no command is using hold at most this much, those of all projects together.
const MOST_BYTES: u64 = 4 << 30;
const LONGEST_UNUSED: Duration = Duration::from_hours(14 * 24);
/// Beside each copy lie its lock, which holds its size and its project's path, and these.
const COMPANIONS: [&str; 3] = ["equal", "kept", "owned"];

/// A folder that only its owner may read, since the copies hold files such as `.env`.
#[derive(Clone)]
pub struct Store(PathBuf);

/// One copy's place, which no other command uses while this is held.
pub(crate) struct Slot {
    pub folder: PathBuf,
    lock: File,
}

impl Store {
    pub fn open(folder: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let (meta, user) = (folder.symlink_metadata()?, rustix::process::geteuid().as_raw());
        if meta.uid() != user || !meta.is_dir() || meta.mode() & 0o777 != 0o700 {
            return Err(io::Error::other("it is not a private folder of yours"));
        }
        rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)?;
        Ok(Self(folder.canonicalize()?))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Names are short, since the path of a socket may have only 107 bytes.
    fn place(&self, top: &Path, kind: &str, number: usize) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        top.hash(&mut hasher);
        self.0.join(format!("{:08x}{kind}{number}", hasher.finish() as u32))
    }

    /// The first free place for a copy of this `kind` of the project at `top`.
    pub(crate) fn take(&self, top: &Path, kind: &str) -> io::Result<Slot> {
        for number in 0.. {
            if let Some(slot) = Slot::take(self.place(top, kind, number))? {
                return Ok(slot);
            }
        }
        unreachable!("the numbers do not end")
    }

    fn owned_file(&self, top: &Path) -> PathBuf {
        self.place(top, "m", 0).with_extension("owned")
    }

    /// The paths that earlier commands have had to copy, where a link would not do.
    pub(crate) fn owned(&self, top: &Path) -> BTreeSet<PathBuf> {
        let bytes = fs::read(self.owned_file(top)).unwrap_or_default();
        let paths = bytes.split(|&byte| byte == 0).map(|path| PathBuf::from(OsStr::from_bytes(path)));
        paths.filter(|path| path.is_absolute()).collect()
    }

    pub(crate) fn add_owned(&self, top: &Path, path: &Path) {
        let all = self.owned(top).into_iter().chain([path.to_owned()]);
        let list = Vec::from_iter(all.map(|path| path.into_os_string().into_encoded_bytes()));
        let _ = fs::write(self.owned_file(top), list.join(&0));
    }

    /// The size of all the copies, as they were last made.
    pub fn bytes(&self) -> u64 {
        self.copies().iter().map(|copy| copy.bytes).sum()
    }

    /// The latest first.
    fn copies(&self) -> Vec<Copy> {
        let read = |lock: PathBuf| {
            let (text, age) = (fs::read(&lock).ok()?, lock.metadata().ok()?.modified().ok()?.elapsed());
            let (size, top) =
                text.split_first_chunk().map_or((0, &[][..]), |(size, top)| (u64::from_le_bytes(*size), top));
            let (folder, top) = (lock.with_extension(""), OsStr::from_bytes(top).into());
            Some(Copy { folder, top, bytes: size, age: age.unwrap_or_default() })
        };
        let locks = entries(&self.0).filter(|file| file.extension() == Some("lock".as_ref()));
        let mut copies = Vec::from_iter(locks.filter_map(read));
        copies.sort_by_key(|copy| copy.age);
        copies
    }

    /// Removes the copies of projects that have gone, those that have long been unused, and the oldest beyond the bound.
    pub(crate) fn tidy(&self) {
        self.tidy_to(MOST_BYTES);
    }

    pub(crate) fn tidy_to(&self, most_bytes: u64) {
        let mut bytes = 0;
        for copy in self.copies() {
            if bytes + copy.bytes <= most_bytes && copy.age < LONGEST_UNUSED && copy.top.is_dir() {
                bytes += copy.bytes;
            } else if let Ok(Some(slot)) = Slot::take(copy.folder) {
                slot.destroy();
            }
        }
    }
}

struct Copy {
    folder: PathBuf,
    top: PathBuf,
    bytes: u64,
    age: Duration,
}

impl Slot {
    /// `None` if another command has it.
    fn take(folder: PathBuf) -> io::Result<Option<Self>> {
        let file = folder.with_extension("lock");
        let lock = File::options().create(true).write(true).truncate(false).open(&file)?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(error),
            // Its last holder may have destroyed it meanwhile.
            Ok(()) => Ok((lock.metadata()?.nlink() > 0).then_some(Self { folder, lock })),
        }
    }

    /// Notes that it is in use now, as a copy of `top` with this size.
    pub fn note(&self, top: &Path, bytes: u64) -> io::Result<()> {
        let text = [&bytes.to_le_bytes(), top.as_os_str().as_bytes()].concat();
        std::os::unix::fs::FileExt::write_all_at(&self.lock, &text, 0)?;
        self.lock.set_len(text.len() as u64)
    }

    fn destroy(self) {
        let companions = COMPANIONS.map(|extension| self.folder.with_extension(extension));
        let mut all =
            [self.folder.clone()].into_iter().chain(companions).chain([self.folder.with_extension("lock")]);
        let _ = all.try_for_each(|path| remove(&path));
    }
}

impl Drop for Slot {
    /// A process that is being started holds a copy of each descriptor for a moment, and so would hold the lock.
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}
