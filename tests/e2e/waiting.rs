//! What happens while a map is being made: progress, a budget, Ctrl-C, a save, and `sm watch`.

use sm_tests::{Project, Ran, Running, tools};

use crate::harness::Sm;

const WAITING: &str = "Waiting for a save";

/// The mutants of `quick.py` are killed at once, and then those of `slow.py`, which take a second each.
fn project() -> Project {
    let tests = "import time, pytest, quick, slow\n\ndef test_quick():\n    assert quick.f(1) == 2\n\n\
        @pytest.mark.parametrize('n', range(25))\ndef test_other(n): pass\n\n\
        def test_slow():\n    assert slow.g(1) == 3 or time.sleep(0.5)\n";
    let (quick, slow) = ("def f(a):\n    return a + 1\n", "def g(a):\n    return a + 1 + 1\n");
    Project::new(&[("quick.py", quick), ("slow.py", slow), ("test_both.py", tests), ("README.md", "")])
}

/// A map that has judged the two mutants of `quick.py`, and not yet the others.
fn half_done(project: &Project, command: &str) -> Running {
    let running = Running::start(project.sm_command(&format!("{command} -vv --jobs 1")));
    (0..2).for_each(|_| drop(running.until("killed by test_both.py::test_quick")));
    running
}

#[test]
fn a_pipe_hears_how_long_is_left() {
    Ran::of(project().sm_command("map --jobs 1").env("SM_TEST_HEARTBEAT_SECONDS", "0.1"))
        .says(" of 5 mutants tried, about ");
}

#[test]
fn a_budget_leaves_the_rest_untried_and_the_next_run_goes_on() {
    let project = project();
    let cut = project.sm("map --json --budget 0s").exits(0).says("the budget ran out with 5 mutants untried");
    assert_eq!(cut.cells()["f/functional"], "no-signal");
    let table = project.sm("map --budget 0s").prints("Not tried yet: 4 cells").stdout;
    assert!(!table.contains("was not tried"), "{table}");
    let whole = project.sm("map --json --budget 10m");
    assert_eq!(whole.cells()["f/functional"], "proven");
}

