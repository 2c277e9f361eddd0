//! Undoes what a run did to files, so that a test that stops early leaves nothing for the next run to trip on.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The earlier state of files that a run is about to change. It is put back on drop.
///
/// The worker must wait for [`keep`](Self::keep) to return before it lets the change happen.
#[derive(Debug, Default)]
pub struct Journal(Vec<(PathBuf, Before)>);

#[derive(Debug)]
enum Before {
    Absent,
    Folder,
    Link(PathBuf),
    File { bytes: Vec<u8>, modified: SystemTime, permissions: fs::Permissions },
}

/// Larger files are left as the tests leave them.
const MAX_FILE_BYTES: u64 = 64 << 20;

impl Journal {
    /// Notes what `path` is now, unless it was noted before. Outside the project at `root`, where other
    /// programs may be writing too, only new files in the system's temporary folder are undone.
    pub fn keep(&mut self, root: &Path, path: PathBuf) {
        let is_new_and_temporary = || {
            (path.starts_with("/tmp") || path.starts_with(std::env::temp_dir()))
                && path.symlink_metadata().is_err()
        };
        if !path.starts_with(root) && !is_new_and_temporary() {
            return;
        }
        if self.0.iter().any(|(known, before)| {
            *known == path || matches!(before, Before::Absent) && path.starts_with(known)
        }) {
            return;
        }
        let before = match path.symlink_metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Before::Absent,
            Ok(meta) if meta.is_symlink() => Before::Link(path.read_link().unwrap_or_default()),
            Ok(meta) if meta.is_dir() => Before::Folder,
            Ok(meta) if meta.is_file() && meta.len() <= MAX_FILE_BYTES => {
                match (fs::read(&path), meta.modified()) {
                    (Ok(bytes), Ok(modified)) => {
                        Before::File { bytes, modified, permissions: meta.permissions() }
                    }
                    _ => return,
                }
            }
            _ => return,
        };
        self.0.push((path, before));
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        for (path, before) in self.0.drain(..).rev() {
            // There is nobody to tell of a failure, and the other files should still be put back.
            let _ = match before {
                Before::Absent => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
                Before::Folder => fs::create_dir_all(&path),
                Before::Link(target) => {
                    let _ = (fs::remove_file(&path), path.parent().map(fs::create_dir_all));
                    std::os::unix::fs::symlink(target, &path)
                }
                Before::File { bytes, modified, permissions } => (|| {
                    let _ = fs::set_permissions(&path, permissions.clone());
                    if fs::read(&path).ok().as_ref() != Some(&bytes) {
                        path.parent().map(fs::create_dir_all).transpose()?;
                        fs::write(&path, bytes)?;
                        fs::set_permissions(&path, permissions)?;
                    }
                    File::open(&path)?.set_modified(modified)
                })(),
            };
        }
    }
}
