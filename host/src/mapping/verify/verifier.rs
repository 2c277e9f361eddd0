//! Runs a suite with some proposed tests in it, and sees what they change.

use std::collections::{BTreeMap, BTreeSet};

use sm_engine::{Batch, Reaches, Schedule};
use sm_model::{Cell, CellId, Focus, Module, Remains, Share, SuiteSummary, Survey};
use sm_rubric::Verdict;
use sm_sdk::abi::Request;
use sm_sdk::{Baseline, Candidate, CandidateRequest, End, Run, RunReport, SourceFile, Start, Status, Test};

use crate::error::{Kind, Result};
use crate::mapping::cache::{Cache, Recording};
use crate::mapping::job::{JobRun, pool_settings};
use crate::mapping::pool::RED;
use crate::mapping::pool::{Measured, SessionPool};
use crate::mapping::{sources, types};
use crate::project::context::Context;
use crate::project::scope::{Job, Scope};
use crate::project::tree;

/// The suite was green just before, so a failure is the candidate's doing.
const BROKEN: &str = "the candidate is broken, since the suite passes without it";

/// A test that fails half the time passes all of these once in a thousand.
const REPEATS: usize = 9;
/// A suite with proposed tests in it counts as hung after this many times as long as it took without them.
const PATIENCE: f64 = 5.0;

/// A proposal that has a gap to close and a file to join.
pub struct Submission<'a> {
    /// The index of its job in the scope.
    pub job: usize,
    pub cell: CellId,
    /// With `None`, its tests are in the working tree already.
    pub test_file: Option<String>,
    pub source: &'a str,
}

/// What some submissions do to their suite.
#[derive(Default)]
pub struct Effect {
    /// Why the suite is not green, if it is not.
    pub red: Option<String>,
    pub has_new_test: bool,
    /// The cells that were to be closed, and are not.
    pub open: BTreeMap<CellId, Remains>,
    /// For each cell that was to be closed, how many of its open mutants are no longer so.
    pub closes: BTreeMap<CellId, Share>,
    /// Whether the budget ran out before all was known.
    pub is_cut_short: bool,
    pub regressions: Vec<CellId>,
    /// Whether it used something that a run beside it could have disturbed.
    pub is_exclusive: bool,
}

pub struct Verifier<'a> {
    pub context: &'a Context,
    pub scope: &'a Scope,
    /// The survey without any proposed test.
    pub before: &'a Survey,
}