#[test]
fn an_unfinished_map_passes_no_gate_and_gets_no_verified_receipt() {
    let project = project();
    let is_verified = |receipt| project.read(receipt).contains(r#""outcome":"verified""#);
    project.write("cut.json", project.sm("map quick.py --json --budget 0s --receipt cut.receipt").stdout);
    project.write("whole.json", project.sm("map quick.py --json --receipt whole.receipt").stdout);
    assert_eq!(["cut.receipt", "whole.receipt"].map(is_verified), [false, true]);
    for (maps, code) in [("cut.json whole.json", 1), ("whole.json cut.json", 1), ("whole.json whole.json", 0)]
    {
        for view in ["", " --markdown"] {
            let shown = project.sm(&format!("delta {maps}{view}")).exits(0).stdout;
            assert_eq!(shown.contains("is not complete"), code == 1, "{shown}");
        }
        let gated =
            project.sm(&format!("delta {maps} --fail-on-regression --receipt delta.receipt")).exits(code);
        assert_eq!(
            (gated.stderr.contains("cut short"), is_verified("delta.receipt")),
            (code == 1, code == 0)
        );
    }
}

#[test]
fn a_map_is_unfinished_while_code_that_coverage_missed_is_still_to_be_tried() {
    let project = Project::new(&[
        ("app.py", "def f(a):\n    return a + 1\n"),
        ("test_app.py", "import app\ndef test(): pass\n"),
    ]);
    project.sm("map --rubric 4 --json --budget 0s").prints(r#""unfinished":true"#);
    assert!(!project.sm("map --rubric 4 --json --budget 10m").exits(0).stdout.contains("unfinished"));
}

#[test]
fn an_interrupted_map_resumes() {
    let project = project();
    assert_eq!(half_done(&project, "map").interrupt(), Some(130));
    assert!(!project.sm("map quick.py -v").says(" to try").stderr.contains("and 0 known"));
}

#[test]
fn a_save_during_a_map_leaves_it_true_of_the_files_before() {
    let project = project();
    let mut running = half_done(&project, "map");
    project.write("README.md", "More.\n");
    project.edit("slow.py", "1 + 1", "2");
    assert_eq!(running.wait(), Some(0));
    project.edit("slow.py", "2", "1 + 1");
    project.sm("map -v").says("nothing has changed");
}

#[test]
fn watch_drops_stale_work_shows_what_each_save_does_and_outlives_a_red_suite() {
    let project = project();
    let mut watch = half_done(&project, "watch");
    project.edit("test_both.py", "assert slow.g(1) == 3 or time.sleep(0.5)", "slow.g(1)");
    let first = watch.until(WAITING);
    assert!(first.contains("2 mutants killed, 3 survived"), "{first}");

    let after = |path: &str, text: &str, news: &str| {
        project.write(path, text);
        let said = watch.until(WAITING);
        assert!(said.contains(news), "{said}");
    };
    let test = "import slow\n\ndef test_g():\n    assert slow.g(1) == 3\n";
    after("new/test_g.py", &test.replace('3', "4"), "the suite is red");
    after("new/test_g.py", "def test_g(:\n", "SyntaxError");
    after("new/test_g.py", test, "closed slow.py:2 functional, g: no test noticed `return None`");
    after("quick.py", "def f(a):\n    return a + 1 if a else 0 * a\n", "opened quick.py:2 behavioral");
    after("new/test_g.py", &format!("{test}    open('page.html')\n"), "the suite is red");
    after("page.html", "<b>", "No gap opened or closed");
    // A change at once would be taken for that of a log.
    std::thread::sleep(std::time::Duration::from_secs(1));
    after("page.html", "<i>", "No gap opened or closed");
    assert_eq!(watch.interrupt(), Some(130));
}

#[test]
fn watch_answers_before_it_confirms() {
    let module = "def f(a):\n    return a\n\ndef g(a):\n    return a + a\n\nTWO = g(1)\n";
    let project =
        Project::new(&[("app.py", module), ("test_app.py", "import app\n\ndef test_f():\n    app.f(1)\n")]);
    let watch = Running::start(project.sm_command("watch --jobs 1"));
    watch.until(WAITING);
    project.edit("test_app.py", "app.f(1)", "assert app.f(app.TWO) == 2");
    let first = watch.until("Now confirming");
    assert!(first.contains("closed app.py:2") && first.contains("1 mutant killed, 2 survived"), "{first}");
    let second = watch.until(WAITING);
    assert!(
        second.contains("closed app.py:5") && second.contains("3 mutants killed, 0 survived"),
        "{second}"
    );
}

/// The workers start before the save, and must still meet the code and the settings that it brings.
#[test]
fn workers_that_waited_for_a_save_see_all_of_it() {
    let follows = |project: &Project, [module, settings]: [&str; 2], excluding_all: &str| {
        let watch = Running::start(project.sm_command("watch -v"));
        watch.until(WAITING);
        project.edit(module, "* 2", "* 2 + 0");
        let said = watch.until(WAITING);
        assert!(said.contains("the workers were waiting") && said.contains("* 2 - 0"), "{said}");
        project.write(settings, excluding_all);
        let said = watch.until(WAITING);
        assert!(said.contains("no test"), "{said}");
    };
    let test = "import app\n\ndef test_f():\n    assert app.f(3) == 6\n";
    let project = Project::new(&[
        ("app.py", "def f(a):\n    return a * 2\n"),
        ("test_app.py", test),
        ("pytest.ini", ""),
    ]);
    follows(&project, ["app.py", "pytest.ini"], "[pytest]\npython_functions = none\n");

    let test = "import { expect, test } from 'vitest';\nimport { f } from './app.js';\ntest('f', () => expect(f(3)).toBe(6));\n";
    let project = Project::new(&[
        ("app.js", "export function f(a) {\n  return a * 2;\n}\n"),
        ("app.test.js", test),
        ("package.json", "{}"),
        ("vitest.config.mjs", "export default {};\n"),
    ]);
    project.use_packages(&tools::vitest(4));
    follows(&project, ["app.js", "vitest.config.mjs"], "export default { test: { include: ['none'] } };\n");

    let test = "const { f } = require('./app.js');\ntest('f', () => expect(f(3)).toBe(6));\n";
    let project = Project::new(&[
        ("app.js", "exports.f = (a) => {\n  return a * 2;\n};\n"),
        ("app.test.js", test),
        ("package.json", "{}"),
        ("jest.config.js", "module.exports = {};\n"),
    ]);
    project.use_packages(&tools::packages("jest30"));
    follows(&project, ["app.js", "jest.config.js"], "module.exports = { testMatch: ['**/none'] };\n");
}
