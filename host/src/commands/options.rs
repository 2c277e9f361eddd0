//! Flags that several commands share.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value, json};

use super::Globals;
use crate::error::Result;
use crate::output::Console;
use crate::project::context::Context;
use crate::project::scope::Selection;
use crate::project::settings::RubricChoice;
use crate::system::files::{Output, STANDARD_OUTPUT};
use crate::system::interrupt::Interrupt;

#[derive(Args, Default)]
pub struct Place {
    /// The project's root; paths are relative to it
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
}

impl Place {
    pub fn context(&self, globals: &Globals) -> Result<Context> {
        Context::load(
            self.cwd.as_deref(),
            &json!({}),
            Console::new(globals.verbose),
            globals.interrupt.clone(),
        )
    }

    /// An output file, if one was asked for. One that cannot be written is refused before the run.
    pub fn output(&self, file: &Option<PathBuf>) -> Result<Option<Output>> {
        file.as_ref()
            .map(|file| {
                Output::check(&if file.as_os_str() == "-" {
                    STANDARD_OUTPUT.into()
                } else {
                    self.locate(file)
                })
            })
            .transpose()
    }

    /// `path`, from `--cwd` if that was given.
    pub fn locate(&self, path: &std::path::Path) -> PathBuf {
        self.cwd.as_ref().map_or(path.to_owned(), |cwd| cwd.join(path))
    }
}

/// How to run the engine.
#[derive(Args, Default)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// A test file or folder; may be repeated [default: those that the test runner chooses]
    #[arg(long, value_name = "T")]
    pub tests: Vec<PathBuf>,
    #[command(flatten)]
    pub place: Place,
    /// The language, or an adapter's name [default: by each file's extension]
    #[arg(long)]
    pub lang: Option<String>,
    /// A rubric's version, or the path of a rubric file; 4 is the strongest [default: 2]
    #[arg(long)]
    pub rubric: Option<String>,
    /// How many workers to run [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
    /// Run each mutant in a fresh process against all the tests: slow, and the reference
    #[arg(long)]
    pub isolate: bool,
    /// Leave out the tests that fail on the real code
    #[arg(long)]
    pub skip_failing: bool,
    /// Neither read nor write the cache
    #[arg(long)]
    pub no_cache: bool,
}

impl Running {
    pub fn context(&self, globals: &Globals) -> Result<Context> {
        self.context_with(Console::new(globals.verbose), globals.interrupt.clone())
    }

    pub fn context_with(&self, console: Console, interrupt: Interrupt) -> Result<Context> {
        let rubric = self.rubric.clone().map(RubricChoice::Named);
        let rubric = rubric.map(|rubric| json!(rubric.counted_from(self.place.cwd.as_deref())));
        let flags = [
            ("lang", self.lang.as_ref().map(|lang| json!(lang))),
            ("rubric", rubric),
            ("jobs", self.jobs.map(|jobs| json!(jobs))),
            ("isolate", self.isolate.then_some(json!(true))),
            ("skip_failing", self.skip_failing.then_some(json!(true))),
            ("cache", self.no_cache.then_some(json!(false))),
        ];
        let flags: Map<_, _> =
            flags.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
        Context::load(self.place.cwd.as_deref(), &Value::Object(flags), console, interrupt)
    }

    pub fn selection(&self, paths: &[PathBuf]) -> Selection {
        Selection { paths: paths.to_vec(), tests: self.tests.clone() }
    }
}