impl Verifier<'_> {
    /// `submissions` are all of one job. They get at most this many `sessions`.
    pub fn effect_of(&self, submissions: &[&Submission<'_>], sessions: usize) -> Result<Effect> {
        let suite = &self.before.suites[submissions[0].job];
        let (job, only_adds) = self.job_with(submissions)?;
        let cache = Cache::open(self.context, &self.scope.root, &job);
        let mut modules = sources::read(self.context, &job, &Focus::default())?.modules;
        let mut settings = pool_settings(self.context, &job, &modules, &Focus::default())?;
        (settings.sessions, settings.cache) = (settings.sessions.min(sessions), cache.adapter_folder());
        settings.request.wall_seconds = Some(PATIENCE * (self.context.config.limits.seconds + suite.seconds));
        let was_skipped = |test: &Test| suite.skipped.contains(&test.name);
        let Measured { mut pool, baseline, .. } =
            match SessionPool::open_green(self.context, settings, &was_skipped, SessionPool::measure) {
                Err(error) if error.kind == Kind::Suite => {
                    return Ok(Effect {
                        red: Some(self.without_paths(&error.message).replacen(RED, BROKEN, 1)),
                        is_exclusive: true,
                        ..Effect::default()
                    });
                }
                measured => measured?,
            };

        let (tests, new_tests) = (&baseline.tests, new_tests(&baseline.tests, suite));
        let is_in_joined_file =
            |index: &usize| job.candidates.iter().any(|file| file.path == tests[*index].file);
        let to_repeat = (0..tests.len())
            .filter(|test| new_tests.contains(test) || !only_adds && is_in_joined_file(test))
            .collect();
        let mut effect = Effect {
            red: self.find_flake(&mut pool, &baseline, to_repeat)?,
            has_new_test: new_tests.iter().any(|&test| tests[test].status == Status::Passed),
            is_exclusive: tests.iter().any(|test| test.exclusive),
            ..Effect::default()
        };
        if effect.red.is_some() {
            return Ok(effect);
        }

        // The old tests still kill what they killed, unless something new can reach them.
        let is_harmless = only_adds && !leave_state_for_others(tests, &new_tests);
        let proven = self.before.cells().filter(|cell| !is_harmless && cell.verdict() == Verdict::Proven);
        let proven: BTreeSet<_> = proven.map(|cell| cell.key()).collect();
        let wanted: BTreeSet<_> = submissions.iter().map(|submission| submission.cell.clone()).collect();
        let focus = Focus { cells: Some(&wanted | &proven), ..Focus::default() };
        let checker = types::checker(self.context, &job);
        let run = JobRun {
            checker: checker.as_deref(),
            context: self.context,
            job: &job,
            focus: &focus,
            baseline: &baseline,
            most_wanted: None,
        };
        let tried = run.try_mutants(&mut modules, &mut pool, &Recording::start(&cache));
        self.context.interrupt.check()?;
        if tried.interrupted_with.is_some() || self.before.is_unfinished() {
            return Ok(Effect { is_cut_short: true, ..effect });
        }
        let cells = modules.iter().flat_map(|module| self.before.cells_of(module));
        let cells = Vec::from_iter(cells);
        for old in self.before.cells().filter(|cell| cell.module.has_triage && wanted.contains(&cell.key())) {
            let (applicable, now) = (old.open_mutants(), cells.iter().find(|cell| cell.key() == old.key()));
            let proven = applicable.saturating_sub(now.map_or(applicable, Cell::open_mutants));
            effect.closes.insert(old.key(), Share { proven, applicable });
        }
        for cell in cells.into_iter().filter(|cell| cell.verdict() != Verdict::Proven) {
            if proven.contains(&cell.key()) {
                effect.regressions.push(cell.key());
            } else if wanted.contains(&cell.key()) {
                effect.open.insert(cell.key(), Remains::of(cell));
            }
        }
        for cell in
            wanted.into_iter().filter(|(node, _)| only_adds && !can_affect(&run, &modules, node, &new_tests))
        {
            effect.open.entry(cell).or_default();
        }
        effect.regressions.sort();
        if effect.regressions.is_empty() {
            let old = (0..tests.len()).filter(|index| !new_tests.contains(index)).map(|index| &tests[index]);
            effect.red = old
                .filter(|test| test.status == Status::Skipped && !was_skipped(test))
                .find(|test| !suite.idle.contains(&test.name))
                .map(|test| format!("the candidate keeps {} from running", test.name));
        }
        Ok(effect)
    }

    /// Their job, with the submissions joined to its test files, and whether they do nothing but add tests.
    fn job_with(&self, submissions: &[&Submission<'_>]) -> Result<(Job, bool)> {
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for submission in submissions {
            let additions = submission.test_file.as_ref().map(|file| by_file.entry(file).or_default());
            additions.into_iter().for_each(|additions| additions.push(submission.source.to_owned()));
        }
        let (mut job, mut only_adds) = (self.scope.jobs[submissions[0].job].clone(), !by_file.is_empty());
        for (test_file, additions) in by_file {
            let request =
                CandidateRequest { file: self.scope.root.join(test_file), additions, ..Default::default() };
            let joined: Candidate = job.adapter.ask(&Request::Join { request })?;
            only_adds &= joined.only_adds;
            job.candidates.push(SourceFile::new(tree::rebase(test_file, &job.prefix), joined.text));
        }
        Ok((job, only_adds))
    }

    /// Runs `tests` again and again, and says how they failed if they did.
    fn find_flake(
        &self,
        pool: &mut SessionPool,
        baseline: &Baseline,
        tests: Vec<usize>,
    ) -> Result<Option<String>> {
        let schedule = Schedule::new(baseline, self.context.config.limits);
        let mut first_failure = |batch: Batch| -> Result<Option<(usize, RunReport)>> {
            for round in 0..=REPEATS {
                let run = Run {
                    start: Start::Warm,
                    leaves_files: round < REPEATS,
                    ..schedule.request(&batch, 2.0)
                };
                let report = pool.sessions[0].run(run)?;
                if report.end != End::Passed {
                    return Ok(Some((round, report)));
                }
            }
            Ok(None)
        };
        let failure = match first_failure(Batch::Only(schedule.complete(tests)))? {
            // A test may need those before it, so a failure in the first round only widens the run to all of them.
            Some((0, _)) => first_failure(Batch::ALL)?,
            failure => failure,
        };
        Ok(failure.map(|(_, report)| {
            let test = report.test.and_then(|id| schedule.index_of(&id));
            let name = test.map_or("a test", |test| &schedule.test(test).name);
            format!("{name} is flaky: it passed, and then failed with {}", self.without_paths(&report.detail))
        }))
    }

    /// `message` on one line. A canonical document holds no absolute path and no tool's version, so the runner's
    /// own output is left out: a first line that ends in a colon keeps only its list of tests, or else its last line.
    fn without_paths(&self, message: &str) -> String {
        let mut lines: Vec<_> = message.lines().collect();
        if !lines.first().is_some_and(|first| first.ends_with(':')) {
            lines.truncate(1);
        } else if !lines[1..].iter().all(|line| line.starts_with("  ")) {
            lines.drain(1..lines.len() - 1);
        }
        let line = lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join(" ");
        line.replace(&format!("{}/", self.context.root.display()), "")
    }
}

/// Whether an old test comes after one of the `new` tests, and so meets whatever that leaves.
fn leave_state_for_others(tests: &[Test], new: &[usize]) -> bool {
    new.iter().any(|&writer| {
        (writer + 1..tests.len())
            .any(|later| !new.contains(&later) && tests[later].group == tests[writer].group)
    })
}

/// Whether the node can affect one of `tests`. A test that tells its mutants apart otherwise has read its source.
fn can_affect(run: &JobRun<'_>, modules: &[Module], node_id: &str, tests: &[usize]) -> bool {
    let schedule = Schedule::new(run.baseline, run.context.config.limits);
    modules.iter().any(|module| {
        let reaches = Reaches::new(module, &run.baseline.coverage[module.path_in(&run.job.prefix)]);
        let sites =
            module.nodes.iter().filter(|node| module.id(node) == node_id).flat_map(|node| &node.sites);
        let affected = |&site: &usize| schedule.indexes(&schedule.affected(&reaches.sites[site]));
        sites.filter(|&&site| module.sites[site].ran).flat_map(affected).any(|test| tests.contains(&test))
    })
}

/// The indexes of the tests that were not in the suite `before`.
fn new_tests(tests: &[Test], before: &SuiteSummary) -> Vec<usize> {
    let mut unseen: BTreeMap<&str, usize> = BTreeMap::new();
    before.tests.iter().for_each(|test| *unseen.entry(&test.name).or_default() += 1);
    let is_new = |index: &usize| match unseen.get_mut(&*tests[*index].name) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    (0..tests.len()).filter(is_new).collect()
}
