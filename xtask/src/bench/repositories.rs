//! Whole repositories, with no `sm.toml`.

use sm_tests::Project;

use super::python::{download, first_map, in_project, plain_pytest};
use super::{SM, heading, median_of_three, time};

/// A function, its file, a text in it, and another that does the same.
type Edit = [&'static str; 4];

const REPOSITORIES: [(&str, [Edit; 3]); 2] = [
    (
        "boltons==26.2.0",
        [
            ["under2camel", "boltons/strutils.py", "''.join(w.capitalize()", "str().join(w.capitalize()"],
            [
                "same",
                "boltons/iterutils.py",
                "all(val == ref for val in iterator)",
                "all([val == ref for val in iterator])",
            ],
            [
                "LRI.__setitem__",
                "boltons/cacheutils.py",
                "if len(self) < self.max_size:",
                "if (len(self) < self.max_size):",
            ],
        ],
    ),
    (
        "click==8.5.1",
        [
            ["_posixify", "src/click/utils.py", "join(name.split()).lower()", "join(name.lower().split())"],
            ["measure_table", "src/click/formatting.py", "widths: dict[int, int] = {}", "widths = dict()"],
            ["_unpack_args", "src/click/parser.py", "spos: int | None = None", "spos = None"],
        ],
    ),
];

pub fn real() {
    heading("Project | Run | Time | In plain runs | Mutants | No-signal | Host memory");
    for (package, edits) in REPOSITORIES {
        let project = download(package);
        // Its tests may ask for the package's version.
        let (name, version) = package.split_once("==").unwrap();
        project.write(
            &format!("{name}-{version}.dist-info/METADATA"),
            format!("Name: {name}\nVersion: {version}\n"),
        );
        let first = first_map(&project, "");
        let plain = median_of_three(|| plain_pytest(&project, "")).seconds;
        let row = |run: &str, seconds: f64, rest: &str| {
            println!("| {package} | {run} | {seconds:.2} s | {:.2} | {rest} |", seconds / plain);
        };
        row("plain pytest", plain, "| |");
        let [proven, gaps, silent, ..] = first.totals();
        let share = 100.0 * silent / (proven + gaps + silent);
        row(
            "first map",
            first.seconds,
            &format!("{} | {share:.1}% | {} MB", first.mutants(), first.megabytes[0]),
        );
        let map = || time(&mut in_project(&project, &SM, "map"));
        row("unchanged", median_of_three(map).seconds, "| |");
        for [function, file, from, to] in edits {
            project.edit(file, from, to);
            row(&format!("`{function}` edited"), map().seconds, "| |");
        }
    }
}

pub fn generated() {
    heading("Modules of ten functions | First map | Mutants | Host memory | Largest worker");
    for modules in [8, 80] {
        let project = Project::new(&[("app/__init__.py", "")]);
        for module in 0..modules {
            let function =
                |n| format!("def f{n}(a, b):\n    if a > b:\n        return a - {n}\n    return a + b\n\n");
            let test =
                |n| format!("def test_f{n}():\n    assert m.f{n}(5, 2) == {}\n    m.f{n}(1, 2)\n\n", 5 - n);
            project.write(&format!("app/m{module}.py"), (1..=10).map(function).collect::<String>());
            project.write(
                &format!("tests/test_m{module}.py"),
                format!("from app import m{module} as m\n\n{}", (1..=10).map(test).collect::<String>()),
            );
        }
        let map = first_map(&project, "");
        println!(
            "| {modules} | {:.1} s | {} | {} MB | {} MB |",
            map.seconds,
            map.mutants(),
            map.megabytes[0],
            map.megabytes[1]
        );
    }
}
