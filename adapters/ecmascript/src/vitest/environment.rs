//! Node, the project's vitest, and the instrumenter.

use std::path::{Path, PathBuf};

use serde_json::Value;
use sm_sdk::process::{self, entries, find_program};
use sm_sdk::{Cancel, Diagnosis, End, Error, Limits, Project, Result};

use super::WORKER;

pub struct Vitest {
    /// Its real folder.
    pub folder: PathBuf,
    pub version: String,
    pub major: u32,
}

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

fn installed(project: &Project) -> impl Iterator<Item = PathBuf> {
    project.checkout().ancestors().map(|folder| folder.join("node_modules")).filter(|folder| folder.is_dir())
}

pub fn vitest(project: &Project) -> Result<Vitest> {
    let manifest = |folder: &Path| {
        let text = std::fs::read_to_string(folder.join("package.json")).ok()?;
        serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok()
    };
    let found = installed(project).find_map(|modules| {
        let folder = modules.join("vitest").canonicalize().ok()?;
        let version = manifest(&folder)?["version"].as_str()?.to_owned();
        Some(Vitest { major: version.split('.').next()?.parse().ok()?, folder, version })
    });
    let own = manifest(&project.root).unwrap_or_default();
    let declares =
        |name: &str| ["dependencies", "devDependencies"].iter().any(|list| own[list].get(name).is_some());
    let has_config = |start: &str| {
        entries(&project.root)
            .any(|file| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start)))
    };
    let uses_jest = declares("jest")
        || own.get("jest").is_some()
        || has_config("jest.config.")
        || own["scripts"]["test"].as_str().is_some_and(|script| script.split(' ').any(|word| word == "jest"));
    let (manager, add) = package_manager(project);
    let (problem, hint) = match found {
        _ if uses_jest && !declares("vitest") && !has_config("vitest.") => (
            "this project tests with Jest, and sm runs vitest".to_owned(),
            format!(
                "vitest runs most Jest suites as they are: `{manager} {add} vitest`, and set `test.globals` to true"
            ),
        ),
        Some(vitest) if vitest.major >= 2 => return Ok(vitest),
        Some(vitest) => {
            (format!("vitest {} is too old", vitest.version), "upgrade to vitest 2 or later".into())
        }
        None if installed(project).next().is_none() => (
            format!("there is no node_modules in {}", project.checkout().display()),
            format!("install the project's packages, vitest among them: `{manager} install`"),
        ),
        None => ("vitest is not installed in this project".into(), format!("run `{manager} {add} vitest`")),
    };
    Err(Error::suite(problem).hint(hint))
}

/// The project's package manager, by its lock file, and how that adds a package for development.
fn package_manager(project: &Project) -> (&'static str, &'static str) {
    let others = [
        ("pnpm-lock.yaml", "pnpm", "add -D"),
        ("yarn.lock", "yarn", "add -D"),
        ("bun.lock", "bun", "add -d"),
    ];
    let found = project
        .checkout()
        .ancestors()
        .find_map(|folder| others.into_iter().find(|(lock, ..)| folder.join(lock).is_file()));
    found.map_or(("npm", "install --save-dev"), |(_, manager, add)| (manager, add))
}

pub fn no_instrumenter() -> Error {
    Error::suite("this project has no Istanbul instrumenter, which sm needs for coverage")
        .hint("run `sm doctor --fix`, which installs one into sm's own cache folder and leaves the project as it is")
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
    let answer =
        run(project, &node, &[script.as_ref(), project.checkout().as_ref(), tools(project).as_ref()]);
    Ok(serde_json::from_str(&answer.map_err(|error| error.hint("use Node 20 or later"))?)?)
}

fn install(project: &Project, folder: &Path, package: &str) -> Result<()> {
    let npm = find_program("npm").ok_or_else(|| {
        Error::suite("npm was not found").hint(format!("install npm, or add {package} to the project"))
    })?;
    process::unpack(folder, &[("package.json", "{}")])?;
    let arguments =
        ["install", "--ignore-scripts", "--no-audit", "--no-fund", package, "--prefix"].map(AsRef::as_ref);
    run(project, &npm, &[&arguments[..], &[folder.as_ref()]].concat())
        .map_err(|error| error.hint("see that npm can install packages"))?;
    Ok(())
}

/// The instrumenter's name and version, after installing one if there is none.
fn provide_instrumenter(project: &Project) -> Result<Option<String>> {
    if probe(project)?.1.is_none() {
        install(project, &tools(project), "istanbul-lib-instrument@6")?;
    }
    Ok(probe(project)?.1)
}

/// `project`, with the packages of the user's project if vitest is among them, or else with sm's own.
pub fn with_runner(project: &Project) -> Result<Project> {
    let folder = project.tools.join("vitest");
    let own = Project { copy_of: Some(folder.clone()), ..project.clone() };
    let project = if vitest(project).is_ok() { project.clone() } else { own };
    if vitest(&project).is_err() {
        install(&project, &folder, "vitest@4")?;
    }
    provide_instrumenter(&project)?;
    Ok(project)
}

pub fn diagnose(project: &Project, fix: bool) -> Vec<Diagnosis> {
    let (version, instrumenter) = match probe(project) {
        Ok(found) => found,
        Err(error) => return vec![Diagnosis::broken("node", error)],
    };
    let instrumenter = if fix { provide_instrumenter(project) } else { Ok(instrumenter) };
    vec![
        Diagnosis::sound("node", version),
        Diagnosis::of("vitest", vitest(project).map(|vitest| vitest.version)),
        Diagnosis::of("istanbul", instrumenter.and_then(|found| found.ok_or_else(no_instrumenter))),
    ]
}

/// Installing a package writes its `package.json`, and the package manager's own record.
pub fn fingerprint(project: &Project) -> Result<String> {
    let is_named = |entry: &Path, start: char| {
        entry.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
    };
    let top =
        installed(project).chain([tools(project).join("node_modules")]).flat_map(|folder| entries(&folder));
    let packages =
        top.flat_map(|entry| if is_named(&entry, '@') { entries(&entry).collect() } else { vec![entry] });
    let records = packages.filter_map(|entry| match entry.file_name()?.to_str()? {
        ".package-lock.json" | ".yarn-state.yml" | ".yarn-integrity" => Some(entry),
        ".pnpm" => Some(entry.join("lock.yaml")),
        _ => (!is_named(&entry, '.')).then(|| entry.join("package.json")),
    });
    let patches = entries(&project.root.join("patches"));
    Ok(process::contents(records.chain(patches).chain([node(project)?]), |_| true))
}
