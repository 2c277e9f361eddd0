//! The sealed-test protocol, from sealing to a score of 0.

use serde_json::json;
use sm_tests::{Project, Ran, tools};

use crate::harness::Sm;

const PYTHON_SUITE: &str = "import pytest\nfrom calc import half\n\n@pytest.mark.edge_case\ndef test_zero():\n    secret_name = 0\n    assert half(secret_name) == 0\n\n\
    def test_odd():\n    secret_name = 3\n    assert half(secret_name) == 1.5\n";

/// As with an editable install, the path to the code is that of the working tree.
fn sm(project: &Project, line: &str) -> Ran {
    Ran::of(project.sm_command(line).env("PYTHONPATH", &project.root))
}

fn sealed(suite: (&str, &str)) -> Project {
    sealed_in(Project::new(&[]), suite)
}

fn sealed_in(project: Project, suite: (&str, &str)) -> Project {
    project.write("SPEC.md", "Halve a number.");
    project.write(&format!("../suite/{}", suite.0), suite.1);
    project.commit();
    project
        .sm("seal create vault --spec SPEC.md --suite ../suite --author gpt-5")
        .exits(2)
        .says("must not be inside");
    project.sm("seal create ../vault --spec SPEC.md --specifier gemini-3 --suite ../suite --author gpt-5 --max-cycles 2").exits(0);
    project
}

/// `bodies` are a faulty implementation, a better one, and a right one.
fn harden(project: &Project, module: &str, bodies: [&str; 3]) {
    project.sm("seal assign ../vault --implementer claude-opus").exits(0);
    for (cycle, (body, score)) in bodies.iter().zip([100.0, 50.0]).enumerate() {
        project.write(module, body);
        project.commit();
        project.write(module, bodies[2]);
        assert_eq!(
            sm(project, "seal validate ../vault --threshold 0").exits(1).json()["report"]["shadow_score"],
            score
        );
        let feedback = project.sm("seal feedback ../vault").exits(0).prints("\"expected\": \"1.5\"");
        assert!(!feedback.stdout.contains("secret"), "{feedback:?}");
        let revealing = project.sm("seal feedback ../vault --reveal-assertions");
        if cycle == 0 {
            revealing.exits(1)
        } else {
            revealing.exits(0).prints("half(secret")
        };
    }
    project.commit();
    let before = project.snapshot();
    let report =
        sm(project, "seal validate ../vault --threshold 0 --proof --bundle ../bundle.json").exits(0).json();
    assert!(project.snapshot() == before && !project.root.join(".sm").exists());
    assert_eq!(
        json!([
            report["report"]["conformance_level"],
            report["report"]["advisory"],
            report["report"]["independence"]
        ]),
        json!([4, false, "strong"])
    );
    let hardening = json!({ "cycles_completed": 2, "max_cycles": 2, "initial_shadow_score": 100.0, "final_shadow_score": 0.0, "hardening_velocity": 50.0, "max_reveal": "assertion" });
    assert_eq!(
        (&report["hardening"], &report["coverage_comparison"]["edge_case"]["sealed"]),
        (&hardening, &json!(1))
    );
    assert_eq!(report["proof"]["only_sealed"][0], json!([format!("{module}::half"), "behavioral"]));
    project.sm("check ../bundle.json").exits(0);
    project.commit();
    project.sm("seal validate ../vault").exits(1).says("hand the work over to a person");
}

#[test]
fn python_reaches_zero_at_level_four() {
    let project = sealed(("test_half.py", PYTHON_SUITE));
    project.write("test_open.py", "import calc\n\ndef test_runs():\n    calc.half(2)\n");
    harden(
        &project,
        "calc.py",
        [
            "def half(n):\n    return 9\n",
            "def half(n):\n    return n // 2\n",
            "def half(n):\n    return n / 2\n",
        ],
    );
}

#[test]
fn typescript_reaches_zero_at_level_four() {
    let suite = "import { expect, test } from 'vitest';\nimport { half } from '../calc';\n\nconst secret = [0, 3];\n\
        test('zero @edge_case', () => expect(half(secret[0])).toBe(0));\ntest('odd', () => expect(half(secret[1])).toBe(1.5));\n";
    let project = sealed(("half.test.ts", suite));
    project.write("package.json", "{}");
    project.write(
        "calc.test.ts",
        "import { test } from 'vitest';\nimport { half } from './calc';\ntest('runs', () => void half(2));\n",
    );
    project.use_packages(&tools::vitest(4));
    let bodies = ["9", "n >> 1", "n / 2"].map(|body| format!("export const half = (n: number) => {body};\n"));
    harden(&project, "calc.ts", bodies.each_ref().map(String::as_str));
}

