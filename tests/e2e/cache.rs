//! A cached map always equals a fresh one.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sm_sdk::process::entries;
use sm_tests::{Project, Ran, tools};

use crate::harness::{Sm, library};

/// Each edit changes what some mutant does, and is undone by making it again the other way.
const EDITS: [(&str, &str, &str); 10] = [
    ("calc.py", "n * unit()", "n + unit()"),
    ("calc.py", "return 1 # unit", "return 2 # unit"),
    ("calc.py", "return 7 # only a mutant", "return 0 # only a mutant"),
    ("calc.py", "return 1 # only a survivor", "return 9 # only a survivor"),
    ("test_calc.py", "calc.shift(offset) >= 0", "calc.shift(offset) >= 5"),
    ("conftest.py", "return 5", "return 6"),
    ("ignored/data.txt", "0", "3"),
    ("pytest.ini", "-k test", "-k scale"),
    ("../packages/limits.py", "LEAST = 1", "LEAST = 0"),
    ("../rubric.toml", r#""+" = "-""#, r#""+" = "*""#),
];

fn project() -> Project {
    let calc = "def unit():\n    return 1 # unit\n\ndef other():\n    return 7 # only a mutant comes here\n\n\
        def scale(n):\n    return n * unit()\n\ndef shift(n):\n    return n + 1\n\ndef pad(n, by):\n    return n + by\n\n\
        def pick(n):\n    return 0 if n > 0 else other()\n\n\
        def spare():\n    return 1 # only a survivor comes here from test_route\n\n\
        def choose():\n    return int if 1 < 2 else spare\n\nROUTE = choose()\n";
    let tests = "import time\nimport calc, limits\n\ndef test_route():\n    assert calc.ROUTE() < 5\n\n\
        def test_slow():\n    time.sleep(0.05)\n\ndef test_scale():\n    assert calc.scale(4) >= 4\n\n\
        def test_shift(offset):\n    assert calc.shift(offset) >= 0\n\ndef test_pad():\n    assert calc.pad(1, int(open('ignored/data.txt').read())) >= limits.LEAST\n\n\
        def test_pick():\n    assert calc.pick(1) == 0\n\n\
        def test_spare():\n    assert calc.spare()\n";
    let conftest = "import pytest\n\n@pytest.fixture\ndef offset():\n    return 5\n";
    let rest = [
        ("ignored/data.txt", "0"),
        (".gitignore", "ignored\n"),
        ("pytest.ini", "[pytest]\naddopts = -k test\n"),
    ];
    let project = Project::new(
        &[&[("calc.py", calc), ("test_calc.py", tests), ("conftest.py", conftest)][..], &rest].concat(),
    );
    project.write("../rubric.toml", include_str!("../../rubric/v2.toml"));
    project.write("sm.toml", "rubric = '../rubric.toml'\ninterpreter = '../environment/bin/python'\n");
    Ran::of(project.command("python3").args(["-m", "venv", "--without-pip", "../environment"])).exits(0);
    let packages =
        |environment: &Path| entries(&environment.join("lib")).next().unwrap().join("site-packages");
    let own = packages(&project.outside.join("environment"));
    std::os::unix::fs::symlink(own, project.outside.join("packages")).unwrap();
    project.write("../packages/pytest.pth", packages(&tools::pytest()).to_str().unwrap());
    project.write("../packages/limits.py", "LEAST = 1\n");
    project
}

fn toggle(project: &Project, (file, one, other): (&str, &str, &str)) {
    if project.read(file).contains(one) {
        project.edit(file, one, other)
    } else {
        project.edit(file, other, one)
    }
}

proptest! {
    #![proptest_config(Config { cases: 1, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn edits_that_reach_a_mutant_by_a_detour_never_leave_a_stale_verdict(edits in Just(EDITS.to_vec()).prop_shuffle()) {
        let project = project();
        project.sm("map --json").exits(0);
        for edit in edits {
            toggle(&project, edit);
            prop_assert_eq!(project.sm("map --json").exits(0).stdout, project.sm("map --json --no-cache").stdout, "after {:?}", edit);
        }
    }
}

#[test]
fn only_what_an_edit_can_reach_is_tried_again() {
    let project = project();
    project.sm("map -v").says("12 mutants to try, and 0 known");
    project.write("map.json", project.sm("map -v --json").says("nothing has changed").stdout);
    project.sm("map -v").says("nothing has changed");
    project.edit("calc.py", "return n + 1", "# before\n    return n + 2  # after");
    project.sm("map -v").says("2 mutants to try, and 10 known");
}

