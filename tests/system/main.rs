//! Tests that need more than Rust, Python and Node: Go, Chromium, and every supported runner.

mod applications;
#[path = "../harness.rs"]
mod harness;

use std::path::PathBuf;
use std::process::Command;

use harness::{Sm, check_case, check_edits, check_scenario, hold_to};
use sm_tests::{Case, Project, Ran, repository, tools};

/// Builds the adapter crate in `folder` by itself, as its author would.
fn build(folder: &std::path::Path, name: &str) -> PathBuf {
    let target = repository().join("target/out-of-tree");
    Ran::of(Command::new("cargo").arg("build").current_dir(folder).env("CARGO_TARGET_DIR", &target)).exits(0);
    target.join(format!("debug/libsm_adapter_{name}{}", std::env::consts::DLL_SUFFIX))
}

#[test]
fn the_worker_stays_under_each_vitest_major() {
    for packages in (2..=5).map(tools::vitest).chain([tools::packages("vitest-2.0")]) {
        let mut case = Case::open("ecmascript/component");
        case.project.use_packages(&packages);
        let warm = ["stderr control run: Warm", "quiet in a new worker", "quiet mutant run: Fresh"];
        case.steps[0].expectations.extend(warm.map(String::from));
        check_case(&case, "-vvv", &[]);
    }
}

#[test]
fn vitest_1_gives_the_same_verdicts() {
    for name in ["component", "suite-shapes"] {
        let case = Case::open(&format!("ecmascript/{name}"));
        case.project.use_packages(&tools::vitest(1));
        check_case(&case, "", &[]);
    }
}

#[test]
fn older_jests_give_the_same_verdicts() {
    for packages in ["jest27", "jest28", "jest29"] {
        let case = Case::open("jest/babel");
        case.project.use_packages(&tools::packages(packages));
        if packages == "jest28" {
            // Its fake timers cannot replace this on Node 19 and later.
            case.project.write("jest.config.json", r#"{ "fakeTimers": { "doNotFake": ["performance"] } }"#);
        }
        check_case(&case, "", &[]);
    }
}

#[test]
fn older_and_newer_mochas_give_the_same_verdicts() {
    for packages in ["mocha5", "mocha8", "mocha12"] {
        let case = Case::open("projects/mocha");
        case.project.use_packages(&tools::packages(packages));
        if packages == "mocha5" {
            case.project.write("test/mocha.opts", "--require test/support/set-up.js");
        }
        check_case(&case, "", &[]);
    }
}

#[test]
fn every_other_runner_conforms() {
    for runner in ["jest", "mocha", "node:test"] {
        Project::new(&[("sm.toml", &format!("runner = \"{runner}\""))])
            .sm("conformance typescript --cases 1 --seed 1")
            .exits(0)
            .prints("passed          generated-programs");
    }
}

#[test]
fn jest_agrees_with_fresh_processes() {
    let case = Case::open("jest/babel");
    case.project.sm(&format!("{} --audit 3", case.command)).exits(0);
}

#[test]
fn pytest_7_and_8_give_the_same_verdicts() {
    for (name, version) in [("pytest7-full", "7.4.4"), ("pytest8-full", "8.4.2")] {
        for case in ["five-levels", "shared-state-selected", "test-classes"] {
            let case = Case::open(&format!("python/{case}"));
            let python = tools::python(name, &format!("pytest=={version} coverage")).join("bin/python");
            check_case(&case, "", &[("SM_INTERPRETER", python.to_str().unwrap())]);
        }
    }
}

fn python(version: &str) -> String {
    tools::python_of(version, "pytest coverage pytest-cov pytest-xdist")
        .join("bin/python")
        .display()
        .to_string()
}

/// With `SM_TEST_ALL_CASES`, each version runs every Python case, and not only a spread of them.
#[test]
fn the_newest_pythons_give_the_same_verdicts() {
    let (all, step) =
        (Case::all_in("python"), if std::env::var_os("SM_TEST_ALL_CASES").is_some() { 1 } else { 8 });
    for (offset, version) in ["3.13", "3.14"].into_iter().enumerate() {
        let spread = all.iter().skip(offset % step).step_by(step).cloned();
        for name in spread.chain(Case::all_in("new-python")) {
            eprintln!("{name} on Python {version}");
            let (case, python) = (Case::open(&name), python(version));
            case.project.write("sm.toml", format!("interpreter = {python:?}"));
            check_case(&case, "", &[]);
            check_edits(&case, &[]);
        }
    }
}

/// macOS has no `/proc` either.
#[test]
fn the_sandbox_and_the_limits_hold_with_proc_hidden() {
    let warm = ["python/mutant-touches", "python/runaway", "ecmascript/files-are-put-back"];
    for (name, start) in
        warm.map(|name| (name, "run: Warm")).into_iter().chain([("python/loading", "run: Reload")])
    {
        let case = Case::open(name);
        let hiding = "mount -t tmpfs none /proc && exec \"$0\" \"$@\"";
        let mut command = case.project.command("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", hiding, env!("CARGO_BIN_EXE_sm")]);
        let before = case.project.snapshot();
        let ran = Ran::of(command.args(case.command.split(' ')).args(["--json", "-vvv"]));
        hold_to(ran, &case.steps[0]).says("processes cannot be measured here").says(start);
        assert!(case.project.snapshot() == before);
    }
}