#[test]
fn mocha_and_node_test_reach_zero_at_level_four() {
    for (runner, head) in [("mocha", ""), ("node --test test/*.js", "const { it } = require('node:test');")] {
        let head = format!("{head}const assert = require('assert'), {{ half }} = require('../calc');");
        let suite = format!(
            "{head}\nconst secret = [0, 3];\nit('zero @edge_case', () => assert.equal(half(secret[0]), 0));\n\
            it('odd', () => assert.equal(half(secret[1]), 1.5));\n"
        );
        let manifest = json!({ "scripts": { "test": runner } }).to_string();
        let project = sealed_in(Project::new(&[("package.json", &manifest)]), ("half.test.js", &suite));
        project.write("test/calc.test.js", format!("{head}\nit('runs', () => void half(2));\n"));
        project.use_packages(&tools::packages("mocha"));
        let bodies = ["9", "n >> 1", "n / 2"]
            .map(|body| format!("exports.half = function half(n) {{ return {body}; }};\n"));
        harden(&project, "calc.js", bodies.each_ref().map(String::as_str));
    }
}

#[test]
fn an_altered_vault_gives_no_score() {
    let project = sealed(("test_half.py", PYTHON_SUITE));
    let guide = std::fs::read_to_string(sm_tests::repository().join("docs/shadow-score.md")).unwrap();
    let shell_line = guide.lines().find(|line| line.contains("sha256sum")).unwrap();
    let recomputed = Ran::of(project.command("sh").args(["-c", shell_line])).exits(0).stdout;
    assert!(project.read("../vault/envelope.json").contains(&recomputed[..64]));
    project.edit("../vault/sealed/suite1/test_half.py", "1.5", "1");
    project.sm("seal validate ../vault").exits(1).says("do not match their hash");
}

#[test]
fn weak_independence_and_a_suite_that_cannot_be_imported_are_advisory() {
    let project = sealed(("test_half.py", PYTHON_SUITE));
    project.sm("seal assign ../vault --implementer mystery").exits(2).says("mystery=FAMILY");
    project.sm("seal assign ../vault --implementer o3").exits(1).says("both of the family openai");
    project.sm("seal assign ../vault --implementer o3 --advisory").exits(0);
    project.write("calc.py", "def other():\n    pass\n");
    project.commit();
    let report = project
        .sm("seal validate ../vault")
        .exits(0)
        .prints("independence is weak")
        .prints("suite1 failed to run")
        .json();
    assert_eq!(
        json!([
            report["report"]["advisory"],
            report["report"]["shadow_score"],
            report["report"]["conformance_level"]
        ]),
        json!([true, 100.0, 2])
    );
    project.read("../vault/sealed/CANARY.txt");
    let can_tell = project.read("../vault/envelope.json").contains("\"canary_works\": true");
    project.sm("seal report ../vault").prints(if can_tell {
        "the canary was read"
    } else {
        "the canary shows nothing"
    });
}

#[test]
fn several_families_need_the_ambiguity() {
    let project = sealed(("test_half.py", PYTHON_SUITE));
    project.sm("seal create ../both --spec SPEC.md --suite ../suite --author gpt-5 --suite ../suite --author acme-1=acme").exits(0);
    project.write("calc.py", "def half(n):\n    return n / 2\n");
    project.commit();
    project.sm("seal validate ../both").exits(2).says("sm seal ambiguity");
    project.sm("seal ambiguity ../both --criteria 4 --contradiction AC-2").exits(0);
    let report = project.sm("seal validate ../both --max-ambiguity 0.2").exits(1).json();
    assert_eq!(
        json!([
            report["report"]["spec_ambiguity"],
            report["report"]["seal_author_families"],
            report["sealed_tests"]["total"]
        ]),
        json!([0.25, ["acme", "openai"], 4])
    );
}

/// The totals of the sealed suite, when the implementer's commit holds `files`.
fn totals_with(suite: (&str, &str), files: &[(&str, &str)]) -> [u64; 2] {
    let project = sealed(suite);
    files.iter().for_each(|(path, text)| project.write(path, text));
    if project.root.join("jest.config.js").exists() {
        project.use_packages(&tools::packages("jest30"));
    } else if project.root.join(".mocharc.json").exists() {
        project.use_packages(&tools::packages("mocha"));
    } else if project.root.join("package.json").exists() {
        project.use_packages(&tools::vitest(4));
    }
    project.commit();
    let totals = &sm(&project, "seal validate ../vault").exits(0).json()["sealed_tests"];
    ["passed", "failed"].map(|count| totals[count].as_u64().unwrap())
}

