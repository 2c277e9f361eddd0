//! A pool of open sessions for one suite, and the baseline that they start from.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use sm_engine::{Allowance, Batch, Schedule};
use sm_sandbox::{Permits, Protection};
use sm_sdk::abi::Request;
use sm_sdk::{
    Baseline, BaselineRequest, Diagnosis, End, Failure, Limits, Overlay, Run, SourceFile, Status, Suite, Test,
};

use super::confinement;
use crate::error::{Error, Kind, OWN_FAULT, Result};
use crate::project::adapters::{Session, Setting};
use crate::project::context::Context;
use crate::project::scope::Job;

/// Leaving out a failing test can make another fail, so `--skip-failing` goes round a few times.
const SKIP_ROUNDS: usize = 5;
/// Each file that the sandbox comes to copy may let the suite get as far as the next.
const WIDENING_ROUNDS: usize = 8;
const FAILURES_SHOWN: usize = 10;
pub const RED: &str = "the suite is red on the real code";

/// What a pool is opened for.
#[derive(Clone)]
pub struct PoolSettings {
    pub job: Job,
    /// The modules to measure and to mutate.
    pub modules: Vec<SourceFile>,
    /// For an adapter that builds once.
    pub mutants: Vec<Overlay>,
    pub request: BaselineRequest,
    pub sessions: usize,
    /// Where the adapter may keep things between commands.
    pub cache: Option<PathBuf>,
    /// The ids of tests to leave out.
    pub skip: Vec<String>,
    /// The files of sealed tests.
    pub sealed: Vec<String>,
}

impl PoolSettings {
    /// For one session, which runs the job's tests and measures nothing.
    pub fn new(job: &Job) -> Self {
        let (modules, mutants, request, cache, skip, sealed) = Default::default();
        Self { job: job.clone(), modules, mutants, request, sessions: 1, cache, skip, sealed }
    }

    /// What its sessions have in common.
    pub fn setting(&self, context: &Context) -> Result<Setting> {
        let Job { adapter, frozen, project, .. } = &self.job;
        let frozen = frozen.as_ref().ok_or_else(|| adapter.fault("its project has not been copied"))?;
        let access = confinement::access(context, self.cache.as_deref().into_iter().chain([&*project.tools]));
        Ok(Setting {
            adapter: adapter.clone(),
            moment: frozen.moment.clone(),
            access,
            permits: Permits::default(),
            services: context.config.services.clone(),
        })
    }

    /// What each session is opened with.
    pub fn suites(&self) -> Vec<Suite> {
        static POOLS: AtomicU64 = AtomicU64::new(1);
        let job = &self.job;
        let pool =
            if job.adapter.description.builds_once { POOLS.fetch_add(1, Ordering::Relaxed) } else { 0 };
        let suite = |number: usize| Suite {
            project: job.project.clone(),
            tests: job.tests.clone(),
            skip: self.skip.clone(),
            modules: self.modules.clone(),
            mutants: self.mutants.clone(),
            pool,
            candidates: job.candidates.clone(),
            sealed: self.sealed.clone(),
            measures: number == 0,
            cache: self.cache.clone(),
            ..Default::default()
        };
        (0..self.sessions.max(1)).map(suite).collect()
    }
}

/// It borrows nothing, so it can be kept for as many baselines and rounds of mutants as its owner likes.
pub struct SessionPool {
    pub sessions: Vec<Session>,
    settings: PoolSettings,
    setting: Setting,
}

/// A pool whose suite is green.
pub struct Measured {
    pub pool: SessionPool,
    pub baseline: Baseline,
    /// The names of the tests that were left out for failing.
    pub skipped: Vec<String>,
}

impl SessionPool {
    fn open(context: &Context, settings: &PoolSettings, setting: &Setting) -> Result<Self> {
        let (Context { console, interrupt, standby, .. }, suites) = (context, settings.suites());
        let open = || {
            let sessions = suites.iter().map(|suite| Ok((Session::new(setting)?, suite)));
            let mut sessions = sessions.collect::<Result<Vec<_>>>()?;
            sm_engine::on_each(&mut sessions, |(session, suite)| {
                session.open(setting, suite.clone(), console, interrupt)
            })?;
            Ok::<_, Error>(sessions.into_iter().map(|(session, _)| session).collect())
        };
        let sessions = standby.take(setting, &suites, console, interrupt).map_or_else(open, Ok)?;
        Ok(Self { sessions, settings: settings.clone(), setting: setting.clone() })
    }

