//! Paths between the real file system and a copy of it.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

/// Linux gives up after as many.
const MOST_LINKS: usize = 40;

/// Where the absolute `path` is in the copy at `folder`.
pub fn within(folder: &Path, path: &Path) -> PathBuf {
    folder.components().chain(path.components().filter(|part| *part != Component::RootDir)).collect()
}

/// The real path that `path` stands for, if that is in the copy at `folder`.
pub fn real(folder: &Path, path: &Path) -> Option<PathBuf> {
    Some(Path::new("/").join(path.strip_prefix(folder).ok()?))
}

/// A path with its links followed, as far as it exists.
pub struct Resolved {
    pub path: PathBuf,
    /// The link by which it left the copy, and the rest of the path from there.
    pub exit: Option<(PathBuf, PathBuf)>,
}

/// Follows the absolute `path` as `process` would. Its last part is followed only with `follows`.
pub fn resolve(path: &Path, follows: bool, copy: &Path, process: u32) -> Resolved {
    let parts_of = |path: &Path| Vec::from_iter(path.iter().rev().map(OsString::from));
    let (mut to_go, mut here, mut links) = (parts_of(path), PathBuf::new(), 0);
    let mut last_link_in_copy = None;
    while let Some(part) = to_go.pop() {
        if part == ".." {
            here.pop();
            continue;
        }
        let is_self = here == Path::new("/proc") && (part == "self" || part == "thread-self");
        here.push(if is_self { process.to_string().into() } else { part });
        let may_follow = (follows || !to_go.is_empty()) && links < MOST_LINKS;
        let Some(target) = may_follow.then(|| here.read_link().ok()).flatten() else { continue };
        // A descriptor's link may name a pipe, or a file that has been removed.
        if here.starts_with("/proc") && !(target.is_absolute() && target.exists()) {
            continue;
        }
        if here.starts_with(copy) {
            last_link_in_copy = Some((here.clone(), to_go.iter().rev().collect()));
        }
        here.pop();
        to_go.extend(parts_of(&target));
        links += 1;
    }
    let path: PathBuf = here.components().collect();
    Resolved { exit: last_link_in_copy.filter(|_| !path.starts_with(copy)), path }
}

/// Puts `prefix` before each path in `text` that begins with `root`, and that `is_wanted`.
pub fn prefix_paths(text: &str, root: &str, prefix: &str, is_wanted: impl Fn(&Path) -> bool) -> String {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let (mut edited, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(root) {
        let rest = &text[start + root.len()..];
        let end =
            start + root.len() + rest.find([':', ';', ',', '?', '"', '\'', '\r', '\n']).unwrap_or(rest.len());
        let is_whole = !text[..start].ends_with(is_in_name) && !rest.starts_with(is_in_name);
        if is_whole && is_wanted(Path::new(&text[start..end])) {
            edited.extend([&text[done..start], prefix]);
            done = start;
        }
    }
    edited + &text[done..]
}

#[test]
fn only_whole_paths_get_the_prefix() {
    let moved = |text| prefix_paths(text, "/a/b", "/copy", |path| !path.ends_with("kept"));
    assert_eq!(moved("/a/b/src:/a/b/kept:/a/b"), "/copy/a/b/src:/a/b/kept:/copy/a/b");
    assert_eq!(moved("sqlite:////a/b/dev.db"), "sqlite:////copy/a/b/dev.db");
    assert_eq!(moved("/a/bc /x/a/b"), "/a/bc /x/a/b");
}
