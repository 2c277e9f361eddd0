//! The messages between the adapter and the worker. `worker/sm_worker/protocol.py` is the other side, and
//! explains the fields.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sm_sdk::{RunReport, Start};

use super::definition::Definition;
use super::measurement::Measurement;

/// The first message to a worker.
#[derive(Serialize)]
pub struct Settings<'a> {
    pub mode: Start,
    pub measures: bool,
    pub is_early: bool,
    pub runs_django: bool,
    pub root: &'a Path,
    pub sandbox: Option<&'a sm_sdk::Sandbox>,
    pub scratch: &'a Path,
    pub cache: Option<&'a Path>,
    pub fallback: PathBuf,
    pub targets: Vec<&'a PathBuf>,
    pub candidates: BTreeMap<PathBuf, PathBuf>,
    pub skip: &'a [String],
    pub sealed: Vec<PathBuf>,
    pub seed: &'static str,
    /// Whether `random` gets the seed too.
    pub seeds_random: bool,
    pub arguments: Vec<String>,
}

#[derive(Serialize)]
#[serde(tag = "assignment", rename_all = "lowercase")]
pub enum Assignment<'a> {
    Baseline {
        timing_operator: &'a str,
        timing_arguments: Vec<&'a str>,
        timing_probes: Vec<&'a str>,
        follows_processes: bool,
        known: &'a [String],
    },
    Run {
        tests: Option<&'a [String]>,
        skip: &'a [String],
        tolerate: &'a [String],
        mutant: Option<Box<Mutant>>,
        test_cpu_seconds: Option<f64>,
        keeps_fixtures: bool,
        counts_loop: Option<&'a str>,
    },
    /// This one and the next two are for the leader.
    Advance {
        tests: &'a [String],
        tolerate: &'a [String],
        stays: bool,
        carried: Vec<Carried>,
        overlays: BTreeMap<PathBuf, PathBuf>,
    },
    Fork,
    Dismiss,
}

#[derive(Serialize)]
pub struct Mutant {
    pub file: PathBuf,
    pub definition: Option<Definition>,
    pub text: PathBuf,
}

#[derive(Serialize)]
pub struct Carried {
    pub file: PathBuf,
    pub definition: Option<Definition>,
    pub members: Vec<usize>,
}

/// What a worker says, besides the messages that the SDK's supervisor understands.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Message {
    /// The worker will do one assignment itself, or none.
    CannotFork,
    Done {
        report: RunReport,
    },
    Measured(Measurement),
    /// The mutant cannot be put into a process that has come this far.
    NeedsReload,
    Missing {
        tool: String,
    },
    Uncollected {
        errors: Vec<Uncollected>,
    },
    /// pytest returned before the baseline was over.
    Stopped {
        status: i32,
    },
    /// The worker's own code raised an error.
    Fault {
        detail: String,
    },
}

#[derive(Deserialize)]
pub struct Uncollected {
    pub name: String,
    pub text: String,
}
