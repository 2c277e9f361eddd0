//! Takes each job of a scope from its sources, through its baseline, to its outcomes.

use std::collections::BTreeSet;

use sm_engine::{Options, Tried};
use sm_model::{Focus, LeftOut, Module, Omission, Outcome, SuiteSummary, Survey, TestName, digest};
use sm_sdk::{Baseline, BaselineRequest, Overlay, SourceFile, Status};

use super::cache::{Cache, JobResult, Recording};
use super::pool::{Measured, PoolSettings, SessionPool};
use super::sources::{self, Sources};
use super::{budget, types};
use crate::error::{Error, Result};
use crate::output::text::count;
use crate::project::adapters::Session;
use crate::project::context::Context;
use crate::project::scope::{Job, Scope};
use crate::project::tree;

/// Opening a session costs about as much as trying this many mutants.
const MUTANTS_FOR_A_SESSION: usize = 4;

const NOTHING_CHANGED: &str = "nothing has changed, so the last result stands";

/// Picks the mutants to try in one job's modules, once it is known who runs them.
pub type Choice<'a> = &'a dyn Fn(Vec<Module>) -> Focus;

/// What the cache holds for the files as they are, if it holds all that is wanted. `scope` need not be frozen.
pub fn cached_survey(context: &Context, scope: &Scope, focus: &Focus) -> Option<Survey> {
    let result_of = |job: &Job| match job.modules.is_empty() {
        true => Ok(JobResult::default()),
        false => Cache::open(context, &scope.root, job).last_result(focus).ok_or(()),
    };
    let survey = join_jobs(context, scope, focus, result_of).ok()?;
    context.console.detail(NOTHING_CHANGED);
    context.console.surveyed(&survey);
    Some(survey)
}

/// `scope` must be frozen, and the project locked.
pub fn survey(context: &Context, scope: &Scope, focus: &Focus) -> Result<Survey> {
    survey_choosing(context, scope, focus, None)
}

/// A job whose tests must run also tries the mutants of `choice`, which saves starting its workers again for them.
pub fn survey_choosing(
    context: &Context,
    scope: &Scope,
    focus: &Focus,
    choice: Option<Choice<'_>>,
) -> Result<Survey> {
    let survey = join_jobs(context, scope, focus, |job| {
        let result = run_job(context, scope, job, focus, choice);
        context.console.finish();
        result.map_err(|error| scope.frozen.iter().fold(error, |error, frozen| frozen.as_real(error)))
    })?;
    context.console.surveyed(&survey);
    Ok(survey)
}

/// What the last whole map found, with no test run, and whatever has changed since.
pub fn outdated_survey(context: &Context, scope: &Scope) -> Result<Survey> {
    let focus = Focus::default();
    join_jobs(context, scope, &focus, |job| {
        Ok(Cache::open(context, &scope.root, job).outdated_result(&focus).unwrap_or_default())
    })
}

/// The modules as they are written, with no test run. The workers for a survey of `focus` start meanwhile.
pub fn prepare_survey(context: &Context, scope: &Scope, focus: &Focus) -> Result<Survey> {
    let survey = join_jobs(context, scope, focus, |job| {
        let modules = sources::read(context, job, focus)?.modules;
        let cache = Cache::open(context, &scope.root, job).adapter_folder();
        let settings = PoolSettings { cache, ..pool_settings(context, job, &modules, focus)? };
        if !modules.is_empty() {
            context.standby.expect(&settings.setting(context)?, &settings.suites());
        }
        Ok::<_, Error>(JobResult { modules, ..JobResult::default() })
    })?;
    context.standby.fill();
    Ok(survey)
}

fn join_jobs<E>(
    context: &Context,
    scope: &Scope,
    focus: &Focus,
    result_of: impl Fn(&Job) -> std::result::Result<JobResult, E>,
) -> std::result::Result<Survey, E> {
    let mut survey = Survey {
        rubric: context.rubric.clone(),
        modules: Vec::new(),
        is_one_file: scope.is_one_file,
        diff_base: None,
        instrumentation: BTreeSet::new(),
        suites: Vec::new(),
        left_out: scope.left_out.clone(),
    };
    // A name that is not UTF-8 cannot be looked for among those that git says have changed.
    survey.left_out.retain(|file| focus.wants_module(&file.path) || file.cause == Omission::NameIsNotUtf8);
    for job in &scope.jobs {
        let mut narrowed = job.clone();
        narrowed.modules.retain(|target| scope.is_one_file || focus.wants_module(&job.path_of(target)));
        let result = result_of(&narrowed)?;
        survey
            .instrumentation
            .extend(result.modules.iter().map(|module| module.language.clone()).chain(result.tools));
        survey.modules.extend(result.modules);
        survey.left_out.extend(result.left_out);
        survey.suites.push(result.suite);
    }
    survey.modules.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(survey)
}

