//! An adapter's open connection to a suite, in a sandbox of its own.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::de::DeserializeOwned;
use sm_engine::{Interrupted, Runner};
use sm_sandbox::{Access, Code, Moment, Permits, Sandbox};
use sm_sdk::abi::Request;
use sm_sdk::process;
use sm_sdk::{
    Baseline, BaselineRequest, Cancel, End, LOOKUPS_FILE, Lead, Limits, Overlay, Project, Run, RunReport,
    Start, Suite, Test,
};
use tempfile::TempDir;

use super::Adapter;
use super::opened::Opened;
use super::paths::Paths;
use super::secrets::Secrets;
use super::services::{COMMAND_SECONDS, WorkerNumber};
use super::written::{self, Written};
use crate::error::{Error, Kind, NO_SPACE, Result};
use crate::output::Console;
use crate::project::frozen::cannot_copy;
use crate::project::settings::Services;
use crate::system::files;
use crate::system::interrupt::{Interrupt, Listener};

/// What the sessions of one suite have in common.
#[derive(Clone)]
pub struct Setting {
    pub adapter: Arc<Adapter>,
    pub moment: Arc<Moment>,
    pub access: Access,
    pub permits: Permits,
    pub services: Services,
}

/// It is cancelled by the interrupt, and closed on drop.
pub struct Session {
    adapter: Arc<Adapter>,
    id: u64,
    cancel: Arc<Listener>,
    /// That sets this too, which ends a command.
    stop: Cancel,
    /// What it was opened with.
    suite: Suite,
    /// Whether the adapter has it open. After a run on edited files, it is opened again only when needed.
    is_open: bool,
    /// It is watched only for the cache.
    opened: Option<Opened>,
    /// The lines of the [`LOOKUPS_FILE`]s that have gone with earlier sessions' folders.
    lookups: BTreeSet<String>,
    sandbox: Sandbox,
    /// `None` while an early session waits.
    moment: Option<Arc<Moment>>,
    /// Whether the next run should find the files as they are.
    leaves_files: bool,
    /// Whether a mutant has run in a process that is still there. What it has begun may go on in any later run.
    may_hold_mutant: bool,
    secrets: Secrets,
    services: Services,
    /// The project as its commands see it, once its services are set up.
    served: Option<Project>,
    number: WorkerNumber,
    scratch: TempDir,
    /// Where the warnings that it leaves in its folder are shown, once it is in use.
    console: Option<Console>,
}