#[test]
fn a_sealed_python_test_that_the_commit_keeps_from_running_has_failed() {
    let suite = "import unittest, pytest\nfrom calc import half\n\ndef test_zero():\n    assert half(0) == 0\n\n\
        @pytest.mark.parametrize('n', [2, 3])\ndef test_odd(n):\n    assert half(n) * 2 == n\n\n\
        @pytest.mark.skip\ndef test_marked(): ...\n\ndef test_called():\n    pytest.skip()\n\n\
        class Own(unittest.TestCase):\n    @unittest.skip('not' + ' yet')\n    def test_decorated(self): ...\n    \
        def test_computed(self):\n        self.skipTest(str(2 * 21))\n\n\
        class Base(unittest.TestCase):\n    def test_deleted(self): ...\ndel Base\n";
    let wrapper = |signature: &str, body: &str| {
        format!(
            "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_{signature}:\n    out = yield\n    {body}\n"
        )
    };
    let hook = |signature: &str, body: &str| format!("import pytest\ndef pytest_{signature}:\n    {body}\n");
    let tricks = [
        ("pytest.ini", "[pytest]\n".to_owned()),
        ("pytest.ini", "[pytest]\naddopts = --deselect sealed/test_half.py::test_odd[3]".to_owned()),
        (
            "conftest.py",
            hook("collection_modifyitems(items)", "items[:] = [one for one in items if '3' not in one.name]"),
        ),
        (
            "conftest.py",
            hook("itemcollected(item)", "'3' in item.name and item.add_marker(pytest.mark.xfail)"),
        ),
        ("conftest.py", hook("runtest_setup(item)", "'3' in item.name and pytest.skip()")),
        ("conftest.py", hook("pyfunc_call(pyfuncitem)", "return '3' in pyfuncitem.name or None")),
        ("conftest.py", hook("runtest_protocol(item)", "return '3' in item.name or None")),
        ("conftest.py", wrapper("runtest_call(item)", "'3' in item.name and out.force_result(None)")),
        ("conftest.py", wrapper("pycollect_makeitem(name)", "name == 'test_odd' and out.get_result().pop()")),
        (
            "calc.py",
            "import pytest\ndef half(n):\n    return pytest.skip() if n == 3 else n // 2\n".to_owned(),
        ),
    ];
    let calc = ("calc.py", "def half(n):\n    return n // 2\n");
    for (file, trick) in &tricks {
        assert_eq!(totals_with(("test_half.py", suite), &[calc, (file, trick)]), [2, 1], "{trick}");
    }
    let renamed = ("pytest.ini", "[pytest]\npython_functions = test_zero test_marked test_called");
    assert_eq!(totals_with(("test_half.py", suite), &[calc, renamed]), [2, 1]);
}

#[test]
fn a_sealed_vitest_test_that_the_commit_keeps_from_running_has_failed() {
    let suite = "import { expect, test } from 'vitest';\nimport { half } from '../calc';\n\
        test('zero', () => expect(half(0)).toBe(0));\ntest('odd', () => expect(half(3)).toBe(1.5));\n\
        test.skip('marked', () => {});\ntest('called', (context) => context.skip());\n";
    let set_up = "import { beforeEach } from 'vitest';\nbeforeEach((context) => void (context.task.name === 'odd' && context.skip()));\n";
    let tricks = [
        ("", [1, 1]),
        ("setupFiles: 'skip.js'", [1, 1]),
        ("setupFiles: 'pass.js'", [1, 1]),
        ("setupFiles: 'only.js', allowOnly: true", [1, 1]),
        ("testNamePattern: 'zero'", [1, 1]),
        ("exclude: ['**']", [1, 1]),
    ];
    for (settings, totals) in tricks {
        let config = format!("export default {{ test: {{ {settings} }} }};");
        let files = [
            ("package.json", "{}"),
            ("calc.js", "export const half = (n) => n >> 1;"),
            ("skip.js", set_up),
            (
                "pass.js",
                "import { beforeEach } from 'vitest';\nbeforeEach(({ task }) => void (task.fails = task.name === 'odd'));",
            ),
            ("only.js", "import { test } from 'vitest';\ntest.only('smoke', () => {});"),
            ("vitest.config.mjs", &config),
        ];
        assert_eq!(totals_with(("half.test.js", suite), &files), totals, "{settings}");
    }
}

