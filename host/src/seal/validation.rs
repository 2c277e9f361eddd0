//! Runs the sealed and the open suite on one commit, in workspaces that are destroyed afterwards.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sm_rubric::Verdict;
use sm_sdk::abi::Request;
use sm_sdk::{BaselineRequest, Layout, Project, Status, Test};

use super::disclosure::{DID_NOT_RUN, KEPT_FROM_RUNNING};
use super::steering;
use super::vault::{Proof, SealedSuite, Validation, Vault};
use crate::error::{Error, Kind, Result};
use crate::mapping::job;
use crate::mapping::pool::{PoolSettings, SessionPool};
use crate::mapping::receipts;
use crate::project::context::Context;
use crate::project::frozen::{Frozen, Lifetime, lock_project};
use crate::project::git::Git;
use crate::project::scope::{Job, Scope, Selection};
use crate::project::settings::{FILE_NAME, Services};
use crate::project::tree;
use crate::seal::score::{Results, TestResult, category};
use crate::system::files;
use sm_model::Focus;

pub struct Validator<'a> {
    pub context: &'a Context,
    pub git: &'a Git,
    pub vault: &'a Vault,
    pub commit: String,
    pub open_tests: Vec<PathBuf>,
    pub timeout_seconds: f64,
    pub wants_proof: bool,
}

/// The cells that apply, each with whether it is proven.
type Cells = BTreeSet<((String, String), bool)>;

