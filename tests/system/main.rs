//! Tests that need more than Rust, Python and Node: Go, Chromium, and every supported runner.

#[path = "../harness.rs"]
mod harness;

use std::path::PathBuf;
use std::process::Command;

use harness::{Sm, check_case};
use sm_tests::{Project, Ran, repository, tools};

/// Builds the adapter crate in `folder` by itself, as its author would.
fn build(folder: &std::path::Path, name: &str) -> PathBuf {
    let target = repository().join("target/out-of-tree");
    Ran::of(Command::new("cargo").arg("build").current_dir(folder).env("CARGO_TARGET_DIR", &target)).exits(0);
    target.join(format!("debug/libsm_adapter_{name}{}", std::env::consts::DLL_SUFFIX))
}

#[test]
fn the_worker_stays_under_each_vitest_major() {
    for major in 2..=5 {
        let (project, head) = Project::of_case("ecmascript/component");
        project.use_packages(&tools::vitest(major));
        check_case(&project, &head, "");
        let log = project.sm("map src/badge.tsx -vvv").exits(0).says("control run: Warm").stderr;
        assert!(!log.contains("in a new worker") && !log.contains("Fresh"), "vitest {major}:\n{log}");
    }
}

#[test]
fn pytest_7_and_8_give_the_same_verdicts() {
    for (name, version) in [("pytest7-full", "7.4.4"), ("pytest8-full", "8.4.2")] {
        for case in ["five-levels", "shared-state-selected", "test-classes"] {
            let (project, head) = Project::of_case(&format!("python/{case}"));
            let python = tools::python(name, &format!("pytest=={version} coverage")).join("bin/python");
            project.write("sm.toml", format!("interpreter = {python:?}"));
            check_case(&project, &head, "");
        }
    }
}

/// Each has its own way to record lines, and to tell which functions a run entered.
#[test]
fn the_oldest_python_and_a_new_one_give_the_same_verdicts() {
    for version in ["python3.10", "python3.13"] {
        let python = tools::python_of(version, version, "pytest coverage").join("bin/python");
        let settings = format!("interpreter = {python:?}");
        for case in ["child-processes", "five-levels", "shared-state-selected", "started-generator"] {
            let (project, head) = Project::of_case(&format!("python/{case}"));
            project.write("sm.toml", &settings);
            check_case(&project, &head, "");
        }
        let module = "def unit():\n    return 1\n\ndef scale(n):\n    return n * unit()\n\ndef other():\n    return 5\n";
        let tests = "import time\nimport m\n\ndef test_scale():\n    assert m.scale(4) >= 4\n\n\
            def test_other():\n    time.sleep(0.05)\n    assert m.other()\n";
        let project = Project::new(&[("m.py", module), ("test_m.py", tests), ("sm.toml", &settings)]);
        assert_eq!(project.sm("map --json").cells()["scale/behavioral"], "gap-unasserted");
        project.edit("m.py", "return 1", "return 2");
        assert_eq!(project.sm("map --json -v").says("and 2 known").cells()["scale/behavioral"], "proven");
    }
}

#[test]
fn the_go_adapter_conforms() {
    let library = build(&repository().join("examples/go-adapter"), "go");
    let ran = Project::new(&[]).sm(&format!("conformance \"{}\" --cases 4 --seed 1", library.display()));
    ran.exits(0).prints("not applicable  construct:rethrow").prints("passed          generated-programs");
}

#[test]
fn a_new_adapter_builds_and_loads() {
    let project = Project::new(&[]);
    project.sm("adapters new ruby").exits(0);
    let library = build(&project.root.join("sm-adapter-ruby"), "ruby");
    project.sm(&format!("adapters install \"{}\"", library.display())).exits(0);
    project.sm("adapters").prints("libsm_adapter_ruby");
    project.sm("conformance ruby").exits(1).prints("cannot render");
}

#[test]
fn the_html_report_works_in_chromium() {
    let (project, _) = Project::of_case("python/five-levels");
    let hostile = "</script><script>document.title = 1</script>";
    project.write("shop.py", format!("{}# {hostile}\n", project.read("shop.py")));
    project.edit(
        "test_shop.py",
        "def test_alarm():",
        &format!("@pytest.mark.parametrize('_', [{hostile:?}])\ndef test_alarm(_):"),
    );
    project.sm("map shop.py --html report.html").exits(0);
    let browser = sm_sdk::process::find_program("chromium").expect("chromium is on PATH");
    let script = repository().join("tests/scripts/report_page.mjs");
    Ran::of(
        project
            .command("node")
            .arg(script)
            .arg(tools::node("browser", "playwright-core"))
            .arg(browser)
            .arg(project.root.join("report.html")),
    )
    .exits(0);
}
