//! Whole repositories: discovery, shards, diffs and reviews.

use serde_json::{Value, json};
use sm_tests::{Project, Ran, tools};

use crate::harness::Sm;

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

fn package() -> Project {
    Project::new(&[
        ("src/shop/__init__.py", ""),
        (
            "src/shop/cart.py",
            "def total(a, b):\n    return a + b\n\n\n@staticmethod\ndef fee(n):\n    n += 1\n    print(n)\n    return n * 2\n\n\ndef tax(n):\n    return n / 10\n",
        ),
        ("src/shop/unused.py", "def never(n):\n    return n - 1\n"),
        (
            "tests/test_cart.py",
            "from shop.cart import tax, total\n\ndef test_total():\n    assert total(1, 2) == 3\n\ndef test_tax():\n    assert tax(20) == 2\n",
        ),
    ])
}

/// As with an editable install, the path to the code is that of the working tree.
fn sm(project: &Project, line: &str) -> Ran {
    Ran::of(project.sm_command(line).env("PYTHONPATH", project.root.join("src")))
}

#[test]
fn a_mixed_repository_is_mapped_with_no_arguments() {
    let project = package();
    project.write(".gitignore", "generated.py\n");
    project.write("src/shop/generated.py", "def skipped():\n    return 1\n");
    project.write("web/package.json", "{}");
    project.write("web/src/sum.ts", "export const sum = (a: number, b: number) => a + b;\n");
    project.write("web/src/sum.test.ts", "import { expect, test } from 'vitest';\nimport { sum } from './sum';\ntest('sums', () => expect(sum(1, 2)).toBe(3));\n");
    project.use_packages(&tools::vitest(4));
    let found = sm(&project, "map --json").exits(0);
    assert_eq!(
        each(&found.json()["modules"], "module"),
        ["src/shop/__init__.py", "src/shop/cart.py", "src/shop/unused.py", "web/src/sum.ts"]
    );
    assert_eq!(
        [&found.cells()["never/behavioral"], &found.cells()["sum/behavioral"]],
        ["gap-unexercised", "proven"]
    );
    assert!(sm(&project, "map").stdout.lines().nth(1).unwrap().starts_with("src/shop/unused.py"));

    sm(&project, "init").exits(0);
    assert!(project.read("sm.toml").contains("root = \"web\""));
    assert_eq!(sm(&project, "map --rubric 2 --json").stdout, found.stdout);
    sm(&project, "init").exits(2).says("--force");
    sm(&project, "doctor").exits(0).prints("✓ vitest").prints("✓ pytest");
}

#[test]
fn shards_merge_to_the_bytes_of_one_run() {
    let project = package();
    for (name, shard) in [("1", "1/2"), ("2", "2/2"), ("third", "2/3")] {
        project.write(&format!("../{name}"), sm(&project, &format!("map --shard {shard}")).exits(0).stdout);
    }
    assert_eq!(project.sm("merge ../2 ../1 --json").stdout, sm(&project, "map --json --no-cache").stdout);
    project.sm("merge ../1").exits(2).says("shard 2/2 is missing");
    project.sm("merge ../1 ../2 ../2").exits(2).says("repeats shard 2");
    project.sm("merge ../1 ../third").exits(2).says("another run");
}

#[test]
fn a_diff_selects_the_functions_that_changed_in_any_way() {
    let project = package();
    project.commit();
    let changed = || {
        let map = sm(&project, "map --diff main --json").exits(0).json();
        map["modules"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|module| each(&module["nodes"], "node_id"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(changed(), "");
    for deleted in ["@staticmethod\n", "    print(n)\n", "    return n * 2\n"] {
        project.edit("src/shop/cart.py", deleted, "");
        assert_eq!(changed(), "src/shop/cart.py::fee", "without {deleted:?}");
        project.git(&["checkout", "."]);
    }
    project.git(&["mv", "src/shop/unused.py", "src/shop/moved é.py"]);
    project.edit("src/shop/moved é.py", "n - 1", "n - 2");
    project.write("src/shop/new.py", "def fresh():\n    return 1\n");
    assert_eq!(changed(), "src/shop/moved é.py::never src/shop/new.py::fresh");
}

#[test]
fn a_review_runs_the_base_on_its_own_code_and_touches_nothing() {
    let project = package();
    project.commit();
    project.edit("tests/test_cart.py", "total(1, 2) == 3", "total(1, 2)");
    project.edit("src/shop/cart.py", "n / 10", "n / 5");
    project.edit("tests/test_cart.py", "== 2", "== 4");
    project.edit("src/shop/unused.py", "never", "seldom");
    let before = project.snapshot();
    let delta = sm(&project, "review main --json --fail-on-regression").exits(1).json();
    assert_eq!(
        delta["regressed"],
        json!([{ "node_id": "src/shop/cart.py::total", "level": "behavioral", "base": "proven", "head": "gap-unasserted", "complexity": 1 }])
    );
    sm(&project, "review main --annotations -")
        .exits(0)
        .prints("unused.py::never → src/shop/unused.py::seldom")
        .prints("::warning file=src/shop/cart.py,line=2,");
    assert!(project.snapshot() == before);
}

#[test]
fn a_review_in_one_package_runs_the_base_against_the_bases_own_siblings() {
    let project = Project::of_case("ecmascript/workspace");
    project.commit();
    project.edit("packages/core/index.ts", "n * 3", "n * 4");
    project.edit("packages/app/quote.test.ts", "[6]", "[8]");
    project.edit("packages/app/quote.ts", "n + 0", "n + 0 + 0");
    let review = Ran::of(project.sm_command("review HEAD").current_dir(project.root.join("packages/app")));
    assert!(!review.exits(0).stderr.contains("red"));
}
