//! Turns the paths in messages from the host's to one sandbox's, and back.
//!
//! The host reads files in the moment, shows real paths, and keeps ids that are the same in each sandbox.

use std::path::{Path, PathBuf};

use sm_sandbox::{Moment, Sandbox};
use sm_sdk::{Baseline, Project, Run, RunReport, Suite};

/// It stands for the sandbox's folder in a test's id.
const IN_ID: &str = "<sandbox>";

#[derive(Clone, Copy)]
pub struct Paths<'a> {
    pub sandbox: &'a Sandbox,
    pub moment: &'a Moment,
}

impl Paths<'_> {
    fn folder(self) -> String {
        self.sandbox.folder().to_string_lossy().into_owned()
    }

    fn inward(self, file: &Path) -> PathBuf {
        let real = self.moment.real_path(file);
        if real == file { real } else { self.sandbox.place_of(&real) }
    }

    /// Its place in the moment, or else its real path if it lies outside the repository.
    pub fn outward(self, file: &Path) -> PathBuf {
        let real = file.strip_prefix(self.sandbox.folder()).map(|inside| Path::new("/").join(inside));
        match real {
            Ok(real) if real.starts_with(&self.moment.layout.top) => self.moment.place_of(&real),
            Ok(real) => real,
            Err(_) => file.to_owned(),
        }
    }

    fn ids_inward<'i>(self, ids: impl IntoIterator<Item = &'i mut String>) {
        ids.into_iter()
            .filter(|id| id.contains(IN_ID))
            .for_each(|id| *id = id.replace(IN_ID, &self.folder()));
    }

    fn replace_in<'t>(self, texts: impl IntoIterator<Item = &'t mut String>, with: &str) {
        let folder = self.folder();
        texts
            .into_iter()
            .filter(|text| text.contains(&folder))
            .for_each(|text| *text = text.replace(&folder, with));
    }

    pub fn suite(self, mut suite: Suite) -> Suite {
        let Self { sandbox, moment } = self;
        self.ids_inward(&mut suite.skip);
        for text in suite.tests.iter_mut().chain(&mut suite.project.runner_args) {
            *text = sandbox.lead_into(moment, text);
        }
        let (root, env) = (self.inward(&suite.project.root), sandbox.variables(moment, &suite.project.env));
        let (folder, top, requests) =
            (sandbox.folder().to_owned(), moment.layout.top.clone(), sandbox.requests_folder());
        let sandbox = Some(sm_sdk::Sandbox {
            folder,
            top,
            requests,
            has_own_databases: sandbox.has_own_databases(),
            ..Default::default()
        });
        Suite { project: Project { root, env, ..suite.project }, sandbox, ..suite }
    }

    pub fn run(self, mut run: Run) -> Run {
        self.ids_inward(run.tests.iter_mut().flatten().chain(&mut run.skip).chain(&mut run.tolerate));
        run.may_write.iter_mut().for_each(|file| *file = self.inward(file));
        run
    }

    pub fn report(self, mut report: RunReport) -> RunReport {
        self.replace_in(&mut report.test, IN_ID);
        self.replace_in([&mut report.detail], "");
        report
    }

    pub fn baseline(self, mut baseline: Baseline) -> Baseline {
        let Baseline { tests, coverage, files_read, files_sought, folders_listed, files_written, .. } =
            &mut baseline;
        self.replace_in(tests.iter_mut().flat_map(|test| test.group.iter_mut().chain([&mut test.id])), IN_ID);
        let texts = tests.iter_mut().flat_map(|test| {
            let sm_sdk::Failure { message, expected, actual, .. } = &mut test.failure;
            [&mut test.name, &mut test.file, message, expected, actual]
        });
        let reasons = coverage.values_mut().flat_map(|own| own.unreadable.iter_mut().chain(&mut own.unseen));
        self.replace_in(texts.chain(reasons), "");
        let lists = [files_read, folders_listed, files_written].into_iter().chain(files_sought);
        lists.flatten().for_each(|file| *file = self.outward(file));
        baseline
    }
}
