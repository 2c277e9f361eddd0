//! Rules on changes to files.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::{Code, Ruling, Warden};
use crate::paths::{Resolved, real, resolve};

/// Semaphores and shared memory live here, under names that are drawn at random.
const SHARED_MEMORY: &str = "/dev/shm";

#[derive(Debug)]
pub(crate) struct Write {
    /// An absolute path, as the process has spelled it.
    pub path: PathBuf,
    /// Whether it changes what a link at its end leads to, and not the link.
    pub follows: bool,
    pub needs: Needs,
}

/// What must be at a path for a call to succeed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Needs {
    Nothing,
    Something,
    Either,
}

impl Warden {
    pub(super) fn rule_on_write(&mut self, write: &Write, process: u32) -> Ruling {
        let Resolved { path, exit } = resolve(&write.path, write.follows, &self.folder, process);
        if self.is_private(&path) {
            return Ok(());
        }
        let found = path.symlink_metadata().ok();
        let is_bound_to_fail = match &found {
            Some(_) => write.needs == Needs::Nothing,
            None => write.needs == Needs::Something || !path.parent().is_some_and(Path::is_dir),
        };
        let is_stream = found.as_ref().is_some_and(|meta| meta.file_type().is_char_device()) && write.follows
            || path.starts_with("/proc") && !path.starts_with("/proc/sys");
        if is_bound_to_fail || is_stream {
            return Ok(());
        }
        if !write.follows && self.working.starts_with(&path) && path.starts_with(&self.folder) {
            return self.refuse("remove the folder that the tests run in".into());
        }
        if let Some(inside) = real(&self.folder, &path) {
            self.files.touch(inside);
            return Ok(());
        }
        if let Some((link, rest)) = exit
            && self.copy_in_place_of(&link, &rest)
        {
            return self.rule_on_write(write, process);
        }
        self.rule_on_write_outside(path, found.is_some())
    }

    /// A write goes through a hard link, so there is none to a file outside. Programs take this error for a sign to copy.
    pub(super) fn rule_on_link(&mut self, spelled: &Path, process: u32) -> Ruling {
        let Resolved { path: file, exit } = resolve(spelled, true, &self.folder, process);
        if let Some(inside) = real(&self.folder, &file) {
            self.files.touch(inside);
        } else if file.exists() && !self.is_own(&file) && !file.starts_with("/proc") {
            return match exit {
                Some((link, rest)) if self.copy_in_place_of(&link, &rest) => {
                    self.rule_on_link(spelled, process)
                }
                _ => self.hinder(format!("make a hard link to {}", file.display()), Errno::XDEV),
            };
        }
        Ok(())
    }

    fn is_private(&self, path: &Path) -> bool {
        self.private.iter().any(|folder| path.starts_with(folder))
    }

    pub(super) fn is_own(&self, path: &Path) -> bool {
        path.starts_with(&self.folder)
            || self.is_private(path)
            || path.ancestors().any(|folder| self.own.files.contains(folder))
    }

    /// Gives the sandbox its own copy of what `link`, and then `rest`, lead to. Says whether it has one now.
    fn copy_in_place_of(&mut self, link: &Path, rest: &Path) -> bool {
        let (Some(moment), Some(place)) = (self.files.moment().cloned(), real(&self.folder, link)) else {
            return false;
        };
        // A link that a test has made stands for nothing in the moment.
        link.canonicalize().is_ok_and(|target| place.canonicalize().is_ok_and(|real| real == target))
            && moment.own(&place.join(rest)).is_ok()
            && self.files.refresh(&place).is_ok()
            && !link.is_symlink()
    }

    fn rule_on_write_outside(&mut self, path: PathBuf, exists: bool) -> Ruling {
        let around = self.shared.iter().filter(|(folder, _)| path.starts_with(folder));
        let is_open = around
            .max_by_key(|(folder, is_open)| (folder.as_os_str().len(), *is_open))
            .is_some_and(|found| found.1);
        let is_memory = path.starts_with(SHARED_MEMORY) && is_open;
        let deed = || format!("change {}", path.display());
        match self.code {
            // Python goes on without its bytecode.
            _ if path.iter().any(|part| part == "__pycache__") && !self.is_own(&path) => {
                return Err(Errno::ACCESS);
            }
            _ if !is_open && (is_borrowed_object(&path) || is_barred_anyway(&path, exists)) => {
                return Err(Errno::ACCESS);
            }
            Code::Real | Code::Command if !is_open => {
                self.permits.note_refusal(&path);
                return Err(Errno::ACCESS);
            }
            Code::Mutant { .. } if !is_open && self.permits.has_refusal(&path) => {
                return self.hinder(deed(), Errno::ACCESS);
            }
            _ if is_memory && (!exists || self.is_own(&path)) => {}
            Code::Real => self.permits.note_write(&path),
            Code::Command => {}
            Code::Mutant { has_turn } => {
                let is_usual = self.is_own(&path)
                    || self.permits.has_write(&path)
                    || !exists && self.permits.has_write_beside(&path);
                if !(is_open && has_turn && is_usual) {
                    return self.refuse(deed());
                }
            }
        }
        if !exists {
            self.own.files_of_mutant.extend(self.code.is_mutant().then(|| path.clone()));
            self.own.files.insert(path);
        }
        Ok(())
    }
}

/// git marks a borrowed object as fresh, and writes its own if it may not.
fn is_borrowed_object(path: &Path) -> bool {
    let is_objects = |folder: &Path| folder.ends_with("objects") && folder.with_file_name("HEAD").is_file();
    path.ancestors().any(is_objects)
}

/// Whether the user could not change it by hand either.
fn is_barred_anyway(path: &Path, exists: bool) -> bool {
    let is_barred = |place: &Path| access(place, Access::WRITE_OK).is_err();
    path.parent().is_some_and(is_barred) && (!exists || is_barred(path))
}
