//! Broken code runs in a copy, and reaches nothing of the user's. The copy is faithful.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use sm_tests::{Project, Ran, tools};

use crate::harness::{Sm, check_scenario, scenarios};

scenarios! {
    "sandbox":
        absolute_path_in_a_child branch_switch_mixes_map c_code_overwrites_file child_git_discards_work copy_is_faithful
        database_outside_project mutant_calls_a_service new_file_in_home node_child_deletes_data refusal_is_no_kill
        review_needs_checkout review_with_submodule unconfigure_clean_up_skipped vite_writes_in_node_modules;
    and fake_files ids_hold_the_path
}

const ADD: (&str, &str) = ("calc.py", "def add(a, b):\n    return a + b\n");
const WITHOUT_SECCOMP: (&str, &str) = ("SM_TEST_WITHOUT_SECCOMP", "1");

fn check_all(names: &str, variables: &[(&str, &str)]) {
    names.split(' ').for_each(|name| check_scenario(&format!("sandbox/{name}"), variables));
}

#[test]
fn an_older_landlock_or_none_is_enough_beside_seccomp() {
    for version in ["4", "0"] {
        check_all(
            "absolute-path-in-a-child copy-is-faithful refusal-is-no-kill",
            &[("SM_TEST_LANDLOCK_ABI", version)],
        );
    }
}

#[test]
fn landlock_alone_keeps_what_protection_it_can() {
    let names = "absolute-path-in-a-child copy-is-faithful database-outside-project mutant-calls-a-service \
        vite-writes-in-node-modules";
    check_all(names, &[("SM_TEST_LANDLOCK_ABI", "4"), WITHOUT_SECCOMP]);
}

#[test]
fn with_no_help_from_the_kernel_the_copy_and_the_hooks_remain_and_sm_says_so() {
    let variables = [("SM_TEST_LANDLOCK_ABI", "0"), WITHOUT_SECCOMP];
    let names = "child-git-discards-work copy-is-faithful database-outside-project mutant-calls-a-service \
        new-file-in-home node-child-deletes-data";
    check_all(names, &variables);
    let project =
        Project::new(&[ADD, ("test_calc.py", "import calc\ndef test_add():\n    calc.add(1, 2)\n")]);
    let said = Ran::of(project.sm_command("map").envs(variables)).exits(0).stderr;
    assert_eq!(said.matches("neither Landlock nor seccomp").count(), 1, "{said}");
    Ran::of(project.sm_command("doctor").envs(variables)).exits(0).prints("! writes: not confined");
    project.sm("doctor").exits(0).prints("✓ writes: confined");
}

/// A folder that is neither in the project, in the home nor in the system's temporary folder.
fn elsewhere() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir_in("/var/tmp").unwrap();
    let real = folder.path().canonicalize().unwrap();
    (folder, real)
}

#[test]
fn a_path_that_the_suite_needs_is_named_with_the_key_that_allows_it() {
    let (_folder, place) = elsewhere();
    let test = format!(
        "import calc\ndef test_add():\n    open({:?}, 'w').close()\n    assert calc.add(1, 2) == 3\n",
        place.join("log")
    );
    let project = Project::new(&[ADD, ("test_calc.py", &test)]);
    project.sm("map").exits(3).says(place.join("log").to_str().unwrap()).says("`writable` in sm.toml");
    project.write("sm.toml", format!("writable = [{place:?}]"));
    assert_eq!(project.sm("map --json").exits(0).cells()["add/behavioral"], "proven");
}

#[test]
fn a_mutant_changes_no_mode_and_no_time_and_signals_no_other_program() {
    let mut other = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    let body =
        |name: &str, deed: &str| format!("def {name}(n):\n    if n > 5:\n        os.system('{deed}')\n");
    let module = [
        "import os\n".to_owned(),
        body("lock", "chmod 0 $OUTSIDE/notes"),
        body("stamp", "touch -d 2001-01-01 $OUTSIDE/notes"),
        body("stop", &format!("kill {}", other.id())),
    ];
    let test = "import app\ndef test_all():\n    app.lock(1)\n    app.stamp(1)\n    app.stop(1)\n";
    let project = Project::new(&[("app.py", &module.concat()), ("test_app.py", test), ("../notes", "mine")]);
    let state = || {
        project
            .outside
            .join("notes")
            .metadata()
            .map(|meta| (meta.permissions().mode(), meta.modified().unwrap()))
            .unwrap()
    };
    let before = state();
    let ran = project.sm("map --json -vv").exits(0).says("it would send a signal").says("/notes");
    let is_alive = other.try_wait().unwrap().is_none();
    other.kill().and_then(|()| other.wait()).unwrap();
    assert!(is_alive && state() == before);
    assert_eq!(
        ["lock", "stamp", "stop"].map(|name| ran.cells()[&format!("{name}/behavioral")].clone()),
        ["no-signal"; 3]
    );
}

