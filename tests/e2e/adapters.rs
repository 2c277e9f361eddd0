//! Loading adapters, and catching those that are wrong.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;
use sm_tests::{Project, Ran, tools};

use crate::harness::{Sm, library};

fn with_fault(fault: &str, flags: &str) -> Ran {
    let project = Project::new(&[]);
    project.write("../libsm_adapter_wrong.so", std::fs::read(library("sm_wrong_adapters")).unwrap());
    Ran::of(
        project
            .sm_command(&format!("conformance ../libsm_adapter_wrong.so --seed 1 --json {flags}"))
            .env("FAULT", fault),
    )
    .exits(1)
}

/// The detail of the check `name`, which must have failed.
fn failure(ran: &Ran, name: &str) -> String {
    let checks: Value = ran.json()["languages"][0]["checks"].take();
    let check = checks.as_array().unwrap().iter().find(|check| check["check"] == name).unwrap();
    assert_eq!(check["status"], "failed", "{checks:#}");
    check["detail"].as_str().unwrap().to_owned()
}

#[test]
fn python_and_typescript_conform() {
    let project = Project::new(&[]);
    project.use_packages(&tools::vitest(4));
    for language in ["python", "typescript"] {
        project
            .sm(&format!("conformance {language} --cases 6 --seed 1"))
            .exits(0)
            .prints("passed          generated-programs")
            .prints("passed          rubric-4:corpus");
    }
}

#[test]
fn an_adapter_that_always_kills_is_caught_with_a_shrunk_program() {
    let ran = with_fault("always-kills", "--cases 8");
    assert!(
        failure(&ran, "corpus").contains("python (wrong) says proven, python (python) says gap-unasserted")
    );
    assert!(
        failure(&ran, "generated-programs").contains("def sample(a, b)")
            && failure(&ran, "generated-programs").ends_with("seed 1")
    );
}

#[test]
fn each_other_fault_is_caught_by_name() {
    let faults = [
        ("drops-an-operator", "corpus", "behavioral: python (wrong) says n/a"),
        // Which kind of gap comes first depends on whether the suite is quick enough to be run whole.
        ("is-off-by-one", "corpus", "python (wrong) says gap-"),
        ("writes-a-file", "tree-is-untouched", "litter.txt"),
        ("panics", "mutants-parse-and-differ", "it panicked: on purpose"),
    ];
    for (fault, check, detail) in faults {
        let found = failure(&with_fault(fault, "--cases 0"), check);
        assert!(found.contains(detail), "{fault}: {found}");
    }
    assert!(failure(&with_fault("hangs", "--timeout 3"), "mutants-parse-and-differ").contains("hung"));
}

#[test]
fn a_library_that_does_not_fit_gets_one_line() {
    let (project, wrong) = (Project::new(&[]), std::fs::read(library("sm_wrong_adapters")).unwrap());
    let errors = [
        ("junk", "not a shared library"),
        ("absent", "no symbol `sm_adapter_absent`"),
        ("future", "adapter ABI 2"),
        ("reshaped", "another layout"),
        ("wrong", "not the pinned one"),
    ];
    for (name, error) in errors {
        project.write("adapter.so", if name == "junk" { b"text" } else { &wrong[..] });
        project.write(
            "sm.toml",
            format!(
                "[adapters.{name}]\npath = 'adapter.so'\n{}",
                if name == "wrong" { "sha256 = '00'" } else { "" }
            ),
        );
        assert_eq!(project.sm("adapters").exits(2).says(error).stderr.lines().count(), 1);
    }
}

#[test]
fn adapters_are_listed_with_their_origin_and_can_be_installed() {
    let project = Project::new(&[]);
    project.sm("adapters").exits(0).prints("javascript, typescript, tsx").prints("libsm_adapter_python.so");
    let without_path = |line: &str| Ran::of(project.sm_command(line).env_remove("SM_ADAPTER_PATH")).exits(0);
    without_path("adapters").prints("linked in");
    project.write("any-name.so", std::fs::read(library("sm_adapter_python")).unwrap());
    without_path("adapters install any-name.so");
    without_path("adapters").prints("data/sm/adapters/libsm_adapter_python.so");
}

#[test]
fn a_program_on_the_path_is_a_command() {
    let project = Project::new(&[("sm-greet", "#!/bin/sh\necho \"hello $1\"\nexit 7\n")]);
    std::fs::set_permissions(project.root.join("sm-greet"), PermissionsExt::from_mode(0o755)).unwrap();
    let sm = |line| Ran::of(project.sm_command(line).env("PATH", &project.root));
    sm("greet you").exits(7).prints("hello you");
    sm("--list").exits(0).prints("sm-greet");
    sm("mpa").exits(2).says("did you mean `sm map`?");
}
