//! Runs tests of one program, and reads what libtest prints.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use sm_sdk::process::{self, Finished};
use sm_sdk::{Cancel, End, Limits, Result, Suite};

use super::cargo::run_keeping;
use super::programs::{Program, Programs, SWITCHES, read_notes};

/// A harness of a program's own mostly makes its tests from a large file, each time it starts. So one with more tests than
/// this is run whole.
const MANY_TESTS: usize = 1000;

/// What the code says when it meets an error of its own, and not a test's check.
const CRASHES: [&str; 7] = [
    "overflow",
    "out of bounds",
    "out of range",
    "unwrap()",
    "divide by zero",
    "unreachable",
    "char boundary",
];

#[derive(Clone, Copy)]
pub struct Harness<'a> {
    pub suite: &'a Suite,
    pub cancel: &'a Cancel,
    pub programs: &'a Programs,
}

pub struct Ran {
    pub finished: Finished,
    /// The points that were reached.
    pub notes: BTreeMap<usize, u64>,
}

impl Harness<'_> {
    /// The names of its tests, and how many it lists. A program with a harness of its own may be one test, with no name.
    pub fn list(self, program: &Program) -> Result<(Vec<String>, usize)> {
        let mut command = self.programs.command(program, self.suite);
        command.args(&program.arguments).arg("--list");
        let (_, printed) =
            run_keeping(&command, &self.suite.scratch, &Limits::wall(Some(600.0)), self.cancel)?;
        let names =
            Vec::from_iter(printed.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from));
        let is_one = program.has_own_harness && names.len() > MANY_TESTS
            || names.is_empty() && !printed.contains("0 tests, ");
        let count = names.len();
        Ok((if is_one { vec![String::new()] } else { names }, count))
    }

    /// What runs the tests called `names`, one after the other.
    pub fn command(self, program: &Program, names: &[&str]) -> Command {
        let mut command = self.programs.command(program, self.suite);
        if names == [""] {
            command.args(&program.arguments);
        } else {
            command.args(program.arguments.iter().filter(|word| word.ends_with("-ignored")));
            command.args(["--test-threads=1", "--exact"]).args(names);
        }
        command
    }

    /// `arms` has a line `point:arm` for each switch that is on.
    pub fn run(self, mut command: Command, arms: &str, limits: &Limits) -> Result<Ran> {
        let notes = self.suite.scratch.join("reached");
        let _ = fs::remove_file(&notes);
        fs::File::create(&notes)?;
        command.env(SWITCHES, format!("{}\n{arms}", notes.display()));
        Ok(Ran { finished: process::run(command, limits, self.cancel)?, notes: read_notes(&notes) })
    }
}

impl Ran {
    pub fn has_passed(&self) -> bool {
        self.finished.end == End::Passed
    }

    pub fn is_ignored(&self) -> bool {
        self.finished.output.contains(" 0 passed; 0 failed; 1 ignored")
    }

    /// Why it has failed, beginning with the kind of failure.
    pub fn message(&self) -> String {
        let output = &self.finished.output;
        let Some((_, after)) = output.split_once(" panicked at ") else {
            let is_news = |line: &&str| line.starts_with("Error") || line.starts_with("note: test did not");
            return output.lines().find(is_news).or(output.lines().last()).unwrap_or_default().to_owned();
        };
        let lines = after.lines().skip(1).take_while(|line| !line.is_empty() && !line.starts_with("note:"));
        let said = Vec::from_iter(lines.take(3).map(str::trim)).join(" ");
        format!(
            "{}: {said}",
            if CRASHES.iter().any(|words| said.contains(words)) { "Panic" } else { "Assertion" }
        )
    }
}
