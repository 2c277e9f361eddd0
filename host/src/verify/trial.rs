//! Runs a suite with some candidates in it, and sees what that proves.

use std::collections::{BTreeMap, BTreeSet};

use sm_rubric::Verdict;
use sm_sdk::abi::Request;
use sm_sdk::{Candidate, CandidateRequest, End, Run, SourceFile, Start, Status, Test};

use crate::cache::Cache;
use crate::config::Allowance;
use crate::context::Context;
use crate::engine::{Answers, Batch, Focus, JobRun, Schedule, Workbench};
use crate::error::{Kind, Result};
use crate::plan::Remains;
use crate::scope::{Scope, tree};
use crate::survey::Survey;

/// A test that fails half the time passes all of these once in a thousand.
const REPEATS: usize = 9;

/// A node's id and a level.
pub type CellId = (String, String);

/// A proposal that has a gap to close and a file to join.
pub struct Entry<'a> {
    pub job: usize,
    pub cell: CellId,
    pub test_file: String,
    pub source: &'a str,
}

#[derive(Default)]
pub struct Finding {
    /// Why the suite is not green, if it is not.
    pub red: Option<String>,
    pub has_new_test: bool,
    /// The cells that were to be closed, and are not.
    pub open: BTreeMap<CellId, Remains>,
    pub regressions: Vec<CellId>,
    /// Whether it used something that a run beside it could have disturbed.
    pub is_exclusive: bool,
}

pub struct Trial<'a> {
    pub context: &'a Context,
    pub scope: &'a Scope,
    pub before: &'a Survey,
}

