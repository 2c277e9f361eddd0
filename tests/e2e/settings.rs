//! `sm.toml`, variables, flags and rubrics.

use sm_tests::{Project, Ran};

use crate::harness::Sm;

fn shop() -> Project {
    Project::of_case("python/five-levels")
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let project = shop();
    project.write("sm.toml", "\u{feff}rubric = 9\r\n");
    project.write("sub/notes.txt", "");
    let sm = |line: &str| {
        Ran::of(
            project
                .sm_command(line)
                .env("SM_RUBRIC", "1")
                .env("SM_OTHER_PROGRAM", "x")
                .current_dir(project.root.join("sub")),
        )
    };
    project.sm("map shop.py").exits(2).says("no rubric version 9");
    let first = sm("map ../shop.py --json");
    assert_eq!(
        (&first.json()["rubric_version"], &first.json()["module"], first.cells().get("ship/observable")),
        (&1.into(), &"shop.py".into(), None)
    );
    assert_eq!(sm("map ../shop.py --json --rubric v2").cells()["ship/observable"], "gap-unasserted");
    Ran::of(project.sm_command("map").env("SM_JOBS", "many")).exits(2).says("SM_JOBS");
}

#[test]
fn an_unknown_key_is_named_with_its_line_and_the_nearest() {
    let project = Project::new(&[("sm.toml", "jobs = 1\n[limits]\nsecnds = 2\n")]);
    project.sm("map").exits(2).says("sm.toml:3: unknown key `secnds`").says("did you mean `seconds`?");
}

#[test]
fn a_copy_of_the_rubric_drives_the_engine() {
    let project = shop();
    project.write(
        "own.toml",
        project
            .sm("rubric")
            .stdout
            .replace("\"<\" = \">=\"\n", "")
            .replace("name = \"functional\"", "name = \"result\""),
    );
    let ran = project.sm("map shop.py --rubric own.toml --json");
    assert_eq!((&*ran.cells()["alarm/behavioral"], &*ran.cells()["total/result"]), ("n/a", "proven"));
    assert!(ran.json()["rubric_ref"].is_string());
    project.edit("own.toml", "[\"drop-emit\"]", "[\"drop-table\"]");
    project.sm("map shop.py --rubric own.toml").exits(2).says("`drop-table`, which the python adapter lacks");
    project.write("own.toml", "version = ");
    project.sm("map shop.py --rubric own.toml").exits(2).says("own.toml: the rubric is broken");
}

#[test]
fn a_project_adds_emits_and_ignores_sites() {
    let project = shop();
    project.edit(
        "shop.py",
        "    return index[key]",
        "    if key is None:\n        metrics.count(1)\n    return index[key]",
    );
    project.write("sm.toml", "[tables.drop-emit]\nreceivers = ['metrics']\nmethods = ['count']\n[[ignore]]\nnode = 'sh*'\nlevels = 'observable'\nreason = 'noise'\n");
    let cells = project.sm("map shop.py --json").cells();
    assert_eq!((&*cells["lookup/observable"], &*cells["ship/observable"]), ("gap-unexercised", "n/a"));
    project.sm("map shop.py").prints("this emit is ignored: noise").prints("1 site ignored");
}

#[test]
fn the_table_shows_each_gap_and_is_plain_in_a_pipe() {
    let ran = shop()
        .sm("map shop.py --fail-on-gap")
        .exits(1)
        .prints("shop.py:40 alarm, behavioral: no test noticed\n    - if stock < 0:\n    + if stock >= 0:");
    assert!(!ran.stdout.contains('\u{1b}') && ran.stderr.is_empty(), "{ran:?}");
    shop()
        .sm("map shop.py -vv")
        .says("shop.py::total functional=proven")
        .says("killed by test_shop.py::test_total");
}

#[test]
fn sources_and_tests_that_only_markers_part_are_one_project() {
    let test = "from shop import total\n\ndef check_total():\n    assert total(2) == 3\n";
    let project = Project::new(&[
        ("src/setup.py", ""),
        ("src/shop.py", "def total(price):\n    return price + 1\n"),
        ("tests/pytest.ini", "[pytest]\npythonpath = ../src\npython_functions = check_*\n"),
        ("tests/helpers.py", "def name():\n    return 'a'\n"),
        ("tests/test_shop.py", test),
    ]);
    for command in ["map src/shop.py", "map", "init", "map"] {
        let ran = project.sm(command).exits(0);
        assert!(
            command == "init" || ran.stdout.contains("2 cells proven, 0 gaps"),
            "{command}: {}",
            ran.stdout
        );
    }
}
