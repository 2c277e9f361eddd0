//! Some files as a waiting process left them, so that each of its forks finds them that way.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::change::{Change, Stamp};

/// The content of files is held in memory, up to this much in all.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Default)]
pub(crate) struct Snapshot(BTreeMap<PathBuf, Entry>);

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
    /// Takes `paths` as they are now. A file that has not changed since the last time is not read again.
    pub fn update(&mut self, paths: &[PathBuf]) {
        let (mut old, mut bytes) = (std::mem::take(&mut self.0), 0);
        for path in paths {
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

    /// Puts its files back, and removes the others of `paths`. Each change is first put to `permit`.
    pub fn restore(
        &mut self,
        paths: &[PathBuf],
        mut permit: impl FnMut(&Path, Change) -> io::Result<()>,
    ) -> io::Result<()> {
        let is_in_the_way = |path: &&PathBuf| {
            let kept = self.0.get(*path).map(|entry| entry.meta.file_type());
            path.symlink_metadata().is_ok_and(|now| kept != Some(now.file_type()))
        };
        let mut in_the_way = Vec::from_iter(paths.iter().filter(is_in_the_way));
        in_the_way.sort();
        for path in in_the_way.into_iter().rev() {
            permit(path, Change::Remove)?;
            fs::remove_file(path).or_else(|_| fs::remove_dir(path))?;
        }
        for (path, entry) in self.0.iter_mut().filter(|(path, entry)| !entry.is_unchanged(path)) {
            entry.put_back(path, &mut permit)?;
            (entry.stamp, entry.is_recent) = (Stamp::of(path), true);
        }
        Ok(())
    }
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

    fn put_back(
        &self,
        path: &Path,
        permit: &mut impl FnMut(&Path, Change) -> io::Result<()>,
    ) -> io::Result<()> {
        use std::os::unix::ffi::OsStrExt;
        let (permissions, exists) = (Permissions::from_mode(self.meta.mode()), Stamp::of(path).is_some());
        if self.meta.is_dir() {
            permit(path, Change::Create)?;
            return fs::create_dir_all(path).and_then(|()| fs::set_permissions(path, permissions));
        }
        let content = self.content.as_ref().ok_or_else(|| io::Error::other("its content was not kept"))?;
        if self.meta.is_symlink() {
            if exists {
                permit(path, Change::Remove).and_then(|()| fs::remove_file(path))?;
            }
            permit(path, Change::Create)?;
            return std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(content), path);
        }
        permit(path, Change::Write)?;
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
    use super::super::change::tree;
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
        snapshot.update(&tree(folder.path()));

        fs::remove_dir_all(at("gone")).unwrap();
        ["kind", "link"].iter().for_each(|name| fs::remove_file(at(name)).unwrap());
        std::os::unix::fs::symlink("new", at("link")).unwrap();
        crate::process::unpack(folder.path(), &[("changed", "9"), ("new/inner", ""), ("kind/inner", "")])
            .unwrap();
        snapshot.restore(&tree(folder.path()), |_, _| Ok(())).unwrap();

        let texts =
            ["changed", "gone/inner", "kind", "link"].map(|name| fs::read_to_string(at(name)).unwrap());
        assert_eq!(texts, ["1", "2", "3", "1"]);
        assert_eq!(io::read_to_string(open).unwrap(), "1");
        assert!(!at("new").exists());
    }

    #[test]
    fn nothing_is_changed_without_a_permit() {
        let folder = tempfile::tempdir().unwrap();
        let paths = [folder.path().join("file")];
        fs::write(&paths[0], "the leader's").unwrap();
        let mut snapshot = Snapshot::default();
        snapshot.update(&paths);
        fs::write(&paths[0], "the user's").unwrap();
        assert!(snapshot.restore(&paths, |_, _| Err(io::Error::other("no"))).is_err());
        assert_eq!(fs::read_to_string(&paths[0]).unwrap(), "the user's");
    }
}
