//! Runs the sealed and the open suite on one commit, in workspaces that are destroyed afterwards.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sm_rubric::Verdict;
use sm_sdk::{BaselineRequest, Status, Test};

use super::vault::{Proof, SealedSuite, Validation, Vault};
use crate::context::Context;
use crate::engine::{self, Focus, Order, Workbench};
use crate::error::{Error, Kind, Result};
use crate::git::Git;
use crate::scope::{Job, Scope, Selection, tree};
use crate::score::{Results, TestResult, category};
use crate::{evidence, files};

/// A shorter line, such as `return 1`, could be in a message by chance.
const SHORTEST_TELLING_LINE: usize = 12;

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
        let envelope = &self.vault.envelope;
        let (open, open_cells) = self.run_open()?;
        let (mut sealed, mut unrun, mut sealed_cells) = (Results::default(), Vec::new(), Cells::new());
        for suite in &envelope.suites {
            let (results, cells) = match self.run_sealed(suite) {
                Err(error) if error.kind == Kind::Suite => {
                    // The cause may quote the suite, so it goes to the validator's terminal and into no record.
                    self.context
                        .console
                        .warn(&format!("the sealed suite {} did not run: {error}", suite.name));
                    unrun.push(suite.name.clone());
                    let message = "the suite could not be loaded, or did not run to its end".to_owned();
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
            timestamp: evidence::now(),
            sealed,
            open,
            unrun,
            is_after_sealing: is_later_than(&envelope.head_at_sealing),
            is_after_assignment: envelope.assignments.first().is_some_and(|first| is_later_than(&first.head)),
            proof: self.wants_proof.then(|| compare(&sealed_cells, &open_cells)),
        })
    }

    fn run_open(&self) -> Result<(Option<Results>, Cells)> {
        let checkout = self.git.check_out(&self.commit)?;
        let mut scope = Scope::resolve_in(
            self.context,
            &Selection { paths: Vec::new(), tests: self.open_tests.clone() },
            &checkout.root,
        )?;
        scope.jobs.retain(|job| job.has_tests);
        match self.run(&scope, "") {
            Err(error) if error.kind == Kind::Suite => {
                self.context.console.warn(&format!("the report has no open suite: {error}"));
                Ok((None, Cells::new()))
            }
            ran => ran.map(|(results, cells)| (Some(results), cells)),
        }
    }

    fn run_sealed(&self, suite: &SealedSuite) -> Result<(Results, Cells)> {
        let (checkout, mount) = (self.git.check_out(&self.commit)?, &self.vault.envelope.mount);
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
        let mut scope = Scope::resolve_in(self.context, &Selection::default(), &checkout.root)?;
        scope.jobs.extend(std::mem::take(&mut scope.untested));

        let (mut source, sealed_files) = (String::new(), self.vault.files_of(suite)?);
        for (path, bytes) in &sealed_files {
            files::write(&place.join(path), bytes)?;
            source += &format!("{}\n", String::from_utf8_lossy(bytes));
        }
        let reads_suite = |job: &Job| {
            sealed_files.iter().any(|(path, _)| job.adapter.language_of(&path.to_string_lossy()).is_some())
        };
        scope.jobs.retain(|job| tree::is_inside(mount, &job.prefix) && reads_suite(job));
        scope.jobs.iter_mut().for_each(|job| job.tests = vec![tree::rebase(mount, &job.prefix)]);
        self.run(&scope, &source)
    }

    /// `secret` is text that no message may quote a line of.
    fn run(&self, scope: &Scope, secret: &str) -> Result<(Results, Cells)> {
        let mut results = Results::default();
        for job in &scope.jobs {
            let request = BaselineRequest { wall_seconds: Some(self.timeout_seconds), ..Default::default() };
            let order = Order {
                job,
                modules: Vec::new(),
                request,
                workers: 1,
                cache: None,
                surroundings: None,
                skip: Vec::new(),
            };
            let (skipped, ran): (Vec<_>, Vec<_>) = Workbench::open(self.context, &order)?
                .baseline
                .tests
                .into_iter()
                .partition(|test| test.status == Status::Skipped);
            results.skipped += skipped.len();
            results.tests.extend(ran.iter().map(|test| result(test, secret)));
        }
        if results.tests.is_empty() {
            return Err(Error::new(
                Kind::Suite,
                "no test ran; does the commit have code in its language, and does the runner look in that folder?",
            ));
        }
        let mut cells = Cells::new();
        if self.wants_proof && results.tests.iter().any(|test| !test.has_failed) {
            let survey = engine::survey(self.context, scope, &Focus::default())?;
            let applicable = survey.cells().filter(|cell| cell.verdict() != Verdict::NotApplicable);
            cells.extend(
                applicable
                    .map(|cell| ((cell.id(), cell.level.name.clone()), cell.verdict() == Verdict::Proven)),
            );
        }
        Ok((results, cells))
    }
}

fn result(test: &Test, secret: &str) -> TestResult {
    let lines = || secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_TELLING_LINE);
    let withheld = |text: &String| {
        if text.is_empty() {
            String::new()
        } else {
            lines().fold(text.clone(), |text, line| text.replace(line, "[test source]"))
        }
    };
    let in_path = test.file.split(['/', '.']).map(|part| part.strip_prefix("test_").unwrap_or(part));
    TestResult {
        name: test.name.clone(),
        has_failed: test.status == Status::Failed,
        category: category(test.tags.iter().map(String::as_str).chain(in_path)),
        expected: withheld(&test.failure.expected),
        actual: withheld(&test.failure.actual),
        message: withheld(&test.failure.message),
        assertion: test.failure.assertion.clone(),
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
