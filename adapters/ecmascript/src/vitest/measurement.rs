//! From Istanbul's counters to the reach of each probe.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;
use sm_sdk::operators::TIMING_TEST;
use sm_sdk::process::real_path;
use sm_sdk::{
    Baseline, BaselineRequest, Coverage, Error, Failure, Operators, Reach, Result, Span, Status, Suite, Test,
};

use super::digests::{digests, not_imported};
use super::marker::Fillers;
use super::timing::timed_lines;
use crate::syntax::misread;

/// What a new worker and its imports may cost, which no test's own time shows.
const WORKER_SECONDS: f64 = 0.1;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    maps: BTreeMap<PathBuf, Map>,
    results: Vec<FileResult>,
    unhandled: Vec<Thrown>,
    at_load: BTreeMap<PathBuf, Hits>,
    /// Whether the project runs its files one at a time, or has a global set-up that two runs might fight over.
    is_serial: bool,
    tools: Vec<String>,
    read: Vec<PathBuf>,
    sought: Vec<PathBuf>,
    listed: Vec<PathBuf>,
    memory: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Map {
    statements: Vec<(usize, usize)>,
    functions: Vec<Function>,
    counted: BTreeSet<usize>,
    unreadable: Option<String>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    start: usize,
    body: (usize, usize),
}

/// The statements and the functions that ran, by index.
#[derive(Deserialize)]
struct Hits {
    s: Vec<usize>,
    f: Vec<usize>,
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
    starts_threads: bool,
    seconds: f64,
    tests: Vec<TestResult>,
    coverage: Vec<Stretch>,
    read: Vec<PathBuf>,
    sought: Vec<PathBuf>,
    listed: Vec<PathBuf>,
}

/// What ran in one test, or else between two.
#[derive(Deserialize)]
struct Stretch {
    test: Option<Vec<usize>>,
    hits: BTreeMap<PathBuf, Hits>,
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

/// Who ran each statement and each function of one module.
struct Tally {
    statements: Vec<Reach>,
    functions: Vec<Reach>,
}

impl Tally {
    fn credit(&mut self, hits: &Hits, credit: impl Fn(&mut Reach)) {
        for (reaches, indexes) in [(&mut self.statements, &hits.s), (&mut self.functions, &hits.f)] {
            for reach in indexes.iter().filter(|&&index| index < reaches.len()).copied().collect::<Vec<_>>() {
                reaches[reach].ran = true;
                credit(&mut reaches[reach]);
            }
        }
    }
}

impl Measurement {
    pub fn into_baseline(
        self,
        suite: &Suite,
        request: &BaselineRequest,
        fillers: &BTreeMap<String, Fillers>,
    ) -> Result<Baseline> {
        self.check_that_it_ran()?;
        let empty = |length| vec![Reach::default(); length];
        let tally = |map: &Map| Tally {
            statements: empty(map.statements.len()),
            functions: empty(map.functions.len()),
        };
        let mut tallies: BTreeMap<_, _> = self.maps.iter().map(|(file, map)| (file, tally(map))).collect();
        let mut credit = |hits: &BTreeMap<PathBuf, Hits>, credit: &dyn Fn(&mut Reach)| {
            for (file, hits) in hits {
                tallies.get_mut(file).into_iter().for_each(|tally| tally.credit(hits, credit));
            }
        };
        credit(&self.at_load, &|reach| reach.at_load = true);
        let mut tests = Vec::new();
        let texts: BTreeMap<_, _> =
            self.results.iter().map(|result| (&*result.file, result.text(suite))).collect();
        for result in self.results.iter().filter(|result| result.is_known || !result.tests.is_empty()) {
            let first = tests.len();
            for stretch in &result.coverage {
                match result.tests.iter().position(|test| stretch.test.as_ref() == Some(&test.path)) {
                    Some(index) => credit(&stretch.hits, &|reach| reach.tests.push(first + index)),
                    // A file runs whole, so one of its tests stands for them all.
                    None => credit(&stretch.hits, &|reach| reach.users.push(first)),
                }
            }
            tests.extend(result.describe(
                suite,
                &texts[&*result.file],
                &request.operators,
                self.is_serial,
            )?);
        }
        let mut coverage = BTreeMap::new();
        for (path, probes) in &request.probes {
            let file = real_path(&suite.project.root, path);
            let measured = self.maps.get(&file).zip(tallies.remove(&file)).zip(fillers.get(path));
            let ((map, tally), fillers) =
                measured.ok_or_else(|| Error::fault(format!("{path} was not measured")))?;
            let misread = misread::among(&map.functions(fillers), path, suite.module(path)?)?;
            coverage.insert(path.clone(), Coverage { misread, ..map.coverage(tally, fillers, probes) });
        }
        let sought = self.results.iter().flat_map(|result| result.sought.clone()).chain(self.sought);
        // vitest looks for these out of the worker's sight.
        let mock_of = |file: &PathBuf| Some(file.with_file_name("__mocks__").join(file.file_name()?));
        let sought = sought.chain(Vec::from_iter(self.read.iter().filter_map(mock_of)));
        let listed = self.listed.into_iter().chain([suite.project.root.join("__mocks__")]);
        Ok(Baseline {
            files_sought: Some(sought.chain(configuration_files(suite)).collect()),
            folders_listed: self
                .results
                .iter()
                .flat_map(|result| result.listed.clone())
                .chain(listed)
                .collect(),
            test_files: not_imported(&texts),
            tests,
            coverage,
            tools: self.tools,
            memory_bytes: self.memory,
            files_read: self.results.iter().flat_map(|result| result.read.clone()).chain(self.read).collect(),
            ..Default::default()
        })
    }

