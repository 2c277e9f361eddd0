//! The open sessions of one job, and the baseline that they start from.

use std::collections::BTreeSet;
use std::path::PathBuf;

use sm_sdk::{Baseline, BaselineRequest, End, Limits, Run, SourceFile, Status, Suite, Test};
use tempfile::TempDir;

use crate::adapters::Session;
use crate::context::Context;
use crate::error::{Error, Kind, OWN_FAULT, Result};
use crate::files;
use crate::scope::{Job, tree};
use crate::survey::{Roster, TestName};
use crate::view::Console;

/// Leaving out a failing test can make another fail, so `--skip-failing` goes round a few times.
const SKIP_ROUNDS: usize = 5;
const FAILURES_SHOWN: usize = 10;

pub struct Workbench {
    pub sessions: Vec<Session>,
    pub baseline: Baseline,
    /// The names of the tests that were left out for failing.
    pub skipped: Vec<String>,
    /// Declared after the sessions, so that it outlives them.
    _scratch: Scratch,
}

/// The sessions' folders. The warnings that they have left there are shown on drop.
struct Scratch {
    folder: TempDir,
    console: Console,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for session in sm_sdk::process::entries(self.folder.path()) {
            let lines = std::fs::read_to_string(session.join(sm_sdk::WARNINGS_FILE)).unwrap_or_default();
            let warnings = lines.lines().flat_map(serde_json::from_str::<String>);
            warnings.for_each(|warning| self.console.warn(&warning));
        }
    }
}

/// What a workbench is opened for.
pub struct Order<'a> {
    pub job: &'a Job,
    pub modules: Vec<SourceFile>,
    pub request: BaselineRequest,
    pub workers: usize,
    pub cache: Option<PathBuf>,
    pub surroundings: Option<String>,
    /// Ids of tests to leave out.
    pub skip: Vec<String>,
    pub sealed: Vec<String>,
}

impl Workbench {
    /// Opens the sessions and takes the baseline, whatever its colour.
    pub fn open(context: &Context, order: &Order<'_>) -> Result<Self> {
        let scratch = Scratch { folder: files::scratch()?, console: context.console.clone() };
        let project = &order.job.project;
        let open = |worker: usize| {
            let folder = scratch.folder.path().join(worker.to_string());
            std::fs::create_dir(&folder).map_err(|error| Error::in_file(&folder, error))?;
            let suite = Suite {
                project: project.clone(),
                state: project.copy_of.is_none().then(|| files::undo_folder(&context.root)),
                sealed: order.sealed.clone(),
                tests: order.job.tests.clone(),
                skip: order.skip.clone(),
                modules: order.modules.clone(),
                candidates: order.job.candidates.clone(),
                measures: worker == 0,
                scratch: folder,
                cache: order.cache.clone(),
                surroundings: order.surroundings.clone(),
                ..Default::default()
            };
            Session::open(&order.job.adapter, suite, &context.interrupt)
        };
        let mut sessions = (0..order.workers.max(1)).map(open).collect::<Result<Vec<_>>>()?;
        let baseline = sessions[0].baseline(order.request.clone()).map_err(|error| match error.kind {
            Kind::Measuring => blame(error, &mut sessions[0], order),
            _ => error,
        })?;
        if !is_consistent(&baseline, &order.request) {
            let adapter = order.job.adapter.name();
            return Err(Error::input(format!(
                "the {adapter} adapter failed: its coverage does not fit what was asked"
            )));
        }
        Ok(Self { sessions, baseline, skipped: Vec::new(), _scratch: scratch })
    }

    /// Opens the sessions, and insists on a green baseline, once the failing tests that `may_skip` are left out.
    pub fn open_green(
        context: &Context,
        order: &mut Order<'_>,
        may_skip: &dyn Fn(&Test) -> bool,
    ) -> Result<Self> {
        let mut skipped = Vec::new();
        for round in 0.. {
            let mut bench = Self::open(context, order)?;
            let tests = &bench.baseline.tests;
            let failing: Vec<_> = tests.iter().filter(|test| test.status == Status::Failed).collect();
            if failing.is_empty() {
                if !tests.iter().any(|test| test.status == Status::Passed) {
                    return Err(nothing_ran(tests, &skipped));
                }
                bench.find_sharing(order.job)?;
                // Idle workers could still hold a port or a database.
                if bench.baseline.tests.iter().all(|test| test.exclusive) {
                    bench.sessions.truncate(1);
                }
                return Ok(Self { skipped, ..bench });
            }
            if !failing.iter().all(|test| may_skip(test)) || round == SKIP_ROUNDS {
                return Err(blame(red(&failing), &mut bench.sessions[0], order));
            }
            order.skip.extend(failing.iter().map(|test| test.id.clone()));
            skipped.extend(failing.iter().map(|test| test.name.clone()));
        }
        unreachable!("the last round returns")
    }

