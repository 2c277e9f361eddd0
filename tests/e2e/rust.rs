//! Crates and workspaces under `cargo test`.

use sm_tests::{Case, Project};

use crate::harness::{Sm, check_case, check_steps};

#[test]
fn switches_give_the_map_that_a_build_for_each_mutant_gives() {
    let case = Case::open("rust/crate");
    assert_eq!(check_case(&case, "", &[]), check_case(&case, "--isolate", &[]));
}

#[test]
fn a_workspace_maps_as_it_is_and_the_cache_follows_its_edits() {
    check_steps(&Case::open("rust/workspace"), "");
}

#[test]
fn a_filled_stub_closes_its_gap_and_joins_the_tests_of_its_file() {
    let module = "pub fn twice(n: u32) -> u32 {\n    n * 2\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn runs() {\n        super::twice(3);\n    }\n}\n";
    let manifest = "[package]\nname = 'sums'\nedition = '2024'\n";
    let project =
        Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", module), ("sm.toml", "rubric = 4")]);
    let item = project.sm("plan --json").exits(0).json()["items"][0].take();
    let test = item["stub"].as_str().unwrap().replace("<n>", "3").replace("<EXPECTED>", "6");
    let proposals =
        serde_json::json!([{ "node_id": item["node_id"], "level": item["level"], "candidate_src": test }]);
    project.write("../proposals.json", proposals.to_string());
    project.sm("verify --proposals ../proposals.json --apply").exits(0).prints("accepted");
    assert!(project.read("src/lib.rs").ends_with("        assert_eq!(super::twice(3), 6);\n    }\n}\n"));
    project.edit("src/lib.rs", "n * 2", "n * two");
    project.sm("map").exits(3).says("do not compile").says("two");
}

#[test]
fn the_switches_are_blamed_only_for_a_test_that_cargo_passes() {
    let module = "pub fn one() -> u32 {\n    1\n}\n\n#[test]\nfn passes() {}\n\n#[test]\nfn fails() {\n    assert_eq!(one(), 2);\n}\n";
    let manifest = "[package]\nname = 'sums'\nedition = '2024'\n";
    let project = Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", module)]);
    project.sm("map").exits(3).says("red on the real code");
    project.edit(
        "src/lib.rs",
        "assert_eq!(one(), 2)",
        "assert!(!include_str!(\"lib.rs\").contains(concat!(\"::pick\", \"(\")))",
    );
    project.sm("map").exits(3).says("passes by itself");
}

#[test]
fn a_harness_that_lists_thousands_of_tests_is_run_whole() {
    let manifest = "[package]\nname = 'sums'\nedition = '2024'\n[[test]]\nname = 'many'\nharness = false\n";
    let harness = r#"fn main() {
        assert!(!std::env::args().any(|word| word == "--exact"));
        (0..2000).for_each(|number| println!("case {number}: test"));
        assert_eq!(sums::one(), 1);
    }"#;
    let project = Project::new(&[
        ("Cargo.toml", manifest),
        ("src/lib.rs", "pub fn one() -> u32 {\n    1\n}\n"),
        ("tests/many.rs", harness),
    ]);
    assert_eq!(project.sm("map --json").exits(0).cells()["one/functional"], "proven");
    project.edit("tests/many.rs", "assert_eq!(sums::one(), 1)", "sums::one()");
    project.commit();
    project.write("tests/many.rs", harness.replace("2000", "2001"));
    project.sm("verify").exits(0).prints("accepted").prints("tests/many.rs (2001)");
}
