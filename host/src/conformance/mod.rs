//! `sm conformance`: holds an adapter against the ground truth.

mod comparison;
mod contracts;
mod evaluator;
mod mutants;
mod programs;
mod sample_project;

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

pub use sample_project::Subject;
use serde::Serialize;
use sm_sdk::neutral::Program;

use crate::error::Result;
use crate::mapping::sources;
use crate::output::Console;
use crate::project::adapters::Registry;
use crate::project::context::Context;
use crate::project::settings::{Config, RubricChoice};
use crate::system::interrupt::Interrupt;

/// The language whose verdicts the others must equal. It is itself held against the evaluator.
pub const GROUND_TRUTH: &str = "python";

#[derive(Clone, Copy)]
pub struct Settings {
    pub cases: usize,
    pub seed: u64,
    /// How long a check may go without a mutant being judged.
    pub patience: Duration,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
    Failed,
    NotApplicable,
    /// An earlier check hung.
    NotRun,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: String,
    pub status: Status,
    pub detail: String,
}

/// A rubric that adapters are held to.
#[derive(Clone, Copy, PartialEq)]
enum Version {
    Two = 2,
    Three = 3,
    /// Only the operators that it adds are compared.
    Four = 4,
}

struct Examiner {
    version: Version,
    context: Context,
    subject: Subject,
    truth: Subject,
    cases: usize,
    seed: u64,
}

type Check = fn(&Examiner) -> Result<()>;

const CHECKS: [(&str, Version, Check); 12] = [
    ("mutants-parse-and-differ", Version::Two, Examiner::mutants_parse_and_differ),
    ("ids-survive-reformatting", Version::Two, Examiner::ids_survive_reformatting),
    ("every-test-can-be-selected", Version::Two, Examiner::every_test_can_be_selected),
    ("corpus", Version::Two, |examiner| examiner.compare(&examiner.corpus(), false)),
    ("continuation-lines", Version::Two, |examiner| examiner.compare(&examiner.corpus()[..5], true)),
    (LOOP_CHECK, Version::Two, |examiner| examiner.compare(&programs::looping(), false)),
    ("tree-is-untouched", Version::Two, Examiner::tree_is_untouched),
    ("generated-programs", Version::Two, Examiner::compare_generated),
    ("rubric-3:mutants-parse-and-differ", Version::Three, Examiner::mutants_parse_and_differ),
    ("rubric-3:corpus", Version::Three, |examiner| examiner.compare(&examiner.corpus(), true)),
    ("rubric-3:generated-programs", Version::Three, Examiner::compare_generated),
    ("rubric-4:corpus", Version::Four, |examiner| examiner.compare(&examiner.corpus(), true)),
];
const LOOP_CHECK: &str = "a-loop-is-stopped";

impl Examiner {
    fn corpus(&self) -> Vec<Program> {
        programs::corpus(self.version)
            .into_iter()
            .filter(|program| self.subject.has_all_of(program))
            .collect()
    }

    /// Whether the adapter claims what the check called `name` needs.
    fn applies(&self, name: &str) -> bool {
        match self.version {
            Version::Two => {
                name != LOOP_CHECK || programs::looping().iter().all(|one| self.subject.has_all_of(one))
            }
            Version::Three | Version::Four => {
                sources::operators(&self.context.rubric, &self.subject.adapter).is_ok()
            }
        }
    }
}

impl Subject {
    fn has_all_of(&self, program: &Program) -> bool {
        !programs::needs(program)
            .iter()
            .any(|need| self.adapter.description.lacks.iter().any(|lack| lack == need))
    }
}

/// Runs each check, and hands its finding to `report` as it comes.
pub fn examine(
    outer: &Context,
    subject: &Subject,
    truth: &Subject,
    settings: Settings,
    report: &mut dyn FnMut(Finding) -> Result<()>,
) -> Result<()> {
    // The adapter may hang, so checks run in a thread that can be left behind. `None` is a sign of life.
    let (sender, receiver) = channel::<Option<Result<()>>>();
    let examiner = |version: Version, cases| -> Result<_> {
        let (pulse, rubric) = (sender.clone(), Some(RubricChoice::Version(version as u32)));
        let config = Config { cache: false, jobs: outer.config.jobs, rubric, ..Config::default() };
        let context = Context {
            is_tracked_only: false,
            fingerprints: Default::default(),
            deadline: None,
            may_postpone: false,
            standby: Default::default(),
            root: outer.root.clone(),
            here: outer.here.clone(),
            rubric: config.read_rubric(&outer.root)?,
            config,
            walker: outer.walker.clone(),
            adapters: Registry::only(subject.adapter.clone()),
            console: Console::quiet(Some(Box::new(move |_, _| drop(pulse.send(None))))),
            interrupt: Interrupt::default(),
        };
        let (subject, truth, seed) = (subject.clone(), truth.clone(), settings.seed);
        Ok(Arc::new(Examiner { version, context, subject, truth, cases, seed }))
    };
    // A program has about three times as many mutants under version 3.
    let cases = |version| if version == Version::Two { settings.cases } else { settings.cases.div_ceil(3) };
    let mut has_hung = false;
    for (name, version, check) in CHECKS {
        let examiner = examiner(version, cases(version))?;
        let mut finding = |status, detail| report(Finding { check: name.into(), status, detail });
        if has_hung || !examiner.applies(name) {
            finding(if has_hung { Status::NotRun } else { Status::NotApplicable }, String::new())?;
            continue;
        }
        let (own, sender) = (examiner.clone(), sender.clone());
        std::thread::spawn(move || sender.send(Some(check(&own))));
        let mut last_sign = Instant::now();
        let result = loop {
            outer.interrupt.check()?;
            match receiver.recv_timeout(Duration::from_millis(100)) {
                Ok(Some(result)) => break result.map_err(|error| error.with_hint()),
                Ok(None) => last_sign = Instant::now(),
                Err(RecvTimeoutError::Timeout) if last_sign.elapsed() < settings.patience => {}
                Err(_) => {
                    has_hung = true;
                    break Err(format!(
                        "the adapter hung: it gave no answer in {} seconds",
                        settings.patience.as_secs()
                    ));
                }
            }
        };
        finding(
            if result.is_ok() { Status::Passed } else { Status::Failed },
            result.err().unwrap_or_default(),
        )?;
    }
    for lack in &subject.adapter.description.lacks {
        let detail = "the adapter says that its language has no such construct".into();
        report(Finding { check: format!("construct:{lack}"), status: Status::NotApplicable, detail })?;
    }
    Ok(())
}