#[test]
fn a_mutant_reaches_its_own_child_and_the_service_that_the_suite_does() {
    let service = TcpListener::bind("127.0.0.1:0").unwrap();
    let test = format!(
        "import socket, subprocess, sys, calc\n\ndef test_add():\n    socket.create_connection(('127.0.0.1', {})).close()\n    \
        serve = \"import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True); s.accept()\"\n    \
        with subprocess.Popen([sys.executable, '-c', serve], stdout=subprocess.PIPE) as child:\n        \
        socket.create_connection(('localhost', int(child.stdout.readline()))).close()\n    assert calc.add(1, 2) == 3\n",
        service.local_addr().unwrap().port()
    );
    let project = Project::new(&[ADD, ("test_calc.py", &test)]);
    assert_eq!(project.sm("map --json").exits(0).cells()["add/behavioral"], "proven");
    // Only the new test runs on the real code now, and the other's connection is still allowed.
    project.edit("calc.py", "a + b", "a + b  # sum");
    assert_eq!(project.sm("map --json").exits(0).cells()["add/behavioral"], "proven");
}

#[test]
fn tests_that_write_in_the_project_do_not_take_turns() {
    let test = "import pytest, calc\n@pytest.mark.parametrize('n', range(30))\ndef test_add(n):\n    \
        open(f'made{n}', 'x').close()\n    assert calc.add(n, 2) == n + 2\n";
    let project = Project::new(&[ADD, ("test_calc.py", test)]);
    let ran = project.sm("map --json -vvv --jobs 2").exits(0);
    assert!(!ran.stderr.contains("alone") && ran.cells()["add/behavioral"] == "proven", "{}", ran.stderr);
}

#[test]
fn git_in_the_copy_of_a_work_tree_leaves_the_users_repository_alone() {
    let test = "import subprocess, calc\ndef test_add():\n    \
        subprocess.run('git -c user.name=T -c user.email=t@example.invalid commit -q --allow-empty -m x', shell=True, check=True)\n    \
        assert calc.add(1, 2) == 3\n";
    let mut project = Project::new(&[ADD, ("test_calc.py", test)]);
    project.commit();
    project.git(&["worktree", "add", "--quiet", "../tree"]);
    project.root = project.outside.join("tree");
    project.edit("calc.py", "a + b", "b + a");
    for variables in [&[][..], &[("SM_TEST_LANDLOCK_ABI", "0"), WITHOUT_SECCOMP]] {
        Ran::of(
            project.sm_command("review HEAD --fail-on-regression --no-cache").envs(variables.iter().copied()),
        )
        .exits(0);
    }
    assert_eq!(project.git(&["rev-list", "--count", "--all"]), "1\n");
    assert_eq!(project.git(&["status", "--short"]), " M calc.py\n");
}

#[test]
fn an_editable_install_leads_to_the_copy_in_children_too() {
    let test = "import subprocess, sys\ndef test_add():\n    \
        code = 'import calc; print(calc.add(1, 2), calc.__file__)'\n    \
        for env in (None, {}):\n        \
        total, file = subprocess.check_output([sys.executable, '-c', code], cwd='/', env=env, text=True).split()\n        \
        assert total == '3' and file == __file__.replace('tests/test_', 'src/')\n";
    let mut project = Project::new(&[("src/calc.py", ADD.1), ("tests/test_calc.py", test)]);
    Ran::of(project.command("python3").args(["-m", "venv", "--without-pip", ".venv"])).exits(0);
    let packages = |environment: PathBuf| {
        sm_sdk::process::entries(&environment.join("lib")).next().unwrap().join("site-packages")
    };
    let paths = format!("{}\n{}\n", packages(tools::pytest()).display(), project.root.join("src").display());
    std::fs::write(packages(project.root.join(".venv")).join("calc.pth"), paths).unwrap();
    project.python = Some(project.root.join(".venv"));
    assert_eq!(project.sm("map --json --rubric 3").exits(0).cells()["add/behavioral"], "proven");
}

