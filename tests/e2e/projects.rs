//! Projects that have their own runner, layout or way of running.

use crate::harness::scenarios;

scenarios! {
    "projects": init_maps_scaffolding pytest_toml;
    and class_field_names forked_tests jest_sequencer mocha node_test pragma_at_the_top python_files
}

#[test]
fn node_test_stops_a_test_that_waits_for_ever_and_a_failure_that_leaves_a_server_open() {
    use crate::harness::Sm;

    let tests = "const { test } = require('node:test'), { tell, two } = require('./m');
        const open = () => require('net').createServer().listen(0);
        test('waits', (_, done) => { const server = open(); tell(() => server.close(done)); });
        test('fails', () => { const server = open(); require('assert').equal(two(), 2); server.close(); });";
    let project = sm_tests::Project::new(&[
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
fn mocha_and_node_test_agree_with_isolation_and_verify_a_test() {
    use crate::harness::{Sm, check_case};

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
