//! From the marks of the baseline to the reach of each probe.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;
use sm_sdk::operators::TIMING_TEST;
use sm_sdk::process::real_path;
use sm_sdk::{Baseline, BaselineRequest, Coverage, Error, Failure, Operators, Result, Status, Suite, Test};

use super::built::Built;
use super::digests::{digests, not_imported};
use super::home::Home;
use super::marks::Fillers;
use super::package::Runner;
use super::tally::{Map, Tallies};
use super::timing::timed_lines;

/// What a new worker and its imports may cost, which no test's own time shows.
const WORKER_SECONDS: f64 = 0.1;

/// The marks that were heard in one test, or else between two.
#[derive(Deserialize)]
struct Stretch {
    test: Option<Vec<usize>>,
    marks: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    maps: Vec<Map>,
    results: Vec<FileResult>,
    unhandled: Vec<Thrown>,
    at_load: Vec<String>,
    unseen: Option<String>,
    tools: Vec<String>,
    #[serde(flatten)]
    paths: Paths,
    memory: u64,
    /// Whether nobody has seen which modules were loaded, so that the cache must rest on every file.
    #[serde(skip)]
    is_unfollowed: bool,
}

/// What was done with the project's files.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Paths {
    loaded: Vec<PathBuf>,
    read: Vec<PathBuf>,
    sought: Vec<PathBuf>,
    listed: Vec<PathBuf>,
}

