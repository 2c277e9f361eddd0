//! `sm delta` and `sm review`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::options::{Place, Running};
use super::reports::repository_prefix;
use super::{Globals, Status, print_json};
use crate::error::{Error, Result};
use crate::mapping::documents;
use crate::mapping::receipts::ReceiptDraft;
use crate::output::json_line;
use crate::output::report::annotations;
use crate::output::{self, Console};
use crate::system::files::Output;
use sm_model::Delta;

#[derive(Args)]
pub struct Compare {
    /// The earlier map
    base: PathBuf,
    /// The later map
    head: PathBuf,
    /// Compare maps of different rubrics or modules all the same
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    results: Results,
}

#[derive(Args)]
pub struct Review {
    /// The branch or commit that the work will be merged into
    base: String,
    /// Source files or folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    results: Results,
    /// Write GitHub annotations for the gaps in functions that changed or got worse; `-` is standard output
    #[arg(long, value_name = "F")]
    annotations: Option<PathBuf>,
    #[command(flatten)]
    running: Running,
}

#[derive(Args)]
struct Results {
    /// Print canonical JSON
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// Write a receipt for the delta
    #[arg(long, value_name = "F")]
    receipt: Option<PathBuf>,
    /// Exit with 1 if a proven cell became a gap
    #[arg(long)]
    fail_on_regression: bool,
    /// Exit with 1 on any regression, or on a new gap at complexity N or more
    #[arg(long, value_name = "N")]
    gate_complexity: Option<u32>,
}

impl Results {
    fn give(&self, delta: &Delta, receipt: Option<Output>) -> Result<Status> {
        match (self.json, self.markdown) {
            (true, _) => print_json(delta)?,
            (_, true) => output::print(&output::terminal::delta::markdown(delta))?,
            _ => output::print(&output::terminal::delta::text(delta))?,
        }
        receipt.iter().try_for_each(|file| {
            file.write(json_line(
                &ReceiptDraft::of_delta(delta).receipt(sm_evidence::reference(&json!(delta))),
            ))
        })?;
        let has_regressed =
            !delta.regressed.is_empty() && (self.fail_on_regression || self.gate_complexity.is_some());
        let is_too_complex = self
            .gate_complexity
            .is_some_and(|least| delta.new_gaps.iter().any(|gap| gap.complexity >= least));
        Ok(Status::gate(has_regressed || is_too_complex))
    }
}

impl Compare {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let receipt = Place::default().output(&self.results.receipt)?;
        let (base, head) = (documents::read_map(&self.base)?, documents::read_map(&self.head)?);
        if let Some(cause) = Delta::mismatch(&base, &head) {
            let message = format!(
                "{} and {} do not measure the same thing: {cause}",
                self.base.display(),
                self.head.display()
            );
            if !self.force {
                return Err(Error::input(message).hint("map both the same way, or pass --force"));
            }
            Console::new(globals.verbose).warn(&message);
        }
        self.results.give(&Delta::between(&base, &head, Delta::looks_renamed), receipt)
    }
}

impl Review {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let (context, place) = (self.running.context(globals)?, &self.running.place);
        let (receipt, annotated) = (place.output(&self.results.receipt)?, place.output(&self.annotations)?);
        let review =
            crate::mapping::review::review(&context, &self.running.selection(&self.paths), &self.base)?;
        annotated.iter().try_for_each(|file| {
            file.write(annotations::render(&review.concerns, &repository_prefix(&context.root)))
        })?;
        let status = self.results.give(&review.delta, receipt)?;
        if let Some(unmeasured) = review.unmeasured.filter(|_| !self.results.json) {
            output::print(&format!("\n{unmeasured}\n"))?;
        }
        Ok(status)
    }
}
