//! `sm delta` and `sm review`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::json;

use super::options::{Place, Running};
use super::reports::repository_prefix;
use super::{Globals, Status};
use crate::error::{Error, Result};
use crate::mapping::receipts::ReceiptDraft;
use crate::mapping::{budget, documents, ratchet, review};
use crate::output::json_line;
use crate::output::report::annotations;
use crate::output::{self, Console};
use crate::project::context::Context;
use crate::system::files::Output;
use sm_model::Delta;
use sm_model::ratchet::Ratchet;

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
    /// Exit with 1 if a mutant that was killed now survives, or if changed code has a new gap. Old gaps never fail it
    #[arg(long, overrides_with = "ratchet")]
    ratchet: bool,
    /// Have the ratchet fail also on code that is taken out of its sight or cannot be judged, and on an ignore with no reason
    #[arg(long, requires = "ratchet")]
    strict: bool,
    /// Leave out the files that git does not track, as a commit would
    #[arg(long)]
    tracked: bool,
    /// Try no mutant after this long, such as 60s or 5m. No gate passes if some are left
    #[arg(long, value_name = "TIME", value_parser = budget::parse)]
    budget: Option<Duration>,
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
    #[arg(long)]
    json: bool,
    /// Print Markdown, for a pull request, unless --json is given too
    #[arg(long)]
    markdown: bool,
    /// Write a receipt for the delta
    #[arg(long, value_name = "F")]
    receipt: Option<PathBuf>,
    /// Exit with 1 if a proven cell became a gap
    #[arg(long, overrides_with = "fail_on_regression")]
    fail_on_regression: bool,
    /// Exit with 1 on any regression, or on a new gap at complexity N or more
    #[arg(long, value_name = "N")]
    gate_complexity: Option<u32>,
}

impl Results {
    /// Prints what is given, and says whether a gate has failed.
    fn give(
        &self,
        delta: Option<&Delta>,
        ratchet: Option<&Ratchet>,
        receipt: Option<Output>,
    ) -> Result<Status> {
        use output::terminal::{delta as of_delta, ratchet as of_ratchet};
        let parts = match (self.json, self.markdown) {
            (true, _) => [Some(json_line(&review::document(delta, ratchet))), None],
            (_, true) => {
                [delta.map(of_delta::markdown), ratchet.map(|one| of_ratchet::markdown(one, delta.is_none()))]
            }
            _ => [delta.map(of_delta::text), ratchet.map(of_ratchet::text)],
        };
        output::print(&Vec::from_iter(parts.into_iter().flatten()).join("\n"))?;
        let fails_by_cells = delta.map(|delta| self.judge(delta, receipt)).transpose()?;
        Ok(Status::gate(fails_by_cells == Some(true) || ratchet.is_some_and(Ratchet::has_failed)))
    }

    /// Whether one of the flags is about cells, and so needs whole maps.
    fn needs_cells(&self) -> bool {
        self.receipt.is_some() || self.fail_on_regression || self.gate_complexity.is_some()
    }

    /// Writes the receipt, and says whether `delta` fails a gate.
    fn judge(&self, delta: &Delta, receipt: Option<Output>) -> Result<bool> {
        receipt.iter().try_for_each(|file| {
            file.write(json_line(
                &ReceiptDraft::of_delta(delta).receipt(sm_evidence::reference(&json!(delta))),
            ))
        })?;
        if !self.fail_on_regression && self.gate_complexity.is_none() {
            return Ok(false);
        }
        if let Some(cause) = &delta.unfinished {
            Console::new(0).note(&format!("the gate fails, since {cause}"));
        }
        let is_too_complex = self
            .gate_complexity
            .is_some_and(|least| delta.new_gaps.iter().any(|gap| gap.complexity >= least));
        Ok(!delta.regressed.is_empty() || is_too_complex || delta.unfinished.is_some())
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
        self.results.give(Some(&Delta::between(&base, &head, Delta::looks_renamed)), None, receipt)
    }
}

impl Review {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let (deadline, place) = (self.budget.map(|budget| Instant::now() + budget), &self.running.place);
        let context = Context { deadline, is_tracked_only: self.tracked, ..self.running.context(globals)? };
        let (receipt, annotated) = (place.output(&self.results.receipt)?, place.output(&self.annotations)?);
        let selection = self.running.selection(&self.paths);
        let needs_cells = !self.ratchet || self.results.needs_cells();
        let whole = needs_cells.then(|| review::review(&context, &selection, &self.base)).transpose()?;
        let ratchet = self.ratchet.then(|| ratchet::review(&context, &selection, &self.base)).transpose()?;
        let ratchet = ratchet.map(|ratchet| Ratchet { is_strict: self.strict, ..ratchet });
        if let Some(file) = annotated {
            let prefix = repository_prefix(&context.root);
            let of_ratchet = ratchet.as_ref().map(|ratchet| annotations::of_ratchet(ratchet, &prefix));
            let of_cells = || whole.as_ref().map(|whole| annotations::render(&whole.concerns, &prefix));
            file.write(of_ratchet.or_else(of_cells).unwrap_or_default())?;
        }
        let status =
            self.results.give(whole.as_ref().map(|whole| &whole.delta), ratchet.as_ref(), receipt)?;
        if let Some(unmeasured) = whole.and_then(|whole| whole.unmeasured).filter(|_| !self.results.json) {
            output::print(&format!("\n{unmeasured}\n"))?;
        }
        Ok(status)
    }
}