impl Trial<'_> {
    /// `entries` are all of one job.
    pub fn run(&self, entries: &[&Entry<'_>], workers: usize) -> Result<Finding> {
        let (mut job, roster) =
            (self.scope.jobs[entries[0].job].clone(), &self.before.suites[entries[0].job]);
        let mut only_adds = true;
        for test_file in entries.iter().map(|entry| &entry.test_file).collect::<BTreeSet<_>>() {
            let additions = entries
                .iter()
                .filter(|entry| entry.test_file == *test_file)
                .map(|entry| entry.source.to_owned())
                .collect();
            let request =
                CandidateRequest { file: self.scope.root.join(test_file), additions, ..Default::default() };
            let joined: Candidate = job.adapter.ask(&Request::Join { request })?;
            only_adds &= joined.only_adds;
            job.candidates.push(SourceFile::new(tree::rebase(test_file, &job.prefix), joined.text));
        }

        let (cache, everything) = (Cache::open(self.context, self.scope, &job), Focus::default());
        let mut order = JobRun::read(self.context, &job, &everything)?.order(&cache);
        order.workers = order.workers.min(workers);
        order.request.wall_seconds = Some(5.0 * (self.context.config.limits.seconds + roster.seconds));
        let mut bench = match Workbench::open_green(self.context, &mut order, &|test| {
            roster.skipped.contains(&test.name)
        }) {
            Err(error) if error.kind == Kind::Suite => {
                return Ok(Finding {
                    red: Some(self.without_paths(&error.message)),
                    is_exclusive: true,
                    ..Finding::default()
                });
            }
            opened => opened?,
        };
        let new_tests = new_tests(&bench.baseline.tests, roster.tests.iter().map(|test| &*test.name));
        let tests = &bench.baseline.tests;
        let mut finding = Finding {
            has_new_test: new_tests.iter().any(|&test| tests[test].status == Status::Passed),
            is_exclusive: tests.iter().any(|test| test.exclusive),
            ..Finding::default()
        };
        // The old tests still kill what they killed, unless something new can reach them.
        let is_read_later = |&new: &usize| {
            let mut later =
                tests.iter().enumerate().skip(new + 1).filter(|(index, _)| !new_tests.contains(index));
            later.any(|(_, later)| later.reads.iter().any(|state| tests[new].writes.contains(state)))
        };
        let is_harmless = only_adds && !new_tests.iter().any(is_read_later);
        let in_joined_file =
            |index: &usize| job.candidates.iter().any(|file| file.path == tests[*index].file);
        let suspects =
            if only_adds { new_tests.clone() } else { (0..tests.len()).filter(in_joined_file).collect() };
        finding.red = self.find_flake(&mut bench, suspects)?;
        if finding.red.is_some() {
            return Ok(finding);
        }

        let proven = self.before.cells().filter(|cell| !is_harmless && cell.verdict() == Verdict::Proven);
        let proven: BTreeSet<CellId> = proven.map(|cell| (cell.id(), cell.level.name.clone())).collect();
        let focus = Focus {
            cells: Some(entries.iter().map(|entry| entry.cell.clone()).chain(proven.clone()).collect()),
            ..Focus::default()
        };
        let mut run = JobRun::read(self.context, &job, &focus)?;
        run.judge(&mut bench, &cache)?;
        for cell in run
            .modules
            .iter()
            .flat_map(|module| self.before.cells_of(module))
            .filter(|cell| cell.verdict() != Verdict::Proven)
        {
            let id = (cell.id(), cell.level.name.clone());
            if proven.contains(&id) {
                finding.regressions.push(id);
            } else if entries.iter().any(|entry| entry.cell == id) {
                finding.open.insert(id, Remains::of(cell));
            }
        }
        for entry in entries.iter().filter(|_| only_adds) {
            if !runs_node(&run, &bench, &entry.cell.0, &new_tests) {
                finding.open.entry(entry.cell.clone()).or_default();
            }
        }
        finding.regressions.sort();
        Ok(finding)
    }

    /// Runs `suspects` again and again, and says how they failed if they did.
    fn find_flake(&self, bench: &mut Workbench, suspects: Vec<usize>) -> Result<Option<String>> {
        let schedule = Schedule::new(&bench.baseline, self.context.config.limits);
        // A test may lean on those before it, so a first failure only widens the run to all of them.
        for batch in [Batch::Only(schedule.complete(suspects)), Batch::ALL] {
            let run = Run { start: Start::Warm, leaves_files: true, ..schedule.request(&batch, 2.0) };
            let mut reports = (0..=REPEATS).map(|round| {
                Ok((round, bench.sessions[0].run(Run { leaves_files: round < REPEATS, ..run.clone() })?))
            });
            match reports
                .find(|report: &Result<_>| {
                    !matches!(report, Ok((_, sm_sdk::RunReport { end: End::Passed, .. })))
                })
                .transpose()?
            {
                None => break,
                Some((0, _)) if batch != Batch::ALL => {}
                Some((_, report)) => {
                    let test = report
                        .test
                        .and_then(|id| schedule.index_of(&id))
                        .map_or("a test", |test| &schedule.test(test).name);
                    return Ok(Some(format!(
                        "{test} is flaky: it passed, and then failed with {}",
                        self.without_paths(&report.detail)
                    )));
                }
            }
        }
        Ok(None)
    }

    /// Nothing canonical holds an absolute path or a tool's version, so the runner's own output is left
    /// out. A first line that ends in a colon keeps its list of tests, or else the last line, the cause.
    fn without_paths(&self, message: &str) -> String {
        let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
        let is_list = rest.lines().all(|line| line.starts_with("  "));
        let more = rest
            .lines()
            .skip(if is_list { 0 } else { rest.lines().count() - 1 })
            .filter(|_| first.ends_with(':'));
        let line = more.fold(first.to_owned(), |line, more| format!("{line} {}", more.trim()));
        line.replace(&format!("{}/", self.scope.root.display()), "")
    }
}

/// Whether one of `tests` can depend on what the node does. One that tells its mutants apart without running
/// it has looked at its code.
fn runs_node(run: &JobRun<'_>, bench: &Workbench, node_id: &str, tests: &[usize]) -> bool {
    let schedule = Schedule::new(&bench.baseline, Allowance::default());
    run.paths.iter().zip(&run.modules).any(|(path, module)| {
        let answers = Answers::new(module, &bench.baseline.coverage[*path]);
        let own = module.nodes.iter().filter(|node| module.id(node) == node_id).flat_map(|node| &node.sites);
        own.filter(|&&site| module.sites[site].ran).any(|&site| {
            schedule
                .indexes(&schedule.witnesses(&answers.sites[site]))
                .iter()
                .any(|test| tests.contains(test))
        })
    })
}

/// The indexes of the tests that `old_names` does not account for.
fn new_tests<'a>(tests: &[Test], old_names: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let mut unseen: BTreeMap<&str, usize> = BTreeMap::new();
    old_names.for_each(|name| *unseen.entry(name).or_default() += 1);
    let is_new = |index: &usize| {
        unseen.get_mut(&*tests[*index].name).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
    };
    (0..tests.len()).filter(is_new).collect()
}
