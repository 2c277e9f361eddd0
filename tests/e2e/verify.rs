//! The loop from a map to a closed gap, and each reason for refusing a proposal.

use serde_json::{Value, json};
use sm_tests::{Project, Ran};

use crate::harness::Sm;

/// Verifies candidates, each a node's id, a level and a text, and sees that the project stays as it was.
fn verify(project: &Project, module: &str, candidates: &[(&str, &str, &str)]) -> Ran {
    let proposal = |(index, (node, level, text)): (usize, &(&str, &str, &str))| {
        project.write(&format!("../candidate{index}"), text);
        json!({ "node_id": format!("{module}::{node}"), "level": level, "candidate": format!("candidate{index}") })
    };
    project.write(
        "../proposals.json",
        json!(Vec::from_iter(candidates.iter().enumerate().map(proposal))).to_string(),
    );
    let before = project.snapshot();
    let ran = project.sm(&format!("verify {module} --proposals ../proposals.json --json"));
    assert!(project.snapshot() == before);
    ran
}

fn reasons(verification: &Value) -> Vec<&str> {
    verification["verdicts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|ruling| ruling["reason"].as_str().unwrap().split(':').next().unwrap())
        .collect()
}

/// Completes two stubs of the plan, verifies them, appends them, and finds their cells closed in the delta.
fn close_gaps(case: &str, module: &str, test_file: &str, fills: &[(&str, &str)]) {
    let project = Project::of_case(case);
    project.write(
        "../base.json",
        project.sm(&format!("map {module} --json --bundle ../bundle.json")).exits(0).stdout,
    );
    project.sm("check ../bundle.json").exits(0);
    let (plan, brief) = (
        project.sm(&format!("plan {module} --json")).json(),
        project.sm(&format!("plan {module} --brief --json")).json(),
    );
    assert_eq!(
        (&brief["plan_ref"], &brief["map_ref"]),
        (&json!(sm_evidence::reference(&plan)), &plan["source_evidence_ref"])
    );
    assert_eq!(
        json!([plan["items"][0]["node_id"], plan["items"][0]["survivors"].as_array().unwrap().len()]),
        json!([format!("{module}::alarm"), 1])
    );
    let completed = |node: &str| {
        let item = plan["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|item| item["node_id"] == format!("{module}::{node}"))
            .unwrap();
        fills.iter().fold(item["stub"].as_str().unwrap().to_owned(), |stub, (placeholder, value)| {
            stub.replace(placeholder, value)
        })
    };
    let (charge, refund) = (completed("charge"), completed("refund"));
    let verification =
        verify(&project, module, &[("charge", "functional", &charge), ("refund", "resilient", &refund)])
            .exits(0)
            .json();
    assert_eq!(verification["joint"]["safe"], true);
    project.write(test_file, format!("{}\n{charge}\n{refund}", project.read(test_file)));
    project.write("../head.json", project.sm(&format!("map {module} --json")).stdout);
    project.sm("delta ../base.json ../head.json --gate-complexity 1").exits(0).prints("Closed (2)");
}

#[test]
fn the_loop_in_python() {
    close_gaps(
        "python/five-levels",
        "shop.py",
        "test_shop.py",
        &[
            ("charge(<amount>)", "shop.charge(5)"),
            ("<EXPECTED>", "5"),
            ("refund(<order>, <paid>)", "shop.refund('x', {})"),
        ],
    );
}

#[test]
fn the_loop_in_typescript() {
    let fills = [
        ("charge(<amount>)", "shop.charge(5)"),
        ("<EXPECTED>", "5"),
        ("refund(<order>, <paid>)", "shop.refund('x', new Map())"),
        ("toThrow(Error)", "toThrow(expect.any(Error))"),
    ];
    close_gaps("ecmascript/five-levels-ts", "shop.ts", "shop.test.ts", &fills);
}

#[test]
fn each_bad_candidate_is_refused_with_its_reason() {
    let project = Project::of_case("python/five-levels");
    let closing = "    assert shop.charge(5) == 5\n";
    let flip = "    import os\n    seen = os.path.exists('flag')\n    open('flag', 'w').close()\n    assert not seen\n";
    let candidates = [
        ("suite-not-green", "def test_red():\n    assert shop.charge(5) == 6\n".to_owned()),
        ("suite-not-green", format!("shop.total = None\ndef test_new():\n{closing}")),
        ("regression", format!("def test_total():\n{closing}")),
        ("no-test", "VALUE = 1\n".to_owned()),
        ("suite-not-green", format!("def test_flaky():\n{closing}{flip}")),
        ("suite-not-green", format!("def test_hangs():\n{closing}    time.sleep(600)\n")),
        ("not-closed", "def test_loose():\n    shop.charge(5)\n".to_owned()),
        ("not-closed", "def test_source():\n    shop.charge(5)\n    assert 'return amount' in open(shop.__file__).read()\n".to_owned()),
    ];
    let mut proposals: Vec<_> =
        candidates.iter().map(|(_, text)| ("charge", "functional", &**text)).collect();
    proposals.extend([("nothing", "functional", ""), ("total", "functional", "")]);
    let verification = verify(&project, "shop.py", &proposals).exits(1).json();
    assert_eq!(
        reasons(&verification),
        [&candidates.each_ref().map(|(reason, _)| *reason)[..], &["unknown-target", "not-a-gap"]].concat()
    );
    assert_eq!(
        verification["verdicts"][2]["regressions"],
        json!([["shop.py::total", "behavioral"], ["shop.py::total", "functional"]])
    );
    assert_eq!(verification["verdicts"][6]["survivors"][0]["after"], "return None");
    assert!(!verification.to_string().contains(project.outside.to_str().unwrap()));
}

#[test]
fn a_pair_that_share_a_name_is_not_safe() {
    let project = Project::of_case("python/five-levels");
    let refund = "def test_new():\n    with pytest.raises(LookupError):\n        shop.refund('x', {})\n";
    let verification = verify(
        &project,
        "shop.py",
        &[
            ("charge", "functional", "def test_new():\n    assert shop.charge(5) == 5\n"),
            ("refund", "resilient", refund),
        ],
    )
    .exits(1)
    .json();
    assert_eq!(
        (reasons(&verification), &verification["joint"]["all_closed"]),
        (vec!["accepted"; 2], &json!(false))
    );
    std::fs::remove_file(project.outside.join("candidate0")).unwrap();
    project.sm("verify shop.py --proposals ../proposals.json").exits(2).says("candidate0: No such file");
}

#[test]
fn reading_a_functions_text_closes_nothing_in_typescript() {
    let project = Project::of_case("ecmascript/five-levels-ts");
    let candidate = "import { expect, test } from 'vitest';\ntest('text', () => {\n  shop.charge(5);\n  expect(shop.charge.toString()).toContain('return amount');\n});\n";
    assert_eq!(
        reasons(&verify(&project, "shop.ts", &[("charge", "functional", candidate)]).exits(1).json()),
        ["not-closed"]
    );
}

#[test]
fn explain_names_the_killer_and_the_bystanders() {
    let project = Project::of_case("python/five-levels");
    project
        .sm("explain discount")
        .exits(0)
        .prints("killed by test_shop.py::test_discount_is_not_negative")
        .prints("survived test_shop.py::test_discount")
        .prints("+ rate = 1.0");
    project.sm("explain shop.py::discont").exits(2).says("did you mean `discount`?");
}
