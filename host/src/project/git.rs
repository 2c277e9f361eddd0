//! What `sm` asks of git. Nothing here changes the user's index, objects or working tree.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sm_model::ChangedLines;
use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::system::environment::named_repository;
use crate::system::files;

/// A folder in a git work tree.
pub struct Git {
    folder: PathBuf,
    pub top: PathBuf,
    /// Whether the repository is the one that `GIT_DIR` named, and not one that git finds by itself.
    is_named: bool,
}

/// The files of one commit, in a folder that is removed on drop.
pub struct Checkout {
    /// The copy of the folder that [`Git`] was opened in.
    pub root: PathBuf,
    _folder: TempDir,
}

impl Git {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut git = Self { folder: folder.to_owned(), top: PathBuf::new(), is_named: false };
        let is_in_named = |(name, top): &(&str, OsString)| {
            *name == "GIT_WORK_TREE" && Path::new(top).canonicalize().is_ok_and(|top| folder.starts_with(top))
        };
        git.is_named = named_repository().iter().any(is_in_named);
        let top = git.ask(&["rev-parse", "--show-toplevel"]).map_err(|error| {
            Error::in_file(folder, format!("it is not in a git repository ({error})"))
                .hint("run this inside one, or pass --cwd")
        })?;
        Ok(Self {
            top: Path::new(top.trim_end_matches('\n'))
                .canonicalize()
                .map_err(|error| Error::in_file(folder, error))?,
            ..git
        })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .args(["--no-optional-locks", "--literal-pathspecs", "-c", "diff.autoRefreshIndex=false"])
            .args(arguments);
        command.envs(named_repository().iter().filter(|_| self.is_named).cloned());
        command.current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        output(&mut self.command(arguments))
    }

    pub fn commit(&self, name: &str) -> Result<String> {
        let found = self.ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ]);
        found.map(|commit| commit.trim().to_owned()).map_err(|_| {
            Error::input(format!("git knows no commit `{name}`"))
                .hint("name a branch, a tag or a commit; in CI, fetch it first")
        })
    }

    /// Where the work left `base`.
    pub fn merge_base(&self, base: &str) -> Result<String> {
        let found = self.ask(&["merge-base", &self.commit(base)?, "HEAD"]).map_err(|_| {
            Error::input(format!("`{base}` and HEAD have no commit in common"))
                .hint("in a shallow clone, run `git fetch --unshallow`")
        });
        Ok(found?.trim().to_owned())
    }

    pub fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        self.ask(&["merge-base", "--is-ancestor", commit, of]).is_ok()
    }

    pub fn is_dirty(&self) -> bool {
        self.ask(&["status", "--porcelain"]).is_ok_and(|status| !status.is_empty())
    }

    /// The lines of the wanted files that differ from `commit`.
    pub fn changes(
        &self,
        commit: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, Vec<ChangedLines>>> {
        let diff =
            ["diff", "--relative", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color", commit];
        let mut changes = BTreeMap::new();
        let listing = self.ask(&[&diff[..], &["--name-status", "-z"]].concat())?;
        let mut fields = listing.split('\0');
        while let (Some(status), Some(old)) = (fields.next(), fields.next()) {
            let new = if status.starts_with(['R', 'C']) { fields.next().unwrap_or(old) } else { old };
            if status != "D" && is_wanted(new) {
                let patch = self.ask(
                    &[&diff[..], &["--text", "--unified=0", "--inter-hunk-context=0", "--", old, new]]
                        .concat(),
                )?;
                changes.insert(new.to_owned(), ChangedLines::in_patch(&patch));
            }
        }
        changes.retain(|_, lines: &mut Vec<_>| !lines.is_empty());
        let untracked = self.ask(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        changes.extend(
            untracked
                .split('\0')
                .filter(|path| is_wanted(path))
                .map(|path| (path.to_owned(), vec![ChangedLines::WHOLE_FILE])),
        );
        Ok(changes)
    }

    pub fn check_out(&self, commit: &str) -> Result<Checkout> {
        let folder = files::scratch()?;
        let top = folder.path().join("tree");
        let prefix = format!("--prefix={}/", top.display());
        for step in
            [&["read-tree", "--no-sparse-checkout", commit][..], &["checkout-index", "--all", &prefix]]
        {
            output(
                self.command(step).current_dir(&self.top).env("GIT_INDEX_FILE", folder.path().join("index")),
            )?;
        }
        let root = top
            .join(self.folder.strip_prefix(&self.top).unwrap_or(Path::new("")))
            .components()
            .collect::<PathBuf>();
        std::fs::create_dir_all(&root).map_err(|error| Error::in_file(&root, error))?;
        Ok(Checkout { root, _folder: folder })
    }

    /// Copies in the single files that git ignores, such as a generated `_version.py`, which no commit has.
    pub fn lend_ignored_files(&self, checkout: &Checkout) -> Result<()> {
        let ignored =
            self.ask(&["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"])?;
        for path in ignored
            .split('\0')
            .filter(|path| self.folder.join(path).is_file() && !checkout.root.join(path).exists())
        {
            let _ = std::fs::copy(self.folder.join(path), checkout.root.join(path));
        }
        Ok(())
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .map_err(|error| Error::input(format!("git cannot be run: {error}")).hint("install git"))?;
    if !output.status.success() {
        return Err(Error::input(format!(
            "git: {}",
            String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("it failed")
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