    /// Opens a pool, and has `measure` take its baseline. A test may fail, unless it is for want of what can be given.
    pub fn open_measured(
        context: &Context,
        settings: &PoolSettings,
        mut measure: impl FnMut(&mut Self) -> Result<Baseline>,
    ) -> Result<(Self, Baseline)> {
        Protection::here().what_is_missing().into_iter().for_each(|missing| context.console.warn(missing));
        let (mut setting, mut rounds) = (settings.setting(context)?, 0);
        loop {
            let measured = Self::open(context, settings, &setting)
                .and_then(|mut pool| measure(&mut pool).map(|baseline| (pool, baseline)));
            if rounds == 0 && measured.as_ref().is_err_and(|error| error.kind == Kind::Mendable) {
                context
                    .console
                    .note("putting what is missing into sm's own cache folder; the project is left as it is");
                let project = settings.job.real_project();
                settings.job.adapter.ask::<Vec<Diagnosis>>(&Request::Diagnose { project, fix: true })?;
                (setting, rounds) = (settings.setting(context)?, 1);
                continue;
            }
            let has_failed = match &measured {
                Ok((_, baseline)) => baseline.tests.iter().any(|test| test.status == Status::Failed),
                Err(error) => matches!(error.kind, Kind::Suite | Kind::Fault),
            };
            let permits = setting.permits.clone();
            rounds += 1;
            if !(has_failed && rounds <= WIDENING_ROUNDS && confinement::widen(context, &mut setting)) {
                return measured.map_err(|error| confinement::explain(error, &permits));
            }
        }
    }

    /// The files that have been opened in the sandboxes. `None` if that is not known.
    pub fn files_opened(&self) -> Option<Vec<PathBuf>> {
        Some(self.sessions.iter().map(Session::files_opened).collect::<Option<Vec<_>>>()?.concat())
    }

    /// The paths that its runs have looked for, and the folders that they have listed.
    pub fn lookups(&self) -> [Vec<PathBuf>; 2] {
        ["sought", "listed"]
            .map(|how| self.sessions.iter().flat_map(|session| session.lookups(how)).collect())
    }

    /// Runs the suite on the real code. A failing test is no error.
    pub fn measure(&mut self) -> Result<Baseline> {
        let baseline = match self.sessions[0].baseline(self.settings.request.clone()) {
            Err(error) if error.kind == Kind::Measuring => return Err(self.blame(error)),
            baseline => baseline?,
        };
        if !answers_each_probe(&baseline, &self.settings.request) {
            return Err(self.settings.job.adapter.fault("its coverage does not fit what was asked"));
        }
        Ok(Baseline { permits: self.setting.permits.lines(), ..baseline })
    }

    /// Runs the tests that are not `known`. `None` if they cannot be run by themselves.
    pub fn measure_some(&mut self, known: Vec<String>) -> Result<Option<Baseline>> {
        let request = BaselineRequest { known, ..self.settings.request.clone() };
        match self.sessions[0].baseline(request) {
            Err(error) if error.kind == Kind::Measuring => Ok(None),
            baseline => {
                let baseline = Baseline { permits: self.setting.permits.lines(), ..baseline? };
                Ok(Some(baseline).filter(|baseline| answers_each_probe(baseline, &self.settings.request)))
            }
        }
    }

    /// Opens a pool, and insists on a green baseline, once the failing tests that `may_skip` are left out.
    pub fn open_green(
        context: &Context,
        mut settings: PoolSettings,
        may_skip: &dyn Fn(&Test) -> bool,
        mut measure: impl FnMut(&mut Self) -> Result<Baseline>,
    ) -> Result<Measured> {
        let (mut skipped, mut rounds) = (Vec::new(), 0);
        loop {
            let (mut pool, mut baseline) = Self::open_measured(context, &settings, &mut measure)?;
            let failing: Vec<_> =
                baseline.tests.iter().filter(|test| test.status == Status::Failed).collect();
            if failing.is_empty() {
                check_that_a_test_passed(&baseline.tests, &skipped)?;
                // The baseline may be made up from a cached one.
                pool.setting.permits.add_lines(&baseline.permits);
                if !settings.modules.is_empty() {
                    confinement::refuse_exposed_databases(&pool.setting)?;
                }
                pool.find_sharing(&mut baseline)?;
                confinement::mention(context, &pool.setting, &baseline);
                return Ok(Measured { pool, baseline, skipped });
            }
            if !failing.iter().all(|test| may_skip(test)) || rounds == SKIP_ROUNDS {
                return Err(confinement::explain(pool.blame(red(&failing)), &pool.setting.permits));
            }
            rounds += 1;
            settings.skip.extend(failing.iter().map(|test| test.id.clone()));
            skipped.extend(failing.iter().map(|test| test.name.clone()));
        }
    }

