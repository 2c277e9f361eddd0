//! What `sm` asks of git. Nothing here changes the user's index, objects or working tree.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sm_model::ChangedLines;
use sm_sandbox::Moment;

use crate::error::{Error, Result};
use crate::system::environment::named_repository;

/// A folder in a git work tree.
pub struct Git {
    folder: PathBuf,
    pub top: PathBuf,
    /// Whether the repository is the one that `GIT_DIR` named, and not one that git finds by itself.
    is_named: bool,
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
        // These would win over the arguments.
        for name in ["GIT_DIFF_OPTS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"] {
            command.env_remove(name);
        }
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

    /// The paths, from the top, of the files of `commit` that `since` lacks or has otherwise.
    pub fn files_changed(&self, since: Option<&str>, commit: &str) -> Result<Vec<String>> {
        let paths = match since.filter(|since| self.commit(since).is_ok()) {
            Some(since) => self.ask(&[
                "diff-tree",
                "-r",
                "-z",
                "--name-only",
                "--no-renames",
                "--diff-filter=d",
                since,
                commit,
            ])?,
            None => self.ask(&["ls-tree", "-r", "-z", "--name-only", "--full-tree", commit])?,
        };
        Ok(paths.split_terminator('\0').map(String::from).collect())
    }

    /// `path` counts from the top.
    pub fn text_at(&self, commit: &str, path: &str) -> Option<String> {
        self.ask(&["cat-file", "blob", &format!("{commit}:{path}")]).ok()
    }

    /// Each tracked path that differs from `commit` in any way. One outside this folder begins with git's `:/`.
    pub fn paths_changed(&self, commit: &str) -> Result<Vec<String>> {
        let prefix = self.ask(&["rev-parse", "--show-prefix"])?;
        let listing = self.ask(&["diff", "--name-only", "-z", "--no-relative", "--no-renames", commit])?;
        let named = |path: &str| {
            path.strip_prefix(prefix.trim_end_matches('\n')).map_or(format!(":/{path}"), String::from)
        };
        Ok(listing.split_terminator('\0').map(named).collect())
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
        let diff = [
            "diff",
            "--relative",
            "--find-renames",
            "-l0",
            "--diff-algorithm=myers",
            "--indent-heuristic",
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            commit,
        ];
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

    /// The real path of the folder that holds the repository, and that of this work tree's part of it.
    fn folders(&self) -> Result<[PathBuf; 2]> {
        let folder = |option| {
            let named = self.folder.join(self.ask(&["rev-parse", option])?.trim_end_matches('\n'));
            named.canonicalize().map_err(|error| Error::in_file(&named, error))
        };
        Ok([folder("--git-common-dir")?, folder("--git-dir")?])
    }

    pub fn repository(&self) -> Result<PathBuf> {
        self.folders().map(|[whole, _]| whole)
    }

    /// Turns the copy of this work tree in `moment` into one of `commit`, with its submodules. Ignored files stay.
    pub fn check_out(&self, commit: &str, moment: &Moment) -> Result<()> {
        let ([whole, own], top) =
            (self.folders()?.map(|folder| moment.place_of(&folder)), moment.place_of(&self.top));
        // Through a link, git would reset the user's own files.
        if ![&whole, &own, &top].iter().all(|place| place.canonicalize().is_ok_and(|real| real == **place)) {
            return Err(Error::in_file(&self.top, "its repository lies where sm does not copy it")
                .hint("run this in a plain clone"));
        }
        let in_copy = |arguments: &[&str]| {
            let mut command = self.command(
                &[&["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"], arguments].concat(),
            );
            output(command.current_dir(&top).env("GIT_DIR", &own).env("GIT_WORK_TREE", &top))
        };
        self.remove_untracked(moment)?;
        // The user's git may have been in the middle of something. Without the refresh, each file would be written anew.
        let _ = ["index.lock", "HEAD.lock"].map(|name| std::fs::remove_file(own.join(name)));
        let _ = in_copy(&["update-index", "-q", "--unmerged", "--refresh"]);
        in_copy(&["checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", commit])?;
        for entry in in_copy(&["ls-files", "--stage", "-z"])?.split('\0') {
            if let Some((state, path)) = entry.strip_prefix("160000 ").and_then(|rest| rest.split_once('\t'))
                && self.top.join(path).join(".git").exists()
            {
                let (folder, commit) = (self.top.join(path), state.split(' ').next().unwrap_or_default());
                Self { top: folder.clone(), folder, is_named: false }.check_out(commit, moment).map_err(
                    |error| {
                        Error::input(format!(
                            "the submodule {path} cannot be checked out at {commit}: {error}"
                        ))
                        .hint("run `git fetch` in it")
                    },
                )?;
            }
        }
        Ok(())
    }

    /// Takes the files that git neither tracks nor ignores out of `moment`, but for installed packages.
    pub fn remove_untracked(&self, moment: &Moment) -> Result<()> {
        let top = moment.place_of(&self.top);
        let untracked = output(
            self.command(&["ls-files", "--others", "--exclude-standard", "-z"]).current_dir(&self.top),
        )?;
        for file in untracked.split_terminator('\0').map(|path| top.join(path.trim_end_matches('/'))) {
            let is_own =
                file.parent().is_some_and(|folder| folder.canonicalize().is_ok_and(|real| real == folder));
            if is_own && !self.is_installed(&moment.real_path(&file), moment) {
                let _ = std::fs::remove_file(&file).or_else(|_| std::fs::remove_dir_all(&file));
                // Python takes even an empty folder for a package.
                let _ = file.ancestors().skip(1).try_for_each(std::fs::remove_dir);
            }
        }
        Ok(())
    }

    /// Whether `file` is among installed packages, which a commit needs even if nobody has told git to ignore them.
    fn is_installed(&self, file: &Path, moment: &Moment) -> bool {
        file.ancestors().take_while(|place| *place != self.top).any(|place| moment.layout.is_foreign(place))
    }
}

/// The files under `folder` that git tracks, though a `.gitignore` names them.
pub fn tracked_but_ignored(folder: &Path) -> Vec<PathBuf> {
    let git = Git { folder: folder.to_owned(), top: PathBuf::new(), is_named: false };
    let paths = git
        .ask(&["-c", "core.fsmonitor=false", "ls-files", "--cached", "--ignored", "--exclude-standard", "-z"])
        .unwrap_or_default();
    paths.split_terminator('\0').map(|path| folder.join(path)).collect()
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
