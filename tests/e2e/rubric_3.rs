//! What users see under rubric 3, beyond its verdicts.

use sm_tests::Project;

use crate::harness::Sm;

const MODULE: &str = "LIMIT = 18\n\ndef is_adult(age, limit):\n    return age >= limit\n";
const TESTS: &str = "from app import is_adult\n\ndef test_ages():\n    assert is_adult(30, 18)\n    assert not is_adult(3, 18)\n";

fn project() -> Project {
    Project::new(&[("app.py", MODULE), ("test_app.py", TESTS)])
}

#[test]
fn the_default_points_to_the_newest_version_and_init_chooses_it() {
    let project = project();
    project.sm("map --fail-on-gap").exits(0).prints("--rubric 4");
    assert!(!project.sm("map --rubric 2").exits(0).stdout.contains("--rubric 4"));
    project.sm("init").exits(0);
    assert_eq!(project.sm("map --json --fail-on-gap").exits(1).json()["rubric_version"], 4);
}

#[test]
fn each_view_names_the_missing_input_and_what_was_not_measured() {
    let (project, advice) = (project(), "Add a test in which `age` equals `limit`.");
    for view in ["map", "plan"] {
        project
            .sm(&format!("{view} --rubric 3"))
            .prints(advice)
            .prints("0 of 1")
            .prints("1 statement outside");
    }
    project.sm("explain is_adult --rubric 3").prints(advice);
    project.sm("plan --brief --rubric 3").prints(advice);
    project.sm("map --rubric 3 --html report.html").exits(0);
    assert!(project.read("report.html").contains("1 statement outside"));
}

#[test]
fn a_test_on_the_boundary_is_accepted() {
    let project = project();
    project.write(
        "proposals.json",
        r#"[{"node_id": "app.py::is_adult", "level": "behavioral", "candidate": "new.txt"}]"#,
    );
    for (age, code, verdict) in [(19, 1, "not-closed"), (18, 0, "accepted:")] {
        project.write("new.txt", format!("def test_edge():\n    assert is_adult({age}, 18)\n"));
        project.sm("verify --rubric 3 --proposals proposals.json").exits(code).prints(verdict);
    }
}

#[test]
fn one_operator_can_be_ignored_or_switched_off() {
    let project = project();
    project.write("mine.toml", project.sm("rubric 3").stdout.replace("\"shift-boundary\", ", ""));
    project.sm("map --rubric mine.toml --fail-on-gap").exits(0);
    project.sm("map --rubric 3 --fail-on-gap").exits(1);
    project.edit("app.py", ">= limit", ">= limit  # sm: ignore[shift-boundary] ages are never equal");
    assert_eq!(project.sm("map --rubric 3 --json").cells()["is_adult/behavioral"], "proven");
}

#[test]
fn shards_merge_into_the_same_map() {
    let project = project();
    for index in 1..=2 {
        project.write(
            &format!("../{index}.json"),
            project.sm(&format!("map --rubric 3 --shard {index}/2")).stdout,
        );
    }
    let merged = project.sm("merge ../1.json ../2.json --json").exits(0).stdout;
    assert_eq!(merged, project.sm("map --rubric 3 --json").stdout);
}
