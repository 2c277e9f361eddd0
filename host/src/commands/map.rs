//! `sm map` and `sm merge`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::options::{Place, Running};
use super::{Globals, Status, print_json};
use crate::error::Result;
use crate::mapping::query;
use crate::mapping::receipts::ReceiptDraft;
use crate::mapping::shard;
use crate::output;
use crate::output::json_line;
use crate::output::report::{annotations, elements, html, sarif};
use crate::project::git::Git;
use crate::project::tree;
use crate::system::files::Output;
use sm_model::Survey;
use sm_model::{Focus, Shard};

#[derive(Args)]
pub struct Map {
    /// Source files or folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Map only the functions that differ from this git commit
    #[arg(long, value_name = "BASE")]
    diff: Option<String>,
    /// Try only share I of N of the mutants, and print that shard for `sm merge`
    #[arg(long, value_name = "I/N", conflicts_with_all = [
        "fail_on_gap", "fail_on_no_signal", "receipt", "bundle", "html", "sarif", "annotations", "mutation_report",
    ])]
    shard: Option<Shard>,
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
    /// Write a receipt for the map
    #[arg(long, value_name = "F", help_heading = "Reports")]
    receipt: Option<PathBuf>,
    /// Write the map and its receipt in one file
    #[arg(long, value_name = "F", help_heading = "Reports")]
    bundle: Option<PathBuf>,
    /// Write a standalone HTML report
    #[arg(long, value_name = "F", help_heading = "Reports")]
    html: Option<PathBuf>,
    /// Write the gaps as SARIF 2.1.0
    #[arg(long, value_name = "F", help_heading = "Reports")]
    sarif: Option<PathBuf>,
    /// Write the gaps as GitHub annotations; `-` is standard output
    #[arg(long, value_name = "F", help_heading = "Reports")]
    annotations: Option<PathBuf>,
    /// Write every mutant as mutation-testing-elements JSON, for Stryker's viewer
    #[arg(long, value_name = "F", help_heading = "Reports")]
    mutation_report: Option<PathBuf>,
}

/// The project's folder from the top of its repository, which is where other tools count paths from.
pub fn repository_prefix(root: &Path) -> String {
    Git::open(root).ok().and_then(|git| tree::relative(&git.top, root)).unwrap_or_default()
}

impl Results {
    fn shows_mutants(&self) -> bool {
        let reports = [&self.html, &self.sarif, &self.annotations, &self.mutation_report];
        !self.json || reports.iter().any(|report| report.is_some())
    }

    fn outputs(&self, place: &Place) -> Result<Vec<Option<Output>>> {
        [&self.receipt, &self.bundle, &self.html, &self.sarif, &self.annotations, &self.mutation_report]
            .map(|file| place.output(file))
            .into_iter()
            .collect()
    }

    fn give(&self, survey: &Survey, outputs: Vec<Option<Output>>, root: &Path) -> Result<Status> {
        let map = sm_model::Map::of(survey);
        if self.json {
            print_json(&map.document)?
        } else {
            output::print(&output::terminal::table::render(survey))?
        }
        let bundle = std::cell::LazyCell::new(|| ReceiptDraft::of_map(survey, &map).bundle(&map.document));
        let contents: [&dyn Fn() -> Result<String>; 6] = [
            &|| Ok(json_line(&bundle.receipt)),
            &|| Ok(json_line(&*bundle)),
            &|| html::render(survey),
            &|| Ok(json_line(&sarif::render(survey, &repository_prefix(root)))),
            &|| Ok(annotations::render(survey, &repository_prefix(root))),
            &|| Ok(json_line(&elements::render(survey))),
        ];
        for (file, content) in outputs.iter().zip(contents) {
            file.iter().try_for_each(|file| file.write(content()?))?;
        }
        Ok(Status::gate(
            self.fail_on_gap && survey.has_gap() || self.fail_on_no_signal && survey.has_no_signal(),
        ))
    }
}

impl Map {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let context = self.running.context(globals)?;
        let outputs = self.results.outputs(&self.running.place)?;
        let verdicts_only =
            self.shard.is_none() && !self.results.shows_mutants() && !context.console.shows_mutants();
        let survey = query::survey(
            &context,
            &self.running.selection(&self.paths),
            self.diff.as_deref(),
            Focus { shard: self.shard, verdicts_only, ..Focus::default() },
        )?;
        match self.shard {
            Some(shard) => print_json(&shard::ShardFile::new(shard, survey)).map(|()| Status::Done),
            None => self.results.give(&survey, outputs, &context.root),
        }
    }
}

impl Merge {
    pub fn run(self) -> Result<Status> {
        let outputs = self.results.outputs(&Place::default())?;
        self.results.give(&shard::merge(&self.shards)?, outputs, &std::env::current_dir().unwrap_or_default())
    }
}
