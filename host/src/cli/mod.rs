//! The command line. Each command reads its flags, calls the library, and prints.

mod map;
mod options;

use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};

use crate::error::{Kind, Result};
use crate::interrupt::Interrupt;
use crate::view::{self, Console};

/// Says what your tests prove, and what to test next.
#[derive(Parser)]
#[command(name = "sm", version, arg_required_else_help = true, max_term_width = 110)]
struct Cli {
    /// Say more: -v for each node, -vv for each mutant, -vvv for each run
    #[arg(long, short, global = true, action = ArgAction::Count, display_order = 900)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Break each function on purpose, and show what the tests prove
    Map(map::Command),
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
}

impl Status {
    fn gate(has_failed: bool) -> Self {
        if has_failed { Self::GateFailed } else { Self::Done }
    }
}

fn print_json(document: &serde_json::Value) -> Result<()> {
    view::print(&(sm_evidence::canonical(document) + "\n"))
}

/// Runs `sm` with this process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let globals = Globals { verbose: cli.verbose, interrupt: Interrupt::on_signals() };
    let result = match cli.command {
        Command::Map(command) => command.run(&globals),
    };
    if let Some(signal) = globals.interrupt.signal() {
        return ExitCode::from(128 + signal as u8);
    }
    ExitCode::from(match result {
        Ok(Status::Done) => 0,
        Ok(Status::GateFailed) => 1,
        Err(error) => {
            Console::new(cli.verbose).error(&error);
            match error.kind {
                Kind::Refused => 1,
                Kind::Suite => 3,
                Kind::Input | Kind::Unsupported | Kind::Interrupted => 2,
            }
        }
    })
}
