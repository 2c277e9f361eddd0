//! The test programs of one build, each with the way in which cargo starts it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::json;
use sm_sdk::process::entries;
use sm_sdk::{End, Result, Suite};

use super::building::Artifact;
use super::cargo::Cargo;

/// The variable that `embedded/switches.rs` reads.
pub const SWITCHES: &str = "SM_SWITCHES";

#[derive(Clone)]
pub struct Program {
    pub file: PathBuf,
    /// As in [`Artifact`]. It is empty for a doctest.
    pub source: String,
    pub has_own_harness: bool,
    pub arguments: Vec<String>,
    folder: String,
    variables: Vec<(String, String)>,
    /// Whether it is a doctest that should panic.
    pub fails: bool,
    /// The points that a doctest reaches.
    pub reached: BTreeMap<usize, u64>,
}

pub struct Programs {
    pub all: Vec<Program>,
    /// The sandbox in which they were built.
    sandbox: String,
    /// What rustdoc has said, if a doctest has failed.
    pub doctest_failure: Option<String>,
    /// How long it took to build and run the doctests.
    pub doctest_seconds: f64,
}

/// For each point that has left a note in `file`, how often it was reached, to a power of two.
pub fn read_notes(file: &Path) -> BTreeMap<usize, u64> {
    let (text, mut notes) = (fs::read_to_string(file).unwrap_or_default(), BTreeMap::new());
    for (point, hits) in text.lines().filter_map(|line| line.split_once(':')) {
        if let (Ok(point), Ok(hits)) = (point.parse(), hits.parse::<u64>()) {
            notes.insert(point, hits.max(notes.get(&point).copied().unwrap_or(0)));
        }
    }
    notes
}

fn sandbox_of(suite: &Suite) -> String {
    suite.sandbox.as_ref().map_or(&suite.project.root, |sandbox| &sandbox.folder).display().to_string()
}

impl Programs {
    /// Has cargo go through the tests of `artifacts`, with `embedded/capture.sh` as their runner.
    pub fn capture(cargo: &Cargo, suite: &Suite, artifacts: &[Artifact], reached: &Path) -> Result<Self> {
        let (folder, started) = (cargo.target.join("captured"), Instant::now());
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)?;
        let runner = format!("target.'cfg(all())'.runner={}", json!([cargo.scripts.join("capture.sh")]));
        let mut command = cargo.test(&["--no-fail-fast", "--config", &runner]);
        let (finished, printed) = cargo.run(command.env("SM_CAPTURED", &folder).env(SWITCHES, reached))?;
        let program = |notes: PathBuf| {
            let read = |name| Some(String::from_utf8_lossy(&fs::read(notes.join(name)).ok()?).into_owned());
            let (command, variables) = (read("command")?, read("variables")?);
            let mut words = command.split_terminator('\0').map(String::from);
            let (folder, file) = (words.next()?, PathBuf::from(words.next()?));
            let artifact = artifacts.iter().find(|artifact| artifact.program == file);
            let has_own_harness = artifact.is_some_and(|artifact| artifact.has_own_harness);
            let (file, source) = match artifact {
                Some(artifact) => (file, artifact.source.clone()),
                None => (Some(notes.join("doctest")).filter(|file| file.is_file())?, String::new()),
            };
            let pairs = variables.split('\0').filter_map(|pair| pair.split_once('='));
            let variables = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let (fails, reached) = (notes.join("fails").exists(), read_notes(&notes.join("reached")));
            Some(Program {
                file,
                source,
                has_own_harness,
                arguments: words.collect(),
                folder,
                variables,
                fails,
                reached,
            })
        };
        let mut all = Vec::from_iter(entries(&folder).filter_map(program));
        all.sort_by_key(|program| (program.source.is_empty(), program.source.clone()));
        let is_news = |line: &&str| line.ends_with("FAILED") || line.starts_with("error");
        let failed =
            printed.lines().chain(finished.output.lines()).find(is_news).unwrap_or("cargo has failed");
        let doctest_failure = (finished.end != End::Passed).then(|| failed.to_owned());
        Ok(Self {
            all,
            sandbox: sandbox_of(suite),
            doctest_failure,
            doctest_seconds: started.elapsed().as_secs_f64(),
        })
    }

    /// The same tests but for the doctests, from another build, which `suite` has made in the folder `new` and not in `old`.
    pub fn rebuilt(&self, suite: &Suite, artifacts: &[Artifact], [old, new]: [&Path; 2]) -> Self {
        let moved = |text: &str| {
            text.replace(&self.sandbox, &sandbox_of(suite))
                .replace(&*old.to_string_lossy(), &new.to_string_lossy())
        };
        let program = |own: &Program| {
            let file = artifacts.iter().find(|artifact| artifact.source == own.source)?.program.clone();
            let variables = own.variables.iter().map(|(name, value)| (name.clone(), moved(value))).collect();
            Some(Program { file, folder: moved(&own.folder), variables, ..own.clone() })
        };
        Self {
            all: self.all.iter().filter_map(program).collect(),
            sandbox: sandbox_of(suite),
            doctest_failure: None,
            ..*self
        }
    }

    /// Whether any has a path built in that two sessions must not share, as with `env!("CARGO_MANIFEST_DIR")`.
    pub fn are_bound(&self, cargo: &Cargo) -> bool {
        let paths = [self.sandbox.clone(), cargo.target.join("tmp").display().to_string()];
        // The programs that tests may start lie in each profile's folder.
        let others = entries(&cargo.target)
            .flat_map(|profile| entries(&profile))
            .filter(|file| file.extension().is_none());
        self.all.iter().map(|program| program.file.clone()).chain(others).any(|file| {
            let bytes = fs::read(file).unwrap_or_default();
            paths.iter().any(|path| memchr::memmem::find(&bytes, path.as_bytes()).is_some())
        })
    }

    pub fn are_of(&self, suite: &Suite) -> bool {
        self.sandbox == sandbox_of(suite)
    }

    /// What starts `program` in the sandbox of `suite`.
    pub fn command(&self, program: &Program, suite: &Suite) -> Command {
        let own = sandbox_of(suite);
        let mut command = Command::new(&program.file);
        command
            .envs(program.variables.iter().map(|(name, value)| (name, value.replace(&self.sandbox, &own))));
        let is_cargos = |name: &str| name.starts_with("CARGO") || name.ends_with("LIBRARY_PATH");
        command
            .envs(suite.project.env.iter().filter(|(name, _)| !is_cargos(name)))
            .env("RUST_BACKTRACE", "0");
        command.current_dir(program.folder.replace(&self.sandbox, &own));
        command
    }
}
