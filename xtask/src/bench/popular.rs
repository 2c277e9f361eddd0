//! Maps one module of each of fifty popular projects, with no configuration.

use std::process::Command;
use std::time::Instant;

use sm_tests::Ran;

use super::projects::{Installed, PROJECTS};
use super::{SM, heading};

/// The share of a project's mutants that may be `no-signal`.
const MOST_SILENT: f64 = 0.02;

/// Takes the projects whose names hold one of `names`, or all. One that does not map stays on disk, and fails the chore.
pub fn run(names: &[String]) {
    heading("Project | Plain run | First map | Mutants | No-signal");
    let is_chosen = |name: &str| names.is_empty() || names.iter().any(|part| name.contains(part));
    let pypi = PROJECTS.pypi.iter().filter(|one| is_chosen(&one.package));
    let npm = PROJECTS.npm.iter().filter(|one| is_chosen(&one.repository));
    let all = pypi
        .map(|one| (&one.package, &one.module, one.install()))
        .chain(npm.map(|one| (&one.repository, &one.module, one.install())));
    let mut failed = Vec::new();
    for (name, module, installed) in all {
        match map(&installed, module) {
            Ok(row) => println!("| {name} | {row} |"),
            Err(cause) => {
                eprintln!("{name}, kept in {}: {cause}", installed.project.root.display());
                std::mem::forget(installed);
                failed.push(name);
            }
        }
    }
    assert!(failed.is_empty(), "these did not map: {failed:?}");
}

fn map(installed: &Installed, module: &str) -> Result<String, String> {
    let (plain, _) =
        succeed(&mut installed.suite()).map_err(|output| format!("its suite is red:\n{output}"))?;
    succeed(installed.command(&*SM).args(["doctor", "--fix"]))?;
    let (seconds, said) = succeed(installed.command(&*SM).args([
        "map",
        module,
        "--rubric=4",
        "--mutation-report=../mutants.json",
    ]))?;
    let report: serde_json::Value = serde_json::from_str(&installed.project.read("../mutants.json")).unwrap();
    let mutants = report["files"][module]["mutants"].as_array().cloned().unwrap_or_default();
    let count = |statuses: &[&str]| {
        mutants.iter().filter(|mutant| statuses.iter().any(|status| mutant["status"] == *status)).count()
    };
    let (judged, silent) = (count(&["Killed", "Timeout", "Survived"]), count(&["RuntimeError", "Pending"]));
    if silent as f64 >= MOST_SILENT * (judged + silent) as f64 {
        return Err(format!("{judged} mutants were judged, and {silent} were not:\n{said}"));
    }
    Ok(format!("{plain:.1} s | {seconds:.1} s | {judged} | {silent}"))
}

/// The seconds that `command` takes, and the end of what it prints.
fn succeed(command: &mut Command) -> Result<(f64, String), String> {
    let started = Instant::now();
    let Ran { code, stdout, stderr } = Ran::of(command);
    let lines = Vec::from_iter(stdout.lines().chain(stderr.lines()));
    let end = lines[lines.len().saturating_sub(20)..].join("\n");
    if code == Some(0) { Ok((started.elapsed().as_secs_f64(), end)) } else { Err(end) }
}
