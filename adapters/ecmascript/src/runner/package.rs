//! What a `package.json`, and the files beside it, say of how a package is tested.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use sm_sdk::process::entries;

/// The scripts that may run a package's usual tests, the likeliest first.
const TEST_SCRIPTS: [&str; 7] =
    ["test", "test:unit", "test:lib", "test:spec", "test:vitest", "test:jest", "jest"];
/// A command with one of these starts the runner in other packages.
const LAUNCHERS: [&str; 7] =
    ["--recursive", "--filter", "--workspaces", "-ws", "workspaces", "lerna", "turbo"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Runner {
    Vitest,
    Jest,
}

impl Runner {
    pub const ALL: [Self; 2] = [Self::Vitest, Self::Jest];

    /// The name of its package and of its command.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vitest => "vitest",
            Self::Jest => "jest",
        }
    }

    /// What runs the suite once.
    pub fn command(self) -> &'static str {
        match self {
            Self::Vitest => "vitest run",
            Self::Jest => "jest",
        }
    }
}

/// How a script starts a runner.
#[derive(Debug, Default, PartialEq)]
pub struct Invocation {
    pub env: BTreeMap<String, String>,
    pub node_options: Vec<String>,
    pub args: Vec<String>,
}

impl Invocation {
    fn find(script: &str, runner: Runner) -> Option<Self> {
        let expand = |word: &String| {
            // A variable that is not set is empty, unless it is given a default.
            let unset = |name: &str| (!word.contains(&format!("{name}:-"))).then(String::new);
            shellexpand::env_with_context_no_errors(word, |name| {
                std::env::var(name).ok().or_else(|| unset(name))
            })
            .into_owned()
        };
        let words =
            Vec::from_iter(shlex::split(&spaced(script))?.iter().map(expand).filter(|word| !word.is_empty()));
        let is_runner = |word: &String| Path::new(word).file_stem().is_some_and(|name| name == runner.name());
        let mut env = BTreeMap::new();
        for command in words.split(|word| matches!(&**word, "&" | ";" | "|" | ">")) {
            let place = command.iter().position(is_runner);
            let (before, after) = command.split_at(place.unwrap_or(command.len()));
            let mut around_node = before.splitn(2, |word| word == "node");
            let launch = around_node.next().unwrap_or_default();
            if place.is_some() || launch.first().is_some_and(|word| word == "export") {
                let variables = launch
                    .iter()
                    .filter(|word| !word.starts_with('-'))
                    .filter_map(|word| word.split_once('='));
                env.extend(variables.map(|(name, value)| (name.to_owned(), value.trim().to_owned())));
            }
            if place.is_some() && !launch.iter().any(|word| word == "-r" || LAUNCHERS.contains(&&**word)) {
                let node_options = around_node.next().unwrap_or_default().to_vec();
                return Some(Self { env, node_options, args: after[1..].to_vec() });
            }
        }
        None
    }
}

/// `script` with blanks around each unquoted sign that ends a command.
fn spaced(script: &str) -> String {
    let mut quote = None;
    let space = |letter: char| {
        quote = match (quote, letter) {
            (None, '"' | '\'') => Some(letter),
            (Some(open), _) if open == letter => None,
            _ => quote,
        };
        if quote.is_none() && "&;|>".contains(letter) { format!(" {letter} ") } else { letter.into() }
    };
    script.replace(" 2>", " >").chars().map(space).collect()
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
            name.starts_with("test")
                && script.as_str().is_some_and(|script| Invocation::find(script, runner).is_some())
        })
    }

    /// The runner that it shows signs of. With signs of both, that is vitest.
    pub fn runner(&self) -> Option<Runner> {
        let is_set_up =
            |&runner: &Runner| self.depends_on(runner.name()) || !self.configuration(runner).is_empty();
        let is_invoked = |&runner: &Runner| self.has_script_for(runner);
        Runner::ALL.into_iter().find(is_set_up).or_else(|| Runner::ALL.into_iter().find(is_invoked))
    }
}

#[test]
fn a_script_gives_jest_its_variables_and_its_flags() {
    let find = |script| Invocation::find(script, Runner::Jest);
    assert_eq!([find("eslint . && run-s test:jest"), find("pnpm -r exec jest")], [None, None]);
    assert_eq!(
        find(
            "export A=${SM_UNSET:-1}; tsc&&cross-env B=\"$SM_UNSET 2 3\" node -r ./env.js node_modules/jest/bin/jest.js -c unit.js $SM_UNSET && rm x"
        ),
        Some(Invocation {
            env: [("A".into(), "1".into()), ("B".into(), "2 3".into())].into(),
            node_options: vec!["-r".into(), "./env.js".into()],
            args: vec!["-c".into(), "unit.js".into()],
        })
    );
}
