//! Sorts a project's files into jobs, by language and by the folder that holds each project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use sm_sdk::abi::Request;
use sm_sdk::{Layout, Project};

use super::{Job, Target, foreign, parted};
use crate::error::{Error, Kind, Result};
use crate::project::adapters::Adapter;
use crate::project::context::Context;
use crate::project::settings::{FILE_NAME, ProjectConfig};
use crate::project::tree;
use crate::system::files;
use sm_model::{LeftOut, Omission};

pub struct Resolver<'a> {
    pub context: &'a Context,
    /// Where the files are, which may be a copy of the context's root.
    pub root: &'a Path,
}

/// A project's settings, with its paths taken from the root.
pub struct Settings {
    folder: String,
    is_configured: bool,
    sources: Vec<String>,
    tests: Vec<String>,
    config: ProjectConfig,
}

impl Resolver<'_> {
    /// Paths from `base` as paths from the root. One outside the root stays absolute.
    pub fn locate(&self, base: &Path, paths: &[impl AsRef<Path>]) -> Result<Vec<String>> {
        let locate = |path: &Path| {
            let real = base.join(path).canonicalize().map_err(|error| {
                Error::in_file(path, error).hint(format!("paths are relative to {}", base.display()))
            })?;
            Ok(tree::relative(&self.context.root, &real).unwrap_or_else(|| real.display().to_string()))
        };
        paths.iter().map(|path| locate(path.as_ref())).collect()
    }

    pub fn projects(&self) -> Result<Vec<Settings>> {
        let config = &self.context.config;
        let base = config.folder(&self.context.root);
        let whole = ProjectConfig {
            sources: config.sources.clone(),
            tests: config.tests.clone(),
            ..Default::default()
        };
        let listed = if config.projects.is_empty() { std::slice::from_ref(&whole) } else { &config.projects };
        let mut projects = Vec::new();
        for project in listed {
            let home = base.join(&project.root);
            let mut folder = self.locate(base, &[&project.root])?.concat();
            if Path::new(&folder).is_absolute() {
                // `--cwd` named a folder below sm.toml. Only a project around that folder applies.
                if !self.context.root.starts_with(&folder) {
                    continue;
                }
                folder.clear();
            }
            let inside =
                |paths: Vec<String>| paths.into_iter().filter(|path| Path::new(path).is_relative()).collect();
            let anchored = |base: &Path, file: &PathBuf| {
                if file.components().count() > 1 { base.join(file) } else { file.clone() }
            };
            let own_interpreter = project.interpreter.as_ref().map(|file| anchored(&home, file));
            projects.push(Settings {
                folder,
                is_configured: !config.projects.is_empty(),
                sources: inside(self.locate(&home, &project.sources)?),
                tests: self.locate(&home, &project.tests)?,
                config: ProjectConfig {
                    lang: project.lang.clone(),
                    interpreter: own_interpreter
                        .or(config.interpreter.as_ref().map(|file| anchored(base, file))),
                    runner: project.runner.clone().or(config.runner.clone()),
                    runner_args: [&config.runner_args[..], &project.runner_args].concat(),
                    env: config.env.clone().into_iter().chain(project.env.clone()).collect(),
                    ..Default::default()
                },
            });
        }
        Ok(projects)
    }

    fn excluded(&self) -> Result<Gitignore> {
        let mut patterns = GitignoreBuilder::new(self.context.config.folder(&self.context.root));
        let broken = |error| Error::input(format!("{FILE_NAME}: `exclude`: {error}"));
        for pattern in &self.context.config.exclude {
            patterns.add_line(None, pattern).map_err(broken)?;
        }
        patterns.build().map_err(broken)
    }

    /// The files, and the folders, that are asked for in one project.
    fn wanted(&self, settings: &Settings, paths: &[String]) -> (Vec<String>, Vec<String>) {
        let everything = [settings.folder.clone()];
        let wanted =
            [paths, &settings.sources].into_iter().find(|paths| !paths.is_empty()).unwrap_or(&everything);
        let wanted = wanted.iter().filter_map(|path| self.narrow(settings, path));
        wanted.partition(|path| self.context.root.join(path).is_file())
    }

    /// The sources in the wanted folders that no job can take.
    pub fn left_out(&self, settings: &Settings, paths: &[String]) -> Result<Vec<LeftOut>> {
        let (excluded, mut left_out) = (self.excluded()?, Vec::new());
        // To name a language is to ask for no other.
        let wants_all = self.context.config.lang.is_none() && settings.config.lang.is_none();
        for folder in self.wanted(settings, paths).1 {
            let listing = self.context.walker.list(self.root, &self.root.join(&folder));
            let is_source = |path: &String| foreign::is_source(&tree::rebase(path, &folder));
            let has_adapter = |path: &String| self.context.adapters.for_file(path).is_ok();
            let foreign =
                listing.files.iter().filter(|path| wants_all && is_source(path) && !has_adapter(path));
            left_out.extend(foreign.map(|path| LeftOut::new(path, Omission::NoAdapter)));
            let misnamed = listing.misnamed.iter().filter(|path| is_source(path));
            left_out.extend(misnamed.map(|path| LeftOut::new(path, Omission::NameIsNotUtf8)));
            left_out.extend(listing.closed.into_iter().map(|(path, cause)| LeftOut::unreadable(path, cause)));
        }
        left_out.retain(|file| {
            let is_excluded = excluded.matched_path_or_any_parents(self.context.root.join(&file.path), false);
            self.owner_is(settings, &file.path) && !is_excluded.is_ignore()
        });
        Ok(left_out)
    }

    pub fn jobs(&self, settings: &Settings, paths: &[String], tests: &[String]) -> Result<Vec<Job>> {
        let tests = if tests.is_empty() { &settings.tests } else { tests };
        let (named, folders) = self.wanted(settings, paths);
        let lang = self.context.config.lang.as_ref().or(settings.config.lang.as_ref());
        let chosen = lang.map(|lang| self.context.adapters.by_name(lang)).transpose()?;

        let mut groups: BTreeMap<(&str, String), Group<'_>> = BTreeMap::new();
        let found = if folders.is_empty() { Vec::new() } else { self.files(settings) };
        let parted = self.parted(settings, &found);
        let parted =
            |adapter: &Adapter| parted.filter(|(_, name)| *name == adapter.name()).map(|(folder, _)| folder);
        let named =
            named.iter().filter(|path| self.root.join(path).exists() && self.owner_is(settings, path));
        for (path, is_named) in named.map(|path| (path, true)).chain(found.iter().map(|path| (path, false))) {
            let (adapter, language) = match (chosen, self.context.adapters.for_file(path)) {
                (Some((adapter, Some(language))), _) if is_named => (adapter, language),
                (Some((adapter, only)), Ok((own, language))) if own.name() == adapter.name() => {
                    if only.is_some_and(|only| only != language)
                        && !self.is_test_of(adapter, path, settings)?
                    {
                        continue;
                    }
                    (adapter, language)
                }
                (None, Ok(found)) => found,
                (_, Err(error)) if is_named => return Err(error),
                _ => continue,
            };
            let prefix = match parted(adapter) {
                Some(_) => settings.folder.clone(),
                None => self.project_folder(adapter, path, settings, tests),
            };
            let target =
                Target { path: tree::rebase(path, &prefix), language: language.to_owned(), is_named };
            groups
                .entry((adapter.name(), prefix))
                .or_insert(Group { adapter, files: Vec::new() })
                .files
                .push(target);
        }

        let excluded = self.excluded()?;
        let mut jobs = Vec::new();
        for ((_, prefix), Group { adapter, mut files }) in groups {
            let project = self.project(settings, &prefix);
            // A runner finds its settings in the test folder only if it is sent there.
            let marked = parted(adapter).filter(|folder| self.is_marked(adapter, folder.as_ref()));
            let marked = Vec::from_iter(marked.map(String::from));
            let tests = if tests.is_empty() { &marked } else { tests };
            let paths = files.iter().filter(|file| !file.is_named).map(|file| file.path.clone()).collect();
            let layout: Layout =
                adapter.ask(&Request::Discover { project: project.clone(), files: paths })?;
            let is_wanted = |file: &Target| {
                let path = tree::join(&prefix, &file.path);
                // In a folder that was asked for by name, such as `scripts`, all but the tests are meant.
                let is_source = |folder: &String| {
                    let in_folder = |other: &String| tree::is_inside(&tree::join(&prefix, other), folder);
                    tree::is_inside(&path, folder)
                        && (layout.sources.contains(&file.path)
                            || *folder != settings.folder
                                && !layout.tests.contains(&file.path)
                                && !layout.sources.iter().any(in_folder))
                };
                folders.iter().any(is_source)
                    && !excluded.matched_path_or_any_parents(self.context.root.join(&path), false).is_ignore()
            };
            files.retain(|file| file.is_named || is_wanted(file));
            files.sort_by(|one, other| (&one.path, !one.is_named).cmp(&(&other.path, !other.is_named)));
            files.dedup_by(|later, first| later.path == first.path);
            let own_tests: Vec<_> =
                tests.iter().filter(|test| self.holds_tests_for(adapter, test, &prefix)).collect();
            let has_named = files.iter().any(|file| file.is_named);
            if files.is_empty() || !tests.is_empty() && own_tests.is_empty() && !has_named {
                continue;
            }
            if !tests.is_empty() && own_tests.is_empty() && self.root == self.context.root {
                return Err(Error::new(
                    Kind::Suite,
                    format!("no tests for {} are in {}", files[0].path, tests.join(", ")),
                )
                .hint("pass --tests with a file or a folder that holds them"));
            }
            let has_tests =
                !own_tests.is_empty() || tests.is_empty() && (!layout.tests.is_empty() || folders.is_empty());
            let tests = own_tests.into_iter().map(|test| tree::rebase(test, &prefix)).collect();
            jobs.push(Job {
                adapter: adapter.clone(),
                project,
                prefix,
                modules: files,
                tests,
                has_tests,
                candidates: Vec::new(),
                frozen: None,
            });
        }
        Ok(jobs)
    }

    /// The project's own files, but for hidden ones.
    fn files(&self, settings: &Settings) -> Vec<String> {
        let mut files = self.context.walker.files(self.root, &self.root.join(&settings.folder));
        files.retain(|path| {
            self.owner_is(settings, path) && !path.split('/').any(|part| part.starts_with('.'))
        });
        files
    }

    /// The test folder and its adapter, if the root has no marker and those below it would separate all the tests
    /// from the sources. `found` holds the project's files, or none if they have not been listed.
    fn parted(&self, settings: &Settings, found: &[String]) -> Option<(&str, &str)> {
        let adapters = &self.context.adapters;
        if settings.is_configured
            || adapters.working().any(|adapter| self.is_marked(adapter, settings.folder.as_ref()))
        {
            return None;
        }
        let files = if found.is_empty() { &self.files(settings) } else { found };
        let known = files.iter().filter_map(|path| Some((&**path, adapters.for_file(path).ok()?.0.name())));
        let known = Vec::from_iter(known);
        let (folder, name) = parted::only_tests(&known)?;
        let adapter = adapters.working().find(|adapter| adapter.name() == name)?;
        // If the tests and some sources are the root's already, that is a whole project.
        let is_roots = |path: &str| self.project_folder(adapter, path, settings, &[]) == settings.folder;
        let mut sources = known.iter().filter(|(path, own)| *own == name && !tree::is_inside(path, folder));
        (self.is_marked(adapter, folder.as_ref()) || !sources.any(|(path, _)| is_roots(path)))
            .then_some((folder, name))
    }

    /// The part of `path` that lies in the project, if any does.
    fn narrow(&self, settings: &Settings, path: &str) -> Option<String> {
        if tree::is_inside(path, &settings.folder) {
            return Some(path.to_owned());
        }
        tree::is_inside(&settings.folder, path).then(|| settings.folder.clone())
    }

    /// A file belongs to the innermost project around it.
    fn owner_is(&self, settings: &Settings, path: &str) -> bool {
        let (config, root) = (&self.context.config, &self.context.root);
        let own = root.join(&settings.folder);
        let mut homes = config.projects.iter().map(|project| config.folder(root).join(&project.root));
        !homes.any(|home| home != own && home.starts_with(&own) && root.join(path).starts_with(&home))
    }

    fn is_test_of(&self, adapter: &Adapter, path: &str, settings: &Settings) -> Result<bool> {
        let request = Request::Discover { project: self.project(settings, ""), files: vec![path.to_owned()] };
        Ok(!adapter.ask::<Layout>(&request)?.tests.is_empty())
    }

    /// The outermost folder around `path` that its language marks as a project, such as `web` in a mixed
    /// repository, provided that the tests are there too.
    fn project_folder(&self, adapter: &Adapter, path: &str, settings: &Settings, tests: &[String]) -> String {
        let is_marked =
            |folder: &&Path| self.is_marked(adapter, folder) && !self.only_gathers(adapter, folder);
        let outermost = Path::new(path).ancestors().skip(1).filter(is_marked).last().and_then(Path::to_str);
        let has_tests =
            |folder: &&str| tests.is_empty() || tests.iter().any(|test| tree::is_inside(test, folder));
        outermost.filter(has_tests).filter(|_| !settings.is_configured).unwrap_or(&settings.folder).to_owned()
    }

    fn is_marked(&self, adapter: &Adapter, folder: &Path) -> bool {
        adapter.description.root_markers.iter().any(|marker| self.root.join(folder).join(marker).exists())
    }

    fn only_gathers(&self, adapter: &Adapter, folder: &Path) -> bool {
        let folder = self.root.join(folder);
        let fits = |[name, held, lacked]: &[String; 3]| {
            std::fs::read_to_string(folder.join(name))
                .is_ok_and(|text| text.contains(held) && !text.contains(lacked))
        };
        adapter.description.workspace_markers.iter().any(fits)
            && !parted::TEST_FOLDERS.iter().any(|name| folder.join(name).is_dir())
    }

    fn holds_tests_for(&self, adapter: &Adapter, test: &str, prefix: &str) -> bool {
        let place = self.root.join(test);
        let is_near =
            Path::new(test).is_absolute() || tree::is_inside(test, prefix) || tree::is_inside(prefix, test);
        if !place.is_dir() {
            // A file of no known language may be one that the runner reads, such as a doctest.
            let is_foreign =
                self.context.adapters.for_file(test).is_ok_and(|(own, _)| own.name() != adapter.name());
            return is_near && place.exists() && !is_foreign;
        }
        is_near
            && self
                .context
                .walker
                .files(&place, &place)
                .iter()
                .any(|file| adapter.language_of(file).is_some())
    }

    fn project(&self, settings: &Settings, prefix: &str) -> Project {
        let under = |root: &Path| root.join(prefix).components().collect::<PathBuf>();
        Project {
            root: under(self.root),
            interpreter: settings.config.interpreter.clone(),
            runner: settings.config.runner.clone(),
            runner_args: settings.config.runner_args.clone(),
            env: settings.config.env.clone(),
            copy_of: (self.root != self.context.root).then(|| under(&self.context.root)),
            tools: files::tools(),
            ..Default::default()
        }
    }
}

struct Group<'a> {
    adapter: &'a Arc<Adapter>,
    files: Vec<Target>,
}
