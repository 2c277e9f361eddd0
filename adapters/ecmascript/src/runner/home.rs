//! A home is a package whose tests one runner runs. A project has one, and a workspace may have many.

use std::path::{Path, PathBuf};

use sm_sdk::process::real_path;
use sm_sdk::{Error, Project, Result, Suite};

use super::package::{Package, Runner};
use super::script::Invocation;
use super::{environment, workspace};

const PRELOADING_OPTIONS: [&str; 6] =
    ["-r", "--require", "--import", "--loader", "--experimental-loader", "--env-file"];

#[derive(PartialEq)]
pub struct Home {
    pub folder: PathBuf,
    /// The homes inside it, whose tests are not its own.
    pub inner: Vec<PathBuf>,
    pub runner: Runner,
    /// The runner's real folder.
    pub runner_folder: PathBuf,
    pub version: String,
    pub major: u32,
    /// What its test script adds to the runner's command.
    pub invocation: Invocation,
}

impl Home {
    /// Those whose tests are wanted, and can reach the suite's modules.
    pub fn of_suite(suite: &Suite) -> Result<Vec<Self>> {
        let absolute = |path: &String| real_path(&suite.project.root, path);
        let modules = Vec::from_iter(suite.modules.iter().map(|module| absolute(&module.path)));
        let tests = Vec::from_iter(suite.tests.iter().map(absolute));
        let testers = workspace::testers(&suite.project.root, &modules)?;
        let is_wanted = |(package, reaches): &&(Package, bool)| {
            let overlaps =
                |test: &PathBuf| test.starts_with(&package.folder) || package.folder.starts_with(test);
            if tests.is_empty() { *reaches } else { tests.iter().any(overlaps) }
        };
        let mut wanted = Vec::from_iter(testers.iter().filter(is_wanted));
        // One suite is enough to show that no test runs the modules.
        wanted.extend(testers.first().filter(|_| wanted.is_empty()));
        let home = |(package, _): &(Package, bool)| {
            let others = testers.iter().map(|(other, _)| other.folder.clone());
            let inner = others.filter(|other| other.starts_with(&package.folder) && *other != package.folder);
            Ok(Self { inner: inner.collect(), ..Self::of(&suite.project, package)? })
        };
        wanted.into_iter().map(home).collect()
    }

    /// Whether Node is told to load something before the runner, which may be the project's own.
    pub fn preloads(&self, project: &Project) -> bool {
        let variable = project.env.get("NODE_OPTIONS").or(self.invocation.env.get("NODE_OPTIONS"));
        let variable = variable.cloned().or_else(|| std::env::var("NODE_OPTIONS").ok()).unwrap_or_default();
        let mut options =
            variable.split_whitespace().chain(self.invocation.node_options.iter().map(|one| &**one));
        // node:test's files are listed as its process starts.
        self.runner == Runner::NodeTest
            || options.any(|option| PRELOADING_OPTIONS.iter().any(|name| option.starts_with(name)))
    }

    pub fn all(project: &Project) -> Result<Vec<Result<Self>>> {
        let testers = workspace::testers(&project.root, &[])?.into_iter().filter(|(_, reaches)| *reaches);
        Ok(testers.map(|(package, _)| Self::of(project, &package)).collect())
    }

    fn of(project: &Project, package: &Package) -> Result<Self> {
        let original =
            project.checkout().join(package.folder.strip_prefix(&project.root).unwrap_or(Path::new("")));
        let installed = |runner: Runner| {
            let in_folder = |modules: PathBuf| {
                let folder = modules.join(runner.name()).canonicalize().ok()?;
                Some((Package::at(&folder).manifest["version"].as_str()?.to_owned(), folder))
            };
            let found = packages_around(&original).find_map(in_folder);
            let (version, folder) =
                found.or_else(|| environment::in_archive(project, &package.folder, runner))?;
            Some((version.split('.').next()?.parse::<u32>().ok()?, version, folder))
        };
        let runner = chosen(project)?
            .or_else(|| package.runner())
            .or_else(|| Runner::ALL.into_iter().find(|&runner| installed(runner).is_some()))
            .unwrap_or(Runner::Vitest);
        let (name, oldest) = (runner.name(), runner.oldest_major());
        let (manager, add) = package_manager(&original);
        let (problem, hint) = match installed(runner).or((runner == Runner::NodeTest).then(Default::default))
        {
            Some((major, version, runner_folder)) if major >= oldest => {
                let (folder, invocation) = (package.folder.clone(), invocation(package, runner));
                return Ok(Self {
                    folder,
                    inner: Vec::new(),
                    runner,
                    runner_folder,
                    version,
                    major,
                    invocation,
                });
            }
            Some((_, version, _)) => {
                (format!("{name} {version} is too old"), format!("upgrade to {name} {oldest} or later"))
            }
            None if packages_around(&original).next().is_none() => (
                format!("there is no node_modules in {}", project.checkout().display()),
                format!("install the project's packages, {name} among them: `{manager} install`"),
            ),
            None => (
                format!("{name} is not installed in {}", original.display()),
                format!("run `{manager} {add} {name}`"),
            ),
        };
        Err(Error::suite(problem).hint(hint))
    }

    /// What the names of its runner's projects begin with, in the ids of tests.
    pub fn prefix(&self, root: &Path) -> String {
        let path = self.folder.strip_prefix(root).unwrap_or(Path::new("")).display().to_string();
        if path.is_empty() { path } else { format!("{path}:") }
    }
}

/// The runner that `sm.toml` names. In a mixed repository, it may be meant for the other language.
pub fn chosen(project: &Project) -> Result<Option<Runner>> {
    let named = project.runner.as_deref().filter(|name| *name != "pytest");
    let known = |name: &str| {
        Runner::ALL.into_iter().find(|runner| runner.name() == name).ok_or_else(|| {
            Error::input(format!("sm.toml: there is no runner `{name}`"))
                .hint("choose \"vitest\", \"jest\", \"mocha\" or \"node:test\"")
        })
    };
    named.map(known).transpose()
}

/// Jest's ESM mode, and often its configuration, is named only where it is started.
fn invocation(package: &Package, runner: Runner) -> Invocation {
    let mut invocation = package.invocation(runner).unwrap_or_default();
    // vitest has all its settings in a file, and its flags mostly choose a way to watch or to report.
    invocation.args.retain(|_| runner != Runner::Vitest);
    // As a launcher does, go on without a file that is not there.
    invocation.node_options.retain(|option| {
        option.strip_prefix("--env-file=").is_none_or(|file| package.folder.join(file).is_file())
    });
    let settings = std::fs::read_to_string(package.folder.join(".npmrc")).unwrap_or_default();
    let options = settings
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(|(key, _)| key.trim() == "node-options");
    for (_, value) in options {
        invocation.env.entry("NODE_OPTIONS".into()).or_insert(value.trim().trim_matches('"').into());
    }
    invocation
}

/// Each `node_modules` that code in `folder` can import from.
pub fn packages_around(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folder.ancestors().map(|folder| folder.join("node_modules")).filter(|folder| folder.is_dir())
}

/// The package manager, by its lock file, and how that adds a package for development.
fn package_manager(folder: &Path) -> (&'static str, &'static str) {
    let others = [
        ("pnpm-lock.yaml", "pnpm", "add -D"),
        ("yarn.lock", "yarn", "add -D"),
        ("bun.lock", "bun", "add -d"),
    ];
    let found = folder
        .ancestors()
        .find_map(|folder| others.into_iter().find(|(lock, ..)| folder.join(lock).is_file()));
    found.map_or(("npm", "install --save-dev"), |(_, manager, add)| (manager, add))
}
