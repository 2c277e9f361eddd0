//! The messages between the adapter and the Node process that holds a runner. `worker/protocol.d.ts` is the
//! other side, and explains the fields.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sm_sdk::RunReport;

use super::measurement::Measurement;
use super::package::Runner;

/// The name of one of a runner's projects, and a test file in it.
pub type TestFile = (String, String);

/// The first message to the process.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings<'a> {
    pub root: &'a Path,
    pub home: &'a Path,
    pub other_homes: &'a [PathBuf],
    pub homes: Vec<&'a Path>,
    pub scratch: &'a Path,
    pub work: &'a Path,
    pub runner: Runner,
    pub runner_folder: &'a Path,
    pub major: u32,
    pub tests: Vec<PathBuf>,
    pub args: Vec<String>,
    pub node_options: Vec<String>,
    pub files: Vec<PathBuf>,
    pub skip: &'a [String],
    pub sealed: Vec<PathBuf>,
    pub candidates: BTreeMap<PathBuf, &'a str>,
    pub measures: bool,
    pub is_early: bool,
    pub cache: Option<&'a Path>,
    pub sandbox: &'a Path,
    pub tools: PathBuf,
}

#[derive(Serialize)]
#[serde(tag = "assignment", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Assignment<'a> {
    Measure {
        modules: &'a [ModuleText],
        seed: &'a str,
        known: &'a [String],
    },
    SetUp,
    FindObstacle {
        file: &'a TestFile,
    },
    Run {
        files: Option<&'a [TestFile]>,
        only: Option<&'a [String]>,
        stays: bool,
        mutant: Option<Mutant>,
        is_in_set_up: bool,
        seed: Option<&'a str>,
    },
}

#[derive(Serialize)]
pub struct ModuleText {
    pub file: PathBuf,
    pub pieces: Vec<String>,
    pub language: &'static str,
}

#[derive(Clone, Serialize)]
pub struct Mutant {
    pub file: PathBuf,
    pub text: PathBuf,
    pub stamp: u64,
}

/// What the process says, besides the messages that the SDK's supervisor understands.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Message {
    Ready { warnings: Vec<String>, is_serial: bool },
    Measured(Box<Measurement>),
    SetUp { loaded: Vec<PathBuf> },
    Obstacle { obstacle: Option<String> },
    Done { report: Box<RunReport>, memory: u64, is_worn: bool },
    Problem { problem: Problem, detail: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    NoInstrumenter,
    Browser,
    /// The project's configuration or its global set-up threw an error.
    Project,
    /// The worker's own code did.
    Fault,
}
