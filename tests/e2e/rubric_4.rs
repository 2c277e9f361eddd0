//! Rubric 4: declarations, and what makes a gap quick to act on.

use sm_tests::{Project, tools};

use crate::harness::{Sm, scenarios};

scenarios! {
    "rubric-4":
        brief_hides_a_survivor class_and_field_decorators ratchet_is_silent_on_unmeasured_code stub_for_a_quoted_key;
    and
        dropped_guard_hides_a_function dropped_guard_hides_a_role
        guard_also_covers_none hook_dependencies jsx_attribute
        optional_chain_behind_its_guard route_dependency
}

#[test]
fn the_tests_that_are_new_in_the_working_tree_are_judged() {
    let tests = "from app import is_adult\n\ndef test_runs():\n    is_adult(30)\n";
    let project =
        Project::new(&[("app.py", "def is_adult(age):\n    return age >= 18\n"), ("test_app.py", tests)]);
    project.write("sm.toml", "rubric = 4");
    project.commit();
    project.sm("map").exits(0);
    let said = project.sm("verify -v").exits(2).says("no test is new").stderr;
    assert_eq!(said.matches("the last result stands").count(), 2, "the map serves both sides: {said}");
    let half = format!("{tests}\ndef test_edge():\n    assert not is_adult(17)\n    assert is_adult(19)\n");
    project.write("test_app.py", &half);
    project.sm("verify").exits(1).prints("test_edge");
    project.write("test_app.py", half + "    assert is_adult(18)\n");
    project.sm("verify").exits(0).prints("accepted");
}

#[test]
fn a_new_test_is_judged_against_a_function_that_runs_only_at_import() {
    let tests = "import app\n\ndef test_loads():\n    app.SIZE\n";
    let project =
        Project::new(&[("app.py", "def size():\n    return 3\n\nSIZE = size()\n"), ("test_app.py", tests)]);
    project.commit();
    project.write("test_app.py", format!("{tests}\ndef test_size():\n    assert app.SIZE == 3\n"));
    project.sm("verify").exits(0).prints("accepted");
}

#[test]
fn a_survivor_that_the_type_checker_rejects_is_no_gap() {
    let app = "def size(text: str) -> int:\n    count: int = int(text)\n    return count\n";
    let tests = "from app import size\n\ndef test_size():\n    size('3')\n";
    let mut project = Project::new(&[("app.py", app), ("test_app.py", tests), ("sm.toml", "rubric = 4")]);
    project.python = Some(tools::python("mypy", "pytest coverage mypy==1.18.*"));
    assert_eq!(project.sm("map --json").exits(0).cells()["size/behavioral"], "gap-unasserted");
    project.write("mypy.ini", "[mypy]\n");
    let cells = project.sm("map --json").exits(0).cells();
    assert_eq!([&cells["size/functional"], &cells["size/behavioral"]], ["gap-unasserted", "n/a"]);
    project.write("mypy.ini", "[mypy]\nplugins = dies.py\n");
    project.write("dies.py", "import os\nos.kill(os.getpid(), 9)\n");
    project.commit();
    project.sm("review HEAD --fail-on-regression").exits(1).says("the type checker did not come to its end");
    project.sm("map").exits(0).says("all count as gaps");
    project
        .sm("map --json --fail-on-no-signal")
        .exits(1)
        .says("the run was cut short")
        .prints(r#""unfinished":true"#);
}

#[test]
fn tsc_rejects_the_same_survivors_in_copies_and_in_place() {
    let app = "export function size(text: string): void {\n  const count: number = parseInt(text);\n}\n\
        export function trim(text: string): void {\n  const short: string = text.trim();\n}\n";
    let tests = "const { size, trim } = require('./app');\ntest('runs', () => { size('3'); trim(''); });\n";
    let settings = r#"{ "jest": { "transform": { "\\.ts$": "@swc/jest" } } }"#;
    for sources in [r#""include": ["*.ts"]"#, r#""files": ["app.ts"]"#] {
        let project = Project::new(&[
            ("app.ts", app),
            ("app.test.js", tests),
            ("package.json", settings),
            ("tsconfig.json", &format!(r#"{{ {sources}, "compilerOptions": {{ "types": [] }} }}"#)),
        ]);
        project.use_packages(&tools::packages("jest30"));
        let cells = project.sm("map app.ts --rubric 4 --json").exits(0).cells();
        assert_eq!(
            [&cells["size/behavioral"], &cells["trim/behavioral"]],
            ["n/a", "gap-unasserted"],
            "{sources}"
        );
    }
}

#[test]
fn a_cell_that_only_crashes_prove_is_marked() {
    let app = "def box(store):\n    store['n'] = 1\n";
    let tests = "from app import box\n\ndef test_box():\n    store = {}\n    box(store)\n    store['n']\n";
    let project = Project::new(&[("app.py", app), ("test_app.py", tests), ("sm.toml", "rubric = 4")]);
    project.sm("map").exits(0).prints("crash");
    project.edit("test_app.py", "    store['n']", "    assert store == {'n': 1}");
    assert!(!project.sm("map").exits(0).stdout.contains("crash"));
}

#[test]
fn a_proposals_imports_may_push_an_old_test_past_the_end_of_its_file() {
    let tests = "from app import twice\n\ndef test_runs():\n    twice(1)\n    twice(2)\n";
    let project = Project::new(&[("app.py", "def twice(n):\n    return n + n\n"), ("test_app.py", tests)]);
    let test = "import math\n\ndef test_exact():\n    assert twice(3) == math.floor(6.5)\n";
    let proposals =
        serde_json::json!([{ "node_id": "app.py::twice", "level": "functional", "candidate_src": test }]);
    project.write("../proposals.json", proposals.to_string());
    project.sm("verify --rubric 4 --proposals ../proposals.json").exits(0).prints("accepted");
}