    fn check_that_it_ran(&self) -> Result<()> {
        let broken = self.results.iter().find_map(|result| match &result.error {
            _ if result.is_crashed => Some(format!("{} crashed its worker", result.file)),
            Some(error) if result.tests.is_empty() => {
                Some(format!("vitest cannot run {}: {}", result.file, error.failure.message))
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
            Err(Error::while_measuring(cause).hint("see that `vitest run` passes by itself"))
        })
    }
}

/// The files that vitest would take its configuration from, if they were there.
fn configuration_files(suite: &Suite) -> impl Iterator<Item = PathBuf> {
    let stems = ["vitest.config", "vite.config", "vitest.workspace", "vitest.projects", "tsconfig"];
    let names = stems.into_iter().flat_map(|stem| {
        ["ts", "mts", "cts", "js", "mjs", "cjs", "json"].map(|extension| format!("{stem}.{extension}"))
    });
    names.map(|name| suite.project.root.join(name))
}

impl Map {
    fn functions(&self, fillers: &Fillers) -> Vec<misread::Function> {
        let original = |&Function { ref name, start, body }: &Function| misread::Function {
            name: name.clone(),
            start: fillers.original(start, start).start,
            body: fillers.original(body.0, body.1),
        };
        self.functions.iter().map(original).collect()
    }

    fn coverage(&self, tally: Tally, fillers: &Fillers, probes: &[Span]) -> Coverage {
        let mut coverage = Coverage { unreadable: self.unreadable.clone(), ..Default::default() };
        let mut regions = Vec::new();
        for (&Function { start, body: (body, end), .. }, reach) in self.functions.iter().zip(tally.functions)
        {
            regions.extend([
                (fillers.original(start, body), reach.clone()),
                (fillers.original(body, end), reach),
            ]);
        }
        for (&(start, end), reach) in self.statements.iter().zip(tally.statements) {
            let span = fillers.original(start, end);
            if self.counted.contains(&start) && span.start < span.end {
                coverage.num_statements += 1;
                coverage.covered_lines += u64::from(reach.ran);
                coverage.statements.push((span.start, Reach::union([&reach])));
            }
            regions.push((span, reach));
        }
        Coverage { reach: probes.iter().map(|&probe| Reach::among(&regions, probe)).collect(), ..coverage }
    }
}

impl FileResult {
    fn text(&self, suite: &Suite) -> String {
        let candidate = suite.candidates.iter().find(|candidate| candidate.path == self.file);
        let on_disk = || std::fs::read_to_string(suite.project.root.join(&self.file)).unwrap_or_default();
        candidate.map_or_else(on_disk, |candidate| candidate.text.clone())
    }

    fn describe(
        &self,
        suite: &Suite,
        text: &str,
        operators: &Operators,
        is_serial: bool,
    ) -> Result<Vec<Test>> {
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
        // Node loads a module that is required by itself, and nothing then tells of its functions.
        let reads_module =
            suite.modules.iter().any(|module| self.read.contains(&suite.project.root.join(&module.path)));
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
                is_opaque: self.starts_processes || self.starts_threads || reads_module,
                starts_processes: self.starts_processes,
                exclusive: is_serial || self.is_exclusive,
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