/// The Python adapter of a release.
fn released_adapter(commit: &str) -> PathBuf {
    let source = tools::provide(&format!("released-{commit}"), commit, |folder| {
        let unpack = format!("git archive {commit} | tar -x -C \"$0\"");
        Ran::of(
            Command::new("bash")
                .args(["-o", "pipefail", "-c", &unpack])
                .arg(folder)
                .current_dir(repository()),
        )
        .exits(0);
    });
    // Cargo would take one release's crates for the other's, by their names and their old times.
    Ran::of(
        Command::new("touch").args(["sdk/src/lib.rs", "adapters/python/src/lib.rs"]).current_dir(&source),
    )
    .exits(0);
    build(&source.join("adapters/python"), "python")
}

#[test]
fn an_adapter_that_was_built_from_a_release_still_serves_and_is_confined() {
    for (commit, has_rubric_3) in [("585865d", false), ("a0637d0", true)] {
        let library = released_adapter(commit);
        for case in ["python/five-levels", "python/shared-state"].map(Case::open) {
            case.project.write("sm.toml", format!("[adapters.python]\npath = {library:?}"));
            case.project.sm("adapters").prints(library.to_str().unwrap());
            check_case(&case, "", &[]);
            if !has_rubric_3 {
                case.project.sm("map --rubric 3").exits(2).says("--rubric 2");
            }
        }
        for name in ["absolute-path-in-a-child", "c-code-overwrites-file"].iter().filter(|_| has_rubric_3) {
            check_scenario(&format!("sandbox/{name}"), &[("SM_ADAPTER_PATH", library.to_str().unwrap())]);
        }
    }
}

#[test]
fn a_user_who_is_not_root_is_confined_too() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("sm");
    let text = format!(
        "#!/bin/sh\nexec unshare --map-user=1000 --map-group=1000 '{}' \"$@\"\n",
        env!("CARGO_BIN_EXE_sm")
    );
    std::fs::write(&script, text).unwrap();
    Ran::of(Command::new("chmod").arg("+x").arg(&script)).exits(0);
    for name in ["copy-is-faithful", "refusal-is-no-kill"] {
        check_scenario(&format!("sandbox/{name}"), &[("SM", script.to_str().unwrap())]);
    }
}

/// Each has its own way to record lines.
#[test]
fn the_oldest_python_and_a_new_one_keep_the_cache_alike() {
    for version in ["3.10", "3.13"] {
        let settings = format!("interpreter = {:?}", python(version));
        for name in ["child-processes", "five-levels", "shared-state-selected", "started-generator"] {
            let case = Case::open(&format!("python/{name}"));
            case.project.write("sm.toml", &settings);
            check_case(&case, "", &[]);
        }
        let module = "def unit():\n    return 1\n\ndef scale(n):\n    return n * unit()\n\ndef other():\n    return 5\n";
        let tests = "import time\nimport m\n\ndef test_scale():\n    assert m.scale(4) >= 4\n\n\
            def test_other():\n    time.sleep(0.05)\n    assert m.other()\n";
        let project = Project::new(&[("m.py", module), ("test_m.py", tests), ("sm.toml", &settings)]);
        assert_eq!(project.sm("map --json").cells()["scale/behavioral"], "gap-unasserted");
        project.edit("m.py", "return 1", "return 2");
        assert_eq!(
            project.sm("map --json -v").says("to confirm again").cells()["scale/behavioral"],
            "proven"
        );
    }
}

#[test]
fn the_go_adapter_conforms() {
    let library = build(&repository().join("examples/go-adapter"), "go");
    let ran = Project::new(&[]).sm(&format!("conformance \"{}\" --cases 4 --seed 1", library.display()));
    ran.exits(0).prints("not applicable  construct:rethrow").prints("passed          rubric-3:corpus");
}

#[test]
fn the_rust_adapter_conforms() {
    Project::new(&[])
        .sm("conformance rust --cases 6 --seed 1")
        .exits(0)
        .prints("passed          rubric-3:corpus")
        .prints("passed          rubric-4:corpus");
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
    let project = Project::of_case("python/five-levels");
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

#[test]
fn neovim_shows_the_gaps_and_helps_to_close_them() {
    let app = "def f(a):\n    return len('é') + a\n\ndef g():\n    return 1\n";
    let project = Project::new(&[
        ("app.py", app),
        ("test_app.py", "import app\n\ndef test_f():\n    app.f(1)\n\n"),
        ("sm.toml", ""),
    ]);
    let mut neovim = project.command("nvim");
    neovim.args(["--clean", "--headless", "-n", "-l"]).arg(repository().join("tests/scripts/neovim.lua"));
    neovim.arg(env!("CARGO_BIN_EXE_sm")).env("XDG_STATE_HOME", &project.outside);
    Ran::of(&mut neovim).exits(0).prints("the editor works");
}
