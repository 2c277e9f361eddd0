//! Projects that have their own runner, layout or way of running.

use sm_tests::{Project, tools};

use crate::harness::{Sm, scenarios};

scenarios! {
    "projects": init_maps_scaffolding pytest_toml;
    and class_field_names forked_tests jest_sequencer mocha node_test pragma_at_the_top python_files
}

#[test]
fn node_test_stops_a_test_that_waits_for_ever_and_a_failure_that_leaves_a_server_open() {
    let tests = "const { test } = require('node:test'), { tell, two } = require('./m');
        const open = () => require('net').createServer().listen(0);
        test('waits', (_, done) => { const server = open(); tell(() => server.close(done)); });
        test('fails', () => { const server = open(); require('assert').equal(two(), 2); server.close(); });";
    let project = Project::new(&[
        ("package.json", r#"{ "scripts": { "test": "node --test" } }"#),
        (
            "m.js",
            "exports.tell = function tell(f) {\n  f();\n};\nexports.two = function two() {\n  return 2;\n};\n",
        ),
        ("m.test.js", tests),
    ]);
    project
        .sm("map --rubric 3 -vv")
        .exits(0)
        .prints("0 gaps, 0 no-signal")
        .says("killed by m.test.js > fails");
}

#[test]
fn a_timing_test_in_a_later_file_of_mochas_meets_its_delay() {
    let timed = "const { twice } = require('../app');\nit('is quick', () => {\n  const start = performance.now();\n  \
        twice(1);\n  if (performance.now() - start > 900) throw new Error('slow');\n});\n";
    let project = Project::new(&[
        ("package.json", r#"{ "scripts": { "test": "mocha" } }"#),
        ("app.js", "function twice(n) {\n  return n * 2;\n}\nmodule.exports = { twice };\n"),
        ("test/a.js", "const rows = [1, 2].map(require('../app').twice);\nit('is first', () => {});\n"),
        ("test/b.js", timed),
    ]);
    project.use_packages(&tools::packages("mocha"));
    assert_eq!(project.sm("map app.js --rubric 3 --json").exits(0).cells()["twice/performant"], "proven");
}

#[test]
fn mocha_and_node_test_agree_with_isolation_and_verify_a_test() {
    use crate::harness::check_case;

    let edge = [("mocha", "it"), ("node-test", "test")];
    for (name, start) in edge {
        let case = sm_tests::Case::open(&format!("projects/{name}"));
        check_case(&case, "--isolate", &[]);
        let checks = "assert.ok(isLarge(101)); assert.ok(!isLarge(100));";
        case.project.write("../new.txt", format!("{start}('has an edge', () => {{ {checks} }});\n"));
        let file = if name == "mocha" { "lib/numbers.js" } else { "numbers.js" };
        let proposal = serde_json::json!([{
            "node_id": format!("{file}::isLarge"), "level": "behavioral", "candidate": "new.txt",
        }]);
        case.project.write("../proposals.json", proposal.to_string());
        case.project.sm("verify --rubric 3 --proposals ../proposals.json").exits(0).prints("accepted");
    }
}
