//! `sm check` and `sm receipt`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use sm_evidence::{Outcome, Phase};

use super::{Globals, Status, print_json};
use crate::error::{Error, Kind, Result};
use crate::mapping::receipts::{self, Integrity, ReceiptDraft};
use crate::output::text::{GREEN, RED, plain, styled};
use crate::output::{self, Console};
use crate::system::files;

#[derive(Args)]
pub struct Check {
    /// Bundles or receipts. The exit code is 0 when all are sound, 1 when one is altered, 2 when one is unreadable
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The evidence that the receipts refer to, such as a map
    #[arg(long, value_name = "F")]
    evidence: Option<PathBuf>,
}

impl Check {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        let (mut is_altered, mut is_unreadable) = (false, false);
        for file in &self.files {
            let name = plain(&file.to_string_lossy());
            match receipts::check(file, self.evidence.as_deref()) {
                Ok(Integrity::Sound(what)) => {
                    output::print(&format!("{} {name}: {what}\n", styled(GREEN, "sound  ")))?
                }
                Ok(Integrity::Altered(what)) => {
                    is_altered = true;
                    output::print(&format!("{} {name}: {}\n", styled(RED, "altered"), plain(&what)))?;
                }
                Err(error) => {
                    is_unreadable = true;
                    Console::new(globals.verbose).error(&error);
                }
            }
        }
        Ok(if is_unreadable { Status::Reported(Kind::Input) } else { Status::gate(is_altered) })
    }
}

#[derive(Args)]
pub struct Record {
    /// SM-0 to SM-6, or its name: hypothesize, instrument, assert, execute, document, review, iterate
    #[arg(long, value_parser = phase)]
    phase: Phase,
    /// The claim under test
    #[arg(long)]
    hypothesis: String,
    /// What was checked
    #[arg(long, default_value = "", hide_default_value = true)]
    assertion: String,
    /// verified, falsified or inconclusive. The first two need --assertion and --evidence
    #[arg(long, default_value = "inconclusive", value_parser = outcome)]
    outcome: Outcome,
    /// A tool or a probe that took the evidence; may be repeated
    #[arg(long, value_name = "TOOL")]
    instrumentation: Vec<String>,
    /// The file that holds the evidence
    #[arg(long, value_name = "F")]
    evidence: Option<PathBuf>,
    /// The folder to store both in, each under its hash [default: .sm/receipts]
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// Print the receipt, and not the path of its file
    #[arg(long)]
    json: bool,
}

fn phase(text: &str) -> std::result::Result<Phase, &'static str> {
    let is_meant = |phase: &Phase| {
        json!(phase) == text.to_uppercase() || format!("{phase:?}").eq_ignore_ascii_case(text)
    };
    Phase::ALL.into_iter().find(is_meant).ok_or("the phases are SM-0 to SM-6")
}

fn outcome(text: &str) -> std::result::Result<Outcome, &'static str> {
    serde_json::from_value(json!(text.to_lowercase()))
        .map_err(|_| "it is verified, falsified or inconclusive")
}

impl Record {
    pub fn run(self) -> Result<Status> {
        let Self { phase, hypothesis, assertion, outcome, instrumentation, .. } = self;
        if hypothesis.trim().is_empty() {
            return Err(Error::input("the hypothesis is empty").hint("state a claim that could be falsified"));
        }
        if outcome != Outcome::Inconclusive && (assertion.trim().is_empty() || self.evidence.is_none()) {
            return Err(Error::input("code that merely ran is neither verified nor falsified")
                .hint("pass --assertion and --evidence"));
        }
        let evidence = self.evidence.as_deref().map(receipts::hashed_bytes).transpose()?.unwrap_or_default();
        let folder = self.store.or_else(|| Some(files::state_folder(Path::new(""))?.join("receipts")));
        let folder =
            folder.ok_or_else(|| Error::input("`.sm` cannot be written here").hint("pass --store"))?;
        let (receipt, file) = receipts::store(
            &folder,
            ReceiptDraft { phase, outcome, hypothesis, assertion, instrumentation },
            &evidence,
        )?;
        if self.json {
            print_json(&receipt)?
        } else {
            output::print(&format!("{}\n", file.display()))?
        }
        Ok(Status::Done)
    }
}