impl Validator<'_> {
    pub fn validate(&self) -> Result<Validation> {
        let (envelope, _lock) = (&self.vault.envelope, lock_project(self.context)?);
        let (open, open_cells) = self.run_open()?;
        let (mut sealed, mut unrun, mut sealed_cells) = (Results::default(), Vec::new(), Cells::new());
        let mut doubts = Vec::new();
        for suite in &envelope.suites {
            let (results, cells) = match self.run_unsteered(suite, &mut doubts) {
                Err(error) if error.kind == Kind::Suite => {
                    // The cause may quote the suite, so it goes to the validator's terminal and into no record.
                    self.context
                        .console
                        .warn(&format!("the sealed suite {} did not run: {error}", suite.name));
                    unrun.push(suite.name.clone());
                    let message = DID_NOT_RUN.to_owned();
                    let failure = TestResult {
                        name: "(the whole suite)".into(),
                        has_failed: true,
                        category: category([]),
                        message,
                        ..Default::default()
                    };
                    (Results { tests: vec![failure], skipped: 0 }, Cells::new())
                }
                ran => ran?,
            };
            let label = if envelope.suites.len() > 1 { format!("{}: ", suite.name) } else { String::new() };
            sealed.tests.extend(
                results
                    .tests
                    .into_iter()
                    .map(|test| TestResult { name: format!("{label}{}", test.name), ..test }),
            );
            sealed.skipped += results.skipped;
            sealed_cells.extend(cells);
        }
        let is_later_than = |head: &Option<String>| {
            head.as_ref().is_none_or(|head| !self.git.is_ancestor(&self.commit, head))
        };
        Ok(Validation {
            commit: self.commit.clone(),
            timestamp: receipts::now(),
            sealed,
            open,
            unrun,
            doubts,
            is_after_sealing: is_later_than(&envelope.head_at_sealing),
            is_after_assignment: envelope.assignments.first().is_some_and(|first| is_later_than(&first.head)),
            proof: self.wants_proof.then(|| compare(&sealed_cells, &open_cells)),
        })
    }

    fn check_out(&self) -> Result<Frozen> {
        Frozen::of_commit(self.context, self.git, &self.commit, Lifetime::Disposable)
    }

    fn run_open(&self) -> Result<(Option<Results>, Cells)> {
        let selection = Selection { paths: Vec::new(), tests: self.open_tests.clone() };
        let mut scope = Scope::of_frozen(self.context, &selection, self.check_out()?)?;
        scope.jobs.retain(|job| job.has_tests);
        match self.run(&scope, &[], None) {
            Err(error) if error.kind == Kind::Suite => {
                self.context.console.warn(&format!("the report has no open suite: {error}"));
                Ok((None, Cells::new()))
            }
            ran => ran.map(|(results, cells, _)| (Some(results), cells)),
        }
    }

    /// Runs `suite` without what the commit has brought to steer its runner. If more tests pass with that, it may be needed,
    /// or it may forge their results, and nobody can tell which.
    fn run_unsteered(&self, suite: &SealedSuite, doubts: &mut Vec<String>) -> Result<(Results, Cells)> {
        let passed = |ran: &Result<(Results, Cells)>| {
            ran.as_ref()
                .map_or(0, |(results, _)| results.tests.iter().filter(|test| !test.has_failed).count())
        };
        let mut taken_back = Vec::new();
        let bare = self.run_sealed(suite, Some(&mut taken_back), doubts);
        let is_clean = bare.as_ref().is_ok_and(|(results, _)| results.failures().next().is_none());
        if is_clean
            || taken_back.is_empty()
            || bare.as_ref().is_err_and(|error| error.kind == Kind::Interrupted)
        {
            return bare;
        }
        let steered = self.run_sealed(suite, None, &mut Vec::new());
        self.context.interrupt.check()?;
        if passed(&steered) > passed(&bare) {
            doubts.push(format!(
                "some of the sealed suite {} passes only with the commit's {}",
                suite.name,
                taken_back.join(", ")
            ));
        }
        if passed(&bare) == 0 && steered.is_ok() { steered } else { bare }
    }

    /// Puts the runner's files back as they were at the sealing, and leaves out newer settings. Gives the names of both.
    fn take_back(&self, scope: &mut Scope, top: &Path, doubts: &mut Vec<String>) -> Result<Vec<String>> {
        let (sealing, config) = (self.vault.envelope.head_at_sealing.as_deref(), &self.context.config);
        let mut brought = steering::brought(self.git, (sealing, &self.commit), scope, top)?;
        brought.retain(|file| !top.join(&file.path).starts_with(scope.root.join(&self.vault.envelope.mount)));
        brought.iter().try_for_each(|file| file.take_back(top))?;
        let mut names = Vec::from_iter(brought.into_iter().map(|file| file.path));
        let at_sealing = |file: &PathBuf| self.git.text_at(sealing?, &tree::relative(&self.git.top, file)?);
        if config.file.as_ref().is_some_and(|file| at_sealing(file) != std::fs::read_to_string(file).ok()) {
            for Job { project, .. } in &mut scope.jobs {
                let bare = Project {
                    env: Default::default(),
                    runner_args: Vec::new(),
                    interpreter: None,
                    ..project.clone()
                };
                names.extend((std::mem::replace(project, bare) != *project).then(|| FILE_NAME.to_owned()));
            }
            if !config.adapters.is_empty() || config.services != Services::default() {
                doubts.push(format!(
                    "{FILE_NAME} has changed since the sealing, and names adapters or commands"
                ));
            }
        }
        Ok(names)
    }

    /// With `taken_back`, it runs without what the commit has brought, and names that there.
    fn run_sealed(
        &self,
        suite: &SealedSuite,
        taken_back: Option<&mut Vec<String>>,
        doubts: &mut Vec<String>,
    ) -> Result<(Results, Cells)> {
        let (checkout, mount) = (self.check_out()?, &self.vault.envelope.mount);
        // What the commit has in the suite's place could add to it, and a link could lead it out of the workspace.
        if let Some(part) = Path::new(mount)
            .ancestors()
            .map(|part| checkout.root.join(part))
            .filter(|part| part.is_symlink())
            .last()
        {
            std::fs::remove_file(&part).map_err(|error| Error::in_file(&part, error))?;
        }
        let place = checkout.root.join(mount);
        let _ = std::fs::remove_dir_all(&place).or_else(|_| std::fs::remove_file(&place));
        let top = checkout.moment.place_of(&self.git.top);
        let mut scope = Scope::of_frozen(self.context, &Selection::default(), checkout)?;
        scope.jobs.extend(std::mem::take(&mut scope.untested));

        let sealed_files = self.vault.files_of(suite)?;
        sealed_files.iter().try_for_each(|(path, bytes)| files::write(&place.join(path), bytes))?;
        let reads_suite = |job: &Job| {
            sealed_files.iter().any(|(path, _)| job.adapter.language_of(&path.to_string_lossy()).is_some())
        };
        scope.jobs.retain(|job| tree::is_inside(mount, &job.prefix) && reads_suite(job));
        scope.jobs.iter_mut().for_each(|job| job.tests = vec![tree::rebase(mount, &job.prefix)]);
        let paths = sealed_files.iter().map(|(path, _)| tree::join(mount, &path.to_string_lossy()));
        if let Some(names) = taken_back {
            *names = self.take_back(&mut scope, &top, doubts)?;
        }
        let (paths, mut test_files) = (Vec::from_iter(paths), Vec::new());
        for job in &scope.jobs {
            test_files.extend(sealed_tests(job, &paths)?.1.iter().map(|path| tree::join(&job.prefix, path)));
        }
        let (mut results, cells, has_planted_passed) =
            self.run(&scope, &paths, steering::plant(&scope, &test_files)?)?;
        doubts.extend(
            has_planted_passed
                .then(|| format!("a test that must fail has passed, in the sealed suite {}", suite.name)),
        );
        let secret = self.vault.secret()?;
        results.tests.iter_mut().for_each(|test| *test = secret.screen(test));
        Ok((results, cells))
    }

    /// Every test of one job. Those in the `sealed` files are all there, even if they were kept from running.
    fn tests_of(&self, job: &Job, sealed: &[String]) -> Result<Vec<Test>> {
        let (sealed, test_files) = sealed_tests(job, sealed)?;
        let request = BaselineRequest { wall_seconds: Some(self.timeout_seconds), ..Default::default() };
        let settings = PoolSettings { request, sealed, ..PoolSettings::new(job) };
        let mut tests = SessionPool::open_measured(self.context, &settings, SessionPool::measure)?.1.tests;
        for file in test_files {
            if !tests.iter().any(|test| test.file == file) {
                let name = format!("{file} (the whole file)");
                tests.push(Test { name, file, kept_from_running: true, ..Default::default() });
            }
        }
        Ok(tests)
    }

    /// `sealed` holds the paths of the sealed files, if it is they that run. It also says whether the `planted` test has passed.
    fn run(
        &self,
        scope: &Scope,
        sealed: &[String],
        planted: Option<String>,
    ) -> Result<(Results, Cells, bool)> {
        let (mut results, mut has_planted_passed) = (Results::default(), false);
        for job in &scope.jobs {
            let is_skipped = |test: &Test| test.status == Status::Skipped && !test.kept_from_running;
            let is_planted = |test: &Test| Some(tree::join(&job.prefix, &test.file)) == planted;
            let (own, tests): (Vec<_>, Vec<_>) =
                self.tests_of(job, sealed)?.into_iter().partition(is_planted);
            has_planted_passed |= own.iter().any(|test| test.status == Status::Passed);
            let (skipped, counted): (Vec<_>, Vec<_>) = tests.into_iter().partition(is_skipped);
            results.skipped += skipped.len();
            results.tests.extend(counted.into_iter().map(result));
        }
        if results.tests.is_empty() {
            return Err(Error::new(
                Kind::Suite,
                "no test ran; does the commit have code in its language, and does the runner look in that folder?",
            ));
        }
        planted.iter().for_each(|path| drop(std::fs::remove_file(scope.root.join(path))));
        let mut cells = Cells::new();
        if self.wants_proof && results.tests.iter().any(|test| !test.has_failed) {
            let survey = job::survey(self.context, scope, &Focus::default())?;
            let applicable = survey.cells().filter(|cell| cell.verdict() != Verdict::NotApplicable);
            cells.extend(
                applicable
                    .map(|cell| ((cell.id(), cell.level.name.clone()), cell.verdict() == Verdict::Proven)),
            );
        }
        Ok((results, cells, has_planted_passed))
    }
}