#[test]
fn a_survivor_falls_with_an_edit_to_a_function_that_only_it_calls() {
    let project = project();
    assert_eq!(project.sm("map --json").cells()["choose/behavioral"], "gap-unasserted");
    project.edit("calc.py", "return 1 # only a survivor", "return 2 # only a survivor");
    project.sm("map --json -v").says("1 mutant to try");
    project.edit("calc.py", "return 2 # only a survivor", "return 9 # only a survivor");
    assert_eq!(project.sm("map --json").cells()["choose/behavioral"], "proven");
}

#[test]
fn a_kill_in_a_thread_rests_on_just_the_functions_that_it_entered() {
    let app = "def other():\n    return 7\n\ndef apart():\n    return 1\n\ndef pick(n):\n    return 0 if n > 0 else other()\n";
    let tests = "import app, pytest\nfrom concurrent.futures import ThreadPoolExecutor\n\n\
        def test_pick():\n    with ThreadPoolExecutor() as pool:\n        assert pool.submit(app.pick, 1).result() == 0\n\n\
        @pytest.mark.parametrize('n', range(25))\ndef test_apart(n):\n    assert app.apart()\n";
    let project = Project::new(&[("app.py", app), ("test_app.py", tests)]);
    assert_eq!(project.sm("map --json").cells()["pick/behavioral"], "proven");
    project.edit("app.py", "return 1", "return 2");
    project.sm("map -v").says("1 mutant to try");
    project.edit("app.py", "return 7", "return 0");
    assert_eq!(project.sm("map --json").cells()["pick/behavioral"], "gap-unasserted");
}

#[test]
fn a_map_alone_spares_the_mutants_that_change_no_verdict() {
    let project = Project::new(&[
        ("loose.py", "def loose(n):\n    return n + 1 + 2 + 3\n"),
        ("test_loose.py", "from loose import loose\n\ndef test_loose():\n    assert loose(50)\n"),
    ]);
    let spared = project.sm("map --json --jobs 1").exits(0).stdout;
    project.sm("map -v").says("2 mutants to try, and 2 known").prints("3 survived");
    assert_eq!(project.sm("map --json -vv").stdout, spared);
}

#[test]
fn another_build_of_an_adapter_trusts_nothing() {
    let project = project();
    let map = |more: &[u8]| {
        let build = [&std::fs::read(library("sm_adapter_python")).unwrap(), more].concat();
        project.write("../libsm_adapter_python.so", build);
        Ran::of(project.sm_command("map -v").env("SM_ADAPTER_PATH", &project.outside))
    };
    map(b"").exits(0);
    map(b"").says("nothing has changed");
    map(b"\0").says("and 0 known");
}

#[test]
fn a_variable_that_makes_the_cache_start_anew_is_named() {
    let project = project();
    let map =
        |token| Ran::of(project.sm_command("map -v").env("DEPLOY_TOKEN", token).env("PYENV_DIR", token));
    map("first").exits(0);
    map("second").says("these variables have changed: DEPLOY_TOKEN\n").says("and 0 known");
    map("first").says("nothing has changed");
}

#[test]
fn a_damaged_cache_is_rebuilt_and_a_cut_one_resumes() {
    let project = project();
    let fresh = project.sm("map --json -vv").stdout;
    let damage = |is_log_too: bool| {
        let inside =
            |path: std::path::PathBuf| if path.is_dir() { entries(&path).collect() } else { vec![path] };
        for file in entries(&project.root.join(".sm/cache")).flat_map(inside).flat_map(inside) {
            let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
            let is_cut = file.ends_with("outcomes") && !is_log_too;
            std::fs::write(
                &file,
                if is_cut { text[..text.len() - 9].to_owned() } else { text.replace("outcome", "outcone") },
            )
            .unwrap();
        }
    };
    damage(false);
    assert_eq!(project.sm("map --json -vv").says("1 mutant to try, and 11 known").stdout, fresh);
    damage(true);
    let [one, other] = std::thread::scope(|threads| {
        [(); 2].map(|()| threads.spawn(|| project.sm("map --json").stdout)).map(|run| run.join().unwrap())
    });
    assert_eq!([&one, &other], [&fresh; 2]);
}

#[test]
fn a_checkout_without_room_for_the_cache_works() {
    let project = project();
    project.write(".sm", "a file, where the folder would be");
    assert_eq!(project.sm("map --json").cells()["pick/behavioral"], "proven");
}

