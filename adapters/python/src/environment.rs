//! The project's interpreter, and what it has installed.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use sm_sdk::process::{self, entries, find_program};
use sm_sdk::{Cancel, Diagnosis, End, Error, Limits, Project, Result};

/// The one in `sm.toml`, the active virtual environment's, `.venv`'s, or the one on `PATH`.
pub fn interpreter(project: &Project) -> Result<PathBuf> {
    // In a mixed repository, the setting may be meant for the other language.
    if let Some(named) = project.interpreter.as_ref().filter(|named| !named.ends_with("node")) {
        let is_bare = named.components().count() == 1;
        let found = if is_bare { find_program(named) } else { Some(project.checkout().join(named)) };
        return found.filter(|file| file.is_file()).ok_or_else(|| {
            Error::input(format!("the interpreter {} does not exist", named.display()))
                .hint("correct `interpreter` in sm.toml, or remove it")
        });
    }
    let active = std::env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    let in_repository = |folder: &&Path| folder.join(".git").exists();
    let top = project.checkout().ancestors().find(in_repository).unwrap_or(project.checkout());
    let nearby = project.checkout().ancestors().take_while(|folder| folder.starts_with(top));
    let environments = active.into_iter().chain(nearby.map(|folder| folder.join(".venv")));
    let mut pythons = environments.map(|folder| folder.join("bin/python"));
    pythons
        .find(|file| file.is_file())
        .or_else(|| find_program("python3"))
        .or_else(|| find_program("python"))
        .ok_or_else(|| {
            Error::suite("there is no Python on PATH")
                .hint("activate the project's environment, or set `interpreter` in sm.toml")
        })
}

/// Where `sm doctor --fix` puts coverage.py. Its tracer is compiled, so each interpreter has its own copy.
pub fn fallback_folder(project: &Project, python: &Path) -> PathBuf {
    let real = python.canonicalize().unwrap_or_else(|_| python.to_owned());
    project.tools.join(format!("coverage{}", real.to_string_lossy().replace('/', "-")))
}

pub fn missing(tool: &str, python: &Path) -> Error {
    let python = python.display();
    match tool {
        "coverage" => Error::suite(format!("coverage.py is not installed for {python}"))
            .hint(format!("run `sm doctor --fix`, or `{python} -m pip install coverage`")),
        _ => Error::suite(format!("{tool} is not installed for {python}")).hint(format!(
            "activate the project's environment, set `interpreter` in sm.toml, or run `{python} -m pip install {tool}`"
        )),
    }
}

#[derive(Deserialize)]
struct Probe {
    python: String,
    pytest: Option<String>,
    coverage: Option<String>,
}

/// Runs `python`, and gives the last line that it printed.
fn ask(project: &Project, python: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = project.command(python);
    command.args(arguments).env("PYTHONDONTWRITEBYTECODE", "1");
    let finished = process::run(command, &Limits::wall(Some(600.0)), &Cancel::default())?;
    let last_line = finished.output.lines().last().unwrap_or_default().to_owned();
    match finished.end {
        End::Passed => Ok(last_line),
        _ => Err(Error::suite(format!("{} failed: {last_line}", python.display()))),
    }
}

