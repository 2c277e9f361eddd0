//! What one test leaves for another: it may kill a mutant, and may undo a cached kill.

use sm_tests::Project;

use crate::harness::Sm;

const APP: &str = "\
SEEN = []

def enrol(name, years):
    SEEN.append({'name': name, 'months': years * 12})

def greet(name):
    SEEN.append({'name': name, 'months': 0})
    return 'hello ' + name
";

const TESTS: &str = "\
import time
import pytest
import app

def test_enrol():
    app.enrol('Ada', 3)

def test_greet():
    app.greet('Bo')

@pytest.mark.parametrize('number', range(30))
def test_others(number):
    time.sleep(0.005)
    app.SEEN.append(number)

def test_the_first():
    assert app.SEEN[0]['months'] == 36
";

#[test]
fn a_test_that_only_reads_a_registry_kills() {
    let project = Project::new(&[("app.py", APP), ("test_app.py", TESTS)]);
    assert_eq!(project.sm("map --json").exits(0).cells()["enrol/behavioral"], "proven");
}

#[test]
fn so_does_one_that_reads_a_global_or_a_wide_fixture() {
    let app = "QUEUES = [[], [], []]\n\ndef put(queues, n):\n    queues[n + 1].append('job')\n";
    let readers = "@pytest.mark.parametrize('n', range(30))\ndef test_others(queues, n):\n    time.sleep(0.005)\n\n\
        def test_last(queues):\n    assert queues == [[], [], ['job']]\n";
    for (scope, value) in [("function", "app.QUEUES"), ("session", "[[], [], []]")] {
        let tests = format!(
            "import time, pytest, app\n\n@pytest.fixture(scope='{scope}')\ndef queues():\n    return {value}\n\n\
            def test_put(queues):\n    app.put(queues, 1)\n\n{readers}"
        );
        let project = Project::new(&[("app.py", app), ("test_app.py", &tests)]);
        assert_eq!(project.sm("map --json").exits(0).cells()["put/behavioral"], "proven", "{scope}");
    }
}

#[test]
fn a_cached_kill_falls_with_any_earlier_test_that_prepares_what_its_killer_reads() {
    let app = "MODE = {}\n\ndef relax():\n    MODE['lax'] = False\n\ndef limit(n):\n    return n + 1\n";
    let tests = "import pytest, app\n\ndef test_first():\n    app.relax()\n\n\
        @pytest.mark.parametrize('n', range(25))\ndef test_between(n):\n    app.MODE['n'] = n\n\n\
        def test_last():\n    assert app.limit(3) == 4 or app.MODE['lax']\n";
    for [file, old, new] in
        [["app.py", "False", "True"], ["test_app.py", "app.relax()", "app.MODE['lax'] = True"]]
    {
        let project = Project::new(&[("app.py", app), ("test_app.py", tests)]);
        assert_eq!(project.sm("map --json").cells()["limit/behavioral"], "proven");
        project.edit(file, old, new);
        assert_eq!(project.sm("map --json").cells()["limit/behavioral"], "gap-unasserted", "{file}");
    }
}