impl Paths {
    fn join(&mut self, other: Self) {
        self.loaded.extend(other.loaded);
        self.read.extend(other.read);
        self.sought.extend(other.sought);
        self.listed.extend(other.listed);
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FileResult {
    project: String,
    file: String,
    error: Option<Thrown>,
    shares_modules: bool,
    is_known: bool,
    is_crashed: bool,
    is_exclusive: bool,
    starts_processes: bool,
    is_opaque: bool,
    seconds: f64,
    tests: Vec<TestResult>,
    stretches: Vec<Stretch>,
    #[serde(flatten)]
    paths: Paths,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TestResult {
    path: Vec<usize>,
    titles: Vec<String>,
    status: Status,
    is_kept_from_running: bool,
    error: Option<Thrown>,
    seconds: f64,
    line: Option<usize>,
    tags: Vec<String>,
}

#[derive(Deserialize)]
struct Thrown {
    #[serde(flatten)]
    failure: Failure,
    stack: String,
}

impl Measurement {
    /// Adds what follows from its being that of `home`. It is an error if the suite did not run.
    pub fn of(mut self, home: &Home, is_serial: bool) -> Result<Self> {
        self.check_that_it_ran(home)?;
        for result in &mut self.results {
            result.is_exclusive |= is_serial;
            self.paths.join(result.paths.clone());
        }
        // The runners look for these out of the worker's sight.
        let mock_of = |file: &PathBuf| Some(file.with_file_name("__mocks__").join(file.file_name()?));
        self.paths
            .sought
            .extend(self.paths.loaded.iter().filter_map(mock_of).chain(configuration_files(home)));
        self.paths.listed.push(home.folder.join("__mocks__"));
        self.tools
            .extend((!home.version.is_empty()).then(|| format!("{}@{}", home.runner.name(), home.version)));
        self.is_unfollowed = home.runner.runs_apart();
        Ok(self)
    }

    /// Adds that of another home.
    pub fn join(&mut self, other: Self) {
        self.results.extend(other.results);
        self.at_load.extend(other.at_load);
        self.unseen = self.unseen.take().or(other.unseen);
        self.tools = Vec::from_iter(BTreeSet::from_iter(self.tools.drain(..).chain(other.tools)));
        self.paths.join(other.paths);
        self.is_unfollowed |= other.is_unfollowed;
        self.memory = self.memory.max(other.memory);
    }

    /// `fillers` are those of the suite's modules.
    pub fn into_baseline(
        self,
        suite: &Suite,
        request: &BaselineRequest,
        fillers: &[Fillers],
    ) -> Result<Baseline> {
        let (mut tallies, mut tests) = (Tallies::new(&self.maps), Vec::new());
        tallies.credit(&self.at_load, |reach| reach.at_load = true);
        let texts: BTreeMap<_, _> =
            self.results.iter().map(|result| (&*result.file, result.text(suite))).collect();
        for result in self.results.iter().filter(|result| result.is_known || !result.tests.is_empty()) {
            let first = tests.len();
            for Stretch { test, marks } in &result.stretches {
                match result.tests.iter().position(|own| test.as_ref() == Some(&own.path)) {
                    Some(index) => tallies.credit(marks, |reach| reach.tests.push(first + index)),
                    // A file runs whole, so one of its tests stands for them all.
                    None => tallies.credit(marks, |reach| reach.users.push(first)),
                }
            }
            tests.extend(result.describe(suite, &texts[&*result.file], &request.operators)?);
        }
        let built = Vec::from_iter(
            BTreeSet::from_iter(&self.paths.loaded).into_iter().filter_map(|file| Built::of(file)),
        );
        let mut coverage = BTreeMap::new();
        for (number, (module, fillers)) in suite.modules.iter().zip(fillers).enumerate() {
            let Some(probes) = request.probes.get(&module.path) else { continue };
            let file = real_path(&suite.project.root, &module.path);
            let unseen = self.unseen.clone().or_else(|| built.iter().find_map(|built| built.hides(&file)));
            coverage.insert(
                module.path.clone(),
                Coverage { unseen, ..tallies.coverage(number, module, fillers, probes)? },
            );
        }
        let Paths { loaded, read, sought, listed } = self.paths;
        Ok(Baseline {
            // A baseline of only some tests would not show the built output again.
            files_sought: (!self.is_unfollowed
                && coverage.values().all(|coverage| coverage.unseen.is_none()))
            .then_some(sought),
            folders_listed: listed,
            test_files: not_imported(&texts),
            tests,
            coverage,
            tools: self.tools,
            memory_bytes: self.memory,
            files_read: [loaded, read].concat(),
            ..Default::default()
        })
    }

    fn check_that_it_ran(&self, Home { runner, .. }: &Home) -> Result<()> {
        let broken = self.results.iter().find_map(|result| match &result.error {
            _ if result.is_crashed => Some(format!("{} crashed its worker", result.file)),
            Some(error) if result.tests.iter().all(|test| test.status != Status::Failed) => {
                Some(format!("{} cannot run {}: {}", runner.name(), result.file, error.failure.message))
            }
            _ => None,
        });
        let is_red = self.results.iter().any(|result| result.error.is_some());
        let unhandled = self
            .unhandled
            .first()
            .filter(|_| !is_red)
            .map(|error| format!("the suite has an unhandled error: {}", error.failure.message));
        broken.or(unhandled).map_or(Ok(()), |cause| {
            Err(Error::while_measuring(cause)
                .hint(format!("see that `{}` passes by itself", runner.command())))
        })
    }
}

/// The files that the runner would take its configuration from, if they were there.
fn configuration_files(home: &Home) -> impl Iterator<Item = PathBuf> {
    let stems = match home.runner {
        Runner::Vitest => ["vitest.config", "vite.config", "vitest.workspace", "vitest.projects", "tsconfig"],
        Runner::Jest => ["jest.config", "babel.config", ".babelrc", "jsconfig", "tsconfig"],
        Runner::Mocha | Runner::NodeTest => [".mocharc", "babel.config", ".babelrc", "jsconfig", "tsconfig"],
    };
    let names = stems.into_iter().flat_map(|stem| {
        ["ts", "mts", "cts", "js", "mjs", "cjs", "json"].map(|extension| format!("{stem}.{extension}"))
    });
    names.chain([".babelrc", ".swcrc", ".npmrc"].map(String::from)).map(|name| home.folder.join(name))
}

impl FileResult {
    fn text(&self, suite: &Suite) -> String {
        let candidate = suite.candidates.iter().find(|candidate| candidate.path == self.file);
        let on_disk = || std::fs::read_to_string(suite.project.root.join(&self.file)).unwrap_or_default();
        candidate.map_or_else(on_disk, |candidate| candidate.text.clone())
    }

    fn describe(&self, suite: &Suite, text: &str, operators: &Operators) -> Result<Vec<Test>> {
        let group = Some(json!([self.project, (!self.shares_modules).then_some(&self.file)]).to_string());
        if self.is_known {
            return Ok(vec![Test { group, status: Status::Known, ..Default::default() }]);
        }
        let timed_lines = timed_lines(&self.file, text, operators)?;
        let digests = digests(
            &self.file,
            text,
            &Vec::from_iter(self.tests.iter().map(|test| (&*test.titles, test.line))),
        )?;
        // Nothing tells which functions a run enters in a module that Node itself loads.
        let is_used = |file: &PathBuf| self.paths.read.contains(file) || self.paths.loaded.contains(file);
        let reads_module = suite.modules.iter().any(|module| is_used(&suite.project.root.join(&module.path)));
        let own_seconds: f64 = self.tests.iter().map(|test| test.seconds).sum();
        let shared_seconds = (WORKER_SECONDS + self.seconds - own_seconds).max(0.0) / self.tests.len() as f64;
        let describe = |(test, digest): (&TestResult, String)| {
            let titles = test.titles.join(" > ");
            let mentioned = titles
                .split(|c: char| !c.is_alphanumeric() && !"@_-".contains(c))
                .filter_map(|word| word.strip_prefix('@'));
            let is_timed = test.line.is_some_and(|line| timed_lines.contains(&line));
            Test {
                id: json!([self.project, self.file, test.path]).to_string(),
                name: format!("{} > {titles}", self.file),
                file: self.file.clone(),
                digest: format!("{} {digest}", self.project),
                status: test.status,
                kept_from_running: test.is_kept_from_running,
                failure: test
                    .error
                    .as_ref()
                    .map(|error| error.describe(&self.file, text))
                    .unwrap_or_default(),
                tags: test.tags.iter().cloned().chain(mentioned.map(String::from)).collect(),
                seconds: test.seconds + shared_seconds,
                detected: Vec::from_iter(is_timed.then(|| TIMING_TEST.to_owned())),
                group: group.clone(),
                is_opaque: self.starts_processes || self.is_opaque || reads_module,
                starts_processes: self.starts_processes,
                exclusive: self.is_exclusive,
                ..Default::default()
            }
        };
        Ok(self.tests.iter().zip(digests).map(describe).collect())
    }
}

impl Thrown {
    fn describe(&self, file: &str, text: &str) -> Failure {
        let line = self
            .stack
            .split(&format!("{file}:"))
            .nth(1)
            .and_then(|rest| rest.split(':').next()?.parse::<usize>().ok());
        let assertion = line.and_then(|line| text.lines().nth(line.checked_sub(1)?)).unwrap_or_default();
        Failure { assertion: assertion.trim().to_owned(), ..self.failure.clone() }
    }
}
