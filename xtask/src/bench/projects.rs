//! Installs the real projects that `projects.toml` lists.

use std::ffi::OsStr;
use std::process::Command;
use std::sync::LazyLock;

use serde::Deserialize;
use sm_tests::{Project, Ran, tools};

use super::python::download;

pub static PROJECTS: LazyLock<Projects> =
    LazyLock::new(|| toml::from_str(include_str!("projects.toml")).unwrap());

#[derive(Deserialize)]
pub struct Projects {
    pub corpus: Vec<PyPi>,
    pub pypi: Vec<PyPi>,
    pub npm: Vec<Npm>,
}

#[derive(Deserialize)]
pub struct PyPi {
    pub package: String,
    pub module: String,
    #[serde(default)]
    needs: String,
    #[serde(default)]
    options: String,
}

#[derive(Deserialize)]
pub struct Npm {
    pub repository: String,
    commit: String,
    pub module: String,
    test: String,
}

/// A fresh copy of a project, with all that its tests need.
pub struct Installed {
    pub project: Project,
    test: String,
    pytest_options: String,
}

impl PyPi {
    pub fn install(&self) -> Installed {
        let (mut project, needs) = (download(&self.package), format!("pytest coverage {}", self.needs));
        let python = tools::python(&format!("{}-tools", self.package), needs.trim_end());
        Ran::of(project.command(python.join("bin/pip")).args(["install", "--quiet", "--editable", "."]))
            .exits(0);
        project.python = Some(python);
        Installed { project, test: "python -m pytest -q".into(), pytest_options: self.options.clone() }
    }
}

impl Npm {
    pub fn install(&self) -> Installed {
        let folder = tools::provide(&self.repository.replace('/', "-"), &self.commit, |folder| {
            for line in [
                "git init --quiet".into(),
                format!("git fetch --quiet --depth=1 https://github.com/{} {}", self.repository, self.commit),
                "git checkout --quiet FETCH_HEAD".into(),
                "npm install --ignore-scripts --force --no-audit --no-fund".into(),
            ] {
                Ran::of(Command::new("sh").args(["-c", &line]).current_dir(folder)).exits(0);
            }
        });
        let project = Project::new(&[]);
        Ran::of(project.command("cp").arg("-a").arg(folder.join(".")).arg(".")).exits(0);
        Installed { project, test: self.test.clone(), pytest_options: String::new() }
    }
}

impl Installed {
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.project.command(program);
        // Some tests start the programs that the package installs.
        if let Some(python) = &self.project.python {
            command.env("PATH", format!("{}/bin:{}", python.display(), std::env::var("PATH").unwrap()));
        }
        command.env("PYTEST_ADDOPTS", &self.pytest_options);
        command
    }

    /// Its suite, as it is run by hand.
    pub fn suite(&self) -> Command {
        let mut command = self.command("timeout");
        command.args(["200", "sh", "-c", &self.test]);
        command
    }
}
