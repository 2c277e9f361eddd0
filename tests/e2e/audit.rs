//! `sm map --audit`, and other ways in which the quick path is kept from proving too much.

use sm_tests::{Project, tools};

use crate::harness::Sm;

const ADD: (&str, &str) = ("calc.py", "def add(a, b):\n    return a + b\n");

#[test]
fn an_audit_passes_when_isolation_gives_the_same_outcomes() {
    let project =
        Project::new(&[ADD, ("test_calc.py", "import calc\ndef test_add():\n    assert calc.add(1, 0)\n")]);
    project.sm("map --audit 1").exits(0).says("agrees on 1 of 1 outcome");
    project.sm("map --audit 50").exits(0).says("agrees on 2 of 2 outcomes");
    project.sm("map --audit 0").exits(2);
}

#[test]
fn an_audit_fails_on_a_cached_outcome_that_no_longer_holds() {
    let test =
        "import os, calc\ndef test_add():\n    assert calc.add(1, 2) == 3 or os.path.exists('../lenient')\n";
    let project = Project::new(&[ADD, ("test_calc.py", test)]);
    project.sm("map").exits(0);
    project.write("../lenient", "");
    project.sm("map --audit 50").exits(1).says("in isolation: survived").says("agrees on 0 of 2 outcomes");
}

#[test]
fn a_test_gets_the_same_random_numbers_in_each_run_of_one_command() {
    let test = "import os, random, calc\ndef test_add():\n    calc.add(1, 2)\n    print(random.random(), file=open(os.environ['OUTSIDE'] + '/log', 'a'))\n";
    let project = Project::new(&[ADD, ("test_calc.py", test), ("../log", "")]);
    let numbers = || {
        project.write("../log", "");
        project.sm("map --no-cache").exits(0);
        // Those of the baseline, and of the two searches. The test shares a file, so its fresh runs are not seeded.
        let first = Vec::from_iter(project.read("../log").lines().take(3).map(String::from));
        assert_eq!(first, [&*first[0]; 3]);
        first
    };
    assert_ne!(numbers(), numbers());
}

#[test]
fn a_program_that_a_plugin_starts_to_report_a_failure_does_not_void_the_kill() {
    let conftest =
        "import os\ndef pytest_runtest_makereport(call):\n    if call.excinfo:\n        os.system('true')\n";
    let test = "import calc\ndef test_add():\n    assert calc.add(1, 2) == 3\n";
    let project = Project::new(&[ADD, ("test_calc.py", test), ("conftest.py", conftest)]);
    project.sm("map --fail-on-no-signal --fail-on-gap").exits(0);
}

#[test]
fn a_question_to_the_system_is_no_program_of_the_mutants() {
    let calc =
        "import platform\ndef name(given):\n    return given if given != '' else platform.processor()\n";
    let test = "import calc\ndef test_name():\n    assert calc.name('box') == 'box'\n";
    Project::new(&[("calc.py", calc), ("test_calc.py", test)]).sm("map --fail-on-no-signal").exits(0);
}

#[test]
fn fixtures_are_torn_down_after_a_mutant_that_loops_in_a_thread() {
    let calc = "def down(n):\n    while n > 0:\n        n = abs(n) - 1\n";
    let test = "import os, pytest, calc\nfrom concurrent.futures import ThreadPoolExecutor\n\
        @pytest.fixture\ndef pool():\n    print('up', file=open(os.environ['OUTSIDE'] + '/log', 'a'))\n    \
        with ThreadPoolExecutor() as pool:\n        yield pool\n    print('down', file=open(os.environ['OUTSIDE'] + '/log', 'a'))\n\
        def test_down(pool):\n    pool.submit(calc.down, 2).result()\n";
    let limits = ("sm.toml", "[limits]\nseconds = 0.2\n");
    let project = Project::new(&[("calc.py", calc), ("test_calc.py", test), limits, ("../log", "")]);
    project.sm("map -vv").exits(0).says("it ran out of time");
    let log = project.read("../log");
    assert_eq!(log.matches("up").count(), log.matches("down").count(), "{log}");
}

#[test]
fn the_user_is_told_when_runs_are_slower_or_differ_from_their_own() {
    let test = "import threading, calc\nthreading.Thread(target=threading.Event().wait, daemon=True).start()\n\
        def test_add():\n    assert calc.add(1, 2) == 3\n";
    Project::new(&[ADD, ("test_calc.py", test)]).sm("map").exits(0).says("may start a thread");
    let test = "import os, pytest, calc\n@pytest.mark.parametrize('n', range(10))\n\
        def test_add(n):\n    open(os.environ['OUTSIDE'] + '/shop.db', 'w')\n    assert calc.add(1, 2) == 3\n";
    let project = Project::new(&[ADD, ("test_calc.py", test)]);
    project.sm("map --jobs 2").exits(0).says("10 of 10 tests take turns").says("shop.db");
    let project = Project::new(&[
        ("package.json", "{}"),
        ("vitest.config.mjs", "export default { test: { isolate: false, globals: true } };"),
        ("calc.js", "export function nothing() {}"),
        ("calc.test.js", "import { nothing } from './calc';\ntest('it', () => nothing());"),
    ]);
    project.use_packages(&tools::vitest(4));
    project.sm("map").exits(0).says("`isolate: false`");
}

#[test]
fn a_flaky_test_is_named_and_proves_nothing_then_or_later() {
    // It checks nothing of the code. Once `../runs` exists, it fails every other time.
    let test = "import os, calc\nRUNS = os.environ['OUTSIDE'] + '/runs'\ndef test_moody():\n    calc.add(1, 2)\n    if os.path.exists(RUNS):\n        \
        open(RUNS, 'a').write('x')\n        assert os.path.getsize(RUNS) % 2\n\
        def test_steady():\n    calc.add(1, 2)\n";
    let project = Project::new(&[ADD, ("test_calc.py", test), ("../runs", "")]);
    let ran =
        project.sm("map --json --jobs 1").exits(0).says("1 flaky test").says("test_calc.py::test_moody");
    assert_eq!(ran.cells()["add/behavioral"], "gap-unasserted");
    std::fs::remove_file(project.outside.join("runs")).unwrap();
    assert_eq!(project.sm("map --json -vv").exits(0).cells(), ran.cells());
}