    /// Finds out whose fault a failure of the baseline is, by running the suite again without measuring it.
    fn blame(&mut self, error: Error) -> Error {
        let PoolSettings { job, modules, request, .. } = &self.settings;
        let run = Run { limits: Limits::wall(request.wall_seconds), ..Default::default() };
        let could_be_ours = !modules.is_empty() && job.candidates.is_empty();
        if !(could_be_ours
            && self.sessions[0].run(run).is_ok_and(|report| report.end == End::Passed && report.ran > 0))
        {
            return Error { kind: Kind::Suite, ..error };
        }
        let cause = error.message.replacen("is red on the real code", "failed", 1);
        Error::new(Kind::Suite, format!("the suite passes by itself, but not while sm measures it\n{cause}"))
            .hint(format!(
                "unless a test is flaky, {OWN_FAULT}; --skip-failing leaves out tests that fail so"
            ))
    }

    /// Where the adapter cannot see what tests share, runs the suite beside itself to find out.
    fn find_sharing(&mut self, baseline: &mut Baseline) -> Result<()> {
        confinement::note_sharing(baseline, &self.setting);
        if !self.settings.job.adapter.description.detects_sharing && self.sessions.len() > 1 {
            let run = Run {
                limits: Limits::wall(Some(10.0 + 10.0 * total_seconds(baseline))),
                ..Default::default()
            };
            let passes_twice = |session: &mut Session| -> Result<bool> {
                Ok(session.run(run.clone())?.end == End::Passed
                    && session.run(run.clone())?.end == End::Passed)
            };
            let has_clashed = sm_engine::on_each(&mut self.sessions, passes_twice)?.contains(&false);
            baseline.tests.iter_mut().for_each(|test| test.exclusive |= has_clashed);
        }
        // Only one session could work at a time, and the idle ones might still hold a port or a database.
        if baseline.tests.iter().all(|test| test.exclusive) {
            self.sessions.truncate(1);
        }
        Ok(())
    }
}

impl Drop for SessionPool {
    /// Each may have to wait for the project's last hooks.
    fn drop(&mut self) {
        std::thread::scope(|threads| {
            self.sessions.drain(..).for_each(|session| drop(threads.spawn(|| drop(session))))
        });
    }
}

/// How long the whole suite takes, with its start-up.
pub fn total_seconds(baseline: &Baseline) -> f64 {
    baseline.startup_seconds + Schedule::new(baseline, Allowance::default()).seconds(&Batch::ALL)
}

fn answers_each_probe(baseline: &Baseline, request: &BaselineRequest) -> bool {
    request.probes.iter().all(|(path, probes)| {
        baseline.coverage.get(path).is_some_and(|coverage| {
            let mut tests = coverage.reach.iter().flat_map(|reach| reach.tests.iter().chain(&reach.users));
            coverage.reach.len() == probes.len() && tests.all(|&test| test < baseline.tests.len())
        })
    })
}

fn check_that_a_test_passed(tests: &[Test], left_out: &[String]) -> Result<()> {
    let cause = match (tests.len(), left_out.len()) {
        _ if tests.iter().any(|test| test.status == Status::Passed) => return Ok(()),
        (0, 0) => "no tests were collected",
        (_, 0) => "every test was skipped",
        _ => "no test passes on the real code",
    };
    Err(Error::new(Kind::Suite, cause).hint("pass --tests with a file or a folder of tests that run here"))
}

fn red(failing: &[&Test]) -> Error {
    let mut message = format!("{RED}:");
    for test in failing.iter().take(FAILURES_SHOWN) {
        let Failure { message: error, expected, actual, .. } = &test.failure;
        let error = error.lines().next().unwrap_or("it failed");
        message += &format!("\n  {}: {error}", test.name);
        if !(error.contains(actual.as_str()) || expected.contains('\n') || actual.contains('\n')) {
            message += &format!(" (expected {expected}, got {actual})");
        }
    }
    if failing.len() > FAILURES_SHOWN {
        message += &format!("\n  and {} more", failing.len() - FAILURES_SHOWN);
    }
    Error::new(Kind::Suite, message).hint("mend these tests, or leave them out with --skip-failing")
}