fn run_job(
    context: &Context,
    scope: &Scope,
    job: &Job,
    focus: &Focus,
    choice: Option<Choice<'_>>,
) -> Result<JobResult> {
    if job.modules.is_empty() {
        return Ok(JobResult::default());
    }
    let cache = Cache::open(context, &scope.root, job);
    if let Some(result) = cache.last_result(focus) {
        context.console.detail(NOTHING_CHANGED);
        return Ok(result);
    }
    cache.explain_new_environment();
    let (mut sources, everything) = (sources::read(context, job, focus)?, Focus::default());
    let settings = PoolSettings {
        cache: cache.adapter_folder(),
        ..pool_settings(context, job, &sources.modules, choice.map_or(focus, |_| &everything))?
    };
    context.console.start("running the tests on the real code");
    let changed = context.deadline.map(|_| budget::changed_code(context, &sources.modules));
    let mut recording = Recording::start(&cache);
    let measure = |pool: &mut SessionPool| recording.measure(pool, &sources.modules);
    let Measured { mut pool, baseline, skipped } =
        SessionPool::open_green(context, settings, &|_| context.config.skip_failing, measure)?;
    recording.keep_baseline(&baseline, &sources.modules, &pool);
    let chosen = choice.map(|choose| {
        let mut modules = sources.modules.clone();
        for module in &mut modules {
            sm_engine::note_coverage(module, &baseline, &context.rubric, &job.prefix);
        }
        choose(modules)
    });
    let checker = types::checker(context, job);
    let run = JobRun {
        checker: checker.as_deref(),
        context,
        job,
        focus: chosen.as_ref().unwrap_or(focus),
        baseline: &baseline,
        most_wanted: changed.as_ref(),
    };
    let Tried { flaky, interrupted_with, postponed } =
        run.try_mutants(&mut sources.modules, &mut pool, &recording);
    let has_checker = checker.is_some();
    let postponed = postponed.max((recording.is_provisional || context.may_postpone && has_checker).into());
    let inputs = recording.finish(&baseline, &pool);
    drop(pool);
    if !flaky.is_empty() {
        cache.forget_results();
    }
    context.interrupt.check()?;
    if let Some(untried) = interrupted_with.filter(|&untried| untried > 0) {
        let untried = count(untried, "mutant");
        context
            .console
            .warn(&format!("the budget ran out with {untried} untried; the next run goes on with those"));
    }
    let mut result = run.result(sources, skipped)?;
    result.suite.untried = interrupted_with.unwrap_or(0);
    result.suite.is_cut_short = interrupted_with.is_some();
    (result.suite.flaky, result.suite.postponed) = (flaky, postponed);
    let mutants = result.modules.iter().flat_map(|module| &module.sites).flat_map(|site| &site.mutants);
    let is_settled = interrupted_with.is_none()
        && postponed == 0
        && mutants.flat_map(|mutant| &mutant.outcome).all(Outcome::is_settled);
    if let Some(inputs) = inputs.filter(|_| is_settled) {
        cache.keep_result(focus, &result, inputs);
    }
    Ok(result)
}

/// The pool that it takes to measure `modules`, and to try their mutants that are in `focus`.
pub fn pool_settings(
    context: &Context,
    job: &Job,
    modules: &[Module],
    focus: &Focus,
) -> Result<PoolSettings> {
    let sites: usize = modules.iter().map(|module| focus.sites(module).len()).sum();
    let path = |module: &Module| module.path_in(&job.prefix).to_owned();
    let mut mutants = Vec::new();
    for module in modules.iter().filter(|_| job.adapter.description.builds_once) {
        let own = focus.sites(module).into_iter().flat_map(|site| &module.sites[site].mutants);
        mutants.extend(own.map(|one| Overlay {
            path: path(module),
            edits: one.edits.clone(),
            ..Default::default()
        }));
    }
    Ok(PoolSettings {
        mutants,
        modules: modules.iter().map(|module| SourceFile::new(path(module), &module.text)).collect(),
        request: BaselineRequest {
            probes: modules.iter().map(|module| (path(module), sm_engine::probes(module))).collect(),
            operators: sources::operators(&context.rubric, &job.adapter)?,
            ..Default::default()
        },
        sessions: context.config.workers().min(sites.div_ceil(MUTANTS_FOR_A_SESSION)),
        ..PoolSettings::new(job)
    })
}

/// One job whose baseline has been taken.
pub struct JobRun<'a> {
    pub context: &'a Context,
    pub job: &'a Job,
    pub focus: &'a Focus,
    pub baseline: &'a Baseline,
    /// The command of the project's type checker.
    pub checker: Option<&'a [String]>,
    /// Under a budget, selects the nodes that go first.
    pub most_wanted: Option<&'a Focus>,
}

