//! Settings: defaults, then `sm.toml`, then `SM_*` variables, then flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use figment::Figment;
use figment::providers::{Env, Serialized};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use sm_engine::Allowance;
use sm_rubric::{Rubric, Table};

use crate::error::{Error, Result, nearest};
use crate::system::files;

pub const FILE_NAME: &str = "sm.toml";
pub const EXAMPLE: &str = include_str!("../../../sm.toml.example");

/// The keys that a variable can set. Other `SM_*` variables belong to other programs.
const FROM_ENVIRONMENT: [&str; 15] = [
    "sources",
    "tests",
    "exclude",
    "lang",
    "rubric",
    "jobs",
    "isolate",
    "skip_failing",
    "cache",
    "interpreter",
    "runner",
    "runner_args",
    "writable",
    "shared_databases",
    "limits",
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "one_or_many")]
    pub sources: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub tests: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub exclude: Vec<String>,
    pub lang: Option<String>,
    /// Without one, the default version applies.
    pub rubric: Option<RubricChoice>,
    /// Zero means one for each core.
    pub jobs: u16,
    pub isolate: bool,
    pub skip_failing: bool,
    pub cache: bool,
    pub interpreter: Option<PathBuf>,
    pub runner: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub runner_args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Paths outside the project that its tests may change.
    #[serde(deserialize_with = "one_or_many")]
    pub writable: Vec<String>,
    /// Whether mutants may use the user's database servers as they are.
    pub shared_databases: bool,
    pub services: Services,
    pub limits: Allowance,
    /// Additions to the rubric's tables, by operator.
    pub tables: BTreeMap<String, Table>,
    pub ignore: Vec<IgnoreRule>,
    pub projects: Vec<ProjectConfig>,
    pub adapters: BTreeMap<String, AdapterPin>,
    /// Model families for Shadow Score, each with the patterns of its models' names.
    pub families: BTreeMap<String, Vec<String>>,
    /// The file that these came from. Paths in them are relative to its folder.
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "a rubric's version, or the path of a rubric file")]
pub enum RubricChoice {
    Version(u32),
    Named(String),
}

