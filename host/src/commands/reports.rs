//! The files that `sm map` and `sm merge` can write beside their result.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use clap::Args;
use sm_evidence::Bundle;
use sm_model::{Map, Plan, Survey};

use super::options::Place;
use crate::error::Result;
use crate::mapping::receipts::ReceiptDraft;
use crate::mapping::stubs;
use crate::output::json_line;
use crate::output::report::{annotations, elements, html, sarif};
use crate::project::context::Context;
use crate::project::git::Git;
use crate::project::tree;
use crate::system::files::Output;

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Write a receipt for the map
    #[arg(long, value_name = "F")]
    receipt: Option<PathBuf>,
    /// Write the map and its receipt in one file
    #[arg(long, value_name = "F")]
    bundle: Option<PathBuf>,
    /// Write a standalone HTML report
    #[arg(long, value_name = "F")]
    html: Option<PathBuf>,
    /// Write the gaps as SARIF 2.1.0
    #[arg(long, value_name = "F")]
    sarif: Option<PathBuf>,
    /// Write the gaps as GitHub annotations; `-` is standard output
    #[arg(long, value_name = "F")]
    annotations: Option<PathBuf>,
    /// Write every mutant as mutation-testing-elements JSON, for Stryker's viewer
    #[arg(long, value_name = "F")]
    mutation_report: Option<PathBuf>,
}

/// How a report is made, and from what.
#[derive(Clone, Copy)]
enum Maker {
    /// It holds verdicts alone, so mutants that can change none need not be tried.
    Bundle(fn(&Bundle) -> String),
    /// It shows single mutants. The text is the project's folder in its repository.
    Survey(fn(&Survey, &str) -> Result<String>),
    /// It shows the plan too.
    Plan(fn(&Survey, &Plan) -> Result<String>),
}

/// The reports that were asked for, whose files can be written.
pub struct Wanted(Vec<(Output, Maker)>);

impl Reports {
    pub fn check(&self, place: &Place) -> Result<Wanted> {
        use Maker::{Bundle, Plan, Survey};
        let all = [
            (&self.receipt, Bundle(|bundle| json_line(&bundle.receipt))),
            (&self.bundle, Bundle(json_line)),
            (&self.html, Plan(html::render)),
            (&self.sarif, Survey(|survey, prefix| Ok(json_line(&sarif::render(survey, prefix))))),
            (&self.annotations, Survey(|survey, prefix| Ok(annotations::render(survey, prefix)))),
            (&self.mutation_report, Survey(|survey, _| Ok(json_line(&elements::render(survey))))),
        ];
        let mut wanted = Vec::new();
        for (file, maker) in all {
            wanted.extend(place.output(file)?.map(|output| (output, maker)));
        }
        Ok(Wanted(wanted))
    }
}

impl Wanted {
    pub fn show_mutants(&self) -> bool {
        self.0.iter().any(|(_, maker)| !matches!(maker, Maker::Bundle(_)))
    }

    /// With no `context`, the project is in the current folder, and a plan has no stubs.
    pub fn write(&self, survey: &Survey, map: &Map, context: Option<&Context>) -> Result<()> {
        let root = context
            .map_or_else(|| std::env::current_dir().unwrap_or_default(), |context| context.root.clone());
        let plan = || {
            context.map_or_else(
                || Plan::of(survey, |_, _| Ok(Vec::new())),
                |context| stubs::plan(context, survey),
            )
        };
        let bundle = LazyCell::new(|| ReceiptDraft::of_map(survey, map).bundle(&map.document));
        self.0.iter().try_for_each(|(output, maker)| match maker {
            Maker::Bundle(make) => output.write(make(&bundle)),
            Maker::Survey(make) => output.write(make(survey, &repository_prefix(&root))?),
            Maker::Plan(make) => output.write(make(survey, &plan()?)?),
        })
    }
}

/// The project's folder from the top of its repository, which is where other tools count paths from.
pub fn repository_prefix(root: &Path) -> String {
    Git::open(root).ok().and_then(|git| tree::relative(&git.top, root)).unwrap_or_default()
}
