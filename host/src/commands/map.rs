//! `sm map` and `sm merge`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use sm_model::{Focus, Shard, Share, Survey};

use super::options::{Place, Running};
use super::reports::{Reports, Wanted};
use super::{Globals, Status, print_json};
use crate::error::Result;
use crate::mapping::{audit, budget, query, shard};
use crate::output;
use crate::project::context::Context;

#[derive(Args)]
pub struct Map {
    /// Source files or folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Map only the functions that differ from this git commit
    #[arg(long, value_name = "BASE")]
    diff: Option<String>,
    /// Try only share I of N of the mutants, and print that shard for `sm merge`
    #[arg(long, value_name = "I/N", conflicts_with_all = ["fail_on_gap", "fail_on_no_signal", "fail_under", "Reports", "audit"])]
    shard: Option<Shard>,
    /// Try N of the outcomes again as `--isolate` would, and exit with 1 if one differs
    #[arg(long, value_name = "N")]
    audit: Option<NonZeroUsize>,
    /// Try no mutant after this long, such as 60s or 5m. Changed and complex code goes first, and the next run does the rest
    #[arg(long, value_name = "TIME", value_parser = budget::parse, conflicts_with_all = ["shard", "audit"])]
    budget: Option<Duration>,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    running: Running,
}

#[derive(Args)]
pub struct Merge {
    /// What each `sm map --shard I/N` printed
    #[arg(value_name = "SHARD", required = true)]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    results: Results,
}

#[derive(Args)]
struct Results {
    /// Print the canonical map, and not the table
    #[arg(long)]
    json: bool,
    /// Exit with 1 if any cell is a gap
    #[arg(long)]
    fail_on_gap: bool,
    /// Exit with 1 if any cell is no-signal, or any source file was left out
    #[arg(long)]
    fail_on_no_signal: bool,
    /// Exit with 1 if less than this share of the cells that apply is proven
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_under: Option<f64>,
    #[command(flatten)]
    reports: Reports,
}

fn percentage(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("write a number from 0 to 100")
}

impl Results {
    /// A merge has no `context`.
    fn give(&self, survey: &Survey, reports: &Wanted, context: Option<&Context>) -> Result<Status> {
        let is_rubric_chosen = context.is_none_or(|context| context.config.rubric.is_some());
        let map = sm_model::Map::of(survey);
        if self.json {
            print_json(&map.document)?
        } else {
            output::print(&output::terminal::table::render(survey, is_rubric_chosen))?
        }
        reports.write(survey, &map, context)?;
        let share = Share::of(survey.cells());
        let missed =
            self.fail_under.filter(|least| 100.0 * (share.proven as f64) < least * share.applicable as f64);
        if let Some(least) = missed {
            output::Console::new(0).note(&format!("{share} cells are proven, which is under {least}%"));
        }
        let has_flaw =
            self.fail_on_gap && survey.has_gap() || self.fail_on_no_signal && survey.has_no_signal();
        // `--fail-under` may pass on an unfinished run, since the rest of the work can only raise the share.
        let needs_all = self.fail_on_gap || self.fail_on_no_signal;
        let is_empty = survey.diff_base.is_none() && survey.measures_nothing();
        let unchecked = match survey.untried() {
            0 if is_empty && (needs_all || self.fail_under.is_some()) => {
                Some("there is no code to measure; is `sources` right?")
            }
            0 => (needs_all && survey.is_unfinished()).then_some("the run was cut short"),
            _ => needs_all.then_some("the budget ran out"),
        };
        unchecked
            .iter()
            .for_each(|cause| output::Console::new(0).note(&format!("the gate fails, since {cause}")));
        Ok(Status::gate(has_flaw || missed.is_some() || unchecked.is_some()))
    }
}

impl Map {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let deadline = self.budget.map(|budget| Instant::now() + budget);
        let context = Context { deadline, ..self.running.context(globals)? };
        let reports = self.results.reports.check(&self.running.place)?;
        let shows_mutants = !self.results.json || reports.show_mutants() || context.console.shows_mutants();
        let verdicts_only = self.shard.is_none() && !shows_mutants;
        let focus = Focus { shard: self.shard, verdicts_only, ..Focus::default() };
        let selection = self.running.selection(&self.paths);
        let survey = query::survey(&context, &selection, self.diff.as_deref(), focus)?;
        if let Some(shard) = self.shard {
            return print_json(&shard::ShardFile::new(shard, survey)).map(|()| Status::Done);
        }
        let status = self.results.give(&survey, &reports, Some(&context))?;
        match self.audit {
            Some(size) if !audit::agrees(context, &selection, &survey, size.get())? => Ok(Status::gate(true)),
            _ => Ok(status),
        }
    }
}

impl Merge {
    pub fn run(self) -> Result<Status> {
        let reports = self.results.reports.check(&Place::default())?;
        self.results.give(&shard::merge(&self.shards)?, &reports, None)
    }
}
