//! Chores. A failure is a panic that says what failed.

mod bench;
mod dist;
mod lint;
mod syntax;

use std::path::PathBuf;
use std::process::Command;

use clap::Parser;
use sm_tests::{repository, tools};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build sm, and map the demo project
    Demo,
    /// Run the tests
    Test {
        /// Also those that need Go, Chromium, Neovim, Python 3.10, 3.13 and 3.14, and every supported pytest, vitest and Jest
        #[arg(long)]
        all: bool,
    },
    /// Run the unit tests alone, in Rust and in the two workers
    Unit,
    /// Check formatting, lints and types, in Rust, Python and JavaScript
    Lint,
    /// Map these crates with sm itself, and fail if under 90% of their cells are proven
    Prove {
        #[arg(default_values = ["rubric", "evidence"])]
        crates: Vec<String>,
    },
    /// Download real projects, and measure sm on them
    Bench {
        #[arg(default_values = ["modules"])]
        parts: Vec<bench::Part>,
    },
    /// Download fifty popular projects, or those named, and check that one module of each maps with no configuration
    Popular { names: Vec<String> },
    /// Download large real projects, and check that sm reads every function in them
    Syntax,
    /// Signal sm at random moments while a script saves files, and check that no save and no process is lost
    Signals {
        #[arg(default_value_t = 200)]
        runs: u32,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Build the release archive, the wheel and the npm package in dist/
    Dist,
    /// Install sm in each of the four ways, and map a Python and a TypeScript project with each
    Installs,
}

fn main() {
    match Task::parse() {
        Task::Demo => {
            let demo = repository().join("examples/demo");
            run(Command::new(debug_binary())
                .arg("map")
                .current_dir(demo)
                .env("VIRTUAL_ENV", tools::pytest()));
        }
        Task::Test { all } => {
            worker_tests();
            run(&mut cargo("test --locked --workspace"));
            if all {
                run(&mut cargo("test --locked --workspace --test system"));
            }
        }
        Task::Unit => {
            run(&mut cargo("test --locked --workspace --lib"));
            worker_tests();
        }
        Task::Lint => lint::all(),
        Task::Prove { crates } => {
            let mut command = Command::new(debug_binary());
            command.arg("map").args(crates.iter().map(|folder| format!("{folder}/src")));
            command.args(crates.iter().flat_map(|folder| ["--tests", folder]));
            command.args(["--rubric=4", "--fail-under=90", "--fail-on-no-signal"]);
            // Each mutant of the engine meets its simulation, which must then be short.
            command.env("PROPTEST_CASES", "20");
            run(command.current_dir(repository()).env("XDG_CACHE_HOME", tools::folder().join("cache")));
        }
        Task::Bench { parts } => parts.into_iter().for_each(bench::run),
        Task::Popular { names } => bench::popular::run(&names),
        Task::Syntax => syntax::check(&debug_binary()),
        Task::Signals { runs, seed } => println!("{}", sm_tests::signals::storm(&debug_binary(), runs, seed)),
        Task::Dist => drop(dist::build()),
        Task::Installs => dist::prove(),
    }
}

fn worker_tests() {
    run(Command::new(tools::pytest().join("bin/python"))
        .args(["-B", "-m", "pytest", "--quiet", "-p", "no:cacheprovider", "tests"])
        .current_dir(repository().join("adapters/python/worker")));
    run(Command::new(tools::vitest(4).join("node_modules/.bin/vitest"))
        .args(["run", "--globals", "--no-cache"])
        .current_dir(repository().join("adapters/ecmascript/worker/tests")));
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments.split(' ')).current_dir(repository());
    command
}

/// Runs `command` with its output showing, and stops the chore if it fails.
fn run(command: &mut Command) {
    if !command.status().unwrap_or_else(|error| panic!("{command:?} cannot be run: {error}")).success() {
        eprintln!("failed: {command:?}");
        std::process::exit(1);
    }
}

fn target() -> PathBuf {
    repository().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The binary that the tests use too. Asking for the same targets as they do makes cargo choose the same
/// features, so that nothing is compiled twice.
fn debug_binary() -> PathBuf {
    run(&mut cargo("build --locked --workspace --bins --examples"));
    target().join("debug/sm")
}

fn release_binary() -> PathBuf {
    run(&mut cargo("build --release --locked"));
    target().join("release/sm")
}
