//! `sm plan`, `sm verify` and `sm explain`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::json;
use sm_evidence::reference;

use super::options::Running;
use super::{Globals, Status, print_json};
use crate::error::Result;
use crate::mapping::cache::project_files;
use crate::mapping::receipts::ReceiptDraft;
use crate::mapping::stubs;
use crate::mapping::verify;
use crate::mapping::{budget, query};
use crate::output;
use crate::output::json_line;
use crate::output::report::explanation;
use crate::output::terminal::advice;
use crate::project::context::Context;
use sm_model::Focus;

#[derive(Args)]
pub struct Plan {
    /// Source files or folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Plan only for the functions that differ from this git commit
    #[arg(long, value_name = "BASE")]
    diff: Option<String>,
    /// Give the brief for whoever writes the tests: each gap's obligation, and what will be accepted
    #[arg(long)]
    brief: bool,
    /// Print canonical JSON
    #[arg(long)]
    json: bool,
    /// Write a receipt for the plan, or for the brief
    #[arg(long, value_name = "F")]
    receipt: Option<PathBuf>,
    /// Exit with 1 if there is any gap
    #[arg(long)]
    fail_on_gap: bool,
    /// Exit with 1 if any cell is no-signal, or any source file was left out
    #[arg(long)]
    fail_on_no_signal: bool,
    #[command(flatten)]
    running: Running,
}

impl Plan {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let context = self.running.context(globals)?;
        let receipt = self.running.place.output(&self.receipt)?;
        let survey = query::survey(
            &context,
            &self.running.selection(&self.paths),
            self.diff.as_deref(),
            Focus::default(),
        )?;
        let plan = stubs::plan(&context, &survey)?;
        let document = if self.brief { plan.brief() } else { json!(plan) };
        match (self.json, self.brief) {
            (true, _) => print_json(&document)?,
            (false, true) => output::print(&(advice::plan(&plan, true) + &advice::contract(&document)))?,
            (false, false) => output::print(&advice::plan(&plan, false))?,
        }
        receipt.iter().try_for_each(|file| {
            file.write(json_line(&ReceiptDraft::of_plan(&survey, &plan).receipt(reference(&document))))
        })?;
        let is_empty =
            (self.fail_on_gap || self.fail_on_no_signal) && self.diff.is_none() && survey.measures_nothing();
        if is_empty {
            context.console.note("the gate fails, since there is no code to measure; is `sources` right?");
        }
        Ok(Status::gate(
            is_empty
                || self.fail_on_gap && survey.has_gap()
                || self.fail_on_no_signal && survey.has_no_signal(),
        ))
    }
}

#[derive(Args)]
pub struct Verify {
    /// Source files or folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A JSON list of {node_id, level, candidate, label?, test_file?}, where `candidate` is a file of tests [default:
    /// the tests that are new since the last commit]
    #[arg(long, value_name = "F")]
    proposals: Option<PathBuf>,
    /// Add the accepted tests to their files
    #[arg(long, requires = "proposals")]
    apply: bool,
    /// Try no mutant after this time, such as 90s or 5m; what is not settled by then is not accepted
    #[arg(long, value_name = "TIME", value_parser = budget::parse)]
    budget: Option<Duration>,
    /// Print canonical JSON
    #[arg(long)]
    json: bool,
    /// Write a receipt for the verification
    #[arg(long, value_name = "F")]
    receipt: Option<PathBuf>,
    #[command(flatten)]
    running: Running,
}

impl Verify {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let deadline = self.budget.map(|budget| Instant::now() + budget);
        let context = Context { deadline, ..self.running.context(globals)? };
        let (receipt, selection) =
            (self.running.place.output(&self.receipt)?, self.running.selection(&self.paths));
        let read = |file: &PathBuf| verify::read_proposals(&self.running.place.locate(file), &context.here);
        let proposals = self.proposals.as_ref().map_or(Ok(Vec::new()), read)?;
        let hashes = self.apply.then(|| project_files(&context, &context.root));
        let (verification, survey) = match self.proposals {
            Some(_) => verify::verify(&context, &selection, &proposals)?,
            None => verify::verify_new_tests(&context, &selection)?,
        };
        let applied =
            hashes.map_or(Ok(false), |hashes| verify::apply(&context, &proposals, &verification, &hashes));
        if self.json {
            print_json(&verification)?
        } else {
            output::print(&advice::verification(&verification, matches!(applied, Ok(true))))?
        }
        applied?;
        receipt.iter().try_for_each(|file| {
            file.write(json_line(
                &ReceiptDraft::of_verification(&survey, &verification)
                    .receipt(reference(&json!(verification))),
            ))
        })?;
        Ok(Status::gate(!verification.is_success()))
    }
}

#[derive(Args)]
pub struct Explain {
    /// A node's id, such as `shop.py::Cart.add`, or just its name
    node: String,
    /// Print canonical JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    running: Running,
}

impl Explain {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let survey =
            query::survey_node(&self.running.context(globals)?, self.running.selection(&[]), &self.node)?;
        if self.json {
            print_json(&explanation::render(&survey))?
        } else {
            output::print(&advice::explanation(&survey))?
        }
        Ok(Status::Done)
    }
}
