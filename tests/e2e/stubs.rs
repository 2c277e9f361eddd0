//! A stub follows the tests that are there, and is accepted once its placeholders are filled.

use serde_json::{Value, json};
use sm_tests::{Project, Ran, tools};

use crate::harness::Sm;

fn gap<'a>(plan: &'a Value, node: &str, level: &str) -> &'a Value {
    let is_it = |item: &&Value| {
        item["node_id"].as_str().unwrap().ends_with(&format!("::{node}")) && item["level"] == level
    };
    plan["items"]
        .as_array()
        .unwrap()
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("no {node} at {level} in {plan:#}"))
}

fn filled(gap: &Value, fills: &[(&str, &str)]) -> Value {
    let fill = |stub: String, (placeholder, value): &(&str, &str)| {
        assert!(stub.contains(placeholder), "no {placeholder} in:\n{stub}");
        stub.replace(placeholder, value)
    };
    let candidate = fills.iter().fold(gap["stub"].as_str().unwrap().to_owned(), fill);
    json!({ "node_id": gap["node_id"], "level": gap["level"], "candidate_src": candidate })
}

fn apply(project: &Project, proposals: &[Value]) -> Ran {
    project.write("../proposals.json", json!(proposals).to_string());
    project.sm("verify --apply --proposals ../proposals.json")
}

const API: &str = "import logging\nROUTES = {}\n\nclass Refused(Exception): pass\n\n\
    def route(path):\n    return lambda view: ROUTES.setdefault(path, view)\n\n\
    @route('/total')\ndef total(query):\n    logging.info('adding')\n    return query['a'] + 1\n\n\
    @route('/name')\ndef name(query):\n    return 'shop'\n\n\
    def check(n):\n    if n < 0:\n        raise Refused()\n";
const TESTS: &str = "\u{feff}import unittest\nfrom web import api\n\nclass ApiTests(unittest.TestCase):\n    \
    def setUp(self):\n        self.get = lambda path, **query: api.ROUTES[path](query)\n\n    \
    def test_total(self):\n        answer = self.get('/total', a=1)\n\n    \
    def test_total_again(self):\n        self.get('/total', a=2)\n        self.get('/total', a=3)\n";

#[test]
fn python_stubs_follow_a_client_and_a_test_case() {
    let (tests, other) =
        (TESTS.replace('\n', "\r\n"), "from web import api\ndef test_a():\n    api.total({'a': 1})\n");
    let many = format!("{other}test_b = test_c = test_a\n");
    let project = Project::new(&[
        ("web/__init__.py", ""),
        ("web/api.py", API),
        ("test_api.py", &tests),
        ("test_all.py", &many),
    ]);
    let plan = project.sm("plan --json").exits(0).json();
    let total = gap(&plan, "total", "functional");
    assert_eq!(total["test_file"], "test_api.py");
    assert_eq!(total["example"]["source"], "def test_total(self):\n    answer = self.get('/total', a=1)");
    assert_eq!(total["example"]["missed"], "It still passes when line 12 becomes `return None`.");
    let broken = filled(gap(&plan, "check", "resilient"), &[("check(<n>)", "check(1)")]);
    apply(&project, &[broken]).exits(1).prints("suite-not-green: the candidate is broken");
    assert_eq!(project.read("test_api.py"), tests);
    let usurper =
        "class ApiTests(ApiTests):\n    def test_more(self):\n        assert self.get('/total', a=1) == 2\n";
    let usurper = json!({ "node_id": total["node_id"], "level": "functional", "candidate_src": usurper });
    apply(&project, &[usurper]).exits(2).says("would redefine `ApiTests`");
    let proposals = [
        filled(total, &[("<ACTUAL>", "answer"), ("<EXPECTED>", "2")]),
        filled(gap(&plan, "total", "observable"), &[("<LOGGER>", "None"), ("<MESSAGE>", "'adding'")]),
        filled(
            gap(&plan, "name", "functional"),
            &[("/total", "/name"), ("<ACTUAL>", "answer"), ("<EXPECTED>", "'shop'")],
        ),
        filled(gap(&plan, "check", "behavioral"), &[("<n>", "-1"), ("<ERROR_TYPE>", "api.Refused")]),
    ];
    apply(&project, &proposals).exits(0).prints("appended to test_api.py");
    let after = project.read("test_api.py");
    assert!(after.starts_with(&tests) && !after.replace("\r\n", "").contains('\n'), "{after}");
    assert_eq!(project.sm("map --json").cells()["name/functional"], "proven");
}

