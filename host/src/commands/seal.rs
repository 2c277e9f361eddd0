//! `sm seal`.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;

use super::options::Place;
use super::score::{Showing, finite};
use super::{Globals, Status};
use crate::error::{Error, Result};
use crate::output::json_line;
use crate::output::{self, Console};
use crate::project::context::Context;
use crate::project::git::Git;
use crate::seal::{self, Author, Envelope, SealedSuite, Validator, Vault};
use crate::system::files::{self, Output};

/// Run these in the implementer's repository, or pass --cwd. A MODEL is a name, or NAME=FAMILY.
#[derive(Args)]
pub struct Seal {
    #[command(subcommand)]
    step: Step,
    /// The implementer's repository
    #[arg(long, value_name = "DIR", global = true)]
    cwd: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Step {
    /// Put suites in a new vault outside the repository
    Create(Create),
    /// Check the implementer's independence, before work starts and on each change of model
    Assign {
        vault: PathBuf,
        #[arg(long, value_name = "MODEL")]
        implementer: String,
        /// Go on despite a violation, and make the report advisory
        #[arg(long)]
        advisory: bool,
    },
    /// Record which acceptance criteria the suites contradict each other about
    Ambiguity {
        vault: PathBuf,
        /// How many acceptance criteria the specification has
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        criteria: u32,
        /// The id of a criterion of which two suites demand incompatible things; may be repeated
        #[arg(long, value_name = "ID")]
        contradiction: Vec<String>,
        /// Exit with 1 if the share of such criteria is above this
        #[arg(long, value_name = "SHARE", value_parser = finite)]
        max_ambiguity: Option<f64>,
    },
    /// Run the sealed and the open suite on a commit, and print the report
    Validate(Validate),
    /// Print all that the implementer may be told for the next cycle
    Feedback {
        vault: PathBuf,
        /// Add the text of each failing assertion, which only the last cycle allows
        #[arg(long)]
        reveal_assertions: bool,
    },
    /// Print the report of the last validation
    Report {
        vault: PathBuf,
        #[command(flatten)]
        reporting: Reporting,
    },
}

#[derive(Args)]
struct Create {
    vault: PathBuf,
    /// The specification that the suites were written from
    #[arg(long, value_name = "F")]
    spec: PathBuf,
    /// Who wrote the specification
    #[arg(long, value_name = "MODEL")]
    specifier: Option<String>,
    /// A test file or folder; may be repeated, each with its --author
    #[arg(long, value_name = "T", required = true)]
    suite: Vec<PathBuf>,
    /// Who wrote the suite
    #[arg(long, value_name = "MODEL", required = true)]
    author: Vec<String>,
    /// The folder of the workspace to run a suite from, which relative imports count from
    #[arg(long, value_name = "DIR", default_value = "sealed")]
    at: String,
    /// How many hardening cycles to allow
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    max_cycles: u16,
    /// Declare that one side gets a cut or summarised specification, which makes the report advisory
    #[arg(long)]
    spec_cut: bool,
}

#[derive(Args)]
struct Validate {
    vault: PathBuf,
    /// The implementer's commit
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    commit: String,
    /// The implementer's own tests; may be repeated [default: those that the test runner chooses]
    #[arg(long, value_name = "T")]
    open: Vec<PathBuf>,
    /// Also map the implementation under each side's tests, and report what each proves
    #[arg(long)]
    proof: bool,
    /// How long a suite may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Args)]
struct Reporting {
    #[command(flatten)]
    showing: Showing,
    /// Exit with 1 if the specification's ambiguity is above this share, or is not recorded
    #[arg(long, value_name = "SHARE", value_parser = finite)]
    max_ambiguity: Option<f64>,
    /// Write the report with its receipt, for `sm check`
    #[arg(long, value_name = "F")]
    bundle: Option<PathBuf>,
}

impl Reporting {
    fn give(&self, envelope: &Envelope, bundle: Option<Output>) -> Result<Status> {
        let report = envelope.report().ok_or_else(seal::nothing_validated)?;
        bundle
            .iter()
            .try_for_each(|file| file.write(json_line(&seal::receipt_draft(&report).bundle(&report))))?;
        Ok(Status::gate(self.showing.show(&report)? || is_too_ambiguous(envelope, self.max_ambiguity)))
    }
}

fn is_too_ambiguous(envelope: &Envelope, most: Option<f64>) -> bool {
    most.is_some_and(|most| envelope.ambiguity().is_none_or(|ambiguity| ambiguity > most))
}

/// The real path of `vault`, which need not exist yet.
fn outside(git: &Git, vault: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(vault).map_err(|error| Error::in_file(vault, error))?;
    let follow = |known: PathBuf, part: Component<'_>| match part {
        Component::ParentDir => known.parent().unwrap_or(&known).to_owned(),
        _ => known.join(part).canonicalize().unwrap_or_else(|_| known.join(part)),
    };
    let real = absolute.components().fold(PathBuf::new(), follow);
    if real.starts_with(&git.top) {
        return Err(Error::in_file(vault, "a vault must not be inside the implementer's repository")
            .hint("choose a folder that the implementer cannot read"));
    }
    Ok(real)
}

impl Seal {
    pub fn run(self, globals: &Globals) -> Result<Status> {
        // No trace of the sealed tests may reach the implementer's `.sm/`.
        let flags = json!({ "cache": false, "skip_failing": true });
        let context = || {
            Context::load(
                self.cwd.as_deref(),
                &flags,
                Console::new(globals.verbose),
                globals.interrupt.clone(),
            )
        };
        match self.step {
            Step::Create(create) => create.run(&context()?)?,
            Step::Assign { vault, implementer, advisory } => {
                let context = context()?;
                let (implementer, head) = (
                    Author::parse(&implementer, &context.config)?,
                    Git::open(&context.root)?.commit("HEAD").ok(),
                );
                match Vault::open(&vault)?.assign(implementer.clone(), head, advisory)? {
                    Some(violation) => {
                        context.console.warn(&format!("the report will be advisory: {violation}"))
                    }
                    None => context.console.note(&format!(
                        "{}, of the family {}, is independent",
                        implementer.model, implementer.family
                    )),
                }
            }
            Step::Ambiguity { vault, criteria, contradiction, max_ambiguity } => {
                let (mut vault, contradictions) =
                    (Vault::open(&vault)?, Vec::from_iter(BTreeSet::from_iter(contradiction)));
                if contradictions.len() > criteria as usize {
                    return Err(Error::input("there are more contradictions than criteria"));
                }
                (vault.envelope.criteria, vault.envelope.contradictions) =
                    (Some(criteria as usize), contradictions);
                vault.save()?;
                super::print_json(&json!({ "spec_ambiguity": vault.envelope.ambiguity() }))?;
                return Ok(Status::gate(is_too_ambiguous(&vault.envelope, max_ambiguity)));
            }
            Step::Validate(validate) => return validate.run(&context()?),
            Step::Feedback { vault, reveal_assertions } => {
                output::print(&output::text::pretty_json(&Vault::open(&vault)?.feedback(reveal_assertions)?))?
            }
            Step::Report { vault, reporting } => {
                let mut vault = Vault::open(&vault)?;
                vault.check_seal()?;
                return reporting.give(&vault.envelope, Place::default().output(&reporting.bundle)?);
            }
        }
        Ok(Status::Done)
    }
}

impl Create {
    fn run(self, context: &Context) -> Result<()> {
        let git = Git::open(&context.root)?;
        let folder = outside(&git, &self.vault)?;
        if self.suite.len() != self.author.len() {
            return Err(Error::input("each --suite needs one --author").hint("give them in pairs"));
        }
        let mount: PathBuf =
            Path::new(&self.at).components().filter(|part| *part != Component::CurDir).collect();
        if mount.as_os_str().is_empty()
            || !mount.components().all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(Error::input(format!("--at {} is no folder inside the project", self.at)));
        }
        let sources = self
            .suite
            .iter()
            .map(|suite| suite.canonicalize().map_err(|error| Error::in_file(suite, error)))
            .collect::<Result<Vec<_>>>()?;
        let suite = |(index, author): (usize, &String)| {
            Ok(SealedSuite {
                name: format!("suite{}", index + 1),
                author: Author::parse(author, &context.config)?,
            })
        };
        let envelope = Envelope {
            id: sm_model::digest(format!("{folder:?}{}", jiff::Timestamp::now()))[..12].to_owned(),
            specification: self.spec.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            specification_hash: sm_evidence::reference_of_bytes(&files::read_bytes(&self.spec)?),
            specification_cut: self.spec_cut,
            specifier: self
                .specifier
                .map(|specifier| Author::parse(&specifier, &context.config))
                .transpose()?,
            suites: self.author.iter().enumerate().map(suite).collect::<Result<_>>()?,
            mount: mount.to_string_lossy().into_owned(),
            head_at_sealing: git.commit("HEAD").ok(),
            max_cycles: self.max_cycles.into(),
            ..Envelope::default()
        };
        let vault = Vault::create(&folder, &sources, &context.walker.foreign_folders, envelope)?;
        for source in sources.iter().filter(|source| source.starts_with(&git.top)) {
            context.console.warn(&format!(
                "{} is still in the repository; remove it before work starts",
                source.display()
            ));
        }
        if !vault.envelope.canary_works {
            context.console.warn("this file system keeps no access times, so the canary shows nothing");
        }
        output::print(&format!("{}\n", vault.envelope.sealed_hash))
    }
}

impl Validate {
    fn run(self, context: &Context) -> Result<Status> {
        let (git, bundle) = (Git::open(&context.root)?, Place::default().output(&self.reporting.bundle)?);
        let (mut vault, commit) = (Vault::open(&outside(&git, &self.vault)?)?, git.commit(&self.commit)?);
        vault.admit(&commit)?;
        if self.commit == "HEAD" && git.is_dirty() {
            context.console.note("only what is committed is validated, and the working tree has more");
        }
        let validator = Validator {
            context,
            git: &git,
            vault: &vault,
            commit,
            open_tests: self.open,
            timeout_seconds: self.timeout.into(),
            wants_proof: self.proof,
        };
        vault.record(validator.validate()?)?;
        self.reporting.give(&vault.envelope, bundle)
    }
}
