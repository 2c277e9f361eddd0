//! Gives a disposable copy of a project the packages of its checkout, but never the checkout's own code.

use std::os::unix::fs::symlink;
use std::path::Path;

use sm_sdk::process::entries;
use sm_sdk::{Project, Result};

use super::built::BUILT;
use super::home::packages_around;
use super::workspace::{self, MAX_DEPTH};

/// The top of the copy, and the folder that it was made from.
struct Copy<'a> {
    top: &'a Path,
    original: &'a Path,
}

pub fn link_packages(project: &Project) -> Result<()> {
    let Some(checkout) = &project.copy_of else { return Ok(()) };
    // The project may be one package of a workspace, whose other packages are in the copy too.
    let mut levels = project.root.ancestors().zip(checkout.ancestors());
    let workspace = levels.find(|(copy, original)| workspace::is_top(copy) && workspace::is_top(original));
    let (top, original) = workspace.unwrap_or((&project.root, checkout));
    Copy { top, original }.link_under(top, MAX_DEPTH)?;
    // A project may get its packages from a folder above it.
    let above = original.parent().and_then(|parent| packages_around(parent).next());
    if let (Some(above), Some(parent)) = (above, top.parent()) {
        let _ = symlink(above, parent.join("node_modules"));
    }
    Ok(())
}

impl Copy<'_> {
    fn link_under(&self, folder: &Path, depth: usize) -> Result<()> {
        let original =
            self.original.join(folder.strip_prefix(self.top).unwrap_or(folder)).join("node_modules");
        if original.is_dir() && !folder.join("node_modules").exists() {
            self.mirror(&original, &folder.join("node_modules"))?;
        }
        workspace::folders_in(folder)
            .filter(|_| depth > 0)
            .try_for_each(|inner| self.link_under(&inner, depth - 1))
    }

    /// Links each package. One that is a link to a package of the workspace gets a link to that one's copy.
    fn mirror(&self, original: &Path, copy: &Path) -> Result<()> {
        std::fs::create_dir(copy)?;
        for entry in entries(original) {
            let (Some(name), Ok(real)) = (entry.file_name(), entry.canonicalize()) else { continue };
            let own = real
                .strip_prefix(self.original)
                .ok()
                .filter(|path| !path.iter().any(|part| part == "node_modules"));
            match own {
                Some(path) => {
                    symlink(self.top.join(path), copy.join(name))?;
                    // No commit has what is built, so the checkout's is all that there is. The tests may build it again.
                    if real.join(BUILT).is_dir() && !self.top.join(path).join(BUILT).exists() {
                        copy_tree(&real.join(BUILT), &self.top.join(path).join(BUILT))?;
                    }
                }
                None if name.to_string_lossy().starts_with('@') => self.mirror(&entry, &copy.join(name))?,
                // Vite's caches stay the copy's own.
                None if name.to_string_lossy().starts_with(".vite") => {}
                None => symlink(real, copy.join(name))?,
            }
        }
        Ok(())
    }
}

fn copy_tree(from: &Path, to: &Path) -> std::io::Result<()> {
    if from.is_file() {
        return std::fs::copy(from, to).map(drop);
    }
    std::fs::create_dir_all(to)?;
    let mut inside = entries(from).filter(|entry| entry.is_file() || !entry.is_symlink());
    inside.try_for_each(|entry| copy_tree(&entry, &to.join(entry.file_name().unwrap_or_default())))
}