#[test]
fn javascript_stubs_follow_hooks_bring_their_imports_and_render_components() {
    let cart =
        "export class Cart {\n  size(extra) { return 2 + extra; }\n}\nexport const half = (n) => n / 2;\n";
    let tests = "import { beforeEach, describe, it } from 'vitest'\nimport { Cart } from '../src/cart.js'\n\n\
        describe('a cart', () => {\n  let cart\n  beforeEach(() => { cart = new Cart() })\n  it('has a size', () => { cart.size(1) })\n})\n";
    let view =
        "export default function Badge({ n }) { return <b>{n}</b>; }\nexport const useCount = (n) => n;\n";
    let project = Project::new(&[
        ("src/cart.js", cart),
        ("src/badge.jsx", view),
        ("test/cart.test.js", tests),
        ("package.json", "{}"),
    ]);
    project.use_packages(&tools::vitest(4));
    let plan = project.sm("plan --json").exits(0).json();
    let stub = |node| gap(&plan, node, "functional")["stub"].as_str().unwrap();
    assert!(
        stub("Badge").contains("import Badge from \"../src/badge\"")
            && stub("Badge").contains("render(<Badge "),
        "{}",
        stub("Badge")
    );
    assert!(
        stub("useCount").contains("{ renderHook }")
            && stub("useCount").contains("renderHook(() => useCount(<n>))")
    );
    let proposals = [
        filled(gap(&plan, "Cart.size", "functional"), &[("<extra>", "1"), ("<EXPECTED>", "3")]),
        filled(gap(&plan, "half", "functional"), &[("<n>", "8"), ("<EXPECTED>", "4")]),
    ];
    let mut alone = proposals[1].clone();
    alone["candidate_src"] = alone["candidate_src"].as_str().unwrap().replace("it(", "it.only(").into();
    apply(&project, &[alone]).exits(1).prints("has a size from running");
    apply(&project, &[&proposals[..], &proposals[1..]].concat()).exits(0);
    assert_eq!(project.read("test/cart.test.js").matches("half(8)").count(), 1);
    assert_eq!(project.read("test/cart.test.js").matches("import { expect }").count(), 1);
    assert_eq!(project.sm("map --json").cells()["half/functional"], "proven");
}

#[test]
fn jest_stubs_require_what_they_lack_and_spy_with_jest() {
    let cart =
        "exports.size = (n) => { console.warn('sizing'); return 2 + n; };\nexports.half = (n) => n / 2;\n";
    let tests = "const { size } = require('./cart');\n\ntest('has a size', () => { size(1); });\n";
    let project = Project::new(&[("cart.js", cart), ("cart.test.js", tests), ("package.json", "{}")]);
    project.write("sm.toml", "runner = \"tape\"");
    project.use_packages(&tools::packages("jest30"));
    project.sm("plan").exits(2).says("no runner `tape`");
    project.write("sm.toml", "runner = \"jest\"");
    let plan = project.sm("plan --json").exits(0).json();
    let mut half = filled(gap(&plan, "half", "functional"), &[("<n>", "8"), ("<EXPECTED>", "4")]);
    half["candidate_src"] =
        half["candidate_src"].as_str().unwrap().replace("{ half }", "{ size, half }").into();
    let warns = filled(gap(&plan, "size", "observable"), &[("<n>", "1"), ("<MESSAGE>", "'sizing'")]);
    apply(&project, &[half, warns]).exits(0);
    let after = project.read("cart.test.js");
    assert!(
        after.contains("half } = require(\"./cart\")") && after.contains("jest.spyOn(console"),
        "{after}"
    );
}