impl JobRun<'_> {
    /// Fills in the coverage of `modules`, and the outcome of each mutant in focus, as far as the budget goes.
    pub fn try_mutants(
        &self,
        modules: &mut [Module],
        pool: &mut SessionPool,
        store: &Recording<'_>,
    ) -> Tried {
        let Context { config, rubric, console, deadline, .. } = self.context;
        let checker = self.checker.filter(|_| !self.context.may_postpone);
        // The one survivor that would have settled a cell may be rejected.
        let focus =
            Focus { verdicts_only: self.focus.verdicts_only && checker.is_none(), ..self.focus.clone() };
        let options = Options {
            rubric,
            focus: &focus,
            prefix: &self.job.prefix,
            allowance: config.limits,
            isolate: config.isolate,
            always_selects: std::env::var_os("SM_TEST_ALWAYS_SELECT").is_some(),
            is_crowded: std::thread::available_parallelism()
                .is_ok_and(|cores| pool.sessions.len() > cores.get()),
            most_wanted: self.most_wanted,
            may_postpone: self.context.may_postpone,
        };
        let cancellers = Vec::from_iter(pool.sessions.iter().map(Session::canceller));
        budget::until(*deadline, &cancellers, || {
            let mut tried =
                sm_engine::try_mutants(modules, self.baseline, options, &mut pool.sessions, store, console);
            if let Some(command) = checker.filter(|_| tried.interrupted_with.is_none()) {
                console.start("checking the survivors' types");
                // Survivors stay gaps if that is cut short, and such a result is not kept.
                let checked = types::reject(command, modules, &self.job.prefix, &mut pool.sessions);
                if let Err(Error { message, .. }) = checked {
                    tried.interrupted_with = Some(0);
                    if self.context.interrupt.check().is_ok() {
                        console.warn(&format!(
                            "the survivors' types were not checked, so all count as gaps: {message}"
                        ));
                    }
                }
            }
            tried
        })
    }

    /// Adds what the language's own tools have said of each module: that they cannot read it, or find more in it.
    fn result(&self, sources: Sources, skipped: Vec<String>) -> Result<JobResult> {
        let mut result = JobResult {
            modules: Vec::new(),
            tools: self.baseline.tools.clone(),
            suite: self.summary(skipped),
            left_out: sources.left_out,
        };
        for mut module in sources.modules {
            let path = module.path_in(&self.job.prefix);
            let coverage = &self.baseline.coverage[path];
            if let Some(cause) = &coverage.unreadable {
                let error = Error::input(format!("{}: {cause}", module.path));
                if self.job.modules.iter().any(|target| target.is_named && target.path == path) {
                    return Err(error.hint("mend its syntax"));
                }
                result.left_out.push(LeftOut::unreadable(module.path, error.message));
                continue;
            }
            coverage.misread.iter().for_each(|function| module.add_misread(function.clone()));
            self.focus.select_nodes(&mut module);
            result.modules.push(module);
        }
        Ok(result)
    }

    fn summary(&self, skipped: Vec<String>) -> SuiteSummary {
        let tests = &self.baseline.tests;
        let files: BTreeSet<_> = tests.iter().map(|test| &test.file).collect();
        let hash =
            |file: &String| digest(std::fs::read(self.job.project.root.join(file)).unwrap_or_default());
        let Baseline { files_read, files_sought, test_files, .. } = self.baseline;
        let used = files_sought.iter().flatten().chain(files_read);
        let (job, is_test) = (self.job, |path: String| test_files.contains(&path));
        let used = used.filter(|file| !tree::relative(&job.project.root, file).is_some_and(is_test));
        let used =
            job.frozen.iter().flat_map(|frozen| used.clone().map(|file| job.name_of(&frozen.root, file)));
        let used = used.filter(|path| !path.starts_with('/'));
        SuiteSummary {
            digests: tests.iter().map(|test| format!("{} {:?}", test.digest, test.status)).collect(),
            files_used: files_sought.is_some().then(|| used.collect()),
            tests: tests.iter().map(|test| TestName::of(test, &self.job.prefix)).collect(),
            skipped,
            idle: tests
                .iter()
                .filter(|test| test.status == Status::Skipped)
                .map(|test| test.name.clone())
                .collect(),
            flaky: Vec::new(),
            untried: 0,
            is_cut_short: false,
            postponed: 0,
            sources: digest(files.into_iter().map(hash).collect::<String>()),
            seconds: super::pool::total_seconds(self.baseline),
            is_exclusive: tests.iter().any(|test| test.exclusive),
        }
    }
}
