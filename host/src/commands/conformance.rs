//! `sm conformance`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::options::Place;
use super::{Globals, Status, print_json};
use crate::conformance::{self, Finding, GROUND_TRUTH, Settings, Subject};
use crate::error::Result;
use crate::output;
use crate::output::text::{BOLD, DIM, GREEN, RED, plain, plain_lines, styled};
use crate::project::adapters::{self, Adapter};
use crate::project::context::Context;

#[derive(Args)]
pub struct Conformance {
    /// A language, an adapter's name, or the path of its library [default: every installed adapter]
    #[arg(value_name = "NAME_OR_LIBRARY")]
    adapter: Option<String>,
    /// How many programs to generate for each language, with a third as many again for rubric 3
    #[arg(long, value_name = "N", default_value_t = 24)]
    cases: usize,
    /// The seed of the generator [default: a new one, which is shown]
    #[arg(long)]
    seed: Option<u64>,
    /// How many seconds an adapter may stay silent before it counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 90)]
    timeout: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Conformance {
    fn subjects(&self, context: &Context) -> Result<Vec<Subject>> {
        let of = |adapter: &Arc<Adapter>, only: Option<&str>| {
            let languages = adapter
                .description
                .languages
                .iter()
                .filter(|language| only.is_none_or(|only| only == language.name));
            languages
                .map(|language| Subject { adapter: adapter.clone(), language: language.name.clone() })
                .collect::<Vec<_>>()
        };
        match self.adapter.as_deref() {
            Some(library) if library.contains(['/', '.']) => {
                Ok(of(&adapters::load(Path::new(library), None, None)?, None))
            }
            Some(name) => context.adapters.by_name(name).map(|(adapter, language)| of(adapter, language)),
            None => context.adapters.broken().next().cloned().map_or_else(
                || Ok(context.adapters.working().flat_map(|adapter| of(adapter, None)).collect()),
                Err,
            ),
        }
    }

    pub fn run(self, globals: &Globals) -> Result<Status> {
        let context = Place::default().context(globals)?;
        let subjects = self.subjects(&context)?;
        let truth = Subject {
            adapter: context.adapters.by_name(GROUND_TRUTH)?.0.clone(),
            language: GROUND_TRUTH.into(),
        };
        let seed =
            self.seed.unwrap_or_else(|| jiff::Timestamp::now().subsec_nanosecond().unsigned_abs().into());
        let settings = Settings { cases: self.cases, seed, patience: Duration::from_secs(self.timeout) };
        let print = |text: String| if self.json { Ok(()) } else { output::print(&text) };
        let (mut results, mut has_failed) = (Vec::new(), false);
        for subject in &subjects {
            let title = format!(
                "{} ({} {})",
                subject.language,
                subject.adapter.name(),
                subject.adapter.description.version
            );
            print(format!("{}, {} programs from seed {seed}\n", styled(BOLD, plain(&title)), self.cases))?;
            let mut findings = Vec::new();
            conformance::examine(&context, subject, &truth, settings, &mut |finding| {
                print(line(&finding))?;
                findings.push(finding);
                Ok(())
            })?;
            let has_passed = findings.iter().all(|finding| finding.status != conformance::Status::Failed);
            has_failed |= !has_passed;
            results.push(json!({
                "adapter": subject.adapter.name(),
                "language": subject.language,
                "passed": has_passed,
                "checks": findings,
            }));
        }
        if self.json {
            print_json(
                &json!({ "seed": seed, "cases": self.cases, "passed": !has_failed, "languages": results }),
            )?;
        }
        Ok(Status::gate(has_failed))
    }
}

fn line(finding: &Finding) -> String {
    let status = match finding.status {
        conformance::Status::Passed => styled(GREEN, "passed        "),
        conformance::Status::Failed => styled(RED, "FAILED        "),
        conformance::Status::NotApplicable => styled(DIM, "not applicable"),
        conformance::Status::NotRun => styled(DIM, "not run       "),
    };
    let detail: String = plain_lines(&finding.detail).lines().map(|line| format!("      {line}\n")).collect();
    format!("  {status}  {}\n{detail}", plain(&finding.check))
}
