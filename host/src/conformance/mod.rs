//! `sm conformance`: holds an adapter against the ground truth.

mod comparison;
mod contracts;
mod evaluator;
mod programs;
mod sample_project;

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

pub use sample_project::Subject;
use serde::Serialize;
use sm_sdk::neutral::Program;

use crate::error::Result;
use crate::output::Console;
use crate::project::adapters::Registry;
use crate::project::context::Context;
use crate::project::settings::Config;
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

struct Examiner {
    context: Context,
    subject: Subject,
    truth: Subject,
    cases: usize,
    seed: u64,
}

type Check = fn(&Examiner) -> Result<()>;

const CHECKS: [(&str, Check); 8] = [
    ("mutants-parse-and-differ", Examiner::mutants_parse_and_differ),
    ("ids-survive-reformatting", Examiner::ids_survive_reformatting),
    ("every-test-can-be-selected", Examiner::every_test_can_be_selected),
    ("corpus", |examiner| examiner.compare(&examiner.corpus(), false)),
    ("continuation-lines", |examiner| examiner.compare(&examiner.corpus()[..5], true)),
    (LOOP_CHECK, |examiner| examiner.compare(&programs::looping(), false)),
    ("tree-is-untouched", Examiner::tree_is_untouched),
    ("generated-programs", Examiner::compare_generated),
];
const LOOP_CHECK: &str = "a-loop-is-stopped";

impl Examiner {
    fn corpus(&self) -> Vec<Program> {
        programs::corpus().into_iter().filter(|program| self.subject.has_all_of(program)).collect()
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
    let (pulse, config) =
        (sender.clone(), Config { cache: false, jobs: outer.config.jobs, ..Config::default() });
    let context = Context {
        root: outer.root.clone(),
        here: outer.here.clone(),
        rubric: config.read_rubric(&outer.root)?,
        config,
        walker: outer.walker.clone(),
        adapters: Registry::only(subject.adapter.clone()),
        console: Console::quiet(Some(Box::new(move |_, _| drop(pulse.send(None))))),
        interrupt: Interrupt::default(),
    };
    let examiner = Arc::new(Examiner {
        context,
        subject: subject.clone(),
        truth: truth.clone(),
        cases: settings.cases,
        seed: settings.seed,
    });
    let mut has_hung = false;
    for (name, check) in CHECKS {
        let mut finding = |status, detail| report(Finding { check: name.into(), status, detail });
        if has_hung
            || name == LOOP_CHECK && !programs::looping().iter().all(|program| subject.has_all_of(program))
        {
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
