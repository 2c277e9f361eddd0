//! What a `package.json`, and the files beside it, say of how a package is tested.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use sm_sdk::process::entries;

use super::script::Invocation;

/// The scripts that may run a package's usual tests, the likeliest first.
const TEST_SCRIPTS: [&str; 11] = [
    "test",
    "test:unit",
    "test:lib",
    "test:spec",
    "test:vitest",
    "test:jest",
    "jest",
    "unit",
    "mocha",
    "test:mocha",
    "test:node",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Runner {
    Vitest,
    Jest,
    Mocha,
    #[serde(rename = "node:test")]
    NodeTest,
}

impl Runner {
    pub const ALL: [Self; 4] = [Self::Vitest, Self::Jest, Self::Mocha, Self::NodeTest];

    /// The name of its package or module.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vitest => "vitest",
            Self::Jest => "jest",
            Self::Mocha => "mocha",
            Self::NodeTest => "node:test",
        }
    }

    /// What runs the suite once.
    pub fn command(self) -> &'static str {
        match self {
            Self::Vitest => "vitest run",
            Self::NodeTest => "node --test",
            _ => self.name(),
        }
    }

    pub fn oldest_major(self) -> u32 {
        match self {
            Self::Vitest => 1,
            Self::Jest => 27,
            Self::Mocha => 5,
            Self::NodeTest => 0,
        }
    }

    /// The words of a script that start it.
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Self::Vitest => &["vitest"],
            Self::Jest => &["jest"],
            Self::Mocha => &["mocha", "_mocha", "ts-mocha"],
            Self::NodeTest => &["--test"],
        }
    }

    /// Whether each of its runs has a process of its own, which finds the mutant in the sandbox's file.
    pub fn runs_apart(self) -> bool {
        matches!(self, Self::Mocha | Self::NodeTest)
    }
}

pub struct Package {
    pub folder: PathBuf,
    /// Null if there is none.
    pub manifest: Value,
}

impl Package {
    pub fn at(folder: &Path) -> Self {
        let text = std::fs::read_to_string(folder.join("package.json")).unwrap_or_default();
        let manifest = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        Self { folder: folder.to_owned(), manifest }
    }

    /// The innermost one that holds `file`.
    pub fn around(file: &Path) -> Option<Self> {
        file.ancestors().find(|folder| folder.join("package.json").is_file()).map(Self::at)
    }

    pub fn depends_on(&self, name: &str) -> bool {
        let lists = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
        lists.iter().any(|list| self.manifest[list].get(name).is_some())
    }

    /// The files beside the manifest that configure `runner`.
    pub fn configuration(&self, runner: Runner) -> Vec<PathBuf> {
        let start = match runner {
            Runner::Vitest => "vitest.",
            Runner::Jest => "jest.config.",
            Runner::Mocha => ".mocharc",
            Runner::NodeTest => return Vec::new(),
        };
        let is_one =
            |file: &PathBuf| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start));
        let manifest = self.manifest.get(runner.name()).map(|_| self.folder.join("package.json"));
        entries(&self.folder).filter(is_one).chain(manifest).collect()
    }

    /// How the package's test script starts `runner`, if it does.
    pub fn invocation(&self, runner: Runner) -> Option<Invocation> {
        TEST_SCRIPTS
            .iter()
            .find_map(|name| Invocation::find(self.manifest["scripts"][name].as_str()?, runner))
    }

    /// Whether any script whose name begins with `test` starts `runner`.
    pub fn has_script_for(&self, runner: Runner) -> bool {
        let mut scripts = self.manifest["scripts"].as_object().into_iter().flatten();
        scripts.any(|(name, script)| {
            (name.starts_with("test") || TEST_SCRIPTS.contains(&&**name))
                && script.as_str().is_some_and(|script| Invocation::find(script, runner).is_some())
        })
    }

    /// The runner that it shows signs of. With signs of vitest and of Jest, that is vitest. Mocha and node:test come
    /// first if its test script starts them.
    pub fn runner(&self) -> Option<Runner> {
        let is_set_up =
            |&runner: &Runner| self.depends_on(runner.name()) || !self.configuration(runner).is_empty();
        let is_invoked = |&runner: &Runner| self.has_script_for(runner);
        let is_usual = |&runner: &Runner| self.invocation(runner).is_some();
        let usual = Runner::ALL.into_iter().find(is_usual).filter(|runner| runner.runs_apart());
        usual
            .or_else(|| Runner::ALL.into_iter().find(is_set_up))
            .or_else(|| Runner::ALL.into_iter().find(is_invoked))
    }
}