/// Those of the `sealed` files that are in the language of `job`, from its folder, and then those of them that hold tests.
fn sealed_tests(job: &Job, sealed: &[String]) -> Result<(Vec<String>, Vec<String>)> {
    let own = sealed.iter().filter(|path| job.adapter.language_of(path).is_some());
    let files = Vec::from_iter(own.map(|path| tree::rebase(path, &job.prefix)));
    let layout: Layout =
        job.adapter.ask(&Request::Discover { project: job.project.clone(), files: files.clone() })?;
    Ok((files, layout.tests))
}

fn result(test: Test) -> TestResult {
    let in_path = test.file.split(['/', '.']).map(|part| part.strip_prefix("test_").unwrap_or(part));
    TestResult {
        has_failed: test.status == Status::Failed || test.kept_from_running,
        category: category(test.tags.iter().map(String::as_str).chain(in_path)),
        name: test.name,
        expected: test.failure.expected,
        actual: test.failure.actual,
        message: if test.kept_from_running { KEPT_FROM_RUNNING.into() } else { test.failure.message },
        assertion: test.failure.assertion,
    }
}

fn compare(sealed: &Cells, open: &Cells) -> Proof {
    let proven = |cells: &Cells| {
        cells
            .iter()
            .filter(|(_, is_proven)| *is_proven)
            .map(|(cell, _)| cell.clone())
            .collect::<BTreeSet<_>>()
    };
    let (applicable, sealed, open) = (
        sealed.union(open).map(|(cell, _)| cell).collect::<BTreeSet<_>>().len(),
        proven(sealed),
        proven(open),
    );
    Proof {
        applicable,
        proven_by_sealed: sealed.len(),
        proven_by_open: open.len(),
        only_sealed: sealed.difference(&open).cloned().collect(),
    }
}
