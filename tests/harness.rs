//! The binary under test. Each test program includes this file, since only they know where that is.

use std::path::{Path, PathBuf};
use std::process::Command;

use sm_tests::{Project, Ran};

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
            std::env::join_paths(["sm_adapter_python", "sm_adapter_ecmascript"].map(library)).unwrap(),
        );
        command
    }
}

/// Runs the command of a case, with `flags`, and holds it to the case's expectations. Gives the map.
pub fn check_case(project: &Project, head: &str, flags: &str) -> String {
    let value = |key: &str| {
        head.lines().skip_while(|line| !line.starts_with("$ ")).find_map(|line| line.strip_prefix(key))
    };
    let before = project.snapshot();
    let ran = project.sm(&format!("{} --json --no-cache {flags}", value("$ sm ").unwrap()));
    assert!(project.snapshot() == before, "the run touched the project");
    let ran = ran
        .exits(value("exit ").map_or(0, |code| code.parse().unwrap()))
        .says(value("stderr ").unwrap_or_default());
    for (cell, verdict) in
        head.lines().filter_map(|line| line.split_once(" = ")).filter(|(cell, _)| !cell.contains(' '))
    {
        assert_eq!(ran.cells().get(cell).map(String::as_str), Some(verdict), "{cell} with {flags:?}");
    }
    value("sha256 ").iter().for_each(|hash| {
        assert_eq!(sm_evidence::reference_of_bytes(ran.stdout.trim().as_bytes()), format!("sha256:{hash}"))
    });
    ran.stdout
}
