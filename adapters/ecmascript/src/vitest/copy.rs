//! Gives a disposable copy of a project the packages of its checkout, but never the checkout's own code.

use std::os::unix::fs::symlink;
use std::path::Path;

use sm_sdk::process::entries;
use sm_sdk::{Project, Result};

/// How deep the packages of a workspace may lie.
const MAX_DEPTH: usize = 4;

pub fn link_packages(project: &Project) -> Result<()> {
    let Some(checkout) = &project.copy_of else { return Ok(()) };
    link_under(&project.root, project, MAX_DEPTH)?;
    // A project may get its packages from a folder above it.
    let above =
        checkout.ancestors().skip(1).map(|folder| folder.join("node_modules")).find(|folder| folder.is_dir());
    if let (Some(above), Some(parent)) = (above, project.root.parent()) {
        let _ = symlink(above, parent.join("node_modules"));
    }
    Ok(())
}

fn link_under(folder: &Path, project: &Project, depth: usize) -> Result<()> {
    let original =
        project.checkout().join(folder.strip_prefix(&project.root).unwrap_or(folder)).join("node_modules");
    let inner: Vec<_> =
        entries(folder).filter(|entry| depth > 0 && entry.is_dir() && !entry.is_symlink()).collect();
    if original.is_dir() && !folder.join("node_modules").exists() {
        mirror(&original, &folder.join("node_modules"), project)?;
    }
    inner
        .iter()
        .filter(|entry| !entry.ends_with("node_modules"))
        .try_for_each(|entry| link_under(entry, project, depth - 1))
}

/// Links each package. One that is a link to a package of the workspace gets a link to that one's copy.
fn mirror(original: &Path, copy: &Path, project: &Project) -> Result<()> {
    std::fs::create_dir(copy)?;
    for entry in entries(original) {
        let (Some(name), Ok(real)) = (entry.file_name(), entry.canonicalize()) else { continue };
        let own = real
            .strip_prefix(project.checkout())
            .ok()
            .filter(|path| !path.iter().any(|part| part == "node_modules"));
        match own {
            Some(path) => symlink(project.root.join(path), copy.join(name))?,
            None if name.to_string_lossy().starts_with('@') => mirror(&entry, &copy.join(name), project)?,
            // Vite's caches stay the copy's own.
            None if name.to_string_lossy().starts_with(".vite") => {}
            None => symlink(real, copy.join(name))?,
        }
    }
    Ok(())
}
