//! The hooks, set-up files and settings that a commit has brought since the sealing, and a test to catch any others.

use std::path::Path;

use globset::GlobBuilder;

use crate::error::{Error, Result};
use crate::project::git::Git;
use crate::project::scope::Scope;
use crate::project::tree;
use crate::system::files;

/// A file of the commit, by its path from the top, with its text at the sealing if it had one.
pub struct Brought {
    pub path: String,
    old: Option<String>,
}

/// The files through which `commit` could steer the runners of `scope`, and that were not so at `sealing`.
pub fn brought(
    git: &Git,
    (sealing, commit): (Option<&str>, &str),
    scope: &Scope,
    top: &Path,
) -> Result<Vec<Brought>> {
    let descriptions = || scope.jobs.iter().map(|job| &job.adapter.description);
    let glob = |(pattern, text): (&String, _)| {
        Some((
            GlobBuilder::new(&format!("**/{pattern}"))
                .literal_separator(true)
                .empty_alternates(true)
                .build()
                .ok()?
                .compile_matcher(),
            text,
        ))
    };
    let kinds = Vec::from_iter(
        descriptions().flat_map(|one| &one.runner_files).filter_map(|[pattern, text]| glob((pattern, text))),
    );
    let text_of = |path: &str| std::fs::read_to_string(top.join(path)).unwrap_or_default();
    let is_runners = |path: &str| {
        kinds.iter().any(|(glob, text)| {
            glob.is_match(path) && text_of(path).replace(char::is_whitespace, "").contains(*text)
        })
    };
    let settings: String = git
        .files_changed(None, commit)?
        .iter()
        .filter(|path| is_runners(path))
        .map(|path| text_of(path))
        .collect();
    // Such a file is named by the runner's settings, and is no part of the product.
    let is_set_up = |path: &str| {
        let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
        let is_module = scope.jobs.iter().any(|job| {
            job.modules.iter().any(|target| job.project.root.join(&target.path) == top.join(path))
        });
        let is_code = scope.jobs.iter().any(|job| job.adapter.language_of(path).is_some());
        is_code
            && settings.contains(&*stem)
            && !stem.starts_with("__")
            && (!is_module || stem.to_lowercase().contains("setup"))
    };
    let changed =
        git.files_changed(sealing, commit)?.into_iter().filter(|path| is_runners(path) || is_set_up(path));
    Ok(changed
        .map(|path| Brought { old: sealing.and_then(|sealing| git.text_at(sealing, &path)), path })
        .collect())
}

impl Brought {
    /// Makes it what it was at the sealing, in the copy whose top is `top`.
    pub fn take_back(&self, top: &Path) -> Result<()> {
        let file = top.join(&self.path);
        if file.parent().and_then(|folder| folder.canonicalize().ok()).as_deref() != file.parent() {
            return Err(Error::in_file(
                self.path.as_ref(),
                "it lies behind a link, so the sealed tests cannot run without it",
            ));
        }
        let _ = std::fs::remove_file(&file);
        self.old.iter().try_for_each(|text| files::write(&file, text))
    }
}

/// Writes a test that must fail beside one of the `sealed` files, under a name like that one's. Gives its path.
pub fn plant(scope: &Scope, sealed_tests: &[String]) -> Result<Option<String>> {
    for (job, path) in scope.jobs.iter().flat_map(|job| sealed_tests.iter().map(move |path| (job, path))) {
        let text = std::fs::read_to_string(scope.root.join(path)).unwrap_or_default();
        let mut tests =
            job.adapter.description.failing_tests.iter().filter(|_| job.adapter.language_of(path).is_some());
        if let Some([_, test]) = tests.find(|[sign, _]| text.contains(sign)) {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            let (start, end) = name.split_at(name.rfind("_test.").or(name.find('.')).unwrap_or(name.len()));
            let planted = tree::join(folder, &format!("{start}_{}{end}", fastrand::u32(..)));
            return files::write(&scope.root.join(&planted), test).map(|()| Some(planted));
        }
    }
    Ok(None)
}