/// `f` is proven only while `condition` holds. The suite is too large to be run whole for each mutant.
fn guarded(condition: &str) -> Project {
    let tests = format!(
        "import ctypes, glob, importlib.util, pathlib, subprocess, pytest, app\n\n\
        @pytest.mark.parametrize('n', range(25))\ndef test_other(n): pass\n\n\
        def test_f():\n    strict = {condition}\n    assert app.f(1) == 2 or not strict\n"
    );
    let app = "def f(a):\n    return a + 1\n\ndef g():\n    'Strict.'\n    yield\n";
    Project::new(&[
        ("app.py", app),
        ("test_app.py", &tests),
        (".gitignore", "local*\n"),
        ("local/flag", ""),
        ("data", "1"),
    ])
}

#[test]
fn the_cache_sees_each_way_in_which_a_test_can_depend_on_the_project() {
    let remove =
        |path: &'static str| move |project: &Project| std::fs::remove_file(project.root.join(path)).unwrap();
    let empty = |project: &Project| project.write("data", "");
    type Change<'a> = &'a dyn Fn(&Project);
    let ways: [(&str, Change<'_>); 8] = [
        ("pathlib.Path('local/flag').exists()", &remove("local/flag")),
        ("glob.glob('local/*')", &remove("local/flag")),
        ("not importlib.util.find_spec('local_more')", &|project| project.write("local_more.py", "")),
        ("(c := ctypes.CDLL(None)).read(c.open(b'data', 0), ctypes.create_string_buffer(1), 1)", &empty),
        ("subprocess.check_output(['cat', 'data'])", &empty),
        ("app.g.__doc__ == 'Strict.'", &|project| project.edit("app.py", "Strict", "Loose")),
        ("app.g()", &|project| project.edit("app.py", "yield", "pass")),
        ("'yield' + chr(10) in open('app.py').read()", &|project| project.edit("app.py", "yield", "yield 1")),
    ];
    for (condition, change) in ways {
        let project = guarded(condition);
        assert_eq!(project.sm("map app.py --json").cells()["f/functional"], "proven", "{condition}");
        change(&project);
        assert_eq!(project.sm("map app.py --json").cells()["f/functional"], "gap-unasserted", "{condition}");
    }
}

#[test]
fn a_test_that_walks_the_whole_project_does_not_depend_on_git_or_on_the_cache() {
    let project = guarded("'tool' in [path.name for path in pathlib.Path().rglob('*') if path.is_file()]");
    project.write("node_modules/tool", "");
    project.commit();
    assert_eq!(project.sm("map app.py --json").cells()["f/functional"], "proven");
    project.write(".git/ORIG_HEAD", "");
    project.sm("map app.py --json -v").says("nothing has changed");
    std::fs::remove_file(project.root.join("node_modules/tool")).unwrap();
    assert_eq!(project.sm("map app.py --json").cells()["f/functional"], "gap-unasserted");
}

#[test]
fn a_folder_that_is_named_like_site_packages_hides_no_data_file() {
    let mut project = guarded("open('local/flag').read() == ''");
    std::fs::create_dir(project.outside.join("my-packages")).unwrap();
    std::fs::rename(&project.root, project.outside.join("my-packages/app")).unwrap();
    project.root = project.outside.join("my-packages/app");
    assert_eq!(project.sm("map --json").cells()["f/functional"], "proven");
    project.write("local/flag", "loose");
    assert_eq!(project.sm("map --json").cells()["f/functional"], "gap-unasserted");
}

#[test]
fn the_cache_serves_other_commands_and_another_checkout() {
    let mut project = Project::of_case("python/five-levels");
    project.write("README.md", "A shop.\n");
    project.commit();
    project.sm("map").exits(0);
    project.write("README.md", "A small shop.\n");
    for command in ["map shop.py", "plan", "explain total"] {
        project.sm(&format!("{command} -v")).exits(0).says("nothing has changed");
    }
    let said = project.sm("review main -v").exits(0).stderr;
    assert_eq!(said.matches("nothing has changed").count(), 2, "no test runs on either side: {said}");
    Ran::of(project.command("cp").args(["-R", ".", "../elsewhere"])).exits(0);
    project.root = project.outside.join("elsewhere");
    project.sm("map -v").says("nothing has changed");
}

/// After `change`, the cached map must equal a fresh one, and not be as it was.
fn notices(files: &[(&str, &str)], change: impl Fn(&Project)) {
    let project = Project::new(files);
    if files.iter().any(|(path, _)| path.ends_with(".js")) {
        project.write("package.json", r#"{ "type": "module" }"#);
        project.write(
            "vitest.config.js",
            "export default { test: { globals: true, includeSource: ['*.js'] } };",
        );
        project.use_packages(&tools::vitest(4));
    }
    let before = project.sm("map --json").exits(0).stdout;
    change(&project);
    let (cached, fresh) = (project.sm("map --json"), project.sm("map --json --no-cache"));
    assert_eq!((cached.code, &cached.stdout), (fresh.code, &fresh.stdout), "{files:?}");
    assert_ne!(before, fresh.stdout, "{files:?}");
}

#[test]
fn an_edit_to_one_python_test_shows_in_the_tests_that_lean_on_it() {
    const APP: (&str, &str) = ("app.py", "USERS = []\n\ndef count():\n    return len(USERS)\n");
    let padding = "\nimport pytest, time\n@pytest.mark.parametrize('n', range(9))\ndef test_other(n): time.sleep(0.01)\n";
    let after = |tests: &str, old: &str, new: &str| {
        notices(&[APP, ("test_app.py", &format!("{tests}{padding}"))], |project| {
            project.edit("test_app.py", old, new)
        });
    };
    let (add, count) =
        ("def test_add():\n    app.USERS.append(1)\n", "def test_count():\n    assert app.count() == 1\n");
    after(&format!("import app\n{add}{count}"), "app.USERS.append(1)", "pass");
    after(&format!("import app\n{add}{count}"), &format!("{add}{count}"), &format!("{count}{add}"));
    after("def test_import():\n    import app\n", "import app", "pass");
    let database = "import pytest, sqlite3\n@pytest.fixture(scope='session')\ndef db():\n    return sqlite3.connect(':memory:')\n\
        def test_empty(db):\n    assert not db.execute('select * from sqlite_master').fetchall()\n";
    after(
        database,
        "def test_empty",
        "def test_table(db):\n    db.execute('create table t(a)')\ndef test_empty",
    );
}

#[test]
fn the_cache_sees_what_vitest_finds_and_runs_by_itself() {
    const DOUBLE: (&str, &str) = ("math.js", "export const double = (n) => n * 2;\n");
    let with_test = |test: &str, more: (&str, &str), change: &dyn Fn(&Project)| {
        notices(
            &[DOUBLE, ("a.test.js", &format!("import {{ double }} from './math.js';\n{test}")), more],
            change,
        );
    };
    let (nothing, leaning) =
        (("notes", ""), "let r;\nit('a', () => { r = double(3); });\nit('b', () => expect(r).toBe(6));\n");
    with_test(leaning, nothing, &|project| project.edit("a.test.js", "double(3);", "double(3); r = 6;"));
    with_test(leaning, nothing, &|project| {
        project.edit("a.test.js", "it('b'", "it('c', () => { r = 6; });\nit('b'")
    });
    let cases = "for (const c of Object.values(import.meta.glob('./cases/*.json', { eager: true }))) it('a', () => expect(double(c.n)).toBe(4));";
    with_test(cases, ("cases/a.json", r#"{"n": 2}"#), &|project| {
        project.write("cases/b.json", r#"{"n": 3}"#)
    });
    let mocked =
        "import { n } from './db.js';\nvi.mock('./db.js');\nit('a', () => expect(double(n)).toBe(4));";
    with_test(mocked, ("db.js", "export const n = 2;"), &|project| {
        project.write("__mocks__/db.js", "export const n = 3;")
    });
    let threaded = "import { Worker } from 'node:worker_threads';\nimport { once } from 'node:events';\n\
        it('a', async () => expect((await once(new Worker('./job.js'), 'message'))[0]).toBe(double(1)));";
    let job = "import { parentPort } from 'node:worker_threads';\nparentPort.postMessage(2);\n";
    with_test(threaded, ("job.js", job), &|project| project.edit("job.js", "(2)", "(3)"));
    let in_source =
        "export const one = () => 1;\nif (import.meta.vitest) it('is there', () => { one(); });\n";
    let user = "import { one } from './one.js';\nit('a', () => expect(double(one())).toBe(2));";
    with_test(user, ("one.js", in_source), &|project| project.edit("one.js", "=> 1", "=> 2"));
}
