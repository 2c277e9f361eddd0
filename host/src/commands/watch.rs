//! `sm watch` and `sm lsp`.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Instant;

use clap::Args;
use sm_engine::lock;
use sm_model::Survey;

use super::options::Running;
use super::{Globals, Status};
use crate::error::Result;
use crate::output::terminal::{news, table};
use crate::output::text::{DIM, styled};
use crate::output::{self, Console};
use crate::project::context::Context;
use crate::serve::follow::{Follower, View};
use crate::serve::lsp;
use crate::system::interrupt::Interrupt;

#[derive(Args)]
pub struct Watch {
    /// Source files or folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    running: Running,
}

#[derive(Args)]
pub struct Lsp {
    #[command(flatten)]
    watch: Watch,
    /// Some editors always pass this. It changes nothing
    #[arg(long, hide = true)]
    stdio: bool,
}

struct Terminal<'a> {
    running: &'a Running,
    console: Console,
    began: Mutex<Instant>,
    last: Mutex<Last>,
}

#[derive(Default)]
struct Last {
    survey: Option<Survey>,
    /// Whether a map has failed since.
    is_failing: bool,
}

impl View for Terminal<'_> {
    fn begin(&self, interrupt: Interrupt) -> Result<Context> {
        *lock(&self.began) = Instant::now();
        self.running.context_with(self.console.clone(), interrupt)
    }

    fn end(&self, mapped: Option<Result<(Context, Survey)>>, is_awaited: bool) -> Result<()> {
        let (Some(mapped), mut last) = (mapped, lock(&self.last)) else { return Ok(()) };
        let was_failing = std::mem::replace(&mut last.is_failing, mapped.is_err());
        let postponed = mapped.as_ref().map_or(0, |(_, survey)| survey.postponed());
        match mapped {
            Err(_) if was_failing && !is_awaited => return Ok(()),
            Err(error) => self.console.error(&error),
            Ok((context, survey)) => {
                let goes_on = last.survey.as_ref().is_some_and(|before| before.postponed() > 0);
                let text = match &last.survey {
                    None => Some(table::render(&survey, context.config.rubric.is_some())),
                    Some(before) => news::render(before, &survey, is_awaited || was_failing || goes_on),
                };
                last.survey = Some(survey);
                let Some(text) = text else { return Ok(()) };
                output::print(&text)?;
            }
        }
        let seconds = lock(&self.began).elapsed().as_secs_f64();
        let next = match postponed {
            0 => "Waiting for a save; Ctrl-C ends.".into(),
            _ => "Now confirming this against the whole suite.".to_owned(),
        };
        output::print(&format!("{}\n\n", styled(DIM, format!("That took {seconds:.1} s. {next}"))))
    }
}

impl Watch {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let place = self.running.context(globals)?;
        let (console, began) = (place.console.clone(), Mutex::new(Instant::now()));
        let view = Terminal { running: &self.running, console, began, last: Mutex::default() };
        Follower::new(&place)?.follow(&self.running.selection(&self.paths), &view).map(|()| Status::Done)
    }
}

impl Lsp {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let Watch { paths, mut running } = self.watch;
        let editor = lsp::Editor::connect()?;
        running.place.cwd = running.place.cwd.or(editor.folder.clone());
        let load = |console, interrupt| running.context_with(console, interrupt);
        let place = || {
            Context::without_settings(
                running.place.cwd.as_deref(),
                Console::quiet(None),
                Interrupt::default(),
            )
        };
        // A broken `sm.toml` is shown in the editor, and may be mended there.
        let place = load(Console::quiet(None), Interrupt::default()).or_else(|_| place())?;
        editor
            .serve(&place, &running.selection(&paths), &load, &globals.interrupt, running.place.cwd.is_some())
            .map(|()| Status::Done)
    }
}
