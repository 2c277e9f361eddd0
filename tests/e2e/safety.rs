//! `sm` costs its user no work: no save, no commit, and no rows in a database.

use std::process::{Child, Stdio};

use rustix::process::Signal;
use sm_tests::signals::{processes_in, send, storm, wait_until};
use sm_tests::{Project, Ran, tools};

use crate::harness::Sm;

const ADD: (&str, &str) = ("calc.py", "def add(a, b):\n    return a + b\n");

fn start(project: &Project, line: &str) -> Child {
    project.sm_command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn no_save_and_no_process_is_lost_to_a_signal_at_any_moment() {
    assert!(storm(env!("CARGO_BIN_EXE_sm").as_ref(), 8, 2026).starts_with("8 runs"));
}

#[test]
fn a_signal_ends_every_worker_and_what_it_started() {
    let module = "import subprocess\n\ndef run(n):\n    subprocess.run(['sleep', '600' if n < 0 else '0'])\n";
    let test = "import calc\n\ndef test_run():\n    calc.run(1)\n";
    let project =
        Project::new(&[("calc.py", module), ("test_calc.py", test), ("sm.toml", "limits.seconds = 300")]);
    let before = project.snapshot();
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::KILL, None)] {
        let mut sm = start(&project, "map calc.py");
        let is_sleeping = |line: &String| line.starts_with("sleep\x00600");
        wait_until("the mutant never ran", || processes_in(&project).iter().any(is_sleeping));
        send(&sm, signal);
        assert_eq!(sm.wait().unwrap().code(), code);
        wait_until("a worker is left", || processes_in(&project).is_empty());
        assert!(project.snapshot() == before);
    }
}

#[test]
fn tests_that_run_git_from_a_hook_do_not_reach_the_users_repository() {
    let test = "import subprocess, calc\n\ndef test_git(tmp_path):\n    \
        subprocess.run('git init -q && git -c user.name=T -c user.email=t@example.invalid commit -q --allow-empty -m x', \
        shell=True, cwd=tmp_path, check=True)\n    assert calc.add(1, 2) == 3\n";
    let project = Project::new(&[("app/calc.py", ADD.1), ("app/test_calc.py", test)]);
    project.commit();
    project.edit("app/calc.py", "a + b", "b + a");
    for line in ["review HEAD --fail-on-regression", "map --diff HEAD --fail-on-gap"] {
        let variables =
            [("GIT_DIR", project.root.join(".git")), ("GIT_INDEX_FILE", project.root.join(".git/index"))];
        Ran::of(project.sm_command(line).envs(variables).current_dir(project.root.join("app"))).exits(0);
    }
    assert_eq!(project.git(&["rev-list", "--count", "HEAD"]), "1\n");
}

/// A project whose one test has a fixture that writes `up` and `down` to `../log`. That file is in the system's
/// temporary folder, and stands for a database.
fn with_fixture(language: &str, body: &str) -> Project {
    let python = format!(
        "import os, time, pytest\nOUT = os.environ['OUTSIDE']\nfrom app import spin\n\n@pytest.fixture(scope='session')\ndef row():\n    \
        open(OUT + '/log', 'a').write('up ')\n    yield\n    time.sleep(float(open(OUT + '/teardown').read()))\n    \
        open(OUT + '/log', 'a').write('down ')\n\ndef test_spin(row):\n    {body}\n\ndef test_more(row):\n    pass\n"
    );
    let typescript = format!(
        "import fs from 'node:fs';\nimport {{ afterAll, beforeAll, test }} from 'vitest';\nimport {{ spin }} from './app';\n\
        const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));\n\
        beforeAll(() => fs.appendFileSync(process.env.OUTSIDE + '/log', 'up '));\n\
        afterAll(async () => {{ await sleep(fs.readFileSync('../teardown', 'utf8')); fs.appendFileSync(process.env.OUTSIDE + '/log', 'down '); }}, 1e6);\n\
        test('spins', async () => {{ {body} }}, 1e6);\n"
    );
    let project = Project::new(&[("../log", ""), ("../teardown", "0")]);
    if language == "python" {
        project.write("app.py", "def spin(n):\n    while n > 0:\n        n = abs(n) - 1\n");
        project.write("test_app.py", python);
    } else {
        project.write("app.js", "export function spin(n) {\n  while (n > 0) n = n - 1;\n}\n");
        project.write("app.test.js", typescript);
        project.write("package.json", "{}");
        project.use_packages(&tools::vitest(4));
    }
    project
}

