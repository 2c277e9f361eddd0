//! Nodes and mutants, then the baseline, then outcomes: all that runs tests.

mod batches;
mod controls;
mod coverage;
mod focus;
mod gaps;
mod ignoring;
mod inventory;
mod judge;
mod machine;
mod queue;
mod schedule;
mod trials;
mod turn;
mod workbench;

use std::collections::BTreeSet;

pub use coverage::Answers;
pub use focus::{Focus, Shard};
use gaps::Gaps;
pub use inventory::{operators, read as read_module};
use judge::Judge;
pub use judge::Judgement;
pub use schedule::{Batch, Schedule};
use serde::{Deserialize, Serialize};
use sm_sdk::{BaselineRequest, SourceFile};
pub use trials::Trial;
pub use turn::take_turn;
pub use workbench::{Order, Workbench};

use crate::cache::{Cache, Outcomes};
use crate::context::Context;
use crate::error::{Error, Kind, Result};
use crate::scope::{Job, Scope, tree};
use crate::survey::{LeftOut, Module, Omission, Outcome, Roster, Survey};

/// Opening a session costs about as much as this many mutants.
const MUTANTS_FOR_A_SESSION: usize = 4;

/// What one job adds to a survey.
#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub modules: Vec<Module>,
    pub instrumentation: BTreeSet<String>,
    pub roster: Roster,
    pub left_out: Vec<LeftOut>,
}

pub fn survey(context: &Context, scope: &Scope, focus: &Focus) -> Result<Survey> {
    let _turn = take_turn(context, &scope.root)?;
    let mut survey = Survey {
        rubric: context.rubric.clone(),
        modules: Vec::new(),
        is_one_file: scope.is_one_file,
        diff_base: None,
        instrumentation: BTreeSet::new(),
        suites: Vec::new(),
        left_out: scope.left_out.clone(),
    };
    // git cannot say whether a file whose name is not UTF-8 has changed, in a way that sm could match.
    survey.left_out.retain(|file| focus.wants_module(&file.path) || file.cause == Omission::NameIsNotUtf8);
    for job in &scope.jobs {
        let mut job = job.clone();
        job.modules
            .retain(|target| scope.is_one_file || focus.wants_module(&tree::join(&job.prefix, &target.path)));
        let findings = if job.modules.is_empty() {
            Ok(Findings::default())
        } else {
            survey_job(context, scope, &job, focus)
        };
        context.console.finish();
        let findings = findings?;
        survey.modules.extend(findings.modules);
        survey.instrumentation.extend(findings.instrumentation);
        survey.left_out.extend(findings.left_out);
        survey.suites.push(findings.roster);
    }
    survey.modules.sort_by(|one, other| one.path.cmp(&other.path));
    context.console.surveyed(&survey);
    Ok(survey)
}

fn survey_job(context: &Context, scope: &Scope, job: &Job, focus: &Focus) -> Result<Findings> {
    let cache = Cache::open(context, scope, job);
    let in_full =
        || focus.verdicts_only.then(|| cache.findings(&Focus { verdicts_only: false, ..focus.clone() }))?;
    if let Some(findings) = cache.findings(focus).or_else(in_full) {
        context.console.detail("nothing has changed, so the last result stands");
        return Ok(findings);
    }
    let mut run = JobRun::read(context, job, focus)?;
    let mut order = run.order(&cache);
    context.console.start("running the tests on the real code");
    let mut bench = Workbench::open_green(context, &mut order, &|_| context.config.skip_failing)?;
    run.judge(&mut bench, &cache)?;
    let findings = run.into_findings(&bench)?;
    let mutants = findings.modules.iter().flat_map(|module| &module.sites).flat_map(|site| &site.mutants);
    if mutants.flat_map(|mutant| &mutant.outcome).all(Outcome::is_settled) {
        cache.keep_findings(focus, &findings, &bench.baseline);
    }
    Ok(findings)
}

/// One job, on its way from source to outcomes.
pub struct JobRun<'a> {
    context: &'a Context,
    job: &'a Job,
    focus: &'a Focus,
    /// The paths of `modules`, from the project's folder.
    pub paths: Vec<&'a str>,
    pub modules: Vec<Module>,
    left_out: Vec<LeftOut>,
}

