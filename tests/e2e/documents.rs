//! Deltas, receipts, bundles and scores, which need no adapter.

use serde_json::json;
use sm_tests::{Project, repository};

use crate::harness::Sm;

fn samples() -> Project {
    let project = Project::new(&[]);
    for file in sm_sdk::process::entries(&repository().join("tests/samples")) {
        project.write(file.file_name().unwrap().to_str().unwrap(), std::fs::read(&file).unwrap());
    }
    project
}

#[test]
fn a_delta_has_the_bytes_of_the_sample_however_its_maps_were_saved() {
    let project = samples();
    project.write(
        "head.map.json",
        format!("\u{feff}{}", project.read("head.map.json"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_eq!(
        project.sm("delta base.map.json head.map.json --json --receipt r.json").exits(0).stdout,
        project.read("delta.json")
    );
    assert!(project.read("r.json").contains("falsified"));
    project.sm("check r.json --evidence delta.json").exits(0);
    let markdown =
        project.sm("delta base.map.json head.map.json --markdown --fail-on-regression").exits(1).stdout;
    assert!(
        markdown.starts_with("<!-- shadow-mirror-delta -->\n")
            && markdown.find("Regressed").unwrap() < markdown.find("Closed").unwrap()
    );
}

#[test]
fn gates_and_mismatches() {
    let project = samples();
    project.edit("base.map.json", r#""behavioral":"proven","functional":"proven","observable":"n/a","performant":"n/a","resilient":"n/a""#, r#""behavioral":"gap-unasserted""#);
    project.sm("delta base.map.json head.map.json --gate-complexity 3").exits(1);
    project.sm("delta base.map.json head.map.json --gate-complexity 4").exits(0);
    project.edit("head.map.json", r#""observable":"proven""#, r#""observable":"no-signal""#);
    project.sm("delta base.map.json head.map.json").prints("Proof lost to no-signal");
    project.edit("head.map.json", r#""rubric_version":2"#, r#""rubric_version":1"#);
    project.sm("delta base.map.json head.map.json").exits(2).says("rubric version 1");
    project.sm("delta base.map.json delta.json").exits(2).says("delta.json: it is not a map");
    project.write("cut.json", &project.read("base.map.json")[..100]);
    project.sm("delta cut.json head.map.json").exits(2).says("cut.json: it is cut short");
}

#[test]
fn check_tells_sound_from_altered_from_unreadable() {
    let project = samples();
    project.sm("check bundle.json receipt.json").exits(0);
    project.sm("check receipt.json --evidence base.map.json").exits(0);
    project.sm("check receipt.json --evidence head.map.json").exits(1);
    project.edit("bundle.json", "gap-unasserted", "proven");
    project.sm("check bundle.json").exits(1).prints("altered");
    project.edit("receipt.json", "\"1.0\"", "\"2.0\"");
    project.sm("check bundle.json receipt.json").exits(2).says("schema_version");
}

#[test]
fn a_users_receipt_is_stored_with_its_evidence() {
    let project = Project::new(&[("times.log", "12 ms\n")]);
    project.sm("receipt --phase SM-5 --hypothesis quick --outcome verified").exits(2).says("--evidence");
    let file = project.sm("receipt --phase review --hypothesis quick --assertion \"under 20 ms\" --outcome verified --evidence times.log").exits(0).stdout;
    project.sm(&format!("check {file}")).exits(0).prints("its evidence matches");
    project.edit(file.trim(), "quick", "slow");
    project.sm(&format!("check {file}")).exits(1);
}

#[test]
fn a_score_has_exactly_the_fields_of_the_specification() {
    let sealed = json!({ "tests": [
        { "name": "a", "status": "PASSED", "category": "Security" },
        { "name": "b", "status": "error", "expected": 1 },
        { "name": "c", "status": "passed" },
        { "name": "d", "status": "skipped" },
    ]});
    let project = Project::new(&[
        ("sealed.json", &format!("\u{feff}{sealed}")),
        ("odd.json", r#"{"tests": [{"status": "fine"}]}"#),
        ("other.json", "{}"),
    ]);
    let report = project
        .sm("score --sealed sealed.json --threshold 33.3")
        .exits(0)
        .says("1 of the sealed suite's tests were skipped")
        .json();
    let expected = json!({
        "shadow_score_spec_version": "2.0.0",
        "report": { "shadow_score": 33.3, "level": "significant" },
        "sealed_tests": { "total": 3, "passed": 2, "failed": 1 },
        "failures": [{ "test_name": "b", "category": "unknown", "expected": "1", "actual": "", "message": "" }],
    });
    assert_eq!(report, expected);
    project
        .sm("score --sealed sealed.json --open sealed.json --threshold 33 --format markdown")
        .exits(1)
        .prints("| security | 1 | 1 | 0 |");
    project.sm("score --sealed odd.json").exits(2).says("\"fine\"");
    project.sm("score --sealed other.json").exits(2).says("no list called `tests`");
}

#[test]
fn junit_from_real_runners_is_read() {
    let project = Project::of_case("ecmascript/red-suite-js");
    project.write(
        "test_a.py",
        "import pytest\ndef test_a(): pass\ndef test_b(missing): pass\ndef test_c(): pytest.skip()\n",
    );
    sm_tests::Ran::of(project.command(sm_tests::tools::pytest().join("bin/pytest")).arg("--junitxml=py.xml"))
        .exits(1);
    sm_tests::Ran::of(project.command("node").args([
        "node_modules/vitest/vitest.mjs",
        "run",
        "--no-cache",
        "--reporter=junit",
        "--outputFile=js.xml",
    ]))
    .exits(1);
    let report = project.sm("score --sealed py.xml --open js.xml").exits(0).json();
    assert_eq!(
        [&report["sealed_tests"], &report["open_tests"]],
        [&json!({ "total": 2, "passed": 1, "failed": 1 }), &json!({ "total": 1, "passed": 0, "failed": 1 })]
    );
    project.write("cut.xml", "<testsuites><testsuite><testcase name=\"a\"/>");
    project.sm("score --sealed cut.xml").exits(2);
    project.write("unrun.xml", "<testsuite errors=\"1\" tests=\"0\"/>");
    project.sm("score --sealed unrun.xml").exits(2).says("fail to run");
}

#[test]
fn results_can_be_several_files_or_a_folder_and_none_at_all_passes_no_threshold() {
    let suite =
        |case: &str| format!("<testsuite><testcase classname='A' name='a'>{case}</testcase></testsuite>");
    let project = Project::new(&[
        ("reports/TEST-One.xml", &suite("<flakyFailure/>")),
        ("reports/module/TEST-Two.xml", &suite("<failure message='no'/>")),
        ("reports/One.txt", "Tests run: 1"),
        ("reports/failsafe-summary.xml", "<failsafe-summary/>"),
        ("skipped.xml", &suite("<skipped/>")),
        ("nothing/notes.txt", ""),
    ]);
    let line = "score --sealed reports reports/TEST-One.xml --open reports/module --open skipped.xml";
    let report = project.sm(line).exits(0).json();
    assert_eq!(
        [&report["sealed_tests"]["total"], &report["sealed_tests"]["failed"], &report["open_tests"]["total"]],
        [2, 1, 1]
    );
    project.sm("score --sealed skipped.xml").exits(0).says("is empty");
    project.sm("score --sealed skipped.xml --threshold 100").exits(1);
    project.sm("score --sealed nothing").exits(2).says("holds no XML or JSON file");
}
