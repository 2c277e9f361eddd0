//! Standard error: warnings, logs, and progress: a bar on a terminal, and a line now and then elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sm_engine::Events;
use sm_rubric::Verdict;
use sm_sdk::{Lead, Run, RunReport};

use super::heartbeat;
use super::text::{BOLD, DIM, RED, YELLOW, count, plain, plain_lines, some_of, styled};
use crate::error::Error;
use sm_engine::lock;
use sm_model::{Cell, Module, Mutant, Node, Outcome, Survey};

/// Called with the mutants done, and all of them.
pub type Listener = Box<dyn Fn(u64, u64) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Console {
    verbosity: u8,
    is_quiet: bool,
    bar: Arc<Mutex<Option<ProgressBar>>>,
    /// While this is held, a pipe gets a line of progress now and then.
    heartbeat: Arc<Mutex<Option<Sender<()>>>>,
    listener: Arc<Option<Listener>>,
    warnings: Arc<Mutex<Vec<String>>>,
    has_tried: Arc<AtomicBool>,
}

/// Writes a result to standard output. A reader that has gone away, such as `head`, is no error.
pub fn print(text: &str) -> crate::error::Result<()> {
    let mut output = anstream::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::in_file("standard output".as_ref(), error))
        }
        _ => Ok(()),
    }
}

impl Console {
    pub fn new(verbosity: u8) -> Self {
        Self { verbosity, ..Self::default() }
    }

    /// One that draws no bar and prints no warning, for runs that serve another command.
    pub fn quiet(listener: Option<Listener>) -> Self {
        Self { is_quiet: true, listener: Arc::new(listener), ..Self::default() }
    }