impl Session {
    /// Takes a sandbox. Sessions that are made in the same order get the same ones, whose files need little refreshing.
    pub fn new(Setting { adapter, moment, access, services, .. }: &Setting) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, to_cancel, scratch) =
            (NEXT_ID.fetch_add(1, Ordering::Relaxed), adapter.clone(), files::scratch()?);
        let stop = Cancel::default();
        Ok(Self {
            adapter: adapter.clone(),
            id,
            stop: stop.clone(),
            cancel: Arc::new(move || {
                stop.set();
                drop(to_cancel.ask::<()>(&Request::Cancel { session: id }));
            }),
            suite: Suite::default(),
            is_open: false,
            opened: None,
            lookups: BTreeSet::new(),
            sandbox: Sandbox::open(moment, scratch.path(), access).map_err(cannot_copy)?,
            moment: None,
            leaves_files: false,
            may_hold_mutant: false,
            services: services.clone(),
            secrets: Secrets::default(),
            served: None,
            number: WorkerNumber::take(),
            scratch,
            console: None,
        })
    }

    /// It gives `suite` its scratch folder and its sandbox.
    pub fn open(
        &mut self,
        setting: &Setting,
        suite: Suite,
        console: &Console,
        interrupt: &Interrupt,
    ) -> Result<()> {
        self.put_to_use(setting, suite.cache.is_some(), console, interrupt)?;
        self.suite = suite.clone();
        self.connect(suite)
    }

    /// One for a map that is still to come.
    pub(super) fn open_early(setting: &Setting, suite: Suite) -> Result<Self> {
        let mut session = Self::new(setting)?;
        session.fill(setting)?;
        session.connect(Suite { is_early: true, ..suite })?;
        session.moment = None;
        session.sandbox.release();
        Ok(session)
    }

    /// Puts an early session to use.
    pub(super) fn begin(
        &mut self,
        setting: &Setting,
        suite: &Suite,
        console: &Console,
        interrupt: &Interrupt,
    ) -> Result<()> {
        self.put_to_use(setting, suite.cache.is_some(), console, interrupt)?;
        self.suite = suite.clone();
        self.ask(Request::Begin { session: self.id, modules: suite.modules.clone() })
    }

    fn fill(&mut self, Setting { moment, permits, .. }: &Setting) -> Result<()> {
        self.moment = Some(moment.clone());
        self.sandbox.fill(moment, permits).map_err(cannot_copy)
    }

    fn put_to_use(
        &mut self,
        setting: &Setting,
        is_cached: bool,
        console: &Console,
        interrupt: &Interrupt,
    ) -> Result<()> {
        self.console = Some(console.clone());
        interrupt.listen(&self.cancel);
        self.fill(setting)?;
        let layout = &setting.moment.layout;
        let watch = || {
            Opened::watch(
                &self.sandbox.place_of(&layout.top),
                |folder| layout.is_foreign(folder),
                &self.sandbox.requests_folder(),
            )
        };
        self.opened = is_cached.then(watch).flatten();
        interrupt.check()
    }

    fn connect(&mut self, mut suite: Suite) -> Result<()> {
        suite.project.env.values_mut().for_each(|value| *value = self.number.put_into(value));
        let suite = Suite { scratch: self.scratch.path().to_owned(), ..self.paths()?.suite(suite) };
        self.sandbox.work_in(&suite.project.root);
        if self.served.is_none() {
            self.secrets = Secrets::of(&suite.project, &self.paths()?.moment.layout.top);
            self.served = Some(suite.project.clone());
            self.serve("set_up", &self.services.set_up)?;
        }
        self.ask::<()>(Request::Open { session: self.id, suite })?;
        self.is_open = true;
        if self.stop.check().is_err() {
            (self.cancel)();
        }
        self.sandbox.keep_by_default().map_err(cannot_copy)
    }

    fn serve(&self, key: &str, command: &Option<String>) -> Result<()> {
        self.served.iter().try_for_each(|project| self.number.run((key, command), project, &self.sandbox))
    }

    /// Has the adapter end its workers, and shows the warnings that it has left.
    fn disconnect(&mut self) {
        self.sandbox.begin(if self.may_hold_mutant { Code::Mutant { has_turn: true } } else { Code::Real });
        let _ = self.ask::<()>(Request::Close { session: self.id });
        (self.is_open, self.may_hold_mutant, self.leaves_files) = (false, false, false);
        self.lookups.extend(self.new_lookups());
        let Some(console) = &self.console else { return };
        let lines =
            std::fs::read_to_string(self.scratch.path().join(sm_sdk::WARNINGS_FILE)).unwrap_or_default();
        let warnings = lines.lines().flat_map(serde_json::from_str::<String>);
        warnings.for_each(|warning| console.warn(&self.with_real_paths(&warning)));
    }

    fn paths(&self) -> Result<Paths<'_>> {
        let moment = self.moment.as_deref().ok_or_else(|| self.adapter.fault("its session has not begun"))?;
        Ok(Paths { sandbox: &self.sandbox, moment })
    }

    fn with_real_paths(&self, text: &str) -> String {
        text.replace(&*self.sandbox.folder().to_string_lossy(), "")
    }

    /// Asks on the sandbox's thread, so that whatever the adapter starts is confined.
    fn ask<T: DeserializeOwned + Send + 'static>(&self, request: Request) -> Result<T> {
        let adapter = self.adapter.clone();
        let answer = self.sandbox.confine(move || adapter.ask(&request));
        let answer = answer.unwrap_or_else(|| Err(self.adapter.fault("its thread has ended")));
        answer.map_err(|error| error.reworded(|text| self.with_real_paths(text)))
    }

    /// What stops the session's run, and any later one, from another thread.
    pub fn canceller(&self) -> Arc<Listener> {
        self.cancel.clone()
    }

    /// The files that any process has opened in the sandbox, by their places in the moment. `None` if that is not known.
    pub fn files_opened(&self) -> Option<Vec<PathBuf>> {
        let paths = self.paths().ok()?;
        Some(
            self.opened
                .as_ref()?
                .paths()?
                .iter()
                .map(|file| paths.outward(file))
                .filter(|file| file.is_file())
                .collect(),
        )
    }

    fn new_lookups(&self) -> Vec<String> {
        let bytes = std::fs::read(self.scratch.path().join(LOOKUPS_FILE)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).lines().map(String::from).collect()
    }

    /// The paths in the repository that its runs have `sought`, or else `listed`, by their places in the moment.
    pub fn lookups(&self, how: &str) -> Vec<PathBuf> {
        let (Ok(paths), new) = (self.paths(), self.new_lookups()) else { return Vec::new() };
        let lines = self.lookups.iter().chain(&new).filter_map(|line| line.strip_prefix(how));
        let places = lines.map(|path| paths.outward(path.trim_start().as_ref()));
        let (layout, top) = (&paths.moment.layout, paths.moment.place_of(&paths.moment.layout.top));
        let is_own = |place: &PathBuf| {
            let mut folders = place.ancestors().take_while(|folder| *folder != top);
            place.starts_with(&top) && !folders.any(|folder| layout.is_foreign(folder))
        };
        places.filter(is_own).collect()
    }

    pub fn baseline(&mut self, request: BaselineRequest) -> Result<Baseline> {
        self.sandbox.restore_by_default().map_err(cannot_copy)?;
        self.serve("reset", &self.services.reset)?;
        self.sandbox.begin(Code::Real);
        let mut baseline = self.paths()?.baseline(self.ask(Request::Baseline { session: self.id, request })?);
        for Test { name, failure, .. } in &mut baseline.tests {
            self.secrets.hide_in_name(name);
            [&mut failure.message, &mut failure.expected, &mut failure.actual]
                .into_iter()
                .for_each(|text| self.secrets.hide_in(text));
        }
        Ok(baseline)
    }

    pub fn run(&mut self, run: Run) -> Result<RunReport> {
        if !self.is_open {
            self.sandbox.start_anew(Vec::new()).map_err(cannot_copy)?;
            self.connect(Suite { measures: false, ..self.suite.clone() })?;
        }
        if !std::mem::replace(&mut self.leaves_files, run.leaves_files) && run.lead == Lead::None {
            self.sandbox.restore_by_default().map_err(cannot_copy)?;
            self.serve("reset", &self.services.reset)?;
        }
        self.may_hold_mutant &= run.start != Start::Fresh;
        self.may_hold_mutant |= !run.carried.is_empty() || run.lead == Lead::Stay;
        let (has_mutant, lead) = (run.overlay.is_some() || self.may_hold_mutant, run.lead);
        let report = self.run_as(run, has_mutant)?;
        self.may_hold_mutant =
            self.may_hold_mutant && lead != Lead::Dismiss || has_mutant && report.shared_process;
        Ok(RunReport { shared_process: report.shared_process || self.sandbox.is_spoiled(), ..report })
    }

    /// Makes `run` in a new session, on files that have the `mutants` written into them.
    fn run_written(&mut self, mutants: &[Overlay], skip: &[String], run: Run) -> Result<RunReport> {
        if self.adapter.description.builds_once {
            let report = self.run(Run { carried: mutants.to_vec(), skip: skip.to_vec(), ..run });
            self.may_hold_mutant = false;
            return report;
        }
        let Some(Written { modules, files }) = Written::of(&self.suite, self.paths()?.moment, mutants) else {
            return Ok(RunReport { end: End::NotSelected, ..Default::default() });
        };
        self.disconnect();
        self.sandbox.start_anew(files).map_err(cannot_copy)?;
        self.serve("reset", &self.services.reset)?;
        let has_mutant = !mutants.iter().flat_map(|mutant| &mutant.edits).all(written::is_harmless);
        self.sandbox.begin(Code::Mutant { has_turn: !run.shares_nothing });
        let skip = [&self.suite.skip, skip].concat();
        let opened = self.connect(Suite { modules, measures: false, skip, ..self.suite.clone() });
        let report = opened.and_then(|()| self.run_as(run, has_mutant));
        self.may_hold_mutant = has_mutant;
        self.disconnect();
        report
    }

    /// Runs a program of the project's on files that have the `mutants` written into them. Each of `copies` is a mutant
    /// in a new file beside its own, with the path of that. Gives all that the program has printed, with paths that count
    /// from the project's folder.
    pub fn run_command(
        &mut self,
        mutants: &[Overlay],
        copies: &[(Overlay, String)],
        words: &[String],
    ) -> Result<String> {
        let moment = self.paths()?.moment;
        let (Some(Written { mut files, .. }), Some(project)) =
            (Written::of(&self.suite, moment, mutants), self.served.clone())
        else {
            return Ok(String::new());
        };
        for (mutant, path) in copies {
            let name = path.rsplit('/').next().unwrap_or(path);
            let written = Written::of(&self.suite, moment, std::slice::from_ref(mutant));
            let own = written.into_iter().flat_map(|written| written.files);
            files.extend(own.map(|(file, bytes)| (file.with_file_name(name), bytes)));
        }
        self.disconnect();
        self.sandbox.start_anew(files).map_err(cannot_copy)?;
        let (mut command, file) = (project.command("sh"), self.scratch.path().join("printed"));
        command
            .args(["-c", r#"exec "$@" >"$0" 2>&1"#])
            .arg(&file)
            .args(words.iter().map(|word| self.number.put_into(word)));
        self.sandbox.begin(Code::Mutant { has_turn: false });
        let cancel = self.stop.clone();
        let finished = self
            .sandbox
            .confine(move || process::run(command, &Limits::wall(Some(COMMAND_SECONDS)), &cancel));
        let finished = finished.transpose().map_err(|error| self.adapter.fault(error.message))?;
        if !finished.is_some_and(|finished| matches!(finished.end, End::Passed | End::Failed)) {
            return Err(self.adapter.fault(format!("{} did not come to its end", words[0])));
        }
        let printed = String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned();
        Ok(printed.replace(&format!("{}/", project.root.display()), ""))
    }

    fn run_as(&self, run: Run, has_mutant: bool) -> Result<RunReport> {
        self.sandbox.begin(if has_mutant {
            Code::Mutant { has_turn: !run.shares_nothing }
        } else {
            Code::Real
        });
        let answer = self.ask(Request::Run { session: self.id, run: self.paths()?.run(run) });
        let has_passed = answer.as_ref().is_ok_and(|report: &RunReport| report.end == End::Passed);
        let (refusal, report) = (self.sandbox.end(has_passed), self.paths()?.report(answer?));
        if report.end != End::Passed
            && (self.sandbox.is_disk_full() || report.detail.to_lowercase().contains(NO_SPACE))
        {
            return Ok(RunReport { end: End::Fault, detail: "the disk is full".into(), ..report });
        }
        // Whatever followed a refusal may be the refusal's doing, and not the mutant's.
        let mut report = refusal.into_iter().fold(report, |report, detail| RunReport {
            end: End::Refused,
            detail,
            ..report
        });
        self.secrets.hide_in(&mut report.detail);
        Ok(report)
    }
}

impl Runner for Session {
    fn run(&mut self, run: Run) -> std::result::Result<RunReport, Interrupted> {
        Session::run(self, run).or_else(as_fault)
    }

    fn run_written(
        &mut self,
        mutants: &[Overlay],
        skip: &[String],
        run: Run,
    ) -> std::result::Result<RunReport, Interrupted> {
        Session::run_written(self, mutants, skip, run).or_else(as_fault)
    }
}

fn as_fault(error: Error) -> std::result::Result<RunReport, Interrupted> {
    match error.kind {
        Kind::Interrupted => Err(Interrupted),
        _ => Ok(RunReport { end: End::Fault, detail: error.message, ..Default::default() }),
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.disconnect();
        if let (Err(error), Some(console)) =
            (self.serve("tear_down", &self.services.tear_down), &self.console)
        {
            console.warn(&error.message);
        }
    }
}