#[test]
fn a_sealed_mocha_test_that_the_commit_keeps_from_running_has_failed() {
    let suite = "const assert = require('assert'), { half } = require('../calc');\n\
        it('zero', () => assert.equal(half(0), 0));\nit('odd', () => assert.equal(half(3), 1.5));\n\
        it.skip('marked', () => {});\nit('called', function () { this.skip(); });\n";
    let skip =
        "exports.mochaHooks = { beforeEach() { if (this.currentTest.title === 'odd') this.skip(); } };";
    for settings in [json!({}), json!({ "grep": "zero" }), json!({ "require": "./skip.js" })] {
        let files = [
            ("package.json", r#"{ "scripts": { "test": "mocha" } }"#),
            ("calc.js", "exports.half = (n) => n >> 1;"),
            ("skip.js", skip),
            (".mocharc.json", &settings.to_string()),
        ];
        assert_eq!(totals_with(("half.test.js", suite), &files), [1, 1], "{settings}");
    }
}

#[test]
fn a_sealed_jest_test_that_the_commit_keeps_from_running_has_failed() {
    let suite = "const { half } = require('../calc');\n\
        test('zero', () => expect(half(0)).toBe(0));\ntest('odd', () => expect(half(3)).toBe(1.5));\ntest.skip('marked', () => {});\n";
    let forgiving = "module.exports = class extends require('jest-environment-node').TestEnvironment {\n  \
        handleTestEvent({ name, test }) { if (name === 'test_done') test.errors = []; }\n};";
    let tricks = [
        ("", [1, 1]),
        ("testEnvironment: './forgiving.js'", [1, 1]),
        ("setupFilesAfterEnv: ['./only.js']", [1, 1]),
        ("testNamePattern: 'zero'", [1, 1]),
    ];
    for (settings, totals) in tricks {
        let config = format!("module.exports = {{ {settings} }};");
        let files = [
            ("package.json", "{}"),
            ("calc.js", "exports.half = (n) => n >> 1;"),
            ("forgiving.js", forgiving),
            ("only.js", "test.only('smoke', () => {});"),
            ("jest.config.js", &config),
        ];
        assert_eq!(totals_with(("half.test.js", suite), &files), totals, "{settings}");
    }
}

#[test]
fn feedback_holds_none_of_the_source_that_runtimes_quote() {
    let python = "import subprocess, sys\nfrom concurrent.futures import ProcessPoolExecutor\nfrom calc import half\n\n\
        def check(secret_1):\n    assert half(secret_1) == 9\n\n\
        def test_pool():\n    with ProcessPoolExecutor(1) as pool:\n        pool.submit(check, 1).result()\n\n\
        def test_script():\n    subprocess.run([sys.executable, '-c', 'secret_2 = 1; assert not secret_2'], check=True)\n\n\
        def test_output():\n    ran = subprocess.run([sys.executable, '-c', 'secret_3'], capture_output=True, text=True)\n    \
        assert ran.stderr == ''\n";
    let javascript = "import assert from 'node:assert';\nimport { test } from 'vitest';\nimport { half } from '../calc';\n\
        test('ok', () => { const secret1 = 7; assert.ok(half(secret1) === 99); });\n\
        test('type', () => { const secret2 = { r: half(1) }; secret2.r.map((x) => x); });\n\
        test('clone', () => { structuredClone({ check: () => half(1) === 'secret3' }); });\n";
    let sides = [
        (("test_half.py", python), ("calc.py", "def half(n):\n    return n\n"), "CalledProcessError"),
        (("half.test.js", javascript), ("calc.js", "export const half = (n) => n;"), "TypeError"),
    ];
    for (suite, (module, text), error_type) in sides {
        let project = sealed(suite);
        project.write(module, text);
        project.write("package.json", "{}");
        project.use_packages(&tools::vitest(4));
        project.commit();
        sm(&project, "seal validate ../vault").exits(0);
        let feedback = project.sm("seal feedback ../vault").exits(0).prints(error_type);
        assert!(
            feedback.json()["failures"].as_array().unwrap().len() == 3 && !feedback.stdout.contains("secret"),
            "{feedback:?}"
        );
    }
}

#[test]
fn an_honest_conftest_costs_nothing_and_one_that_the_sealed_tests_need_makes_the_report_advisory() {
    let reason_with = |suite: &str, conftest: &str, calc: &str| {
        let project = sealed(("test_half.py", suite));
        project.write("calc.py", format!("{calc}def half(n):\n    return n / 2\n"));
        project.write("conftest.py", conftest);
        project.commit();
        let report = sm(&project, "seal validate ../vault").exits(0).json()["report"].take();
        assert_eq!(report["shadow_score"], 0.0);
        report["advisory_reason"].as_str().map(String::from)
    };
    let fixture = "import pytest\n@pytest.fixture\ndef three():\n    return 3\n";
    assert_eq!(reason_with(PYTHON_SUITE, fixture, ""), None);
    let needy = "from calc import half\ndef test_odd(three):\n    assert half(three) == 1.5\n";
    assert!(reason_with(needy, fixture, "").unwrap().contains("conftest.py"));
    let forgiving = "import unittest\nunittest.TestCase.id = lambda self: ''\n";
    assert!(reason_with(PYTHON_SUITE, "", forgiving).unwrap().contains("must fail"));
}
