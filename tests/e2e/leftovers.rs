//! A survivor meets the many readers of a registry only if it leaves something else there than the real code does.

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
fn the_readers_of_a_registry_run_only_when_it_differs() {
    let project = Project::new(&[("app.py", APP), ("test_app.py", TESTS)]);
    assert_eq!(project.sm("map --json").exits(0).cells()["enrol/behavioral"], "proven");

    let greet = project.sm("explain greet -vvv --no-cache").exits(0).says("survived");
    let runs = Vec::from_iter(greet.stderr.lines().filter(|line| line.contains("mutant run")));
    assert!(!runs.is_empty() && runs.iter().all(|run| run.contains("after 1 tests")), "{runs:#?}");
}
