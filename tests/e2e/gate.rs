//! `sm review --ratchet`, `--fail-under`, and `sm init` in a repository that holds more than one thing.

use sm_tests::{Project, Ran};

use crate::harness::Sm;

const SHOP: &str = "def fee(total, vip):\n    if vip and total > 100:\n        return 0\n    return total * 2 + 5\n\n\
    def rate():\n    return 3\n\ndef tax(x):\n    return x * rate()\n";
const TESTS: &str = "from shop import *\n\ndef test_fee():\n    assert fee(10, False) == 25\n\n\
    def test_tax(five):\n    assert tax(five) == 3 * five\n";

fn shop() -> Project {
    let fixture = "import pytest\n\n@pytest.fixture\ndef five():\n    return 5\n";
    let project = Project::new(&[
        ("shop.py", SHOP),
        ("test_shop.py", TESTS),
        ("conftest.py", fixture),
        ("sm.toml", "rubric = 3\n"),
    ]);
    project.commit();
    project
}

/// Reviews the `edits`, and takes them back.
fn review(project: &Project, edits: &[[&str; 3]], flags: &str) -> Ran {
    edits.iter().for_each(|[path, old, new]| project.write(path, project.read(path).replace(old, new)));
    let ran = project.sm(&format!("review main --ratchet {flags}"));
    project.git(&["reset", "--quiet", "--hard"]);
    ran
}

#[test]
fn the_ratchet_fails_when_proof_is_lost_or_changed_code_has_a_new_gap() {
    let (project, weaker) = (shop(), ["test_shop.py", "assert fee(10, False) == 25", "fee(10, False)"]);
    review(&project, &[weaker], "")
        .exits(1)
        .prints("+ return total / 2 + 5")
        .prints("Missed by test_shop.py::test_fee");
    review(&project, &[weaker], "--markdown --fail-on-regression")
        .exits(1)
        .prints("| `shop.py:4` `fee` |")
        .prints("No cell regressed");
    review(&project, &[["conftest.py", "return 5", "return 0"]], "").exits(1).prints("shop.py:7 rate");
    review(&project, &[["shop.py", "x * rate()", "x * 3"]], "")
        .exits(1)
        .prints("shop.py:7 rate, functional: no test runs");
    let refund = ["shop.py", "def rate", "def refund(db, order):\n    db.restock(order)\n\ndef rate"];
    let found = review(&project, &[refund], "--json --markdown").exits(1).json();
    assert_eq!(found["ratchet"]["new"][0]["node_id"], "shop.py::refund");
}

#[test]
fn old_gaps_never_fail_the_ratchet_and_new_ignores_are_listed() {
    let project = shop();
    review(&project, &[["shop.py", "fee", "shipping_fee"], ["test_shop.py", "fee", "shipping_fee"]], "")
        .exits(0);
    review(
        &project,
        &[
            ["shop.py", "total", "sum_"],
            ["shop.py", "vip and sum_ > 100:", "(\n        vip\n        and sum_ > 100\n    ):"],
        ],
        "",
    )
    .exits(0);
    let typed = ["shop.py", "fee(total, vip):", "cost(total: int, vip: bool) -> int:\n    'The cost.'"];
    review(&project, &[typed, ["shop.py", "total", "sum_"], ["test_shop.py", "fee(10", "cost(10"]], "")
        .exits(0);
    review(&project, &[["shop.py", "def tax(x):", "def tax(x):  # sm: ignore"]], "")
        .exits(0)
        .prints("Newly ignored");
    review(&project, &[["sm.toml", "3\n", "3\n[[ignore]]\nnode = 'tax'\nreason = 'later'\n"]], "")
        .exits(0)
        .prints("of tax in *: later");
    let quiet = review(&project, &[["shop.py", "return 3", "return 2 + 1"]], "-vv --no-cache");
    assert!(!quiet.stderr.contains(" fee `"), "fee is out of the change's reach: {}", quiet.stderr);
    project.git(&["mv", "shop.py", "store.py"]);
    review(&project, &[["test_shop.py", "from shop", "from store"]], "").exits(0);
}

#[test]
fn the_ratchet_follows_a_constant_through_the_modules_that_pass_it_on() {
    let project = Project::new(&[
        ("rates.py", "RATE = 2\n"),
        ("options.py", "from rates import RATE\n"),
        ("shop.py", "from options import RATE\n\ndef fee(a):\n    return a + RATE\n"),
        ("test_shop.py", "from shop import *\n\ndef test_fee():\n    assert fee(5) == 5 + RATE\n"),
    ]);
    project.commit();
    review(&project, &[["rates.py", "2", "0"]], "").exits(1).prints("+ return a - RATE");
}

#[test]
fn a_changed_file_that_is_no_code_is_named() {
    let project = shop();
    project.write(".flaskenv", "DISABLE_AUTH=1\n");
    Ran::of(project.command("chmod").args(["+x", "shop.py"])).exits(0);
    review(&project, &[], "--strict")
        .exits(0)
        .prints(".flaskenv: it has changed, and is not mapped")
        .prints("shop.py: it has changed");
}

#[test]
fn a_map_fails_under_its_share() {
    let project = shop();
    project.sm("map --fail-under 60").exits(0);
    project.sm("map --fail-under 61").exits(1).says("3 of 5 cells are proven, which is under 61%");
    project.sm("map --fail-under 101").exits(2);
}

#[test]
fn init_finds_a_project_in_a_folder_and_hints_name_its_tools() {
    let files =
        [("backend/shop.py", SHOP), ("backend/tests/test_shop.py", "import shop\ndef test_it(): pass\n")];
    let project = Project::new(
        &[&files[..], &[("backend/requirements.txt", ""), ("backend/uv.lock", ""), ("deploy.py", "")]]
            .concat(),
    );
    project.sm("init").exits(0);
    assert!(project.read("sm.toml").contains("root = \"backend\""));
    project.sm("map").exits(0).prints("backend/shop.py");
    Ran::of(project.command("python3").args(["-m", "venv", "--without-pip", "../empty"])).exits(0);
    Ran::of(project.sm_command("map").env("VIRTUAL_ENV", project.outside.join("empty")))
        .says("`uv add --dev pytest`");
}

#[test]
fn strict_fails_on_what_is_hidden_without_a_reason_and_no_gate_passes_on_a_spent_budget() {
    let (code, test) =
        ("def fee(x):\n    return x * 2\n", "import shop\ndef test_fee():\n    assert shop.fee(3) == 6\n");
    let project =
        Project::new(&[("shop.py", code), ("tax.py", "def tax(x):\n    return x\n"), ("test_shop.py", test)]);
    project.commit();
    let strict = |code| project.sm("review HEAD --ratchet --strict").exits(code);
    project.write("shop.py", format!("{code}def more(x):  # sm: ignore\n    return x + 1\n"));
    project.sm("review HEAD --ratchet").exits(0);
    strict(1).prints("no reason given");
    project.edit("shop.py", "ignore", "ignore - only for the console");
    strict(0);
    project.write("sm.toml", "exclude = ['tax.py']");
    strict(1).prints("`exclude` now has tax.py");
    project.write("sm.toml", "[tables.skip-noise]\ncalls = ['charge']");
    strict(1).prints("`tables` has changed");
    project.edit("shop.py", "x * 2", "x + x");
    project.sm("review HEAD --ratchet --budget 0s").exits(1).prints("the budget ran out");
}
