//! Each mistake gets its exit code, and a message with the way out.

use sm_tests::{Project, Ran, tools};

use crate::harness::Sm;

const CALC: (&str, &str) = ("calc.py", "def add(a, b):\n    return a + b\n");
const TEST: (&str, &str) =
    ("test_calc.py", "import calc\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n");
const LIB: (&str, &str) = ("lib.js", "export const add = (a, b) => a + b;\n");
const LIB_TEST: (&str, &str) = (
    "lib.test.js",
    "import { add } from './lib.js';\nimport { expect, test } from 'vitest';\ntest('adds', () => expect(add(1, 2)).toBe(3));\n",
);

#[test]
fn files_that_are_missing_or_unreadable() {
    let project = Project::new(&[CALC, TEST, ("broken.py", "def f(:\n    pass\n"), ("notes.txt", "")]);
    project.sm("map nothing.py").exits(2).says("nothing.py: No such file");
    project.sm("map calc.py --tests nowhere").exits(2).says("nowhere");
    project.sm("map notes.txt").exits(2).says("pass --lang");
    project.sm("map broken.py").exits(2).says("broken.py:1");
    project.sm("map calc.py --html no/such/folder.html").exits(2).says("cannot be written");
    project.sm("map calc.py --diff main").exits(2).says("not in a git repository");
    project.write("deep.py", format!("def f():\n    return {}1{}\n", "(".repeat(2000), ")".repeat(2000)));
    project.sm("map deep.py").exits(2).says("nested more than 1000 deep");
    project.commit();
    project.sm("plan calc.py --diff nothing").exits(2).says("git knows no commit `nothing`");
}

#[test]
fn a_suite_with_no_tests() {
    Project::new(&[CALC, ("test_calc.py", "")]).sm("map calc.py").exits(3).says("no tests were collected");
}

#[test]
fn failing_tests_are_left_out_on_request() {
    let project = Project::new(&[CALC, TEST, ("test_red.py", "def test_red():\n    assert 0\n")]);
    project.sm("map calc.py").exits(3).says("test_red.py::test_red").says("--skip-failing");
    let ran = project.sm("map calc.py --skip-failing --json").exits(0).says("left out 1 test");
    assert_eq!(ran.cells()["add/behavioral"], "proven");
}

#[test]
fn tests_that_import_another_copy() {
    let project = Project::new(&[("src/calc.py", CALC.1), ("../installed/calc.py", CALC.1), TEST]);
    let ran =
        Ran::of(project.sm_command("map src/calc.py").env("PYTHONPATH", project.outside.join("installed")));
    ran.exits(3).says("import another copy of src/calc.py").says("pip install -e");
}

#[test]
fn pytest_or_coverage_is_not_installed() {
    let project = Project::new(&[CALC, TEST]);
    let with = |environment: &std::path::Path, line| {
        Ran::of(
            project
                .sm_command(line)
                .env("VIRTUAL_ENV", environment)
                .env("XDG_CACHE_HOME", project.outside.join("cache")),
        )
    };
    with(&tools::python("bare", "iniconfig"), "map calc.py")
        .exits(3)
        .says("pytest is not installed")
        .says("pip install pytest");
    let without_coverage = tools::python("pytest7", "pytest==7.4.4");
    with(&without_coverage, "map calc.py").exits(3).says("sm doctor --fix");
    with(&without_coverage, "doctor").exits(3).prints("✗ coverage.py");
    with(&without_coverage, "doctor --fix").exits(0).prints("sm's own copy");
    assert_eq!(with(&without_coverage, "map calc.py --json").cells()["add/behavioral"], "proven");
}

#[test]
fn node_projects_that_cannot_run() {
    let project = Project::new(&[LIB, LIB_TEST, ("package.json", "{}")]);
    project.sm("map lib.js").exits(3).says("no node_modules").says("npm install");
    project.write("node_modules/other/package.json", "{}");
    project.sm("map lib.js").exits(3).says("vitest is not installed");
    project.write("package.json", r#"{ "devDependencies": { "jest": "29" } }"#);
    project.sm("map lib.js").exits(3).says("jest is not installed");

    let project = Project::new(&[
        LIB,
        LIB_TEST,
        ("package.json", "{}"),
        ("vitest.config.mjs", "throw new Error('on purpose');"),
    ]);
    project.use_packages(&tools::vitest(4));
    project.sm("map lib.js").exits(3).says("cannot load its configuration").says("on purpose");
    project.write(
        "vitest.config.mjs",
        "export default { test: { browser: { enabled: true, instances: [{ browser: 'chromium' }] } } };",
    );
    project.sm("map lib.js").exits(3).says("browser mode");
}

#[test]
fn a_project_with_no_instrumenter_gets_one_from_the_doctor() {
    let project = Project::new(&[LIB, LIB_TEST, ("package.json", "{}")]);
    project.use_packages(&tools::node("vitest-alone", "vitest@4"));
    let sm = |line| Ran::of(project.sm_command(line).env("XDG_CACHE_HOME", project.outside.join("cache")));
    let before = project.snapshot();
    sm("map lib.js").exits(3).says("sm doctor --fix");
    sm("doctor --fix").exits(0).prints("istanbul-lib-instrument");
    assert_eq!(sm("map lib.js --json").cells()["add/behavioral"], "proven");
    assert!(project.snapshot() == before);
}