    fn say(&self, line: &str) {
        let write = || drop(writeln!(anstream::stderr(), "{line}"));
        match &*lock(&self.bar) {
            _ if self.is_quiet => {}
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    pub fn error(&self, error: &Error) {
        self.say(&format!("{} {}", styled(RED.bold(), "error:"), plain_lines(&error.message)));
        error
            .hint
            .iter()
            .for_each(|hint| self.say(&format!("{} {}", styled(BOLD, "hint:"), plain_lines(hint))));
        error.detail.iter().for_each(|detail| self.detail(detail));
    }

    /// Each warning is given once.
    pub fn warn(&self, message: &str) {
        let mut warnings = lock(&self.warnings);
        if !warnings.iter().any(|given| given == message) {
            warnings.push(message.to_owned());
            self.say(&format!("{} {}", styled(YELLOW.bold(), "warning:"), plain_lines(message)));
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        lock(&self.warnings).clone()
    }

    /// Whether there have been mutants to try since this was last asked.
    pub fn take_has_tried(&self) -> bool {
        self.has_tried.swap(false, Ordering::Relaxed)
    }

    pub fn note(&self, message: &str) {
        self.say(&format!("{} {}", styled(BOLD, "note:"), plain_lines(message)));
    }

    /// Shown under `-v`.
    pub fn detail(&self, message: &str) {
        if self.verbosity >= 1 {
            self.say(&styled(DIM, plain_lines(message)));
        }
    }

    fn show(&self, length: usize, template: &str, message: &str) {
        let is_drawn = !self.is_quiet && std::io::stderr().is_terminal();
        let bar = if is_drawn { ProgressBar::new(0) } else { ProgressBar::hidden() };
        bar.set_length(length as u64);
        bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        bar.set_message(message.to_owned());
        if is_drawn {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        lock(&self.bar).replace(bar).iter().for_each(ProgressBar::finish_and_clear);
        if !is_drawn && !self.is_quiet {
            lock(&self.heartbeat).get_or_insert_with(|| heartbeat::start(self.bar.clone()));
        }
    }

    /// Starts a step of unknown length.
    pub fn start(&self, step: &str) {
        self.show(0, "{spinner} {msg} ({elapsed})", step);
    }

    pub fn shows_mutants(&self) -> bool {
        self.verbosity >= 2
    }

    pub fn finish(&self) {
        lock(&self.heartbeat).take();
        lock(&self.bar).take().iter().for_each(ProgressBar::finish_and_clear);
    }

    /// Says what a survey has left out and, under `-v`, the verdicts of each node.
    pub fn surveyed(&self, survey: &Survey) {
        let names: Vec<_> =
            survey.suites.iter().flat_map(|suite| &suite.skipped).map(String::as_str).collect();
        if !names.is_empty() {
            self.warn(&format!(
                "left out {} for failing on the real code: {}",
                count(names.len(), "test"),
                some_of(&names, 20)
            ));
        }
        let flaky: Vec<_> = survey.suites.iter().flat_map(|suite| &suite.flaky).map(String::as_str).collect();
        if !flaky.is_empty() {
            self.warn(&format!(
                "{} both passed and failed on the same code, and so proved nothing: {}",
                count(flaky.len(), "flaky test"),
                some_of(&flaky, 20)
            ));
        }
        for (cause, files) in survey.left_out_by_cause() {
            let paths: Vec<_> = files.iter().map(|file| &*file.path).collect();
            self.warn(&format!(
                "left out {} ({cause}): {}",
                count(paths.len(), "source file"),
                some_of(&paths, 5)
            ));
            for file in files.iter().filter(|file| !file.detail.is_empty()).take(5) {
                self.warn(&file.detail);
            }
        }
        for module in survey.modules.iter().filter(|_| self.verbosity >= 1) {
            for node in module.selected() {
                let verdicts = survey
                    .rubric
                    .levels
                    .iter()
                    .map(|level| (&level.name, Cell { module, node, level }.verdict()));
                let verdicts = verdicts.filter(|(_, verdict)| *verdict != Verdict::NotApplicable);
                self.say(&plain(
                    &verdicts
                        .fold(module.id(node), |line, (level, verdict)| format!("{line} {level}={verdict}")),
                ));
            }
        }
    }
}

impl Events for Console {
    fn mutants_counted(&self, to_try: usize, reused: usize, to_confirm: usize) {
        self.detail(&format!("{} to try, and {reused} known from the cache", count(to_try, "mutant")));
        self.has_tried.fetch_or(to_try > 0, Ordering::Relaxed);
        if to_confirm > 0 {
            self.detail(&format!("{} to confirm again", count(to_confirm, "kill")));
        }
        self.show(to_try + to_confirm, "{bar:30} {pos}/{len} mutants{prefix}", "ending");
    }

    /// Shown under `-vvv`, for finding out where the time goes.
    fn run_ended(&self, run: &Run, report: &RunReport, time: Duration) {
        if self.verbosity >= 3 {
            let RunReport { start, end, ran, detail, .. } = report;
            let what = match run.lead {
                Lead::Advance if !run.carried.is_empty() => "shared",
                Lead::Advance | Lead::Dismiss => "leader",
                _ if !run.carried.is_empty() => "gaps'",
                _ if run.overlay.is_some() => "mutant",
                _ => "control",
            };
            let start = if run.lead == Lead::None { format!("{start:?}") } else { format!("{:?}", run.lead) };
            let (time, alone) = (time.as_millis(), if run.shares_nothing { "" } else { ", alone" });
            let detail = detail.lines().next().unwrap_or_default();
            self.detail(&format!(
                "  {what} run: {start}, {end:?} after {ran} tests in {time} ms{alone} {detail}"
            ));
        }
    }

    fn slowed(&self, message: &str) {
        self.warn(message);
    }

    fn mutant_judged(&self, module: &Module, node: &Node, mutant: &Mutant, outcome: &Outcome) {
        if self.shows_mutants() {
            let change = module.change(mutant);
            let after = change.after.lines().next().unwrap_or_default();
            self.say(&plain(&format!("{}:{} {} `{after}` {outcome}", module.path, change.line, node.name)));
        }
    }

    fn work_done(&self, share: f64) {
        lock(&self.bar).iter().for_each(|bar| bar.set_prefix(heartbeat::time_left(bar.elapsed(), share)));
    }

    fn mutant_done(&self) {
        if let Some(bar) = &*lock(&self.bar) {
            bar.inc(1);
            self.listener.iter().for_each(|listener| listener(bar.position(), bar.length().unwrap_or(0)));
        }
    }
}