/// Shell commands for one worker's services. In them, and in `env`, `{worker}` is that worker's number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Services {
    pub set_up: Option<String>,
    pub reset: Option<String>,
    pub tear_down: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IgnoreRule {
    pub path: Option<String>,
    pub node: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub levels: Vec<String>,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectConfig {
    pub root: PathBuf,
    pub lang: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub sources: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub tests: Vec<String>,
    pub interpreter: Option<PathBuf>,
    pub runner: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub runner_args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AdapterPin {
    pub path: PathBuf,
    pub sha256: Option<String>,
}

impl IgnoreRule {
    pub fn borrowed(&self) -> sm_model::IgnoreRule<'_> {
        let Self { path, node, levels, reason } = self;
        sm_model::IgnoreRule { path: path.as_deref(), node: node.as_deref(), levels, reason }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            tests: Vec::new(),
            exclude: Vec::new(),
            lang: None,
            rubric: None,
            jobs: 0,
            isolate: false,
            skip_failing: false,
            cache: true,
            interpreter: None,
            runner: None,
            runner_args: Vec::new(),
            env: BTreeMap::new(),
            writable: Vec::new(),
            shared_databases: false,
            services: Services::default(),
            limits: Allowance::default(),
            tables: BTreeMap::new(),
            ignore: Vec::new(),
            projects: Vec::new(),
            adapters: BTreeMap::new(),
            families: BTreeMap::new(),
            file: None,
        }
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a string, or a list of strings")]
    enum Strings {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Strings::deserialize(deserializer)? {
        Strings::One(one) => vec![one],
        Strings::Many(many) => many,
    })
}

impl Config {
    /// Looks for `sm.toml` from `start` upwards. `flags` is an object with the keys that flags have set.
    pub fn load(start: &Path, flags: &Value) -> Result<Self> {
        let file = start.ancestors().map(|folder| folder.join(FILE_NAME)).find(|file| file.exists());
        let written = file.as_deref().map(|file| Self::parse(file, &files::read_text(file)?)).transpose()?;
        let is_ours = |key: &str| FROM_ENVIRONMENT.iter().any(|ours| key.split('.').next() == Some(ours));
        let variables =
            Env::prefixed("SM_").split("__").filter(move |key| is_ours(&key.as_str().to_lowercase()));
        let layers = Figment::from(Serialized::defaults(written.unwrap_or_default()));
        let config: Self =
            layers.merge(variables).merge(Serialized::defaults(flags)).extract_lossy().map_err(|error| {
                Error::input(format!("SM_{}: {}", error.path.join("__").to_uppercase(), error.kind))
                    .hint("correct the variable, or unset it")
            })?;
        let Allowance { seconds, factor, memory_mb } = config.limits;
        if !(seconds.is_finite() && seconds >= 0.1 && factor.is_finite() && factor >= 2.0 && memory_mb >= 16)
        {
            return Err(Error::in_file(
                file.as_deref().unwrap_or(Path::new("SM_LIMITS")),
                "the limits are too tight",
            )
            .hint("`seconds` must be 0.1 or more, `factor` 2 or more, and `memory_mb` 16 or more"));
        }
        Ok(Self { file, ..config })
    }

    pub fn parse(file: &Path, text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let place = format!("{}:{}", file.display(), before.matches('\n').count() + 1);
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            match quoted.next().filter(|_| error.message().starts_with("unknown field")) {
                Some(key) => Error::input(format!("{place}: unknown key `{key}`")).hint(
                    match serde_json::json!(Self::default()).get(key) {
                        Some(_) => "it belongs to no table, so move it above the first `[header]`".to_owned(),
                        None => format!("did you mean `{}`?", nearest(key, quoted).unwrap_or_default()),
                    },
                ),
                None => Error::input(format!("{place}: {}", error.message().trim()))
                    .hint("`sm init --print` shows every key with a value that works"),
            }
        })
    }

    /// What paths in the settings are relative to.
    pub fn folder<'a>(&'a self, root: &'a Path) -> &'a Path {
        self.file.as_deref().and_then(Path::parent).unwrap_or(root)
    }

    /// The real paths of `writable`, as far as they exist.
    pub fn writable_paths(&self, root: &Path) -> Vec<PathBuf> {
        let real = |named: &String| {
            let in_home =
                named.strip_prefix("~/").zip(std::env::home_dir()).map(|(path, home)| home.join(path));
            let path = in_home.unwrap_or_else(|| self.folder(root).join(named));
            let found =
                |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
            path.ancestors().find_map(found).map(|real| real.components().collect())
        };
        self.writable.iter().filter_map(real).collect()
    }

    pub fn workers(&self) -> usize {
        match self.jobs {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            jobs => jobs.into(),
        }
    }

    /// The chosen rubric, with this project's additions.
    pub fn read_rubric(&self, root: &Path) -> Result<Rubric> {
        let choice = self.rubric.as_ref().unwrap_or(&RubricChoice::Version(Rubric::DEFAULT_VERSION));
        let mut rubric = match (choice.version(), choice) {
            (None, RubricChoice::Named(path)) => {
                let file = self.folder(root).join(path);
                let text = files::read_text(&file)
                    .map_err(|error| error.hint("a rubric is a version, such as 4, or the path of a file"))?;
                Rubric::parse(&text).map_err(|error| {
                    Error::in_file(&file, format!("the rubric is broken: {error}"))
                        .hint("`sm rubric` prints one that works")
                })?
            }
            (version, _) => version.and_then(Rubric::published).ok_or_else(|| {
                Error::input(format!("there is no rubric version {}", version.unwrap_or_default())).hint(
                    format!("choose one from 1 to {}, or the path of a rubric file", Rubric::NEWEST_VERSION),
                )
            })?,
        };
        for (operator, additions) in &self.tables {
            let published: Vec<_> = Rubric::all_published().collect();
            let known: Vec<_> = published.iter().chain([&rubric]).flat_map(Rubric::operators).collect();
            if !known.contains(&&**operator) {
                return Err(Error::input(format!("{FILE_NAME}: `tables.{operator}` names no operator"))
                    .hint(format!("did you mean `{}`?", nearest(operator, known).unwrap_or_default())));
            }
            rubric
                .extend(operator, additions.clone())
                .map_err(|error| Error::input(format!("{FILE_NAME}: {error}")))?;
        }
        Ok(rubric)
    }
}

impl RubricChoice {
    /// The same choice, with a path counted from `folder` or the current one, and not from that of `sm.toml`.
    pub fn counted_from(self, folder: Option<&Path>) -> Self {
        match (self.version(), self) {
            (None, Self::Named(path)) => {
                let file =
                    std::path::absolute(folder.unwrap_or(Path::new("")).join(path)).unwrap_or_default();
                Self::Named(file.to_string_lossy().into_owned())
            }
            (version, choice) => version.map_or(choice, Self::Version),
        }
    }

    /// `2`, `"2"` and `"v2"` all name version 2.
    pub fn version(&self) -> Option<u32> {
        match self {
            Self::Version(version) => Some(*version),
            Self::Named(name) => name.strip_prefix('v').unwrap_or(name).parse().ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_holds_the_defaults_and_the_newest_rubric() {
        let rubric = Some(RubricChoice::Version(Rubric::NEWEST_VERSION));
        assert_eq!(
            Config::parse(Path::new(FILE_NAME), EXAMPLE).unwrap(),
            Config { rubric, ..Config::default() }
        );
    }

    #[test]
    fn a_key_that_has_slipped_into_a_table_is_sent_to_the_top() {
        let error = Config::parse(Path::new(FILE_NAME), "[limits]\njobs = 2\n").unwrap_err();
        assert!(error.hint.unwrap().contains("move it above"));
    }

    #[test]
    fn the_example_shows_every_key_with_a_value_that_works() {
        let is_setting = |line: &&str| {
            line.starts_with('[') || line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '))
        };
        let settings: Vec<_> =
            EXAMPLE.lines().map(|line| line.trim_start_matches("# ")).filter(is_setting).collect();
        Config::parse(Path::new(FILE_NAME), &settings.join("\n")).unwrap();
        for key in serde_json::json!(Config::default()).as_object().unwrap().keys() {
            assert!(
                settings.iter().any(|line| line.trim_start_matches('[').starts_with(key)),
                "{key} is not shown"
            );
        }
    }
}
