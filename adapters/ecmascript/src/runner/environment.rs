//! Node, the project's runners, and the instrumenter.

use std::path::{Path, PathBuf};

use sm_sdk::process::{self, entries, find_program};
use sm_sdk::{Cancel, Diagnosis, End, Error, Limits, Project, Result};

use super::WORKER;
use super::home::{self, Home, packages_around};
use super::package::{Package, Runner};

pub fn node(project: &Project) -> Result<PathBuf> {
    // In a mixed repository, the setting may be meant for the other language.
    let is_node =
        |named: &&PathBuf| named.file_name().is_some_and(|name| name.to_string_lossy().starts_with("node"));
    let named = project.interpreter.as_ref().filter(is_node).map_or(Path::new("node"), |named| named);
    let found = if named.is_absolute() {
        Some(named.to_owned()).filter(|file| file.is_file())
    } else {
        find_program(named)
    };
    found.ok_or_else(|| {
        Error::suite(format!("{} was not found", named.display()))
            .hint("install Node 20 or later, or set `interpreter` in sm.toml")
    })
}

pub fn no_instrumenter() -> Error {
    Error::suite("this project has no Istanbul instrumenter, which sm needs for coverage")
        .hint("run `sm doctor --fix`, which installs one into sm's own cache folder and leaves the project as it is")
}

/// The folder that holds the files of Yarn's Plug'n'Play for `folder`, if that is how its packages are installed.
fn archive_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".pnp.cjs").is_file())
}

/// The options by which Node finds such packages.
pub fn archive_loaders(folder: &Path) -> Option<String> {
    let loaders = [("--require", ".pnp.cjs"), ("--experimental-loader", ".pnp.loader.mjs")];
    let top = archive_top(folder)?;
    let options = loaders.map(|(option, name)| {
        Some(top.join(name)).filter(|file| file.is_file()).map(|file| format!("{option} {file:?} "))
    });
    Some(options.into_iter().flatten().collect())
}

/// The version of `runner` among such packages, and its folder in an archive.
pub fn in_archive(project: &Project, folder: &Path, runner: Runner) -> Option<(String, PathBuf)> {
    let mut command = project.command(node(project).ok()?);
    let script = concat!(include_str!("../../worker/archives.cjs"), include_str!("../../worker/locate.cjs"));
    command.current_dir(folder).args(["--eval", script, runner.name()]);
    command.arg(archive_top(folder)?.join(".pnp.cjs"));
    let finished = process::run(command, &Limits::wall(Some(60.0)), &Cancel::default()).ok()?;
    serde_json::from_str(finished.output.lines().last()?).ok()
}

/// Where `sm doctor --fix` puts the instrumenter.
pub fn tools(project: &Project) -> PathBuf {
    project.tools.join("istanbul")
}

fn run(project: &Project, program: &Path, arguments: &[&std::ffi::OsStr]) -> Result<String> {
    let mut command = project.command(program);
    command.args(arguments);
    let finished = process::run(command, &Limits::wall(Some(600.0)), &Cancel::default())?;
    match finished.end {
        End::Passed => Ok(finished.output.lines().last().unwrap_or_default().to_owned()),
        _ => Err(Error::suite(format!("{} failed: {}", program.display(), finished.output))),
    }
}

/// Node's version, and the instrumenter's.
fn probe(project: &Project) -> Result<(String, Option<String>)> {
    let (node, script) = (node(project)?, process::unpack_once(&project.tools, WORKER)?.join("probe.mjs"));
    let homes = Home::all(project)?.into_iter().flatten().map(|home| home.folder);
    let folders = [script, tools(project), project.checkout().to_owned()].into_iter().chain(homes);
    let answer = run(project, &node, &Vec::from_iter(Vec::from_iter(folders).iter().map(AsRef::as_ref)));
    Ok(serde_json::from_str(&answer.map_err(|error| error.hint("use Node 20 or later"))?)?)
}

fn install(project: &Project, folder: &Path, packages: &str) -> Result<()> {
    let npm = find_program("npm").ok_or_else(|| {
        Error::suite("npm was not found").hint(format!("install npm, or add {packages} to the project"))
    })?;
    // Two commands may get here at once, and npm would mix their files. So a new folder appears whole.
    let is_new = !folder.exists();
    let draft =
        if is_new { folder.with_extension(std::process::id().to_string()) } else { folder.to_owned() };
    process::unpack(&draft, &[("package.json", "{}")])?;
    let words = format!("install --ignore-scripts --no-audit --no-fund {packages} --prefix");
    let installed =
        run(project, &npm, &Vec::from_iter(words.split(' ').map(AsRef::as_ref).chain([draft.as_ref()])));
    if is_new && (installed.is_err() || std::fs::rename(&draft, folder).is_err()) {
        std::fs::remove_dir_all(&draft)?;
    }
    installed.map(drop).map_err(|error| error.hint("see that npm can install packages"))
}