    pub fn roster(&self, job: &Job) -> Roster {
        let tests = &self.baseline.tests;
        let test_files: BTreeSet<_> = tests.iter().map(|test| &test.file).collect();
        let source =
            |file: &String| files::digest(std::fs::read(job.project.root.join(file)).unwrap_or_default());
        Roster {
            tests: tests
                .iter()
                .map(|test| TestName { name: test.name.clone(), file: tree::join(&job.prefix, &test.file) })
                .collect(),
            skipped: self.skipped.clone(),
            sources: files::digest(test_files.into_iter().map(source).collect::<String>()),
            seconds: self.baseline.startup_seconds + tests.iter().map(|test| test.seconds).sum::<f64>(),
            is_exclusive: tests.iter().any(|test| test.exclusive),
        }
    }

    /// Where the adapter cannot see what tests share, runs the suite beside itself to find out.
    fn find_sharing(&mut self, job: &Job) -> Result<()> {
        if job.adapter.description.detects_sharing || self.sessions.len() < 2 {
            return Ok(());
        }
        let limits = Limits::wall(Some(10.0 + 10.0 * self.roster(job).seconds));
        let passes = |session: &mut Session| {
            let run = Run { limits: limits.clone(), ..Default::default() };
            (0..2).try_fold(true, |all, _| Ok(all && session.run(run.clone())?.end == End::Passed))
        };
        let results = super::on_each(&mut self.sessions, passes)?;
        self.baseline.tests.iter_mut().for_each(|test| test.exclusive |= results.contains(&false));
        Ok(())
    }
}

/// Finds out whose fault a failure of the baseline is, by running the suite again without measuring it.
fn blame(error: Error, session: &mut Session, order: &Order<'_>) -> Error {
    let run = Run { limits: Limits::wall(order.request.wall_seconds), ..Default::default() };
    let was_measured = !order.modules.is_empty() && order.job.candidates.is_empty();
    if !(was_measured && session.run(run).is_ok_and(|report| report.end == End::Passed && report.ran > 0)) {
        return Error { kind: Kind::Suite, ..error };
    }
    let cause = error.message.replacen("is red on the real code", "failed", 1);
    Error::new(Kind::Suite, format!("the suite passes by itself, but not while sm measures it\n{cause}"))
        .hint(format!("unless a test is flaky, {OWN_FAULT}; --skip-failing leaves out tests that fail so"))
}

fn is_consistent(baseline: &Baseline, request: &BaselineRequest) -> bool {
    request.probes.iter().all(|(path, probes)| {
        baseline.coverage.get(path).is_some_and(|coverage| {
            let mut tests = coverage.reach.iter().flat_map(|reach| reach.tests.iter().chain(&reach.users));
            coverage.reach.len() == probes.len() && tests.all(|&test| test < baseline.tests.len())
        })
    })
}

fn nothing_ran(tests: &[Test], failing: &[String]) -> Error {
    let cause = match (tests.len(), failing.len()) {
        (0, 0) => "no tests were collected",
        (_, 0) => "every test was skipped",
        _ => "no test passes on the real code",
    };
    Error::new(Kind::Suite, cause).hint("pass --tests with a file or a folder of tests that run here")
}

fn red(failing: &[&Test]) -> Error {
    let line = |test: &&Test| {
        format!("\n  {}: {}", test.name, test.failure.message.lines().next().unwrap_or("it failed"))
    };
    let mut message = format!(
        "the suite is red on the real code:{}",
        failing.iter().take(FAILURES_SHOWN).map(line).collect::<String>()
    );
    if failing.len() > FAILURES_SHOWN {
        message += &format!("\n  and {} more", failing.len() - FAILURES_SHOWN);
    }
    Error::new(Kind::Suite, message).hint("mend these tests, or leave them out with --skip-failing")
}
