//! Checks the tools that a project needs, and provides those that are sm's to provide.

use std::path::Path;

use serde::Deserialize;
use sm_sdk::process::find_program;
use sm_sdk::{Diagnosis, Error, Project, Result};

use super::conventions::Convention;
use super::environment::{ask, fallback_folder, interpreter, missing};

#[derive(Deserialize)]
struct Probe {
    python: String,
    pytest: Option<String>,
    coverage: Option<String>,
    django: Option<String>,
}

fn major_minor(version: &str) -> (u32, u32) {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

pub fn diagnose(project: &Project, fix: bool) -> Vec<Diagnosis> {
    let too_old = "use Python 3.10 or later: activate its environment, or set `interpreter` in sm.toml";
    let probed = interpreter(project).and_then(|python| {
        let answer = ask(project, &python, &["-c", include_str!("../../worker/probe.py")])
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
    let convention = Convention::of(&project.root);
    let pytest = match probe.pytest {
        None if convention != Convention::Pytest => {
            Diagnosis::of("pytest", provide("pytest", project, &python, fix))
        }
        None => Diagnosis::broken("pytest", missing("pytest", project, &python)),
        Some(version) if major_minor(&version).0 < 7 => Diagnosis::broken(
            "pytest",
            Error::suite(format!("pytest {version} is too old")).hint("install pytest 7 or later"),
        ),
        Some(version) => Diagnosis::sound("pytest", version),
    };
    let coverage = Diagnosis::of(
        "coverage.py",
        probe.coverage.map_or_else(|| provide("coverage", project, &python, fix), Ok),
    );
    let django = (convention == Convention::Django)
        .then(|| Diagnosis::of("Django", probe.django.ok_or_else(|| missing("django", project, &python))));
    let interpreter = Diagnosis::sound("python", format!("{} ({})", probe.python, python.display()));
    [interpreter, pytest, coverage].into_iter().chain(django).collect()
}

fn provide(tool: &str, project: &Project, python: &Path, fix: bool) -> Result<String> {
    let folder = fallback_folder(project, python);
    if !folder.join(tool).is_dir() {
        if !fix {
            return Err(missing(tool, project, python));
        }
        let install = ["install", "--quiet", "--target", &folder.to_string_lossy(), tool].map(String::from);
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
            return Err(error.hint(format!("install {tool} into the project's environment")));
        }
    }
    Ok(format!("sm's own copy ({})", folder.display()))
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
