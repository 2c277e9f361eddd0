//! Some files as a waiting process left them, so that each of its forks finds them that way.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::entries;

/// The content of files is held in memory, up to this much in all.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Default)]
pub(super) struct Snapshot(BTreeMap<PathBuf, Entry>);

#[derive(Debug)]
struct Entry {
    stamp: Option<Stamp>,
    meta: Metadata,
    /// A file's bytes, or a link's target. `None` for a folder, and for what cannot be put back.
    content: Option<Vec<u8>>,
    /// A file's times move in ticks, so a write soon after the last one may leave its stamp as it was.
    is_recent: bool,
}

impl Snapshot {
    /// Takes `folder` as it is now. A file that has not changed since the last time is not read again.
    pub fn update(&mut self, folder: &Path) {
        let (mut old, mut bytes) = (std::mem::take(&mut self.0), 0);
        for path in &tree(folder) {
            let (stamp, Ok(meta)) = (Stamp::of(path), path.symlink_metadata()) else { continue };
            let entry = match old.remove(path).filter(|entry| !meta.is_dir() && entry.is_unchanged(path)) {
                Some(entry) => Entry { is_recent: false, ..entry },
                None => {
                    let content = (bytes + meta.len() <= MAX_BYTES).then(|| content_of(path, &meta));
                    Entry { stamp, meta, content: content.flatten(), is_recent: true }
                }
            };
            bytes += entry.content.as_ref().map_or(0, |content| content.len() as u64);
            self.0.insert(path.clone(), entry);
        }
    }

    /// Puts its files back in `folder`, and removes the others.
    pub fn restore(&mut self, folder: &Path) -> io::Result<()> {
        let is_in_the_way = |path: &&PathBuf| {
            let kept = self.0.get(*path).map(|entry| entry.meta.file_type());
            path.symlink_metadata().is_ok_and(|now| kept != Some(now.file_type()))
        };
        let paths = tree(folder);
        let in_the_way = Vec::from_iter(paths.iter().filter(is_in_the_way));
        for path in in_the_way.into_iter().rev() {
            fs::remove_file(path).or_else(|_| fs::remove_dir(path))?;
        }
        for (path, entry) in self.0.iter_mut().filter(|(path, entry)| !entry.is_unchanged(path)) {
            entry.put_back(path)?;
            (entry.stamp, entry.is_recent) = (Stamp::of(path), true);
        }
        Ok(())
    }
}

/// The inode, the length and the time of change, which tell one state of a file from another.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Stamp(u64, u64, i64, i64);

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|meta| Self(meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()))
    }
}

/// `top` and all under it, each folder before what it holds. Links are not followed.
fn tree(top: &Path) -> Vec<PathBuf> {
    let (mut found, mut next) = (vec![top.to_owned()], 0);
    while let Some(path) = found.get(next).cloned() {
        if !path.is_symlink() {
            found.extend(entries(&path));
        }
        next += 1;
    }
    found
}

fn content_of(path: &Path, meta: &Metadata) -> Option<Vec<u8>> {
    if meta.is_symlink() {
        return Some(path.read_link().ok()?.into_os_string().into_encoded_bytes());
    }
    fs::read(Some(path).filter(|_| meta.is_file())?).ok()
}

impl Entry {
    fn is_unchanged(&self, path: &Path) -> bool {
        if self.meta.is_dir() {
            return path.symlink_metadata().is_ok_and(|now| now.mode() == self.meta.mode());
        }
        let is_trusted = !self.is_recent || self.content.is_none();
        Stamp::of(path) == self.stamp && (is_trusted || content_of(path, &self.meta) == self.content)
    }

    fn put_back(&self, path: &Path) -> io::Result<()> {
        use std::os::unix::ffi::OsStrExt;
        let (permissions, exists) = (Permissions::from_mode(self.meta.mode()), Stamp::of(path).is_some());
        if self.meta.is_dir() {
            return fs::create_dir_all(path).and_then(|()| fs::set_permissions(path, permissions));
        }
        let content = self.content.as_ref().ok_or_else(|| io::Error::other("its content was not kept"))?;
        if self.meta.is_symlink() {
            if exists {
                fs::remove_file(path)?;
            }
            return std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(content), path);
        }
        if exists {
            fs::set_permissions(path, Permissions::from_mode(0o600))?;
        }
        // It is written in place, since the waiting process may have it open.
        let mut file = File::create(path)?;
        file.write_all(content)?;
        file.set_modified(self.meta.modified()?)?;
        file.set_permissions(permissions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_a_fork_did_is_put_back_and_an_open_file_stays_the_same_file() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        crate::process::unpack(folder.path(), &[("changed", "1"), ("gone/inner", "2"), ("kind", "3")])
            .unwrap();
        std::os::unix::fs::symlink("changed", at("link")).unwrap();
        let open = File::open(at("changed")).unwrap();
        let mut snapshot = Snapshot::default();
        snapshot.update(folder.path());

        fs::remove_dir_all(at("gone")).unwrap();
        ["kind", "link"].iter().for_each(|name| fs::remove_file(at(name)).unwrap());
        std::os::unix::fs::symlink("new", at("link")).unwrap();
        crate::process::unpack(folder.path(), &[("changed", "9"), ("new/inner", ""), ("kind/inner", "")])
            .unwrap();
        snapshot.restore(folder.path()).unwrap();

        let texts =
            ["changed", "gone/inner", "kind", "link"].map(|name| fs::read_to_string(at(name)).unwrap());
        assert_eq!(texts, ["1", "2", "3", "1"]);
        assert_eq!(io::read_to_string(open).unwrap(), "1");
        assert!(!at("new").exists());
    }
}
