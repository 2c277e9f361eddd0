//! Gives a copy a `.git` of its own, which leads to nothing of the user's that git would change.

use std::path::{Path, PathBuf};

/// The folder that holds the repository of the work tree at `top`, and of its other work trees.
pub fn repository_of(top: &Path) -> Option<PathBuf> {
    let named_in = |file: PathBuf| {
        let text = std::fs::read_to_string(&file).ok()?;
        file.parent()?.join(text.trim_start_matches("gitdir: ").trim_end()).canonicalize().ok()
    };
    let own = named_in(top.join(".git"))?;
    Some(named_in(own.join("commondir")).unwrap_or(own))
}

/// Whether `folder`, which is inside a repository, holds its objects. A copy borrows those through `info/alternates`.
pub fn holds_objects(folder: &Path) -> bool {
    folder.ends_with("objects") && folder.with_file_name("HEAD").is_file()
}

/// Whether git may keep the absolute path of a repository or of a work tree in `file`.
pub fn may_hold_paths(file: &Path) -> bool {
    let is_in_repository = || file.with_file_name("HEAD").is_file();
    file.ends_with(".git")
        || ["gitdir", "commondir", "config", "config.worktree"].iter().any(|name| file.ends_with(name))
            && is_in_repository()
}

/// The text of such a file, with each of those paths changed by `moved`.
pub fn with_paths(text: &str, moved: impl Fn(&Path) -> PathBuf) -> String {
    let change = |line: &str| {
        let (key, path) = line.split_at(line.find('/').unwrap_or(0));
        if !(path.starts_with('/') && matches!(key.trim(), "" | "gitdir:" | "worktree =" | "worktree = \"")) {
            return format!("{line}\n");
        }
        format!("{key}{}\n", moved(Path::new(path)).display())
    };
    text.lines().map(change).collect()
}

#[test]
fn only_the_paths_of_repositories_and_work_trees_move() {
    let text = "gitdir: /a/.git\n/a/b/.git\n\tworktree = /a\n\turl = /srv/a\ngitdir: ../x\n";
    assert_eq!(
        with_paths(text, |path| crate::paths::within(Path::new("/c"), path)),
        "gitdir: /c/a/.git\n/c/a/b/.git\n\tworktree = /c/a\n\turl = /srv/a\ngitdir: ../x\n"
    );
}