#[test]
fn an_interrupt_lets_fixtures_tear_down_and_a_second_does_not_wait() {
    for (language, body) in [("python", "time.sleep(600)"), ("javascript", "await sleep(600)")] {
        for (teardown_seconds, signals, log) in [("0.3", 1, "up down "), ("3", 2, "up ")] {
            let project = with_fixture(language, body);
            project.write("../teardown", teardown_seconds);
            let mut sm = start(&project, "map");
            wait_until("the fixture was never set up", || project.read("../log") == "up ");
            for signal in [Signal::TERM, Signal::INT].into_iter().take(signals) {
                send(&sm, signal);
            }
            assert!(matches!(sm.wait().unwrap().code(), Some(130 | 143)));
            wait_until("a worker is left", || processes_in(&project).is_empty());
            assert_eq!(project.read("../log"), log, "{language}");
        }
    }
}

#[test]
fn a_mutant_that_is_stopped_for_time_still_tears_down() {
    for language in ["python", "javascript"] {
        let project = with_fixture(language, "spin(3)");
        project.sm("map -vv").exits(0).says("it ran out of time");
        let log = project.read("../log");
        assert_eq!(log, "up down ".repeat(log.matches("up").count()), "{language}");
    }
}

#[test]
fn control_characters_do_not_reach_annotations() {
    let module = "def f(a):\n    return a + len('\u{1b}[31m\u{7}')\n";
    let project =
        Project::new(&[("app.py", module), ("test_app.py", "import app\ndef test_f():\n    app.f(1)\n")]);
    project.sm("map --json --annotations ../annotations").exits(0);
    let annotations = project.read("../annotations");
    assert!(
        annotations.contains("\\u{1b}[31m") && !annotations.contains(['\u{1b}', '\u{7}']),
        "{annotations}"
    );
}

#[test]
fn a_detector_of_blocking_calls_does_not_see_the_hooks() {
    let test = "import asyncio\nfrom blockbuster import blockbuster_ctx\n\nasync def body():\n    import calc\n    \
        open('made.txt', 'w').close()\n    return calc.add(1, 2)\n\ndef test_add():\n    with blockbuster_ctx():\n        \
        assert asyncio.run(body()) == 3\n";
    let project = Project::new(&[ADD, ("test_calc.py", test)]);
    let environment = tools::python("blockbuster", "pytest coverage blockbuster");
    let ran = Ran::of(project.sm_command("map --json").env("VIRTUAL_ENV", environment)).exits(0);
    assert_eq!(ran.cells()["add/behavioral"], "proven");
}

#[test]
fn rows_that_another_program_commits_during_a_run_stay() {
    let test = "import os, sqlite3, time, calc\n\ndef test_add():\n    sqlite3.connect('data.db').close()\n    \
        open(os.environ['OUTSIDE'] + '/connected', 'w').close()\n    while os.path.exists('../wait'):\n        time.sleep(0.01)\n    \
        assert calc.add(1, 2) == 3\n";
    let project = Project::new(&[ADD, ("test_calc.py", test), ("../wait", "")]);
    let python = |code: &str| {
        let mut command = std::process::Command::new("python3");
        let script = format!("import sqlite3\ndb = sqlite3.connect('data.db', isolation_level=None)\n{code}");
        command
            .args(["-uc", &script])
            .current_dir(&project.root)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        command.spawn().unwrap()
    };
    python("db.executescript('pragma journal_mode = wal; create table t (n)')").wait().unwrap();
    let sm = start(&project, "map -j1");
    wait_until("the test never ran", || project.root.join("../connected").exists());
    let mut server = python("db.execute('insert into t values (7)'); print(); input()");
    std::io::Read::read_exact(server.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    std::fs::remove_file(project.root.join("../wait")).unwrap();
    sm.wait_with_output().unwrap();
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(python("print(*db.execute('select n from t'))").wait_with_output().unwrap().stdout, b"(7,)\n");
}

#[test]
fn an_interrupt_during_a_unittest_set_up_skips_the_test_and_not_its_teardown() {
    let test = "import os, time, unittest, calc\n\ndef log(word):\n    print(word, end=' ', file=open(os.environ['OUTSIDE'] + '/log', 'a'))\n\n\
        class Add(unittest.TestCase):\n    def setUp(self):\n        log('up')\n        time.sleep(1)\n    \
        def tearDown(self):\n        log('down')\n    def test_add(self):\n        time.sleep(600)\n";
    let project = Project::new(&[ADD, ("test_calc.py", test), ("../log", "")]);
    let mut sm = start(&project, "map");
    wait_until("the test was never set up", || project.read("../log") == "up ");
    send(&sm, Signal::INT);
    assert_eq!((sm.wait().unwrap().code(), project.read("../log").as_str()), (Some(130), "up down "));
}
