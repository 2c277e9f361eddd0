//! The command line. Each command reads its flags, calls the library, and prints.

mod adapters;
mod conformance;
mod delta;
mod evidence;
mod external;
mod map;
mod options;
mod plan;
mod reports;
mod score;
mod seal;
mod setup;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use clap_complete::Generator;

use crate::error::{Error, Kind, Result};
use crate::output::{self, Console};
use crate::system::interrupt::Interrupt;

/// Says what your tests prove, and what to test next.
#[derive(Parser)]
#[command(
    name = "sm",
    version,
    propagate_version = true,
    arg_required_else_help = true,
    max_term_width = 110
)]
struct Cli {
    /// Say more: -v for each node, -vv for each mutant, -vvv for each run
    #[arg(long, short, global = true, action = ArgAction::Count, display_order = 900)]
    verbose: u8,
    /// List the commands, with those that `sm-*` programs on PATH add
    #[arg(long)]
    list: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Break each function on purpose, and show what the tests prove
    Map(map::Map),
    /// Map after each save, and show which gaps have closed and opened
    Watch(watch::Watch),
    /// Rank the gaps, each with a stub of the test that would close it
    Plan(plan::Plan),
    /// Check that proposed tests really close their gaps
    Verify(plan::Verify),
    /// Show each mutant of one function, and which test noticed it
    Explain(plan::Explain),
    /// Compare two maps
    Delta(delta::Compare),
    /// Compare the working tree with its merge base
    Review(delta::Review),
    /// Join the shards of `sm map --shard` into one map
    Merge(map::Merge),
    /// Verify bundles and receipts
    Check(evidence::Check),
    /// Record one phase of testing a hypothesis of your own
    Receipt(evidence::Record),
    /// Give the Shadow Score of sealed test results
    Score(score::Score),
    /// Judge an implementation by tests that its author never sees
    Seal(seal::Seal),
    /// Serve these commands to coding agents, over MCP on standard input and output
    Mcp,
    /// Show the gaps in an editor, as a language server on standard input and output
    Lsp(watch::Lsp),
    /// Write an sm.toml for this project
    Init(setup::Init),
    /// Check the tools that sm needs, and say how to mend them
    Doctor(setup::Doctor),
    /// Print a published rubric, to read or to copy
    Rubric(setup::PrintRubric),
    /// List, create or install language adapters
    Adapters(adapters::Adapters),
    /// Hold an adapter against the ground truth
    Conformance(conformance::Conformance),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
    #[command(external_subcommand)]
    External(Vec<OsString>),
}

/// What every command is given.
pub struct Globals {
    verbose: u8,
    interrupt: Interrupt,
}

/// How a command ended, when it did its work.
pub enum Status {
    Done,
    /// A gate that the user asked for failed.
    GateFailed,
    /// It has said what went wrong, and ends as an error of this kind would.
    Reported(Kind),
}

impl Status {
    fn gate(has_failed: bool) -> Self {
        if has_failed { Self::GateFailed } else { Self::Done }
    }
}

fn print_json(document: &impl serde::Serialize) -> Result<()> {
    output::print(&crate::output::json_line(document))
}

fn print_generated(generate: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Result<Status> {
    let mut text = Vec::new();
    generate(&mut text).map_err(|error| Error::input(error.to_string()))?;
    output::print(&String::from_utf8_lossy(&text)).map(|()| Status::Done)
}

fn manual(text: &mut Vec<u8>) -> std::io::Result<()> {
    clap_mangen::Man::new(Cli::command()).render(text)?;
    for command in Cli::command().get_subcommands() {
        let (page, mut options) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render_options_section(&mut options)?;
        let options = String::from_utf8_lossy(&options).replace("\n.SH ", "\n.SS ");
        text.extend(format!(".SH \"SM {}\"\n{options}", command.get_name().to_uppercase()).bytes());
    }
    Ok(())
}

impl Command {
    fn run(self, globals: &Globals) -> Result<Status> {
        match self {
            Self::Map(command) => command.run(globals),
            Self::Watch(command) => command.run(globals),
            Self::Lsp(command) => command.run(globals),
            Self::Plan(command) => command.run(globals),
            Self::Verify(command) => command.run(globals),
            Self::Explain(command) => command.run(globals),
            Self::Delta(command) => command.run(globals),
            Self::Review(command) => command.run(globals),
            Self::Merge(command) => command.run(),
            Self::Check(command) => command.run(globals),
            Self::Receipt(command) => command.run(),
            Self::Score(command) => command.run(globals),
            Self::Seal(command) => command.run(globals),
            Self::Mcp => serve(globals),
            Self::Init(command) => command.run(globals),
            Self::Doctor(command) => command.run(globals),
            Self::Rubric(command) => command.run(),
            Self::Adapters(command) => command.run(globals),
            Self::Conformance(command) => command.run(globals),
            Self::Completions { shell } => print_generated(|text| shell.try_generate(&built(), text)),
            Self::Man => print_generated(manual),
            Self::External(arguments) => external::run(&Cli::command(), &arguments),
        }
    }
}

/// A broken `sm.toml` where the server starts must not keep it from serving other projects.
fn serve(globals: &Globals) -> Result<Status> {
    let bare = |_| {
        crate::project::context::Context::without_settings(
            None,
            Console::default(),
            globals.interrupt.clone(),
        )
    };
    let context = options::Place::default().context(globals).or_else(bare)?;
    crate::serve::mcp::serve(
        context.adapters.languages().into_iter().map(String::from).collect(),
        &globals.interrupt,
    )
    .map(|()| Status::Done)
}

fn built() -> clap::Command {
    let mut command = Cli::command().bin_name("sm");
    command.build();
    command
}

/// Runs `sm` with this process's arguments.
pub fn main() -> ExitCode {
    crate::system::environment::leave_repository();
    let cli = Cli::parse();
    let globals = Globals { verbose: cli.verbose, interrupt: Interrupt::on_signals() };
    let result = cli
        .command
        .filter(|_| !cli.list)
        .map_or_else(|| external::list(&Cli::command()), |command| command.run(&globals));
    if let Some(signal) = globals.interrupt.signal() {
        return ExitCode::from(128 + signal as u8);
    }
    let status = result.unwrap_or_else(|error| {
        Console::new(cli.verbose).error(&error);
        Status::Reported(error.kind)
    });
    ExitCode::from(match status {
        Status::Done => 0,
        Status::GateFailed | Status::Reported(Kind::Refused) => 1,
        Status::Reported(
            Kind::Input | Kind::Unreadable | Kind::Fault | Kind::Unsupported | Kind::Interrupted,
        ) => 2,
        Status::Reported(Kind::Suite | Kind::Measuring | Kind::Mendable) => 3,
    })
}