fn major_minor(version: &str) -> (u32, u32) {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

pub fn diagnose(project: &Project, fix: bool) -> Vec<Diagnosis> {
    let too_old = "use Python 3.10 or later: activate its environment, or set `interpreter` in sm.toml";
    let probed = interpreter(project).and_then(|python| {
        let answer = ask(project, &python, &["-c", include_str!("../worker/probe.py")])
            .map_err(|error| error.hint(too_old))?;
        let probe: Probe = serde_json::from_str(&answer)?;
        if major_minor(&probe.python) < (3, 10) {
            return Err(
                Error::suite(format!("{} is Python {}", python.display(), probe.python)).hint(too_old)
            );
        }
        Ok((python, probe))
    });
    let (python, probe) = match probed {
        Ok(found) => found,
        Err(error) => return vec![Diagnosis::broken("python", error)],
    };
    let pytest = match probe.pytest {
        None => Diagnosis::broken("pytest", missing("pytest", &python)),
        Some(version) if major_minor(&version).0 < 7 => Diagnosis::broken(
            "pytest",
            Error::suite(format!("pytest {version} is too old")).hint("install pytest 7 or later"),
        ),
        Some(version) => Diagnosis::sound("pytest", version),
    };
    let coverage = Diagnosis::of(
        "coverage.py",
        probe.coverage.map_or_else(|| provide_coverage(project, &python, fix), Ok),
    );
    vec![Diagnosis::sound("python", format!("{} ({})", probe.python, python.display())), pytest, coverage]
}

fn provide_coverage(project: &Project, python: &Path, fix: bool) -> Result<String> {
    let folder = fallback_folder(project, python);
    if !folder.join("coverage").is_dir() {
        if !fix {
            return Err(missing("coverage", python));
        }
        let install =
            ["install", "--quiet", "--target", &folder.to_string_lossy(), "coverage"].map(String::from);
        let install: Vec<_> = install.iter().map(String::as_str).collect();
        let for_python = ["--python", &python.to_string_lossy()].map(String::from);
        // An environment that uv made has no pip, but uv or another pip can install for it.
        let mut attempts = vec![(python.to_owned(), [&["-m", "pip"], &install[..]].concat())];
        attempts.extend(
            find_program("uv")
                .map(|uv| (uv, [&["pip"], &install[..], &[&for_python[0], &for_python[1]]].concat())),
        );
        attempts.extend(
            find_program("pip3")
                .map(|pip| (pip, [&[&*for_python[0], &for_python[1]], &install[..]].concat())),
        );
        let mut outcomes = attempts.iter().map(|(program, arguments)| ask(project, program, arguments));
        let first = outcomes.next().transpose();
        if let Err(error) = first
            && !outcomes.any(|outcome| outcome.is_ok())
        {
            return Err(error.hint("install coverage.py into the project's environment"));
        }
    }
    Ok(format!("sm's own copy ({})", folder.display()))
}

/// Installing, upgrading or removing a package changes an entry of a folder on `sys.path`.
pub fn fingerprint(project: &Project) -> Result<String> {
    let python = interpreter(project)?;
    let prefix = python.ancestors().nth(2).unwrap_or(&python);
    let is_sealed_off = std::fs::read_to_string(prefix.join("pyvenv.cfg"))
        .is_ok_and(|config| config.contains("include-system-site-packages = false"));
    let mut folders: Vec<PathBuf> = if is_sealed_off {
        entries(&prefix.join("lib")).map(|version| version.join("site-packages")).collect()
    } else {
        let paths = ask(
            project,
            &python,
            &["-c", "import sys; print(*filter(None, sys.path), sys.executable, sep=':')"],
        )?;
        std::env::split_paths(&paths).filter(|folder| !folder.starts_with(&project.root)).collect()
    };
    folders.push(fallback_folder(project, &python));
    let packages =
        folders.iter().flat_map(|folder| entries(folder)).filter(|entry| !entry.ends_with("__pycache__"));
    // A package's folder changes whenever Python writes bytecode into it; its `.dist-info` does not.
    let records = packages.filter(|entry| entry.extension().is_some());
    Ok(process::stamps(
        records.chain([python.clone()]).chain(folders.iter().filter(|path| path.is_file()).cloned()),
    ))
}

/// `project`, with an interpreter that has pytest and coverage.py: the user's, or else one of sm's own.
pub fn with_runner(project: &Project) -> Result<Project> {
    let is_ready = |project: &Project| diagnose(project, false).iter().all(|tool| tool.remedy.is_none());
    let folder = project.tools.join("pytest");
    let own = Project { interpreter: Some(folder.join("bin/python")), copy_of: None, ..project.clone() };
    let users = Project { interpreter: Some(interpreter(project)?), ..own.clone() };
    if is_ready(&users) {
        return Ok(users);
    }
    if !is_ready(&own) {
        let hint = "activate an environment that has pytest and coverage.py";
        ask(project, &interpreter(project)?, &["-m", "venv", &folder.to_string_lossy()])
            .map_err(|error| error.hint(hint))?;
        ask(project, &interpreter(&own)?, &["-m", "pip", "install", "pytest", "coverage"])
            .map_err(|error| error.hint(hint))?;
    }
    Ok(own)
}