#[test]
fn a_repeat_that_the_cache_answers_makes_no_copy_and_kept_files_stay() {
    let project = Project::new(&[
        ADD,
        ("test_calc.py", "import calc\ndef test_add():\n    calc.add(1, 2)\n"),
        (".sm/kept/a/1", "old"),
    ]);
    let (cache, copies) = (project.outside.join("cache"), project.outside.join("cache/sm/sandboxes"));
    Ran::of(project.sm_command("map").env("XDG_CACHE_HOME", &cache)).exits(0);
    assert_eq!(copies.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    std::fs::remove_dir_all(&copies).unwrap();
    Ran::of(project.sm_command("map").env("XDG_CACHE_HOME", &cache)).exits(0);
    assert!(!copies.exists() && project.read(".sm/kept/a/1") == "old");
}

#[test]
fn linked_data_and_the_home_look_as_they_do_by_hand() {
    let test = "import os, pathlib, shutil, subprocess, calc\ndef test_add():\n    \
        assert sum(len(files) for _, _, files in os.walk('data')) == 5100\n    \
        assert os.stat('keys').st_mode & 0o777 == 0o700\n    \
        shutil.rmtree(pathlib.Path.home() / '.config/shop')\n    \
        subprocess.run(['git', 'config', '--global', 'a.b', 'c'], check=True)\n    \
        os.link('data/0/0', 'again')\n    assert calc.add(1, 2) == 3\n";
    let home = [("../home/.config/shop/settings", "mine"), ("../home/.gitconfig", "")];
    let project = Project::new(&[
        ADD,
        ("test_calc.py", test),
        (".gitignore", "data\n"),
        ("keys/a", ""),
        home[0],
        home[1],
    ]);
    (0..5100).for_each(|number| project.write(&format!("data/{}/{number}", number % 3), ""));
    std::fs::set_permissions(project.root.join("keys"), PermissionsExt::from_mode(0o700)).unwrap();
    let mut map = project.sm_command("map --json");
    let ran = Ran::of(map.env("HOME", project.outside.join("home")).env_remove("GIT_CONFIG_GLOBAL")).exits(0);
    assert_eq!(ran.cells()["add/functional"], "proven");
    assert!(home.iter().all(|(file, text)| project.read(file) == *text));
}

#[test]
fn an_error_that_only_the_sandbox_causes_kills_nothing_and_spoils_no_later_run() {
    let calc = "import os, shutil\n\
        def note(strict):\n    try:\n        open(os.environ['LOG'], 'w')\n    except OSError:\n        if strict == 1:\n            raise\n\
        def wipe(sure):\n    if sure == 1:\n        shutil.rmtree(os.getcwd())\n\
        def add(a, b):\n    return a + b\n";
    let test = "import calc\ndef test_add():\n    open('calc.py')\n    assert calc.add(1, 2) == 3\n\
        def test_note():\n    calc.note(0)\ndef test_wipe():\n    calc.wipe(0)\n";
    let project = Project::new(&[("calc.py", calc), ("test_calc.py", test)]);
    // This repository will not do, since it may lie in the temporary folder, where the real code may write.
    let forbidden = tempfile::tempdir_in(std::env::home_dir().unwrap()).unwrap();
    let log = forbidden.path().join("refused.log");
    let cells = Ran::of(project.sm_command("map --json --jobs 1").env("LOG", &log)).exits(0).cells();
    assert_eq!(
        [&cells["note/behavioral"], &cells["wipe/behavioral"], &cells["add/behavioral"]],
        ["no-signal", "no-signal", "proven"]
    );
    assert!(!log.exists());
}

#[test]
fn the_path_of_the_copy_has_no_hidden_folder_that_the_real_one_lacks() {
    let folder = tempfile::Builder::new().prefix("plain").tempdir().unwrap();
    let test = "import calc\ndef test_add():\n    assert '/.' not in __file__ and calc.add(1, 2) == 3\n";
    sm_sdk::process::unpack(&folder.path().join("shop"), &[ADD, ("test_calc.py", test)]).unwrap();
    let mut command = Project::new(&[]).sm_command("map --fail-on-gap");
    Ran::of(
        command.current_dir(folder.path().join("shop")).env("XDG_CACHE_HOME", folder.path().join(".cache")),
    )
    .exits(0);
}

#[test]
fn a_daemon_of_the_tests_ends_with_its_sandbox() {
    let test = "import os, subprocess, calc\ndef test_add():\n    \
        child = subprocess.Popen(['sleep', '600'], start_new_session=True)\n    \
        print(child.pid, file=open(os.environ['OUTSIDE'] + '/daemons', 'a'))\n    assert calc.add(1, 2) == 3\n";
    let project = Project::new(&[ADD, ("test_calc.py", test), ("../daemons", "")]);
    project.sm("map").exits(0);
    let is_alive = |process: &str| {
        std::fs::read(format!("/proc/{process}/cmdline")).is_ok_and(|line| line.starts_with(b"sleep"))
    };
    sm_tests::signals::wait_until("a daemon is left", || !project.read("../daemons").lines().any(is_alive));
}
