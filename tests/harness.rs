//! The binary under test. Each test program includes this file, since only they know where that is.

#![allow(dead_code, unused_macros, unused_imports, reason = "each test program uses its own part of this")]

use std::path::{Path, PathBuf};
use std::process::Command;

use sm_tests::{Case, Project, Ran, Step, repository, tools};

/// A shared library that cargo built beside the tests.
pub fn library(package: &str) -> PathBuf {
    let name = format!("{}{package}{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
    Path::new(env!("CARGO_BIN_EXE_sm")).with_file_name("deps").join(name)
}

/// The words of a command line, in which double quotes keep spaces.
fn words(line: &str) -> Vec<&str> {
    line.split('"')
        .enumerate()
        .flat_map(|(index, part)| if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
        .collect()
}

pub trait Sm {
    /// `sm` with these arguments, and with the adapters loaded as shared libraries.
    fn sm_command(&self, line: &str) -> Command;

    fn sm(&self, line: &str) -> Ran {
        Ran::of(&mut self.sm_command(line))
    }
}

impl Sm for Project {
    fn sm_command(&self, line: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_sm"));
        command.args(words(line)).env(
            "SM_ADAPTER_PATH",
            std::env::join_paths(
                ["sm_adapter_python", "sm_adapter_ecmascript", "sm_adapter_rust"].map(library),
            )
            .unwrap(),
        );
        command
    }
}

/// Runs the command of a case with no cache, and holds it to the case's first expectations. Gives the map.
pub fn check_case(case: &Case, flags: &str, variables: &[(&str, &str)]) -> String {
    check_step(case, &case.steps[0], &format!("--no-cache {flags}"), variables)
}

/// Makes each of a case's edits in turn. After each, the map from the cache must equal one made afresh.
pub fn check_edits(case: &Case, variables: &[(&str, &str)]) {
    for step in case.steps.iter().filter(|_| case.steps.len() > 1) {
        step.edit.iter().for_each(|[file, old, new]| case.project.edit(file, old, new));
        let cached = check_step(case, step, "-vv", variables);
        assert_eq!(cached, case.project.sm(&format!("{} --json --no-cache", case.command)).stdout);
    }
}

/// Holds each step of a case to its expectations, with the cache.
pub fn check_steps(case: &Case, flags: &str) {
    for step in &case.steps {
        step.edit.iter().for_each(|[file, old, new]| case.project.edit(file, old, new));
        check_step(case, step, flags, &[]);
    }
}

fn check_step(case: &Case, step: &Step, flags: &str, variables: &[(&str, &str)]) -> String {
    let before = case.project.snapshot();
    let mut command = case.project.sm_command(&format!("{} --json {flags}", case.command));
    let ran = Ran::of(command.envs(variables.iter().copied()));
    assert!(case.project.snapshot() == before, "the run touched the project: {}", ran.stderr);
    hold_to(ran, step).stdout
}

/// Runs a `.sh` case in an empty project, with `sm` in `$SM`. It passes by exiting with 0.
pub fn check_scenario(name: &str, variables: &[(&str, &str)]) {
    let (project, script) =
        (Project::new(&[]), repository().join("tests/cases").join(name).with_extension("sh"));
    let path = format!("{}:{}", tools::pytest().join("bin").display(), std::env::var("PATH").unwrap());
    let mut command = project.command("bash");
    command.arg("-eu").arg(script).env("SM", env!("CARGO_BIN_EXE_sm")).env("PATH", path);
    command.env("SM_REPOSITORY", repository()).env("SM_CHECK_TOOLS", tools::folder());
    for name in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"] {
        command.env(name, "test@example.invalid");
    }
    command.env("NODE_MODULES", tools::vitest(4).join("node_modules")).envs(variables.iter().copied());
    Ran::of(&mut command).exits(0);
}

/// Checks each of the named cases of one folder in a test of its own, and that none is left out.
macro_rules! scenarios {
    ($folder:literal: $($name:ident)*; and $($case:ident)*) => {
        $(#[test]
        fn $name() {
            $crate::harness::check_scenario(&format!("{}/{}", $folder, stringify!($name).replace('_', "-")), &[]);
        })*

        $(#[test]
        fn $case() {
            let case = sm_tests::Case::open(&format!("{}/{}", $folder, stringify!($case).replace('_', "-")));
            $crate::harness::check_case(&case, "", &[]);
        })*

        #[test]
        fn every_case_is_listed() {
            assert_eq!(sm_tests::Case::all_in($folder).len(), [$(stringify!($name),)* $(stringify!($case),)*].len());
        }
    };
}
pub(crate) use scenarios;

pub fn hold_to(ran: Ran, step: &Step) -> Ran {
    let code = step.expectations.iter().find_map(|line| line.strip_prefix("exit "));
    let mut ran = ran.exits(code.map_or(0, |code| code.parse().unwrap()));
    for line in &step.expectations {
        match line.split_once(' ').unwrap_or_default() {
            ("exit", _) => {}
            ("stderr", text) => ran = ran.says(text),
            ("quiet", text) => assert!(!ran.stderr.contains(text), "{}", ran.stderr),
            ("covered_lines", count) => {
                assert_eq!(ran.json()["line_coverage"]["covered_lines"].to_string(), count)
            }
            ("sha256", hash) => {
                assert_eq!(
                    sm_evidence::reference_of_bytes(ran.stdout.trim().as_bytes()),
                    format!("sha256:{hash}")
                );
            }
            (cell, verdict) => {
                let found = ran.cells().remove(cell).unwrap_or("absent".into());
                let is_allowed = verdict.trim_start_matches("= ").split('|').any(|allowed| allowed == found);
                assert!(is_allowed, "{cell} is {found}, and should be {verdict}, with:\n{}", ran.stderr);
            }
        }
    }
    ran
}