/// The instrumenter's name and version, after installing one if there is none.
fn provide_instrumenter(project: &Project) -> Result<Option<String>> {
    if probe(project)?.1.is_none() {
        install(project, &tools(project), "istanbul-lib-instrument@6")?;
    }
    Ok(probe(project)?.1)
}

/// The runner of the project that the user is in, and `project` with packages in which that can run any module.
pub fn with_runner(project: &Project) -> Result<(Runner, Project)> {
    let runner =
        home::chosen(project)?.or_else(|| Package::at(project.checkout()).runner()).unwrap_or(Runner::Vitest);
    let project = Project { runner: Some(runner.name().into()), ..project.clone() };
    let folder = project.tools.join(runner.name().replace(':', "-"));
    let own = Project { copy_of: Some(folder.clone()), ..project.clone() };
    let is_installed = |project: &Project| {
        Home::all(project).is_ok_and(|homes| homes.iter().all(Result::is_ok))
            && packages_of(project).is_some()
    };
    // The user's Jest may have no transformer for the language.
    let project = if runner == Runner::Vitest && is_installed(&project) { project } else { own };
    if !is_installed(&project) {
        let packages = match runner {
            Runner::Mocha => "mocha@11 tsx@4",
            Runner::NodeTest => "tsx@4",
            Runner::Vitest => "vitest@4",
            Runner::Jest => "jest@30 @babel/preset-typescript@7 @babel/plugin-transform-modules-commonjs@7",
        };
        install(&project, &folder, packages)?;
    }
    provide_instrumenter(&project)?;
    Ok((runner, project))
}

/// The `node_modules` that the project's checkout imports from first.
pub fn packages_of(project: &Project) -> Option<PathBuf> {
    packages_around(project.checkout()).next()
}

pub fn diagnose(project: &Project, fix: bool) -> Vec<Diagnosis> {
    let (version, instrumenter) = match probe(project) {
        Ok(found) => found,
        Err(error) => return vec![Diagnosis::broken("node", error)],
    };
    let instrumenter = if fix { provide_instrumenter(project) } else { Ok(instrumenter) };
    let of_home = |home: Result<Home>| match home {
        Ok(home) => {
            let place = home.prefix(&project.root).strip_suffix(':').map(|path| format!(" in {path}"));
            let version = if home.version.is_empty() { "a part of Node".into() } else { home.version };
            Diagnosis::sound(home.runner.name(), version + &place.unwrap_or_default())
        }
        Err(error) => {
            let runner = home::chosen(project).ok().flatten().or_else(|| Package::at(&project.root).runner());
            Diagnosis::broken(runner.unwrap_or(Runner::Vitest).name(), error)
        }
    };
    let runners = Home::all(project).into_iter().flatten().map(of_home);
    let istanbul =
        Diagnosis::of("istanbul", instrumenter.and_then(|found| found.ok_or_else(no_instrumenter)));
    [Diagnosis::sound("node", version)].into_iter().chain(runners).chain([istanbul]).collect()
}

/// Installing a package writes its `package.json`, and the package manager's own record.
pub fn fingerprint(project: &Project) -> Result<String> {
    let is_named = |entry: &Path, start: char| {
        entry.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
    };
    let top = packages_around(project.checkout())
        .chain([tools(project).join("node_modules")])
        .flat_map(|folder| entries(&folder));
    let packages =
        top.flat_map(|entry| if is_named(&entry, '@') { entries(&entry).collect() } else { vec![entry] });
    let records = packages.filter_map(|entry| match entry.file_name()?.to_str()? {
        ".package-lock.json" | ".yarn-state.yml" | ".yarn-integrity" => Some(entry),
        ".pnpm" => Some(entry.join("lock.yaml")),
        _ => (!is_named(&entry, '.')).then(|| entry.join("package.json")),
    });
    let patches = entries(&project.root.join("patches"))
        .chain(archive_top(project.checkout()).map(|top| top.join("yarn.lock")));
    Ok(process::contents(records.chain(patches).chain([node(project)?]), |_| true))
}

/// The project's own tsc, if it has a `tsconfig.json`.
pub fn type_checker(project: &Project) -> Option<Vec<String>> {
    let settings = std::fs::read_to_string(project.root.join("tsconfig.json")).ok()?;
    let mut places =
        project.checkout().ancestors().map(|folder| folder.join("node_modules/typescript/bin/tsc"));
    let program =
        [node(project).ok()?, places.find(|file| file.is_file())?].map(|file| file.display().to_string());
    // Settings that only refer to others hold no file of their own.
    let mode = if settings.contains("\"references\"") { "--build" } else { "--noEmit" };
    Some(program.into_iter().chain([mode, "--pretty", "false", "--listFiles"].map(String::from)).collect())
}