impl<'a> JobRun<'a> {
    pub fn read(context: &'a Context, job: &'a Job, focus: &'a Focus) -> Result<Self> {
        let operators = operators(&context.rubric, &job.adapter)?;
        let mut run =
            Self { context, job, focus, paths: Vec::new(), modules: Vec::new(), left_out: Vec::new() };
        for target in &job.modules {
            context.interrupt.check()?;
            let mut module = match read_module(context, job, target, &operators) {
                Err(error) if error.kind == Kind::Unreadable && !target.is_named => {
                    let path = tree::join(&job.prefix, &target.path);
                    run.left_out.push(LeftOut::unreadable(path, error.with_hint()));
                    continue;
                }
                module => module?,
            };
            focus.select_nodes(&mut module);
            run.paths.push(&target.path);
            run.modules.push(module);
        }
        Ok(run)
    }

    pub fn order(&self, cache: &Cache<'_>) -> Order<'a> {
        let modules = || self.paths.iter().zip(&self.modules);
        let mutants: usize = self.modules.iter().map(|module| self.focus.sites(module).len()).sum();
        Order {
            job: self.job,
            modules: modules().map(|(path, module)| SourceFile::new(*path, &module.text)).collect(),
            request: BaselineRequest {
                probes: modules()
                    .map(|(path, module)| (path.to_string(), coverage::probes(module)))
                    .collect(),
                operators: operators(&self.context.rubric, &self.job.adapter).unwrap_or_default(),
                ..Default::default()
            },
            workers: self.context.config.workers().min(mutants.div_ceil(MUTANTS_FOR_A_SESSION)),
            cache: cache.adapter_folder(),
            surroundings: cache.surroundings(),
            skip: Vec::new(),
            sealed: Vec::new(),
        }
    }

    /// Fills in the coverage, and the outcome of each mutant in focus.
    pub fn judge(&mut self, bench: &mut Workbench, cache: &Cache<'_>) -> Result<()> {
        let (context, baseline) = (self.context, &bench.baseline);
        let mut answers = Vec::new();
        for (path, module) in self.paths.iter().zip(&mut self.modules) {
            let coverage = &baseline.coverage[*path];
            coverage::apply(module, coverage, baseline, &context.rubric, &self.job.prefix);
            answers.push(Answers::new(module, coverage));
        }
        let mut trials = trials::list(&self.modules, &self.paths, &answers, self.focus);
        if let Some(Shard { index, count }) = self.focus.shard {
            trials = trials.into_iter().skip(index - 1).step_by(count).collect();
        }
        let outcomes = Outcomes::open(cache, &self.modules, &self.paths, &answers, baseline);
        let mut judge = Judge::new(
            Schedule::new(baseline, context.config.limits),
            &baseline.files_written,
            &context.console,
        );
        (judge.isolate, judge.trace) = (context.config.isolate, outcomes.is_kept());
        judge.is_crowded =
            std::thread::available_parallelism().is_ok_and(|cores| bench.sessions.len() > cores.get());
        let docket = trials::Docket {
            context,
            modules: &self.modules,
            trials: &trials,
            judge: &judge,
            cache: &outcomes,
            gaps: self.focus.verdicts_only.then(|| Gaps::new(&self.modules)),
        };
        let decided = docket.decide(&mut bench.sessions);
        outcomes.close();
        for (trial, outcome) in trials.iter().zip(decided?) {
            for &(site, mutant) in &trial.mutants {
                self.modules[trial.module].sites[site].mutants[mutant].outcome = outcome.clone();
            }
        }
        Ok(())
    }

    fn into_findings(self, bench: &Workbench) -> Result<Findings> {
        let mut findings =
            Findings { roster: bench.roster(self.job), left_out: self.left_out, ..Findings::default() };
        findings.instrumentation.extend(bench.baseline.tools.iter().cloned());
        for (path, mut module) in self.paths.iter().zip(self.modules) {
            let coverage = &bench.baseline.coverage[*path];
            if let Some(cause) = &coverage.unreadable {
                let error = Error::input(format!("{}: {cause}", module.path));
                if self.job.modules.iter().any(|target| target.is_named && target.path == *path) {
                    return Err(error.hint("mend its syntax"));
                }
                findings.left_out.push(LeftOut::unreadable(module.path, error.message));
                continue;
            }
            for function in &coverage.misread {
                if inventory::fits(function, &module.text) {
                    module.add_misread(sm_sdk::Node { parent: None, ..function.clone() });
                }
            }
            self.focus.select_nodes(&mut module);
            findings.instrumentation.insert(module.language.clone());
            findings.modules.push(module);
        }
        Ok(findings)
    }
}

/// Does `work` with each of `items` at the same time.
pub fn on_each<T: Send, R: Send>(
    items: &mut [T],
    work: impl Fn(&mut T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    std::thread::scope(|threads| {
        let running: Vec<_> = items.iter_mut().map(|item| threads.spawn(|| work(item))).collect();
        let ended: Vec<_> = running.into_iter().map(|thread| thread.join()).collect();
        ended
            .into_iter()
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
