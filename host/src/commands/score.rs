//! `sm score`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::Value;

use super::{Globals, Status};
use crate::error::Result;
use crate::output::{self, Console};
use crate::seal::score::{self, input};

#[derive(Args)]
pub struct Score {
    /// The sealed tests' results, in the specification's JSON or in JUnit XML: files, or folders of them
    #[arg(long, value_name = "F", num_args = 1.., required = true)]
    sealed: Vec<PathBuf>,
    /// The results of the implementer's own tests, likewise
    #[arg(long, value_name = "F", num_args = 1..)]
    open: Vec<PathBuf>,
    #[command(flatten)]
    showing: Showing,
}

#[derive(Args)]
pub struct Showing {
    /// Exit with 1 if the score is above N, no sealed test ran, or the report is advisory
    #[arg(long, value_name = "N", value_parser = finite, allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// How to print the report
    #[arg(long, value_enum, default_value = "json", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Json,
    Summary,
    Markdown,
}

/// No score is above NaN, so that would be a gate that cannot fail.
pub fn finite(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("it must be a number")
}

impl Showing {
    /// Prints `report`, and says whether it fails the threshold.
    pub fn show(&self, report: &Value) -> Result<bool> {
        output::print(&match self.format {
            Format::Json => output::text::pretty_json(report),
            Format::Summary => score::view::summary(report),
            Format::Markdown => score::view::markdown(report),
        })?;
        Ok(self.threshold.is_some_and(|most| score::fails(report, most)))
    }
}

impl Score {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let sealed = input::read(&self.sealed)?;
        let open = (!self.open.is_empty()).then(|| input::read(&self.open)).transpose()?;
        let warnings =
            sealed.warnings("sealed").into_iter().chain(open.iter().flat_map(|open| open.warnings("open")));
        warnings.for_each(|warning| Console::new(globals.verbose).warn(&warning));
        self.showing.show(&score::report(&sealed, open.as_ref())).map(Status::gate)
    }
}
